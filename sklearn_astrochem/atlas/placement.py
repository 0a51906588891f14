"""Where a table stands in the atlas: which of its sources are atlas sources, and of what kind each site is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.assumptions import NEW_KIND
from sklearn_astrochem.atlas.chemistry import Chemistry
from sklearn_astrochem.atlas.identity import copied_sources, kind_named, source_named
from sklearn_astrochem.atlas.kinds import kind_chances
from sklearn_astrochem.atlas.prior import AtlasFit, fit_atlas
from sklearn_astrochem.atlas.store import Atlas, Record, as_atlas, record_of
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.table.inventory import Inventory


@dataclass(frozen=True, eq=False, repr=False)
class Placement:
    """A table's place among the sources of an atlas.

    For each source, `matches` has the atlas source of its name, or an empty string. The atlas's rows of those, and of
    the `copies` whose figures the table repeats, are left out, so that they cannot leak into cross-validation.
    For each site, `chances` has that of each of the prior's `kinds`, and `given` the kind that was declared.
    A sample `is_one_kind` if its sources are alike, and they then share the doubt about which kind that is.
    """

    atlas: Atlas
    matches: list[str]
    copies: list[str]
    kinds: list[str]
    chances: Array
    given: list[str]
    is_one_kind: bool

    @classmethod
    def fit(cls, prior: Any, inventory: Inventory, isotope_ratios: Mapping[str, float] | None = None) -> Placement:
        """Compare a table with the atlas that the parameter `prior` stands for."""
        atlas, names = as_atlas(prior), inventory.sites.sources
        kind_of = {row.source: row.kind for row in atlas.measurements}
        matches = [source_named(name, kind_of) if name else "" for name in names]
        copies = _copies(atlas, inventory, matches)
        given = [
            kind_named(kind, kind_of.values()) if kind else kind_of.get(matches[source], "")
            for kind, source in zip(inventory.kinds, inventory.sites.source_of(), strict=True)
        ]
        fit = fit_atlas(atlas.without_rows([*matches, *copies]))
        kinds = fit.prior.kinds
        declared = np.array([kind if kind in ("", *kinds) else NEW_KIND for kind in given])[:, None] == kinds
        chemistry = Chemistry.of(inventory.species, record_of(atlas), fit.prior.constants.centres, isotope_ratios)
        chances, is_one_kind = kind_chances(fit, chemistry, inventory, declared)
        return cls(atlas, matches, copies, kinds, chances, given, is_one_kind)

    @property
    def record(self) -> Record:
        """Where each molecule is known."""
        return record_of(self.atlas)

    @property
    def atlas_fit(self) -> AtlasFit:
        """The posterior of the atlas's other sources."""
        return fit_atlas(self.atlas.without_rows(self.left_out))

    @property
    def left_out(self) -> list[str]:
        """The atlas sources whose figures the table must not see."""
        return [name for name in dict.fromkeys([*self.matches, *self.copies]) if name]

    def kind(self, site: int) -> str:
        """Name a site's declared kind, or else its likeliest."""
        return self.given[site] or self.kinds[self.chances[site].argmax()]

    def kind_chances(self, site: int) -> dict[str, float]:
        """Return the chance of each kind for a site."""
        return {self.given[site]: 1.0} if self.given[site] else dict(zip(self.kinds, self.chances[site], strict=True))


def _copies(atlas: Atlas, inventory: Inventory, matches: list[str]) -> list[str]:
    rows = inventory.is_measured & np.isfinite(inventory.values) & (np.array(matches) == "")[inventory.source]
    if not rows.any():
        return []
    code_of = {one: code for code, one in enumerate(inventory.species)}
    published = atlas.frame.query("limit == 'none'").rename(columns={"log_column_density": "value"})
    published["species"] = [code_of.get(one, -1) for one in read_molecules(published["smiles"]).per_row()]
    own = pd.DataFrame({"source": inventory.source, "species": inventory.codes, "value": inventory.values})[rows]
    published = published[["source", "environment", "species", "value"]]
    return copied_sources(published, own, is_named=any(inventory.sites.sources)) if len(published) else []
