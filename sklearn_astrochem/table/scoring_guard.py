"""Keep scikit-learn's own scores from taking limits for values.

Its scorers hand an estimator `X` but keep `y`, so to the estimator they look like any request for predictions.
Only the chain of callers tells the two apart.
"""

import inspect
from typing import Any

from sklearn_astrochem.table.limits import has_limits

_AWARE = ("sklearn_astrochem.metrics", "sklearn_astrochem.regression.base")


def refuse_blind_scoring(X: Any, column: str = "limit") -> None:
    """Stop if a table has limits, and a score that knows nothing of them is waiting for the result."""
    if _is_scored_blindly() and has_limits(X, column):
        raise ValueError(
            "This score would take the table's limits for values. Score the detections alone, or use "
            "scoring=sklearn_astrochem.metrics.log_likelihood_scorer with ColumnDensityRegressor."
        )


def _is_scored_blindly() -> bool:
    frame = inspect.currentframe()
    while frame:
        module = frame.f_globals.get("__name__", "")
        if module in _AWARE or not module.startswith(("sklearn", "joblib")):
            return False  # Our own scores know about limits, and a user's code is theirs to get right.
        if module.startswith("sklearn.metrics") or (module.startswith("sklearn.") and frame.f_code.co_name == "score"):
            return True
        frame = frame.f_back
    return False
