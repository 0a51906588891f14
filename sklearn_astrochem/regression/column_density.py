"""The recommended model: the user's table as one more part of the atlas's hierarchy of Gaussian processes."""

import operator
from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._parallel import map_parts
from sklearn_astrochem._tables import Array, refuse_rows
from sklearn_astrochem.atlas.dilution import check_isotope_ratios
from sklearn_astrochem.atlas.identity import rows_by_source
from sklearn_astrochem.atlas.kernel import Positions
from sklearn_astrochem.atlas.placement import Placement
from sklearn_astrochem.features.embedding import FamilyEmbedder, fitted_embedder
from sklearn_astrochem.forecasts.distribution import Bound, Forecast
from sklearn_astrochem.forecasts.predicting import UncertainRegressorMixin
from sklearn_astrochem.regression import inspection
from sklearn_astrochem.regression.inputs import InputEncoder
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.regression.table_model import TableModel
from sklearn_astrochem.table.base import TableEstimator, all_or_nothing
from sklearn_astrochem.table.checked import CheckedTable, read_table
from sklearn_astrochem.table.limits import NAMES
from sklearn_astrochem.table.target import read_target

# A source's rows, and the species that sources share, each take a dense matrix.
MAX_ROWS, MAX_SOURCES, MAX_DENSE, MAX_JOINT_ROWS = 40_000, 2_000, 8_000, 5_000
_LARGER = "For more, use make_pipeline(PhysicalFeatureUnion(), BootstrapEnsembleRegressor())."
# A row of H2 above this log column density is the bulk of the gas.
_LEAST_HYDROGEN = 18
# Rows predicted at a time, which bounds the memory of a prediction.
_LEAST_PART_ROWS, _PART_ROWS, _PART_ENTRIES = 250, 5_000, 4_000_000
# Predicting this many rows is as much work as describing one new molecule.
_ROWS_TO_A_MOLECULE = 8


class ColumnDensityRegressor(UncertainRegressorMixin, TableEstimator):
    """Predict log10 column densities, with error bars, straight from an inventory table.

    A hierarchy of Gaussian processes (Rasmussen & Williams 2006), in which your sources stand beside the atlas's.
    Upper limits, and the molecules that a complete inventory lacks, are censored rows, which are fitted by
    expectation propagation (Minka 2001). So a prediction is the mean over all outcomes of a search.
    It needs no tuning, and uses whichever of the standard columns the table has,
    including ``source``, ``kind`` and ``log_column_density_error``. It fits up to 40,000 rows from up to
    2,000 sources, with up to 8,000 rows in any one.

    Parameters
    ----------
    embedder : transformer or "vicgae", optional
        Gives the vectors for one more term.
    prior : Atlas, "atlas" or None, default="atlas"
        What other sources hold, as from `load_atlas`. None leaves it out.
    survey : Observation, "infer" or None, default="infer"
        What the table's survey could have seen. By default each environment's sensitivity is inferred from its
        faintest detections, and the table's completeness from its length. An Observation declares that the table
        lists all that it found. With None, the table's gaps say nothing.
    isotope_ratios : dict, optional
        Ratios of main to rare isotope that you know for the source, such as ``{"13C": 45}``.
        The others start from terrestrial values (68 for 13C), and D/H is learned.
    handle_unknown : {"error", "new"}, default="error"
        Whether a source or environment that the training table lacks is an error, or counts as a new one.
        The categories of a categorical column are never unknown.
    columns : dict, optional
        Your own names for columns, such as ``{"smiles": "structure", "t_rot": "Tex"}``.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES, outside a column called ``selfies``.
    n_jobs : int, optional
        Workers for predicting, which start only if there are some seconds of work.

    Attributes
    ----------
    kinds_ : DataFrame
        For each environment: its ``kind``, the ``chance`` of that and whether it ``is_declared``; the
        ``atlas_source`` of the same name; the atlas sources whose rows are ``left_out``; and the ``completeness``.
    resemblance_ : DataFrame
        The ``weight`` of each ``atlas_source`` in the prior, largest first: its share of its kind's chance.
    surveys_ : dict
        The Observation, given or inferred, of each environment; None where there are too few detections.
    kernel_terms_ : Series
        The scatter that each term accounts for in a typical row, in dex, largest first.
    isotope_ratios_ : DataFrame
        For each source and rare isotope: the fitted ``ratio`` of main to rare, its
        ``log_error`` in dex, and the ``prior`` ratio.
    source_correlations_ : DataFrame
        The correlation of each two sources' departures from the atlas, over the species that both have.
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

    _derived = ("survey_", "_model")

    def __init__(
        self,
        embedder: Any = None,
        *,
        prior: Any = "atlas",
        survey: Any = "infer",
        isotope_ratios: Mapping[str, float] | None = None,
        handle_unknown: str = "error",
        columns: Mapping[str, str] | None = None,
        notation: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.embedder = embedder
        self.prior = prior
        self.survey = survey
        self.isotope_ratios = isotope_ratios
        self.handle_unknown = handle_unknown
        self.columns = columns
        self.notation = notation
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(self, X: Any, y: Any) -> Self:
        """Fit to an inventory table and its log10 column densities."""
        self._check_table(X, y)
        self.embedder_ = None if self.embedder is None else fitted_embedder(self.embedder, self.inventory_, y)
        self._prior, self._survey, self._isotope_ratios = (
            self.prior,
            self.survey,
            check_isotope_ratios(self.isotope_ratios),
        )
        self._sizes: dict[str, float] | None = None
        self._derive()
        return self

    def _derive(self) -> None:
        """Condition on the table. A saved model does so again on loading, with the sizes that were tuned."""
        self._model = self._conditioned(self._prior)
        self.survey_, self._sizes = self._model.survey, self._model.sizes

    def _conditioned(self, prior: Any) -> TableModel:
        known, embedder = self.inventory_, None if self.embedder_ is None else FamilyEmbedder(self.embedder_)
        placement = Placement.fit(prior, known, self._isotope_ratios)
        encoder = InputEncoder(known, placement, embedder, self._isotope_ratios)
        return TableModel(Survey.fit(self._survey, known, placement), encoder, self._sizes)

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
        forecast = self.forecast(table)
        if return_cov:
            return forecast.mean, self._covariance(table, forecast)
        return (forecast.mean, forecast.std) if return_std else forecast.mean

    def forecast(self, X: Any) -> Forecast:
        """Return the whole distribution of each prediction, which the survey's limit skews."""
        table = self._query_table(X, n_jobs=self.n_jobs)
        parts, found = self._parts(table), np.empty((6, len(table)))
        work = len(table.molecules.species) + len(table) // _ROWS_TO_A_MOLECULE
        jobs = (partial(model.predict, table.take(rows)) for model, rows in parts)
        predicted = map_parts(operator.call, jobs, n_molecules=work, n_jobs=self.n_jobs)
        for (_, rows), part in zip(parts, predicted, strict=True):
            found[:, rows] = part
        mean, std, apart, *bound = found
        return Forecast.of(mean, std, Bound(*bound), apart)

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
            forecast = self.forecast(both)
            difference = np.kron([1, -1], np.eye(len(both) // 2))
            ratios[rows] = difference @ forecast.mean
            variances[rows] = (difference @ self._covariance(both, forecast) * difference).sum(axis=1)
        return ratios, np.sqrt(variances.clip(0))

    def contributions(self, X: Any) -> pd.DataFrame:
        """Split each prediction, in dex, into what moved it.

        Returns
        -------
        DataFrame
            A row for each of `X`, whose columns add up to the prediction: the ``level`` of the source and
            environment, the ``atlas``, chemical ``trends``, the nearest detections (``neighbours``), ``isotopes``,
            physical ``conditions``, and the ``survey``'s limits and non-detections.
        """
        table = self._query_table(X)
        forecast, centre = self.forecast(table), self._model.prior_means.mean()
        found = pd.concat(
            inspection.parts_of(model.listed, model.inputs(table.take(rows)), centre).set_axis(rows)
            for model, rows in self._parts(table)
        ).sort_index()
        return found.assign(survey=forecast.mean - found.sum(axis=1)).set_axis(table.frame.index)

    def influences(self, X: Any, top: int = 5) -> pd.DataFrame:
        """Say which rows of the inventory move each prediction most.

        Returns
        -------
        DataFrame
            For each ``row`` of `X`, the `top` training rows by the size of their ``weight``: the dex
            by which the prediction, before any non-detections, would rise if that row were 1 dex higher.
        """
        rows, weights = self.heaviest_rows(X, top, signed=False)
        influential = self._training_frame().iloc[rows.ravel()].reset_index(names="training_row")
        influential.insert(0, "row", np.repeat(np.arange(len(rows)), rows.shape[1]))
        return influential.assign(weight=weights.ravel())

    def heaviest_rows(self, X: Any, top: int, *, signed: bool = True) -> tuple[NDArray[np.intp], Array]:
        """Return `influences` as arrays of training rows and weights. If `signed`, only detections that pull count."""
        table, detected = self._query_table(X), self.inventory_.detected
        top = min(top, len(detected))
        best, found = np.empty((len(table), top), np.intp), np.empty((len(table), top))
        for model, rows in self._parts(table):
            weights = model.listed.row_weights(model.inputs(table.take(rows)).rows)
            best[rows] = _largest(np.where(detected, weights, -np.inf) if signed else np.abs(weights), top)
            found[rows] = np.take_along_axis(weights, best[rows], axis=1)
        return best, found

    @property
    def kinds_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        return inspection.kinds(self.survey_)

    @property
    def resemblance_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        return inspection.resemblance(self._model.encoder)

    @property
    def surveys_(self) -> dict[str, Any]:  # noqa: D102
        check_is_fitted(self)
        return {name: self.survey_.observation(site) for site, name in enumerate(self.sites_.names)}

    @property
    def kernel_terms_(self) -> pd.Series:  # noqa: D102
        check_is_fitted(self)
        return inspection.term_sizes(self._model.listed)

    @property
    def source_correlations_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        return inspection.source_correlations(self.inventory_, self._model.prior_means)

    @property
    def residuals_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        known, (predicted, variance) = self.inventory_, self._model.left_out
        std = np.sqrt(variance + known.errors**2)
        z = np.where(known.sides * (known.values - predicted) < 0, 0, (known.values - predicted) / std)
        table = self._training_frame().assign(predicted=predicted, std=std, z=z)
        return table.sort_values("z", key=abs, ascending=False, kind="stable")

    @property
    def isotope_ratios_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        return inspection.isotope_ratios(self._model.listed, self.inventory_, self._model.encoder.isotope_ratios)

    def _check_table(self, X: Any, y: Any) -> None:
        if np.ndim(y) and len(y) > MAX_ROWS:
            raise ValueError(f"ColumnDensityRegressor fits up to {MAX_ROWS} rows, not {len(y)}. {_LARGER}")
        table = self._training_table(X, y)
        values, sides = read_target(y, len(table))
        if sides.all():
            raise ValueError("Every row is a limit, and at least one detection is needed.")
        if (n_sources := len(self.sites_.sources)) > MAX_SOURCES:
            raise ValueError(f"ColumnDensityRegressor fits up to {MAX_SOURCES} sources, not {n_sources}.")
        if max(int(np.bincount(self.inventory_.source).max()), len(self.inventory_.species)) > MAX_DENSE:
            raise ValueError(
                f"ColumnDensityRegressor fits up to {MAX_DENSE} rows of a source, and as many species. {_LARGER}"
            )
        is_bulk = (values > _LEAST_HYDROGEN) & [one.formula == "H2" for one in table.molecules.per_row()]
        refuse_rows(is_bulk, table.labels(), "H2 is a reference, and no molecule to fit.", "has to be left out")

    def _covariance(self, table: CheckedTable, forecast: Forecast) -> Array:
        """Return the process's covariance, scaled to the forecast's variances."""
        joint = self._model.censored.joint(self._model.inputs(table).rows)
        scale = forecast.std / np.sqrt(joint.diagonal())
        return joint * np.outer(scale, scale)

    def _parts(self, table: CheckedTable) -> list[tuple[TableModel, Positions]]:
        """Check all of a query, then split it into parts that keep together a source's rows of one molecule.

        Each comes with its model. That of a new source which the atlas has is conditioned without the atlas's rows of
        it, which would leak into a test that holds out whole sources.
        """
        source, atlas = self.sites_.locate(table.frame, required=False)[1], self.survey_.placement.atlas
        size, parts = min(_PART_ROWS, max(_LEAST_PART_ROWS, _PART_ENTRIES // len(self._model.known.values))), []
        for name, rows in rows_by_source(self.sites_.new_sources(table.frame), atlas.sources).items():
            model = self._conditioned(atlas.without_rows([name])) if name else self._model
            order = rows[np.lexsort([table.molecules.codes[rows], source[rows]])]
            parts += [(model, order[start : start + size]) for start in range(0, len(order), size)]
        return parts

    def _training_frame(self) -> pd.DataFrame:
        frame = self.inventory_.frame().assign(observed=self.inventory_.values)
        return (
            frame.assign(limit=[NAMES[side] for side in self.inventory_.sides])
            if self.inventory_.sides.any()
            else frame
        )


def check_fittable(X: Any, y: Any) -> None:
    """Raise the error that fitting the default model to a table would, without the work of the fit."""
    ColumnDensityRegressor()._check_table(X, y)


def _largest(values: Array, count: int) -> NDArray[np.intp]:
    """Return the positions of each row's largest values, in order, without sorting the rest."""
    chosen = np.sort(np.argpartition(-values, count - 1, axis=1)[:, :count], axis=1)
    order = np.argsort(-np.take_along_axis(values, chosen, axis=1), axis=1, kind="stable")
    return np.take_along_axis(chosen, order, axis=1)
