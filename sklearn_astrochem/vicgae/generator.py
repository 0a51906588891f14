"""Random species of the kinds found in space, as SMILES. A few are impossible, and callers skip them."""

import re
from random import Random

from rdkit import Chem

from sklearn_astrochem.molecules.parsing import PERIODIC_TABLE

# Element: (how often it is drawn, valence).
_ELEMENTS = {
    "C": (46, 4), "N": (16, 3), "O": (17, 2), "S": (8, 2), "Si": (3.5, 4), "P": (2.5, 3), "Cl": (1.2, 1), "F": (1, 1),
    "Na": (0.4, 1), "K": (0.3, 1), "Mg": (0.6, 2), "Ca": (0.3, 2), "Al": (0.5, 3), "Fe": (0.4, 2), "Ti": (0.3, 4),
}  # fmt: skip
_RARE_ISOTOPES = {
    "H": [2] * 19 + [3], "C": [13] * 19 + [14], "N": [15], "O": [17, 18], "S": [33, 34, 36], "Si": [29, 30], "Cl": [37],
}  # fmt: skip
_CHAIN_ENDS = (
    "[C] [CH] [CH2] [CH3] [N] [NH] [NH+] [NH2] [O] [O+] [OH] [S] [S+] [SH] [Si] [P] [C-] [N-] [CH+] [CH2+] "
    "[Mg] [Mg+] [Na] [Al] [Fe] Cl F N([C]) C(=O) C(=C) C(=S) C(C) C(C#N) C1(C=C1) C1([C][C]1) C1(=CC=CC=C1)"
).split()
_SUBSTITUENTS = ["C#N", "C#C", "C", "O", "N", "S", "C=O", "C=C", "[N+]#[C-]", "C#CC#N"]
_HEAVIER = {"O": "S", "C": "[Si]", "N": "P", "F": "Cl"}


def small_species(rng: Random) -> str:
    """Grow a few atoms into a molecule, radical or ion, often poor in hydrogen."""
    size = rng.choice([1, 2, 2, 3, 3, 3, 4, 4, 4, 4, 5, 5, 5, 6, 6, 7, 8, 10, 12])
    symbols = rng.choices(list(_ELEMENTS), [share for share, _ in _ELEMENTS.values()], k=size)
    symbols = ["C" if rng.random() < 0.06 * (size - 3) else symbol for symbol in symbols]
    expansions = [2 if symbol in "SP" and rng.random() < 0.25 else 0 for symbol in symbols]
    free = [_ELEMENTS[symbol][1] + more for symbol, more in zip(symbols, expansions, strict=True)]
    mol = Chem.RWMol()
    for symbol in symbols:
        mol.AddAtom(Chem.Atom(symbol))
    unsaturation = rng.random()

    def bond(first: int, second: int, order: int) -> None:
        order = min(order, free[first], free[second])
        if order and not mol.GetBondBetweenAtoms(first, second):
            mol.AddBond(first, second, Chem.BondType.values[order])
            free[first] -= order
            free[second] -= order

    for new in range(1, size):
        places = [old for old in range(new) if free[old]]
        if not places:
            return ""
        is_multiple, multiple = rng.random() < unsaturation, rng.choice([2, 2, 3])
        order = multiple if is_multiple else 1
        bond(places[-1] if rng.random() < 0.7 else rng.choice(places), new, order)
    while size > 2 and rng.random() < 0.25:
        first, second = rng.sample(range(size), 2)
        bond(first, second, 1)
    if rng.random() < 0.25:
        index, charge = rng.randrange(size), rng.choice([1, 1, 1, -1])
        mol.GetAtomWithIdx(index).SetFormalCharge(charge)
        free[index] += 1 if charge > 0 and symbols[index] in ("N", "O", "S", "P", "Cl", "F") else -1
    loss = rng.choice([0, 0, 0, 0.15, 0.5])
    for atom, valence in zip(mol.GetAtoms(), free, strict=True):
        atom.SetNoImplicit(True)
        atom.SetNumExplicitHs(sum(rng.random() >= loss for _ in range(valence)))
    return Chem.MolToSmiles(mol)


def carbon_chain(rng: Random) -> str:
    """A run of bare carbon atoms between two end groups."""
    return rng.choice(_CHAIN_ENDS) + "[C]" * int(rng.triangular(0, 16, 0)) + rng.choice(_CHAIN_ENDS)


def pah(rng: Random) -> str:
    """Fused rings on a honeycomb, sometimes with a five-membered ring, nitrogen or a side group."""
    cells = [(0, 0)]
    for _ in range(int(rng.triangular(0, 12, 0))):
        (x, y), (dx, dy) = rng.choice(cells), rng.choice([(2, 0), (-2, 0), (1, 3), (-1, 3), (1, -3), (-1, -3)])
        cells.append((x + dx, y + dy))
    mol, corners = Chem.RWMol(), dict[tuple[int, int], int]()
    for x, y in cells:
        ring = [(x + dx, y + dy) for dx, dy in [(0, 2), (1, 1), (1, -1), (0, -2), (-1, -1), (-1, 1)]]
        corners.update({corner: mol.AddAtom(Chem.Atom("C")) for corner in ring if corner not in corners})
        for first, second in zip(ring, ring[1:] + ring[:1], strict=True):
            if not mol.GetBondBetweenAtoms(corners[first], corners[second]):
                mol.AddBond(corners[first], corners[second], Chem.BondType.SINGLE)
    for atom in mol.GetAtoms():
        atom.SetNoImplicit(True)
        atom.SetNumExplicitHs(3 - atom.GetDegree())
    smiles = Chem.MolToSmiles(mol, allHsExplicit=True)
    for _ in range(rng.randrange(3)):
        edge = rng.choice(["", "[N]", "[CH2]", "[C]", "[CH+]", "S", *(f"[C]({group})" for group in _SUBSTITUENTS)])
        smiles = _replace_one(smiles, r"\[CH\](?=\[)", edge, rng)
    return smiles


def exotic_species(rng: Random) -> str:
    """Any element as an atom, ion, hydride, oxide, cyanide or salt."""
    number = rng.choice([1, 2, 10, 18, rng.randint(1, 30), rng.randint(1, 118), rng.randint(1, 118)])
    mass = PERIODIC_TABLE.GetMostCommonIsotope(number) + rng.randint(-2, 3) if rng.random() < 0.2 else ""
    atom = f"[{mass}{PERIODIC_TABLE.GetElementSymbol(number)}{rng.choice(['', '', '', 'H', 'H2'])}"
    atom += rng.choice(["", "", "", "", "+", "+", "-", "+2", "+3"]) + "]"
    return atom + rng.choice(
        ["", "", "[O]", "O", "[S]", "Cl", "F", "C", "C#N", "[N][C]", "([O])[O]", "[C][C]", ".O", atom]
    )


def relative(smiles: str, rng: Random) -> str:
    """A heavier, protonated, radical or hydrated relative of an ordinary molecule."""
    element = rng.choice("OOOCNNF")
    change = rng.choice([_HEAVIER[element]] * 4 + [f"[{element}]", f"[{element}H+]", f"[{element}-]", f"[{element}H]"])
    return _replace_one(smiles, rf"{element}(?![^\[]*\])", change, rng) + (".O" if rng.random() < 0.02 else "")


def isotopologue(mol: Chem.Mol, rng: Random) -> str:
    """Put rare isotopes on one to three atoms."""
    mol = Chem.AddHs(mol)
    atoms = [atom for atom in mol.GetAtoms() if atom.GetSymbol() in _RARE_ISOTOPES]
    for atom in rng.sample(atoms, min(len(atoms), rng.choice([1, 1, 1, 2, 2, 3]))):
        atom.SetIsotope(rng.choice(_RARE_ISOTOPES[atom.GetSymbol()]))
    return Chem.MolToSmiles(mol)


def stereoisomer(smiles: str, rng: Random) -> str:
    """Fix one double bond as E or Z, or else one centre as R or S."""
    marked = _replace_one(smiles, r"(?<=[CNOS])C=C(?=[CNOS])", rng.choice(["/C=C/", "/C=C\\"]), rng)
    if marked != smiles:
        return marked
    return _replace_one(smiles, r"(?<=[CNOS])C(?=\([CNOS])", rng.choice(["[C@H]", "[C@@H]"]), rng)


def _replace_one(text: str, pattern: str, replacement: str, rng: Random) -> str:
    matches = list(re.finditer(pattern, text))
    if not matches:
        return text
    match = rng.choice(matches)
    return text[: match.start()] + replacement + text[match.end() :]
