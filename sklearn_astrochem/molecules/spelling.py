"""Writing molecules down."""

from typing import Any

import numpy as np
from rdkit import Chem

from sklearn_astrochem.molecules.lewis import lewis_structure
from sklearn_astrochem.molecules.parsing import parse, quiet_rdkit
from sklearn_astrochem.molecules.selfies_rules import encode_selfies
from sklearn_astrochem.molecules.species import Species


def to_smiles(species: Species) -> str:
    """Write a species as SMILES, in a Lewis form that does not depend on how it came in."""
    with quiet_rdkit():
        mol = lewis_structure(species.graph(), species.charge)
        Chem.SanitizeMol(mol, catchErrors=True)
        return Chem.MolToSmiles(mol)


def to_selfies(smiles: str) -> str:
    """Write SMILES as SELFIES."""
    with quiet_rdkit():
        return encode_selfies(Chem.MolToSmiles(parse(smiles), kekuleSmiles=True))


def random_spelling(mol: Chem.Mol, rng: np.random.Generator, **options: Any) -> str:
    """Write SMILES in a random atom order, without RDKit's process-wide generator."""
    shuffled = Chem.RenumberAtoms(mol, rng.permutation(mol.GetNumAtoms()).tolist())
    return Chem.MolToSmiles(shuffled, canonical=False, rootedAtAtom=0, **options)
