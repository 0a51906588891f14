"""An observation, and what a column of molecules in LTE looks like in it."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import constants

from sklearn_astrochem._tables import Array
from sklearn_astrochem.spectra.lines import in_band, line_list, partition_function
from sklearn_astrochem.spectra.presets import PRESETS
from sklearn_astrochem.spectra.units import as_band, as_number

LIGHT_SPEED = constants.c / 1e3  # km/s
GHZ = constants.h * 1e9 / constants.k  # in K
MAX_CHANNELS = 20_000_000

_SIGMA = 1 / math.sqrt(8 * math.log(2))  # of a Gaussian whose full width at half maximum is 1
_WINGS = 6  # sigmas
_UNITS = {
    "t_ex": "K", "line_width": "km/s", "rms": "K", "t_sys": "K", "hours": "h", "channel_width": "km/s",
    "source_size": "arcsec", "beam_size": "arcsec", "dish": "m", "efficiency": "", "threshold": "",
}  # fmt: skip


@dataclass(frozen=True)
class Observation:
    """A band, a source in LTE, and the noise. Values are in the units below, or astropy quantities.

    Temperatures are main-beam brightness temperatures, with the background taken off.

    Parameters
    ----------
    band : (float, float)
        In GHz.
    t_ex : float
        The excitation temperature, in K.
    line_width : float
        The full width at half maximum, in km/s.
    rms : float, optional
        The noise in one channel, in K. Give this or `t_sys`.
    t_sys : float, optional
        The system temperature, in K. It needs `hours`.
    hours : float, optional
        The time on the sky. Beside `rms`, the time that this noise takes.
    channel_width : float, optional
        In km/s; by default the line width.
    source_size : float, optional
        A Gaussian's full width, in arcsec. By default the source fills the beam.
    beam_size : float, optional
        In arcsec, at every frequency. Or give `dish`.
    dish : float, optional
        The diameter in m, for a beam of 1.2 λ/D.
    efficiency : float, default=0.5
        With `t_sys`, the noise is ``t_sys / (efficiency * sqrt(bandwidth * time))``.
    t_background : float, default=2.73
        In K.
    threshold : float, default=3
        The signal-to-noise ratio that counts as a detection.

    Examples
    --------
    >>> survey = Observation(band=(31, 50), t_ex=9, line_width=0.6, rms=1e-4)
    >>> survey.detectability("C#CC#N", 11)[["upper", "lower"]].tolist()
    ['5', '4']
    >>> round(survey.detectability("C#CC#N", 11)["detection_limit"])
    9
    """

    band: tuple[float, float]
    t_ex: float
    line_width: float
    _: KW_ONLY
    rms: float | None = None
    t_sys: float | None = None
    hours: float | None = None
    channel_width: float | None = None
    source_size: float | None = None
    beam_size: float | None = None
    dish: float | None = None
    efficiency: float = 0.5
    t_background: float = 2.73
    threshold: float = 3

    def __post_init__(self) -> None:
        values: dict[str, Any] = {
            name: as_number(getattr(self, name), name, unit)
            for name, unit in _UNITS.items()
            if getattr(self, name) is not None or name in ("t_ex", "line_width")
        }
        values |= {
            "band": as_band(self.band),
            "t_background": as_number(self.t_background, "t_background", "K", least=0),
        }
        vars(self).update(values)
        faults = {
            "Give either rms, or t_sys and hours.": (self.rms is None) == (self.t_sys is None)
            or (self.t_sys and not self.hours),
            "Give beam_size or dish, but not both.": self.beam_size and self.dish,
            "source_size needs beam_size or dish.": self.source_size and not (self.beam_size or self.dish),
            "t_ex equals t_background, so no line would show.": self.t_ex == self.t_background,
        }
        for message, holds in faults.items():
            if holds:
                raise ValueError(message)

    @classmethod
    def preset(cls, name: str, **values: Any) -> Self:
        """Start from a receiver in `PRESETS`. Give ``t_ex``, ``line_width``, and ``hours`` or ``rms``.

        Examples
        --------
        >>> Observation.preset("yebes-q", t_ex=9, line_width=0.6, hours=100).band
        (31.0, 50.0)
        """
        key = "-".join(name.lower().replace("_", " ").split())
        if key not in PRESETS:
            raise ValueError(f"There is no preset {name!r}, only {list(PRESETS)}.")
        preset: dict[str, Any] = PRESETS[key] | ({"t_sys": None} if values.get("rms") is not None else {})
        if {"beam_size", "dish"} & values.keys():
            preset |= {"beam_size": None, "dish": None}
        return cls(**preset | values)

    def deeper(self, factor: float) -> Self:
        """Return the same observation with its noise divided by `factor`."""
        hours = self.hours and self.hours * factor**2
        return replace(self, rms=self.rms and self.rms / factor, hours=hours)

    def lines(self, molecule: Any, log_column_density: float) -> pd.DataFrame:
        """Return the lines in the band, each with its optical depth ``tau``, its ``peak`` in K and its ``snr``.

        `molecule` is SMILES, or a table from `line_list` or `read_cat`. A peak includes the lines blended with it.
        """
        lines = self._lines_of(molecule)
        frequency, own = lines["frequency"].to_numpy(), self._depths(lines, log_column_density)
        peak = self.contrast(frequency) * -np.expm1(-self._summed(lines, own, frequency))
        return lines.assign(tau=own, peak=peak, snr=np.abs(peak) / self.noise(frequency))

    def spectrum(self, molecule: Any, log_column_density: float, frequency: Any = None) -> pd.DataFrame:
        """Return the ``brightness`` in K at each ``frequency`` in GHz; by default four points to a line width."""
        lines = self._lines_of(molecule)
        if frequency is None:
            low, high = max(self.band[0], self.band[1] / 1e3), self.band[1]
            count = int(4 * math.log(high / low) * LIGHT_SPEED / self.line_width) + 2
            if count > MAX_CHANNELS:
                raise ValueError(f"The band has more than the limit of {MAX_CHANNELS} channels; give frequency=.")
            frequency = np.geomspace(low, high, count)
        frequency = np.asarray(frequency.to_value("GHz") if hasattr(frequency, "unit") else frequency, float).ravel()
        order = np.argsort(frequency, kind="stable")
        depth, brightness = np.empty(len(frequency)), np.zeros(len(frequency))
        depth[order] = self._summed(lines, self._depths(lines, log_column_density), frequency[order])
        lit = np.flatnonzero(depth)
        brightness[lit] = self.contrast(frequency[lit]) * -np.expm1(-depth[lit])
        return pd.DataFrame({"frequency": frequency, "brightness": brightness}, copy=False)

    def detectability(self, molecule: Any, log_column_density: float) -> pd.Series:
        """Say how well a column would show.

        Returns
        -------
        Series
            The best line's ``frequency``, ``upper``, ``lower``, ``e_upper``, ``peak``, ``snr`` and ``origin``; the
            ``stacked_snr`` of all lines; the log10 column at the ``detection_limit`` of the best line; and the
            ``hours`` in which that line would reach the threshold, if the observation says how long it takes.
        """
        lines = self.lines(molecule, log_column_density)
        shown = ["frequency", "upper", "lower", "e_upper", "peak", "snr", "origin"]
        best = (
            lines.loc[lines["snr"].idxmax(), shown]
            if len(lines)
            else pd.Series({"peak": 0.0, "snr": 0.0}).reindex(shown)
        )
        frequency, own = lines["frequency"].to_numpy(), lines["tau"].to_numpy()
        blended = self._summed(lines, own, frequency)
        # Each line of a blend has its share of it, and a split line stands for all its components.
        shares = np.divide(own, blended, out=np.zeros(len(own)), where=blended > 0) / lines["peak_share"]
        limits = self.detection_limits(frequency, blended / 10**log_column_density)
        totals = {
            "stacked_snr": math.sqrt((shares * lines["snr"] ** 2).sum()),
            "detection_limit": float(limits.min(initial=np.inf)),
            "hours": float(self.hours_for(best["snr"])),
        }
        return pd.concat([best, pd.Series(totals)]).rename(None)

    def best_line(self, molecule: Any) -> tuple[float, float, float, float]:
        """Return the best thin line's frequency, optical depth for 1 cm^-2, upper energy and upper J."""
        lines = self._lines_of(molecule)
        if lines.empty:
            return sum(self.band) / 2, 0, 0, 0
        frequency = lines["frequency"].to_numpy()
        depth = self._summed(lines, self._depths(lines, 1), frequency) / 10
        best = (depth * np.abs(self.contrast(frequency)) / self.noise(frequency)).argmax()
        return frequency[best], depth[best], lines["e_upper"][best], int(lines["upper"][best].split()[0])

    def contrast(self, frequency: Any) -> Array:
        """Return the brightness in K that an opaque line would have in the beam."""
        quantum = GHZ * np.asarray(frequency, float)
        with np.errstate(over="ignore", divide="ignore"):
            excess = quantum * (1 / np.expm1(quantum / self.t_ex) - 1 / np.expm1(quantum / self.t_background))
        if self.source_size is None:
            return excess
        beam = self.beam_size or np.degrees(1.2 * constants.c / (frequency * 1e9 * self.dish)) * 3600
        return excess * self.source_size**2 / (self.source_size**2 + beam**2)

    def noise(self, frequency: Any) -> Array:
        """Return the noise in K against which a line is seen: that of a channel as wide as the line.

        A wider channel dilutes the line, which comes to the same as more noise.
        """
        ratio = (self.channel_width or self.line_width) / self.line_width
        if self.t_sys is None or self.hours is None:
            return np.full(np.shape(frequency), (self.rms or 0) * max(ratio, math.sqrt(ratio)))
        bandwidth = np.asarray(frequency) * 1e9 * self.line_width / LIGHT_SPEED
        return self.t_sys / (self.efficiency * np.sqrt(bandwidth * self.hours * 3600 / max(1, ratio)))

    def detection_limits(self, frequency: Any, depth: Any) -> Array:
        """Return log10 of the column at which each line reaches the threshold, from its optical depth a molecule."""
        needed = self.threshold * self.noise(frequency) / np.abs(self.contrast(frequency)).clip(1e-300)
        with np.errstate(divide="ignore", over="ignore"):
            return np.log10(-np.log1p(-needed.clip(max=1)) / depth)

    def hours_for(self, snr: Any) -> Array:
        """Return the hours in which lines with this signal-to-noise ratio would reach the threshold."""
        with np.errstate(divide="ignore", over="ignore"):
            return (self.hours or np.nan) * (self.threshold / np.asarray(snr, float)) ** 2

    def depth_per_molecule(self, frequency: Any, einstein_a: Any, e_upper: Any, share: Any) -> Array:
        """Return the peak optical depth for 1 cm^-2, where `share` is the degeneracy over the partition function."""
        wavelength = constants.c * 100 / (frequency * 1e9)
        width = math.sqrt(2 * np.pi) * _SIGMA * self.line_width * 1e5  # cm/s
        populations = share * np.exp((GHZ * frequency - e_upper) / self.t_ex) * -np.expm1(-GHZ * frequency / self.t_ex)
        # NumPy squares quickly, but cubes slowly.
        return wavelength**2 * wavelength * einstein_a * populations / (8 * np.pi * width)

    def _lines_of(self, molecule: Any) -> pd.DataFrame:
        if isinstance(molecule, pd.DataFrame):
            partition_function(molecule, self.t_ex)
            return in_band(molecule.sort_values("frequency", kind="stable"), self.band)
        return line_list(molecule, self.band, max_energy=self.highest_level)

    @property
    def highest_level(self) -> float:
        """The energy in K above which levels hardly add to any line."""
        return min(10 * self.t_ex + GHZ * self.band[1], 10_000)

    def _depths(self, lines: pd.DataFrame, log_column_density: float) -> Array:
        if not 0 < log_column_density < 30:
            raise ValueError(f"Expected log10 of a column density in cm^-2, such as 12, not {log_column_density!r}.")
        frequency, einstein_a, e_upper, g_upper, peak_share = (
            lines[name].to_numpy() for name in ("frequency", "einstein_a", "e_upper", "g_upper", "peak_share")
        )
        share = g_upper * peak_share / partition_function(lines, self.t_ex)
        return 10**log_column_density * self.depth_per_molecule(frequency, einstein_a, e_upper, share)

    def _summed(self, lines: pd.DataFrame, depths: Array, frequency: Array) -> Array:
        """Add up the lines' Gaussians at sorted frequencies, each only where it matters."""
        centres, total = lines["frequency"].to_numpy(), np.zeros(len(frequency))
        sigmas = centres * _SIGMA * self.line_width / LIGHT_SPEED
        starts, stops = (np.searchsorted(frequency, centres + side * _WINGS * sigmas) for side in (-1, 1))
        counts = stops - starts
        for batch in np.array_split(np.arange(len(centres)), 1 + counts.sum() // 2_000_000):
            line = np.repeat(batch, counts[batch])
            point = np.arange(len(line)) + np.repeat(stops[batch] - counts[batch].cumsum(), counts[batch])
            profile = np.exp(-(((frequency[point] - centres[line]) / sigmas[line]) ** 2) / 2)
            total += np.bincount(point, depths[line] * profile, len(frequency))
        return total
