"""Reading molecules, and telling species and families apart."""

from sklearn_astrochem.molecules.collection import Molecules, molecule_column, read_molecules
from sklearn_astrochem.molecules.parsing import Unreadable, parse, quiet_rdkit
from sklearn_astrochem.molecules.species import Species

__all__ = ["Molecules", "Species", "Unreadable", "molecule_column", "parse", "quiet_rdkit", "read_molecules"]
