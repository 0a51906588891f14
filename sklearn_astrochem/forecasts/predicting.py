"""Predictions with error bars from any model, and what our regressors share."""

from inspect import signature
from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.ensemble import VotingRegressor
from sklearn.metrics import r2_score

from sklearn_astrochem._tables import Array
from sklearn_astrochem.forecasts.distribution import Forecast
from sklearn_astrochem.table.limits import DETECTION
from sklearn_astrochem.table.target import refuse_limit_column, sides_of, without_sides
from sklearn_astrochem.table.wrapping import columns_of, final_step, with_new_places


class UncertainRegressorMixin(RegressorMixin):
    """Intervals, and a score that knows about limits, for a regressor with ``return_std``."""

    # Without this, metadata routing keeps a Pipeline from passing return_std on.
    __metadata_request__predict: ClassVar = {"return_std": True}

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Array:
        """Return the lower and upper bound for each row, with shape (rows, 2)."""
        return forecast_of(self, X).interval(confidence)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² over the detections, as a limit has no value to compare with. An unknown place counts as new."""
        refuse_limit_column(X, y, columns_of(self))
        weights = np.where(sides_of(y) == DETECTION, 1.0 if sample_weight is None else sample_weight, 0)
        if not weights.any():
            return np.nan
        return float(r2_score(without_sides(y), self.predict(with_new_places(self, X)), sample_weight=weights))


def forecast_of(model: Any, X: Any) -> Forecast:
    """Predict with any model; the standard deviation is NaN if it has none."""
    model, X = final_step(model, X)
    if hasattr(type(model), "forecast"):
        return model.forecast(X)
    if isinstance(model, VotingRegressor):
        return _voted(model, X)
    if "return_std" in signature(model.predict).parameters:
        mean, std = model.predict(X, return_std=True)
    else:
        mean = model.predict(X)
        std = np.full(len(mean), np.nan)
    return Forecast.of(np.asarray(mean, float).ravel(), np.asarray(std, float).ravel())


def _voted(model: VotingRegressor, X: Any) -> Forecast:
    """Average the voters' σ as their means are, since models of the same rows make much the same errors."""
    weights = np.ones(len(model.estimators)) if model.weights is None else np.asarray(model.weights)
    kept = [voter != "drop" for _, voter in model.estimators]
    mean, std = np.average([predict_with_std(voter, X) for voter in model.estimators_], axis=0, weights=weights[kept])
    return Forecast.of(mean, std)


def predict_with_std(model: Any, X: Any) -> tuple[Array, Array]:
    """Return the moments of `forecast_of`."""
    forecast = forecast_of(model, X)
    return forecast.mean, forecast.std
