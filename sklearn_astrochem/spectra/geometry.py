"""From a calculated shape to any isotopologue's rotational constants, dipole components and spin weights."""

import math
from fractions import Fraction

import numpy as np
from rdkit import Chem
from scipy import constants
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import Species, parse, quiet_rdkit
from sklearn_astrochem.molecules.parsing import PERIODIC_TABLE
from sklearn_astrochem.spectra.calculation import DFT, XTB, Calculation
from sklearn_astrochem.spectra.record import CONSTANTS, DIPOLES, blank_records

# A rotational constant times its moment of inertia, in MHz u Å².
INERTIA = constants.h / (8 * np.pi**2 * constants.u * constants.angstrom**2) / 1e6
_ELEMENTARY_DIPOLE = constants.e * constants.angstrom * constants.c / 1e-21  # debye

# Typical errors: of the dipole in debye and as a share, of the constants as a share, and of the energy in kJ/mol.
_ERRORS = {DFT: (0.1, 0.08, 0.025, 12), XTB: (0.3, 0.15, 0.025, 60)}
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


def nuclear_mass(element: str, mass: int = 0) -> float:
    """Return an isotope's mass in u; by default the main one's."""
    return PERIODIC_TABLE.GetMassForIsotope(element, mass or PERIODIC_TABLE.GetMostCommonIsotope(element))


def record_of(calculation: Calculation, species: Species) -> np.ndarray:
    """Return the record of a species, which may be any isotopologue of the calculated molecule."""
    with quiet_rdkit():
        mol = Chem.AddHs(parse(calculation.smiles))
    nuclei = list(zip((atom.GetSymbol() for atom in mol.GetAtoms()), _mass_numbers(mol, species), strict=True))
    masses, positions = np.array([nuclear_mass(*nucleus) for nucleus in nuclei]), np.array(calculation.positions)
    main_masses = np.array([nuclear_mass(element) for element, _ in nuclei])

    def about_centre(weights: Array) -> Array:
        return calculation.dipole - species.charge * _ELEMENTARY_DIPOLE * np.average(positions, 0, weights)

    # Symmetry leaves no dipole in a direction where the main isotopologue has only noise.
    main_axes, main_dipole = _principal_axes(main_masses, positions)[1], about_centre(main_masses)
    noise = main_axes @ np.where(np.abs(main_axes.T @ main_dipole) < _LEAST_DIPOLE, main_axes.T @ main_dipole, 0)
    dipole = about_centre(masses) - noise + _substitution_dipole(mol, positions, main_masses, masses)

    moments, axes = _principal_axes(masses, positions)
    components = np.abs(axes.T @ dipole).round(5)
    record = blank_records(1)[0]
    axis, order, exchange = _symmetry(nuclei, (positions - np.average(positions, 0, masses)), axes, components)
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
    record["origin"] = calculation.method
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


def _principal_axes(masses: Array, positions: Array) -> tuple[Array, Array]:
    centred = positions - np.average(positions, 0, masses)
    spread = (masses * centred.T) @ centred
    return np.linalg.eigh(np.trace(spread) * np.eye(3) - spread)


def _substitution_dipole(mol: Chem.Mol, positions: Array, main_masses: Array, masses: Array) -> Array:
    dipole = np.zeros(3)
    for bond in mol.GetBonds():
        ends = [bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]
        change = np.sqrt((1 / main_masses[ends]).sum()) - np.sqrt((1 / masses[ends]).sum())
        # It points to the end that has become heavier, so that like substitutions on both sides cancel.
        direction = (positions[ends[0]] - positions[ends[1]]) * np.sign(-np.diff(masses[ends] / main_masses[ends]))
        dipole += _SUBSTITUTION_DIPOLE * change * direction / (np.linalg.norm(direction) or 1)
    return dipole


def _symmetry(nuclei: list[tuple[str, int]], centred: Array, axes: Array, dipoles: Array) -> tuple[int, int, Fraction]:
    """Return an axis of symmetry, its order, and the mean factor by which turning about it multiplies a spin state."""
    unlike = np.array([[first != second for first in nuclei] for second in nuclei])
    for order in (3, 2):
        for axis in np.argsort(-dipoles, kind="stable"):
            turned = Rotation.from_rotvec(axes[:, axis] * 2 * np.pi / order).apply(centred)
            distances = cdist(turned, centred) + unlike
            moved = np.flatnonzero(distances.argmin(axis=1) != np.arange(len(nuclei)))
            if len(moved) and distances.min(axis=1).max() < _SAME_PLACE:
                spins = sorted(double_spin(*nuclei[atom]) for atom in moved)[::order]
                factors = (Fraction((-1) ** spin, spin + 1) ** (order - 1) for spin in spins)
                return int(axis), order, Fraction(math.prod(factors))
    return 0, 1, Fraction(0)


def _whole_weights(order: int, exchange: Fraction) -> tuple[int, int]:
    """Return the spin weights of symmetric and other levels as small whole numbers, such as 1 and 3 for H2CO."""
    symmetric, other = 1 + (order - 1) * exchange, 1 - exchange
    ratio = (symmetric / (symmetric + other)).limit_denominator(50)
    return ratio.numerator, ratio.denominator - ratio.numerator
