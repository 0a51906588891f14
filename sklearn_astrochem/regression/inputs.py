"""From a table to the rows that the kernel reads, and to their prior means."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.assumptions import NEW_KIND
from sklearn_astrochem.atlas.chemistry import Chemistry
from sklearn_astrochem.atlas.identity import kind_named
from sklearn_astrochem.atlas.kernel import Positions, Rows
from sklearn_astrochem.atlas.placement import Placement
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.table.checked import CheckedTable, text_column
from sklearn_astrochem.table.inventory import Inventory
from sklearn_astrochem.table.sites import UNKNOWN

# The least scatter assumed in log temperature, velocity and log line width.
_LEAST_SCATTER = np.array([0.15, 1.0, 0.1])


class Inputs(NamedTuple):
    """Some rows, and for each what the atlas expects of its main isotopologue, and how far it lies below that."""

    rows: Rows
    atlas_mean: Array
    dilution: Array

    def take(self, chosen: Any) -> Inputs:
        """Return some of the rows."""
        return Inputs(self.rows[chosen], self.atlas_mean[chosen], self.dilution[chosen])


class InputEncoder:
    """Learns its scales from the training table, so that no query row affects another."""

    def __init__(
        self,
        known: Inventory,
        placement: Placement,
        embedder: Any,
        isotope_ratios: Mapping[str, float],
    ) -> None:
        self.sites, self.placement, self.embedder = known.sites, placement, embedder
        self.n_own_species = len(known.species)
        self.isotope_ratios, fit = dict(isotope_ratios), placement.atlas_fit
        self.prior, self.learned = fit.prior, fit.learned(placement.chances.mean(axis=0))
        if placement.is_one_kind:
            spread = np.sqrt(placement.chances[0]) * (self.prior.weights - self.prior.weights @ placement.chances[:1].T)
            self.learned = self.learned - spread @ spread.T
        # The last source stands for a new one.
        by_source = pd.DataFrame(placement.chances).groupby(known.sites.source_of()).mean().to_numpy()
        self.source_kinds = np.vstack([by_source, by_source.mean(axis=0)])
        if embedder is not None:
            vectors = np.unique(embedder.vectors(known.species), axis=0)
            self.embedding_scale = float(np.sqrt(vectors.var(axis=0).sum())) or 1.0
        conditions = pd.DataFrame(known.conditions())
        self.is_measured, overall = conditions.notna().any().to_numpy(), conditions.mean().fillna(0)
        self.site_conditions = np.vstack([conditions.groupby(known.site).mean().fillna(overall), overall])
        self.scatter = np.fmax((conditions - self.site_conditions[known.site]).std(ddof=0).to_numpy(), _LEAST_SCATTER)

    def query(self, table: CheckedTable) -> Inputs:
        """Describe the rows of a table to predict. A new source may say of what kind it is."""
        site, source = self.sites.locate(table.frame, required=False)
        chances, kinds = self._chances(site, source), self.placement.kinds
        names = np.where(source == UNKNOWN, text_column(table.frame, "kind"), "")
        for name in set(names) - {""}:
            kind = kind_named(name, kinds)
            chances[names == name] = np.array(kinds) == (kind if kind in kinds else NEW_KIND)
        molecules, is_excited = table.molecules, table.numbers("vibrational_state", 0) > 0
        return self._inputs(
            _described_lately(self, tuple(molecules.species)),
            molecules.codes,
            site,
            source,
            chances,
            table.conditions(),
            is_excited,
        )

    def training(self, known: Inventory) -> Inputs:
        """Describe the table's own rows, and after them any that its survey implies."""
        chances = self._chances(known.site, known.source)
        chemistry = self.described(known.species, self.n_own_species)
        return self._inputs(
            chemistry, known.codes, known.site, known.source, chances, known.conditions(), known.is_excited
        )

    def _chances(self, site: Positions, source: Positions) -> Array:
        return np.where((site == UNKNOWN)[:, None], self.source_kinds[source], self.placement.chances[site])

    def described(self, species: Sequence[Species], embedded: int | None = None) -> Chemistry:
        """Describe some species. A user's embedder is shown only so many, since the rest are not the user's."""
        chemistry = Chemistry.of(species, self.placement.record, self.prior.constants.centres, self.isotope_ratios)
        links = self.prior.links(chemistry)
        chemistry = replace(chemistry, atlas_links=links, atlas_gains=links @ -self.learned)
        if self.embedder is None:
            return chemistry
        vectors = self.embedder.vectors(species[:embedded]) / self.embedding_scale
        return replace(
            chemistry, embedding=np.pad(vectors, [(0, len(species) - len(vectors)), (0, 0)], constant_values=np.nan)
        )

    def _inputs(
        self, chemistry: Chemistry, codes: Positions, site: Positions, source: Positions, chances: Array,
        conditions: Array, is_excited: Any,
    ) -> Inputs:  # fmt: skip
        by_kind = self.prior.means(chemistry, chemistry.atlas_links)[codes]
        mean = (by_kind * chances).sum(axis=1)
        own_doubt = 0 if self.placement.is_one_kind else np.sqrt(chances)
        # Rows of one site with exactly the same conditions are one velocity component.
        keys = pd.DataFrame(conditions[:, self.is_measured].round(6)).assign(site=site, source=source)
        component = pd.util.hash_pandas_object(keys, index=False).astype(float).where(keys.notna().all(axis=1))
        rows = Rows(
            chemistry=chemistry,
            molecule=codes,
            source=source,
            site=site,
            component=component.to_numpy(),
            conditions=((conditions - self.site_conditions[site]) / self.scatter)[:, self.is_measured],
            is_excited=np.array(is_excited, float)[:, None],
            kind_spread=own_doubt * (by_kind - mean[:, None]),
            excess=np.zeros((len(codes), 0)),
        )
        return Inputs(rows, mean, chemistry.dilution[codes])


@lru_cache(maxsize=2)
def _described_lately(encoder: InputEncoder, species: tuple[Species, ...]) -> Chemistry:
    """Remember the last descriptions, since a plan asks for the same molecules' forecasts and then their influences."""
    return encoder.described(species)
