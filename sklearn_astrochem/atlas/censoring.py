"""A survey's sensitivity and completeness, and the upper limits that its non-detections imply."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.assumptions import FAINT_QUANTILE, UNASSIGNED_MARGIN, typical
from sklearn_astrochem.atlas.constants import Constants
from sklearn_astrochem.atlas.store import Record
from sklearn_astrochem.catalogue.entries import TMC1
from sklearn_astrochem.forecasts.distribution import Bound
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.brightness import bright_lines
from sklearn_astrochem.table.inventory import Inventory

COLDEST, WARM = 4, 50  # K
# In GHz. Surveys of cold gas stop at the first and of warm gas at the second, unless the table needs more.
_LOWEST_FREQUENCY, _HIGHEST_FREQUENCIES = 18, (116, 370, 2000)
_MOST_WITHOUT_LINES = 0.1
_LEAST_ROWS = 3
# A non-detection with a completeness below this says too little about other molecules to be fitted as a row.
_NEGLIGIBLE = 0.05
# If fewer than this share of the rows give a temperature or width, those are not taken as typical of the gas.
_LEAST_SHARE = 0.2


class Gas(NamedTuple):
    """The excitation temperature in K, and the line width in km/s."""

    t_ex: float
    line_width: float

    @classmethod
    def at(cls, inventory: Inventory, site: int, kind: str) -> Gas:
        """Return the median conditions of a site's detections, or else those of its kind."""
        rows, usual = inventory.is_measured & (inventory.site == site), typical(kind)
        t_ex, line_width = (
            float(np.nanmedian(values)) if np.isfinite(values).sum() > _LEAST_SHARE * len(values) else default
            for values, default in [(inventory.t_rot[rows], usual.t_ex), (inventory.line_width[rows], usual.line_width)]
        )
        return cls(max(t_ex, COLDEST), line_width)


def detection_limits(species: Sequence[Species], observation: Observation) -> tuple[Array, Array]:
    """Return the log10 column at which each molecule's best line is seen while thin, and its error in dex."""
    lines = bright_lines(species, observation, count=1)
    frequency, depth = lines.frequency[:, 0], lines.depth[:, 0]
    signal = depth * np.abs(observation.contrast(frequency)) / observation.noise(frequency)
    with np.errstate(divide="ignore"):
        return np.log10(observation.threshold / signal), lines.strength_error


def margins(inventory: Inventory, site: int, observation: Observation) -> Array:
    """Return by how many dex each measured row of a site lies above an observation's limit; -inf if it has no line."""
    rows = inventory.is_measured & (inventory.site == site)
    return inventory.values[rows] - detection_limits(inventory.species_of(rows), observation)[0]


def inferred_survey(inventory: Inventory, site: int, gas: Gas, offset: float) -> Observation | None:
    """Return the survey that would give a site's detections, in the narrowest usual band that holds nearly all."""
    for highest in _HIGHEST_FREQUENCIES[1:] if gas.t_ex >= WARM else _HIGHEST_FREQUENCIES:
        observation = Observation((_LOWEST_FREQUENCY, highest), *gas, rms=1)
        found = margins(inventory, site, observation)
        if np.isinf(found).sum() <= _MOST_WITHOUT_LINES * len(found):
            break
    found = found[np.isfinite(found)]
    return (
        observation.deeper(10 ** -(np.quantile(found, FAINT_QUANTILE) + offset)) if len(found) >= _LEAST_ROWS else None
    )


def native_chances(families: Sequence[Species], record: Record, kinds: Mapping[str, float], source: str) -> Array:
    """Return the chance that each family is known in a source's kind, or in TMC-1, whose record alone is complete."""
    if source == TMC1:
        return np.array([TMC1 in record.seen_in(one) for one in families], float)
    known = [record.kinds(one) for one in families]
    chances = {own: sum(chance for kind, chance in kinds.items() if record.is_native(own, kind)) for own in set(known)}
    return np.array([chances[own] for own in known], float).clip(max=1)


def chances_of_listing(families: Sequence[Species], record: Record, kinds: Mapping[str, float], source: str) -> Array:
    """Return the chance that a complete survey would be known to have shown each family, if that were bright.

    A table may leave out what is known in its kind of source, and the record what is routine in many kinds.
    """
    routine = 1 if source == TMC1 else [max(1, len(record.kinds(one))) for one in families]
    return (1 - native_chances(families, record, kinds, source)) / routine


def bound_of(
    families: Sequence[Species], chances: Array, observation: Observation, record: Record, constants: Constants
) -> Bound:
    """Return the limit that a survey implies for each family that it would have listed with some chance."""
    bound, sought = Bound.none(len(families)), np.flatnonzero(chances).tolist()
    limits, errors = detection_limits([families[at] for at in sought], observation)
    unassigned = np.array([not record.has_spectrum(families[at]) for at in sought])
    bound.limit[sought] = limits + UNASSIGNED_MARGIN * unassigned
    bound.softness[sought] = np.hypot(constants.softness, errors)
    bound.chance[sought] = np.where(np.isfinite(limits), constants.completeness * chances[sought], 0)
    return bound


def with_non_detections(
    inventory: Inventory, implied: Mapping[int, Bound], families: Sequence[Species]
) -> tuple[Inventory, Array]:
    """Add an upper limit at some sites for each family that is bounded there. Also return each row's completeness."""
    completeness = [np.ones(len(inventory.values))]
    for site, bound in implied.items():
        kept = np.flatnonzero(bound.chance > _NEGLIGIBLE).tolist()
        inventory = inventory.with_limits([families[at] for at in kept], site, bound.limit[kept], bound.softness[kept])
        completeness.append(bound.chance[kept])
    return inventory, np.concatenate(completeness)
