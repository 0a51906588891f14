"""Condensed formulae, such as CH3CH2CHO: reading the structures that they allow, and placing their isotopes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, islice, product, takewhile

from rdkit import Chem

from sklearn_astrochem.molecules.formulae import element_counts
from sklearn_astrochem.molecules.labels import Label, Token, parse_label
from sklearn_astrochem.molecules.lewis import Valences, settle
from sklearn_astrochem.molecules.parsing import MAX_ATOMS, MoleculeError, parse, quiet_rdkit
from sklearn_astrochem.molecules.species import NON_METALS, Species
from sklearn_astrochem.molecules.spelling import to_smiles

_MOST_READINGS = 256
_MOST_STEPS = 20_000
# A partial structure is abandoned once it has this many more bonds than the best one so far.
_DETOUR = 4
# Larger clusters of carbon are rings and cages.
_LONGEST_BARE_CHAIN = 9
# These may be written within a formula, and yet hang on the atom before them.
_END_ATOMS, _END_GROUPS = ("O", "S", "F", "Cl", "Br"), (("C", 3), ("N", 2))
# Alkyl groups that have only one structure, as they are spelled after their root.
_GROUPS = {(2, 5): "CH2CH3", (2, 3): "CHCH2"}


@dataclass(frozen=True)
class Unit:
    """A run of like heavy atoms in a label, or a bracket, with the mass numbers of the hydrogens written beside it."""

    symbol: str
    times: int = 1
    mass: int = 0
    hydrogens: tuple[int, ...] = ()
    inside: list[Unit] = field(default_factory=list)


def units_of(tokens: Sequence[Token]) -> list[Unit]:
    """Group tokens into units. Hydrogens belong to the atom before them, or if there is none, to the next."""
    levels: list[list[Unit]] = [[]]
    leading: tuple[int, ...] = ()
    for symbol, times, mass in tokens:
        units = levels[-1]
        if symbol == "(":
            levels.append([])
        elif symbol == ")":
            inside = levels.pop()
            levels[-1].append(Unit("(", times, inside=inside))
        elif symbol != "H":
            if leading and times > 1:  # In H2C4, the hydrogens are on the first carbon.
                units.append(Unit(symbol, 1, mass, leading))
                leading, times = (), times - 1
            units.append(Unit(symbol, times, mass, leading))
            leading = ()
        elif holders := [position for position, unit in enumerate(units) if unit.symbol != "("]:
            holder = units[holders[-1]]
            units[holders[-1]] = replace(holder, hydrogens=holder.hydrogens + (mass,) * times)
        else:
            leading += (mass,) * times
    return levels[0]


def read_condensed(label: Label) -> list[Species]:
    """Return the open-chain structures, without isotopes, that best satisfy the valences of a condensed formula."""
    units = _spelled_out(units_of(label.tokens), at_start=True)
    if not units or label.atoms.total() - label.atoms["H", 0] > MAX_ATOMS:
        return []
    if set(element_counts(label.atoms)) == {"C"} and label.atoms.total() > _LONGEST_BARE_CHAIN:
        return []
    skeletons = list(islice(_skeletons(units), _MOST_READINGS))
    if len(skeletons) == _MOST_READINGS:
        return []
    strains: dict[Species, int] = {}
    with quiet_rdkit():
        for skeleton in skeletons:
            try:
                rough = Species(skeleton, label.charge, skeleton)
                strain = _strain(rough)
                if strain is not None:
                    strains[Species.from_mol(parse(to_smiles(rough)))] = strain
            except MoleculeError:
                continue
    wanted = sum(label.atoms.values())
    least = min(strains.values(), default=0)
    return [one for one, strain in strains.items() if strain == least and one.atoms.total() == wanted]


def _spelled_out(units: list[Unit], *, at_start: bool, bracketed: bool = False) -> list[Unit] | None:
    """Give each atom a unit of its own, or return None where a run such as C3H7 does not say how it is joined."""
    spelled: list[Unit] = []
    for position, unit in enumerate(units):
        count, is_last = len(unit.hydrogens), position == len(units) - 1
        is_first = at_start and position == 0
        is_end_group = is_first != is_last or (bracketed and is_last)
        if unit.symbol == "(":
            inside = _spelled_out(unit.inside, at_start=is_first, bracketed=True)
            if not inside:
                return None
            spelled.append(replace(unit, inside=inside))
        elif unit.times == 1 or not count:
            spelled += [replace(unit, times=1)] * unit.times
        elif count == 1 and is_last:  # C4H, CO2H
            spelled += [Unit(unit.symbol)] * (unit.times - 1) + [replace(unit, times=1)]
        elif unit.symbol == "C" and (unit.times, count) in _GROUPS and is_end_group:
            group = units_of(parse_label(_GROUPS[unit.times, count]).tokens)
            spelled += group[::-1] if is_first else group
        elif unit.symbol == "C" and (unit.times, count) == (6, 5) and is_end_group:
            spelled.append(Unit("phenyl"))
        else:
            return None
    return spelled


def _skeletons(units: list[Unit]) -> Iterator[str]:
    """Yield each way to join the units: O, S, halogens and brackets may be links in the chain, or side groups."""
    leading = list(takewhile(lambda unit: unit.symbol == "(", units))
    rest = units[len(leading) :]
    if not leading:
        yield from _chains(units)
    elif rest:
        # In (CH3)2CO the groups hang on the atom after them, by whichever end fits.
        turned = [replace(unit, inside=unit.inside[::-1]) for unit in leading]
        for groups in (leading, turned):
            yield from _chains([rest[0], *groups, *rest[1:]])
    elif len(units) == 1 and units[0].times == 2:
        # In (CH2OH)2 they hang on each other.
        root, *others = units[0].inside
        yield from _chains([root, replace(units[0], times=1), *others])


def _chains(units: list[Unit]) -> Iterator[str]:
    options: list[list[str]] = []
    units = _with_cyano(units)
    for position, unit in enumerate(units):
        if unit.symbol == "cyano":
            options.append(["[C][N]", "([C][N])"])
        elif unit.symbol == "(":
            insides = list(islice(_chains(unit.inside), _MOST_READINGS))
            # A lone atom needs no bracket to be a link, so the O of NH2C(O)CN is a side group.
            may_link = unit.times > 1 or len(unit.inside) > 1 or unit.inside[0].hydrogens
            forms = ("{}", "({})") if may_link else ("({})",)
            options.append([form.format(text) * unit.times for text in insides for form in forms])
        elif unit.symbol == "phenyl":
            options.append(["[C]1([CH][CH][CH][CH][CH]1)"])
        else:
            atom = f"[{unit.symbol}H{len(unit.hydrogens)}]"
            may_end = unit.symbol in _END_ATOMS or (unit.symbol, len(unit.hydrogens)) in _END_GROUPS
            can_hang = 0 < position < len(units) - 1 and _has_room(units[:position])
            options.append([atom, f"({atom})"] if may_end and can_hang else [atom])
    return ("".join(choice) for choice in product(*options))


def _with_cyano(units: list[Unit]) -> list[Unit]:
    """Join each CN within a formula into one unit, since in CH3CHCNCH3 it may hang on the atom before it."""
    joined: list[Unit] = []
    for position, unit in enumerate(units):
        is_bare_nitrogen = (unit.symbol, unit.hydrogens) == ("N", ()) and 1 < position < len(units) - 1
        if is_bare_nitrogen and (joined[-1].symbol, joined[-1].hydrogens) == ("C", ()):
            joined[-1] = Unit("cyano")
        else:
            joined.append(unit)
    return joined


def _has_room(before: list[Unit]) -> bool:
    """Whether an atom that can carry side groups comes earlier; in OClO, nothing hangs on the first O."""
    return any(unit.symbol not in ("O", "F", "Cl", "Br") for unit in before)


def _strain(species: Species) -> int | None:
    """Return the valence left over, or None if the formula rather hides a ring, or makes no sense."""
    graph = Chem.MolFromSmiles(species.skeleton, sanitize=False)
    if graph is None:
        return None
    valences = Valences.of(species.graph())
    left = settle(valences, species.charge).pairing.left
    hydrogens = [atom.GetNumExplicitHs() for atom in graph.GetAtoms()]
    bare_ends = all(len(valences.neighbours[atom]) < 2 and not hydrogens[atom] for atom in left)
    if min(left.values(), default=0) < 0 or (len(left) > 1 and not bare_ends):
        return None
    # A metal carbene is less likely than a footnote: HCNa is HCN with a mark.
    return None if sum(left.values()) > 1 and not NON_METALS.issuperset(species.elements) else sum(left.values())


def place_isotopes(label: Label, parent: str) -> dict[Species, str]:
    """Return the isotopologues of the SMILES `parent` that a label can mean: one, if it says where its isotopes are."""
    with quiet_rdkit():
        mol = Chem.AddHs(parse(parent))
        units = _flattened(units_of(label.tokens))
        placings = [one for atoms in _assignments(mol, units) for one in _masses(mol, units, atoms)]
        distinct = dict.fromkeys(frozenset(one.items()) for one in placings or _anywhere(mol, label))
        found = [_with_masses(mol, dict(one)) for one in islice(distinct, _MOST_READINGS)]
        return {Species.from_mol(one): Chem.MolToSmiles(one) for one in found}


def _flattened(units: list[Unit]) -> list[Unit]:
    return [one for unit in units for one in (_flattened(unit.inside) * unit.times if unit.symbol == "(" else [unit])]


def _assignments(mol: Chem.Mol, units: list[Unit]) -> list[list[tuple[int, ...]]]:
    """Return the atoms of each unit, in the ways that fit their hydrogens and best follow the written order."""
    heavy = [atom for atom in mol.GetAtoms() if atom.GetAtomicNum() > 1]
    hydrogens = {atom.GetIdx(): atom.GetTotalNumHs(includeNeighbors=True) for atom in heavy}
    steps = Chem.GetDistanceMatrix(mol).tolist()
    partial: list[tuple[float, list[tuple[int, ...]]]] = [(0, [])]
    for unit in units:
        like = {atom.GetIdx() for atom in heavy if atom.GetSymbol() == unit.symbol}
        longer = []
        for cost, placed in partial:
            free = sorted(like.difference(*placed))
            for atoms in islice(combinations(free, unit.times), _MOST_STEPS // len(partial)):
                if sum(hydrogens[atom] for atom in atoms) == len(unit.hydrogens):
                    # The bonds from the last unit to this one, and those that this one spans.
                    gap = min(steps[a][b] for a in placed[-1] for b in atoms) if placed else 0
                    span = max(steps[a][b] for a in atoms for b in atoms)
                    longer.append((cost + gap + span, [*placed, atoms]))
        longer.sort()
        partial = [one for one in longer[:_MOST_READINGS] if one[0] <= longer[0][0] + _DETOUR]
    return [placed for cost, placed in partial if cost == partial[0][0] and units]


def _masses(mol: Chem.Mol, units: list[Unit], placed: list[tuple[int, ...]]) -> list[dict[int, int]]:
    """Return each way to give the units' mass numbers to their atoms and hydrogens."""
    choices = []
    for unit, atoms in zip(units, placed, strict=True):
        bonded = (other for atom in atoms for other in mol.GetAtomWithIdx(atom).GetNeighbors())
        hydrogens = [other.GetIdx() for other in bonded if other.GetAtomicNum() == 1]
        own = dict.fromkeys(atoms, unit.mass) if unit.mass else {}
        choices.append([own | one for one in _spread(hydrogens, Counter(filter(None, unit.hydrogens)))])
    return [_merged(choice) for choice in islice(product(*choices), _MOST_READINGS)]


def _anywhere(mol: Chem.Mol, label: Label) -> list[dict[int, int]]:
    """Return each way to place the isotopes of a label whose order says nothing, such as HD or D2H+."""
    choices = []
    for element in {element for element, mass in label.atoms if mass}:
        counts = Counter({mass: count for (other, mass), count in label.atoms.items() if mass and other == element})
        choices.append(_spread([atom.GetIdx() for atom in mol.GetAtoms() if atom.GetSymbol() == element], counts))
    return [_merged(choice) for choice in islice(product(*choices), _MOST_READINGS)]


def _spread(atoms: list[int], counts: Counter[int]) -> list[dict[int, int]]:
    ways: list[dict[int, int]] = [{}]
    for mass, count in counts.items():
        longer = (
            way | dict.fromkeys(chosen, mass)
            for way in ways
            for chosen in combinations([atom for atom in atoms if atom not in way], count)
        )
        ways = list(islice(longer, _MOST_READINGS))
    return ways


def _merged(parts: Sequence[dict[int, int]]) -> dict[int, int]:
    return {atom: mass for part in parts for atom, mass in part.items()}


def _with_masses(mol: Chem.Mol, masses: dict[int, int]) -> Chem.Mol:
    mol = Chem.Mol(mol)
    for atom, mass in masses.items():
        mol.GetAtomWithIdx(atom).SetIsotope(mass)
    return parse(Chem.MolToSmiles(mol))
