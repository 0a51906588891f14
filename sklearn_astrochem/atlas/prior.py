"""The atlas's posterior, which is the prior for a new source of each kind."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd
from joblib import Memory

from sklearn_astrochem._files import cache_folder
from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.assumptions import KINDS, NEW_KIND, typical
from sklearn_astrochem.atlas.censoring import Gas, bound_of, chances_of_listing, inferred_survey, with_non_detections
from sklearn_astrochem.atlas.chemistry import Chemistry
from sklearn_astrochem.atlas.constants import PATH, Constants, load_constants
from sklearn_astrochem.atlas.hierarchy import Path
from sklearn_astrochem.atlas.identity import is_deep_survey
from sklearn_astrochem.atlas.kernel import Rows
from sklearn_astrochem.atlas.likelihood import Evidence
from sklearn_astrochem.atlas.process import Process
from sklearn_astrochem.atlas.store import Atlas, Record, record_of
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.table.inventory import Inventory

DEPTHS = ("atlas", "group", "kind")
_KEPT_FITS = 4  # of about 20 MB each


@dataclass(frozen=True, eq=False, repr=False)
class AtlasPrior:
    """For each kind of source, a Gaussian process over molecules.

    With k a molecule's `links`, its mean is ``level + k @ weights[:, kind]``, and its covariance is that of the
    terms in `sizes` less ``k @ learned(kinds) @ k.T``.
    """

    constants: Constants
    sources: dict[str, str]  # each one's kind
    families: Rows
    weights: Array

    @property
    def kinds(self) -> list[str]:
        """The usual kinds, those of any sources that were added, and last a new one."""
        return _kinds(self.sources)

    @property
    def shares(self) -> Array:
        """How common each kind is among the sources. A new one counts once."""
        counts = Counter([*self.sources.values(), NEW_KIND])
        return np.array([counts[kind] for kind in self.kinds]) / counts.total()

    @property
    def sizes(self) -> dict[str, float]:
        """The sizes of the terms that sources share."""
        return {name: size for name, size in self.constants.sizes.items() if kernel.scope_of(name) in DEPTHS}

    def links(self, chemistry: Chemistry) -> Array:
        """Return the prior covariance of some species with the atlas's families."""
        if not len(self.families):
            return np.zeros((len(chemistry), 0))
        return kernel.between(self.sizes, kernel.one_row_each(chemistry), self.families)

    def means(self, chemistry: Chemistry, links: Array) -> Array:
        """Return the expected log column of each species' main isotopologue in each kind of source."""
        means = self.constants.level + links @ self.weights
        if not self.sources:
            means += (np.hstack([chemistry.trends, chemistry.history]) @ list(self.constants.slopes.values()))[:, None]
        return means

    def at_level(
        self, species: Sequence[Species], measured: Mapping[Species, float], record: Record, kinds: Array
    ) -> Array:
        """Return the log columns to expect in a mixture of kinds, moved to the level of some measured ones."""
        chemistry = Chemistry.of([*species, *measured], record, self.constants.centres)
        means = self.means(chemistry, self.links(chemistry)) @ kinds + chemistry.dilution
        shifts = np.array(list(measured.values())) - means[len(species) :]
        return means[: len(species)] + (np.median(shifts) if measured else 0)


@dataclass(frozen=True, eq=False, repr=False)
class AtlasFit:
    """The prior, with the matrices that only a fit needs."""

    prior: AtlasPrior
    reductions: Array  # `learned` for each kind

    def learned(self, shares: Array) -> Array:
        """Return the matrix by which the covariance is reduced, in a mixture of kinds."""
        return np.tensordot(shares, self.reductions, 1)


def _kinds(sources: dict[str, str]) -> list[str]:
    return list(dict.fromkeys([*KINDS, *sources.values(), NEW_KIND]))


def path_of(kind: str) -> Path:
    """Return a kind's place in the tree."""
    return typical(kind).group, kind


@lru_cache(maxsize=3)
def fit_atlas(atlas: Atlas) -> AtlasFit:
    """Condition the shared functions on an atlas. That takes seconds, so fits of published rows are kept on disk."""
    if atlas.measurements and all(row.reference for row in atlas.measurements):
        # The cache only spares time, so a folder that cannot be written is no error.
        with suppress(OSError):
            memory = Memory(cache_folder() / "atlas", verbose=0)
            memory.reduce_size(items_limit=_KEPT_FITS)
            return memory.cache(_fit)(atlas, _package_date())
    return _fit(atlas)


def _package_date() -> float:
    """Return when the package last changed, so that no other version's fit is taken from the cache."""
    return max(path.stat().st_mtime for path in PATH.parents[1].rglob("*.*") if path.suffix != ".pyc")


def _fit(atlas: Atlas, package_date: float = 0) -> AtlasFit:
    """Do the work of `fit_atlas`. `package_date` is only a part of the cache's key."""
    constants = load_constants()
    if not atlas.measurements:
        nothing = kernel.one_row_each(Chemistry(*np.zeros((len(Chemistry.__annotations__), 0))))
        count = len(_kinds({}))
        return AtlasFit(AtlasPrior(constants, {}, nothing, np.zeros((0, count))), np.zeros((count, 0, 0)))
    process = atlas_process(atlas, constants)[0]
    tree = process.condition(constants.sizes)
    # Each kind's posterior reaches other molecules by kriging from the atlas's families.
    sources = {row.source: row.kind for row in atlas.measurements}
    beliefs = [tree.belief(path_of(kind)) for kind in _kinds(sources)]
    covariance = sum(tree.covariances)
    inverse = np.asarray(np.linalg.inv(covariance), float)
    weights = inverse @ np.column_stack([belief.mean for belief in beliefs])
    reductions = np.array([inverse @ (covariance - belief.covariance) @ inverse for belief in beliefs])
    return AtlasFit(AtlasPrior(constants, sources, process.shared, weights), reductions)


def atlas_process(atlas: Atlas, constants: Constants) -> tuple[Process, Inventory, dict[int, Observation]]:
    """Return the model of an atlas, its rows with those that its deep surveys imply, and those surveys by site."""
    record, listed = record_of(atlas), atlas.as_inventory()
    sought, source_of, names = record.identifiable(), listed.sites.source_of(), listed.sites.sources
    surveys, implied = {}, {}
    for code in (code for code, name in enumerate(names) if is_deep_survey(name)):
        site = listed.richest_site(code)
        kind = listed.kinds[site]
        if survey := inferred_survey(listed, site, Gas.at(listed, site, kind), constants.offset):
            chances = chances_of_listing(sought, record, {kind: 1.0}, names[code]) * listed.lacks(sought, code)
            surveys[site], implied[site] = survey, bound_of(sought, chances, survey, record, constants)
    known, completeness = with_non_detections(listed, implied, sought)
    family, families = pd.factorize(pd.Series([one.flat for one in known.species], dtype=object))
    chemistry = Chemistry.of([*known.species, *families], record, constants.centres)
    values = known.values - chemistry.dilution[known.codes] - constants.level
    kinds = dict(zip(source_of.tolist(), known.kinds, strict=True))
    process = Process(
        rows=Rows.plain(chemistry, known.codes, known.source, known.site),
        evidence=Evidence(values, known.errors**2, known.sides, completeness),
        depths=[[depth] for depth in DEPTHS],
        shared=kernel.one_row_each(chemistry[np.arange(len(known.species), len(chemistry))]),
        at=family[known.codes],
        parents=[path_of(kinds[code]) for code in range(len(names))],
    )
    return process, known, surveys
