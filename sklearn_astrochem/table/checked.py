"""Check the X and y that an estimator is given."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array, as_pandas, find_column, quote, refuse_rows, tidy_name
from sklearn_astrochem.catalogue.names import label_and_name
from sklearn_astrochem.molecules import Molecules, molecule_column, read_molecules
from sklearn_astrochem.table.columns import COLUMNS, CONDITIONS, Role
from sklearn_astrochem.table.limits import NAMES, limit_sides, limits_in

MAX_LOG_COLUMN_DENSITY = 30


@dataclass(frozen=True)
class CheckedTable:
    """A checked inventory table: `frame` has the standard names, and `molecules` its structures."""

    frame: pd.DataFrame
    molecules: Molecules

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: NDArray[np.intp]) -> "CheckedTable":
        """Return some rows, by position."""
        return CheckedTable(self.frame.iloc[rows], self.molecules.take(rows))

    def readable(self) -> tuple["CheckedTable", NDArray[np.bool_]]:
        """Return the rows whose molecule could be read, and which those are."""
        good = self.molecules.codes >= 0
        return self if good.all() else self.take(np.flatnonzero(good)), good

    def numbers(self, name: str, default: float = np.nan) -> Array:
        """Return a numeric column, with `default` where it is unknown or absent."""
        if name not in self.frame:
            return np.full(len(self), default, float)
        return self.frame[name].fillna(default).to_numpy(float)

    def conditions(self) -> Array:
        """Return log temperature, velocity and log line width: the scales on which they are averaged."""
        return np.column_stack(
            [
                np.log10(self.numbers(name)) if COLUMNS[name].is_logarithmic else self.numbers(name)
                for name in CONDITIONS
            ]
        )

    def limits(self) -> NDArray[np.int_]:
        """Return each row's side: UPPER, DETECTION or LOWER."""
        return limits_in(self.frame)

    def smiles(self) -> NDArray[np.object_]:
        """Return each row's SMILES; all rows must be good."""
        return np.array(self.molecules.row_smiles(), dtype=object)

    def physical_frame(self) -> pd.DataFrame:
        """Return the molecules as SMILES, with their labels, places, limits and conditions."""
        return self.frame.filter(["species", "source", "environment", "limit", *CONDITIONS]).assign(
            smiles=self.smiles()
        )

    def labels(self) -> NDArray[np.object_]:
        """Return each row's label, or else the catalogue's."""
        labels = text_column(self.frame, "species")
        for row in np.flatnonzero(labels == ""):
            labels[row] = label_and_name(self.molecules.species[self.molecules.codes[row]])[0]
        return labels


def read_table(
    X: Any,
    columns: Mapping[str, str] | None = None,
    notation: str | None = None,
    *,
    fitted_notation: str = "smiles",
    errors: str = "raise",
    n_jobs: int | None = None,
) -> CheckedTable:
    """Check an estimator's `X`, which may also be a bare collection of molecules."""
    frame = standard_frame(X, columns, notation, fitted_notation)
    for name, column in COLUMNS.items():
        if name in frame and column.is_allowed:
            frame[name] = values = as_numbers(frame[name], name)
            refuse_rows(column.forbids(values), values, f"Impossible values in {name}.", column.fault)
    return CheckedTable(frame, read_molecules(frame, notation, errors=errors, n_jobs=n_jobs))


def standard_frame(
    X: Any, columns: Mapping[str, str] | None = None, notation: str | None = None, fitted_notation: str = "smiles"
) -> pd.DataFrame:
    """Return a copy of `X` as a frame whose known columns have their standard names."""
    X, columns = as_pandas(X), dict(columns or {})
    if unknown := set(columns) - set(COLUMNS):
        raise ValueError(f"columns maps standard names to yours, but {sorted(unknown)} are not among {list(COLUMNS)}.")
    if isinstance(X, pd.DataFrame):
        found = {name: find_column(X, columns.get(name, name)) for name in sorted(COLUMNS, key=columns.__contains__)}
        names = {label: name for name, label in found.items() if label is not None}
        displaced = [name for name in names.values() if name in X and name not in names]
        X = X.drop(columns=displaced).rename(columns=names)
        if "limit" in columns and "limit" in X:
            # A header of the user's own may ask a question, as "detected" does.
            X["limit"] = [NAMES[side] for side in limit_sides(X["limit"], columns["limit"])]
        if X.shape[1] != 1 or names:
            molecule_column(X, notation)
            return X
    values, notation = molecule_column(X, notation, fitted_notation)
    return values.to_frame(notation)


def check_named_columns(X: Any, columns: Mapping[str, str] | None) -> None:
    """Refuse a training table that lacks a column which the user named."""
    X = as_pandas(X)
    for name, label in (columns or {}).items():
        if not isinstance(X, pd.DataFrame) or find_column(X, label) is None:
            raise ValueError(f"columns gives {label!r} for {name}, but the table has no such column.")


def refuse_near_names(frame: pd.DataFrame, fitted: Sequence[str]) -> None:
    """Refuse a query that has a column such as Trot or env, but not the fitted column which that would stand for."""
    for name in (name for name in fitted if name in COLUMNS and name not in frame):
        if COLUMNS[name].role in (Role.PLACE, Role.CONDITION, Role.STATE):
            pattern = "|".join([tidy_name(name), *COLUMNS[name].headers])
            for label in (label for label in frame.columns if label not in fitted):
                if re.fullmatch(pattern, tidy_name(str(label).partition("(")[0])):
                    raise ValueError(
                        f"The model was fitted with {name}, and would ignore {label!r}. Rename that column."
                    )


def as_numbers(values: Any, name: str) -> Array:
    """Convert a column to floats, with NaN for missing values, or name the rows that are not numbers."""
    values = pd.Series(values)
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    bad = np.isinf(numbers) | (np.isnan(numbers) & values.notna().to_numpy())
    refuse_rows(bad, values, f"Cannot read {name}.", "is not a finite number")
    return numbers


def text_column(frame: pd.DataFrame, name: str) -> NDArray[np.object_]:
    """Return a column of labels as tidy text, which is empty where it is missing or absent."""
    if name not in frame:
        return np.full(len(frame), "", dtype=object)
    codes, labels = pd.factorize(frame[name])
    # A column of whole numbers turns into floats as soon as one is missing.
    labels = [label.decode() if isinstance(label, bytes) else label for label in labels]
    texts = [f"{label:.15g}" if isinstance(label, float) else " ".join(str(label).split()) for label in labels]
    return np.array([*texts, ""], dtype=object)[codes]


def read_target(y: Any, n_rows: int) -> Array:
    """Check that `y` holds one log10 column density for each row."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    array = np.asarray(y)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise _shape_error(array, n_rows)
    values = as_numbers(array.ravel(), "y")
    refuse_rows(np.isnan(values), values, "Every row needs a column density.", "is missing")
    refuse_linear(values, MAX_LOG_COLUMN_DENSITY)
    if n_rows and ((values > 0) & (values < 1e-3)).all():
        raise ValueError("y looks like linear abundances, but must be log10 of the column density in cm^-2.")
    return values


def refuse_bad_target(y: Any, n_rows: int) -> None:
    """Refuse what no later step of a Pipeline could fit, before a transformer changes and leaves that step behind."""
    if y is None:
        return
    values = np.asarray(y)
    if values.shape[:1] != (n_rows,):
        raise _shape_error(values, n_rows)
    if values.dtype.kind == "f" and values.ndim == 1:
        refuse_rows(
            ~np.isfinite(values), values, "Every row needs a column density.", "is missing or not a finite number"
        )


def _shape_error(y: NDArray[Any], n_rows: int) -> ValueError:
    return ValueError(f"Expected one y for each of the {n_rows} rows, not an array of shape {quote(y.shape)}.")


def refuse_linear(y: Array, most: float) -> None:
    """Refuse targets so large that they must be linear column densities."""
    refuse_rows(y > most, y, "y must be log10 of the column density: pass np.log10(y).", "looks linear")
