"""The one reader for every collection of molecules that the package takes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from rdkit import Chem

from sklearn_astrochem._tables import as_pandas, check_option, find_column, quote, row_error
from sklearn_astrochem.molecules.identity import identify_all
from sklearn_astrochem.molecules.parsing import NOTATIONS, parse, quiet_rdkit
from sklearn_astrochem.molecules.species import Species

_LABEL_HEADERS = ("species", "formula", "molecule", "molecules", "mol", "label", "name")
# Text with a bond or a square bracket is SMILES.
_MAY_BE_A_LABEL = r"[^=#\[\]]*"


@dataclass(frozen=True)
class Molecules:
    """Rows of molecules, with each distinct species held once.

    Attributes
    ----------
    values : pandas.Series
        The input as given, with its index and name.
    notation : str
        How its strings were read.
    species : list of Species
        The distinct species, in order of first appearance.
    codes : ndarray of int
        Each row's position in `species`, or -1 for a bad row.
    problems : dict
        The cause for each bad row, by position.

    Examples
    --------
    >>> read_molecules(["CC#N", "O", "N#CC"]).codes
    array([0, 1, 0])
    """

    values: pd.Series
    notation: str
    species: list[Species]
    codes: NDArray[np.intp]
    problems: dict[int, str]

    def __len__(self) -> int:
        return len(self.codes)

    def per_row(self) -> list[Species]:
        """Return each row's species; all rows must be good."""
        return [self.species[code] for code in self.codes]

    def spread(self, values: NDArray[Any]) -> NDArray[Any]:
        """Repeat one row of `values` a species into one a row, with NaN for bad rows."""
        if self.problems:
            values = np.concatenate([values, np.full((1, *values.shape[1:]), np.nan, values.dtype)])
        return values[self.codes]

    def smiles(self) -> list[str]:
        """Return SMILES for each distinct species, as its first row wrote it if that was SMILES."""
        codes, first = np.unique(self.codes, return_index=True)
        return self.take(first[codes >= 0]).row_smiles()

    def row_smiles(self) -> list[str]:
        """Return SMILES for each row, as written if it was SMILES; all rows must be good."""
        with quiet_rdkit():
            return [
                value.strip()
                if isinstance(value, str) and self.notation == "smiles"
                else Chem.MolToSmiles(parse(value, self.notation))
                for value in self.values.tolist()
            ]

    def take(self, rows: NDArray[np.intp]) -> Molecules:
        """Return some good rows, by position."""
        codes, used = pd.factorize(self.codes[rows])
        return Molecules(self.values.iloc[rows], self.notation, [self.species[code] for code in used], codes, {})


def read_molecules(
    X: Any, notation: str | None = None, *, default: str = "smiles", errors: str = "raise", n_jobs: int | None = None
) -> Molecules:
    """Read and identify molecules, never dropping a row.

    Parameters
    ----------
    X : list, array, Series or DataFrame
        SMILES, SELFIES or RDKit molecules. A frame has one column, or one called
        ``smiles`` or ``selfies``.
    notation : {"smiles", "selfies"}, optional
        By default the column's name, if that is ``smiles`` or ``selfies``.
    default : {"smiles", "selfies"}, default="smiles"
        The notation if neither of those gives one.
    errors : {"raise", "nan"}, default="raise"
        Whether bad rows raise one ValueError, or get the code -1.
    n_jobs : int, optional
        Workers for large inputs.

    Returns
    -------
    Molecules
    """
    check_option("errors", errors, ["raise", "nan"])
    values, notation = molecule_column(X, notation, default)
    items = values.tolist()
    outcomes = identify_all(items, notation, n_jobs)
    problems = {row: outcome for row, outcome in enumerate(outcomes) if isinstance(outcome, str)}
    if problems and errors == "raise":
        raise row_error(
            f"Cannot read {len(problems)} of {len(items)} molecules as {notation.upper()} (rows count from 0).",
            ((row, items[row], cause) for row, cause in problems.items()),
        )
    species: dict[Species, int] = {}
    codes = [-1 if isinstance(outcome, str) else species.setdefault(outcome, len(species)) for outcome in outcomes]
    return Molecules(values, notation, list(species), np.array(codes, np.intp), problems)


def molecule_column(X: Any, notation: str | None = None, default: str = "smiles") -> tuple[pd.Series, str]:
    """Return the molecules in `X` as a Series, and the notation that they are in."""
    check_option("notation", notation, [None, *NOTATIONS])
    X = as_pandas(X)
    if isinstance(X, str | bytes | Chem.Mol):
        raise ValueError(f"Expected a collection of molecules, not one. Put it in a list: [{quote(X)}].")
    if isinstance(X, pd.DataFrame):
        X = X[_molecule_label(X, notation)]
    elif not isinstance(X, pd.Series):
        array = np.asarray(X, dtype=object)
        if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
            received = f"an array of shape {array.shape}" if array.ndim else type(X).__name__
            raise ValueError(f"Expected a list, array, Series or one column of molecules, not {received}.")
        X = pd.Series(array.ravel(), dtype=object)
    if X.dtype == object and any(isinstance(item, bytes) for item in X.to_numpy()[:100]):
        X = X.map(lambda item: item.decode(errors="replace") if isinstance(item, bytes) else item)
    named = str(X.name).strip().lower()
    if named in _LABEL_HEADERS and not notation and len(X) and X.astype(str).str.fullmatch(_MAY_BE_A_LABEL).all():
        raise ValueError(
            f"The column {X.name!r} may hold labels, and as SMILES, CO is methanol. If they are SMILES, call it "
            "'smiles'. Otherwise get their structures from resolve_labels or read_inventory."
        )
    if notation and named in NOTATIONS and named != notation:
        raise ValueError(f"notation={notation!r} contradicts the column's name, {X.name!r}.")
    return X, notation or (named if named in NOTATIONS else default)


def _molecule_label(frame: pd.DataFrame, notation: str | None) -> Any:
    for name in [notation] if notation else NOTATIONS:
        if (label := find_column(frame, name)) is not None:
            return label
    if frame.shape[1] == 1 and str(frame.columns[0]).strip().lower() not in ("species", "formula"):
        return frame.columns[0]
    raise ValueError(
        f"Expected a column of structures called {notation or 'smiles'!r}, but the columns are "
        f"{quote(list(frame.columns), 200)}. Labels cannot stand in, since as SMILES, CO is methanol. "
        "Get their structures from resolve_labels or read_inventory."
    )
