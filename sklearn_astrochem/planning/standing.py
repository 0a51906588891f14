"""What an inventory says about each candidate: whether it is detected, what is most like it, and the domain."""

from typing import Any

import numpy as np

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.descriptors import fingerprints, tanimoto
from sklearn_astrochem.planning.domain import Domain
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.table.sightings import Sightings


def standing(species: list[Species], known: Sightings, sites: list[int], survey: Survey) -> dict[str, Any]:
    """Return the columns that compare each species with the inventory, each with shape (sites, species)."""
    detected = np.array([survey.is_detected(known, species, site) for site in range(len(known.sites.pairs))])
    columns = nearest_detections(species, known, sites)
    columns |= {"detected": detected[sites], "detected_elsewhere": detected.any(axis=0) & ~detected[sites]}
    if not known.detected.all():
        limited = [set(known.species_of(~known.detected & (known.site == site))) for site in sites]
        columns["has_upper_limit"] = np.array([[one in here for one in species] for here in limited], bool)
    reasons = reasons_outside(species, known, sites)
    return columns | {"outside_domain": reasons != "", "reason": reasons}


def reasons_outside(species: list[Species], known: Sightings, sites: list[int]) -> Any:
    """Say how each species lies outside the domain of each site's source, with shape (sites, species)."""
    domains, sources = Domain.by_source(known), known.sites.source_of()[sites]
    reasons = {source: ["; ".join(domains[source].departures(one)) for one in species] for source in set(sources)}
    return np.array([reasons[source] for source in sources], dtype=object)


def nearest_detections(species: list[Species], known: Sightings, sites: list[int]) -> dict[str, Any]:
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
