"""Error bars for an ensemble, calibrated on its out-of-bag errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from sklearn.metrics import pairwise_distances_chunked

Array = NDArray[np.float64]

MIN_ROWS = 3
_NEIGHBOURS = 5
_MAX_REFERENCES = 2_000


@dataclass(frozen=True)
class Novelty:
    """How far a row lies from the training rows, in their standardised features."""

    scale: Array
    references: Any
    groups: NDArray[np.intp]

    @classmethod
    def of(cls, features: Any, groups: NDArray[np.intp], rng: np.random.Generator) -> "Novelty":
        """Remember the training rows, or a bounded sample of them."""
        kept = np.sort(rng.permutation(features.shape[0])[:_MAX_REFERENCES])
        if sparse.issparse(features):
            return cls(np.ones(0), features[kept], groups[kept])
        spread = np.ma.masked_invalid(features).std(axis=0).filled(0)
        scale = np.where(spread > 1e-9, spread, 1)
        return cls(scale, features[kept] / scale, groups[kept])

    def distances(self, features: Any, groups: NDArray[np.intp] | None = None) -> Array:
        """Return the expected distance to the nearest row of a bootstrap sample, outside one's own group."""
        # The k-th neighbour is the nearest drawn one when the k - 1 before it were left out.
        weights = np.exp(-np.arange(min(_NEIGHBOURS, len(self.groups))))

        def nearest(distances: Array, start: int) -> Array:
            if groups is not None:
                distances[groups[start : start + len(distances), None] == self.groups] = np.nan
            closest = np.sort(distances, axis=1)[:, : len(weights)]
            return np.nansum(closest * weights, axis=1) / (np.isfinite(closest) @ weights + 1e-12)

        metric = "euclidean"
        if not sparse.issparse(features):
            features = features / self.scale
            metric = "nan_euclidean" if np.isnan(features).any() or np.isnan(self.references).any() else metric
        chunks = pairwise_distances_chunked(features, self.references, reduce_func=nearest, metric=metric, working_memory=32)
        return np.concatenate(list(chunks))


def fit_variance(errors: Array, spread: Array, distances: Array, weights: Array) -> tuple[float, float]:
    """Fit ``variance = spread**2 + floor + slope * distance`` to out-of-bag errors, by likelihood.

    A weak prior splits the error evenly between the two terms, so that the slope stays
    positive and unfamiliar rows get wider bars even where the data cannot show it.
    """
    total = np.average(errors**2, weights=weights) + 1e-12
    units = np.array([total, total / (np.average(distances, weights=weights) or 1)]) / 2
    weights = weights / weights.mean()

    def cost(logs: Array) -> float:
        floor, slope = units * np.exp(logs)
        variance = spread**2 + floor + slope * distances
        return float(weights @ (np.log(variance) + errors**2 / variance) + logs @ logs)

    floor, slope = units * np.exp(minimize(cost, np.zeros(2), bounds=[(-9, 4)] * 2).x)
    return float(floor), float(slope)
