"""What every loader and reader returns."""

from typing import Any

import pandas as pd
from sklearn.utils import Bunch

from sklearn_astrochem.table.columns import COLUMNS, TARGET
from sklearn_astrochem.table.target import with_limits


def as_dataset(frame: pd.DataFrame, description: str, return_X_y: bool, **extras: Any) -> Any:
    """Split a table into what every loader returns, with the same types in all. Its limits go into `y`."""
    frame = frame.reset_index(drop=True)
    frame = frame.astype({name: float for name, column in COLUMNS.items() if column.is_allowed and name in frame})
    X = frame.drop(columns=TARGET)
    y = with_limits(frame[TARGET], X.pop("limit")) if "limit" in X else frame[TARGET]
    if return_X_y:
        return X, y
    return Bunch(data=X, target=y, frame=frame, feature_names=list(X.columns), DESCR=description, **extras)
