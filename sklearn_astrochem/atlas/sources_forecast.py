"""One molecule in each of the atlas's own sources."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sklearn_astrochem.atlas.assumptions import CALIBRATION
from sklearn_astrochem.atlas.censoring import bound_of, chances_of_listing
from sklearn_astrochem.atlas.constants import Constants
from sklearn_astrochem.atlas.prior import atlas_process
from sklearn_astrochem.atlas.store import Atlas, record_of
from sklearn_astrochem.forecasts.distribution import Bound, Forecast
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.table.inventory import Inventory
from sklearn_astrochem.table.limits import NAMES, UPPER

# An upper limit this high carries no information. It gives the molecule a row, for which there is a leave-one-out
# prediction.
_EMPTY_LIMIT = 29.0


class SourceForecasts(NamedTuple):
    """The atlas's rows, each source's richest site, and the forecast there."""

    listed: Inventory
    sites: list[int]
    forecast: Forecast


def forecast_in_sources(atlas: Atlas, species: Species, smiles: str, constants: Constants) -> SourceForecasts:
    """Predict a molecule at the richest position of every source, from the whole atlas at once."""
    listed, record = atlas.as_inventory(), record_of(atlas)
    sites = [listed.richest_site(code) for code in range(len(listed.sites.sources))]
    asked = {"smiles": smiles, "log_column_density": _EMPTY_LIMIT, "limit": NAMES[UPPER]}
    added = [atlas.measurements[np.argmax(listed.site == site)]._replace(**asked) for site in sites]  # type: ignore[arg-type]
    process, known, surveys = atlas_process(replace(atlas, measurements=(*atlas.measurements, *added)), constants)
    _, _, mean, variance = process.left_out(process.condition(constants.sizes))
    mean += known.values - process.evidence.values
    # The lowest limit at each site is left out, and then applied exactly.
    is_limit = ~known.detected & (known.codes == known.species.index(species))
    rows = np.array([np.where(is_limit & (known.site == site), known.values, np.inf).argmin() for site in sites])
    chance = process.evidence.completeness[rows] * (known.values[rows] < _EMPTY_LIMIT)
    bound = Bound(known.values[rows], np.maximum(known.errors[rows], CALIBRATION), chance)
    for code, site in enumerate(sites):
        if site in surveys and not chance[code] and known.lacks([species], code)[0]:
            listing = chances_of_listing([species.flat], record, {known.kinds[site]: 1.0}, known.sites.sources[code])
            implied = bound_of([species.flat], listing, surveys[site], record, constants)
            bound.limit[code] = implied.limit[0] + process.rows.chemistry.dilution[known.codes[rows[code]]]
            bound.softness[code], bound.chance[code] = implied.softness[0], implied.chance[0]
    return SourceForecasts(listed, sites, Forecast.of(mean[rows], np.sqrt(variance[rows]), bound))
