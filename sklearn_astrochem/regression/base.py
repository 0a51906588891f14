"""What our regressors share."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sklearn_astrochem._tables import Array, as_pandas, find_column
from sklearn_astrochem.regression.wrapping import columns_of, forecast_of, inner_models, limits_for
from sklearn_astrochem.table.limits import DETECTION


class UncertainRegressorMixin(RegressorMixin):
    """Intervals, and a score that knows about limits, for a regressor with ``return_std``."""

    # Without this, metadata routing keeps a Pipeline from passing return_std on.
    __metadata_request__predict: ClassVar = {"return_std": True}

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Array:
        """Return the lower and upper bound for each row, with shape (rows, 2)."""
        return forecast_of(self, X).interval(confidence)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² over the detections, since a limit has no value to compare with."""
        weights = np.where(limits_for(self, X) == DETECTION, 1.0 if sample_weight is None else sample_weight, 0)
        if not weights.any():
            return np.nan
        return float(r2_score(y, self.predict(with_new_places(self, X)), sample_weight=weights))


def with_new_places(model: Any, X: Any) -> Any:
    """Mark the sources and environments that a model never saw as new ones, for rows that are held out to score it."""
    X, known = as_pandas(X), next((part.sites_ for part in inner_models(model) if hasattr(part, "sites_")), None)
    if known is None or not isinstance(X, pd.DataFrame):
        return X
    X = X.copy()
    for name in known.frame():
        if (label := find_column(X, columns_of(model).get(name, name))) is not None:
            X[label] = known.as_new(X[label], name)
    return X
