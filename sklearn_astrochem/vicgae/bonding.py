"""Counts of what sets a molecule's electronic structure, which the encoder is trained to show."""

from rdkit import Chem

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.lewis import Valences

_DONORS = ("N", "O", "S")


def bonding(species: Species) -> tuple[float, ...]:
    """Count π bonds by kind, the largest π system, and the lone pairs and small rings beside it."""
    graph = species.graph()
    valences = Valences.of(graph)
    symbols, neighbours = valences.symbols, valences.neighbours
    orders = valences.pair({}).orders
    doubles = ["".join(sorted(symbols[atom] for atom in bond)) for bond, order in orders.items() if order == 1]
    unsaturated = {atom for atom, free in enumerate(valences.free) if free > 0}
    saturated_donors = [atom for atom, symbol in enumerate(symbols) if symbol in _DONORS and atom not in unsaturated]
    conjugated_donors = {atom for atom in saturated_donors if unsaturated.intersection(neighbours[atom])}
    bare_carbonyls = [
        bond
        for bond, order in orders.items()
        if {symbols[atom] for atom in bond} == {"C", "O"}
        and not any(conjugated_donors.intersection(neighbours[atom]) for atom in bond)
    ]
    rings = [len(ring) for ring in Chem.GetSSSR(graph)]
    return (
        min(2, doubles.count("CC")),
        min(2, sum("N" in kind for kind in doubles)),
        2 * min(1, len(bare_carbonyls)),  # aldehydes and ketones, but not amides or esters
        min(3, sum(order == 2 for order in orders.values())),
        min(4, _largest_system(unsaturated, neighbours) / 2),
        2 * min(1, len(doubles)),
        min(2, len(conjugated_donors)),
        min(2, sum(symbols[atom] == "N" and atom not in conjugated_donors for atom in saturated_donors)),
        min(2, sum(size <= 4 for size in rings)),
    )


def _largest_system(atoms: set[int], neighbours: list[list[int]]) -> int:
    largest, left = 0, set(atoms)
    while left:
        system = [left.pop()]
        for atom in system:
            joined = left.intersection(neighbours[atom])
            left -= joined
            system += joined
        largest = max(largest, len(system))
    return largest
