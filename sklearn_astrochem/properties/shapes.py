"""A molecule's low-energy shapes, by GFN2-xTB. Needs tblite."""

from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers
from scipy import constants
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from tblite.exceptions import TBLiteRuntimeError
from tblite.interface import Calculator

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules.parsing import PERIODIC_TABLE
from sklearn_astrochem.molecules.species import NON_METALS
from sklearn_astrochem.properties.conformers import turn_to_observed

BOHR = constants.value("Bohr radius") / constants.angstrom
HARTREE = constants.value("Hartree energy") * constants.N_A / 1e3  # kJ/mol
DEBYE = constants.value("atomic unit of electric dipole mom.") * constants.c / 1e-21

_TRIAL_CONFORMERS, _KEPT_CONFORMERS = 12, 3
_ROTATABLE = Chem.MolFromSmarts("[!D1]-,=;!@[!D1]")
# GFN2 bends carbon chains that are linear, such as C4H, by a few kJ/mol. An NH, OH or SH end is really bent.
_STRAIGHT_BONUS, _SAME_ENERGY = 10, 0.3
_BENT_END = Chem.MolFromSmarts("[#1][#7,#8,#16]")
# GFN2 would open H3+ into a row, unless it starts as an exact triangle.
_TRIANGLE = 0.6 * np.eye(3)
_BEND, _TWIST = 50, 75  # degrees
_TWISTABLE = Chem.MolFromSmarts("[#7,#8,#15,#16]-[#7,#8,#15,#16]")
_NEARLY_STRAIGHT = 0.08  # Å
_LARGEST_FORCE = 2e-3  # hartree/bohr
# As multiples of the sum of covalent radii.
_BROKEN, _FORMED = 1.4, 1.1


class Shape(NamedTuple):
    """Positions in ångström, the energy in kJ/mol, the dipole in debye, and the HOMO-LUMO gap in kJ/mol."""

    positions: Array
    energy: float
    dipole: Array
    gap: float


def best_shape(mol: Chem.Mol, multiplicity: int) -> Shape | None:
    """Return the lowest shape of a molecule with explicit hydrogens, or None if it falls apart or rearranges."""
    if mol.GetNumAtoms() == 3 and not mol.GetNumHeavyAtoms():
        return _relax(mol, _TRIANGLE, multiplicity)
    shapes = [shape for start in _starts(mol) if (shape := _relax(mol, start, multiplicity))]
    best = min(shapes, key=lambda shape: shape.energy, default=None)
    straight = _relax(mol, _in_a_row(mol), multiplicity) if is_chain(mol) else None
    bonus = _SAME_ENERGY if mol.HasSubstructMatch(_BENT_END) else _STRAIGHT_BONUS
    return straight if straight and (best is None or straight.energy < best.energy + bonus) else best


def rival_shape(mol: Chem.Mol, shape: Shape) -> Array | None:
    """Return another start for a small molecule that GFN2 may have wrong, or None.

    It straightens SO2 and SiCSi, misplaces metals, and twists H2O2 until its dipole vanishes.
    """
    positions, bonded = shape.positions.copy(), Chem.GetAdjacencyMatrix(mol).astype(bool)
    if len(positions) == 3 and is_chain(mol) and mol.GetNumHeavyAtoms() > 1:
        centre = bonded.sum(axis=1).argmax()
        if np.ptp(positions, axis=0).min() > 0:
            return positions if any(atom.GetSymbol() not in NON_METALS for atom in mol.GetAtoms()) else None
        turned, hinge = [bonded[centre].argmax()], Rotation.from_euler("x", _BEND, degrees=True)
    elif (
        mol.GetNumHeavyAtoms() == 2
        and np.linalg.norm(shape.dipole) < 0.3
        and (ends := mol.GetSubstructMatch(_TWISTABLE))
    ):
        centre, axis = ends[0], positions[ends[1]] - positions[ends[0]]
        turned = [atom for atom in np.flatnonzero(bonded[centre]) if atom != ends[1]]
        hinge = Rotation.from_rotvec(_TWIST * axis / np.linalg.norm(axis), degrees=True)
    else:
        return None
    positions[turned] = positions[centre] + hinge.apply(positions[turned] - positions[centre])
    return positions


def straightened(positions: Array) -> Array:
    """Put atoms that lie nearly on a line exactly on it."""
    centred = positions - positions.mean(axis=0)
    axis = np.linalg.svd(centred)[2][0]
    row = np.outer(centred @ axis, axis)
    return row if np.abs(row - centred).max() < _NEARLY_STRAIGHT else positions


def is_chain(mol: Chem.Mol) -> bool:
    """Whether all atoms, hydrogens too, could lie on a line."""
    return mol.GetNumBonds() == mol.GetNumAtoms() - 1 and all(atom.GetDegree() <= 2 for atom in mol.GetAtoms())


def single_point(numbers: list[int], positions: Array, charge: int, multiplicity: int, guess: Any = None) -> Any:
    """Run GFN2-xTB once."""
    calculator = Calculator("GFN2-xTB", np.array(numbers), positions / BOHR, charge, multiplicity - 1)
    calculator.set("verbosity", 0)
    return calculator.singlepoint(guess)


def _starts(mol: Chem.Mol) -> list[Array]:
    """Return a few distinct conformers, shaken so that none sits on a saddle point."""
    if mol.GetNumAtoms() < 3:
        return []
    mol = Chem.Mol(mol)
    count = _TRIAL_CONFORMERS if mol.HasSubstructMatch(_ROTATABLE) and not is_chain(mol) else 2
    options = {"randomSeed": 1, "maxAttempts": 10, "pruneRmsThresh": 0.02}
    try:
        found = rdDistGeom.EmbedMultipleConfs(mol, count, **options) or rdDistGeom.EmbedMultipleConfs(
            mol, count, useBasicKnowledge=False, useRandomCoords=True, ignoreSmoothingFailures=True, **options
        )
    except RuntimeError, ValueError:
        return []
    shapes = list(enumerate(mol.GetConformers()))
    if found and count > _KEPT_CONFORMERS and rdForceFieldHelpers.MMFFHasAllMoleculeParams(mol):
        energies = [round(energy, 2) for _, energy in rdForceFieldHelpers.MMFFOptimizeMoleculeConfs(mol, maxIters=500)]
        shapes = sorted(dict(zip(energies, mol.GetConformers(), strict=True)).items())
    turn_to_observed(mol)
    rng = np.random.default_rng(0)
    return [one.GetPositions() + rng.normal(0, 0.02, (mol.GetNumAtoms(), 3)) for _, one in shapes[:_KEPT_CONFORMERS]]


def _in_a_row(mol: Chem.Mol) -> Array:
    steps = Chem.GetDistanceMatrix(mol)
    order = np.argsort(steps[steps.sum(axis=1).argmax()])
    radii, positions = _radii(mol)[order], np.zeros((len(order), 3))
    positions[order[1:], 2] = 0.9 * np.cumsum(radii[1:] + radii[:-1])
    return positions


def _relax(mol: Chem.Mol, start: Array, multiplicity: int) -> Shape | None:
    """Minimise the energy, or return None if that fails or makes another molecule."""
    numbers, charge = [atom.GetAtomicNum() for atom in mol.GetAtoms()], Chem.GetFormalCharge(mol)
    # A row stays straight only if rounding errors cannot bend it.
    free = np.ptp(start, axis=0) > 0
    result: Any = None

    def energy_and_gradient(flat: Array) -> tuple[float, Array]:
        nonlocal result
        result = single_point(numbers, flat.reshape(-1, 3) * BOHR, charge, multiplicity, result)
        return float(result.get("energy")), (result.get("gradient") * free).ravel()

    options = {"maxiter": 400, "maxcor": 40, "gtol": 1e-4, "ftol": 1e-11}
    try:
        found = minimize(energy_and_gradient, start.ravel() / BOHR, jac=True, method="L-BFGS-B", options=options)
    except TBLiteRuntimeError:
        return None
    positions = found.x.reshape(-1, 3) * BOHR
    if not np.abs(found.jac).max() < _LARGEST_FORCE or not _keeps_bonds(mol, positions):
        return None
    levels, occupations = result.get("orbital-energies"), result.get("orbital-occupations")
    filled = round(occupations.sum() / 2)
    gap = levels[filled] - levels[filled - 1] if 0 < filled < len(levels) else np.inf
    return Shape(positions, found.fun * HARTREE, result.get("dipole") * DEBYE, gap * HARTREE)


def _keeps_bonds(mol: Chem.Mol, positions: Array) -> bool:
    radii, bonded = _radii(mol), Chem.GetAdjacencyMatrix(mol).astype(bool)
    stretch = cdist(positions, positions) / (radii[:, None] + radii)
    # A metal may settle side-on, as in NaCN, and H3+ closes into a triangle.
    symbols = np.array([atom.GetSymbol() for atom in mol.GetAtoms()])
    covalent, heavy = np.isin(symbols, list(NON_METALS)), symbols != "H"
    apart = ~bonded & ~np.eye(len(radii), dtype=bool) & np.outer(covalent, covalent) & (heavy[:, None] | heavy)
    return not ((stretch[bonded & (heavy[:, None] | heavy)] > _BROKEN).any() or (stretch[apart] < _FORMED).any())


def _radii(mol: Chem.Mol) -> Array:
    return np.array([max(0.35, PERIODIC_TABLE.GetRcovalent(atom.GetAtomicNum())) for atom in mol.GetAtoms()])
