"""What our regressors share, and how to look inside any model that takes an inventory."""

from collections.abc import Iterator
from inspect import signature
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri
from sklearn.base import RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import r2_score
from sklearn.pipeline import Pipeline

from sklearn_astrochem._tables import Array
from sklearn_astrochem.table.base import TableEstimator
from sklearn_astrochem.table.limits import DETECTION, limits_in
from sklearn_astrochem.vicgae import VICGAETransformer


class UncertainRegressorMixin(RegressorMixin):
    """Intervals, and a score that knows about limits, for a regressor with ``return_std``."""

    # Without this, metadata routing keeps a Pipeline from passing return_std on.
    __metadata_request__predict: ClassVar = {"return_std": True}

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Array:
        """Return the lower and upper bound for each row, with shape (rows, 2)."""
        if not 0 < confidence < 1:
            raise ValueError(f"confidence must lie between 0 and 1, such as 0.9, not {confidence!r}.")
        mean, std = self.predict(X, return_std=True)
        return mean[:, None] + np.outer(std, [-1, 1]) * ndtri((1 + confidence) / 2)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² over the detections, since a limit has no value to compare with."""
        weights = (limits_for(self, X) == DETECTION) * (1.0 if sample_weight is None else np.asarray(sample_weight))
        if not weights.any():
            return np.nan
        return float(r2_score(y, self.predict(X), sample_weight=weights))


def inner_models(model: Any) -> Iterator[Any]:
    """Yield `model` and everything that it wraps, outermost first; fitted parts if it is fitted."""
    yield model
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            yield from inner_models(step)
        return
    attributes = getattr(model, "__dict__", {})
    members = attributes.get("estimators_")
    candidates = [attributes.get(name) for name in ("best_estimator_", "estimator_")]
    candidates += [members[0] if isinstance(members, list) else None, attributes.get("estimator")]
    if (inner := next((one for one in candidates if one is not None), None)) is not None:
        yield from inner_models(inner)


def table_reader(model: Any) -> Any:
    """Return the first of our estimators in `model` that turns the table into predictions or features, or None."""
    readers = (part for part in inner_models(model) if isinstance(part, TableEstimator))
    return next((part for part in readers if not hasattr(part, "explain")), None)


def columns_of(model: Any) -> dict[str, str]:
    """Return the user's own column names, as `model` was told them."""
    return dict(
        next((part.columns for part in inner_models(model) if isinstance(part, TableEstimator) and part.columns), {})
    )


def limits_for(model: Any, X: Any) -> NDArray[np.int_]:
    """Return each row's side, from the limit column as `model` knows it."""
    return limits_in(X, columns_of(model).get("limit", "limit"))


def embedder_of(model: Any) -> Any:
    """Return the fitted embedder inside `model`, or None."""
    found = (
        part if isinstance(part, VICGAETransformer) else getattr(part, "embedder_", None)
        for part in inner_models(model)
    )
    return next((embedder for embedder in found if embedder is not None), None)


def notation_of(model: Any) -> str | None:
    """Return the notation that `model` was told to expect, if any."""
    stated = (
        getattr(one, "notation", None)
        for part in inner_models(model)
        for one in (part, getattr(part, "embedder", None))
    )
    return next(filter(None, stated), None)


def handles_limits(model: Any) -> bool:
    """Whether `model` ends in a regressor that fits limits as limits."""
    return any(getattr(type(part), "fits_limits", False) for part in inner_models(model))


def refuse_frozen(model: Any) -> None:
    """Refuse a regressor that cannot be fitted again, where rows have to be held out from it."""
    if any(isinstance(part, FrozenEstimator) and hasattr(part, "predict") for part in inner_models(model)):
        raise ValueError("A frozen regressor cannot be fitted again, so no row would be held out from it.")


def predict_with_std(model: Any, X: Any) -> tuple[Array, Array]:
    """Predict with any model; the standard deviation is NaN if it has none."""
    if hasattr(model, "best_estimator_"):
        return predict_with_std(model.best_estimator_, X)
    if isinstance(model, FrozenEstimator):
        return predict_with_std(model.estimator, X)
    if isinstance(model, Pipeline):
        return predict_with_std(model[-1], model[:-1].transform(X) if len(model) > 1 else X)
    if "return_std" in signature(model.predict).parameters:
        mean, std = model.predict(X, return_std=True)
    else:
        mean = model.predict(X)
        std = np.full(len(mean), np.nan)
    return np.asarray(mean, float).ravel(), np.asarray(std, float).ravel()
