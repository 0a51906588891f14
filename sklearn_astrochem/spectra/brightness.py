"""The brightest lines of many molecules at once.

Laboratory lists are used where they cover the band. Otherwise a heavy rotor's strongest lines belong to a few series
whose frequencies and strengths have closed forms. A light one has so few lines that its band may miss them all, so
those are listed.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.properties.record import RECORD, total_dipole
from sklearn_astrochem.spectra import rotor
from sklearn_astrochem.spectra.linelist import COMPUTED, EINSTEIN, TEMPERATURES, LineList
from sklearn_astrochem.spectra.lines import LineSources
from sklearn_astrochem.spectra.observation import LIGHT_SPEED, Observation
from sklearn_astrochem.spectra.rigid import are_rigid_rotors, frequency_errors, rigid_lines, rotor_reference
from sklearn_astrochem.spectra.spin import peak_share, spin_weight, weight_table

# A molecule that is not linear has its lines listed if C exceeds this, in MHz.
_LIGHT = 15_000
_LIGHT_ENERGIES = (150, 900)  # K; its levels are listed up to one of these
_SERIES_J = np.unique(np.geomspace(1, 150, 22).round())
_POINTS_IN_BAND = 10
_MERGED = 6
# The first so many series keep Ka, so that their frequencies do not depend on A.
_A_TYPE_SERIES = 4
# Small enough for the arrays to stay in the processor's cache.
_BATCH = 200
_KEPT_LINES = 12
# Equally likely errors of a molecule's computed frequencies, in σ. The middle one is zero.
OUTCOMES = 9
_SHIFTS = ndtri((np.arange(OUTCOMES) + 0.5) / OUTCOMES)
# In dex: the error of a laboratory list's strengths, most of which rest on a measured dipole.
_LABORATORY_ERROR = 0.05


@dataclass(frozen=True)
class BrightLines:
    """Some molecules' brightest lines in or near a band, with a row for each molecule and the best line first.

    Where a row runs out of lines, `depth` is 0 and the others mean nothing.
    """

    frequency: Array  # GHz
    frequency_error: Array
    depth: Array  # peak optical depth for 1 cm^-2, with that of the molecule's own lines that blend with it
    e_upper: Array  # K
    upper: NDArray[np.object_]
    lower: NDArray[np.object_]
    # For each molecule:
    origin: NDArray[np.object_]
    reference: NDArray[np.object_]
    has_frequencies: NDArray[np.bool_]
    strength_error: Array  # dex

    def outcomes(self, observation: Observation) -> Array:
        """Return the log10 column at which each line is seen, for equally likely errors of its frequencies."""
        limits = observation.detection_limits(self.frequency, self.depth)
        is_seen = observation.sees(self.frequency[..., None] + self.frequency_error[..., None] * _SHIFTS)
        return np.where(is_seen, limits[..., None], np.inf)


def bright_lines(
    species: Sequence[Species], observation: Observation, sources: LineSources | None = None, count: int = _KEPT_LINES
) -> BrightLines:
    """Return the lines of each molecule with the highest signal-to-noise ratio while they are optically thin."""
    sources = sources or LineSources()
    records, shape = sources.records(list(species)), (len(species), count)
    is_rigid = are_rigid_rotors(species, records)
    found = BrightLines(
        frequency=np.full(shape, np.mean(observation.band)),
        frequency_error=np.zeros(shape),
        depth=np.zeros(shape),
        e_upper=np.zeros(shape),
        upper=np.full(shape, "", object),
        lower=np.full(shape, "", object),
        origin=np.full(len(species), COMPUTED, object),
        reference=np.array([*map(rotor_reference, records["constants_origin"].tolist())], object),
        has_frequencies=is_rigid.copy(),
        strength_error=strength_errors(records),
    )
    is_heavy = np.isfinite(records["C"])
    is_light = ((records["C"] > _LIGHT) & (records["C"] <= records["A"]) & np.isfinite(records["A"])).tolist()
    for row, (one, record) in enumerate(zip(species, records, strict=True)):
        lines = sources.laboratory(one, record, observation.band)
        if lines is not None:
            found.strength_error[row] = _LABORATORY_ERROR
        elif is_light[row]:
            max_energy = next((one for one in _LIGHT_ENERGIES if one >= observation.highest_level), _LIGHT_ENERGIES[-1])
            lines = _light_rotor(record.tobytes(), is_rigid[row], max_energy)
        if lines is not None:
            best, depth = _brightest_of(lines, observation, count)
            is_heavy[row], filled = False, (row, slice(len(best)))
            found.depth[filled] = depth
            for name in ("frequency", "frequency_error", "e_upper", "upper", "lower"):
                getattr(found, name)[filled] = getattr(best, name)
            found.origin[row], found.reference[row] = lines.origin, lines.reference
            found.has_frequencies[row] = lines.has_frequencies
    # Molecules without symmetry are quicker among themselves.
    heavy = np.flatnonzero(is_heavy)[np.argsort(records["order"][is_heavy], kind="stable")]
    for start in range(0, len(heavy), _BATCH):
        rows = heavy[start : start + _BATCH]
        *numbers, j = _brightest_of_series(records[rows, None], is_rigid[rows, None], observation, count)
        found.frequency[rows], found.frequency_error[rows], found.depth[rows], found.e_upper[rows] = numbers
        found.upper[rows] = j.astype(int).astype(str)
    return found


def strength_errors(records: np.ndarray) -> Array:
    """Return the error of computed line strengths in dex, from that of the dipole, but at most a factor of 4."""
    error = records["dipole_error"]
    return 2 * np.log10(1 + error / np.maximum(total_dipole(records), error + 1e-9))


def _signal(frequency: Array, depth: Array, observation: Observation) -> Array:
    return depth * np.abs(observation.contrast(frequency)) / observation.noise(frequency)


def _may_be_seen(frequency: Array, error: Array, observation: Observation) -> NDArray[np.bool_]:
    reach = _SHIFTS[-1] * error
    is_near = [(frequency + reach >= low) & (frequency - reach <= high) for low, high in observation.parts]
    return np.any(is_near, axis=0) & (frequency > 1e-3)


@lru_cache(maxsize=8_192)
def _brightest_of(lines: LineList, observation: Observation, count: int) -> tuple[LineList, Array]:
    """Return a list's best lines and their depths. Of lines that blend, the one at the peak stands for all."""
    lines = lines[_may_be_seen(lines.frequency, lines.frequency_error, observation)]
    depth = observation.summed(lines.frequency, observation.depths(lines, 1), lines.frequency) / 10
    blend = np.cumsum(np.diff(np.log(lines.frequency), prepend=0) > observation.line_width / LIGHT_SPEED)
    order = np.argsort(-_signal(lines.frequency, depth, observation), kind="stable")
    best = order[np.sort(np.unique(blend[order], return_index=True)[1])[:count]]
    chosen = lines[best]
    return replace(chosen, upper=chosen.upper.astype(str), lower=chosen.lower.astype(str)), depth[best]


@lru_cache(maxsize=512)
def _light_rotor(packed: bytes, is_rigid: bool, max_energy: float) -> LineList:
    record = np.frombuffer(packed, RECORD)[0]
    max_j = int(np.sqrt(2 * max_energy * rotor.KELVIN / record["C"])) + 1
    levels = rotor.levels_up_to((record["A"], record["B"], record["C"]), max_j)
    partition = np.exp(-levels.energy / (rotor.KELVIN * TEMPERATURES[:, None])) @ levels.weighted(weight_table(record))
    return rigid_lines(record, is_rigid, max_energy, np.maximum(partition, 1e-300))


def _brightest_of_series(records: np.ndarray, is_rigid: Any, observation: Observation, count: int) -> list[Array]:
    """Return the frequency, its error, the depth, the upper energy and J of some heavy rotors' best lines."""
    frequency, k_energy, einstein_a, e_upper, share, j = _series(records, observation)
    error = frequency_errors(records, frequency, k_energy, is_rigid)
    is_seen = _may_be_seen(frequency, error, observation) & (einstein_a > 0)
    depth, signal, seen = np.zeros(frequency.shape), np.zeros(frequency.shape), frequency[is_seen]
    depth[is_seen] = own = observation.depth_per_molecule(seen, einstein_a[is_seen], e_upper[is_seen], share[is_seen])
    signal[is_seen] = _signal(seen, own, observation)
    rows = np.arange(len(signal))[:, None]
    best = (
        np.argmax(signal, axis=1, keepdims=True)
        if count == 1
        else np.argpartition(-signal, count - 1, axis=1)[:, :count]
    )
    best = best[rows, np.argsort(-signal[rows, best], axis=1, kind="stable")]
    frequency = np.where(is_seen, frequency, np.mean(observation.band))
    return [values[rows, best] for values in (frequency, error, depth, e_upper, j)]


def _series(records: np.ndarray, observation: Observation) -> tuple[Array, ...]:
    """Return the frequency, its part from A, the Einstein A, upper energy, share and J of each molecule's lines."""
    is_linear, b, c = np.isinf(records["A"]), records["B"], records["C"]
    a, mean_b = np.where(is_linear, 1e6 * b, records["A"]), (b + c) / 2
    thermal = rotor.KELVIN * observation.t_ex
    # Besides a fixed ladder of J, those whose main lines fall in or beside each window, up to where levels are empty.
    ladders, steps = (
        [np.tile(_SERIES_J, (len(b), 1))],
        np.linspace(0, 1, max(2, _POINTS_IN_BAND // len(observation.parts))),
    )
    for low, high in observation.parts:
        highest = np.minimum(high * 1e3 / (2 * c), 3 * np.sqrt(thermal / c))
        lowest = np.minimum(low * 1e3 / (2 * mean_b), highest)
        inside = np.clip((lowest + (highest - lowest) * steps).round(), np.ceil(lowest), np.floor(highest))
        ladders += [inside, np.floor(lowest), np.ceil(highest)]
    j = np.sort(np.maximum(np.hstack(ladders), 1), axis=1)
    is_repeat = np.diff(j, axis=1, prepend=0) == 0

    def ground(j: Any) -> Array:
        """The lowest level of J: that of a prolate top, until rotation about the c axis costs less."""
        return np.minimum(mean_b * j * (j + 1), c * j * (j + 1) + (j + 0.5) * np.sqrt((a - c) * (b - c)))

    def doubling(j: Any) -> Array:
        return (b - c) / 4 * j * (j + 1)

    def gap(j: Any) -> Array:
        """From that level to the lower one of Ka = 1, which closes at high J."""
        return np.maximum(0, a - mean_b - doubling(j))

    level, k1_gap, k1_doubling = ground(j), gap(j), doubling(j)
    step = level - ground(j - 1)
    closed = 1 - k1_gap / (a - mean_b + 1e-9)
    fading = 1 / (1 + k1_doubling / (a - mean_b + 1e-9))
    mu_a, mu_b, mu_c = (records[name] ** 2 for name in ("mu_a", "mu_b", "mu_c"))
    upper_k1 = a - mean_b + k1_doubling
    # The two levels of one Ka give one line where they are not split, as in a symmetric top.
    blends = [np.where((b - c) * j * ((b - c) * j**2 / (8 * a)) ** (k - 1) < 1e-6 * step, 2, 1) for k in (1, 2, 3)]
    # Each series: frequency, upper energy, line strength × dipole², and the upper levels' (Ka, J - Kc).
    series = [
        (step, level, mu_a * j, [(0, 0)]),
        (step, level + k1_gap, mu_a * (j - 1 / j) * blends[0], [(1, 0)]),
        *(
            (
                2 * mean_b * j,
                mean_b * j * (j + 1) + (a - mean_b) * k**2,
                mu_a * (j - k**2 / j).clip(0) * blends[k - 1],
                [(k, k)],
            )
            for k in (2, 3)
        ),
        (step + k1_gap, level + k1_gap, mu_b * (j + 1 + closed * (j - 2)) / 2, [(1, 0)]),
        (step - gap(j - 1), level, mu_b * (j - 1) * (1 + closed) / 2, [(0, 0)]),
        (upper_k1, level + upper_k1, mu_b * (j + 0.5) * fading, [(1, 1)]),
        (step + upper_k1, level + upper_k1, mu_c * (j + 1) / 2 * fading**0.5, [(1, 1)]),
        # At high J the a- and b-type lines of both lowest ladders fall together.
        (step, level, 2 * (mu_a + mu_b) * j * (k1_doubling > _MERGED * (a - mean_b)), [(0, 0), (1, 0)]),
        (k1_gap, level + k1_gap, mu_c * (j + 0.5), [(1, 0)]),
    ]
    frequency, energy, strength = (np.hstack([one[column] for one in series]) for column in range(3))
    unweighted = peak_share(records, j) / _partition(records, a, thermal)
    share = np.hstack([unweighted * _mean_weight(records, levels, j) for *_, levels in series])
    changes_ka = np.repeat(np.arange(len(series)) >= _A_TYPE_SERIES, j.shape[1])
    frequency, j, strength = frequency / 1e3, np.tile(j, len(series)), strength * ~np.tile(is_repeat, len(series))
    k_energy = np.where(changes_ka & ~is_linear, a, 0.0)
    return frequency, k_energy, EINSTEIN * frequency**2 * frequency * strength, energy / rotor.KELVIN, share, j


def _mean_weight(records: np.ndarray, ladders: list[tuple[int, int]], j: Any) -> Array:
    return reduce(np.add, (spin_weight(records, ka, j - below) for ka, below in ladders)) / len(ladders)


def _partition(records: np.ndarray, a: Array, thermal: float) -> Array:
    """Approximate the partition function by that of a linear rotor, times a sum over the ladders of Ka."""
    step = np.sqrt(records["B"] * records["C"]) / thermal
    linear = np.where(step < 0.7, 1 / step + 1 / 3 + step / 15, 1 + 3 * np.exp(-2 * step) + 5 * np.exp(-6 * step))
    k = np.arange(rotor.PERIOD)
    weights = np.mean([spin_weight(records, k, kc) for kc in range(rotor.PERIOD)], axis=0)
    summed = (np.where(k, 2, 1) * weights * np.exp(-a / thermal * k**2)).sum(axis=1, keepdims=True)
    return linear * np.where(
        a > 0.15 * thermal, summed, weights.mean(axis=1, keepdims=True) * np.sqrt(np.pi * thermal / a)
    )
