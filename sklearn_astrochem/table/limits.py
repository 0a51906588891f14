"""The `limit` column, which marks rows whose value is a bound and not a detection."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import as_pandas, find_column, refuse_rows, tidy_name
from sklearn_astrochem.table.columns import COLUMNS

UPPER, DETECTION, LOWER = -1, 0, 1
NAMES = {UPPER: "upper", DETECTION: "none", LOWER: "lower"}

SPELLINGS = {
    **dict.fromkeys(
        ["upper", "upper limit", "ul", "u", "<", "<=", "≤", "≲", "upper_limit", "uplim", "non-detection", "nd"], UPPER
    ),
    **dict.fromkeys(["lower", "lower limit", "ll", ">", ">=", "≥", "≳"], LOWER),
    **dict.fromkeys(["none", "", "-", "=", "~", "d", "detection", "detected"], DETECTION),
}
_REMEMBERED = "each row's molecule and side"
FLAGS = dict.fromkeys(["true", "yes", "y", "t", "1", "x"], 1) | dict.fromkeys(["false", "no", "n", "f", "0"], 0)


def is_limit_header(name: str) -> bool:
    """Whether a header, in lower case and without punctuation, is that of a column of limits."""
    return any(re.fullmatch(pattern, name) for pattern in COLUMNS["limit"].headers)


def limit_meanings(name: str) -> tuple[dict[str, int], str]:
    """Return the side that each word stands for under such a header, and how to ask for those words.

    A column may answer the question in its header with yes or no.
    """
    if re.search("(?:non|un|not)det|up|lower|ul$", name):
        side = LOWER if "lower" in name else UPPER
        return SPELLINGS | {word: side if is_yes else DETECTION for word, is_yes in FLAGS.items()}, "yes, no or empty"
    if re.search("det|seen|identified", name):
        # Beside ticks for the detections, a blank would mean the opposite of what it does elsewhere.
        words = {word: side for word, side in SPELLINGS.items() if word not in ("", "-", "none")}
        return words | {word: DETECTION if is_yes else UPPER for word, is_yes in FLAGS.items()}, "yes or no"
    return SPELLINGS, "'upper', 'lower', 'none' or empty"


def limit_sides(marks: Any, header: str = "limit") -> NDArray[np.int_]:
    """Turn limit marks into the side on which the truth lies: UPPER, DETECTION or LOWER."""
    codes, distinct = pd.factorize(np.asarray(marks, dtype=object))
    meanings, wanted = limit_meanings(tidy_name(header))
    words = [(mark.decode() if isinstance(mark, bytes) else str(mark)).strip().lower() for mark in (*distinct, "")]
    sides = np.array([meanings.get(word.removesuffix(".0"), np.nan) for word in words])[codes]
    refuse_rows(np.isnan(sides), marks, f"Cannot read the {header} column as limits.", f"is not {wanted}")
    return sides.astype(int)


def limits_in(X: Any, column: str = "limit") -> NDArray[np.int_]:
    """Return the side of each row of `X`, from `column` and any other such as ``upper_limit`` or ``detected``."""
    X = as_pandas(X)
    sides = np.zeros(X.shape[0] if hasattr(X, "shape") else len(X), dtype=int)
    if not isinstance(X, pd.DataFrame):
        return sides
    named = find_column(X, column)
    for label in X.columns:
        if label == named or is_limit_header(tidy_name(label)):
            marked = limit_sides(X[label], str(label))
            refuse_rows(marked * sides < 0, X[label], f"The {label} column contradicts another.", "is the other side")
            sides = np.where(marked == DETECTION, sides, marked)
    return sides


def remember_limits(X: pd.DataFrame) -> None:
    """Note the limits in a table's ``attrs``, which stay with any of its columns, as in a ColumnTransformer."""
    if (sides := limits_in(X)).any():
        rows = zip(X.index.tolist(), X.filter(["smiles", "selfies"]).iloc[:, 0], sides.tolist(), strict=True)
        # One string, since pandas copies attrs at every step.
        X.attrs[_REMEMBERED] = json.dumps(list(rows))


def has_limits(X: Any, column: str = "limit") -> bool:
    """Whether a table has a limit, or had one before it lost the column that says so."""
    return bool(limits_in(X, column).any()) or _has_lost_limits(X, column)


def _has_lost_limits(X: Any, column: str) -> bool:
    """Whether these are rows of a loaded table, under their first index, with limits but no column to mark those."""
    if not isinstance(X, pd.DataFrame | pd.Series) or _REMEMBERED not in X.attrs:
        return False
    frame = pd.DataFrame(X)
    if find_column(frame, column) is not None or any(is_limit_header(tidy_name(label)) for label in frame.columns):
        return False
    loaded = pd.DataFrame(json.loads(X.attrs[_REMEMBERED]), columns=["row", "molecule", "side"]).set_index("row")
    frame = frame.set_axis(frame.index.to_flat_index())
    frame = frame[frame.index.isin(loaded.index)]
    loaded = loaded.loc[frame.index]
    is_same = any(values.tolist() == loaded["molecule"].tolist() for _, values in frame.items())
    return is_same and bool(loaded["side"].any())


def refuse_lost_limits(X: Any, column: str = "limit") -> None:
    """Stop where rows that were loaded as limits have come without their column."""
    if _has_lost_limits(X, column):
        raise ValueError(
            "Some of these rows were loaded as limits, but their limit column is missing, which would have "
            "limits fitted as detections or scored as values. Keep that column, or leave those rows out."
        )


def refuse_blind_fit(X: Any, who: str) -> None:
    """Stop a transformer of molecules whose numbers would lead to limits being fitted as detections."""
    refuse_limits(limits_in(X), who)
    refuse_lost_limits(X)


def refuse_limits(sides: NDArray[np.int_], who: str) -> None:
    """Stop a model that would fit a limit as if it were a detection."""
    refuse_rows(
        sides,
        np.where(sides == UPPER, "upper", "lower"),
        f"{who} would have limits fitted as detections. Use ColumnDensityRegressor, "
        "which treats them as limits, or leave these rows out.",
        "marks a limit",
    )
