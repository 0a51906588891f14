"""What a survey could have seen, and how much it means that a molecule is not in its table."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array, quote
from sklearn_astrochem.atlas.context import Context, whole_atlas
from sklearn_astrochem.atlas.dilution import Dilution
from sklearn_astrochem.atlas.store import Atlas, Record
from sklearn_astrochem.atlas.templates import POOLED_KINDS, key_of, record_of
from sklearn_astrochem.forecasts.distribution import Bound, Forecast
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.properties.lookup import records_for
from sklearn_astrochem.properties.record import total_dipole
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.brightness import bright_lines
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
_COLDEST, WARM = 4, 50  # K
# In GHz. Surveys of cold gas stop at the first and of warm gas at the second, unless the table needs more.
_LOWEST_FREQUENCY, _HIGHEST_FREQUENCIES = 18, (116, 370, 2000)
_MOST_WITHOUT_LINES = 0.1
# The faint edge of a table is this quantile of its detections' signal, and is blurred by this many dex.
_EDGE, _EDGE_BLUR = 0.1, 0.5
_LEAST_ROWS = 3
# The chance that a full table would list a bright molecule that is known only elsewhere, or in such sources.
_LISTED_IF_FOREIGN, _LISTED_IF_NATIVE = 0.95, 0.0
# A table of this many families is half as full as it could be.
_HALF_FULL = 15
# A table is no survey, and its gaps say nothing, if less than the first of these shares of it is known in space.
_FICTION, _FACT = 0.6, 0.9


def detection_limits(species: Sequence[Species], observation: Observation) -> tuple[Array, Array]:
    """Return the log10 column at which each molecule's best line is seen while thin, and its error in dex."""
    lines = bright_lines(species, observation)
    frequency, depth = lines.frequency[lines.best(observation)], lines.depth[lines.best(observation)]
    signal = depth * np.abs(observation.contrast(frequency)) / observation.noise(frequency)
    with np.errstate(divide="ignore"):
        return np.log10(observation.threshold / signal), lines.strength_error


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
        known, sites = record_of(whole_atlas()), range(len(sightings.sites.pairs))
        observations = [
            survey if isinstance(survey, Observation) else _inferred(sightings, site, context) for site in sites
        ]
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

    @property
    def atlas(self) -> Atlas:
        """The atlas whose record says where molecules are known. Without one, the catalogue still does."""
        return self.context.atlas if self.context.atlas.listings else whole_atlas()

    @property
    def record(self) -> Record:
        """That record."""
        return record_of(self.atlas)

    def gas(self, sightings: Sightings, site: int) -> _Gas:
        """Return a site's excitation temperature and line width."""
        given = self.observation(site)
        return _Gas(given.t_ex, given.line_width) if given else _gas(sightings, site, self.context)

    def is_detected(self, sightings: Sightings, species: Sequence[Species], site: int) -> NDArray[np.bool_]:
        """Say which species are detected at a site, in any isotopologue, or by the catalogue in this very source."""
        here = set(sightings.detections(site))
        here |= {one.family for one in here} | {one.flat for one in here}
        record, copies = self.record, set(self.context.copies[sightings.sites.source_of()[site]])
        return np.array(
            [one in here or (not one.is_isotopologue and bool(copies & record.seen_in(one))) for one in species]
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
                rows, found = _margins(sightings, site, observation)
                margins[rows] = found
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
        loosest = np.full(len(table), -np.inf)
        chances = {own: self._chances(families, own) for own in set(source_of_site[sites])}
        for code in sites:
            rows = np.flatnonzero((site == code) | ((site == UNKNOWN) & (source == source_of_site[code])))
            used, position = np.unique(codes[rows], return_inverse=True)
            limits, errors = detection_limits([families[at] for at in used], Observation(**self.observations[code]))
            bound.limit[rows] = loosest[rows] = np.maximum(loosest[rows], limits[position])
            bound.softness[rows] = np.hypot(_EDGE_BLUR, errors)[position]
            bound.chance[rows] = chances[source_of_site[code]][codes[rows]]
        return bound._replace(limit=bound.limit + dilution)

    def _chances(self, families: list[Species], source: int) -> Array:
        """Return the chance that each family would be in the source's table if it were bright."""
        record, likeness = self.record, self.context.likeness(source)
        detected, copies = set(self.detected[source]), set(self.context.copies[source])
        fullness = len(detected) ** 2 / (len(detected) ** 2 + _HALF_FULL**2)
        # The catalogue lists all that a deep survey has shown, so there a gap is no mere omission from the table.
        is_recorded = any(copies & places for places in record.places.values())

        def chance(family: Species) -> float:
            places = record.seen_in(family)
            if key_of(family) in detected or (places & copies and record.year(family) <= self.epochs[source]):
                return 0
            if not places or (is_recorded and not places & copies):
                return 1
            native = sum(likeness.get(kind, 0) for kind in {POOLED_KINDS.get(place, place) for place in places})
            return fullness * float(
                np.interp(max(native, (len(places) - 1) / 4), [0, 1], [_LISTED_IF_FOREIGN, _LISTED_IF_NATIVE])
            )

        return self.trust[source] * np.array([chance(family) for family in families])


def _gas(sightings: Sightings, site: int, context: Context) -> _Gas:
    """Return the median conditions of a site's detections, or else those of the kind of source that it resembles."""
    source, rows = sightings.sites.source_of()[site], sightings.is_measured & (sightings.site == site)
    likeness = {kind: weight for kind, weight in context.likeness(source).items() if kind in _TYPICAL_GAS}
    typical = _TYPICAL_GAS[max(likeness, key=likeness.__getitem__, default="cold core")]
    t_ex, line_width = (
        float(np.nanmedian(values)) if np.isfinite(values).any() else default
        for values, default in zip((sightings.t_rot[rows], sightings.line_width[rows]), typical, strict=True)
    )
    return _Gas(max(t_ex, _COLDEST), line_width)


def _margins(sightings: Sightings, site: int, observation: Observation) -> tuple[NDArray[np.intp], Array]:
    """Return a site's measured rows that have a dipole, and by how many dex each lies above an observation's limit."""
    rows = np.flatnonzero(sightings.is_measured & (sightings.site == site))
    records = records_for(sightings.species_of(rows))
    margins, is_polar = (
        sightings.values[rows] - detection_limits(sightings.species_of(rows), observation)[0],
        total_dipole(records) > 0,
    )
    return rows[is_polar], margins[is_polar]


def depth_of(sightings: Sightings, site: int, observation: Observation) -> Observation | None:
    """Return an observation with its noise set so that its threshold lies at the faint edge of a site's detections."""
    margins = _margins(sightings, site, observation)[1]
    margins = margins[np.isfinite(margins)]
    return observation.deeper(10 ** -np.quantile(margins, _EDGE)) if len(margins) >= _LEAST_ROWS else None


def _inferred(sightings: Sightings, site: int, context: Context) -> Observation | None:
    """Return the survey of one site, in the narrowest usual band that holds lines of nearly all its detections."""
    gas = _gas(sightings, site, context)
    for highest in _HIGHEST_FREQUENCIES[1:] if gas.t_ex >= WARM else _HIGHEST_FREQUENCIES:
        observation = Observation((_LOWEST_FREQUENCY, highest), *gas, rms=1)
        margins = _margins(sightings, site, observation)[1]
        if np.isinf(margins).sum() <= _MOST_WITHOUT_LINES * len(margins):
            break
    return depth_of(sightings, site, observation)
