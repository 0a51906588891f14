"""How to look inside any model that takes an inventory.

An estimator of ours, or of yours, takes part by declaring any of these:

``wrapped_models()``
    The models that make its predictions: fitted ones if it is fitted.
``fits_limits = True``
    It treats the rows that a ``limit`` column marks as limits.
``only_passes_on = True``
    Its predictions are those of its one wrapped model.
``forecast(X)``
    Its predictions as a Forecast, with whatever the survey's limit has to say already in them.
"""

from collections.abc import Iterator
from functools import singledispatch
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from sklearn_astrochem._tables import Array
from sklearn_astrochem.regression.forecast import Forecast
from sklearn_astrochem.table.base import TableEstimator
from sklearn_astrochem.table.limits import limits_in, refuse_lost_limits
from sklearn_astrochem.vicgae import VICGAETransformer


@singledispatch
def wrapped_models(model: Any) -> list[Any]:
    """Return the models directly inside one. For scikit-learn's own wrappers, that is registered below."""
    if hasattr(type(model), "wrapped_models"):
        return model.wrapped_models()
    return [getattr(model, "best_estimator_", model.estimator)] if _is_search(model) else []


@wrapped_models.register
def _(model: Pipeline) -> list[Any]:
    return [step for _, step in model.steps]


@wrapped_models.register
def _(model: FrozenEstimator) -> list[Any]:
    return [model.estimator]


@wrapped_models.register
def _(model: TransformedTargetRegressor) -> list[Any]:
    return [getattr(model, "regressor_", model.regressor)]


@wrapped_models.register(VotingRegressor)
@wrapped_models.register(StackingRegressor)
def _(model: Any) -> list[Any]:
    return getattr(model, "estimators_", None) or [one for _, one in model.estimators if one != "drop"]


def _is_search(model: Any) -> bool:
    """Searches, in scikit-learn and beside it, share no public base class, but all take these parameters."""
    return {"estimator", "cv", "refit"} <= getattr(model, "__dict__", {}).keys()


def inner_models(model: Any) -> Iterator[Any]:
    """Yield `model` and everything that it wraps, outermost first."""
    yield model
    for part in wrapped_models(model):
        yield from inner_models(part)


def table_reader(model: Any) -> Any:
    """Return the first of our estimators in `model` that turns the table into predictions or features, or None."""
    readers = (part for part in inner_models(model) if isinstance(part, TableEstimator))
    return next((part for part in readers if not wrapped_models(part)), None)


def columns_of(model: Any) -> dict[str, str]:
    """Return the user's own column names, as `model` was told them."""
    told = (part.columns for part in inner_models(model) if isinstance(part, TableEstimator))
    return dict(next(filter(None, told), {}))


def limits_for(model: Any, X: Any) -> NDArray[np.int_]:
    """Return each row's side, from the limit column as `model` knows it."""
    column = columns_of(model).get("limit", "limit")
    refuse_lost_limits(X, column)
    return limits_in(X, column)


def embedder_of(model: Any) -> Any:
    """Return the fitted embedder inside `model`, or None."""
    found = (
        part if isinstance(part, VICGAETransformer) else getattr(part, "embedder_", None)
        for part in inner_models(model)
    )
    return next((embedder for embedder in found if embedder is not None), None)


def notation_of(model: Any) -> str | None:
    """Return the notation that `model` was told to expect, if any."""
    parts = (one for part in inner_models(model) for one in (part, getattr(part, "embedder", None)))
    return next(filter(None, (getattr(part, "notation", None) for part in parts)), None)


def handles_limits(model: Any) -> bool:
    """Whether every regressor in `model` fits limits as limits. The last estimator of a stack never does."""
    if getattr(type(model), "fits_limits", False):
        return True
    parts = wrapped_models(model)[-1:] if isinstance(model, Pipeline) else wrapped_models(model)
    return bool(parts) and all(map(handles_limits, parts)) and not isinstance(model, StackingRegressor)


def knows_its_survey(model: Any) -> bool:
    """Whether the survey's limit is already in the predictions of `model`, or was switched off there."""
    return any(hasattr(type(part), "forecast") for part in inner_models(model))


def refuse_frozen(model: Any) -> None:
    """Refuse a regressor that cannot be fitted again, where rows have to be held out from it."""
    if any(isinstance(part, FrozenEstimator) and hasattr(part, "predict") for part in inner_models(model)):
        raise ValueError("A frozen regressor cannot be fitted again, so no row would be held out from it.")


def forecast_of(model: Any, X: Any) -> Forecast:
    """Predict with any model; the standard deviation is NaN if it has none."""
    if hasattr(type(model), "forecast"):
        return model.forecast(X)
    if isinstance(model, Pipeline):
        return forecast_of(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if _is_search(model) or isinstance(model, FrozenEstimator) or getattr(type(model), "only_passes_on", False):
        return forecast_of(wrapped_models(model)[0], X)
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
