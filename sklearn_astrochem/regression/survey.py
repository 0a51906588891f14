"""The sensitivity of the survey behind a table, and the completeness of the table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array, quote
from sklearn_astrochem.atlas.assumptions import INVENTORY, SELECTION
from sklearn_astrochem.atlas.censoring import (
    Gas,
    bound_of,
    chances_of_listing,
    inferred_survey,
    margins,
    native_chances,
)
from sklearn_astrochem.atlas.constants import Constants, load_constants
from sklearn_astrochem.atlas.identity import is_deep_survey
from sklearn_astrochem.atlas.placement import Placement
from sklearn_astrochem.atlas.store import Record
from sklearn_astrochem.forecasts.distribution import Bound
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.table.checked import CheckedTable
from sklearn_astrochem.table.inventory import Inventory
from sklearn_astrochem.table.sites import UNKNOWN


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """Each site's observation, if it can be known, and each source's `completeness`.

    That runs from 0, for a table whose gaps say nothing, to 1, for one that lists all that its survey found.
    """

    placement: Placement
    inventory: Inventory
    constants: Constants
    observations: dict[int, dict[str, Any]]  # those that bound predictions; any other is inferred when it is asked for
    completeness: list[float]

    @classmethod
    def fit(cls, survey: Any, inventory: Inventory, placement: Placement) -> Survey:
        """Infer the sensitivity of each site, or take it from the parameter `survey`."""
        is_declared, constants = isinstance(survey, Observation), load_constants()
        if not (survey is None or is_declared or (isinstance(survey, str) and survey == "infer")):
            raise ValueError(f"survey must be 'infer', None or an Observation, not {quote(survey)}.")
        completeness, source, listings = [], inventory.source, placement.record.listings
        for code in range(len(placement.matches)):
            families = {one.flat for one in inventory.species_of(inventory.detected & (source == code))}
            inferred = float(np.interp(len(families & listings.keys()), [SELECTION, INVENTORY], [0, 1]))
            is_complete = is_declared or (inferred and is_deep_survey(placement.matches[code]))
            completeness.append(0.0 if survey is None else 1.0 if is_complete else inferred)
        inferring = cls(placement, inventory, constants, {}, completeness)
        sites = np.flatnonzero(np.array(completeness)[inventory.sites.source_of()]).tolist()
        found = {site: survey if is_declared else inferring.observation(site) for site in sites}
        return replace(inferring, observations={site: asdict(one) for site, one in found.items() if one})

    @property
    def record(self) -> Record:
        """Where each molecule is known."""
        return self.placement.record

    def gas(self, site: int) -> Gas:
        """Return a site's excitation temperature and line width."""
        if given := self.observations.get(site):
            return Gas(given["t_ex"], given["line_width"])
        return Gas.at(self.inventory, site, self.placement.kind(site))

    def observation(self, site: int) -> Observation | None:
        """Return the observation that a site's table stands for."""
        if site in self.observations:
            return Observation(**self.observations[site])
        return inferred_survey(self.inventory, site, self.gas(site), self.constants.offset)

    def describe(self, site: int) -> str:
        """Say in words what a site was taken for."""
        placement, source = self.placement, self.inventory.sites.source_of()[site]
        kind, chance = placement.kind(site), placement.chances[site].max()
        sentences = [f"Kind of source: {kind}, inferred with a chance of {chance:.0%}."]
        if placement.given[site]:
            is_new = kind not in placement.kinds
            sentences = [f"Kind of source: {kind}{', which the atlas lacks' if is_new else ''}."]
        if match := placement.matches[source]:
            sentences.append(f"It is the atlas's {match}, whose detections count, but whose figures are left out.")
        elif placement.copies:
            sentences.append(f"The atlas's like figures for {' and '.join(placement.copies)} are left out.")
        return " ".join(sentences)

    def is_detected(self, inventory: Inventory, species: Sequence[Species], site: int) -> NDArray[np.bool_]:
        """Say which species are detected at a site, in any isotopologue, or by the atlas in this very source."""
        here = set(inventory.detections(site))
        here |= {one.family for one in here} | {one.flat for one in here}
        is_recorded = self._is_recorded(species, inventory.sites.source_of()[site])
        pairs = zip(species, is_recorded, strict=True)
        return np.array([one in here or (recorded and not one.is_isotopologue) for one, recorded in pairs], bool)

    def _is_recorded(self, species: Sequence[Species], source: int) -> NDArray[np.bool_]:
        """Say which species' families the atlas knows in this very source."""
        match = self.placement.matches[source]
        known = self.placement.atlas.detected_in(match) if match else set()
        return np.array([one.flat in known for one in species], bool)

    def native_chances(self, table: CheckedTable) -> Array:
        """Return the chance that each row's family is known in its source, or in its kind. A new source has none."""
        (site, source), found = self.inventory.sites.locate(table.frame, required=False), np.zeros(len(table))
        for (own_site, own), rows in (
            pd.DataFrame({"site": site, "source": source}).groupby(["site", "source"]).indices.items()
        ):
            if own != UNKNOWN:
                kinds = self.placement.kind_chances(
                    self.inventory.richest_site(own) if own_site == UNKNOWN else own_site
                )
                families = table.molecules.take(rows).per_row()
                chances = native_chances(families, self.record, kinds, self.placement.matches[own])
                found[rows] = np.where(self.inventory.lacks(families, own), chances, 1)
        return found

    def typical_columns(self, species: Sequence[Species], site: int) -> Array:
        """Return what the atlas expects of a site's kind, moved to the level of its detections."""
        prior, measured = self.placement.atlas_fit.prior, self.inventory.measured_at(site)
        return prior.at_level(species, measured, self.record, self.placement.chances[site])

    def margins(self) -> Array:
        """Return by how many dex each measured row lies above the limit of its own site, or NaN."""
        known, found = self.inventory, np.full(len(self.inventory.values), np.nan)
        for site in range(len(known.sites.pairs)):
            if observation := self.observation(site):
                found[known.is_measured & (known.site == site)] = margins(known, site, observation)
        return found

    def bound_at(self, families: Sequence[Species], site: int) -> Bound:
        """Return the limit that one site's survey implies for each family."""
        source = self.inventory.sites.source_of()[site]
        if not (self.completeness[source] and (observation := self.observation(site))):
            return Bound.none(len(families))
        match, kinds = self.placement.matches[source], self.placement.kind_chances(site)
        chances = self.completeness[source] * chances_of_listing(families, self.record, kinds, match)
        chances *= self.inventory.lacks(families, source) & ~self._is_recorded(families, source)
        return bound_of(families, chances, observation, self.record, self.constants)

    def bound(self, table: CheckedTable, dilution: Array) -> Bound:
        """Return each row's bound: its parent's, moved by `dilution`. Without an environment, it is the loosest."""
        site, source = self.inventory.sites.locate(table.frame, required=False)
        found, loosest = np.array(Bound.none(len(table))), np.full(len(table), -np.inf)
        for code, own in enumerate(self.inventory.sites.source_of()):
            if self.completeness[own]:
                rows = np.flatnonzero((site == code) | ((site == UNKNOWN) & (source == own)))
                used, position = np.unique(table.molecules.codes[rows], return_inverse=True)
                here = np.array(self.bound_at([table.molecules.species[at].flat for at in used], code))[:, position]
                is_looser = here[0] > loosest[rows]
                found[:, rows[is_looser]], loosest[rows[is_looser]] = here[:, is_looser], here[0, is_looser]
        limit, softness, chance = found
        return Bound(limit + dilution, softness, chance)
