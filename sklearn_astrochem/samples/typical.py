"""The typical value of a quantity of which some sources give only limits."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from sklearn_astrochem._tables import Array
from sklearn_astrochem.forecasts.distribution import censored_moments
from sklearn_astrochem.samples.status import MEASURED, STATUS_OF_SIDE
from sklearn_astrochem.table.limits import DETECTION, LOWER, UPPER

_LEAST_MEASURED = 3
_SAME = 1e-6


class Typical(NamedTuple):
    """The median of a population, its error and the population's scatter, with what they rest on."""

    status: str | None
    median: float
    error: float
    scatter: float
    n_measured: int
    n_limits: int


def typical_value(values: Array, sides: NDArray[np.int_]) -> Typical:
    """Fit a normal distribution to values and limits by maximum likelihood, as in a Tobit model."""
    measured, limit_sides = values[sides == DETECTION], set(sides) - {DETECTION}
    counts = len(measured), len(values) - len(measured)
    if (
        len(measured) >= _LEAST_MEASURED
        and np.ptp(measured) < _SAME
        and (sides * (measured[0] - values) > -_SAME).all()
    ):
        # Rounded figures may all be the same, and then show no scatter.
        return Typical(MEASURED, float(measured[0]), np.nan, np.nan, *counts)
    if len(measured) < _LEAST_MEASURED:
        if not len(values) or len(limit_sides) > 1:
            return Typical(None, np.nan, np.nan, np.nan, *counts)
        # If every limit is on one side, the true median is on that side of the median of the figures.
        status = STATUS_OF_SIDE[limit_sides.pop() if limit_sides else DETECTION]
        return Typical(status, float(np.median(values)), np.nan, np.nan, *counts)
    median, scatter = stats.norm.fit(
        stats.CensoredData(measured, left=values[sides == UPPER], right=values[sides == LOWER])
    )
    information = _information((values - median) / scatter, sides)
    # Maximum likelihood underrates the scatter of a few values, as it does without limits.
    scatter *= np.sqrt(len(measured) / (len(measured) - 1))
    return Typical(MEASURED, median, scatter * np.sqrt(np.linalg.inv(information)[0, 0]), scatter, *counts)


def _information(z: Array, sides: NDArray[np.int_]) -> Array:
    """Return the observed information about the mean and the scatter, both in units of the scatter."""
    _, shift, shrink = censored_moments(-sides * z, np.ones(len(z)))
    pull, weight = np.where(sides, sides * shift, z), np.where(sides, shrink, 1)
    mixed = (weight * z + pull).sum()
    return np.array([[weight.sum(), mixed], [mixed, (weight * z**2 + 2 * pull * z - (sides == DETECTION)).sum()]])
