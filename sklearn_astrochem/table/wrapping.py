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
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from sklearn_astrochem.table.base import TableEstimator
from sklearn_astrochem.table.limits import limits_in, refuse_lost_limits


@singledispatch
def wrapped_models(model: Any) -> list[Any]:
    """Return the models directly inside one. For scikit-learn's own wrappers, that is registered below."""
    if hasattr(type(model), "wrapped_models"):
        return model.wrapped_models()
    return [getattr(model, "best_estimator_", model.estimator)] if is_search(model) else []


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


def is_search(model: Any) -> bool:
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
