"""The distribution of a prediction: a Gaussian, censored at the survey's detection limit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_ndtr, ndtr, ndtri

from sklearn_astrochem._tables import Array

# The skewed distributions are tabulated this many standard deviations either side of their mean.
_GRID = np.sinh(np.linspace(-3, 3, 241))
_BATCH = 4_000


class Bound(NamedTuple):
    """For each row: a survey's detection limit, the scatter of that in dex, and the survey's completeness."""

    limit: Array
    softness: Array
    chance: Array

    @classmethod
    def none(cls, count: int) -> Bound:
        """Bound no row."""
        return cls(np.full(count, np.inf), np.ones(count), np.zeros(count))


@dataclass(frozen=True, eq=False)
class Forecast:
    """Predictions of log10 column densities, with their skewed distributions.

    Attributes
    ----------
    mean, std : ndarray
        The moments of each distribution, over all outcomes of a search.
    free_mean, free_std : ndarray
        Those of the Gaussian before the molecule's own limit.
    limit : ndarray
        The log10 column at which the survey would have seen each molecule; infinite where absence says nothing.

    Examples
    --------
    >>> forecast = Forecast.of(np.array([13.0]), np.array([1.0]), Bound(*np.array([[12.0], [0.3], [1]])))
    >>> forecast.mean.round(1), forecast.exceeds(12.5).round(2), forecast.if_detected(11.5).round(1)
    (array([11.6]), array([0.01]), array([11.9]))
    """

    mean: Array
    std: Array
    free_mean: Array
    free_std: Array
    limit: Array
    softness: Array
    chance: Array
    # The distribution mixes the Gaussian with a skew-normal one, whose weight is `share`: that Gaussian, given that
    # another with this `correlation` lies below `cut`.
    share: Array
    cut: Array
    correlation: Array

    @classmethod
    def of(cls, mean: Array, std: Array, bound: Bound | None = None, apart: Any = 0.0) -> Forecast:
        """Condition Gaussians on a bound. `apart` is the variance that the bound says nothing about."""
        limit, softness, chance = Bound.none(len(mean)) if bound is None else bound
        is_bounded = np.isfinite(limit) & (chance > 0) & (std > 0)
        shared = np.where(is_bounded, np.maximum(std**2 - apart, std**2 / 4), 0)
        scale = np.sqrt(shared + softness**2)
        cut, correlation = np.where(is_bounded, limit - mean, 0) / scale, shared / scale / np.where(is_bounded, std, 1)
        share, shift, shrink = censored_moments(cut, chance * is_bounded)
        variance = 1 - correlation**2 * shrink
        moved = np.where(is_bounded, mean - std * correlation * shift, mean)
        return cls(
            moved,
            std * np.sqrt(variance),
            mean,
            std,
            np.where(is_bounded, limit, np.inf),
            softness,
            chance,
            share,
            cut,
            correlation,
        )

    def __getitem__(self, rows: Any) -> Forecast:
        return Forecast(*(values[rows] for values in vars(self).values()))

    def with_line_errors(self, errors: Array) -> Forecast:
        """Return the forecast of the column that lines will seem to have, if their strength has an error.

        The survey's limit held for the true lines, so that error is no longer part of its softness.
        """
        softness = np.sqrt(np.maximum(self.softness**2 - errors**2, self.softness**2 / 4))
        return Forecast.of(self.free_mean, np.hypot(self.free_std, errors), Bound(self.limit, softness, self.chance))

    def exceeds(self, threshold: Any) -> Array:
        """Return the chance that each value exceeds a threshold: one for all, or one or several for each row."""
        thresholds = np.atleast_2d(np.transpose(threshold) + np.zeros_like(self.mean))
        chance = ndtr((self.mean - thresholds) / self.std)
        for rows, values, below in self._tables():
            chance[:, rows] = [1 - _interpolate(one[rows], values, below) for one in thresholds]
        return chance.T if np.ndim(threshold) > 1 else chance[0]

    def if_detected(self, threshold: Any) -> Array:
        """Return the log10 column to expect of a molecule that is detected, which it is above a threshold.

        Detections are the bright tail of what was unseen, so this lies above `mean`. NaN stands for no chance at all.
        """
        threshold = threshold + np.zeros_like(self.mean)
        is_finite = np.isfinite(threshold)
        cut = np.where(is_finite, self.mean - threshold, 0) / self.std
        found = self.mean + self.std * censored_moments(cut, np.ones(len(cut)))[1]
        for rows, values, below in self._tables():
            lowest = np.where(is_finite[rows], threshold[rows], 0)
            # The mean excess is the area under the chance of exceeding, over that chance at the threshold.
            edges, chance = np.maximum(values, lowest[:, None]), 1 - _interpolate(lowest, values, below)
            heights = np.where(values > lowest[:, None], 1 - below, chance[:, None])
            area = (np.diff(edges) * (heights[:, 1:] + heights[:, :-1])).sum(axis=1) / 2
            found[rows] = np.maximum(lowest, values[:, 0]) + area / np.maximum(chance, 1e-12)
        return np.where(is_finite, found, np.where(threshold < 0, self.mean, np.nan))

    def interval(self, confidence: float = 0.9) -> Array:
        """Return the lower and upper end of each central interval, with shape (rows, 2)."""
        if not 0 < confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, such as 0.9, not {confidence!r}.")
        return self.quantiles(np.tile([1 - confidence, 1 + confidence], (len(self.mean), 1)) / 2)

    def quantiles(self, levels: Array) -> Array:
        """Return the values that lie above each of some shares of the distribution, for levels of shape (rows, any)."""
        found = self.mean[:, None] + self.std[:, None] * ndtri(levels)
        for rows, values, below in self._tables():
            found[rows] = np.column_stack([_interpolate(level, below, values) for level in levels[rows].T])
        return found

    def _tables(self) -> Iterator[tuple[Any, Array, Array]]:
        """Yield the skewed rows in batches, with a grid of values for each and the chance of lying below each value."""
        skewed = np.flatnonzero(self.share > 0)
        for start in range(0, len(skewed), _BATCH):
            rows = skewed[start : start + _BATCH]
            part = self[rows, None]
            values = part.mean + part.std * _GRID
            z = ((values[:, 1:] + values[:, :-1]) / 2 - part.free_mean) / part.free_std
            # The chance of lying below a limit 30σ down would underflow, so the shape is then that for 30σ.
            cut = part.cut.clip(-30)
            z += part.share * (cut - part.cut) * part.correlation
            skew = ndtr((cut - part.correlation * z) / np.sqrt(1 - part.correlation**2)) / ndtr(cut)
            density = (part.share * skew + 1 - part.share) * np.exp(-(z**2) / 2)
            below = np.pad(np.cumsum(density * np.diff(_GRID), axis=1), [(0, 0), (1, 0)])
            yield rows, values, below / below[:, -1:]


def _interpolate(points: Array, xs: Array, ys: Array) -> Array:
    """Interpolate one point in each row of a rising table."""
    rows, right = np.arange(len(points)), (xs < points[:, None]).sum(axis=1).clip(1, xs.shape[1] - 1)
    (x0, x1), (y0, y1) = ((table[rows, right - 1], table[rows, right]) for table in (xs, ys))
    return y0 + (y1 - y0) * ((points.clip(x0, x1) - x0) / np.maximum(x1 - x0, 1e-300))


def censored_moments(cut: Array, chance: Array) -> tuple[Array, Array, Array]:
    """Condition a standard normal on not being reported, which it is with some chance if it lies above `cut`.

    Return the posterior chance that it was looked for, how far its mean falls, and how far its variance does.
    """
    with np.errstate(divide="ignore"):
        share = expit(np.log(chance) + log_ndtr(cut) - np.log1p(-chance))
    shift = share * np.exp(-(cut**2) / 2 - log_ndtr(cut)) / np.sqrt(2 * np.pi)
    return share, shift, shift * (cut + shift)
