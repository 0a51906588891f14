"""Handling of tables and parameters that every layer shares."""

import re
from collections.abc import Iterable
from typing import Any

import narwhals
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]

_ROWS_SHOWN = 20


def as_pandas(X: Any) -> Any:
    """Convert another library's table or column to pandas, and pass anything else through."""
    if isinstance(X, list | np.ndarray | pd.DataFrame | pd.Series):
        return X
    found = narwhals.from_native(X, eager_only=True, allow_series=True, pass_through=True)
    if isinstance(found, narwhals.DataFrame):
        return pd.DataFrame({column.name: _series(column) for column in found.iter_columns()})
    return _series(found) if isinstance(found, narwhals.Series) else X


def _series(column: narwhals.Series[Any]) -> pd.Series:
    """Convert a column through NumPy, since its own `to_pandas` would need pyarrow."""
    categories = pd.CategoricalDtype(column.dtype.categories) if isinstance(column.dtype, narwhals.Enum) else None
    return pd.Series(column.to_numpy(), dtype=categories, name=column.name)


def find_column(frame: pd.DataFrame, name: str) -> Any:
    """Return the label of the column called `name` in any letter case, or None."""
    labels = [label for label in frame.columns if label == name] or [
        label for label in frame.columns if str(label).strip().lower() == str(name).lower()
    ]
    if len(labels) > 1:
        raise ValueError(f"The table has {len(labels)} columns called {name!r}; keep one.")
    return labels[0] if labels else None


def tidy_name(label: Any) -> str:
    """Return a column's label in lower case, without punctuation."""
    return re.sub(r"[\W_]", "", str(label).lower())


def quote(value: Any, width: int = 60) -> str:
    """Quote a user's value in a message, cut to a readable length."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= width else f"{text[:width]}..."


def row_error(summary: str, problems: Iterable[tuple[Any, Any, str]]) -> ValueError:
    """Build one error from (row, value, cause) triples."""
    problems = list(problems)
    lines = [f"  row {row}: {quote(value)} {cause}" for row, value, cause in problems[:_ROWS_SHOWN]]
    if len(problems) > _ROWS_SHOWN:
        lines.append(f"  ... and {len(problems) - _ROWS_SHOWN} more")
    return ValueError("\n".join([summary, *lines]))


def refuse_rows(bad: Any, values: Any, summary: str, cause: str) -> None:
    """Raise an error naming each position where `bad` holds, if there is one."""
    rows = np.flatnonzero(bad)
    if len(rows):
        shown = np.asarray(values, dtype=object)
        raise row_error(summary, ((row, shown[row], cause) for row in rows))


def check_option(name: str, value: Any, options: Iterable[Any]) -> None:
    """Refuse a parameter that is not one of its options."""
    options = list(options)
    if not any(value is option or (isinstance(value, str) and value == option) for option in options):
        raise ValueError(f"{name} must be one of {options}, not {quote(value)}.")


def take_rows(X: Any, rows: Any) -> Any:
    """Select rows by position, keeping a frame a frame."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    return X[rows] if hasattr(X, "shape") else [X[row] for row in rows]


def inert_csv(table: pd.DataFrame) -> str:
    """Write CSV in which a spreadsheet will not run any text as a formula."""
    table = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        text = table[name].astype(object).where(table[name].notna(), "").astype(str)
        table[name] = text.mask(text.str.match(r"\s*[=+@-]"), "'" + text)
    return table.to_csv(index=False, float_format="%.7g", lineterminator="\n")


def as_numbers(values: Any, name: str) -> Array:
    """Convert a column to floats, with NaN for missing values, or name the rows that are not numbers."""
    values = pd.Series(values)
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    bad = np.isinf(numbers) | (np.isnan(numbers) & values.notna().to_numpy())
    refuse_rows(bad, values, f"Cannot read {name}.", "is not a finite number")
    return numbers


def rounded(value: float) -> str:
    """Write a number to two significant figures, or a dash if it is missing or vast."""
    return np.format_float_positional(value, 2, fractional=False, trim="-") if abs(value) < 1e6 else "–"


def holds_text(X: Any) -> bool:
    """Whether `X` holds molecules or labels, and not numbers alone."""
    if isinstance(X, pd.DataFrame):
        return not all(map(pd.api.types.is_numeric_dtype, X.dtypes))
    X = X if hasattr(X, "dtype") else np.asarray(X)
    return X.dtype.kind in "OUST" and (X.ndim == 1 or any(isinstance(cell, str) for cell in X[:1].ravel()))
