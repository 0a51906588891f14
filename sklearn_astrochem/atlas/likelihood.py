"""What the rows say: detections with their errors, and limits as Gaussian stand-ins."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from sklearn_astrochem._tables import Array
from sklearn_astrochem.forecasts.distribution import hazard

# Expectation propagation can oscillate when limits are correlated, so each sweep keeps this share of the last.
_DAMPING = 0.3
_MAX_SWEEPS, _SETTLED = 50, 1e-3
# A limit that says nothing, or everything, still needs a finite variance.
_LEAST_PRECISION, _MOST_PRECISION = 1e-6, 1e6


class Evidence(NamedTuple):
    """Each row's value less the prior mean, its measurement variance, and its side if it is a limit."""

    values: Array
    variances: Array
    sides: NDArray[np.int_]

    def take(self, rows: Any) -> "Evidence":
        """Return some of the rows."""
        return Evidence(self.values[rows], self.variances[rows], self.sides[rows])


def whiten(matrix: Array, noise: Array) -> Array:
    """Return the inverse Cholesky factor of `matrix` with `noise` added to its diagonal."""
    factor = linalg.cholesky(matrix + np.diag(noise), lower=True, overwrite_a=True, check_finite=False)
    return linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def gaussian_stand_ins(matrix: Array, evidence: Evidence) -> tuple[Array, Array]:
    """Return a value and a variance for each row, with each limit replaced by expectation propagation."""
    values, noise, limited = evidence.values.copy(), evidence.variances.copy(), evidence.sides != 0
    if not limited.any():
        return values, noise
    # What the detections alone say about the limited rows.
    whitener = whiten(matrix[~limited][:, ~limited], noise[~limited])
    links = whitener @ matrix[~limited][:, limited]
    mean, covariance = links.T @ (whitener @ values[~limited]), matrix[limited][:, limited] - links.T @ links
    bounds, sides, softness = values[limited] - mean, evidence.sides[limited], noise[limited]

    precision, pull = np.full(len(bounds), _LEAST_PRECISION), np.zeros(len(bounds))
    for _ in range(_MAX_SWEEPS):
        whitener = whiten(covariance, 1 / precision)
        inverse_diagonal = (whitener**2).sum(axis=0)
        # Each limited row as all the others predict it, then cut off at its bound.
        cavity_mean = pull / precision - whitener.T @ (whitener @ (pull / precision)) / inverse_diagonal
        cavity_variance = 1 / inverse_diagonal - 1 / precision
        scale = np.sqrt(cavity_variance + softness)
        z = sides * (cavity_mean - bounds) / scale
        shift, shrink = sides * hazard(z) / scale, hazard(z) * (z + hazard(z)) / scale**2
        kept = np.maximum(1 - cavity_variance * shrink, np.finfo(float).eps)
        new_precision = np.clip(shrink / kept, _LEAST_PRECISION, _MOST_PRECISION)
        new_pull = shift + new_precision * (cavity_mean + cavity_variance * shift)
        change = np.abs([new_precision - precision, new_pull - pull]) / (1 + precision)
        precision = _DAMPING * precision + (1 - _DAMPING) * new_precision
        pull = _DAMPING * pull + (1 - _DAMPING) * new_pull
        if change.max() < _SETTLED:
            break
    values[limited], noise[limited] = mean + pull / precision, 1 / precision
    return values, noise
