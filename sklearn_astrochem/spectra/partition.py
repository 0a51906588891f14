"""The partition function that a catalogue's intensities hold: from its directory, or from the list's own levels."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import constants

from sklearn_astrochem._tables import Array
from sklearn_astrochem.spectra.linelist import GHZ, TEMPERATURES, interpolate_partition
from sklearn_astrochem.spectra.tags import tagged

# The intensity in nm² MHz of a line with ν S μ² of 1 MHz D², before its Boltzmann factors.
_INTENSITY = 2 * np.pi**2 * (1e-21 / constants.c) ** 2 / (3 * constants.epsilon_0 * constants.h * constants.c) * 1e18
# Lists differ by such factors in how many spin states they count: 2 for each H, and 3 for each D or 14N.
_TWOS = 2.0 ** np.arange(-5, 6)
_TWOS_AND_THREES = np.unique(
    [(2.0**twos * 3**threes) ** sign for twos in range(5) for threes in range(3) for sign in (-1, 1)]
)
# A sum over levels holds up to the temperature at which they reach this many kT.
_CONVERGED = 10
# A file's intensities contradict its stated temperature if the strongest lines in this many bins of energy follow an
# exponential this closely, and that changes by more than a factor of e, on a scale below this many K.
_ENERGY_STEPS, _STRAIGHT, _LONGEST_SCALE = 8, 0.98, 1_000


def strength_from_intensity(log_intensity: Any, frequency: Any, e_lower: Any, temperature: float) -> Any:
    """Return S μ² in D² over the partition function, from a catalogue's intensity, and GHz and K."""
    boltzmann = np.exp(-e_lower / temperature) * -np.expm1(-GHZ * frequency / temperature)
    return 10**log_intensity / (_INTENSITY * 1e3 * frequency * boltzmann)


def nearest_factor(ratios: Any, *, threes: bool = True) -> Any:
    """Return the spin factor that is nearest to each ratio, or NaN for NaN."""
    logs, factors = np.log(np.asarray(ratios, float)), _TWOS_AND_THREES if threes else _TWOS
    return np.where(np.isnan(logs), np.nan, factors[np.abs(logs[..., None] - np.log(factors)).argmin(axis=-1)])


def on_grid(temperatures: Array, values: Array) -> Array:
    """Return a tabulated partition function at TEMPERATURES. Below the table it falls, but not under 1."""
    return np.maximum(interpolate_partition(TEMPERATURES, temperatures, values), min(1, values[0]))


def catalogue_partition(tag: int) -> Array | None:
    """Return the partition function that CDMS or JPL gives for a tag, or None."""
    entry = tagged().get(tag)
    # A few rows of the directories are garbled, and fall with temperature.
    if entry is None or len(entry.partition) < 2 or (np.diff(entry.partition) < 0).any():
        return None
    return on_grid(entry.temperatures, entry.partition)


def level_sum(lines: pd.DataFrame) -> Array:
    """Return the partition function of the levels that some lines join, at TEMPERATURES.

    A level that is never an upper one has no degeneracy in the list. It follows from the sum rule that the strengths
    of a level's lines add up to its degeneracy times the squared dipole.
    """
    uppers = lines.groupby("upper")[["e_upper", "g_upper"]].first().set_axis(["energy", "g"], axis=1)
    # SPCAT writes each line between degenerate states twice, under the same quantum numbers.
    uppers["g"] *= lines.groupby(["upper", "lower", "frequency"]).size().groupby("upper").min()
    strengths = (
        pd.concat([lines.groupby(level)["strength"].sum() for level in ("upper", "lower")]).groupby(level=0).sum()
    )
    lowest = uppers.nsmallest(_ENERGY_STEPS, "energy")
    squared_dipole = (strengths[lowest.index] / lowest["g"]).max()
    energies = lines.groupby("lower")["e_lower"].first().drop(uppers.index, errors="ignore")
    others = pd.DataFrame({"energy": energies, "g": (strengths[energies.index] / squared_dipole).round().clip(lower=1)})
    levels = pd.concat([uppers, others])
    temperatures = TEMPERATURES[: max(2, np.searchsorted(TEMPERATURES, levels["energy"].max() / _CONVERGED))]
    return on_grid(temperatures, np.exp(-levels["energy"].to_numpy() / temperatures[:, None]) @ levels["g"].to_numpy())


def intensity_temperature(lines: pd.DataFrame, assumed: float) -> float:
    """Return `assumed` if the strengths that were derived for it bear it out, or else the temperature that would.

    At the right temperature, the strongest lines have about the same strength for each state at any energy.
    """
    logs = np.log(lines["strength"] / lines["g_upper"])
    strongest = logs.groupby(pd.cut(lines["e_lower"], _ENERGY_STEPS), observed=True).idxmax()
    energies, logs = lines["e_lower"][strongest], logs[strongest]
    if len(strongest) < _ENERGY_STEPS / 2 or np.ptp(logs) < 1:
        return assumed
    slope = np.polyfit(energies, logs, 1)[0]
    is_wrong = abs(np.corrcoef(energies, logs)[0, 1]) > _STRAIGHT and abs(slope) > 1 / _LONGEST_SCALE
    return 1 / max(1 / assumed - slope, 1e-4) if is_wrong else assumed
