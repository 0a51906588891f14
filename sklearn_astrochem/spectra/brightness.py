"""The best line of each of many molecules, without listing their lines.

A heavy rotor's strongest lines belong to a few series whose frequencies and strengths have closed forms. A light
one has so few lines that its band may miss them all, so those are listed.
"""

from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from sklearn_astrochem._tables import Array
from sklearn_astrochem.properties.record import RECORD
from sklearn_astrochem.spectra import rotor
from sklearn_astrochem.spectra.lines import EINSTEIN, line_arrays
from sklearn_astrochem.spectra.observation import Observation
from sklearn_astrochem.spectra.spin import peak_share, spin_weight, weight_table

# A molecule that is not linear has its lines listed if C exceeds this, in MHz.
_LIGHT = 15_000
_LIGHT_ENERGIES = (150, 900)  # K; its levels are listed up to one of these
_SERIES_J = np.unique(np.geomspace(1, 150, 22).round())
_POINTS_IN_BAND = 10
_MERGED = 6
# Small enough for the arrays to stay in the processor's cache.
_BATCH = 200


class BestLines(NamedTuple):
    """Each molecule's best line. Where there is none, `depth` is 0 and the others mean nothing."""

    frequency: Array  # GHz
    depth: Array  # peak optical depth for 1 cm^-2
    e_upper: Array  # K
    j: Array  # of the upper level


def best_lines(records: np.ndarray, observation: Observation) -> BestLines:
    """Return the line of each molecule that has the highest signal-to-noise ratio while it is optically thin."""
    found = np.zeros((len(BestLines._fields), len(records)))
    found[0] = sum(observation.band) / 2
    rotates, is_light = np.isfinite(records["C"]), (records["C"] > _LIGHT) & np.isfinite(records["A"])
    heavy = np.flatnonzero(rotates & ~is_light)
    # Molecules without symmetry are quicker among themselves.
    heavy = heavy[np.argsort(records["order"][heavy], kind="stable")]
    for start in range(0, len(heavy), _BATCH):
        rows = heavy[start : start + _BATCH]
        found[:, rows] = _best(*_series(records[rows, None], observation), observation)
    for row in np.flatnonzero(rotates & is_light):
        found[:, row] = _best_listed(records[row].tobytes(), observation)
    return BestLines(*found)


def _best(
    frequency: Array, einstein_a: Array, e_upper: Array, share: Array, j: Array, observation: Observation
) -> Array:
    """Choose among the candidate lines in each row."""
    low, high = observation.band
    is_seen = (frequency >= max(low, 1e-3)) & (frequency <= high) & (einstein_a > 0)
    depth, signal, seen = np.zeros(frequency.shape), np.zeros(frequency.shape), frequency[is_seen]
    depth[is_seen] = own = observation.depth_per_molecule(seen, einstein_a[is_seen], e_upper[is_seen], share[is_seen])
    signal[is_seen] = own * np.abs(observation.contrast(seen)) / observation.noise(seen)
    best = np.arange(len(signal)), signal.argmax(axis=1)
    return np.array([np.where(is_seen[best], frequency[best], (low + high) / 2), depth[best], e_upper[best], j[best]])


@lru_cache(maxsize=4096)
def _best_listed(packed: bytes, observation: Observation) -> Array:
    max_energy = next((one for one in _LIGHT_ENERGIES if one >= observation.highest_level), _LIGHT_ENERGIES[-1])
    lines, record = _listed(packed, max_energy), np.frombuffer(packed, RECORD)[0]
    if not len(lines["frequency"]):
        return np.array([sum(observation.band) / 2, 0, 0, 0])
    levels = lines["levels"]
    total = np.exp(-levels.energy / (rotor.KELVIN * observation.t_ex)) @ levels.weighted(weight_table(record))
    share = lines["g_upper"] * lines["peak_share"] / total
    columns = lines["frequency"], lines["einstein_a"], lines["e_upper"], share, lines["upper"][0]
    return _best(*(values[None] for values in columns), observation)[:, 0]  # type: ignore[call-arg]


@lru_cache(maxsize=512)
def _listed(packed: bytes, max_energy: float) -> dict[str, Any]:
    record = np.frombuffer(packed, RECORD)[0]
    max_j = int(np.sqrt(2 * max_energy * rotor.KELVIN / record["C"])) + 1
    return line_arrays(packed, max_energy) | {
        "levels": rotor.levels_up_to((record["A"], record["B"], record["C"]), max_j)
    }


def _series(records: np.ndarray, observation: Observation) -> tuple[Array, Array, Array, Array, Array]:
    """Return the frequency, Einstein A, upper energy, share and J of candidate lines, with a row for each molecule."""
    is_linear, b, c = np.isinf(records["A"]), records["B"], records["C"]
    a, mean_b = np.where(is_linear, 1e6 * b, records["A"]), (b + c) / 2
    thermal = rotor.KELVIN * observation.t_ex
    # Besides a fixed ladder of J, those whose main lines fall in the band, up to where levels are empty.
    highest = np.minimum(observation.band[1] * 1e3 / (2 * c), 3 * np.sqrt(thermal / c))
    lowest = np.minimum(observation.band[0] * 1e3 / (2 * mean_b), highest)
    in_band = np.clip(
        lowest + (highest - lowest) * np.linspace(0, 1, _POINTS_IN_BAND), np.ceil(lowest), np.floor(highest)
    )
    j = np.hstack([np.maximum(in_band.round(), np.maximum(1, np.ceil(lowest))), np.tile(_SERIES_J, (len(b), 1))])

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
    share = np.hstack([unweighted * _mean_weight(records, ladders, j) for *_, ladders in series])
    frequency, j = frequency / 1e3, np.tile(j, len(series))
    return frequency, EINSTEIN * frequency**2 * frequency * strength, energy / rotor.KELVIN, share, j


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
