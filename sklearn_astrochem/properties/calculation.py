"""The result of a quantum calculation."""

from typing import NamedTuple

XTB, DFT = "GFN2-xTB", "B3LYP/def2-SVPD"


class CalculationError(ValueError):
    """A calculation has no result. The message continues the sentence "<molecule> ..."."""


class Calculation(NamedTuple):
    """A molecule's lowest shape and spin state, in plain lists that JSON can hold.

    Attributes
    ----------
    smiles : str
        The main isotopologue. Its atoms, then its hydrogens, give the order of `positions`.
    method : str
        What gave the dipole and the energy. The geometry is from GFN2-xTB, unless DFT finds a better one.
    multiplicity : int
        2S + 1.
    energy : float
        The electronic energy less that of the free, neutral atoms, in kJ/mol.
    dipole : list of float
        About the origin, in debye.
    positions : list of list of float
        In ångström.
    """

    smiles: str
    method: str
    multiplicity: int
    energy: float
    dipole: list[float]
    positions: list[list[float]]
