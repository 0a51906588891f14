"""A target list: candidates ranked by predicted column density, with what the inventory says about each."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.names import naming_columns
from sklearn_astrochem.forecasts.distribution import Forecast
from sklearn_astrochem.molecules import Molecules, Species, Unreadable
from sklearn_astrochem.molecules.descriptors import fingerprints, tanimoto
from sklearn_astrochem.regression.domain import Domain
from sklearn_astrochem.table.checked import MAX_LOG_COLUMN_DENSITY, CheckedTable
from sklearn_astrochem.table.sightings import PER_COMPONENT, Sightings


def at_each_site(molecules: Molecules, known: Sightings, sites: list[int]) -> CheckedTable:
    """Return a table of each molecule at the first site, then at the next."""
    repeated = molecules.take(np.tile(np.arange(len(molecules)), len(sites)))
    return CheckedTable(places_of(known, sites, len(molecules)), repeated)


def places_of(known: Sightings, sites: list[int], count: int) -> pd.DataFrame:
    """Return the source and environment of the first site `count` times, then those of the next."""
    return known.sites.frame().iloc[np.repeat(sites, count)].reset_index(drop=True)


def target_list(
    given: Molecules,
    known: Sightings,
    sites: list[int],
    predict: Callable[[Molecules], Forecast],
    *,
    threshold: float | None,
    catalogue: Catalogue,
) -> pd.DataFrame:
    """Return the table of `rank_candidates`, with ``problem``. `predict` forecasts the rows of `at_each_site`."""
    if threshold is not None and not threshold <= MAX_LOG_COLUMN_DENSITY:
        raise ValueError(f"threshold must be log10 of a column density, such as 12, not {threshold!r}.")
    good = np.flatnonzero(given.codes >= 0)
    read = given.take(good)
    forecast = predict(read)
    names = {
        name: np.tile(values[read.codes], len(sites))
        for name, values in naming_columns(read.species, catalogue).items()
    }
    columns = {"smiles": read.row_smiles() * len(sites), **names, **places_of(known, sites, len(read))}
    columns |= {"prediction": forecast.mean, "std": forecast.std}
    if threshold is not None:
        columns["p_exceeds"] = forecast.exceeds(threshold)
    columns |= {name: values[:, read.codes].ravel() for name, values in _standing(read.species, known, sites).items()}
    ranking = pd.DataFrame(columns).assign(problem="").set_axis(np.tile(good, len(sites)))
    if given.problems:
        ranking = pd.concat([ranking, _unread(given).assign(**dict.fromkeys(ranking.select_dtypes(bool), False))])
    ranking.attrs["notes"] = [PER_COMPONENT] if known.has_components else []
    return ranking.sort_values("prediction", ascending=False, kind="stable")


def _unread(given: Molecules) -> pd.DataFrame:
    rows = list(given.problems)
    texts = [value.text if isinstance(value, Unreadable) else value for value in given.values.iloc[rows]]
    return pd.DataFrame({"smiles": texts, "problem": list(given.problems.values())}, rows)


def _standing(species: list[Species], known: Sightings, sites: list[int]) -> dict[str, Any]:
    """Return the columns that compare each species with the inventory, each with shape (sites, species)."""
    columns, anywhere = nearest_detections(species, known, sites), known.detections()
    columns["detected_elsewhere"] = np.array([one in anywhere for one in species], bool) & ~columns["detected"]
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
    """Return three columns of the ranking, each with shape (sites, species)."""
    shape = len(sites), len(species)
    names, similarity, detected = np.full(shape, "", dtype=object), np.zeros(shape), np.zeros(shape, bool)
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
            names[place, batch], detected[place, batch] = labels[best], own >= 0
            similarity[place, batch] = near[np.arange(len(best)), known.codes[best]]
    return {"nearest_species": names, "similarity": similarity, "detected": detected}
