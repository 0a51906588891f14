"""A molecule under edit."""

from rdkit import Chem

from sklearn_astrochem.molecules.editing.alphabet import Group
from sklearn_astrochem.molecules.lewis import lewis_structure


class Draft:
    """A copy of a skeleton, on which each method makes one change and returns the draft.

    Only atoms, hydrogens, connections and the net charge are edited; bond orders follow from them.
    A change wipes the stereochemistry of the atoms that it touches, and keeps the rest.
    """

    def __init__(self, graph: Chem.Mol, charge: int) -> None:
        self.graph, self.charge = Chem.RWMol(graph), charge
        self.possible = True
        self._removed: set[int] = set()

    def hydrogens(self, atom: int, change: int) -> Draft:
        """Add hydrogens to an atom, or take some away."""
        count = self.graph.GetAtomWithIdx(atom).GetNumExplicitHs() + change
        self.possible &= count >= 0
        if change:
            self._touch(atom).SetNumExplicitHs(max(count, 0))
        return self

    def charged(self, change: int) -> Draft:
        """Change the net charge."""
        self.charge += change
        return self

    def element(self, atom: int, element: str, mass: int = 0) -> Draft:
        """Make an atom another element or isotope."""
        changed = self._touch(atom)
        changed.SetAtomicNum(Chem.Atom(element).GetAtomicNum())
        changed.SetIsotope(mass)
        return self

    def join(self, first: int, second: int) -> Draft:
        """Connect two atoms."""
        if first == second or self.graph.GetBondBetweenAtoms(first, second):
            self.possible = False
        else:
            self.graph.AddBond(self._touch(first).GetIdx(), self._touch(second).GetIdx(), Chem.BondType.SINGLE)
        return self

    def cut(self, first: int, second: int) -> Draft:
        """Disconnect two atoms."""
        self.graph.RemoveBond(self._touch(first).GetIdx(), self._touch(second).GetIdx())
        return self

    def remove(self, *atoms: int) -> Draft:
        """Take atoms away. The others keep their numbers until the draft is finished."""
        for atom in atoms:
            for neighbour in self.graph.GetAtomWithIdx(atom).GetNeighbors():
                self.cut(atom, neighbour.GetIdx())
        self._removed.update(atoms)
        return self

    def attach(self, group: Group, atom: int, far_atom: int | None = None) -> Draft:
        """Bond a new group to an atom, or put it between two."""
        start = self.graph.GetNumAtoms()
        self.graph.InsertMol(group.graph())
        self.join(atom, start)
        return self if far_atom is None else self.join(far_atom, start + group.far)

    def sketch(self) -> tuple[str, int] | None:
        """End the editing, and return a key that equal drafts share, or None if the result is impossible."""
        return (Chem.MolToSmiles(self.graph, allHsExplicit=True), self.charge) if self._close() else None

    def finish(self) -> str | None:
        """End the editing, and return SMILES for the result, or None if it is impossible."""
        if not self._close():
            return None
        mol = lewis_structure(self.graph, self.charge)
        mol.ClearComputedProps()
        return None if Chem.SanitizeMol(mol, catchErrors=True) else Chem.MolToSmiles(mol)

    def _close(self) -> bool:
        for atom in sorted(self._removed, reverse=True):
            self.graph.RemoveAtom(atom)
        self._removed.clear()
        self.graph.UpdatePropertyCache(strict=False)
        return self.possible and self.graph.GetNumAtoms() > 0

    def _touch(self, index: int) -> Chem.Atom:
        atom = self.graph.GetAtomWithIdx(index)
        atom.SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
        for bond in atom.GetBonds():
            if bond.GetBondType() == Chem.BondType.DOUBLE:
                bond.SetStereo(Chem.BondStereo.STEREONONE)
                bond.SetBondType(Chem.BondType.SINGLE)
        return atom
