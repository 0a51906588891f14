"""The rigid rotor: levels, line strengths and the partition function. Energies and constants are in MHz."""

from functools import cache, lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import constants
from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal

from sklearn_astrochem._tables import Array

KELVIN = constants.k / constants.h / 1e6  # in MHz
MAX_J = 200
# A sum over levels has converged once they reach this many kT.
_CONVERGED = 12
# Past this J the partition function is taken from its integral.
_SUMMED_J = 50
_WEAKEST = 1e-6  # line strength
# Spin weights repeat with this period in Ka and Kc, for twofold and threefold axes alike.
PERIOD = 6

Constants = tuple[float, float, float]


class Levels(NamedTuple):
    """Levels by their quantum numbers. A linear rotor has Ka = 0 and Kc = J."""

    j: NDArray[np.int_]
    ka: NDArray[np.int_]
    kc: NDArray[np.int_]
    energy: Array

    def take(self, chosen: Any) -> Levels:
        """Return some of the levels."""
        return Levels(*(values[chosen] for values in self))

    def weighted(self, weights: Array) -> Array:
        """Return each level's degeneracy, from a table of spin weights by Ka and Kc."""
        return (2 * self.j + 1) * weights[self.ka % PERIOD, self.kc % PERIOD]

    @classmethod
    def joined(cls, parts: Any) -> Levels:
        """Join several sets of levels."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Transitions(NamedTuple):
    """Pairs of levels, and the line strength times the squared dipole, in D²."""

    upper: Levels
    lower: Levels
    strength: Array


def levels_up_to(abc: Constants, max_j: int) -> Levels:
    """Return every level up to some J. A is infinite for a linear rotor."""
    a, b, _ = abc
    if np.isinf(a):
        j = np.arange(max_j + 1)
        return Levels(j, np.zeros_like(j), j, b * j * (j + 1.0))
    j = np.repeat(np.arange(max_j + 1), 2 * np.arange(max_j + 1) + 1)
    energy = np.concatenate([_eigenvalues(abc, one) for one in range(max_j + 1)])
    # Within one J, Ka and Kc follow from a level's rank by energy.
    rank = np.arange(len(j)) - j**2
    return Levels(j, (rank + 1) // 2, j - rank // 2, energy)


def transitions(abc: Constants, dipoles: tuple[float, float, float], max_energy: float) -> Transitions:
    """Return the allowed transitions between levels below `max_energy`; up to MAX_J unless the rotor is linear."""
    a, _, c = abc
    max_j = int(np.sqrt(max_energy / c)) + 1
    if np.isinf(a):
        levels = levels_up_to(abc, max_j)
        upper = np.flatnonzero(levels.energy <= max_energy)[1:]
        return Transitions(levels.take(upper), levels.take(upper - 1), levels.j[upper].astype(float) * dipoles[0] ** 2)
    return _asymmetric(abc, dipoles, max_energy, min(max_j, MAX_J))


def partition_function(abc: Constants, weights: Array, temperatures: Array) -> Array:
    """Sum over the rotational levels of the vibrational ground state, at each temperature in K."""
    a, b, c = abc
    thermal = KELVIN * np.asarray(temperatures, float)[:, None]
    levels = _summed_levels(abc)
    summed = np.exp(-levels.energy / thermal) @ levels.weighted(weights)
    # The integral over J of a symmetric top with the same classical limit.
    mean_b = np.sqrt(b * c)
    k = np.arange(int(np.sqrt(_CONVERGED * thermal.max() / a)) + 1)
    ladders = np.exp(-np.nan_to_num(a, posinf=0) * k**2 / thermal) @ (
        np.where(k, 2, 1) * weights.mean(axis=1)[k % PERIOD]
    )
    integrated = ladders * (thermal / mean_b * np.exp(np.minimum(mean_b / thermal / 3, 1)))[:, 0]
    return np.where(_CONVERGED * thermal[:, 0] < c * _SUMMED_J**2, summed, integrated)


@lru_cache(maxsize=256)
def _summed_levels(abc: Constants) -> Levels:
    return levels_up_to(abc, _SUMMED_J)


class _Basis(NamedTuple):
    """The Wang states of one J, which are |k> + sign |-k> along the a axis, in their four blocks."""

    k: NDArray[np.int_]
    sign: NDArray[np.int_]
    block: NDArray[np.int_]
    # The asymmetry (B - C) / 4 shifts each basis state, and couples it to the next one in the same Wang block.
    splitting: Array
    coupling: Array


@cache
def _basis(j: int) -> _Basis:
    blocks = [(0, 1), (2, -1), (1, 1), (1, -1)]
    states = [(k, sign, block) for block, (first, sign) in enumerate(blocks) for k in range(first, j + 1, 2)]
    k, sign, block = np.array(states).T
    square = j * (j + 1.0)
    coupling = np.sqrt(np.abs((square - k * (k + 1)) * (square - (k + 1) * (k + 2)))) * np.where(k, 1, np.sqrt(2))
    return _Basis(k, sign, block, np.where(k == 1, sign * square, 0), np.where(np.diff(block), 0, coupling[:-1]))


def _hamiltonian(abc: Constants, j: int) -> tuple[Array, Array]:
    """Return the diagonal, and the entries beside it, for the Wang states of one J."""
    (a, b, c), basis = abc, _basis(j)
    diagonal = (b + c) / 2 * j * (j + 1) + (a - (b + c) / 2) * basis.k**2 + (b - c) / 4 * basis.splitting
    return diagonal, (b - c) / 4 * basis.coupling


def _eigenvalues(abc: Constants, j: int) -> Array:
    return eigvalsh_tridiagonal(*_hamiltonian(abc, j), check_finite=False, lapack_driver="sterf")


def _manifold(abc: Constants, j: int, max_energy: float) -> tuple[Levels, Array]:
    """Return the low levels of one J, and their vectors over k = -J-1..J+1, of which the two ends are zero."""
    basis = _basis(j)
    energies, mixing = eigh_tridiagonal(*_hamiltonian(abc, j), check_finite=False)
    # Levels of equal energy are told apart by their block, within which they come in the order of its states.
    order = np.argsort(basis.block[np.abs(mixing).argmax(axis=0)], kind="stable")
    low = energies[order] <= max_energy
    mixing = mixing[:, order[low]] * np.where(basis.k, np.sqrt(0.5), 0.5)[:, None]
    vectors = np.zeros((2 * j + 3, mixing.shape[1]))
    np.add.at(vectors, j + 1 + basis.k, mixing)
    np.add.at(vectors, j + 1 - basis.k, basis.sign[:, None] * mixing)
    kc = j - basis.k + np.where(basis.sign < 0, 1, 0)
    return Levels(np.full(len(low), j), basis.k, kc, energies[order]).take(low), vectors


def _asymmetric(abc: Constants, dipoles: tuple[float, float, float], max_energy: float, max_j: int) -> Transitions:
    by_j, vectors = zip(*(_manifold(abc, j, max_energy) for j in range(max_j + 1)), strict=True)
    levels, firsts, found = Levels.joined(by_j), np.cumsum([0, *(len(one.j) for one in by_j)]), []
    for j, step in product(range(max_j), (0, 1)):
        strengths = _strengths(j, step, vectors[j], vectors[j + step], dipoles)
        to, start = np.nonzero(strengths > _WEAKEST * max(dipoles) ** 2)
        found.append((firsts[j + step] + to, firsts[j] + start, strengths[to, start]))
    to, start, strength = map(np.concatenate, zip(*found, strict=True))
    # Within one J, each pair has come twice.
    to, start, strength = to[to > start], start[to > start], strength[to > start]
    rises = levels.energy[to] > levels.energy[start]
    return Transitions(levels.take(np.where(rises, to, start)), levels.take(np.where(rises, start, to)), strength)


def _strengths(j: int, step: int, start: Array, end: Array, dipoles: tuple[float, float, float]) -> Array:
    """Return the line strengths from the levels of J to those of J + step."""
    down, along, up = (
        end[step + shift : step + shift + 2 * j + 1].T @ (coefficients * start[1:-1])
        for shift, coefficients in enumerate(_clebsch_gordan(j, step))
    )
    mu_a, mu_b, mu_c = dipoles
    return (mu_a * along) ** 2 + (mu_b * (down - up)) ** 2 / 2 + (mu_c * (down + up)) ** 2 / 2


@cache
def _clebsch_gordan(j: int, step: int) -> tuple[Array, Array, Array]:
    """Return the coefficients that lower each k of J, keep it and raise it, on the way to J + step."""
    k = np.arange(-j, j + 1.0)[:, None]
    if step:
        lowered, raised = (np.sqrt((j + m + 1) * (j + m + 2) / (2 * j + 2)) for m in (-k, k))
        return lowered, np.sqrt((j - k + 1) * (j + k + 1) / (j + 1)), raised
    scale = (2 * j + 1) / max(1, j * (j + 1))
    lowered, raised = (np.sqrt((j + m + 1) * (j - m) * scale / 2) for m in (-k, k))
    return lowered, k * np.sqrt(scale), -raised
