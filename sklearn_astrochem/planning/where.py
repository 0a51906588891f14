"""Where to search for one molecule: the atlas's sources and the receivers, by the chance of a detection."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem.atlas.censoring import Gas
from sklearn_astrochem.atlas.identity import declination_of
from sklearn_astrochem.atlas.prior import fit_atlas
from sklearn_astrochem.atlas.sources_forecast import forecast_in_sources
from sklearn_astrochem.atlas.store import as_atlas, record_of
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.planning.confusion import Forest
from sklearn_astrochem.planning.observations import Setting, earlier_observation, proposal_for
from sklearn_astrochem.planning.persistence import persistence
from sklearn_astrochem.planning.search import Search, Targets
from sklearn_astrochem.planning.standing import limits_in_source
from sklearn_astrochem.properties.lookup import supplied_among
from sklearn_astrochem.spectra.lines import LineSources
from sklearn_astrochem.spectra.receivers import RECEIVERS
from sklearn_astrochem.spectra.shipped import shipped_species

_SHOWN = "p_detect hours if_detected column_needed frequency second_frequency third_frequency line_origin".split()
# The number of receivers that are tuned and listed for each source.
_BEST_RECEIVERS = 3


def where_to_search(
    molecule: Any,
    *,
    hours: float | None = None,
    prior: Any = "atlas",
    catalogs: str | os.PathLike[str] | None = None,
    supplied: Any = None,
    catalogue: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Rank the atlas's sources, each with its three best receivers, by the chance that they show one molecule.

    Parameters
    ----------
    molecule : str or DataFrame
        SMILES, or a table of one row that may have the molecule's own constants and dipoles.
    hours : float, optional
        The time on the sky. By default 10 hours with an array, and 50 with a single dish.
    prior : Atlas or "atlas", default="atlas"
        The sources to rank. `with_source` adds yours.
    catalogs, supplied, catalogue : optional
        As for `plan_search`.

    Returns
    -------
    DataFrame
        Best first: the ``source``, its ``environment`` and ``kind``, the ``receiver``, its ``windows`` (GHz) and the
        ``observing_hours``; the columns of `plan_search` on the chance, the prediction, the lines and any earlier
        limit; and whether the molecule is already ``detected`` there. A receiver that cannot see a source is left out.

    Examples
    --------
    >>> from sklearn_astrochem.datasets import load_atlas
    >>> atlas = load_atlas()
    >>> atlas = atlas.without_rows(set(atlas.sources) - {"AFGL 4176", "L483 envelope"})
    >>> where_to_search("CCO", prior=atlas)["source"][0]
    'AFGL 4176'
    """
    read = read_molecules([molecule] if isinstance(molecule, str) else molecule)
    atlas = as_atlas(prior)
    if len(read.species) != 1 or not atlas.measurements:
        raise ValueError("A search takes one molecule, and an atlas with at least one source.")
    (species,), record, fitted = read.species, record_of(atlas), fit_atlas(atlas).prior
    sources = LineSources.of(catalogs, supplied_among(molecule) if supplied is None else supplied, catalogue)
    persists = persistence([species], record, sources)
    listed, sites, forecasts = forecast_in_sources(atlas, species, read.row_smiles()[0], fitted.constants)
    emitters, rows = list(shipped_species()), []
    for code, site in enumerate(sites):
        (name, environment), kind, measured = listed.sites.pairs[site], listed.kinds[site], listed.measured_at(site)
        setting = Setting(kind, Gas.at(listed, site, kind), listed.source_sizes[site], name)
        expected = fitted.at_level(emitters, measured, record, np.array(fitted.kinds) == kind)
        columns, forecast = dict(zip(emitters, expected.tolist(), strict=True)) | measured, forecasts[[code]]
        is_detected = species.flat in atlas.detected_in(name)
        targets = Targets([species], forecast, np.array([bool(record.seen_in(species))]), persists)
        earlier, searches = None if is_detected else earlier_observation(setting), []
        for receiver in (key for key, one in RECEIVERS.items() if one.can_see(declination_of(name))):
            observation = proposal_for(setting, atlas, receiver, hours=hours).observation
            searches.append(
                Search(targets, observation, Forest.of(columns, observation), sources, fitted.constants, earlier)
            )
        limit, reference = limits_in_source(atlas, name).get(species, (np.nan, ""))
        for search in sorted(searches, key=lambda one: -one.chances()[0])[:_BEST_RECEIVERS]:
            tuned = replace(search, observation=search.best_tunings()) if search.observation.n_tunings > 1 else search
            found, observation = tuned.columns(), tuned.observation
            place = {"source": name, "environment": environment, "kind": kind, "receiver": observation.receiver}
            rows.append(
                place
                | {"windows": " ".join(f"{low:g}-{high:g}" for low, high in observation.parts)}
                | {"observing_hours": observation.hours, "prediction": forecast.mean[0], "std": forecast.std[0]}
                | {column: found[column][0] for column in _SHOWN}
                | {"earlier_limit": limit, "earlier_reference": reference, "detected": is_detected}
            )
    ranking = pd.DataFrame(rows).sort_values(["p_detect", "hours"], ascending=[False, True], ignore_index=True)
    ranking.attrs["notes"] = sources.unused_files([species])
    return ranking
