"""What every loader and reader returns."""

from typing import Any

import pandas as pd
from sklearn.utils import Bunch

from sklearn_astrochem.table.columns import COLUMNS, TARGET, Role, names_of
from sklearn_astrochem.table.limits import remember_limits


def as_dataset(frame: pd.DataFrame, description: str, return_X_y: bool, **extras: Any) -> Any:
    """Split a table into what every loader returns, with the same types in all.

    Places are categorical, so that a model fitted on some rows knows the names in the others for no misspellings.
    """
    places = {
        name: pd.CategoricalDtype(frame[name].dropna().unique()) for name in names_of(Role.PLACE) if name in frame
    }
    frame = frame.astype(
        places | {name: float for name, column in COLUMNS.items() if column.is_allowed and name in frame}
    )
    X, y = frame.drop(columns=TARGET), frame[TARGET]
    remember_limits(X)
    if return_X_y:
        return X, y
    return Bunch(data=X, target=y, frame=frame, feature_names=list(X.columns), DESCR=description, **extras)
