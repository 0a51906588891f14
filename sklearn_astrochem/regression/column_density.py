"""The recommended model: a Gaussian process over an inventory table."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg.blas import dtrmm
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._parallel import workers_for
from sklearn_astrochem._tables import Array
from sklearn_astrochem.features.embedding import clone_embedder, smiles_series
from sklearn_astrochem.regression.base import UncertainRegressorMixin
from sklearn_astrochem.regression.process.inference import Evidence, Posterior, fit_covariance, fit_tails
from sklearn_astrochem.regression.process.inputs import InputEncoder, Inputs
from sklearn_astrochem.regression.process.prior import check_isotope_ratios, isotope_prior, rein_in
from sklearn_astrochem.table.base import TableEstimator
from sklearn_astrochem.table.checked import CheckedTable, read_target
from sklearn_astrochem.table.columns import ERROR
from sklearn_astrochem.table.limits import DETECTION, NAMES

MAX_ROWS = 8_000
MAX_SOURCES = 50
# Kernel entries computed at a time, which bounds the memory of a prediction.
_BATCH_ENTRIES = 400_000


class ColumnDensityRegressor(UncertainRegressorMixin, TableEstimator):
    """Predict log10 column densities, with error bars, straight from an inventory table.

    A Gaussian process whose terms are sized by marginal likelihood, so it needs no tuning.
    It uses whichever of the standard columns the table has, including ``source``, ``limit``
    and ``log_column_density_error``. It fits up to 8,000 rows from up to 50 sources.

    Parameters
    ----------
    embedder : transformer, "vicgae" or None, default="vicgae"
        Gives the vectors for one of the terms; None leaves that term out.
    isotope_ratios : dict, optional
        Ratios of main to rare isotope that you know for the source, such as ``{"13C": 45}``.
        The others start from terrestrial values (68 for 13C), and D/H is learned.
    columns : dict, optional
        Your own names for columns, such as ``{"smiles": "structure", "t_rot": "Tex"}``.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES, outside a column called ``selfies``.
    n_jobs : int, optional
        Workers for predicting, which start only if there are some seconds of work.

    Attributes
    ----------
    kernel_terms_ : Series
        The scatter that each term accounts for in a typical row, in dex, largest first.
    isotope_ratios_ : DataFrame
        For each source and rare isotope: the fitted ``ratio`` of main to rare, its
        ``log_error`` in dex, and the ``prior`` ratio.
    source_correlations_ : DataFrame
        How alike the chemistries of each two sources are, from -1 to 1.
    residuals_ : DataFrame
        Each training row against the prediction from all the others, worst first, with the
        distance ``z`` in standard deviations. A limit counts only as far as it is broken.
    sites_ : Sites
        The known sources and environments.

    Examples
    --------
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> model = ColumnDensityRegressor().fit(*load_tmc1(return_X_y=True))
    >>> mean, std = model.predict(["C#CC#N", "C#C[13C]#N"], return_std=True)
    >>> float((mean[0] - mean[1]).round(1))
    1.8
    """

    fits_limits = True

    def __init__(
        self,
        embedder: Any = "vicgae",
        *,
        isotope_ratios: Mapping[str, float] | None = None,
        columns: Mapping[str, str] | None = None,
        notation: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.embedder = embedder
        self.isotope_ratios = isotope_ratios
        self.columns = columns
        self.notation = notation
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to an inventory table and its log10 column densities."""
        if np.ndim(y) and len(y) > MAX_ROWS:
            raise ValueError(
                f"ColumnDensityRegressor fits up to {MAX_ROWS} rows, not {len(y)}. For more, use "
                "make_pipeline(PhysicalFeatureUnion(), BootstrapEnsembleRegressor())."
            )
        ratios = check_isotope_ratios(self.isotope_ratios)
        table = self._training_table(X)
        y, sides, sites = read_target(y, len(table)), table.limits(), self.sites_
        if sides.all():
            raise ValueError("Every row is a limit, and at least one detection is needed.")
        if len(sites.sources) > MAX_SOURCES:
            raise ValueError(f"ColumnDensityRegressor fits up to {MAX_SOURCES} sources, not {len(sites.sources)}.")
        self.embedder_ = None
        if self.embedder is not None:
            self.embedder_ = clone_embedder(self.embedder).fit(smiles_series(table.smiles()), y)

        self._encoder = InputEncoder(table, self.inventory_, self.embedder_, ratios)
        self._train = inputs = self._encoder.inputs(table)
        source, excess = inputs.of_rows["source"], y - inputs.per_row("prior mean")
        levels = pd.Series(excess).where(sides == DETECTION).groupby(source).mean()
        self._levels = levels.fillna(levels.mean()).to_numpy()
        self._ranges = pd.Series(y - inputs.per_row("dilution")).groupby(source).agg(["min", "max"]).to_numpy().T
        evidence = Evidence(excess - self._levels[source], table.numbers(ERROR, 0) ** 2, sides)

        covariance = fit_covariance(inputs, evidence, len(sites.sources))
        posterior = Posterior.of(covariance.within(inputs), evidence)
        # Outliers are judged before the heavy tails make room for them.
        residual, std = posterior.leave_one_out(evidence)
        self._residuals = {
            "predicted": y - residual,
            "std": std,
            "z": np.where(sides * residual < 0, 0, residual / std),
        }
        self._covariance = fit_tails(covariance, inputs, posterior.values, posterior.noise)
        _, _, self._whitener, self._weights = Posterior.of(self._covariance.within(inputs), evidence)

        self._measured = {"observed": y, **({"limit": [NAMES[side] for side in sides]} if sides.any() else {})}
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict log10 column densities.

        Unknown conditions, or an unknown environment, are averaged over. The standard deviation
        is that of a new measurement, so it includes the scatter that the model cannot explain.
        """
        table = self._query_table(X, n_jobs=self.n_jobs)
        parts = list(self._parts(table))
        workers = workers_for(2 * len(table.molecules.species) + len(table) // 8, self.n_jobs)
        moments = np.empty((2, len(table)))
        jobs = (delayed(self._predict_part)(table.take(rows), return_std) for rows in parts)
        for rows, part in zip(parts, Parallel(workers)(jobs), strict=True):
            moments[:, rows] = part
        return tuple(moments) if return_std else moments[0]

    def influences(self, X: Any, top: int = 5) -> pd.DataFrame:
        """Say which rows of the inventory each prediction leans on.

        Returns
        -------
        DataFrame
            For each ``row`` of `X`, the `top` training rows by the size of their ``weight``:
            the dex by which the prediction would rise if that row were 1 dex higher.
        """
        table, found = self._query_table(X), []
        training = self.inventory_.frame().assign(**self._measured)
        for rows, inputs in self._batches(table):
            weights = self._covariance.between(inputs, self._train) @ self._whitener.T @ self._whitener
            best = np.argsort(-np.abs(weights), axis=1, kind="stable")[:, :top]
            leaned_on = training.iloc[best.ravel()].reset_index(names="training_row")
            leaned_on.insert(0, "row", np.repeat(rows, best.shape[1]))
            found.append(leaned_on.assign(weight=np.take_along_axis(weights, best, axis=1).ravel()))
        return pd.concat(found).sort_values("row", kind="stable", ignore_index=True) if found else pd.DataFrame()

    @property
    def kernel_terms_(self) -> pd.Series:  # noqa: D102
        check_is_fitted(self)
        sizes = pd.Series(
            np.sqrt(self._covariance.by_term(self._train).mean(axis=1)), self._covariance.names, name="dex"
        )
        return sizes.drop("source")[sizes > 0].sort_values(ascending=False)

    @property
    def source_correlations_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        shared = self._covariance.variances[self._covariance.names.index("family")]
        scale = np.sqrt(shared.diagonal())
        return pd.DataFrame(shared / np.outer(scale, scale), self.sites_.sources, self.sites_.sources)

    @property
    def residuals_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        return (
            self.inventory_.frame()
            .assign(**self._measured, **self._residuals)
            .sort_values("z", key=abs, ascending=False, kind="stable")
        )

    @property
    def isotope_ratios_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        records = []
        for code, source in enumerate(self.sites_.sources):
            counts = self._train.per_row("isotopes") * (self._train.of_rows["source"] == code)[:, None]
            for name, link in zip(self._encoder.isotopes, counts.T, strict=True):
                if link.any():
                    share, error = isotope_prior(name, self._encoder.isotope_ratios)
                    log_error = error * np.sqrt(1 - np.sum((self._whitener @ link) ** 2))
                    records.append((source, name, 10 ** -(share + error * link @ self._weights), log_error, 10**-share))
        ratios = pd.DataFrame(records, columns=["source", "isotope", "ratio", "log_error", "prior"]).set_index(
            "isotope"
        )
        return ratios if len(self.sites_.sources) > 1 else ratios.drop(columns="source")

    def _parts(self, table: CheckedTable) -> Iterator[NDArray[np.intp]]:
        """Split a query into parts, with the rows of a molecule together, after checking all of it."""
        self.sites_.locate(table.frame, required=False)
        order = np.argsort(table.molecules.codes, kind="stable")
        return (order[start : start + 10_000] for start in range(0, len(order), 10_000))

    def _batches(self, table: CheckedTable) -> Iterator[tuple[NDArray[np.intp], Inputs]]:
        if len(table):
            inputs, size = self._encoder.inputs(table), max(250, _BATCH_ENTRIES // len(self._train))
            for start in range(0, len(table), size):
                rows = np.arange(start, min(start + size, len(table)))
                yield rows, inputs[rows]

    def _predict_part(self, table: CheckedTable, return_std: bool) -> Array:
        moments = np.zeros((2, len(table)))
        for rows, inputs in self._batches(table):
            links = self._covariance.between(inputs, self._train)
            source, dilution = inputs.of_rows["source"], inputs.per_row("dilution")
            mean = self._levels[source] + inputs.per_row("prior mean") + links @ self._weights
            moments[0, rows] = rein_in(mean - dilution, *self._ranges[:, source]) + dilution
            if return_std:
                explained = np.square(dtrmm(1.0, self._whitener, links.T, lower=True)).sum(axis=0)
                moments[1, rows] = np.sqrt(
                    self._covariance.by_term(inputs).sum(axis=0) - explained + inputs.per_row("doubt")
                )
        return moments
