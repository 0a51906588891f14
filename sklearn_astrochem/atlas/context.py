"""Where an inventory stands among the atlas's sources: which it copies, and which it resembles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array, quote
from sklearn_astrochem.atlas.chemistry import Chemistry
from sklearn_astrochem.atlas.dilution import Dilution
from sklearn_astrochem.atlas.store import Atlas, Record, load_atlas
from sklearn_astrochem.atlas.templates import (
    NO_TEMPLATE,
    POOLED_KINDS,
    Templates,
    fit_templates,
    record_of,
)
from sklearn_astrochem.catalogue.entries import DEEP_SURVEYS
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.table.sightings import Sightings
from sklearn_astrochem.table.sites import place_key

# Two values are the same measurement if they agree this well, in dex, which allows for rounding or a little noise.
_SAME_VALUE = 0.08
# A copy has at least this many such values; and more if it differs by a constant, as abundances do.
_LEAST_COPIED, _LEAST_SHIFTED = 3, 8
_LEVELLING_ROUNDS = 3
_ROW_VARIANCE = 0.1  # dex²
_MOST_COMPARED = 300  # families


class Description(NamedTuple):
    """Some families in the light of the atlas. `blend` and `coverage` have a column for each source, then a new one."""

    chemistry: Chemistry
    blend: Array
    departures: Array  # of each kind of source from the mean of all kinds
    coverage: Array


@dataclass(frozen=True, eq=False, repr=False)
class Context:
    """The atlas, its templates, and for each of the table's sources the atlas sources that it copies and resembles."""

    atlas: Atlas
    templates: Templates
    copies: list[list[str]]
    weights: Array

    @classmethod
    def fit(cls, prior: Any, sightings: Sightings) -> "Context":
        """Compare a table with the atlas that the parameter `prior` stands for."""
        atlas = _atlas_of(prior)
        dilution, codes = Dilution.of(sightings.species, {}), sightings.codes
        rows = pd.DataFrame(
            {
                "species": pd.Series(sightings.species_of(slice(None)), dtype=object),
                "y": sightings.values,
                "parent": sightings.values - dilution.dex[codes],
                "variance": dilution.variances()[codes],
                "site": sightings.site,
            }
        )
        by_source = [
            rows[sightings.is_measured & (sightings.source == code)] for code in range(len(sightings.sites.sources))
        ]
        published = atlas.frame.assign(species=pd.Series(read_molecules(atlas.frame["smiles"]).per_row(), dtype=object))
        copies = [_copied(published, own, name) for own, name in zip(by_source, sightings.sites.sources, strict=True)]
        templates = fit_templates(atlas, frozenset().union(*copies))
        weights = np.array([_resemblance(templates, record_of(atlas), own) for own in by_source])
        return cls(atlas, templates, copies, np.vstack([weights, weights.mean(axis=0)]))

    @property
    def record(self) -> Record:
        """Where each molecule is known."""
        return record_of(self.atlas)

    def describe(self, families: Sequence[Species]) -> Description:
        """Describe main isotopologues."""
        chemistry = Chemistry.of(families, self.record)
        values, coverage = self.templates.evaluate(families, chemistry)
        members = pd.get_dummies(self.kinds()[:-1]).to_numpy(float)
        by_kind = values[:, :-1] @ (members / members.sum(axis=0))
        departures = by_kind - by_kind.sum(axis=1, keepdims=True) / max(1, by_kind.shape[1])
        return Description(chemistry, values @ self.weights.T, departures, coverage @ self.weights.T)

    def likeness(self, source: int) -> dict[str, float]:
        """Return the weight of each kind of source for one of the table's. A deep survey's copy is of its kind."""
        if copied := [DEEP_SURVEYS[name] for name in self.copies[source] if name in DEEP_SURVEYS]:
            return {copied[0]: 1.0}
        return pd.Series(self.weights[source]).groupby(self.kinds()).sum().to_dict()

    def kinds(self) -> list[str]:
        """Return each template's kind of source."""
        return [*(POOLED_KINDS.get(kind, kind) for kind in self.templates.kinds), NO_TEMPLATE]

    def frame(self, sources: list[str]) -> pd.DataFrame:
        """Return each atlas source's kind and weight, for each of the table's sources, the likeliest first."""
        templates = {"atlas_source": [*self.templates.sources, NO_TEMPLATE], "kind": [*self.templates.kinds, ""]}
        parts = [
            pd.DataFrame({"source": name, **templates, "weight": weights}).sort_values("weight", ascending=False)
            for name, weights in zip(sources, self.weights, strict=False)
        ]
        table = pd.concat(parts, ignore_index=True)
        return table if len(sources) > 1 else table.drop(columns="source")


def _atlas_of(prior: Any) -> Atlas:
    if isinstance(prior, Atlas):
        return prior
    if prior is None:
        return Atlas((), ())
    if isinstance(prior, str) and prior == "atlas":
        return whole_atlas()
    raise ValueError(f"prior must be 'atlas', None, or what load_atlas returns, not {quote(prior)}.")


def hiding(prior: Any, molecules: Any) -> Atlas:
    """Return the value of the parameter `prior` under which these molecules have never been seen."""
    hidden = (whole_atlas() if prior is None else _atlas_of(prior)).without_molecules(molecules)
    return replace(hidden, measurements=()) if prior is None else hidden


@cache
def whole_atlas() -> Atlas:
    """Return the atlas with nothing hidden, loaded once a process."""
    return load_atlas()


def _copied(published: pd.DataFrame, own: pd.DataFrame, name: str) -> list[str]:
    """Name the atlas sources that have this source's name, or its very values."""
    found = [source for source in published["source"].unique() if name and place_key(source) == place_key(name)]
    # Each of the atlas's rows is compared with the nearest value that the table has for its species.
    pairs = published.reset_index().merge(own, on="species")
    pairs["shift"] = pairs["y"] - pairs["log_column_density"].astype(float)
    pairs = pairs.sort_values("shift", key=abs).drop_duplicates("index")
    for (source, _), shifts in pairs.groupby(["source", "environment"])["shift"]:
        same, shifted = ((shifts - centre).abs().le(_SAME_VALUE).sum() for centre in (0, shifts.median()))
        is_copy = same >= min(_LEAST_COPIED, len(own)) and same > len(shifts) / 2
        if is_copy or (shifted >= _LEAST_SHIFTED and shifted > 0.8 * len(shifts)):
            found.append(source)
    return list(dict.fromkeys(found))


def _resemblance(templates: Templates, record: Record, own: pd.DataFrame) -> Array:
    """Weigh the templates by one value for each family, with the environments brought to one level."""
    own = own.assign(
        family=pd.Series([one.flat for one in own["species"]], own.index, object),
        weight=1 / (own["variance"] + _ROW_VARIANCE),
    )
    for _ in range(_LEVELLING_ROUNDS):
        excess = own["parent"] - own.groupby("family")["parent"].transform("mean")
        own["parent"] -= excess.groupby(own["site"]).transform("mean")
    sums = own.assign(weighted=own["parent"] * own["weight"]).groupby("family", sort=False)
    sums = sums.agg({"weighted": "sum", "weight": "sum", "variance": "min"}).head(_MOST_COMPARED)
    families = list(sums.index)
    values = (sums["weighted"] / sums["weight"]).to_numpy()
    return templates.resemblance(families, Chemistry.of(families, record), values, sums["variance"].to_numpy())
