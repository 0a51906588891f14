"""The likelihood of detections and of censored rows, by expectation propagation (Minka 2001).

The pseudo-observations come from expectation propagation (Minka 2001; Rasmussen & Williams 2006, section 3.6).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array
from sklearn_astrochem.forecasts.distribution import censored_moments

# Correlated limits make the updates oscillate, so each is damped by keeping this share of the last value.
_DAMPING = 0.4
_MAX_SWEEPS, _SETTLED = 40, 0.02  # dex
# These bounds keep the variance of a pseudo-observation finite and positive.
_LEAST_PRECISION, _MOST_PRECISION = 1e-4, 1e6


class Evidence(NamedTuple):
    """Each row's value less the prior mean, and the variance of that figure.

    A censored row has a side, and holds with a chance that is its `completeness`. For a published limit that is 1.
    """

    values: Array
    variances: Array
    sides: NDArray[np.int_]
    completeness: Array

    def take(self, rows: Any) -> Evidence:
        """Return some of the rows."""
        return Evidence(*(column[rows] for column in self))


class PseudoObservations(NamedTuple):
    """For each row, the Gaussian measurement that approximates its likelihood."""

    values: Array
    noise: Array

    @classmethod
    def ignoring_limits(cls, evidence: Evidence) -> PseudoObservations:
        """Return the detections as they are, and let the censored rows say nothing yet."""
        is_censored = evidence.sides != 0
        return cls(
            np.where(is_censored, 0, evidence.values), np.where(is_censored, 1 / _LEAST_PRECISION, evidence.variances)
        )


def refined(
    pseudo_observations: PseudoObservations, evidence: Evidence, precision: Array, weights: Array
) -> PseudoObservations:
    """Update one source's pseudo-observations, given its blocks of K^-1 and of K^-1 y."""
    censored = np.flatnonzero(evidence.sides)
    if not len(censored):
        return pseudo_observations
    bounds, softness, sides, completeness = evidence.take(censored)
    values, noise = (column[censored] for column in pseudo_observations)
    # The distribution of the censored rows, given all the others.
    covariance = np.linalg.inv(precision[censored][:, censored])
    mean = values - covariance @ weights[censored]
    covariance -= np.diag(noise)

    bounds, own_precision, pull = bounds - mean, 1 / noise, (values - mean) / noise
    for _ in range(_MAX_SWEEPS):
        inverse = np.linalg.inv(covariance + np.diag(1 / own_precision))
        # Each censored row's cavity distribution, which is then truncated at its limit.
        cavity_mean = pull / own_precision - inverse @ (pull / own_precision) / inverse.diagonal()
        cavity_variance = 1 / inverse.diagonal() - 1 / own_precision
        scale = np.sqrt(cavity_variance + softness)
        _, shift, shrink = censored_moments(sides * (cavity_mean - bounds) / scale, completeness)
        cut_mean = cavity_mean + sides * shift * cavity_variance / scale
        kept = np.maximum(1 - cavity_variance * shrink / scale**2, np.finfo(float).eps)
        new_precision = np.clip(shrink / scale**2 / kept, _LEAST_PRECISION, _MOST_PRECISION)
        new_pull = sides * shift / scale + new_precision * cut_mean
        mean_so_far = (cavity_mean + cavity_variance * pull) / (1 + cavity_variance * own_precision)
        own_precision = _DAMPING * own_precision + (1 - _DAMPING) * new_precision
        pull = _DAMPING * pull + (1 - _DAMPING) * new_pull
        if np.abs(cut_mean - mean_so_far).max() < _SETTLED:
            break
    found = PseudoObservations(pseudo_observations.values.copy(), pseudo_observations.noise.copy())
    found.values[censored], found.noise[censored] = mean + pull / own_precision, 1 / own_precision
    return found
