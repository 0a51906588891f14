"""Species identity: what stays the same whatever the spelling or Lewis form."""

import re
from collections import Counter
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from rdkit import Chem

from sklearn_astrochem.molecules.formulae import Atoms, format_formula
from sklearn_astrochem.molecules.parsing import parse, quiet_rdkit

NON_METALS = frozenset("H He B C N O F Ne Si P S Cl Ar Ge As Se Br Kr Te I Xe At Rn".split())

# H3+ is a triangle of equal atoms, but SMILES can only write it as a chain.
TRIHYDROGEN = "[H][H][H]"

# One atom of a skeleton, with its hydrogens.
ATOM = re.compile(r"\[[^\]]*\]")
_ATOM_PARTS = re.compile(r"\[(\d*)([A-Z][a-z]?)@*(H\d*)?")
_ELEMENT = re.compile(r"[A-Z][a-z]?")
_STEREO = re.compile(r"[@=]")
_NOT_SINGLE = Chem.MolFromSmarts("*!-*")
_CHARGED = Chem.MolFromSmarts("[!+0]")
_RARE_ISOTOPE = Chem.MolFromSmarts("[!0]")
_ACHIRAL = Chem.ChiralType.CHI_UNSPECIFIED
_ALL = 100_000
_NO_STEREO = (Chem.BondStereo.STEREONONE, Chem.BondStereo.STEREOANY)


class Species(NamedTuple):
    """A molecule without its Lewis form.

    The skeleton is canonical SMILES with every hydrogen counted, no formal charges, and
    single bonds only (but for those that are E or Z). With the net charge it fixes where the
    nuclei are and how many electrons there are, which is all that tells species apart.

    Attributes
    ----------
    skeleton : str
        The connectivity, isotopes and stereochemistry.
    charge : int
        The net charge.
    parent_skeleton : str
        The skeleton of the main isotopologue.

    Examples
    --------
    >>> Species.from_smiles("[C+]#C[S-]") == Species.from_smiles("S=C=[C]")
    True
    >>> Species.from_smiles("[13CH3]O[2H]").family.formula
    'CH4O'
    """

    skeleton: str
    charge: int
    parent_skeleton: str

    @classmethod
    def from_smiles(cls, smiles: str) -> Species:
        """Identify the species that a SMILES string stands for."""
        with quiet_rdkit():
            return cls.from_mol(parse(smiles))

    @classmethod
    def from_mol(cls, mol: Chem.Mol) -> Species:
        """Identify the species of a molecule that `parse` returned."""
        return species_using_up(Chem.Mol(mol))

    @property
    def family(self) -> Species:
        """The main isotopologue."""
        if not self.is_isotopologue:
            return self
        return Species(self.parent_skeleton, self.charge, self.parent_skeleton)

    @property
    def flat(self) -> Species:
        """The main isotopologue without its stereochemistry."""
        if not _STEREO.search(self.parent_skeleton):
            return self.family
        graph = self.family.graph()
        Chem.RemoveStereochemistry(graph)
        for bond in graph.GetBonds():
            bond.SetBondType(Chem.BondType.SINGLE)
        skeleton = Chem.MolToSmiles(Chem.RemoveHs(graph, sanitize=False), allHsExplicit=True)
        return Species(skeleton, self.charge, skeleton)

    @property
    def is_isotopologue(self) -> bool:
        """Whether any atom is a rare isotope."""
        return self.skeleton != self.parent_skeleton

    @property
    def atoms(self) -> Atoms:
        """Counts by (element, mass number), where the main isotope's mass number is 0."""
        return Counter(chain.from_iterable(map(_nuclei, ATOM.findall(self.skeleton))))

    @property
    def elements(self) -> list[str]:
        """The distinct elements, in alphabetical order."""
        return sorted(set(_ELEMENT.findall(self.skeleton)))

    @property
    def size(self) -> int:
        """The number of atoms heavier than hydrogen, but at least 1."""
        return max(1, self.parent_skeleton.count("[") - self.parent_skeleton.count("[H]"))

    @property
    def formula(self) -> str:
        """The formula with isotopes and charge, such as ``[13C]H3DO``."""
        return _formula(self)

    def graph(self) -> Chem.Mol:
        """Return the skeleton as an RDKit graph, which is not sanitised."""
        graph = Chem.MolFromSmiles(self.skeleton, sanitize=False)
        graph.UpdatePropertyCache(strict=False)
        Chem.FastFindRings(graph)
        return graph


def species_using_up(mol: Chem.Mol) -> Species:
    """Do as `Species.from_mol`, but spare its copy: `mol` is changed, and of no further use."""
    charge, parent = Chem.GetFormalCharge(mol), ""
    if mol.HasSubstructMatch(_RARE_ISOTOPE):
        parent = _skeleton(parse(re.sub(r"\[\d+", "[", Chem.MolToSmiles(mol))))
    skeleton = _skeleton(mol)
    parent = parent or skeleton
    if parent == TRIHYDROGEN:
        skeleton = "".join(sorted(ATOM.findall(skeleton)))
    return Species(skeleton, charge, parent)


@lru_cache(maxsize=4096)
def read_atom(text: str) -> tuple[int, str, int]:
    """Return the mass number, the element and the hydrogens of an atom such as ``[13CH3]``."""
    mass, element, hydrogens = _ATOM_PARTS.findall(text)[0]
    return int(mass or 0), element, int(hydrogens[1:] or 1) if hydrogens else 0


@lru_cache(maxsize=4096)
def _nuclei(text: str) -> list[tuple[str, int]]:
    mass, element, hydrogens = read_atom(text)
    return [(element, mass)] + [("H", 0)] * hydrogens


@lru_cache(maxsize=32_768)
def _formula(species: Species) -> str:
    return format_formula(species.atoms, species.charge)


def rings_of(graph: Chem.Mol) -> tuple[tuple[int, ...], ...]:
    """Return the atoms of each of a graph's smallest rings."""
    Chem.GetSymmSSSR(graph)  # What this returns is slow to read, but it leaves the same in the graph.
    return graph.GetRingInfo().AtomRings()


def _skeleton(mol: Chem.Mol) -> str:
    """Write the skeleton of `mol`, which is edited in place unless it may need new bonds, since a copy is slow."""
    charged = [index for (index,) in mol.GetSubstructMatches(_CHARGED, maxMatches=_ALL)]
    skeleton = Chem.RWMol(mol) if charged else mol
    changed = set(charged)
    for ends in mol.GetSubstructMatches(_NOT_SINGLE, maxMatches=_ALL):
        bond = skeleton.GetBondBetweenAtoms(*ends)
        if bond.GetStereo() in _NO_STEREO:
            bond.SetBondType(Chem.BondType.SINGLE)
            bond.SetIsAromatic(False)
            changed.update(ends)
    paired = bool(charged) and _bond_ion_pairs(skeleton, charged)
    for index in changed:
        atom = skeleton.GetAtomWithIdx(index)
        atom.SetNumExplicitHs(atom.GetTotalNumHs())
        atom.SetNoImplicit(True)
        atom.SetIsAromatic(False)
        # RDKit orders the neighbours of a chiral sulfoxide only if its sulfur is a cation.
        is_chiral_sulfur = atom.GetChiralTag() != _ACHIRAL and atom.GetSymbol() in ("S", "Se")
        atom.SetFormalCharge(1 if is_chiral_sulfur else 0)
    if changed:
        skeleton.UpdatePropertyCache(strict=False)
    # A hydride that has just been bonded is now an ordinary hydrogen.
    text = Chem.MolToSmiles(Chem.RemoveHs(skeleton, sanitize=False) if paired else skeleton, allHsExplicit=True)
    return text.replace("+", "")


def _bond_ion_pairs(skeleton: Chem.RWMol, charged: list[int]) -> bool:
    """Bond a lone metal cation to each anion, so that [Na+].[Cl-] is [Na]Cl; say if there was one."""
    atoms = [skeleton.GetAtomWithIdx(index) for index in charged]
    metals = [
        atom.GetIdx()
        for atom in atoms
        if atom.GetFormalCharge() > 0 and not atom.GetDegree() and atom.GetSymbol() not in NON_METALS
    ]
    if not metals:
        return False
    rank = Chem.CanonicalRankAtoms(skeleton)
    anions = [
        min((index for index in fragment if skeleton.GetAtomWithIdx(index).GetFormalCharge() < 0), key=rank.__getitem__)
        for fragment in Chem.GetMolFrags(skeleton)
        if sum(skeleton.GetAtomWithIdx(index).GetFormalCharge() for index in fragment) < 0
    ]
    if len(metals) == 1 or len(anions) == 1:
        for metal in metals:
            for anion in anions:
                skeleton.AddBond(metal, anion, Chem.BondType.SINGLE)
        Chem.FastFindRings(skeleton)
    return True
