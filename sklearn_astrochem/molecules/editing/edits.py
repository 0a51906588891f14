"""Every small edit of a molecule, in a fixed order."""

from collections.abc import Iterator
from itertools import chain, permutations, zip_longest
from typing import NamedTuple

from rdkit import Chem

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.editing.alphabet import Alphabet, Group, valence, with_hydrogens
from sklearn_astrochem.molecules.editing.draft import Draft
from sklearn_astrochem.molecules.formulae import isotope_name
from sklearn_astrochem.molecules.lewis import Valences, lewis_structure

_SMALL_GROUP = 3
_LARGEST_NEW_RING = 7
_BOND_SIGNS = " -=#"


class Edit(NamedTuple):
    """A kind of change, the change in words, and its result."""

    kind: str
    words: str
    draft: Draft


class _Branch(NamedTuple):
    """A small end group of the molecule: its atoms, root first, and the bond that holds it to `anchor`."""

    anchor: int
    atoms: list[int]
    order: int
    name: str


class Editor:
    """Enumerates the edits of one species. Of atoms that are equivalent by symmetry, one stands for all."""

    def __init__(self, base: Species, alphabet: Alphabet) -> None:
        self.base, self.alphabet = base, alphabet
        self.graph = base.graph()
        self.valences = Valences.of(self.graph)
        self.hydrogens = [atom.GetNumExplicitHs() for atom in self.graph.GetAtoms()]
        ranks = list(Chem.CanonicalRankAtoms(self.graph, breakTies=False))
        self.sites = [atom for atom, rank in enumerate(ranks) if ranks.index(rank) == atom]
        self.orders = {
            ends: int(bond.GetBondTypeAsDouble())
            for bond in lewis_structure(self.graph, base.charge).GetBonds()
            for ends in permutations((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()))
        }
        self.bonds = [(first, second) for first, second in self.orders if first in self.sites]
        self.branches = [branch for ends in self.orders if (branch := self._branch(*ends))]
        self.branches.sort(key=lambda branch: len(branch.atoms))

    def edits(self) -> Iterator[Edit]:
        """Yield the edits of all kinds in turn, so that stopping early leaves some of each."""
        kinds = [
            self._hydrogen_and_charge(), self._bond_orders(), self._removals(), self._isotopes(), self._additions(),
            self._atom_replacements(), self._insertions(), self._rings(), self._group_replacements(),
            self._rearrangements(),
        ]  # fmt: skip
        return filter(None, chain.from_iterable(zip_longest(*kinds)))

    def _hydrogen_and_charge(self) -> Iterator[Edit]:
        for sign, verb in [(1, "added to"), (-1, "removed from")]:
            if abs(self.base.charge - sign) <= 1:
                yield Edit("charge", f"electron {verb.split()[0]}", self._draft().charged(-sign))
            for atom in self.sites:
                yield Edit("hydrogen", f"H {verb} {self._name(atom)}", self._draft().hydrogens(atom, sign))
                if abs(self.base.charge + sign) <= 1:
                    draft = self._draft().hydrogens(atom, sign).charged(sign)
                    yield Edit("charge", f"proton {verb} {self._name(atom)}", draft)

    def _bond_orders(self) -> Iterator[Edit]:
        for first, second in self.bonds:
            order = self.orders[first, second]
            for new in {1, 2, 3} - {order}:
                draft = self._draft().hydrogens(first, order - new).hydrogens(second, order - new)
                yield Edit(
                    "bond order", f"{self._bond(first, second)} changed to {self._bond(first, second, new)}", draft
                )

    def _removals(self) -> Iterator[Edit]:
        for anchor, atoms, order, name in self._distinct_branches():
            words = f"{name} replaced by {with_hydrogens('', order)}"
            yield Edit("remove", words, self._draft().remove(*atoms).hydrogens(anchor, order))
            yield Edit("remove", f"{name} removed", self._draft().remove(*atoms))
        for atom in self.sites:
            for run in [[atom], *([atom, other] for other in self.valences.neighbours[atom])]:
                ends = [other for one in run for other in self.valences.neighbours[one] if other not in run]
                if all(len(self.valences.neighbours[one]) == 2 for one in run):
                    yield Edit("remove", f"{self._name(*run)} cut out", self._draft().remove(*run).join(*ends))

    def _isotopes(self) -> Iterator[Edit]:
        for element, mass in self.alphabet.isotopes:
            name = isotope_name(element, mass)
            for atom in self.sites:
                if element == "H":
                    draft = self._draft().hydrogens(atom, -1).attach(Group(name, f"[{mass}H]"), atom)
                    yield Edit("isotope", f"H on {self._name(atom)} replaced by {name}", draft)
                if element == self.valences.symbols[atom]:
                    yield Edit(
                        "isotope", f"{name} put in {self._name(atom)}", self._draft().element(atom, element, mass)
                    )

    def _additions(self) -> Iterator[Edit]:
        left = self.valences.pair({}).left
        for group in self.alphabet.groups():
            for atom in self.sites:
                if self.hydrogens[atom] >= group.order:
                    words = f"{with_hydrogens('', group.order)} on {self._name(atom)} replaced by {group.name}"
                    yield Edit("add", words, self._draft().hydrogens(atom, -group.order).attach(group, atom))
                oxidised = group.name == "O" and self.valences.symbols[atom] in ("N", "P", "S")
                if left.get(atom, 0) >= group.order or oxidised:
                    yield Edit("add", f"{group.name} added to {self._name(atom)}", self._draft().attach(group, atom))

    def _atom_replacements(self) -> Iterator[Edit]:
        for element in self.alphabet.elements:
            for atom in self.sites:
                count = max(0, self.hydrogens[atom] + valence(element) - valence(self.valences.symbols[atom]))
                for new in dict.fromkeys([count, min(count, self.hydrogens[atom])]):
                    if len(self.valences.neighbours[atom]) + new <= valence(element):
                        draft = self._draft().element(atom, element).hydrogens(atom, new - self.hydrogens[atom])
                        yield Edit("replace", f"{self._name(atom)} replaced by {with_hydrogens(element, new)}", draft)

    def _group_replacements(self) -> Iterator[Edit]:
        for group in self.alphabet.groups():
            for anchor, atoms, order, name in self._distinct_branches():
                if group.order == order:
                    draft = self._draft().remove(*atoms).attach(group, anchor)
                    yield Edit("replace", f"{name} replaced by {group.name}", draft)

    def _insertions(self) -> Iterator[Edit]:
        for link in self.alphabet.links():
            for first, second in self.bonds:
                # C2 fits any bond, as -C#C-, =C=C= or #C-C#.
                if link.order == self.orders[first, second] or link.name == "CC":
                    draft = self._draft().cut(first, second).attach(link, first, second)
                    yield Edit("insert", f"{link.name} inserted into {self._bond(first, second)}", draft)

    def _rings(self) -> Iterator[Edit]:
        for first, second in self.bonds:
            if self.graph.GetBondBetweenAtoms(first, second).IsInRing():
                words, order = f"ring opened at {self._bond(first, second)}", self.orders[first, second]
                yield Edit(
                    "ring", words, self._draft().cut(first, second).hydrogens(first, order).hydrogens(second, order)
                )
                yield Edit("ring", words, self._draft().cut(first, second))
        distances = Chem.GetDistanceMatrix(self.graph)
        for first in self.sites:
            for second, distance in enumerate(distances[first]):
                if 2 <= distance < _LARGEST_NEW_RING:
                    words = f"ring of {distance + 1:.0f} closed from {self._name(first)} to {self._name(second)}"
                    yield Edit("ring", words, self._draft().join(first, second))
                    yield Edit(
                        "ring", words, self._draft().join(first, second).hydrogens(first, -1).hydrogens(second, -1)
                    )

    def _rearrangements(self) -> Iterator[Edit]:
        atoms = range(len(self.hydrogens))
        for branch in self._distinct_branches():
            anchor, (root, *rest), order, name = branch
            for target in (atom for atom in atoms if atom != anchor and atom not in branch.atoms):
                draft = self._moved(branch, target).hydrogens(target, -order)
                yield Edit("rearrange", f"{name} moved to {self._name(target)}", draft)
            for target in rest:
                words = f"{name} turned round to bond through {self._name(target)}"
                yield Edit("rearrange", words, self._draft().cut(anchor, root).join(anchor, target))
            for other in self.branches:
                if (
                    other.order == order
                    and not {anchor, *branch.atoms} & set(other.atoms)
                    and other.anchor not in branch.atoms
                ):
                    draft = self._moved(branch, other.anchor).remove(*other.atoms)
                    yield Edit("replace", f"{name} moved into the place of {other.name}", draft)
        for first, second in self.bonds:
            draft = self._draft().element(first, *self._isotope(second)).element(second, *self._isotope(first))
            change = valence(self.valences.symbols[second]) - valence(self.valences.symbols[first])
            words = f"{self._name(first)} and {self._name(second)} swapped"
            yield Edit("rearrange", words, draft.hydrogens(first, change).hydrogens(second, -change))
        for giver in (atom for atom in self.sites if self.hydrogens[atom]):
            for taker in (atom for atom in atoms if atom != giver):
                draft = self._draft().hydrogens(giver, -1).hydrogens(taker, 1)
                yield Edit("rearrange", f"H moved from {self._name(giver)} to {self._name(taker)}", draft)

    def _moved(self, branch: _Branch, target: int) -> Draft:
        root = branch.atoms[0]
        return self._draft().cut(branch.anchor, root).hydrogens(branch.anchor, branch.order).join(target, root)

    def _branch(self, anchor: int, root: int) -> _Branch | None:
        atoms = [root]
        for atom in atoms:
            onward = [
                other
                for other in self.valences.neighbours[atom]
                if other not in atoms and (atom, other) != (root, anchor)
            ]
            atoms += onward
            if len(atoms) > _SMALL_GROUP or anchor in onward:
                return None
        return _Branch(anchor, atoms, self.orders[anchor, root], self._name(*atoms))

    def _distinct_branches(self) -> list[_Branch]:
        return [branch for branch in self.branches if branch.atoms[0] in self.sites]

    def _draft(self) -> Draft:
        return Draft(self.graph, self.base.charge)

    def _isotope(self, atom: int) -> tuple[str, int]:
        return self.valences.symbols[atom], self.graph.GetAtomWithIdx(atom).GetIsotope()

    def _name(self, *atoms: int) -> str:
        return "".join(with_hydrogens(isotope_name(*self._isotope(atom)), self.hydrogens[atom]) for atom in atoms)

    def _bond(self, first: int, second: int, order: int | None = None) -> str:
        symbols = sorted(self.valences.symbols[atom] for atom in (first, second))
        return _BOND_SIGNS[order or self.orders[first, second]].join(symbols)
