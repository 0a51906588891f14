"""Cross-validation that keeps a molecule off both sides of a split."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import BaseCrossValidator, GroupKFold, check_cv
from sklearn.utils.parallel import Parallel, delayed

from sklearn_astrochem._tables import Array, as_pandas, check_option, find_column, take_rows
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.regression.base import columns_of, notation_of, predict_with_std, refuse_frozen
from sklearn_astrochem.table.checked import standard_frame
from sklearn_astrochem.table.columns import CONDITIONS

__all__ = ["MoleculeKFold", "held_out_predictions", "molecule_groups"]


def molecule_groups(
    X: Any, by: str = "species", *, columns: Mapping[str, str] | None = None, notation: str | None = None
) -> NDArray[np.intp]:
    """Number each row's species or family, for any `groups` argument.

    Examples
    --------
    >>> molecule_groups(["CO", "OC", "[13CH3]O"], by="family")
    array([0, 0, 0])
    """
    check_option("by", by, ["species", "family"])
    molecules = read_molecules(standard_frame(X, columns, notation), notation)
    keys = [one.family if by == "family" else one for one in molecules.species]
    number = {key: position for position, key in enumerate(sorted(set(keys)))}
    return np.array([number[key] for key in keys], np.intp)[molecules.codes]


class MoleculeKFold(BaseCrossValidator):
    """K folds that keep all rows of a species, or of a family, together.

    It reads the groups from the structures in `X`, so it needs no `groups` argument.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds.
    by : {"species", "family"}, default="species"
        A family is a species with all its isotopologues.
    shuffle : bool, default=False
        Whether to deal out the groups at random, or so as to even out the rows.
    random_state : int or RandomState, optional
        Seeds the shuffle.
    columns : dict, optional
        Your own name for the molecule column, such as ``{"smiles": "structure"}``.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES, outside a column called ``selfies``.

    Examples
    --------
    >>> X = ["CO", "[13CH3]O", "C#N", "N#C"]
    >>> sorted(test.tolist() for _, test in MoleculeKFold(2, by="family").split(X))
    [[0, 1], [2, 3]]
    """

    def __init__(
        self,
        n_splits: int = 5,
        by: str = "species",
        *,
        shuffle: bool = False,
        random_state: Any = None,
        columns: Mapping[str, str] | None = None,
        notation: str | None = None,
    ) -> None:
        self.n_splits = n_splits
        self.by = by
        self.shuffle = shuffle
        self.random_state = random_state
        self.columns = columns
        self.notation = notation

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Yield the positions of each fold's training and test rows. `y` and `groups` are not used."""
        folds = GroupKFold(self.n_splits, shuffle=self.shuffle, random_state=self.random_state)
        groups = molecule_groups(X, self.by, columns=self.columns, notation=self.notation)
        if (found := len(set(groups))) < self.n_splits:
            raise ValueError(f"Cannot make {self.n_splits} folds by {self.by}: the table has only {found}.")
        yield from folds.split(groups, groups=groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits


def held_out_predictions(
    estimator: Any, X: Any, y: Any, *, cv: Any = None, hide_conditions: bool = False, n_jobs: int | None = None
) -> tuple[Array, Array]:
    """Predict each row, with its error bar, from a model that was fitted without it.

    Parameters
    ----------
    estimator : regressor
        It is cloned for each fold.
    X, y
        The inventory.
    cv : int or cross-validator, optional
        A number of folds by species, five by default, or a splitter that tests each row once.
    hide_conditions : bool, default=False
        Whether to hide the test rows' conditions, as they are for an undetected molecule.
    n_jobs : int, optional
        Workers for the folds.

    Returns
    -------
    mean, std : ndarray
        The standard deviation is NaN if the model has none.

    Examples
    --------
    >>> from sklearn_astrochem import ColumnDensityRegressor
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> X, y = load_tmc1(return_X_y=True)
    >>> mean, std = held_out_predictions(ColumnDensityRegressor(), X, y)
    >>> bool(((mean - y) ** 2).mean() < y.var())
    True
    """
    refuse_frozen(estimator)
    X, y, columns = as_pandas(X), np.asarray(y), columns_of(estimator)
    if cv is None or isinstance(cv, Integral):
        cv = MoleculeKFold(5 if cv is None else int(cv), columns=columns, notation=notation_of(estimator))
    splits = list(check_cv(cv).split(X, y))
    tested = np.concatenate([test for _, test in splits])
    if not np.array_equal(np.sort(tested), np.arange(len(y))):
        raise ValueError("cv must test each row exactly once.")
    query = X
    if hide_conditions and hasattr(X, "columns"):
        labels = (find_column(X, columns.get(name, name)) for name in CONDITIONS)
        query = X.assign(**{label: np.nan for label in labels if label is not None})
    folds = Parallel(n_jobs)(
        delayed(_fit_and_predict)(estimator, take_rows(X, train), y[train], take_rows(query, test))
        for train, test in splits
    )
    mean, std = np.hstack(folds)[:, np.argsort(tested)]
    return mean, std


def _fit_and_predict(estimator: Any, X: Any, y: Any, query: Any) -> Array:
    return np.array(predict_with_std(clone(estimator).fit(X, y), query))
