"""Where a table stands in the atlas: which of its sources are atlas sources, and of what kind each site is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.assumptions import NEW_KIND, TEMPERATURE_SCATTER, typical
from sklearn_astrochem.atlas.chemistry import Chemistry
from sklearn_astrochem.atlas.identity import copied_sources, kind_named, source_named
from sklearn_astrochem.atlas.prior import DEPTHS, AtlasFit, fit_atlas
from sklearn_astrochem.atlas.store import Atlas, Record, as_atlas, record_of
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.table.sightings import Sightings

# So many of a site's species settle its kind.
_MOST_COMPARED = 100
_POOLING_ROUNDS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Placement:
    """A table in the light of an atlas.

    For each source, `matches` has the atlas source of its name, or an empty string. The atlas's rows of those, and of
    the `copies` that an unnamed table repeats, are left out, so that they cannot leak into cross-validation.
    For each site, `chances` has that of each of the prior's `kinds`, and `given` the kind that was declared.
    """

    atlas: Atlas
    matches: list[str]
    copies: list[str]
    kinds: list[str]
    chances: Array
    given: list[str]

    @classmethod
    def fit(cls, prior: Any, sightings: Sightings, isotope_ratios: Mapping[str, float] | None = None) -> "Placement":
        """Compare a table with the atlas that the parameter `prior` stands for."""
        atlas, names = as_atlas(prior), sightings.sites.sources
        kind_of = {row.source: row.kind for row in atlas.measurements}
        matches = [source_named(name, kind_of) if name else "" for name in names]
        copies = [] if any(names) else _copies(atlas, sightings)
        given = [
            kind_named(kind, kind_of.values()) if kind else kind_of.get(matches[source], "")
            for kind, source in zip(sightings.kinds, sightings.sites.source_of(), strict=True)
        ]
        fit = fit_atlas(atlas.without_rows([*matches, *copies]))
        kinds, is_given = fit.prior.kinds, np.array(given) != ""
        declared = np.array([kind if kind in kinds else NEW_KIND for kind in given])[:, None] == kinds
        chemistry = Chemistry.of(sightings.species, record_of(atlas), fit.prior.constants.centres, isotope_ratios)
        evidence = _evidence(fit, chemistry, sightings, np.flatnonzero(~is_given))
        chances = declared.astype(float)
        chances[~is_given] = 0
        # The sites of a table tend to be alike, so each one's prior counts the others' kinds as well as the atlas's.
        for _ in range(_POOLING_ROUNDS):
            with np.errstate(divide="ignore"):
                pooled = np.log(fit.prior.shares + (chances.sum(axis=0) - chances[~is_given]).clip(0))
            chances[~is_given] += (softmax(pooled + evidence, axis=1) - chances[~is_given]) / 2
        return cls(atlas, matches, copies, kinds, chances / chances.sum(axis=1, keepdims=True), given)

    @property
    def record(self) -> Record:
        """Where each molecule is known."""
        return record_of(self.atlas)

    @property
    def atlas_fit(self) -> AtlasFit:
        """The posterior of the atlas's other sources."""
        return fit_atlas(self.atlas.without_rows([*self.matches, *self.copies]))

    def kind(self, site: int) -> str:
        """Name a site's declared kind, or else its likeliest."""
        return self.given[site] or self.kinds[self.chances[site].argmax()]

    def kind_chances(self, site: int) -> dict[str, float]:
        """Return the chance of each kind for a site."""
        return {self.given[site]: 1.0} if self.given[site] else dict(zip(self.kinds, self.chances[site], strict=True))


def _copies(atlas: Atlas, sightings: Sightings) -> list[str]:
    published = atlas.frame.query("limit == 'none'").rename(columns={"log_column_density": "value"})
    published["species"] = pd.Series(read_molecules(published["smiles"]).per_row(), published.index, object)
    rows = sightings.is_measured
    own = pd.DataFrame(
        {"species": pd.Series(sightings.species_of(rows), dtype=object), "value": sightings.values[rows]}
    )
    return copied_sources(published, own)


def _evidence(fit: AtlasFit, chemistry: Chemistry, sightings: Sightings, sites: Any) -> Array:
    """Return the log likelihood of each kind for some sites, from their columns, level and temperatures."""
    prior, found = fit.prior, np.zeros((len(sites), len(fit.prior.kinds)))
    first_rows = pd.DataFrame({"site": sightings.site, "code": sightings.codes})[
        sightings.is_measured
    ].drop_duplicates()
    compared = first_rows[first_rows["site"].isin(sites)].groupby("site").head(_MOST_COMPARED)
    if compared.empty:
        return found
    used, compared["code"] = np.unique(compared["code"], return_inverse=True)
    chemistry = chemistry[used]
    links = prior.links(chemistry)
    means, kriging = prior.means(chemistry, links) + chemistry.dilution[:, None], links @ fit.inverse
    sizes = {name: size for name, size in prior.constants.sizes.items() if kernel.scope_of(name) not in DEPTHS}
    covariances = (
        kernel.within(prior.sizes | sizes, kernel.one_row_each(chemistry)) - kriging @ fit.explained @ kriging.T
    )
    usual = np.log10([typical(kind).t_ex for kind in prior.kinds])
    scatter = np.where(np.array(prior.kinds) == NEW_KIND, usual.std(), TEMPERATURE_SCATTER)
    for site, own in compared.groupby("site"):
        rows, at = own.index.to_numpy(), own["code"].to_numpy()
        covariance = covariances[:, at][:, :, at] + np.diag(sightings.errors[rows] ** 2)
        misses = (sightings.values[rows] - means[at].T)[..., None]
        misfit = (misses * np.linalg.solve(covariance, misses)).sum(axis=(1, 2)) + np.linalg.slogdet(covariance)[1]
        if np.isfinite(temperatures := sightings.t_rot[rows]).any():
            misfit += ((np.log10(np.nanmedian(temperatures)) - usual) / scatter) ** 2 + 2 * np.log(scatter)
        found[np.searchsorted(sites, site)] = -misfit / 2
    return found
