"""Cross-validation that keeps a molecule off both sides of a split."""

from collections.abc import Iterator, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection import BaseCrossValidator, GroupKFold, LeaveOneGroupOut, check_cv
from sklearn.utils import check_scalar
from sklearn.utils.parallel import Parallel, delayed

from sklearn_astrochem._tables import Array, as_pandas, check_option, find_column, take_rows
from sklearn_astrochem.atlas.placement import Placement
from sklearn_astrochem.atlas.store import as_atlas
from sklearn_astrochem.forecasts.predicting import predict_with_std
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.table.checked import read_table, standard_frame
from sklearn_astrochem.table.columns import CONDITIONS
from sklearn_astrochem.table.inventory import Inventory
from sklearn_astrochem.table.target import read_target, refuse_limit_column
from sklearn_astrochem.table.wrapping import columns_of, notation_of, refuse_frozen, with_new_places, wrapped_models

__all__ = ["FaintestSplit", "MoleculeKFold", "held_out_predictions", "molecule_groups"]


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
        Whether to assign the groups to folds at random, or so as to even out the rows.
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
        folds = GroupKFold(
            self.n_splits, shuffle=self.shuffle, random_state=self.random_state if self.shuffle else None
        )
        groups = molecule_groups(X, self.by, columns=self.columns, notation=self.notation)
        if (found := len(set(groups))) < self.n_splits:
            raise ValueError(f"Cannot make {self.n_splits} folds by {self.by}: the table has only {found}.")
        yield from folds.split(groups, groups=groups)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        return self.n_splits


class FaintestSplit(BaseCrossValidator):
    """Hold out the faintest families, to test forecasts of molecules that a survey did not reach.

    A family is as bright as its best line in any row, against the sensitivity of that row's environment.
    Each split trains on all that is brighter than its test families, so the last one trains on most.
    Give a search the estimator from `hide`, so that the test families count as never seen anywhere.
    The test rows are all detections, the bright tail of what was unseen, so a sound forecast lies below them.

    Parameters
    ----------
    n_splits : int, default=3
        The number of steps in depth.
    test_size : float, default=0.45
        The share of the families that are tested, in all splits together.
    columns : dict, optional
        Your own names for columns.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES, outside a column called ``selfies``.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from sklearn_astrochem import ColumnDensityRegressor
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> X, y = load_tmc1(return_X_y=True)
    >>> cv = FaintestSplit()
    >>> scores = cross_val_score(cv.hide(ColumnDensityRegressor(), X, y), X, y, cv=cv, scoring="neg_mean_squared_error")
    >>> bool(-scores.mean() < y.var())
    True
    """

    def __init__(
        self,
        n_splits: int = 3,
        test_size: float = 0.45,
        *,
        columns: Mapping[str, str] | None = None,
        notation: str | None = None,
    ) -> None:
        self.n_splits = n_splits
        self.test_size = test_size
        self.columns = columns
        self.notation = notation

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Yield the positions of each split's training and test rows. `groups` is not used."""
        step = self._steps(X, y)[1]
        for number in range(self.n_splits):
            yield np.flatnonzero(step < number), np.flatnonzero(step == number)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of splits."""
        return self.n_splits

    def hide(self, estimator: Any, X: Any, y: Any) -> Any:
        """Return a clone of `estimator` from whose atlas, at any depth of nesting, the test families are gone."""
        inventory, step = self._steps(X, y)
        tested = [inventory.smiles[row] for row in np.flatnonzero(step >= 0)]
        estimator = clone(estimator)
        if estimator.get_params().get("estimator", "given") is None:  # The default model has an atlas too.
            estimator.set_params(estimator=wrapped_models(estimator)[0])
        priors = {name: value for name, value in estimator.get_params().items() if name.rpartition("__")[2] == "prior"}
        return estimator.set_params(
            **{name: as_atlas(prior).without_molecules(tested) for name, prior in priors.items()}
        )

    def _steps(self, X: Any, y: Any) -> tuple[Inventory, NDArray[np.intp]]:
        """Return the split that tests each row, or -1 for a row that is always trained on."""
        check_scalar(self.n_splits, "n_splits", Integral, min_val=1)
        check_scalar(self.test_size, "test_size", Real, min_val=0, max_val=1, include_boundaries="neither")
        table = read_table(X, self.columns, self.notation)
        refuse_limit_column(X, y, self.columns)
        inventory = Inventory.of(table, read_target(y, len(table)).as_y())
        margins = pd.Series(Survey.fit("infer", inventory, Placement.fit("atlas", inventory)).margins())
        family = pd.factorize(pd.Series([one.flat for one in inventory.species], dtype=object))[0][inventory.codes]
        # A family with no line in the band, or with limits alone, has no place in the order.
        brightness = margins.where(np.isfinite(margins)).groupby(family).max().dropna().sort_values(ascending=False)
        count = round(self.test_size * len(brightness))
        if not self.n_splits <= count < len(brightness):
            raise ValueError(f"Cannot make {self.n_splits} splits from the {len(brightness)} families that have lines.")
        step = np.full(family.max() + 1, -1)
        step[brightness.index[-count:]] = np.arange(count) * self.n_splits // count
        return inventory, step[family]


def held_out_predictions(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    hide_conditions: bool = False,
    n_jobs: int | None = None,
) -> tuple[Array, Array]:
    """Predict each row, with its error bar, from a model that was fitted without it.

    A source or environment that a fold lacks counts as a new one.

    Parameters
    ----------
    estimator : regressor
        It is cloned for each fold.
    X, y
        The inventory.
    cv : int or cross-validator, optional
        A number of folds by species, five by default, or a splitter that tests no row twice.
        Under FaintestSplit, the test families count as never seen.
    groups : array-like, optional
        For the splitter. Without one, each group is left out in turn, such as each source.
    hide_conditions : bool, default=False
        Whether to hide the test rows' conditions, as they are for an undetected molecule.
    n_jobs : int, optional
        Workers for the folds.

    Returns
    -------
    mean, std : ndarray
        Both are NaN for a row that is never tested, and the standard deviation also if the model has none.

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
    if groups is not None and (cv is None or isinstance(cv, Integral)):
        cv = LeaveOneGroupOut() if cv is None else GroupKFold(int(cv))
    elif isinstance(cv, FaintestSplit):
        estimator = cv.hide(estimator, X, y)
    elif cv is None or isinstance(cv, Integral):
        cv = MoleculeKFold(5 if cv is None else int(cv), columns=columns, notation=notation_of(estimator))
    splits = list(check_cv(cv).split(X, y, groups))
    tested = np.concatenate([test for _, test in splits])
    if len(np.unique(tested)) < len(tested):
        raise ValueError("cv must not test a row twice.")
    query = X
    if hide_conditions and hasattr(X, "columns"):
        labels = (find_column(X, columns.get(name, name)) for name in CONDITIONS)
        query = X.assign(**{label: np.nan for label in labels if label is not None})
    folds = Parallel(n_jobs)(
        delayed(_fit_and_predict)(estimator, take_rows(X, train), y[train], take_rows(query, test))
        for train, test in splits
    )
    mean, std = np.full((2, len(y)), np.nan)
    mean[tested], std[tested] = np.hstack(folds)
    return mean, std


def _fit_and_predict(estimator: Any, X: Any, y: Any, query: Any) -> Array:
    model = clone(estimator).fit(X, y)
    return np.array(predict_with_std(model, with_new_places(model, query)))
