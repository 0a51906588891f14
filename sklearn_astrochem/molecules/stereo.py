"""The E and Z forms of a molecule that has one double bond with such forms."""

from rdkit import Chem
from rdkit.Chem import rdCIPLabeler

from sklearn_astrochem.molecules.parsing import parse, quiet_rdkit
from sklearn_astrochem.molecules.species import Species
from sklearn_astrochem.molecules.spelling import to_smiles

_DEUTERIUM = Chem.MolFromSmarts("[2#1]")


def geometry_of(species: Species) -> str:
    """Return "E" or "Z", letters for each such bond if there are several, or "" if none is fixed."""
    if "=" not in species.skeleton:
        return ""
    with quiet_rdkit():
        mol = Chem.MolFromSmiles(to_smiles(species))
        if mol is None:
            return ""
        rdCIPLabeler.AssignCIPLabels(mol)
    return "".join(bond.GetProp("_CIPCode") for bond in mol.GetBonds() if bond.HasProp("_CIPCode"))


def with_geometry(species: Species, geometry: str) -> Species | None:
    """Return the "E" or "Z" form of a species, or None if it does not have just those two."""
    with quiet_rdkit():
        # An imine's forms show only once its hydrogen is an atom.
        mol = Chem.MolFromSmiles(to_smiles(species if species.is_isotopologue else species.flat))
        if mol is None:
            return None
        mol = Chem.AddHs(mol)
        # RDKit does not tell hydrogen from deuterium here, so fluorine stands in for the second.
        probe = Chem.RWMol(mol)
        for (deuterium,) in probe.GetSubstructMatches(_DEUTERIUM):
            probe.GetAtomWithIdx(deuterium).SetAtomicNum(9)
        sites = list(Chem.FindPotentialStereo(probe))
        if [site.type for site in sites] != [Chem.StereoType.Bond_Double]:
            return None
        bond, forms = mol.GetBondWithIdx(sites[0].centeredOn), []
        bond.SetStereoAtoms(sites[0].controllingAtoms[0], sites[0].controllingAtoms[2])
        for side in (Chem.BondStereo.STEREOCIS, Chem.BondStereo.STEREOTRANS):
            bond.SetStereo(side)
            Chem.SetDoubleBondNeighborDirections(mol)
            forms.append(Species.from_mol(parse(Chem.MolToSmiles(mol))))
    return next((form for form in forms if geometry_of(form) == geometry), None)
