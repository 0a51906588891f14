"""A molecule's dipole, energy and spin state, by B3LYP/def2-SVPD on GFN2-xTB shapes. Needs pyscf and tblite."""

import warnings
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from pyscf import dft, gto
from rdkit import Chem
from scipy.optimize import minimize

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import parse, quiet_rdkit
from sklearn_astrochem.properties.calculation import XTB, Calculation, CalculationError
from sklearn_astrochem.properties.shapes import (
    BOHR,
    HARTREE,
    Shape,
    best_shape,
    rival_shape,
    single_point,
    straightened,
)

# With a smaller HOMO-LUMO gap than this, in kJ/mol, the triplet may be the ground state, as in SO or HCCN.
_TRIPLET_GAP = 170
_TRANSITION_METALS = range(21, 30)
_KRYPTON = 36
# A rival shape is relaxed by DFT if it starts no more than this much higher, in kJ/mol.
_RIVAL_WINDOW = 15


class _State(NamedTuple):
    energy: float
    dipole: Array
    multiplicity: int
    positions: Array


def calculate(smiles: str, method: str) -> Calculation:
    """Calculate a molecule, or raise CalculationError. Only DFT compares spin states."""
    with quiet_rdkit():
        mol = Chem.AddHs(parse(smiles))
        numbers, charge = [atom.GetAtomicNum() for atom in mol.GetAtoms()], Chem.GetFormalCharge(mol)
        if max(numbers) > _KRYPTON or "." in smiles or sum(numbers) <= charge:
            raise CalculationError("is not one molecule, with electrons, of elements up to krypton")
        lowest = 1 + (sum(numbers) - charge) % 2
        shape = best_shape(mol, lowest)
        if method == XTB:
            states = [_State(shape.energy, shape.dipole, lowest, shape.positions)] if shape else []
        else:
            states = _dft_states(mol, lowest, shape)
    if not states:
        raise CalculationError("does not converge to a stable shape with these bonds")
    energy, dipole, multiplicity, positions = min(states, key=lambda state: state.energy)
    energy -= sum(_atom_energy(number, method) for number in numbers)
    return Calculation(
        smiles, method, multiplicity, round(energy, 1), dipole.round(4).tolist(), positions.round(4).tolist()
    )


def _dft_states(mol: Chem.Mol, lowest: int, shape: Shape | None) -> list[_State]:
    """Return each spin state that converges, and a rival shape where GFN2's is in doubt."""
    numbers, charge = [atom.GetAtomicNum() for atom in mol.GetAtoms()], Chem.GetFormalCharge(mol)
    shapes = {lowest: shape} | {higher: best_shape(mol, higher) for higher in _higher_spins(numbers, lowest, shape)}
    found = [_b3lyp(numbers, one.positions, charge, multiplicity) for multiplicity, one in shapes.items() if one]
    states = list(filter(None, found))
    if any(number in _TRANSITION_METALS for number in numbers):
        return states
    rival = (
        rival_shape(mol, shape)
        if shape
        else next((one.positions for one in shapes.values() if one and len(numbers) == 3), None)
    )
    probe = None if rival is None else _b3lyp(numbers, rival, charge, lowest)
    if probe and (not shape or probe.energy < min((one.energy for one in states), default=np.inf) + _RIVAL_WINDOW):
        states += filter(None, [_relaxed(numbers, probe, charge)])
    return states


def _higher_spins(numbers: list[int], lowest: int, shape: Shape | None) -> list[int]:
    """Return the other multiplicities that may be the ground state."""
    if any(number in _TRANSITION_METALS for number in numbers):
        return [lowest + 2, lowest + 4]
    return [3] if lowest == 1 and (shape is None or shape.gap < _TRIPLET_GAP) else []


def _field(numbers: list[int], positions: Array, charge: int, multiplicity: int) -> Any:
    atoms = list(zip(numbers, positions, strict=True))
    mol = gto.M(atom=atoms, basis="def2-svpd", charge=charge, spin=multiplicity - 1, verbose=0)
    field = dft.KS(mol, xc="b3lyp").density_fit("def2-universal-jkfit")
    field.grids.level, field.chkfile = 1, None
    return field.set(conv_tol=1e-6, conv_tol_grad=2e-3, max_cycle=25, conv_check=False)


def _b3lyp(numbers: list[int], positions: Array, charge: int, multiplicity: int) -> _State | None:
    """Return the energy and the dipole about the origin, or None if the field does not converge."""
    with warnings.catch_warnings(action="ignore"):
        field = _field(numbers, positions, charge, multiplicity).run()
        if not field.converged:
            field = field.newton().run(field.mo_coeff, field.mo_occ, max_cycle=10)
    return (
        _State(field.e_tot * HARTREE, field.dip_moment(verbose=0), multiplicity, positions) if field.converged else None
    )


def _relaxed(numbers: list[int], start: _State, charge: int) -> _State | None:
    """Minimise the DFT energy itself."""
    scanner = _field(numbers, start.positions, charge, start.multiplicity).nuc_grad_method().as_scanner()

    def energy_and_gradient(flat: Array) -> tuple[float, Array]:
        energy, gradient = scanner(scanner.mol.set_geom_(flat.reshape(-1, 3) * BOHR, inplace=False))
        return energy, gradient.ravel()

    with warnings.catch_warnings(action="ignore"):
        options = {"maxfun": 25, "gtol": 7e-4, "ftol": 1e-10}
        found = minimize(
            energy_and_gradient, start.positions.ravel() / BOHR, jac=True, method="L-BFGS-B", options=options
        )
    positions = found.x.reshape(-1, 3) * BOHR
    return _b3lyp(numbers, straightened(positions), charge, start.multiplicity)


@cache
def _atom_energy(number: int, method: str) -> float:
    """Return the energy of a free atom in its lowest spin state."""
    origin, lowest = np.zeros((1, 3)), 1 + number % 2
    if method == XTB:
        return float(single_point([number], origin, 0, lowest).get("energy")) * HARTREE
    most = 7 if number in _TRANSITION_METALS else 4 if number > 4 else lowest
    states = (_b3lyp([number], origin, 0, multiplicity) for multiplicity in range(lowest, most + 1, 2))
    return min(state.energy for state in states if state)
