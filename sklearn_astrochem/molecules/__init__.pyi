from .collection import Molecules, molecule_column, read_molecules
from .parsing import MAX_ATOMS, MoleculeError, Unreadable, parse, quiet_rdkit
from .species import Species

__all__ = [
    "MAX_ATOMS",
    "MoleculeError",
    "Molecules",
    "Species",
    "Unreadable",
    "molecule_column",
    "parse",
    "quiet_rdkit",
    "read_molecules",
]
