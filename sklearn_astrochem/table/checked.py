"""Check the X and y that an estimator is given."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array, as_numbers, as_pandas, find_column, refuse_rows, tidy_name
from sklearn_astrochem.catalogue.names import label_and_name
from sklearn_astrochem.molecules import Molecules, molecule_column, read_molecules
from sklearn_astrochem.table.columns import COLUMNS, CONDITIONS, Role, averaging_scales


@dataclass(frozen=True)
class CheckedTable:
    """A checked inventory table: `frame` has the standard names, and `molecules` its structures."""

    frame: pd.DataFrame
    molecules: Molecules

    def __len__(self) -> int:
        return len(self.frame)

    def take(self, rows: NDArray[np.intp]) -> CheckedTable:
        """Return some rows, by position."""
        return CheckedTable(self.frame.iloc[rows], self.molecules.take(rows))

    def readable(self) -> tuple[CheckedTable, NDArray[np.bool_]]:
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
        return averaging_scales(self.numbers)

    def smiles(self) -> NDArray[np.object_]:
        """Return each row's SMILES; all rows must be good."""
        return np.array(self.molecules.row_smiles(), dtype=object)

    def physical_frame(self) -> pd.DataFrame:
        """Return the molecules as SMILES, with their labels, places and conditions."""
        return self.frame.filter(["species", "source", "environment", *CONDITIONS]).assign(smiles=self.smiles())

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
    if isinstance(X, CheckedTable):
        return X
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


def text_column(frame: pd.DataFrame, name: str) -> NDArray[np.object_]:
    """Return a column of labels as tidy text, which is empty where it is missing or absent."""
    if name not in frame:
        return np.full(len(frame), "", dtype=object)
    codes, labels = pd.factorize(frame[name])
    # A column of whole numbers turns into floats as soon as one is missing.
    labels = [label.decode() if isinstance(label, bytes) else label for label in labels]
    texts = [f"{label:.15g}" if isinstance(label, float) else " ".join(str(label).split()) for label in labels]
    return np.array([*texts, ""], dtype=object)[codes]
