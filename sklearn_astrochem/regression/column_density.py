"""The recommended model: the user's table as one more part of the atlas's hierarchy of Gaussian processes."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._parallel import map_parts
from sklearn_astrochem._tables import Array, refuse_rows
from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.assumptions import CALIBRATION
from sklearn_astrochem.atlas.censoring import with_non_detections
from sklearn_astrochem.atlas.dilution import check_isotope_ratios
from sklearn_astrochem.atlas.kernel import Positions, Rows
from sklearn_astrochem.atlas.likelihood import Evidence
from sklearn_astrochem.features.embedding import FamilyEmbedder, clone_embedder, smiles_series
from sklearn_astrochem.forecasts.distribution import Bound, Forecast
from sklearn_astrochem.forecasts.predicting import UncertainRegressorMixin
from sklearn_astrochem.regression import inspection
from sklearn_astrochem.regression.inputs import InputEncoder
from sklearn_astrochem.regression.placement import Placement
from sklearn_astrochem.regression.posterior import Posterior
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.regression.tuning import table_process, tuned_sizes
from sklearn_astrochem.table.base import TableEstimator, all_or_nothing
from sklearn_astrochem.table.checked import CheckedTable, read_table
from sklearn_astrochem.table.limits import NAMES, UPPER
from sklearn_astrochem.table.sightings import Sightings
from sklearn_astrochem.table.target import read_target

MAX_ROWS, MAX_SOURCES, MAX_JOINT_ROWS = 8_000, 50, 5_000
# A row of H2 above this log column density is the bulk of the gas.
_LEAST_HYDROGEN = 18
# Rows predicted at a time, which bounds the memory of a prediction.
_PART_ROWS, _PART_ENTRIES = 2_000, 2_000_000
# So many rows are as much work as one new molecule.
_ROWS_TO_A_MOLECULE = 8
# In dex²: a row that only repeats another says nothing more.
_REPEATED = 1e4


class ColumnDensityRegressor(UncertainRegressorMixin, TableEstimator):
    """Predict log10 column densities, with error bars, straight from an inventory table.

    A hierarchy of Gaussian processes (Rasmussen & Williams 2006), in which your sources stand beside the atlas's.
    It learns from upper limits, and from the molecules that a full inventory lacks, so a prediction is the mean
    over all outcomes of a search. It needs no tuning, and uses whichever of the standard columns the table has,
    including ``source``, ``kind`` and ``log_column_density_error``. It fits up to 8,000 rows from up to 50 sources.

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
        How much of their departure from the atlas the table's sources share, from 0 to 1. It is pooled over all pairs.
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
        table = self._fittable_table(X, y)
        self.embedder_ = None
        if self.embedder is not None:
            self.embedder_ = clone_embedder(self.embedder).fit(smiles_series(table.smiles()), y)
        known, embedder = self.inventory_, None if self.embedder_ is None else FamilyEmbedder(self.embedder_)
        ratios, is_sample = check_isotope_ratios(self.isotope_ratios), len(self.sites_.sources) > 1
        placement = Placement.fit(self.prior, known, ratios)
        self.survey_ = Survey.fit(self.survey, known, placement)
        self._encoder = InputEncoder(table, known, placement, embedder, ratios)

        # A source's non-detections enter at its richest site. At the others they only bound each molecule itself.
        sought = placement.record.identifiable()
        sites = [known.richest_site(code) for code, complete in enumerate(self.survey_.completeness) if complete]
        known, completeness = with_non_detections(
            known, {site: self.survey_.bound_at(sought, site) for site in sites}, sought
        )
        rows, mean, dilution = self._encoder.training(known, table)
        variances = known.errors**2 + _REPEATED * _is_repeated(known, rows)
        evidence, listed = (
            Evidence(known.values - mean - dilution, variances, known.sides, completeness),
            np.arange(len(table)),
        )
        sizes = tuned_sizes(rows, evidence, self._encoder.prior.constants.sizes, is_sample)
        self._posterior = self._censored = Posterior.of(
            table_process(rows[listed], evidence.take(listed), is_sample), sizes
        )
        if len(rows) > len(listed):
            self._censored = Posterior.of(table_process(rows, evidence, is_sample), sizes)
        self._known, self._prior_means = known, (mean + dilution)[listed]
        return self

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
        predicted = map_parts(self._predict_part, map(table.take, parts), n_molecules=work, n_jobs=self.n_jobs)
        for rows, part in zip(parts, predicted, strict=True):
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
        forecast, centre = self.forecast(table), self._prior_means.mean()
        found = pd.concat(
            inspection.parts_of(self._posterior, self._encoder.query(table.take(rows)), centre).set_axis(rows)
            for rows in self._parts(table)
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
        leaned_on = self._training_frame().iloc[rows.ravel()].reset_index(names="training_row")
        leaned_on.insert(0, "row", np.repeat(np.arange(len(rows)), rows.shape[1]))
        return leaned_on.assign(weight=weights.ravel())

    def heaviest_rows(self, X: Any, top: int, *, signed: bool = True) -> tuple[NDArray[np.intp], Array]:
        """Return `influences` as arrays of training rows and weights. If `signed`, only detections that pull count."""
        table, detected = self._query_table(X), self.inventory_.detected
        top = min(top, len(detected))
        best, found = np.empty((len(table), top), np.intp), np.empty((len(table), top))
        for rows in self._parts(table):
            weights = self._posterior.row_weights(self._encoder.query(table.take(rows)).rows)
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
        return inspection.resemblance(self._encoder)

    @property
    def surveys_(self) -> dict[str, Any]:  # noqa: D102
        check_is_fitted(self)
        return {name: self.survey_.observation(site) for site, name in enumerate(self.sites_.names)}

    @property
    def kernel_terms_(self) -> pd.Series:  # noqa: D102
        check_is_fitted(self)
        return inspection.term_sizes(self._posterior)

    @property
    def source_correlations_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        return inspection.source_correlations(self._posterior, self.sites_.sources)

    @property
    def residuals_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        known, predicted = self.inventory_, self._prior_means + self._posterior.left_out_means
        std = np.sqrt(self._posterior.left_out_variances + known.errors**2)
        z = np.where(known.sides * (known.values - predicted) < 0, 0, (known.values - predicted) / std)
        table = self._training_frame().assign(predicted=predicted, std=std, z=z)
        return table.sort_values("z", key=abs, ascending=False, kind="stable")

    @property
    def isotope_ratios_(self) -> pd.DataFrame:  # noqa: D102
        check_is_fitted(self)
        return inspection.isotope_ratios(self._posterior, self.inventory_, self._encoder.isotope_ratios)

    def _fittable_table(self, X: Any, y: Any) -> CheckedTable:
        if np.ndim(y) and len(y) > MAX_ROWS:
            raise ValueError(
                f"ColumnDensityRegressor fits up to {MAX_ROWS} rows, not {len(y)}. For more, use "
                "make_pipeline(PhysicalFeatureUnion(), BootstrapEnsembleRegressor())."
            )
        table = self._training_table(X, y)
        values, sides = read_target(y, len(table))
        if sides.all():
            raise ValueError("Every row is a limit, and at least one detection is needed.")
        if (n_sources := len(self.sites_.sources)) > MAX_SOURCES:
            raise ValueError(f"ColumnDensityRegressor fits up to {MAX_SOURCES} sources, not {n_sources}.")
        is_bulk = (values > _LEAST_HYDROGEN) & [one.formula == "H2" for one in table.molecules.per_row()]
        refuse_rows(is_bulk, table.labels(), "H2 is a reference, and no molecule to fit.", "has to be left out")
        return table

    def _covariance(self, table: CheckedTable, forecast: Forecast) -> Array:
        """Return the process's covariance, with the variance that a family's rows share scaled to the forecast's."""
        joint = self._censored.joint(self._encoder.query(table).rows)
        scale = forecast.std / np.sqrt(joint.diagonal())
        return joint * np.outer(scale, scale)

    def _parts(self, table: CheckedTable) -> list[Positions]:
        """Check all of a query, then split it into parts that keep the rows of a molecule together."""
        self.sites_.locate(table.frame, required=False)
        order, size = (
            np.argsort(table.molecules.codes, kind="stable"),
            min(_PART_ROWS, _PART_ENTRIES // len(self._known.values)),
        )
        return [order[start : start + size] for start in range(0, len(order), size)]

    def _predict_part(self, table: CheckedTable) -> Array:
        """Return the Gaussian's moments, its variance from isotopes, and the bound.

        A molecule that has a limit is predicted without that row's stand-in, and then cut off at the limit itself.
        """
        rows, atlas_mean, dilution = self._encoder.query(table)
        limited, bound = self._limits_of(table, rows), self.survey_.bound(table, dilution)
        is_published = (limited >= 0) & (limited < len(self.inventory_.values))
        published = limited[is_published]
        bound.limit[is_published], bound.chance[is_published] = self._known.values[published], 1
        bound.softness[is_published] = np.maximum(self._known.errors[published], CALIBRATION)
        mean, variance = self._censored.moments(rows, without=limited)
        if self._censored is not self._posterior:
            # A molecule that is known in such sources is one of their detections, and so follows those alone.
            native = self.survey_.native_chances(table) * ~is_published
            at = np.flatnonzero(native)
            own_mean, own_variance = self._posterior.moments(rows[at], without=np.full(len(at), -1))
            variance[at] += native[at] * (own_variance - variance[at] + (1 - native[at]) * (own_mean - mean[at]) ** 2)
            mean[at] += native[at] * (own_mean - mean[at])
        isotopic = {
            name: size for name, size in self._posterior.sizes.items() if inspection.part_of(name) == "isotopes"
        }
        apart = kernel.variances(isotopic, rows) * (dilution != 0) * ~is_published
        return np.array([atlas_mean + dilution + mean, np.sqrt(variance), apart, *bound])

    def _limits_of(self, table: CheckedTable, rows: Rows) -> Positions:
        """Return the training row that bounds each row, or -1: its lowest limit, or else its family's implied one."""
        known, count = self._known, len(self.inventory_.values)
        seen = {
            (known.species[code], site)
            for code, site in zip(known.codes[known.detected], known.site[known.detected], strict=True)
        }
        published, implied = {}, {}
        limits = np.flatnonzero((known.sides == UPPER) & ~known.is_excited)
        for row in limits[np.argsort(-known.values[limits])]:
            if (key := (known.species[known.codes[row]], known.site[row])) not in seen:
                (published if row < count else implied)[key] = row
        pairs = zip(table.molecules.per_row(), rows.site, strict=True)
        found = [published.get((one, site), implied.get((one.flat, site), -1)) for one, site in pairs]
        return np.where(rows.is_excited[:, 0], -1, found)

    def _training_frame(self) -> pd.DataFrame:
        frame = self.inventory_.frame().assign(observed=self.inventory_.values)
        return (
            frame.assign(limit=[NAMES[side] for side in self.inventory_.sides])
            if self.inventory_.sides.any()
            else frame
        )


def check_fittable(X: Any, y: Any) -> None:
    """Raise the error that fitting the default model to a table would, without the work of the fit."""
    ColumnDensityRegressor()._fittable_table(X, y)


def _is_repeated(known: Sightings, rows: Rows) -> NDArray[np.bool_]:
    """Say which rows give an earlier one's figure again, as a table with a row for each line does."""
    columns = [known.codes, known.site, known.values, known.sides, known.is_excited, *rows.conditions.T]
    return pd.DataFrame(np.column_stack(columns)).duplicated().to_numpy()


def _largest(values: Array, count: int) -> NDArray[np.intp]:
    """Return the positions of each row's largest values, in order, without sorting the rest."""
    chosen = np.sort(np.argpartition(-values, count - 1, axis=1)[:, :count], axis=1)
    order = np.argsort(-np.take_along_axis(values, chosen, axis=1), axis=1, kind="stable")
    return np.take_along_axis(chosen, order, axis=1)
