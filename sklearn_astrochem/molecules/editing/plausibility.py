"""Rules against absurd structures. Real interstellar molecules are odd, so the rules are lenient."""

from rdkit import Chem

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.lewis import Valences, settle
from sklearn_astrochem.molecules.species import rings_of

# Up to this many heavy atoms, nearly any shape exists in space: ozone, cyclic SiC2, cyclic C3H.
_TINY = 3
# The same goes for bare clusters of one more, such as the rhomboid SiC3.
_TINY_CLUSTER = 4

_ABSURD_CHAINS = Chem.MolFromSmarts("[$([#8]~[#8]~[#8]),$([#7,#8]~!@[#7,#8]~!@[#7,#8]~!@[#7,#8])]")
_OVERLOADED = Chem.MolFromSmarts(
    "[$([#16;X3,X4,X5,X6;!H0;!$(*~[#8])]),$([#15;X4,X5;!H0;!$(*~[#8])]),$([#9,#17,#35,#53;!X1;!X0])]"
)


def is_plausible(species: Species) -> bool:
    """Whether a species is free of absurd chains, cages and dangling bonds."""
    graph = species.graph()
    if not species.charge and graph.HasSubstructMatch(_OVERLOADED):
        return False
    is_cluster = {"C", "Si"}.issuperset(species.elements)
    if species.size <= (_TINY_CLUSTER if is_cluster else _TINY):
        return True
    valences = Valences.of(graph)
    left = settle(valences, species.charge).pairing.left
    # A bare chain may be open at both ends, as C5 and C5H are, but any other molecule at one site.
    is_bare_chain = species.atoms["H", 0] <= 2 and all(len(valences.neighbours[atom]) < 2 for atom in left)
    if len(left) > (2 if is_bare_chain else 1):
        return False
    is_carbyne = any(left[atom] > 2 and not any(valences.free[i] for i in valences.neighbours[atom]) for atom in left)
    onium_atoms = sum(
        free < 0 and symbol in ("N", "O") for symbol, free in zip(valences.symbols, valences.free, strict=True)
    )
    if is_carbyne or onium_atoms > max(0, species.charge):
        return False
    return not (graph.HasSubstructMatch(_ABSURD_CHAINS) or _is_strained(graph, valences))


def _is_strained(graph: Chem.Mol, valences: Valences) -> bool:
    rings = [set(ring) for ring in rings_of(graph)]
    unsaturated = {atom for atom, free in enumerate(valences.free) if free > 0}
    bare = {atom for atom, free in enumerate(valences.free) if free > 1}
    for position, ring in enumerate(rings):
        if len(ring) < 10 and len(ring & bare) > 2:
            return True
        for other in rings[:position]:
            shared, larger = ring & other, max(len(ring), len(other))
            junctions = {atom for atom in shared if len(set(valences.neighbours[atom]) & (ring | other)) > 2}
            cramped = larger <= 4 or (len(shared) > 2 and larger < 8)
            if len(shared) > 1 and cramped and junctions & unsaturated:
                return True
    small = [atom for ring in rings if len(ring) == 3 for atom in ring]
    return any(small.count(atom) > 2 for atom in small)
