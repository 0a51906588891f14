"""From a calculated shape to any isotopologue's rotational constants, dipole components and spin weights."""

import math
from fractions import Fraction
from functools import cache

import numpy as np
from rdkit import Chem
from scipy import constants

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import Species, parse, quiet_rdkit
from sklearn_astrochem.molecules.parsing import PERIODIC_TABLE
from sklearn_astrochem.properties.calculation import DFT, XTB, Calculation
from sklearn_astrochem.properties.record import CONSTANTS, DIPOLES, blank_records

# A rotational constant times its moment of inertia, in MHz u Å².
INERTIA = constants.h / (8 * np.pi**2 * constants.u * constants.angstrom**2) / 1e6
_ELEMENTARY_DIPOLE = constants.e * constants.angstrom * constants.c / 1e-21  # debye

# Typical errors: of the dipole in debye and as a share, of corrected constants as a share, and of the energy in kJ/mol.
_ERRORS = {DFT: (0.1, 0.08, 0.015, 12), XTB: (0.3, 0.15, 0.015, 60)}
# A smaller calculated component is noise, in debye.
_LEAST_DIPOLE = 0.02
# A heavier isotope shortens its bonds by less zero-point motion. This scale, in D u^½, gives a C-D bond about 0.01 D.
_SUBSTITUTION_DIPOLE = 0.036
_SAME_PLACE = 0.1  # Å
# Twice the nuclear spin, where it is not 0 for an even mass number and 3 for an odd one.
_DOUBLE_SPINS = {
    ("H", 1): 1, ("H", 2): 2, ("H", 3): 1, ("C", 13): 1, ("N", 14): 2, ("N", 15): 1, ("O", 17): 5, ("F", 19): 1,
    ("Al", 27): 5, ("Si", 29): 1, ("P", 31): 1,
}  # fmt: skip


def double_spin(element: str, mass: int) -> int:
    """Return twice the spin of a nucleus, where a mass number of 0 stands for the main isotope."""
    mass = mass or PERIODIC_TABLE.GetMostCommonIsotope(element)
    return _DOUBLE_SPINS.get((element, mass), 3 * (mass % 2))


@cache
def nuclear_mass(element: str, mass: int = 0) -> float:
    """Return an isotope's mass in u; by default the main one's."""
    return PERIODIC_TABLE.GetMassForIsotope(element, mass or PERIODIC_TABLE.GetMostCommonIsotope(element))


def record_from_calculation(calculation: Calculation, species: Species) -> np.ndarray:
    """Return the record of a species, which may be any isotopologue of the calculated molecule."""
    with quiet_rdkit():
        mol = Chem.AddHs(parse(calculation.smiles))
    elements = [mol.GetAtomWithIdx(index).GetSymbol() for index in range(mol.GetNumAtoms())]
    nuclei = list(zip(elements, _mass_numbers(mol, species), strict=True))
    masses = np.array([nuclear_mass(*nucleus) for nucleus in nuclei])
    main_masses = np.array([nuclear_mass(element) for element, _ in nuclei])

    centred, dipole, moments, axes = _about_centre(calculation, species.charge, main_masses)
    # Symmetry leaves no dipole in a direction where the main isotopologue has only noise.
    noise = axes @ np.where(np.abs(axes.T @ dipole) < _LEAST_DIPOLE, axes.T @ dipole, 0)
    if species.is_isotopologue:
        centred, dipole, moments, axes = _about_centre(calculation, species.charge, masses)
        dipole += _substitution_dipole(mol, centred, main_masses, masses)
    components = np.abs(axes.T @ (dipole - noise)).round(5)
    record = blank_records(1)[0]
    axis, order, exchange = _symmetry(nuclei, centred @ axes, components)
    if order > 1:
        components *= np.arange(3) == axis
    if order == 3:
        moments[np.arange(3) != axis] = moments[np.arange(3) != axis].mean()
    is_flat = moments < 1e-4 * max(1, moments[2]) ** 0.5
    if is_flat[0]:
        moments[1:], components[1:] = moments[2], 0
    for name, value in zip(
        DIPOLES + CONSTANTS, [*components, *np.where(is_flat, np.inf, INERTIA / moments.clip(1e-9))], strict=True
    ):
        record[name] = value
    # The unpaired electron of a radical with a twofold axis nearly always changes sign about it, as in CH2CN.
    if order == 2 and calculation.multiplicity > 1:
        exchange = -exchange
    record["symmetric_weight"], record["other_weight"] = _whole_weights(order, exchange)
    record["axis"], record["order"] = axis, order
    least, share, record["constants_error"], record["energy_error"] = _ERRORS[calculation.method]
    size = np.linalg.norm(components)
    record["dipole_error"] = math.hypot(least, share * size) if size > _LEAST_DIPOLE else size
    record["energy"], record["multiplicity"] = calculation.energy, calculation.multiplicity
    record["dipole_origin"] = record["constants_origin"] = calculation.method
    return record


def _mass_numbers(mol: Chem.Mol, species: Species) -> list[int]:
    """Return the mass number of each atom of `mol` in an isotopologue, or 0 for a main isotope."""
    numbers = [0] * mol.GetNumAtoms()
    if species.is_isotopologue:
        labelled = Chem.AddHs(species.graph())
        match = _bare(mol).GetSubstructMatch(_bare(labelled))
        for atom, index in zip(labelled.GetAtoms(), match, strict=True):
            numbers[index] = atom.GetIsotope()
    return numbers


def _bare(mol: Chem.Mol) -> Chem.Mol:
    """Return elements and connections alone."""
    bare = Chem.RWMol()
    for atom in mol.GetAtoms():
        bare.AddAtom(Chem.Atom(atom.GetAtomicNum()))
    for bond in mol.GetBonds():
        bare.AddBond(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), Chem.BondType.SINGLE)
    return bare


def _about_centre(calculation: Calculation, charge: int, masses: Array) -> tuple[Array, Array, Array, Array]:
    """Return the positions and the dipole about the centre of mass, and the principal moments and axes."""
    positions = np.array(calculation.positions)
    centre = masses @ positions / masses.sum()
    centred = positions - centre
    spread = (masses * centred.T) @ centred
    moments, axes = np.linalg.eigh(spread.trace() * np.eye(3) - spread)
    return centred, calculation.dipole - charge * _ELEMENTARY_DIPOLE * centre, moments, axes


def _substitution_dipole(mol: Chem.Mol, positions: Array, main_masses: Array, masses: Array) -> Array:
    dipole = np.zeros(3)
    for bond in mol.GetBonds():
        ends = [bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]
        change = np.sqrt((1 / main_masses[ends]).sum()) - np.sqrt((1 / masses[ends]).sum())
        # It points to the end that has become heavier, so that like substitutions on both sides cancel.
        direction = (positions[ends[0]] - positions[ends[1]]) * np.sign(-np.diff(masses[ends] / main_masses[ends]))
        dipole += _SUBSTITUTION_DIPOLE * change * direction / (np.linalg.norm(direction) or 1)
    return dipole


def _symmetry(nuclei: list[tuple[str, int]], positions: Array, dipoles: Array) -> tuple[int, int, Fraction]:
    """Return an axis of symmetry, its order, and the mean factor by which turning about it multiplies a spin state.

    The positions are along the principal axes.
    """
    kinds = np.array([nuclei.index(nucleus) for nucleus in nuclei])
    for order in (3, 2):
        # For each axis, the squared distance from each turned nucleus to each like one as it was.
        turned = positions @ _turns(order)
        misses = np.where(kinds[:, None] == kinds, ((turned[:, :, None] - positions) ** 2).sum(axis=3), np.inf)
        fits = misses.min(axis=2).max(axis=1) < _SAME_PLACE**2
        for axis in np.argsort(-dipoles, kind="stable"):
            if fits[axis] and len(moved := np.flatnonzero(misses[axis].argmin(axis=1) != np.arange(len(nuclei)))):
                spins = sorted(double_spin(*nuclei[atom]) for atom in moved)[::order]
                factors = (Fraction((-1) ** spin, spin + 1) ** (order - 1) for spin in spins)
                return int(axis), order, Fraction(math.prod(factors))
    return 0, 1, Fraction(0)


@cache
def _turns(order: int) -> Array:
    """Return the matrices that turn by one `order`-th of a circle about each of the three axes."""
    cos, sin = math.cos(2 * math.pi / order), math.sin(2 * math.pi / order)
    about_first = np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
    return np.array([np.roll(about_first, axis, axis=(0, 1)) for axis in range(3)])


@cache
def _whole_weights(order: int, exchange: Fraction) -> tuple[int, int]:
    """Return the spin weights of symmetric and other levels as small whole numbers, such as 1 and 3 for H2CO."""
    symmetric, other = 1 + (order - 1) * exchange, 1 - exchange
    ratio = (symmetric / (symmetric + other)).limit_denominator(50)
    return ratio.numerator, ratio.denominator - ratio.numerator
