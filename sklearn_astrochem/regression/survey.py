"""What a survey could have seen, and how much it means that a molecule is not in its table."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array, quote
from sklearn_astrochem.catalogue.entries import DEEP_SURVEYS
from sklearn_astrochem.datasets.atlas import Record
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.regression.context import Context, whole_atlas
from sklearn_astrochem.regression.forecast import Bound, Forecast
from sklearn_astrochem.regression.process.prior import Dilution
from sklearn_astrochem.regression.process.templates import POOLED_KINDS, key_of, record_of
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.brightness import best_lines
from sklearn_astrochem.spectra.properties import records_for
from sklearn_astrochem.spectra.record import total_dipole
from sklearn_astrochem.table.checked import CheckedTable
from sklearn_astrochem.table.sightings import Sightings
from sklearn_astrochem.table.sites import UNKNOWN, Sites


class _Gas(NamedTuple):
    t_ex: float  # K
    line_width: float  # km/s


# What each kind of source is taken to be like where the table does not say.
_TYPICAL_GAS = {
    "cold core": _Gas(8, 0.6),
    "diffuse cloud": _Gas(5, 2),
    "Galactic-centre cloud": _Gas(10, 20),
    "carbon star": _Gas(25, 29),
    "hot core": _Gas(150, 5),
}
_COLDEST, _WARM = 4, 50  # K
# In GHz. Surveys of cold gas stop at the first and of warm gas at the second, unless the table needs more.
_LOWEST_FREQUENCY, _HIGHEST_FREQUENCIES = 18, (116, 370, 2000)
_MOST_WITHOUT_LINES = 0.1
# The faint edge of a table is this quantile of its detections' signal, and is blurred by this many dex.
_EDGE, _EDGE_BLUR = 0.1, 0.45
_LEAST_ROWS = 3
# The chance that a full table would list a bright molecule that is known only elsewhere, or in such sources.
_LISTED_IF_FOREIGN, _LISTED_IF_NATIVE = 0.95, 0.0
# A table of this many families is half as full as it could be.
_HALF_FULL = 15
# A table is no survey, and its gaps say nothing, if less than the first of these shares of it is known in space.
_FICTION, _FACT = 0.6, 0.9


def detection_limits(records: np.ndarray, observation: Observation) -> tuple[Array, Array]:
    """Return the log10 column at which each molecule's best line is seen while thin, and its error in dex."""
    best = best_lines(records, observation)
    signal = best.depth * np.abs(observation.contrast(best.frequency)) / observation.noise(best.frequency)
    with np.errstate(divide="ignore"):
        return np.log10(observation.threshold / signal), brightness_errors(records)


def brightness_errors(records: np.ndarray) -> Array:
    """Return the error of each molecule's line strength, in dex, from that of its dipole."""
    return 2 * np.log10(
        1 + records["dipole_error"] / np.maximum(total_dipole(records), records["dipole_error"] / 10 + 1e-9)
    )


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """Each site's observation, if it can be known, and for each source what its gaps mean.

    `detected` lists each source's families, `epochs` the year by which all of those had been discovered,
    and `trust` how far the source's table is a survey at all.
    """

    context: Context
    observations: list[dict[str, Any]]
    sites: Sites
    detected: list[list[str]]
    epochs: list[int]
    trust: list[float]

    @classmethod
    def fit(cls, survey: Any, sightings: Sightings, context: Context) -> "Survey":
        """Infer the depth of each site, or take it from the parameter `survey`."""
        if not (survey is None or isinstance(survey, Observation) or (isinstance(survey, str) and survey == "infer")):
            raise ValueError(f"survey must be 'infer', None or an Observation, not {quote(survey)}.")
        source_of_site, known = sightings.sites.source_of(), record_of(whole_atlas())
        observations: list[Any] = []
        for site, source in enumerate(source_of_site):
            rows = np.flatnonzero(sightings.is_measured & (sightings.site == site))
            observations.append(
                survey if isinstance(survey, Observation) else _inferred(sightings, rows, context, source)
            )
        detected, epochs, trust = [], [], []
        for source in range(len(sightings.sites.sources)):
            codes = np.unique(sightings.codes[sightings.detected & (sightings.source == source)])
            families = list({sightings.species[code].family: None for code in codes})
            years = [known.year(one) for one in families] or [0]
            detected.append([key_of(one) for one in families])
            epochs.append(max(years))
            is_survey = np.interp(np.mean(np.array(years) > 0), [_FICTION, _FACT], [0, 1])
            trust.append(0.0 if survey is None else 1.0 if isinstance(survey, Observation) else float(is_survey))
        return cls(
            context, [asdict(one) if one else {} for one in observations], sightings.sites, detected, epochs, trust
        )

    def observation(self, site: int) -> Observation | None:
        """Return the observation that a site's table stands for."""
        values = self.observations[site]
        return Observation(**values) if values else None

    def margins(self, sightings: Sightings) -> Array:
        """Return by how many dex each measured row lies above the limit of its own site, or NaN."""
        margins = np.full(len(sightings.values), np.nan)
        for site in range(len(self.observations)):
            if observation := self.observation(site):
                rows = np.flatnonzero(sightings.is_measured & (sightings.site == site))
                limits = detection_limits(records_for(sightings.species_of(rows)), observation)[0]
                margins[rows] = sightings.values[rows] - limits
        return margins

    def apply(self, table: CheckedTable, free: Forecast) -> Forecast:
        """Bound the Gaussian predictions of a model that knows no isotope ratios."""
        dilution = Dilution.of(table.molecules.species, {}).dex[table.molecules.codes]
        return Forecast.of(free.mean, free.std, self.bound(table, dilution))

    def bound(self, table: CheckedTable, dilution: Array) -> Bound:
        """Return each row's bound: its parent's, moved by `dilution`. Without an environment, it is the loosest."""
        site, source = self.sites.locate(table.frame, required=False)
        bound, codes = Bound.none(len(table)), table.molecules.codes
        families, source_of_site = [one.family for one in table.molecules.species], self.sites.source_of()
        sites = [
            code
            for code, own in enumerate(source_of_site)
            if self.observations[code] and self.trust[own] and (source == own).any()
        ]
        if not sites:
            return bound
        records, loosest = records_for(families), np.full(len(table), -np.inf)
        chances = {own: self._chances(families, own) for own in set(source_of_site[sites])}
        for code in sites:
            rows = np.flatnonzero((site == code) | ((site == UNKNOWN) & (source == source_of_site[code])))
            used, position = np.unique(codes[rows], return_inverse=True)
            limits, errors = detection_limits(records[used], Observation(**self.observations[code]))
            bound.limit[rows] = loosest[rows] = np.maximum(loosest[rows], limits[position])
            bound.softness[rows] = np.hypot(_EDGE_BLUR, errors)[position]
            bound.chance[rows] = chances[source_of_site[code]][codes[rows]]
        return bound._replace(limit=bound.limit + dilution)

    def _chances(self, families: list[Species], source: int) -> Array:
        """Return the chance that each family would be in the source's table if it were bright."""
        # Without an atlas, the catalogue still says what has never been seen.
        record: Record = self.context.record if self.context.atlas.listings else record_of(whole_atlas())
        detected, copies = set(self.detected[source]), set(self.context.copies[source])
        likeness = pd.Series(self.context.weights[source]).groupby(self.context.kinds()).sum().to_dict()
        for name in copies & DEEP_SURVEYS.keys():
            likeness = {DEEP_SURVEYS[name]: 1.0}
        fullness = len(detected) ** 2 / (len(detected) ** 2 + _HALF_FULL**2)

        def chance(family: Species) -> float:
            places = record.seen_in(family)
            if key_of(family) in detected or (places & copies and record.year(family) <= self.epochs[source]):
                return 0
            if not places:
                return 1
            native = sum(likeness.get(kind, 0) for kind in {POOLED_KINDS.get(place, place) for place in places})
            return fullness * float(
                np.interp(max(native, (len(places) - 1) / 4), [0, 1], [_LISTED_IF_FOREIGN, _LISTED_IF_NATIVE])
            )

        return self.trust[source] * np.array([chance(family) for family in families])


def _inferred(sightings: Sightings, rows: NDArray[np.intp], context: Context, source: int) -> Observation | None:
    """Return an observation whose threshold lies at the faint edge of one site's detections."""
    kinds = pd.Series(context.weights[source]).groupby(context.kinds()).sum().filter(list(_TYPICAL_GAS))
    copied = [DEEP_SURVEYS[name] for name in context.copies[source] if name in DEEP_SURVEYS]
    typical = _TYPICAL_GAS[copied[0] if copied else kinds.idxmax() if len(kinds) else "cold core"]
    t_ex, line_width = (
        float(np.nanmedian(values)) if np.isfinite(values).any() else default
        for values, default in zip((sightings.t_rot[rows], sightings.line_width[rows]), typical, strict=True)
    )
    records = records_for(sightings.species_of(rows))
    is_polar = total_dipole(records) > 0
    if is_polar.sum() < _LEAST_ROWS:
        return None
    for highest in _HIGHEST_FREQUENCIES[1:] if t_ex >= _WARM else _HIGHEST_FREQUENCIES:
        observation = Observation((_LOWEST_FREQUENCY, highest), max(t_ex, _COLDEST), line_width, rms=1)
        margins = (sightings.values[rows] - detection_limits(records, observation)[0])[is_polar]
        if np.isinf(margins).mean() <= _MOST_WITHOUT_LINES:
            break
    margins = margins[np.isfinite(margins)]
    return observation.deeper(10 ** -np.quantile(margins, _EDGE)) if len(margins) >= _LEAST_ROWS else None
