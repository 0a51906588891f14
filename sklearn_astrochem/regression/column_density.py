"""The recommended model: a Gaussian process over an inventory table, informed by other sources and by its survey."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.dilution import isotope_prior
from sklearn_astrochem.features.embedding import FamilyEmbedder, clone_embedder, smiles_series
from sklearn_astrochem.forecasts.distribution import Forecast
from sklearn_astrochem.forecasts.predicting import UncertainRegressorMixin
from sklearn_astrochem.regression.process import InventoryProcess, refuse_many_rows, refuse_unfit
from sklearn_astrochem.table.base import TableEstimator, all_or_nothing, answers_probes
from sklearn_astrochem.table.checked import read_table, read_target
from sklearn_astrochem.table.limits import NAMES

MAX_JOINT_ROWS = 5_000


class ColumnDensityRegressor(UncertainRegressorMixin, TableEstimator):
    """Predict log10 column densities, with error bars, straight from an inventory table.

    A Gaussian process whose terms are sized by marginal likelihood, so it needs no tuning. It starts from
    the sources in the atlas that resemble yours, and knows that a molecule which nobody has seen is fainter
    than the table's faint edge. It uses whichever of the standard columns the table has, including ``source``,
    ``limit`` and ``log_column_density_error``. It fits up to 8,000 rows from up to 50 sources.

    Parameters
    ----------
    embedder : transformer or "vicgae", optional
        Gives the vectors for one more term.
    prior : Atlas, "atlas" or None, default="atlas"
        What other sources hold, as from `load_atlas`. None leaves it out.
    survey : Observation, "infer" or None, default="infer"
        What the table's survey could have seen. By default that is inferred for each environment from its
        faintest detections; None bounds nothing.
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
    resemblance_ : DataFrame
        The ``weight`` of each ``atlas_source`` in the prior, largest first. A copy of your table is left out.
    surveys_ : dict
        The Observation, given or inferred, of each environment; None where there are too few detections.
    kernel_terms_ : Series
        The scatter that each term accounts for in a typical row, in dex, largest first.
    isotope_ratios_ : DataFrame
        For each source and rare isotope: the fitted ``ratio`` of main to rare, its
        ``log_error`` in dex, and the ``prior`` ratio.
    source_correlations_ : DataFrame
        How alike the chemistries of each two of the table's sources are, from -1 to 1.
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
        embedder: Any = None,
        *,
        prior: Any = "atlas",
        survey: Any = "infer",
        isotope_ratios: Mapping[str, float] | None = None,
        columns: Mapping[str, str] | None = None,
        notation: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.embedder = embedder
        self.prior = prior
        self.survey = survey
        self.isotope_ratios = isotope_ratios
        self.columns = columns
        self.notation = notation
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        """Fit to an inventory table and its log10 column densities."""
        refuse_many_rows(y)
        table = self._training_table(X, y)
        y = read_target(y, len(table))
        refuse_unfit(table, self.inventory_)
        self.embedder_ = None
        if self.embedder is not None:
            self.embedder_ = clone_embedder(self.embedder).fit(smiles_series(table.smiles()), y)
        self._process = InventoryProcess.fit(
            table,
            self.inventory_,
            prior=self.prior,
            survey=self.survey,
            isotope_ratios=self.isotope_ratios,
            embedder=None if self.embedder_ is None else FamilyEmbedder(self.embedder_),
        )
        self.survey_ = self._process.survey
        return self

    @answers_probes
    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Any:
        """Predict log10 column densities, and with them their standard deviations or their covariance.

        Unknown conditions, or an unknown environment, are averaged over. The standard deviation
        is that of a new measurement, so it includes the scatter that the model cannot explain.
        """
        if return_std and return_cov:
            raise ValueError("Ask for return_std or return_cov, but not both.")
        table = self._query_table(X, n_jobs=self.n_jobs)
        if return_cov and len(table) > MAX_JOINT_ROWS:
            raise ValueError(f"A covariance has up to {MAX_JOINT_ROWS} rows, not {len(table)}.")
        forecast = self._process.forecast(table, self.n_jobs)
        if return_cov:
            return forecast.mean, self._process.covariance(table, forecast)
        return (forecast.mean, forecast.std) if return_std else forecast.mean

    def forecast(self, X: Any) -> Forecast:
        """Return the whole distribution of each prediction, which the survey's limit skews."""
        table = self._query_table(X, n_jobs=self.n_jobs)
        return self._process.forecast(table, self.n_jobs)

    def predict_ratio(self, numerator: Any, denominator: Any) -> tuple[Array, Array]:
        """Predict log10 of the ratio of each row of one table to that row of another, with its standard deviation.

        What the two share, such as the level of the source, cancels.

        Examples
        --------
        >>> from sklearn_astrochem.datasets import load_tmc1
        >>> model = ColumnDensityRegressor().fit(*load_tmc1(return_X_y=True))
        >>> ratio, std = model.predict_ratio(["c1ccncc1"], ["c1cc[15n]cc1"])
        >>> bool(std[0] < model.predict(["c1ccncc1"], return_std=True)[1][0])
        True
        """
        tables = [self._query_table(one) for one in (numerator, denominator)]
        if len(tables[0]) != len(tables[1]):
            raise ValueError(
                f"A ratio needs as many numerators as denominators, not {len(tables[0])} and {len(tables[1])}."
            )
        frames = [one.frame.drop(columns="selfies", errors="ignore").assign(smiles=one.smiles()) for one in tables]
        ratios, variances = np.empty((2, len(tables[0])))
        for start in range(0, len(ratios), 250):
            rows = slice(start, start + 250)
            both = read_table(pd.concat([frame.iloc[rows] for frame in frames]))
            forecast = self._process.forecast(both)
            difference = np.kron([1, -1], np.eye(len(both) // 2))
            ratios[rows] = difference @ forecast.mean
            variances[rows] = (difference @ self._process.covariance(both, forecast) * difference).sum(axis=1)
        return ratios, np.sqrt(variances.clip(0))

    def contributions(self, X: Any) -> pd.DataFrame:
        """Split each prediction, in dex, into what moved it.

        Returns
        -------
        DataFrame
            A row for each of `X`, whose columns add up to the prediction: the ``level`` of the source and
            environment, the ``atlas``, chemical ``trends``, the nearest detections (``neighbours``), ``isotopes``,
            physical ``conditions``, and the ``survey``'s limit.
        """
        table = self._query_table(X)
        return self._process.contributions(table)

    def influences(self, X: Any, top: int = 5) -> pd.DataFrame:
        """Say which rows of the inventory each prediction leans on.

        Returns
        -------
        DataFrame
            For each ``row`` of `X`, the `top` training rows by the size of their ``weight``: the dex
            by which the prediction, before the survey's limit, would rise if that row were 1 dex higher.
        """
        rows, weights = self.heaviest_rows(X, top, signed=False)
        leaned_on = self._training_frame().iloc[rows.ravel()].reset_index(names="training_row")
        leaned_on.insert(0, "row", np.repeat(np.arange(len(rows)), rows.shape[1]))
        return leaned_on.assign(weight=weights.ravel())

    def heaviest_rows(self, X: Any, top: int, *, signed: bool = True) -> tuple[NDArray[np.intp], Array]:
        """Return `influences` as arrays of training rows and weights. If `signed`, only detections that pull count."""
        table = self._query_table(X)
        return self._process.heaviest_rows(table, top, signed=signed)

    @property
    def resemblance_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        return self.survey_.context.frame(self.sites_.sources)

    @property
    def surveys_(self) -> dict[str, Any]:  # noqa: D102
        check_is_fitted(self)
        return {name: self.survey_.observation(site) for site, name in enumerate(self.sites_.names)}

    @property
    def kernel_terms_(self) -> pd.Series:  # noqa: D102
        check_is_fitted(self)
        covariance = self._process.posterior.covariance
        sizes = pd.Series(
            np.sqrt(covariance.by_term(self._process.posterior.train).mean(axis=1)), covariance.names, name="dex"
        )
        return sizes.drop("source")[sizes > 0].sort_values(ascending=False)

    @property
    def source_correlations_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        covariance = self._process.posterior.covariance
        shared = covariance.variances[covariance.names.index("family"), :-1, :-1]
        scale = np.sqrt(shared.diagonal())
        return pd.DataFrame(shared / np.outer(scale, scale), self.sites_.sources, self.sites_.sources)

    @property
    def residuals_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        residual, std = self._process.posterior.residuals, self._process.posterior.residual_stds
        z = np.where(self.inventory_.sides * residual < 0, 0, residual / std)
        table = self._training_frame().assign(predicted=self.inventory_.values - residual, std=std, z=z)
        return table.sort_values("z", key=abs, ascending=False, kind="stable")

    @property
    def isotope_ratios_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        posterior, records = self._process.posterior, []
        rows = posterior.train.rows
        for code, source in enumerate(self.sites_.sources):
            counts = posterior.train.molecules.isotopes[rows.molecule] * (rows.source == code)[:, None]
            for name, link in zip(self._process.encoder.isotopes, counts.T, strict=True):
                if link.any():
                    share, error = isotope_prior(name, self._process.encoder.isotope_ratios)
                    log_error = error * np.sqrt(1 - np.sum((posterior.whitener @ link) ** 2))
                    records.append(
                        (source, name, 10 ** -(share + error * link @ posterior.weights), log_error, 10**-share)
                    )
        ratios = pd.DataFrame(records, columns=["source", "isotope", "ratio", "log_error", "prior"]).set_index(
            "isotope"
        )
        return ratios if len(self.sites_.sources) > 1 else ratios.drop(columns="source")

    def _training_frame(self) -> pd.DataFrame:
        frame = self.inventory_.frame().assign(observed=self.inventory_.values)
        return (
            frame.assign(limit=[NAMES[side] for side in self.inventory_.sides])
            if self.inventory_.sides.any()
            else frame
        )
