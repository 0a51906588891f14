"""From a structure to its lines: dipoles, constants and stability; rotors, line catalogues and LTE."""

from sklearn_astrochem.spectra.catfile import read_cat
from sklearn_astrochem.spectra.lines import line_list, partition_function
from sklearn_astrochem.spectra.observation import Observation
from sklearn_astrochem.spectra.presets import PRESETS
from sklearn_astrochem.spectra.properties import molecular_properties
from sklearn_astrochem.spectra.transformer import MolecularProperties

__all__ = [
    "PRESETS",
    "MolecularProperties",
    "Observation",
    "line_list",
    "molecular_properties",
    "partition_function",
    "read_cat",
]
