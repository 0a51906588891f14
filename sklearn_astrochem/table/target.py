"""The target `y`: log10 column densities, among which limits travel as objects that are no numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array, as_numbers, as_pandas, find_column, quote, refuse_rows
from sklearn_astrochem.table.limits import DETECTION, NAMES, UPPER, limit_columns, limit_sides

MAX_LOG_COLUMN_DENSITY = 30


class LimitError(TypeError, ValueError):
    """A limit was taken for a number. It is of both kinds, as libraries differ in which they expect."""


@dataclass(frozen=True, repr=False)
class Limit:
    """A bound on one log10 column density. Conversion, arithmetic and ordering all raise LimitError."""

    value: float
    side: int

    def __repr__(self) -> str:
        return f"{'<' if self.side == UPPER else '>'}{self.value:.8g}"

    def _refuse(self, *_: Any) -> NoReturn:
        raise LimitError(
            f"y holds the limit {self}, which would be taken for a value. Fit with ColumnDensityRegressor, and score "
            "with its own score or with sklearn_astrochem.metrics.log_likelihood_scorer. Or keep only the detections: "
            "detected = limits_of(y) == 'none', with limits_of from sklearn_astrochem.datasets."
        )

    __float__ = __int__ = __round__ = __neg__ = __abs__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __pow__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rpow__ = _refuse


class Target(NamedTuple):
    """Each row's value, and the side of it on which the truth lies: UPPER, DETECTION or LOWER."""

    values: Array
    sides: NDArray[np.int_]

    def as_y(self) -> NDArray[Any]:
        """Return the values as an estimator takes them: plain floats, unless there are limits among them."""
        if not self.sides.any():
            return self.values
        rows = zip(self.values.tolist(), self.sides.tolist(), strict=True)
        return np.array([value if side == DETECTION else Limit(value, side) for value, side in rows], dtype=object)


def with_limits(y: Any, limit: Any) -> pd.Series:
    """Mark some log10 column densities as limits, which nothing can then fit or score as values.

    Parameters
    ----------
    y : array-like
        The values, with each limit as it is quoted.
    limit : array-like
        For each row, by position: "upper" or "<", "lower" or ">", and "none" or empty for a detection.
        A Series with a name such as ``detected`` or ``upper_limit`` may answer with yes and no.

    Returns
    -------
    Series
        With the index and name of `y`. It holds plain floats if no row is a limit.

    Examples
    --------
    >>> y = with_limits([13.2, 11.5], ["none", "upper"])
    >>> y.tolist()
    [13.2, <11.5]
    >>> values_of(y).tolist(), limits_of(y).tolist()
    ([13.2, 11.5], ['none', 'upper'])
    """
    y, limit = pd.Series(as_pandas(y)), as_pandas(limit)
    if np.shape(limit) != y.shape:
        raise ValueError(f"Expected one limit mark for each of the {len(y)} values, not {quote(limit)}.")
    if isinstance(limit, pd.Series) and set(limit.index) == set(y.index) and not limit.index.equals(y.index):
        raise ValueError("y and limit have the same index in different orders. Put them in one order.")
    marked, own = limit_sides(limit, str(getattr(limit, "name", None) or "limit")), sides_of(y)
    refuse_rows(own * (own - marked), y, "y already has limits.", "is marked otherwise")
    return pd.Series(Target(values_of(y).to_numpy(), marked).as_y(), y.index, name=y.name)


def values_of(y: Any) -> pd.Series:
    """Return each row's number as a float, whether it is a detection or a limit. See `with_limits`."""
    y = pd.Series(as_pandas(y))
    return pd.Series(as_numbers(without_sides(y), "y"), y.index, name=y.name)


def limits_of(y: Any) -> pd.Series:
    """Return "upper", "lower" or, for a detection, "none" for each row. See `with_limits`."""
    y = pd.Series(as_pandas(y))
    return pd.Series(sides_of(y), y.index, name="limit").map(NAMES)


def sides_of(y: Any) -> NDArray[np.int_]:
    """Return the side of each row of any target."""
    cells = np.asarray(y)
    if cells.dtype != object or cells.size != len(cells):
        return np.zeros(len(cells), int)
    return np.array([cell.side if isinstance(cell, Limit) else DETECTION for cell in cells.ravel()], int)


def without_sides(y: Any) -> Any:
    """Return any target with each limit replaced by its value."""
    cells = np.asarray(y)
    if cells.dtype != object or not cells.ndim:
        return y
    return np.reshape([cell.value if isinstance(cell, Limit) else cell for cell in cells.ravel()], cells.shape)


def read_target(y: Any, n_rows: int) -> Target:
    """Check that `y` holds one log10 column density, or a limit on one, for each row."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    cells = np.asarray(y)
    if cells.shape not in ((n_rows,), (n_rows, 1)):
        raise _shape_error(cells, n_rows)
    values = values_of(cells.ravel()).to_numpy()
    refuse_rows(np.isnan(values), values, "Every row needs a column density.", "is missing")
    refuse_linear(values, MAX_LOG_COLUMN_DENSITY)
    if n_rows and ((values > 0) & (values < 1e-3)).all():
        raise ValueError("y looks like linear abundances, but must be log10 of the column density in cm^-2.")
    return Target(values, sides_of(cells))


def refuse_bad_target(y: Any, n_rows: int) -> None:
    """Refuse what no later step of a Pipeline could fit, before a transformer changes and leaves that step behind."""
    values = np.asarray(without_sides(y))
    if values.shape[:1] != (n_rows,):
        raise _shape_error(values, n_rows)
    if values.dtype.kind == "f" and values.ndim == 1:
        refuse_rows(~np.isfinite(values), values, "Every row needs a column density.", "is missing or not finite")


def refuse_linear(y: Array, most: float) -> None:
    """Refuse targets so large that they must be linear column densities."""
    refuse_rows(y > most, y, "y must be log10 of the column density: pass np.log10(y).", "looks linear")


def refuse_limit_column(X: Any, y: Any, columns: Mapping[str, str] | None = None) -> None:
    """Refuse a table that marks limits which `y` does not carry."""
    if not isinstance(X := as_pandas(X), pd.DataFrame):
        return
    for label in limit_columns(X, find_column(X, (columns or {}).get("limit", "limit"))):
        marked = limit_sides(X[label], str(label))
        mend = f"y = sklearn_astrochem.datasets.with_limits(y, X.pop({label!r}))"
        is_lost = (marked != DETECTION) & (marked != (DETECTION if y is None else sides_of(y)))
        refuse_rows(is_lost, X[label], f"Limits belong in y, and not in a column of X. Write {mend}", "marks a limit")


def _shape_error(y: NDArray[Any], n_rows: int) -> ValueError:
    return ValueError(f"Expected one y for each of the {n_rows} rows, not an array of shape {quote(y.shape)}.")
