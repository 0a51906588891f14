"""How to look inside any model that takes an inventory.

An estimator of ours, or of yours, takes part by declaring any of these:

``wrapped_models()``
    The models that make its predictions: fitted ones if it is fitted.
``only_passes_on = True``
    Its predictions are those of its one wrapped model.
``forecast(X)``
    Its predictions as a Forecast, with whatever the survey's limit has to say already in them.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd
from sklearn.base import MetaEstimatorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._tables import as_pandas, find_column
from sklearn_astrochem.table.base import TableEstimator
from sklearn_astrochem.table.sites import NEW


def wrapped_models(model: Any) -> list[Any]:
    """Return the models directly inside one: fitted ones if it is fitted."""
    if hasattr(type(model), "wrapped_models"):
        return model.wrapped_models()
    if isinstance(model, Pipeline):
        return [step for _, step in model.steps]
    if isinstance(model, FeatureUnion):
        return [part for _, part in model.transformer_list]
    if isinstance(model, FrozenEstimator):
        return [model.estimator]
    if isinstance(model, TransformedTargetRegressor):
        return [getattr(model, "regressor_", model.regressor)]
    if isinstance(model, VotingRegressor | StackingRegressor):
        return getattr(model, "estimators_", None) or [one for _, one in model.estimators if one != "drop"]
    return [getattr(model, "best_estimator_", model.estimator)] if is_search(model) else []


def is_search(model: Any) -> bool:
    """Searches, in scikit-learn and beside it, share no public base class, but all take these parameters."""
    return {"estimator", "cv", "refit"} <= getattr(model, "__dict__", {}).keys()


def inner_models(model: Any) -> Iterator[Any]:
    """Yield `model` and everything that it wraps, outermost first."""
    yield model
    for part in wrapped_models(model):
        yield from inner_models(part)


def final_step(model: Any, X: Any = None) -> tuple[Any, Any]:
    """Return the model inside Pipelines and searches that makes their predictions, and what it gets for `X`."""
    if isinstance(model, Pipeline):
        return final_step(model[-1], model[:-1].transform(X) if len(model) > 1 and X is not None else X)
    if is_search(model) or isinstance(model, FrozenEstimator) or getattr(type(model), "only_passes_on", False):
        return final_step(wrapped_models(model)[0], X)
    return model, X


def table_reader(model: Any) -> Any:
    """Return the first of our estimators in `model` that turns the table into predictions or features, or None."""
    readers = (part for part in inner_models(model) if isinstance(part, TableEstimator))
    return next((part for part in readers if not wrapped_models(part)), None)


def columns_of(model: Any) -> dict[str, str]:
    """Return the user's own column names, as `model` was told them."""
    told = (part.columns for part in inner_models(model) if isinstance(part, TableEstimator))
    return dict(next(filter(None, told), {}))


def with_new_places(model: Any, X: Any) -> Any:
    """Return held-out rows with each source or environment that a fitted model lacks marked as a new one."""
    reader, X = table_reader(model), as_pandas(X)
    if reader is None or not isinstance(X, pd.DataFrame):
        return X
    check_is_fitted(reader)
    labels = {name: find_column(X, columns_of(model).get(name, name)) for name in ("source", "environment")}
    places = pd.DataFrame({name: X[label].to_numpy() for name, label in labels.items() if label is not None})
    X = X.copy()
    for name, values in reader.sites_.with_new_places(places).items():
        if (values == NEW).any():
            X[labels[name]] = values.to_numpy()
    return X


def notation_of(model: Any) -> str | None:
    """Return the notation that `model` was told to expect, if any."""
    parts = (one for part in inner_models(model) for one in (part, getattr(part, "embedder", None)))
    return next(filter(None, (getattr(part, "notation", None) for part in parts)), None)


def knows_its_survey(model: Any) -> bool:
    """Whether the survey's limit is already in the predictions of `model`, or was switched off there."""
    return any(hasattr(type(part), "forecast") for part in inner_models(model))


def refuse_frozen(model: Any) -> None:
    """Refuse a regressor that cannot be fitted again, where rows have to be held out from it."""
    if any(isinstance(part, FrozenEstimator) and hasattr(part, "predict") for part in inner_models(model)):
        raise ValueError("A frozen regressor cannot be fitted again, so no row would be held out from it.")


class TableWrapper(MetaEstimatorMixin, TableEstimator):
    """An estimator round another, from which it takes whatever it is not told itself about reading the table."""

    estimator: Any

    def _columns(self) -> Mapping[str, str]:
        return self.columns or columns_of(self.estimator)

    def _notation(self) -> str | None:
        return self.notation or notation_of(self.estimator)

    def _handle_unknown(self) -> str:
        return getattr(table_reader(self.estimator), "handle_unknown", "error")
