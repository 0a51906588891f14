"""Formulae as astronomers print them, with Unicode subscripts that need no markup."""

import re
from itertools import groupby

from rdkit import Chem

from sklearn_astrochem.molecules.species import NON_METALS, Species

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
_LONGEST_SPELLED = 16
# Which end of a chain is written first, other things being equal.
_PRIORITY = ("Si", "C", "P", "N", "S", "O")


def typeset(species: Species) -> str:
    """Spell out an unbranched chain atom by atom, and give anything else its formula.

    Examples
    --------
    >>> [typeset(Species.from_smiles(text)) for text in ["N#CC#C", "CC#N", "[13CH]#[O+]", "c1ccccc1"]]
    ['HC₃N', 'CH₃CN', 'H¹³CO⁺', 'c-C₆H₆']
    """
    graph = species.graph()
    is_cyclic = any(bond.IsInRing() for bond in graph.GetBonds())
    text = None if is_cyclic or "." in species.skeleton else _chain(graph)
    if text is None or len(re.sub(r"\[\d+|\]", "", text)) > _LONGEST_SPELLED:
        text = ("c-" if is_cyclic else "") + species._replace(charge=0).formula
    text = re.sub(r"\[(\d+)(\w+)\]", lambda match: match[1].translate(_SUPERSCRIPTS) + match[2], text).translate(
        _SUBSCRIPTS
    )
    charge = f"{abs(species.charge)}".removeprefix("1" * (abs(species.charge) == 1)) + (
        "+" if species.charge > 0 else "-"
    )
    return text + (charge.translate(_SUPERSCRIPTS) if species.charge else "")


def _chain(graph: Chem.Mol) -> str | None:
    heavy = [atom for atom in graph.GetAtoms() if atom.GetAtomicNum() > 1]
    onward = {atom.GetIdx(): [other for other in atom.GetNeighbors() if other.GetAtomicNum() > 1] for atom in heavy}
    if not heavy or any(len(others) > 2 for others in onward.values()):
        return None
    path = [next(atom for atom in heavy if len(onward[atom.GetIdx()]) < 2)]
    while len(path) < len(heavy):
        path.append(
            next(other for other in onward[path[-1].GetIdx()] if len(path) < 2 or other.GetIdx() != path[-2].GetIdx())
        )
    path = min(path, path[::-1], key=lambda atoms: (-_hydrogen_count(atoms[0]), [_rank(atom) for atom in atoms]))
    symbols = [f"[{atom.GetIsotope()}{atom.GetSymbol()}]" if atom.GetIsotope() else atom.GetSymbol() for atom in path]
    parts = [symbol + _hydrogens(atom) for symbol, atom in zip(symbols, path, strict=True)]
    # HCN, H2CO and H2O lead with hydrogen; CH3OH, CH2CHCN, NH3 and OH do not.
    count, alone = _hydrogen_count(path[0]), len(path) == 1
    leads = (count == 1 or (count == 2 and not any(map(_hydrogen_count, path[1:])))) if not alone else False
    if leads or (
        alone and path[0].GetSymbol() in ("O", "S", "F", "Cl") and (count > 1 or path[0].GetSymbol() in ("F", "Cl"))
    ):
        parts[:1] = [_hydrogens(path[0]), symbols[0]]
    if count == 1 and len(path) > 1 and parts[1:] == ["C"] * len(path):
        parts = [*parts[1:], parts[0]]  # C4H
    if parts[0] == "H" and len(path) > 2 and parts[-1] == "CH" and parts[-2] == "C":
        parts[-1:] = ["C", "H"]  # HC4H
    if parts == ["S", "C", "O"]:
        parts.reverse()
    if len(parts) == 3 and parts[0] == parts[2] != parts[1] and not count:
        return f"{parts[1]}{parts[0]}2"
    runs = [(part, len(list(run))) for part, run in groupby(parts)]
    return "".join(f"{part}{n}" if n > 1 and part in symbols else part * n for part, n in runs)


def _rank(atom: Chem.Atom) -> int:
    symbol = atom.GetSymbol()
    return _PRIORITY.index(symbol) if symbol in _PRIORITY else len(_PRIORITY) if symbol in NON_METALS else -1


def _hydrogen_count(atom: Chem.Atom) -> int:
    return atom.GetTotalNumHs(includeNeighbors=True)


def _hydrogens(atom: Chem.Atom) -> str:
    masses = [0] * atom.GetNumExplicitHs() + [
        other.GetIsotope() for other in atom.GetNeighbors() if other.GetAtomicNum() == 1
    ]
    counts = {"H": masses.count(0), "D": masses.count(2), "T": masses.count(3)}
    return "".join(symbol + (str(n) if n > 1 else "") for symbol, n in counts.items() if n)
