"""Error bars for an ensemble, calibrated on its out-of-bag errors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils import gen_batches

from sklearn_astrochem._tables import Array

MIN_ROWS = 3
_MAX_REFERENCES = 1_000
_FOLDS = 10
# This ridge keeps the Mahalanobis distance finite in directions in which the standardised training rows do not vary.
_RIDGE = 1e-4
# The k-th neighbour is a member's nearest when its sample missed the k - 1 before it.
_NEIGHBOUR_WEIGHTS = np.exp(-np.arange(4))
# Past this many typical squared distances, the variance grows only logarithmically.
_KNEE = 5


@dataclass(frozen=True)
class Neighbourhood:
    """Reference rows, and the Mahalanobis metric that they define."""

    centre: Array
    scale: Array
    axes: Array
    shrink: Array
    references: Array

    @classmethod
    def of(cls, features: Any) -> Neighbourhood:
        """Learn the metric from some rows."""
        rows = np.ma.masked_invalid(_dense(features))
        centre, spread = rows.mean(axis=0).filled(0), rows.std(axis=0).filled(0)
        scale = np.where(spread > 1e-9, spread, 1)
        standard = ((rows - centre) / scale).filled(0)
        _, values, axes = np.linalg.svd(standard, full_matrices=False)
        shrink = 1 - np.sqrt(_RIDGE / (values**2 / len(rows) + _RIDGE))
        return cls(centre, scale, axes, shrink, standard - standard @ axes.T * shrink @ axes)

    def squared_distances(self, features: Any) -> Array:
        """Return the squared distance that each row can expect to the nearest row of a bootstrap sample."""
        found, weights = [], _NEIGHBOUR_WEIGHTS[: len(self.references)]
        for batch in gen_batches(features.shape[0], 4_000):
            standard = np.nan_to_num((_dense(features[batch]) - self.centre) / self.scale)
            distances = euclidean_distances(
                standard - standard @ self.axes.T * self.shrink @ self.axes, self.references
            )
            nearest = np.sort(np.partition(distances, len(weights) - 1, axis=1)[:, : len(weights)], axis=1)
            found.append(nearest @ weights / weights.sum())
        return np.concatenate(found) ** 2 / _RIDGE


@dataclass(frozen=True)
class Calibration:
    """The variance to add to the members' own: a floor, and a part that grows with novelty."""

    floor: float
    slope: float
    knee: float
    neighbourhood: Neighbourhood | None

    @classmethod
    def fit(
        cls,
        errors: Array,
        spread: Array,
        weights: Array,
        features: Any,
        groups: NDArray[np.intp],
        rng: np.random.Generator,
    ) -> Calibration:
        """Fit by likelihood to the rows' out-of-bag errors, which are NaN where there are none."""
        neighbourhood, distances = None, np.zeros(len(errors))
        if features is not None:
            references = rng.permutation(np.flatnonzero(weights))[:_MAX_REFERENCES]
            neighbourhood = Neighbourhood.of(features[references])
            # The distances of training rows are cross-validated too. Otherwise they would be far smaller than those of
            # new rows.
            fold = rng.permutation(groups.max() + 1)[groups] % _FOLDS
            for held_out in np.unique(fold):
                if len(others := references[fold[references] != held_out]):
                    rows = np.flatnonzero(fold == held_out)
                    distances[rows] = Neighbourhood.of(features[others]).squared_distances(features[rows])
        known = np.isfinite(errors)
        errors, spread, distances, weights = (
            errors[known],
            spread[known],
            distances[known],
            weights[known] / weights[known].mean(),
        )
        knee = _KNEE * float(np.median(distances)) or 1.0
        novelty = np.log1p(distances / knee)
        # A weak prior splits the error evenly between the two parts, so that neither can vanish.
        units = (np.mean(weights * errors**2) + 1e-12) / 2 / np.array([1, np.mean(weights * novelty) or 1])

        def cost(logs: Array) -> float:
            floor, slope = units * np.exp(logs)
            variance = spread**2 + floor + slope * novelty
            return float(weights @ (np.log(variance) + errors**2 / variance) + logs @ logs)

        floor, slope = units * np.exp(minimize(cost, np.zeros(2), bounds=[(-9, 4)] * 2).x)
        return cls(float(floor), float(slope), knee, neighbourhood)

    def variance(self, features: Any) -> Any:
        """Return the variance to add for each row."""
        if self.neighbourhood is None:
            return self.floor
        return self.floor + self.slope * np.log1p(self.neighbourhood.squared_distances(features) / self.knee)


def _dense(features: Any) -> Array:
    return features.toarray() if sparse.issparse(features) else features
