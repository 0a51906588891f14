"""What an inventory says about each candidate: whether it is detected, what is most like it, and the domain."""

from typing import Any

import numpy as np

from sklearn_astrochem._tables import rounded
from sklearn_astrochem.atlas.assumptions import SELECTION
from sklearn_astrochem.atlas.censoring import detection_limits
from sklearn_astrochem.atlas.store import Atlas
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.molecules.descriptors import fingerprints, tanimoto
from sklearn_astrochem.planning.domain import Domain
from sklearn_astrochem.planning.observations import DEEPER_DATA
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.table.inventory import Inventory
from sklearn_astrochem.table.limits import NAMES, UPPER

# One survey counts as deeper than another if its detection limit is lower by this many dex.
_CLEARLY = 0.1


def standing(species: list[Species], known: Inventory, sites: list[int], survey: Survey) -> dict[str, Any]:
    """Return the columns that compare each species with the inventory, each with shape (sites, species)."""
    detected = np.array([survey.is_detected(known, species, site) for site in range(len(known.sites.pairs))])
    columns = nearest_detections(species, known, sites)
    columns |= {"detected": detected[sites], "detected_elsewhere": detected.any(axis=0) & ~detected[sites]}
    if not known.detected.all():
        limited = [set(known.species_of(~known.detected & (known.site == site))) for site in sites]
        columns["has_upper_limit"] = np.array([[one in here for one in species] for here in limited], bool)
    reasons = reasons_outside(species, known, sites)
    return columns | {"outside_domain": reasons != "", "reason": reasons}


def reasons_outside(species: list[Species], known: Inventory, sites: list[int]) -> Any:
    """Say how each species lies outside the domain of each site's source, with shape (sites, species)."""
    domains, sources = Domain.by_source(known), known.sites.source_of()[sites]
    reasons = {source: ["; ".join(domains[source].departures(one)) for one in species] for source in set(sources)}
    return np.array([reasons[source] for source in sources], dtype=object)


def nearest_detections(species: list[Species], known: Inventory, sites: list[int]) -> dict[str, Any]:
    """Return the most similar detection at each site and its similarity, each with shape (sites, species)."""
    shape = len(sites), len(species)
    names, similarity = np.full(shape, "", dtype=object), np.zeros(shape)
    labels, references = np.array(known.labels, dtype=object), fingerprints(known.species)
    detections = [known.detections(site) for site in sites]
    size = max(100, 2_000_000 // len(known.species))
    for start in range(0, len(species), size):
        batch = slice(start, start + size)
        near = tanimoto(fingerprints(species[batch]), references)
        for place, found in enumerate(detections):
            if not found:
                continue
            # Isotopologues share a fingerprint, so the main one is put first to win ties.
            rows = np.array([found[one] for one in sorted(found, key=lambda one: (one.is_isotopologue, found[one]))])
            best = rows[near[:, known.codes[rows]].argmax(axis=1)]
            own = np.array([found.get(one, -1) for one in species[batch]])
            best = np.where(own >= 0, own, best)
            names[place, batch] = labels[best]
            similarity[place, batch] = near[np.arange(len(best)), known.codes[best]]
    return {"nearest_species": names, "similarity": similarity}


def earlier_searches(species: list[Species], survey: Survey, site: int) -> dict[str, Any]:
    """Return each species' lowest upper limit at a site, or else in the atlas source that it is, with its reference."""
    known, placement = survey.inventory, survey.placement
    published = limits_in_source(placement.atlas, placement.matches[known.sites.source_of()[site]])
    rows = np.flatnonzero(~known.detected & ~known.is_excited & (known.site == site))
    for row in rows[np.argsort(-known.values[rows])]:
        published[known.species[known.codes[row]]] = known.values[row], known.references[row] or "your table"
    limits, references = zip(*(published.get(one, (np.nan, "")) for one in species), strict=True)
    return {"earlier_limit": np.array(limits), "earlier_reference": list(references)}


def limits_in_source(atlas: Atlas, source: str) -> dict[Species, tuple[float, str]]:
    """Return the lowest upper limit of each species in an atlas source, with its reference."""
    rows = [row for row in atlas.measurements if row.source == source and row.limit == NAMES[UPPER]]
    rows.sort(key=lambda row: -row.log_column_density)
    species = read_molecules([row.smiles for row in rows]).per_row()
    return {one: (row.log_column_density, row.reference) for one, row in zip(species, rows, strict=True)}


def shallower_than_table(survey: Survey, site: int, observation: Observation) -> str:
    """Say if a table's own survey is deeper than an observation, for a typical one of its detections."""
    species, own = list(survey.inventory.measured_at(site)), survey.observation(site)
    if own is None or len(species) < SELECTION:
        return ""
    planned, reached = (detection_limits(species, one)[0] for one in (observation, own))
    is_seen = np.isfinite(planned) & np.isfinite(reached)
    short = survey.constants.margin + np.median(planned[is_seen] - reached[is_seen]) if is_seen.any() else 0
    return f"{DEEPER_DATA} the table reaches {rounded(10**short)} times fainter." if short > _CLEARLY else ""
