"""The conformers that are observed in space, where the lowest one by GFN2-xTB is another."""

from rdkit import Chem
from rdkit.Chem import rdMolTransforms

from sklearn_astrochem.molecules import Species

# For each molecule: four atoms as SMARTS, and the torsion in degrees at each place where they match.
OBSERVED = {
    "C=CO": ("C=CO[H]", [0]),  # syn-vinyl alcohol
    "CCO": ("CCO[H]", [180]),  # anti-ethanol
    "OC(=O)O": ("O=CO[H]", [0, 180]),  # cis-trans carbonic acid; the lower cis-cis form is hardly polar
    "N=CC#N": ("CC=N[H]", [180]),  # E-cyanomethanimine
}


def turn_to_observed(mol: Chem.Mol) -> None:
    """Set the torsions of every conformer of a molecule with explicit hydrogens, if it is one of those listed."""
    listed = {Species.from_smiles(smiles): torsions for smiles, torsions in OBSERVED.items()}
    if torsions := listed.get(Species.from_smiles(Chem.MolToSmiles(mol))):
        pattern, angles = torsions
        for conformer in mol.GetConformers():
            for atoms, angle in zip(mol.GetSubstructMatches(Chem.MolFromSmarts(pattern)), angles, strict=True):
                rdMolTransforms.SetDihedralDeg(conformer, *atoms, angle)
