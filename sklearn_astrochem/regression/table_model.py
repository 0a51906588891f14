"""One table's part of the hierarchy: how it is fitted, and how a forecast is made of it."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.assumptions import CALIBRATION
from sklearn_astrochem.atlas.censoring import with_non_detections
from sklearn_astrochem.atlas.kernel import Positions, Rows
from sklearn_astrochem.atlas.likelihood import Evidence
from sklearn_astrochem.regression.inputs import InputEncoder, Inputs
from sklearn_astrochem.regression.inspection import part_of
from sklearn_astrochem.regression.pattern import TERM, Pattern
from sklearn_astrochem.regression.posterior import Posterior
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.regression.tuning import outlying_families, table_process, tuned_sizes, with_outliers
from sklearn_astrochem.table.checked import CheckedTable
from sklearn_astrochem.table.inventory import Inventory
from sklearn_astrochem.table.limits import UPPER

# This variance, in dex², takes the weight from a row that only repeats another.
_REPEATED = 1e4


class TableModel:
    """Two posteriors: `listed`, given the table's own rows, and `censored`, given its implied non-detections too.

    `left_out` has each listed row's mean and variance as the others predict it, before outliers are made room for.
    The terms' `sizes` are tuned, unless those of an earlier fit are given.
    """

    def __init__(self, survey: Survey, encoder: InputEncoder, sizes: dict[str, float] | None = None) -> None:
        self.survey, self.encoder, known = survey, encoder, survey.inventory
        # A source's non-detections enter at its richest site. At the others they only bound each molecule itself.
        sought, is_sample = survey.record.identifiable(), len(known.sites.sources) > 1
        sites = [known.richest_site(code) for code, complete in enumerate(survey.completeness) if complete]
        implied = {site: survey.bound_at(sought, site) for site in sites}
        self.known, completeness = with_non_detections(known, implied, sought)
        rows, mean, dilution = encoder.training(self.known)
        variances = self.known.errors**2 + _REPEATED * _is_repeated(self.known, rows)
        evidence = Evidence(self.known.values - mean - dilution, variances, self.known.sides, completeness)
        self.sizes = sizes = sizes or tuned_sizes(rows, evidence, encoder.prior.constants.sizes, is_sample)
        own = np.arange(len(known.values))
        self.prior_means = (mean + dilution)[own]
        self.pattern = (
            Pattern.fit(table_process(rows[own], evidence.take(own), is_sample), sizes) if is_sample else None
        )
        if self.pattern:
            rows, sizes = self.pattern.added_to(rows), sizes | {TERM: 1.0}

        self.listed = Posterior.of(table_process(rows[own], evidence.take(own), is_sample), sizes)
        self.left_out = self.prior_means + self.listed.left_out_means, self.listed.left_out_variances
        # A family is exceptional only beside others that its source has shown. Alone, it tells of the source's level.
        detected = pd.Series(rows.chemistry.family[rows.molecule[own]])[known.detected]
        families = detected.groupby(known.source[known.detected]).agg(set).to_dict()
        self.outliers = [one for one in outlying_families(self.listed) if families.get(one[0], set()) - {one[1]}]
        rows = with_outliers(rows, self.outliers)
        if self.outliers:
            self.listed = Posterior.of(table_process(rows[own], evidence.take(own), is_sample), sizes)
        self.censored = self.listed
        if len(rows) > len(own):
            self.censored = Posterior.of(table_process(rows, evidence, is_sample), sizes)

    def inputs(self, table: CheckedTable) -> Inputs:
        """Describe the rows of a query."""
        inputs = self.encoder.query(table)
        rows = self.pattern.added_to(inputs.rows) if self.pattern else inputs.rows
        return inputs._replace(rows=with_outliers(rows, self.outliers))

    def predict(self, table: CheckedTable) -> Array:
        """Return the Gaussian's mean and standard deviation, its variance from isotopes, and the three of the bound.

        A molecule that has a limit is predicted without that row, and then truncated at the limit itself.
        """
        rows, atlas_mean, dilution = self.inputs(table)
        bound, (published, implied) = self.survey.bound(table, dilution), self._limit_rows(table, rows)
        is_published = (published >= 0) & (self.known.values[published] < bound.limit)
        bound.limit[is_published], bound.chance[is_published] = self.known.values[published[is_published]], 1
        bound.softness[is_published] = np.maximum(self.known.errors[published[is_published]], CALIBRATION)
        mean, variance = self.censored.moments(rows, without=np.where(is_published, published, implied))
        if self.censored is not self.listed:
            # A molecule that is known in this kind of source is predicted from the listed rows alone, without the
            # implied non-detections.
            native = self.survey.native_chances(table)
            at = np.flatnonzero(native)
            own_mean, own_variance = self.listed.moments(rows[at], without=np.where(is_published, published, -1)[at])
            variance[at] += native[at] * (own_variance - variance[at] + (1 - native[at]) * (own_mean - mean[at]) ** 2)
            mean[at] += native[at] * (own_mean - mean[at])
        isotopic = {name: size for name, size in self.listed.sizes.items() if part_of(name) == "isotopes"}
        apart = kernel.variances(isotopic, rows) * (dilution != 0) * ~is_published
        return np.array([atlas_mean + dilution + mean, np.sqrt(variance), apart, *bound])

    def _limit_rows(self, table: CheckedTable, rows: Rows) -> tuple[Positions, Positions]:
        """Return the training rows with each row's lowest published limit and its family's implied one, or -1."""
        known, published, implied = self.known, dict[Any, int](), dict[Any, int]()
        keys = list(zip(known.species_of(slice(None)), known.site.tolist(), strict=True))
        seen = {keys[row] for row in np.flatnonzero(known.detected)}
        limits = np.flatnonzero((known.sides == UPPER) & ~known.is_excited)
        for row in limits[np.argsort(-known.values[limits])]:
            if keys[row] not in seen:
                (published if row < len(self.prior_means) else implied)[keys[row]] = row
        found, species = np.full((len(table), 2), -1), table.molecules.species
        limited = {one.flat for one, _ in (*published, *implied)}
        for row in np.flatnonzero(np.array([one.flat in limited for one in species])[table.molecules.codes]):
            one, site = species[table.molecules.codes[row]], rows.site[row]
            found[row] = published.get((one, site), -1), implied.get((one.flat, site), -1)
        return np.where(rows.is_excited[:, 0], -1, found[:, 0]), np.where(rows.is_excited[:, 0], -1, found[:, 1])


def _is_repeated(known: Inventory, rows: Rows) -> NDArray[np.bool_]:
    """Say which rows give an earlier one's figure again, as a table with a row for each line does."""
    columns = [known.codes, known.site, known.values, known.sides, known.is_excited, *rows.conditions.T]
    return pd.DataFrame(np.column_stack(columns)).duplicated().to_numpy()
