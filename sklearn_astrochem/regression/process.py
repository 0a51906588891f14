"""The recommended model, on tables that have been checked. It needs no scikit-learn, which is slow to import."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._parallel import map_parts
from sklearn_astrochem._tables import Array, refuse_rows
from sklearn_astrochem.atlas.context import Context
from sklearn_astrochem.atlas.dilution import check_isotope_ratios, rein_in
from sklearn_astrochem.atlas.likelihood import Evidence
from sklearn_astrochem.forecasts.distribution import Bound, Forecast
from sklearn_astrochem.regression import kernel
from sklearn_astrochem.regression.inputs import InputEncoder, Inputs
from sklearn_astrochem.regression.posterior import Posterior
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.table.checked import CheckedTable
from sklearn_astrochem.table.columns import ERROR
from sklearn_astrochem.table.limits import DETECTION
from sklearn_astrochem.table.sightings import Sightings

MAX_ROWS = 8_000
MAX_SOURCES = 50
# Rows described at a time, and kernel entries computed at a time, which bound the memory of a prediction.
_PART_ROWS, _BATCH_ENTRIES = 20_000, 200_000
# So many rows are as much work as one new molecule.
_ROWS_TO_A_MOLECULE = 8
# A molecule that the atlas knows well may lie this many dex further outside the table's range.
_ATLAS_LEEWAY = 8
_LEAST_HYDROGEN = 18


def refuse_many_rows(y: Any) -> None:
    """Refuse a table that is too long to fit, before any work is spent on it."""
    if np.ndim(y) and len(y) > MAX_ROWS:
        raise ValueError(
            f"ColumnDensityRegressor fits up to {MAX_ROWS} rows, not {len(y)}. For more, use "
            "make_pipeline(PhysicalFeatureUnion(), BootstrapEnsembleRegressor())."
        )


def refuse_unfit(table: CheckedTable, inventory: Sightings) -> None:
    """Refuse a table whose rows are each good, but which cannot be fitted."""
    if inventory.sides.all():
        raise ValueError("Every row is a limit, and at least one detection is needed.")
    if (n_sources := len(inventory.sites.sources)) > MAX_SOURCES:
        raise ValueError(f"ColumnDensityRegressor fits up to {MAX_SOURCES} sources, not {n_sources}.")
    is_bulk = (inventory.values > _LEAST_HYDROGEN) & [one.formula == "H2" for one in table.molecules.per_row()]
    refuse_rows(is_bulk, inventory.labels, "H2 is a reference, and no molecule to fit.", "has to be left out")


@dataclass(frozen=True, eq=False, repr=False)
class InventoryProcess:
    """A Gaussian process fitted to an inventory, with the survey that bounds it.

    `levels`, `lowest` and `highest` hold each source's level and range, and last those that stand for a new source.
    """

    inventory: Sightings
    survey: Survey
    encoder: InputEncoder
    posterior: Posterior
    levels: Array
    lowest: Array
    highest: Array

    @classmethod
    def fit(
        cls,
        table: CheckedTable,
        inventory: Sightings,
        *,
        prior: Any = "atlas",
        survey: Any = "infer",
        isotope_ratios: Mapping[str, float] | None = None,
        embedder: Any = None,
    ) -> "InventoryProcess":
        """Fit a table that was not refused. `embedder` is a FamilyEmbedder; the rest are the regressor's parameters."""
        ratios, context, y = check_isotope_ratios(isotope_ratios), Context.fit(prior, inventory), inventory.values
        fitted_survey = Survey.fit(survey, inventory, context)
        encoder = InputEncoder(table, inventory, context, embedder, ratios)
        inputs = encoder.inputs(table)
        source, excess, parents = inputs.rows.source, y - inputs.prior_mean, pd.Series(y - inputs.dilution)
        means = pd.Series(excess).where(inventory.sides == DETECTION).groupby(source).mean()
        levels = np.append(means.fillna(means.mean()), means.mean())
        evidence = Evidence(excess - levels[source], table.numbers(ERROR, 0) ** 2, inventory.sides)
        return cls(
            inventory,
            fitted_survey,
            encoder,
            Posterior.fit(inputs, evidence, len(inventory.sites.sources)),
            levels,
            lowest=np.append(parents.groupby(source).min(), parents.min()),
            highest=np.append(parents.groupby(source).max(), parents.max()),
        )

    def forecast(self, table: CheckedTable, n_jobs: int | None = None) -> Forecast:
        """Return the distribution of each row."""
        parts, found = self._parts(table), np.empty((6, len(table)))
        work = len(table.molecules.species) + len(table) // _ROWS_TO_A_MOLECULE
        predicted = map_parts(self._predict_part, map(table.take, parts), n_molecules=work, n_jobs=n_jobs)
        for rows, part in zip(parts, predicted, strict=True):
            found[:, rows] = part
        mean, std, apart, *bound = found
        return Forecast.of(mean, std, Bound(*bound), apart)

    def covariance(self, table: CheckedTable, forecast: Forecast) -> Array:
        """Return the process's covariance, scaled to the forecast's variances."""
        inputs = self.encoder.inputs(table, among_themselves=True)
        family, doubt = inputs.molecules.family[inputs.rows.molecule], np.sqrt(inputs.rows.doubt)
        joint = self.posterior.joint(inputs) + np.outer(doubt, doubt) * (family[:, None] == family)
        joint += np.diag(inputs.rows.isotope_doubt)
        scale = forecast.std / np.sqrt(joint.diagonal())
        return joint * np.outer(scale, scale)

    def contributions(self, table: CheckedTable) -> pd.DataFrame:
        """Split each prediction into what moved it."""
        posterior = self.posterior
        names = [kernel.LEVEL, kernel.ATLAS, kernel.TRENDS, kernel.NEIGHBOURS, kernel.ISOTOPES, kernel.CONDITIONS]
        parts = {name: np.zeros(len(table)) for name in names}
        for rows, inputs in self._batches(table):
            parts[kernel.LEVEL][rows], parts[kernel.ATLAS][rows] = (
                self.levels[inputs.rows.source],
                inputs.rows.atlas_mean,
            )
            parts[kernel.ISOTOPES][rows] = inputs.dilution
            for name, links in posterior.covariance.each_between(inputs, posterior.train):
                parts[kernel.TERMS[name].part][rows] += links @ posterior.weights
        forecast = self.forecast(table)
        # What is left is the trends' prior mean, as far as it is not reined in.
        parts[kernel.TRENDS] += forecast.free_mean - sum(parts.values())
        return pd.DataFrame(parts | {"survey": forecast.mean - forecast.free_mean}, table.frame.index)

    def heaviest_rows(self, table: CheckedTable, top: int, *, signed: bool) -> tuple[NDArray[np.intp], Array]:
        """Return the training rows that each prediction leans on most, and their weights."""
        posterior = self.posterior
        top, precision = min(top, len(posterior.weights)), posterior.whitener.T @ posterior.whitener
        best, found = np.empty((len(table), top), np.intp), np.empty((len(table), top))
        for part in self._parts(table):
            for rows, inputs in self._batches(table.take(part)):
                weights = posterior.links(inputs) @ precision
                sizes = np.where(self.inventory.detected, weights, -np.inf) if signed else np.abs(weights)
                best[part[rows]] = heaviest = _largest(sizes, top)
                found[part[rows]] = np.take_along_axis(weights, heaviest, axis=1)
        return best, found

    def _parts(self, table: CheckedTable) -> list[NDArray[np.intp]]:
        """Check all of a query, then split it into parts that keep the rows of a molecule together."""
        self.inventory.sites.locate(table.frame, required=False)
        order = np.argsort(table.molecules.codes, kind="stable")
        return [order[start : start + _PART_ROWS] for start in range(0, len(order), _PART_ROWS)]

    def _predict_part(self, table: CheckedTable) -> Array:
        """Return the Gaussian's moments, its variance from isotopes, and the bound."""
        posterior, (mean, variance, apart, dilution) = self.posterior, np.zeros((4, len(table)))
        # The terms' sizes are themselves uncertain when there are few rows to tell them.
        widening = 1 + 2 / (len(self.inventory.values) + 2)
        is_isotopic = [kernel.TERMS[name].part == kernel.ISOTOPES for name in posterior.covariance.names]
        for rows, inputs in self._batches(table):
            links, source, dilution[rows] = posterior.links(inputs), inputs.rows.source, inputs.dilution
            parent = self.levels[source] + inputs.prior_mean + links @ posterior.weights - inputs.dilution
            leeway = _ATLAS_LEEWAY * (1 - inputs.rows.outside_atlas[:, 0] ** 2)
            mean[rows] = rein_in(parent, self.lowest[source] - leeway, self.highest[source] + leeway) + inputs.dilution
            variance[rows] = (
                widening * posterior.variance(inputs, links) + inputs.rows.doubt + inputs.rows.isotope_doubt
            )
            if inputs.dilution.any():
                apart[rows] = posterior.covariance.by_term(inputs)[is_isotopic].sum(axis=0) + inputs.rows.isotope_doubt
        return np.array([mean, np.sqrt(variance), apart, *self.survey.bound(table, dilution)])

    def _batches(self, table: CheckedTable) -> Iterator[tuple[NDArray[np.intp], Inputs]]:
        if len(table):
            inputs, size = self.encoder.inputs(table), max(250, _BATCH_ENTRIES // len(self.inventory.values))
            for start in range(0, len(table), size):
                rows = np.arange(start, min(start + size, len(table)))
                yield rows, inputs[rows]


def _largest(values: Array, count: int) -> NDArray[np.intp]:
    """Return the positions of each row's largest values, in order, without sorting the rest."""
    chosen = np.sort(np.argpartition(-values, count - 1, axis=1)[:, :count], axis=1)
    order = np.argsort(-np.take_along_axis(values, chosen, axis=1), axis=1, kind="stable")
    return np.take_along_axis(chosen, order, axis=1)
