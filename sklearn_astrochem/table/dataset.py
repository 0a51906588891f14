"""What every loader and reader returns."""

from typing import Any

import pandas as pd

from sklearn_astrochem.table.checked import text_column
from sklearn_astrochem.table.columns import COLUMNS, TARGET, Role, names_of
from sklearn_astrochem.table.limits import remember_limits
from sklearn_astrochem.table.sites import ALL_PLACES


def as_dataset(frame: pd.DataFrame, description: str, return_X_y: bool, **extras: Any) -> Any:
    """Split a table into what every loader returns, with the same types in all.

    The names of all places go into ``attrs``, so that a model fitted on some rows knows that those in the
    other rows are no misspellings.
    """
    frame = frame.astype({name: float for name, column in COLUMNS.items() if column.is_allowed and name in frame})
    X, y = frame.drop(columns=TARGET), frame[TARGET]
    remember_limits(X)
    if places := {place for name in names_of(Role.PLACE) for place in text_column(X, name)} - {""}:
        X.attrs[ALL_PLACES] = "\n".join(sorted(places))
    if return_X_y:
        return X, y
    from sklearn.utils import Bunch  # Commands that need no Bunch start sooner without scikit-learn.

    return Bunch(data=X, target=y, frame=frame, feature_names=list(X.columns), DESCR=description, **extras)
