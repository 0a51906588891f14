"""What our regressors share."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from sklearn_astrochem._tables import Array
from sklearn_astrochem.regression.wrapping import forecast_of, limits_for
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
        return float(r2_score(y, self.predict(X), sample_weight=weights))
