"""The `limit` column, which marks rows whose value is a bound and not a detection."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import as_pandas, find_column, refuse_rows

UPPER, DETECTION, LOWER = -1, 0, 1
NAMES = {UPPER: "upper", DETECTION: "none", LOWER: "lower"}

SPELLINGS = {
    **dict.fromkeys(["upper", "upper limit", "ul", "u", "<", "<=", "≤", "≲"], UPPER),
    **dict.fromkeys(["lower", "lower limit", "ll", ">", ">=", "≥", "≳"], LOWER),
    **dict.fromkeys(["none", "", "-", "=", "detection", "detected"], DETECTION),
}


def limit_sides(marks: Any) -> NDArray[np.int_]:
    """Turn limit marks into the side on which the truth lies: UPPER, DETECTION or LOWER."""
    marks = pd.Series(np.asarray(marks, dtype=object), dtype=object)
    sides = marks.where(marks.notna(), "").astype(str).str.strip().str.lower().map(SPELLINGS)
    refuse_rows(sides.isna(), marks, "Cannot read the limit column.", "is not 'upper', 'lower', 'none' or empty")
    return sides.to_numpy(int)


def limits_in(X: Any, column: str = "limit") -> NDArray[np.int_]:
    """Return the side of each row of `X`; without a limit column all are detections."""
    X = as_pandas(X)
    label = find_column(X, column) if isinstance(X, pd.DataFrame) else None
    if label is None:
        return np.zeros(X.shape[0] if hasattr(X, "shape") else len(X), dtype=int)
    return limit_sides(X[label])


def refuse_limits(sides: NDArray[np.int_], who: str) -> None:
    """Stop a model that would fit a limit as if it were a detection."""
    refuse_rows(
        sides,
        np.where(sides == UPPER, "upper", "lower"),
        f"{who} would have limits fitted as detections. Use ColumnDensityRegressor, "
        "which treats them as limits, or leave these rows out.",
        "marks a limit",
    )
