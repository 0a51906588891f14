"""The rigid rotor: levels, line strengths and the partition function. Energies and constants are in MHz."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import constants
from scipy.linalg import eigh_tridiagonal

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

    def take(self, chosen: Any) -> "Levels":
        """Return some of the levels."""
        return Levels(*(values[chosen] for values in self))

    def weighted(self, weights: Array) -> Array:
        """Return each level's degeneracy, from a table of spin weights by Ka and Kc."""
        return (2 * self.j + 1) * weights[self.ka % PERIOD, self.kc % PERIOD]

    @classmethod
    def joined(cls, parts: Any) -> "Levels":
        """Join several sets of levels."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


class Transitions(NamedTuple):
    """Pairs of levels, and the line strength times the squared dipole, in D²."""

    upper: Levels
    lower: Levels
    strength: Array


def levels_up_to(abc: Constants, max_j: int) -> Levels:
    """Return every level up to some J. A is infinite for a linear rotor."""
    if np.isinf(abc[0]):
        j = np.arange(max_j + 1)
        return Levels(j, np.zeros_like(j), j, abc[1] * j * (j + 1.0))
    return Levels.joined(_manifold(abc, j, np.inf, vectors=False)[0] for j in range(max_j + 1))


def transitions(abc: Constants, dipoles: tuple[float, float, float], max_energy: float) -> Transitions:
    """Return the allowed transitions between levels below `max_energy`; up to MAX_J unless the rotor is linear."""
    max_j = int(np.sqrt(max_energy / abc[2])) + 1
    if np.isinf(abc[0]):
        levels = levels_up_to(abc, max_j)
        upper = np.flatnonzero(levels.energy <= max_energy)[1:]
        return Transitions(levels.take(upper), levels.take(upper - 1), levels.j[upper].astype(float) * dipoles[0] ** 2)
    parts = list(_asymmetric(abc, dipoles, max_energy, min(max_j, MAX_J)))
    uppers, lowers, strengths = zip(*parts, strict=True)
    return Transitions(Levels.joined(uppers), Levels.joined(lowers), np.concatenate(strengths))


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


def _manifold(abc: Constants, j: int, max_energy: float, *, vectors: bool = True) -> tuple[Levels, Array]:
    """Return the levels of one J, and their vectors over k = -J..J along the a axis, from the four Wang blocks."""
    a, b, c = abc
    square, parts, columns = j * (j + 1), [], []
    for first, sign in [(0, 1), (2, -1), (1, 1), (1, -1)]:
        k = np.arange(first, j + 1, 2)
        if not len(k):
            continue
        diagonal = (b + c) / 2 * (square - k**2) + a * k**2.0
        coupling = (b - c) / 4 * np.sqrt((square - k[:-1] * (k[:-1] + 1.0)) * (square - (k[:-1] + 1) * (k[:-1] + 2)))
        if first == 0:
            coupling[:1] *= np.sqrt(2)
        if first == 1:
            diagonal[0] += sign * (b - c) / 4 * square
        energies, mixing = eigh_tridiagonal(diagonal, coupling, check_finite=False)
        low = energies <= max_energy
        parts.append(Levels(np.full(len(k), j), k, j - k + (sign < 0), energies).take(low))
        if vectors:
            block = np.zeros((2 * j + 1, low.sum()))
            block[j - k] = sign * mixing[:, low]
            block[j + k] = mixing[:, low]
            columns.append(block / np.linalg.norm(block, axis=0) if first else _unfolded(block, j))
    return Levels.joined(parts), np.hstack(columns) if vectors else np.empty(0)


def _unfolded(block: Array, j: int) -> Array:
    """Normalise the block that holds k = 0, which unlike the others is no sum of two states."""
    scale = np.full((len(block), 1), np.sqrt(0.5))
    scale[j] = 1
    return block * scale


def _asymmetric(
    abc: Constants, dipoles: tuple[float, float, float], max_energy: float, max_j: int
) -> Iterator[tuple[Levels, Levels, Array]]:
    levels, vectors = _manifold(abc, 0, max_energy)
    for j in range(max_j):
        above = _manifold(abc, j + 1, max_energy)
        for step, (other, other_vectors) in enumerate([(levels, vectors), above]):
            strengths = _strengths(j, step, vectors, other_vectors, dipoles)
            # Within one J, each pair would come twice.
            to, start = np.nonzero((strengths if step else np.tril(strengths, -1)) > _WEAKEST * max(dipoles) ** 2)
            first, second = other.take(to), levels.take(start)
            rises = first.energy > second.energy
            upper = Levels(*(np.where(rises, one, two) for one, two in zip(first, second, strict=True)))
            lower = Levels(*(np.where(rises, two, one) for one, two in zip(first, second, strict=True)))
            yield upper, lower, strengths[to, start]
        levels, vectors = above


def _strengths(j: int, step: int, start: Array, end: Array, dipoles: tuple[float, float, float]) -> Array:
    """Return the line strengths from the levels of J to those of J + step, by the Clebsch-Gordan coefficients."""
    k = np.arange(-j, j + 1.0)[:, None]
    if step:
        along = np.sqrt((j - k + 1) * (j + k + 1) / (j + 1))
        raised, lowered = (np.sqrt((j + m + 1) * (j + m + 2) / (2 * j + 2)) for m in (k, -k))
    else:
        scale = (2 * j + 1) / max(1, j * (j + 1))
        along = k * np.sqrt(scale)
        raised, lowered = (sign * np.sqrt((j + m + 1) * (j - m) * scale / 2) for sign, m in [(-1, k), (1, -k)])

    def moved(coefficients: Array, shift: int) -> Array:
        padded = np.pad(coefficients * start, ((step + 1 + shift, step + 1 - shift), (0, 0)))
        return padded[1:-1]

    up, down = moved(raised, 1), moved(lowered, -1)
    operators = [moved(along, 0), (down - up) / np.sqrt(2), (down + up) / np.sqrt(2)]
    total = np.zeros((end.shape[1], start.shape[1]))
    for dipole, operator in zip(dipoles, operators, strict=True):
        if dipole:
            total += (dipole * end.T @ operator) ** 2
    return total
