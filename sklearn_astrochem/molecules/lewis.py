"""From a skeleton back to a Lewis structure that a chemist would draw.

Whichever form is chosen, the species stays the same, so the choice is only one of style.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from rdkit import Chem

from sklearn_astrochem.molecules.parsing import ELEMENTS, PERIODIC_TABLE

# The usual number of bonds; -1 for metals that have no such number.
VALENCES = {element: PERIODIC_TABLE.GetDefaultValence(element) for element in ELEMENTS}
_DONORS = ("N", "P", "O", "S", "Se", "F", "Cl", "Br", "I")
_EXPANDABLE = ("S", "Se", "P")
_ANIONS = ("O", "S", "F", "Cl", "N", "C")
_MOST_WORK, _MOST_PROMOTIONS = 20_000, 6

Bond = tuple[int, int]
# Formal charges, and changes of valence, by atom.
_Change = tuple[dict[int, int], dict[int, int]]


class Pairing(NamedTuple):
    """The extra order of each multiple bond, and each atom's valence left over (negative if exceeded)."""

    orders: dict[Bond, int]
    left: dict[int, int]

    @property
    def unpaired(self) -> int:
        """The total valence left over or exceeded."""
        return sum(map(abs, self.left.values()))

    @property
    def strain(self) -> int:
        """The same, with exceeded valence counted as much worse."""
        return sum(left if left > 0 else -5 * left for left in self.left.values())


class Valences(NamedTuple):
    """A skeleton's elements, each atom's unused valence, and the neighbours of the atoms."""

    symbols: list[str]
    free: list[int]
    neighbours: list[list[int]]

    @classmethod
    def of(cls, graph: Chem.Mol) -> Valences:
        """Read them from a graph whose hydrogens are all counted explicitly."""
        symbols, free = [], []
        neighbours: list[list[int]] = []
        for atom in map(graph.GetAtomWithIdx, range(graph.GetNumAtoms())):
            symbols.append(symbol := atom.GetSymbol())
            free.append(VALENCES[symbol] - atom.GetTotalValence() if VALENCES[symbol] >= 0 else 0)
            neighbours.append([])
        first, second = Chem.GetAdjacencyMatrix(graph, force=True).nonzero()
        for index, other in zip(first.tolist(), second.tolist(), strict=True):
            neighbours[index].append(other)
        return cls(symbols, free, neighbours)

    def pair(self, extra: dict[int, int]) -> Pairing:
        """Form as many multiple bonds as possible, after changing some atoms' valences by `extra`."""
        left = {atom: spare for atom, free in enumerate(self.free) if (spare := free + extra.get(atom, 0))}
        orders: dict[Bond, int] = {}
        options = {
            atom: [other for other in self.neighbours[atom] if left.get(other, 0) > 0]
            for atom in left
            if left[atom] > 0
        }
        while choices := [atom for atom in options if options[atom]]:
            # The atom with the fewest possible partners is paired first, which is exact for chains.
            first = min(choices, key=lambda atom: (len(options[atom]), self.symbols[atom] == "C", left[atom] > 1))
            second = min(options[first], key=lambda atom: len(options[atom]))
            bond = min(first, second), max(first, second)
            orders[bond] = orders.get(bond, 0) + 1
            if orders[bond] == 2:
                options[first].remove(second)
                options[second].remove(first)
            for atom in bond:
                left[atom] -= 1
                if not left[atom]:
                    del left[atom]
                    for other in options.pop(atom):
                        options[other].remove(atom)
        return Pairing(orders, left)


class Settled(NamedTuple):
    """Formal charges and changes of valence by atom, and the pairing that they allow."""

    charges: dict[int, int]
    extra: dict[int, int]
    pairing: Pairing


def settle(valences: Valences, charge: int) -> Settled:
    """Choose the formal charges and multiple bonds that leave the least valence unpaired."""

    def best(state: Settled, changes: Iterable[_Change]) -> Settled:
        options = (_changed(valences, state, *change) for change in islice(changes, tries))
        return min(options, key=lambda option: option.pairing.strain, default=state)

    # Each try costs the square of the size, so large molecules get few.
    tries = max(1, _MOST_WORK // len(valences.free) ** 2 // max(1, abs(charge)))
    state = Settled({}, {}, valences.pair({}))
    for _ in range(abs(charge)):
        state = best(state, _charge_sites(valences, 1 if charge > 0 else -1))
    for _ in range(min(tries, _MOST_PROMOTIONS)):
        if state.pairing.strain < 2:
            break
        better = best(state, _promotions(valences, state.pairing, state.charges))
        if better.pairing.strain >= state.pairing.strain:
            break
        state = better
    return state


def lewis_structure(graph: Chem.Mol, charge: int) -> Chem.Mol:
    """Place the net charge and the multiple bonds on a skeleton. The result is not sanitised."""
    charges, _, pairing = settle(Valences.of(graph), charge)
    mol = Chem.RWMol(graph)
    for atom, formal in charges.items():
        mol.GetAtomWithIdx(atom).SetFormalCharge(formal)
    for ends, order in pairing.orders.items():
        bond = mol.GetBondBetweenAtoms(*ends)
        bond.SetBondType(Chem.BondType.values[min(3, int(bond.GetBondTypeAsDouble()) + order)])
    mol.UpdatePropertyCache(strict=False)
    return mol


def _charge_sites(valences: Valences, sign: int) -> Iterator[_Change]:
    """Yield each way to place one charge, the likeliest first."""
    liking = _DONORS if sign > 0 else _ANIONS
    order = {symbol: place for place, symbol in enumerate(liking)}
    atoms = range(len(valences.symbols))
    for atom in sorted(atoms, key=lambda at: (valences.free[at] >= 0, order.get(valences.symbols[at], len(order)))):
        symbol = valences.symbols[atom]
        if VALENCES[symbol] < 0:
            yield {atom: sign}, {}
        else:
            gains = valences.free[atom] < 0 or symbol in (_DONORS if sign > 0 else ("B", "Al"))
            yield {atom: sign}, {atom: 1 if gains else -1}


def _promotions(valences: Valences, pairing: Pairing, charges: dict[int, int]) -> Iterator[_Change]:
    """Yield the ways in which a lone pair can serve atoms that have valence left, as in SO2 or CO."""
    wanting = {atom for atom, left in pairing.left.items() if left > 0}
    nearby = {other for atom in pairing.left for other in (atom, *valences.neighbours[atom])}
    for donor in sorted(nearby - set(charges)):
        symbol, alone = valences.symbols[donor], len(valences.neighbours[donor]) < 2
        if symbol in _EXPANDABLE and (not alone or pairing.left.get(donor, 0) < 0):
            yield {}, {donor: 2}
        elif symbol in ("N", "O", "S") and (symbol == "N" or len(valences.symbols) == 2):
            takers = (wanting | set(valences.neighbours[donor])) - {donor, *charges}
            for element in _ANIONS:
                for atom in sorted(atom for atom in takers if valences.symbols[atom] == element):
                    yield {donor: 1, atom: -1}, {donor: 1, atom: -1}


def _changed(valences: Valences, state: Settled, charges: dict[int, int], extra: dict[int, int]) -> Settled:
    extra = _summed(state.extra, extra)
    return Settled(_summed(state.charges, charges), extra, valences.pair(extra))


def _summed(first: dict[int, int], second: dict[int, int]) -> dict[int, int]:
    return first | {atom: first.get(atom, 0) + change for atom, change in second.items()}
