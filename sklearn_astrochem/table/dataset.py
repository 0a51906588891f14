"""What every loader and reader returns."""

from typing import Any

import pandas as pd
from sklearn.utils import Bunch

from sklearn_astrochem.table.columns import TARGET


def as_dataset(frame: pd.DataFrame, description: str, return_X_y: bool, **extras: Any) -> Any:
    """Split a table into what every loader returns."""
    X, y = frame.drop(columns=TARGET), frame[TARGET]
    if return_X_y:
        return X, y
    return Bunch(data=X, target=y, frame=frame, feature_names=list(X.columns), DESCR=description, **extras)
