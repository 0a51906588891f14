"""The paper's ensemble: one regressor, fitted on many bootstrap samples."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from scipy import sparse
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import r2_score
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_array, check_consistent_length, check_scalar, gen_batches, get_tags
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data
from tqdm import tqdm

from sklearn_astrochem._tables import Array, as_pandas, check_option, holds_text, take_rows
from sklearn_astrochem.ensemble.calibration import MIN_ROWS, Calibration
from sklearn_astrochem.ensemble.known_species import KnownSpecies
from sklearn_astrochem.ensemble.members import Sample, check_weights, draw_samples, first_twins, fit_member
from sklearn_astrochem.forecasts.predicting import UncertainRegressorMixin
from sklearn_astrochem.molecules.descriptors import compositions
from sklearn_astrochem.table.base import TableEstimator, all_or_nothing, draw_seed, record_columns
from sklearn_astrochem.table.checked import read_table
from sklearn_astrochem.table.inventory import Inventory
from sklearn_astrochem.table.limits import DETECTION
from sklearn_astrochem.table.saving import SavedEstimator
from sklearn_astrochem.table.target import Target, refuse_limit_column, refuse_linear, sides_of, without_sides
from sklearn_astrochem.table.wrapping import (
    columns_of,
    notation_of,
    refuse_frozen,
    table_reader,
)

_BATCH_ROWS = 50_000
_SPECIES_MEMBERS = 15


class BootstrapEnsembleRegressor(UncertainRegressorMixin, MetaEstimatorMixin, SavedEstimator):
    """Average a regressor over bootstrap samples, with calibrated error bars.

    This is bagging (Breiman 1996), as Scolati et al. (2023) use it, with a variance fitted to the out-of-bag errors.

    Parameters
    ----------
    estimator : regressor or Pipeline, optional
        By default GradientBoostingRegressor. Frames reach it as frames.
    n_estimators : int, default=50
        The number of members.
    max_samples : int or float, default=1.0
        The size of each sample, as a count or as a multiple of the rows. It may exceed them.
    target_noise : float, default=0.0
        Gaussian noise added to each drawn target, in dex. The paper's authors use 0.5.
    uncertainty : {"calibrated", "spread"}, default="calibrated"
        ``"spread"`` is the paper's standard deviation between members, which is much too small.
        ``"calibrated"`` adds what the out-of-bag errors call for, and more for unfamiliar rows.
        If species have several rows, a few more fits without whole species calibrate the error bars of new ones.
    n_jobs : int, optional
        Workers for fitting members, and for predicting many rows.
    verbose : bool, default=False
        Whether to show a progress bar.
    random_state : int or RandomState, optional
        Seeds the samples, the noise and the members.

    Attributes
    ----------
    estimators_ : list
        The fitted members.
    estimators_samples_ : list of ndarray
        The rows that each member drew.
    oob_prediction_ : ndarray
        Each row's mean over the members that never saw it; NaN if there are none.
    oob_score_ : float
        The R² of those predictions.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.linear_model import Ridge
    >>> X, y = make_friedman1(random_state=0)
    >>> model = BootstrapEnsembleRegressor(Ridge(), random_state=0).fit(X, y)
    >>> mean, std = model.predict([X[0], X[0] + 5], return_std=True)
    >>> bool(std[1] > std[0])
    True
    """

    def __init__(
        self,
        estimator: Any = None,
        n_estimators: int = 50,
        *,
        max_samples: float = 1.0,
        target_noise: float = 0.0,
        uncertainty: str = "calibrated",
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.target_noise = target_noise
        self.uncertainty = uncertainty
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    @all_or_nothing
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit the members and calibrate the error bars.

        Parameters
        ----------
        X, y
            Whatever the estimator takes, and log10 column densities.
        sample_weight : array-like, optional
            Rows are drawn in proportion to these.
        groups : array-like, optional
            Rows with one label are drawn together, so that the calibration is for unseen groups.
        """
        check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1)
        check_scalar(self.max_samples, "max_samples", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.target_noise, "target_noise", Real, min_val=0)
        check_option("uncertainty", self.uncertainty, ["calibrated", "spread"])
        refuse_frozen(self._base())
        values = validate_data(self, y=without_sides(y), y_numeric=True).astype(float)
        target = Target(values, sides_of(y))
        y, is_detection = target.as_y(), target.sides == DETECTION
        X = self._input(X, reset=True)
        check_consistent_length(X, y, groups)
        refuse_linear(values, 1e8)
        refuse_limit_column(X, y, columns_of(self._base()))
        weights = check_weights(sample_weight, len(y))
        is_grouped = groups is not None
        groups = np.arange(len(y)) if groups is None else pd.factorize(column_or_1d(groups), use_na_sentinel=False)[0]

        self.inventory_ = None
        if table_reader(self._base()) is not None:
            table = read_table(X, columns_of(self._base()), notation_of(self._base()), errors="nan")
            self.inventory_ = None if table.molecules.problems else Inventory.of(table, y)

        rng = np.random.default_rng(draw_seed(self.random_state))
        size = self.max_samples if isinstance(self.max_samples, Integral) else self.max_samples * len(y)
        sites = np.zeros(0, np.intp) if self.inventory_ is None else self.inventory_.site
        samples = draw_samples(self.n_estimators, float(size), weights, groups, sites, rng)
        twins = first_twins(X, values)
        jobs = (
            delayed(fit_member)(self._base(), X, target, sample, twins, self.target_noise, check_parameters=i == 0)
            for i, sample in enumerate(samples)
        )
        with _rows_numbered_by(lambda: clone(self._base()).fit(X, y)):
            running = Parallel(self.n_jobs, return_as="generator" if self.verbose else "list")(jobs)
            fitted = list(tqdm(running, "Fitting members", len(samples), disable=not self.verbose))
        self.estimators_, predictions = map(list, zip(*fitted, strict=True))
        self.estimators_samples_ = [np.repeat(np.arange(len(y)), sample.counts) for sample in samples]

        unseen = _out_of_bag(samples, predictions, len(y))
        self.oob_prediction_ = unseen["mean"].to_numpy()
        scored = np.isfinite(self.oob_prediction_) & is_detection & (weights > 0)
        self.oob_score_, self._calibration = np.nan, None
        self._new_species: tuple[KnownSpecies, Calibration] | None = None
        if scored.sum() >= MIN_ROWS:
            self.oob_score_ = float(
                r2_score(values[scored], self.oob_prediction_[scored], sample_weight=weights[scored])
            )
            errors = np.where(scored, values - self.oob_prediction_, np.nan)
            spread = unseen["std"].to_numpy()
            self._calibration = Calibration.fit(errors, spread, weights, self._features(X), groups, rng)
            if not is_grouped and self.uncertainty == "calibrated":
                self._calibrate_new_species(X, target, np.where(is_detection, weights, 0), sites, rng)
        return self

    def _calibrate_new_species(
        self, X: Any, target: Target, weights: Array, sites: Any, rng: np.random.Generator
    ) -> None:
        """Leave whole species out, since where each has several rows, out-of-bag rows say little about new ones."""
        features, y = self._features(X), target.values
        known = KnownSpecies.of(features) if self.inventory_ is None else KnownSpecies.of_table(self.inventory_)
        if known is None:
            return
        count = min(self.n_estimators, _SPECIES_MEMBERS)
        samples = draw_samples(count, len(y), np.where(weights > 0, weights, weights.mean()), known.codes, sites, rng)
        fitted = Parallel(self.n_jobs)(
            delayed(fit_member)(self._base(), X, target, sample, np.arange(len(y)), 0, check_parameters=False)
            for sample in samples
        )
        unseen = _out_of_bag(samples, [one for _, one in fitted], len(y))
        errors, spread = np.where(weights > 0, y - unseen["mean"], np.nan), unseen["std"].to_numpy()
        if np.isfinite(errors).sum() >= MIN_ROWS:
            self._new_species = known, Calibration.fit(errors, spread, weights, features, known.codes, rng)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the members' mean, and with `return_std` also its standard deviation."""
        check_is_fitted(self)
        X = self._input(X, reset=False)
        calibrate = return_std and self.uncertainty == "calibrated"
        if calibrate and self._calibration is None:
            raise ValueError(
                f"Error bars need at least {MIN_ROWS} out-of-bag rows. Add rows or members, or lower max_samples."
            )
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        if n_rows <= _BATCH_ROWS:
            mean, std = self._predict_batch(X, calibrate)
        else:
            size = min(_BATCH_ROWS, -(-n_rows // effective_n_jobs(self.n_jobs)))
            batches = (take_rows(X, np.arange(batch.start, batch.stop)) for batch in gen_batches(n_rows, size))
            jobs = (delayed(self._predict_batch)(batch, calibrate) for batch in batches)
            with _rows_numbered_by(lambda: self.estimators_[0].predict(X)):
                mean, std = np.hstack(Parallel(self.n_jobs)(jobs))
        return (mean, std) if return_std else mean

    def predict_members(self, X: Any) -> Array:
        """Return each member's predictions, with shape (rows, members)."""
        check_is_fitted(self)
        return self._members(self._input(X, reset=False))

    def wrapped_models(self) -> list[Any]:
        """Return the first member, or before fitting the base estimator."""
        return getattr(self, "estimators_", [self._base()])[:1]

    def _members(self, X: Any) -> Array:
        return np.column_stack([member.predict(X) for member in self.estimators_]).astype(float)

    def _predict_batch(self, X: Any, calibrate: bool) -> Array:
        members = self._members(X)
        variance = members.var(axis=1)
        if calibrate and self._calibration is not None:
            features = self._features(X)
            added = self._calibration.variance(features)
            if self._new_species:
                known, calibration = self._new_species
                is_new = known.lacks(features if self.inventory_ is None else self._species(X))
                added = np.where(is_new, calibration.variance(features), added)
            variance += added
        moments = np.array([members.mean(axis=1), np.sqrt(variance)])
        if not (sparse.issparse(X) or holds_text(X)) and X.shape[1] > 1:
            # A row with no feature at all is an unread molecule, though some trees would give it a value.
            moments[:, np.asarray(pd.isna(X)).all(axis=1)] = np.nan
        return moments

    def _species(self, X: Any) -> list[Any]:
        reader = table_reader(self.estimators_[0])
        molecules = read_table(X, reader.columns, fitted_notation=reader.notation_, errors="nan").molecules
        return [molecules.species[code] if code >= 0 else None for code in molecules.codes]

    def _base(self) -> Any:
        return GradientBoostingRegressor() if self.estimator is None else self.estimator

    def _input(self, X: Any, *, reset: bool) -> Any:
        """Make `X` indexable. Checking a table's columns is left to the members, as a query may lack some."""
        X = as_pandas(X)
        if isinstance(X, str):
            raise ValueError(f"Expected a collection of rows, not one string. Put it in a list: [{X!r}].")
        if not isinstance(X, pd.DataFrame | pd.Series) and not sparse.issparse(X):
            X = np.asarray(X)
        if holds_text(X):
            if reset:
                record_columns(self, X)
            return X
        validate_data(self, X, reset=reset, accept_sparse=True, ensure_all_finite=False)
        return X.tocsr() if sparse.issparse(X) else X

    def _features(self, X: Any) -> Any:
        """Return the numbers in which novelty is measured, or None if there are none to be had."""
        member = self.estimators_[0]
        while holds_text(X) and isinstance(member, Pipeline):
            X, member = member[:-1].transform(X) if len(member) > 1 else X, member[-1]
        if not holds_text(X):
            return check_array(X, accept_sparse="csr", dtype=float, ensure_all_finite=False)
        if not isinstance(member, TableEstimator):
            return None
        molecules = read_table(X, member.columns, fitted_notation=member.notation_).molecules
        return molecules.spread(compositions(molecules.species))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._base()).input_tags
        return tags


def _out_of_bag(samples: list[Sample], predictions: list[Array], n_rows: int) -> pd.DataFrame:
    """Return each row's mean and standard deviation over the members that never saw it."""
    rows = np.concatenate([sample.out_of_bag for sample in samples])
    found = pd.Series(np.concatenate(predictions)).groupby(rows).agg(["mean", "std"]).reindex(range(n_rows))
    return found.assign(std=found["std"].fillna(found["std"].mean()).fillna(0))


@contextmanager
def _rows_numbered_by(whole: Callable[[], object]) -> Iterator[None]:
    """If work on some of the rows fails, try it on all, so that the error counts rows as the user does."""
    try:
        yield
    except ValueError:
        try:
            whole()
        except ValueError as error:
            raise error from None
        raise
