"""General chemistry that leads from a known molecule to likely relatives."""

from collections.abc import Iterator
from itertools import combinations

from rdkit import Chem

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.descriptors import count_of
from sklearn_astrochem.molecules.editing.alphabet import Group
from sklearn_astrochem.molecules.editing.draft import Draft
from sklearn_astrochem.molecules.lewis import Valences
from sklearn_astrochem.molecules.species import rings_of

_SUBSTITUENTS = [Group("CN", "[C][N]"), Group("CCH", "[C][CH]", far=1), Group("CH3", "[CH3]")]
_C2, _CH2, _CARBON = Group("CC", "[C][C]", far=1), Group("CH2", "[CH2]"), Group("C", "[C]")
# A new ring can be fused across an edge, a peri position or a bay. For the number of bonds between the two atoms that
# it joins, this gives the chains that close it.
_BRIDGES = {
    1: [Group("C4H4", "[CH][CH][CH][CH]", far=3)],
    2: [Group("C2H2", "[CH][CH]", far=1), Group("C3H4", "[CH][CH][CH2]", far=2)],
    3: [Group("C2H2", "[CH][CH]", far=1)],
}
_SWAPS = {"O": "S", "S": "O"}


class Relatives:
    """The drafts that each rule makes of one molecule. Of equivalent atoms, one stands for all."""

    def __init__(self, base: Species) -> None:
        self.base, self.graph = base, base.graph()
        self.valences = Valences.of(self.graph)
        self.atoms = list(self.graph.GetAtoms())
        ranks = list(Chem.CanonicalRankAtoms(self.graph, breakTies=False))
        self.sites = [atom for atom, rank in enumerate(ranks) if ranks.index(rank) == atom]
        self.is_cyclic = count_of(base, "rings") > 0

    def homologues(self) -> Iterator[Draft]:
        """Make a chain longer or shorter by C, C2 or CH2."""
        for bond in self.graph.GetBonds():
            ends = bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()
            if not bond.IsInRing() and any(self.valences.symbols[atom] == "C" for atom in ends):
                is_bare = any(self.valences.free[atom] > 1 for atom in ends)
                for link in (_C2, _CARBON) if is_bare else (_CH2,):
                    yield self._draft().cut(*ends).attach(link, *ends)
        for atom in self.sites:
            ends_of = self.valences.neighbours[atom]
            if self.valences.symbols[atom] == "C" and len(ends_of) == 2 and not self.atoms[atom].IsInRing():
                yield self._draft().remove(atom).join(*ends_of)

    def derivatives(self) -> Iterator[Draft]:
        """Put CN, CCH or CH3 in the place of a hydrogen on carbon."""
        for atom in self.sites:
            if self.valences.symbols[atom] == "C" and self.atoms[atom].GetNumExplicitHs():
                for group in _SUBSTITUENTS:
                    yield self._draft().hydrogens(atom, -1).attach(group, atom)

    def ions(self) -> Iterator[Draft]:
        """Protonate an end or a heteroatom, give a radical an electron, or take one from a chain."""
        if self.base.charge:
            return
        for atom in self.sites:
            if self.valences.symbols[atom] != "C" or (
                len(self.valences.neighbours[atom]) < 2 and self.valences.free[atom]
            ):
                yield self._draft().hydrogens(atom, 1).charged(1)
        if count_of(self.base, "radical"):
            yield self._draft().charged(-1)
        if self.base.atoms["H", 0] <= 1 or count_of(self.base, "radical"):
            yield self._draft().charged(1)

    def radicals(self) -> Iterator[Draft]:
        """Take a hydrogen from a closed shell."""
        if not (self.base.charge or self.is_cyclic or count_of(self.base, "unpaired")):
            yield from (self._draft().hydrogens(atom, -1) for atom in self.sites)

    def swaps(self) -> Iterator[Draft]:
        """Exchange O and S."""
        for atom in self.sites:
            if other := _SWAPS.get(self.valences.symbols[atom]):
                yield self._draft().element(atom, other)

    def bare_rings(self) -> Iterator[Draft]:
        """Strip a ring of its side chains."""
        outside = [atom.GetIdx() for atom in self.atoms if not atom.IsInRing()]
        if self.is_cyclic and outside:
            draft = self._draft()
            for atom in outside:
                for foot in set(self.valences.neighbours[atom]) - set(outside):
                    draft.hydrogens(foot, 1)
            yield draft.remove(*outside)

    def larger_rings(self) -> Iterator[Draft]:
        """Fuse a ring of five or six onto an aromatic hydrocarbon."""
        if self.base.size < 6 or self.base.elements != ["C", "H"] or not all(atom.IsInRing() for atom in self.atoms):
            return
        edge = [at for at, atom in enumerate(self.atoms) if atom.GetNumExplicitHs() == 1 and atom.GetDegree() == 2]
        rings = rings_of(self.graph)
        for feet in combinations(edge, 2):
            between = Chem.GetShortestPath(self.graph, *feet)[1:-1]
            shares_ring = any(set(feet) <= set(ring) for ring in rings)
            if all(self.atoms[atom].GetDegree() == 3 for atom in between) and shares_ring != bool(between):
                for bridge in _BRIDGES.get(len(between) + 1, []):
                    yield self._draft().hydrogens(feet[0], -1).hydrogens(feet[1], -1).attach(bridge, *feet)

    def _draft(self) -> Draft:
        return Draft(self.graph, self.base.charge)
