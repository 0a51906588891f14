"""How a table's columns mark the rows whose value is a bound and not a detection."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import refuse_rows, tidy_name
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


def limit_columns(frame: pd.DataFrame, named: Any = None) -> list[Any]:
    """Return the column `named`, and any other such as ``limit``, ``upper_limit`` or ``detected``."""
    return [label for label in frame.columns if label == named or is_limit_header(tidy_name(label))]


def limits_in(frame: pd.DataFrame) -> NDArray[np.int_]:
    """Return each row's side from the ``limit`` column of a standard table, if it has one."""
    return limit_sides(frame["limit"]) if "limit" in frame else np.zeros(len(frame), int)
