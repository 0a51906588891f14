"""An observation, and what a column of molecules in LTE looks like in it."""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import constants
from scipy.special import ndtr

from sklearn_astrochem._tables import Array, check_option, rounded
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.spectra.linelist import GHZ, LineList
from sklearn_astrochem.spectra.lines import LineSources
from sklearn_astrochem.spectra.receivers import ALL_RECEIVERS, PRESETS, Receiver
from sklearn_astrochem.spectra.units import Windows, as_noise, as_number, as_windows

LIGHT_SPEED = constants.c / 1e3  # km/s
MAX_CHANNELS = 20_000_000

_SIGMA = 1 / math.sqrt(8 * math.log(2))  # of a Gaussian whose full width at half maximum is 1
_JANSKY = 1e-26  # W/m²/Hz
_WINGS = 6  # sigmas
_UNITS = {
    "t_ex": "K", "line_width": "km/s", "rms": "K", "t_sys": "K", "hours": "h", "channel_width": "km/s",
    "source_size": "arcsec", "beam_size": "arcsec", "dish": "m", "threshold": "", "rms_flux": "Jy/beam",
}  # fmt: skip


@dataclass(frozen=True)
class Observation:
    """A band, a source in LTE, and the noise. Values are in the units below, or astropy quantities.

    Temperatures are main-beam brightness temperatures, with the background taken off.

    Parameters
    ----------
    band : (float, float), or a list of them
        In GHz. A list gives the `windows`, and `band` is then their whole range.
    t_ex : float
        The excitation temperature, in K.
    line_width : float
        The full width at half maximum, in km/s.
    rms : float or str, optional
        The noise in one channel at every frequency: in K, or with its unit, as in "0.1 mK" or "2 mJy/beam".
        Give this, or `hours` with `t_sys` or a `receiver`.
    rms_flux : float, optional
        The same in Jy/beam, which needs `beam_size` or `dish`.
    t_sys : float, optional
        The system temperature at every frequency, in K.
    receiver : str, optional
        As `preset` sets it. Its noise follows the atmosphere, and its tunings share the `hours`.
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
        That of the main beam, up to 1: the noise is ``t_sys / (efficiency * sqrt(bandwidth * time))``.
        For an array it is that of each antenna's aperture.
    dust_optical_depth : float, default=0
        That of dust in front of the gas, which dims every line.
    t_background : float, default=2.73
        In K.
    threshold : float, default=3
        The signal-to-noise ratio that counts as a detection.
    windows : list of (float, float), optional
        The parts of the band that are observed; by default all of it.

    Examples
    --------
    >>> survey = Observation(band=(31, 50), t_ex=9, line_width=0.6, rms=1e-4)
    >>> print(survey.detectability("C#CC#N", 11)["frequency"].round(3))
    45.49
    >>> round(survey.detectability("C#CC#N", 11)["detection_limit"])
    9
    """

    band: Any
    t_ex: float
    line_width: float
    _: KW_ONLY
    rms: Any = None
    rms_flux: float | None = None
    t_sys: float | None = None
    receiver: str | None = None
    hours: float | None = None
    channel_width: float | None = None
    source_size: float | None = None
    beam_size: float | None = None
    dish: float | None = None
    efficiency: float = 0.5
    dust_optical_depth: float = 0
    t_background: float = 2.73
    threshold: float = 3
    windows: Windows = ()

    def __post_init__(self) -> None:
        given = vars(self)
        given.update(as_noise(self.rms))
        for name, unit in _UNITS.items():
            if given[name] is not None or name in ("t_ex", "line_width"):
                given[name] = as_number(given[name], name, unit)
        given["efficiency"] = as_number(self.efficiency, "efficiency", "", most=1)
        given["dust_optical_depth"] = as_number(self.dust_optical_depth, "dust_optical_depth", "", least=0)
        given["t_background"] = as_number(self.t_background, "t_background", "K", least=0)
        parts = as_windows(self.band)
        given["band"] = low, high = parts[0][0], parts[-1][1]
        given["windows"] = as_windows(self.windows) if len(self.windows) else parts if len(parts) > 1 else ()
        check_option("receiver", self.receiver, [None, *ALL_RECEIVERS])
        lowest, highest = self.telescope.band if self.telescope else (0, np.inf)
        noises, has_beam = [self.rms, self.rms_flux, self.t_sys], self.beam_size or self.dish
        is_timed = self.hours and (self.t_sys or self.receiver)
        faults = {
            "Give either rms, or t_sys and hours, or a receiver and hours.": noises.count(None) < 2
            or not (self.rms or self.rms_flux or is_timed),
            "Give beam_size or dish, but not both.": self.beam_size and self.dish,
            "source_size needs beam_size or dish.": self.source_size and not has_beam,
            "A noise in Jy/beam needs beam_size or dish.": self.rms_flux and not has_beam,
            "An array needs a beam_size, and no dish.": self._is_array and not self.beam_size,
            "t_ex equals t_background, so no line would show.": self.t_ex == self.t_background,
            "The windows must lie within the band.": self.parts[0][0] < low or self.parts[-1][1] > high,
            f"{self.receiver} receives {lowest:g}–{highest:g} GHz, and not {low:g}–{high:g} GHz.": low < lowest
            or high > highest,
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
        >>> Observation.preset("alma-6", t_ex=150, line_width=2, hours=4, band=[(217, 220), (232, 235)]).n_tunings
        1
        """
        key = "-".join(name.lower().replace("_", " ").split())
        if key not in PRESETS:
            raise ValueError(f"There is no preset {name!r}, only {list(PRESETS)}.")
        own_beam: dict[str, Any] = {"beam_size": None, "dish": None} if {"beam_size", "dish"} & values.keys() else {}
        return cls(**PRESETS[key] | own_beam | values)

    @property
    def telescope(self) -> Receiver | None:
        """The receiver on its telescope, if there is one."""
        return ALL_RECEIVERS.get(self.receiver or "")

    @property
    def parts(self) -> Windows:
        """The windows, or else the band as the only one."""
        return self.windows or (self.band,)

    @property
    def n_tunings(self) -> int:
        """How many tunings share the time."""
        return self.telescope.count_tunings(self.parts) if self.telescope else 1

    def describe(self) -> str:
        """Give the observation in one sentence."""
        windows = ", ".join(f"{low:.5g}–{high:.5g}" for low, high in self.parts)
        centre = np.mean(max(self.parts, key=np.ptp))
        noise = f"{rounded(float(1e3 * self.noise(centre)))} mK"
        if self.rms_flux or self._is_array:
            flux = 1e3 * self.noise(centre) / self.kelvin_per_jansky(centre)
            noise = f"{rounded(float(flux))} mJy/beam ({noise}) in a beam of {self.beam(centre):.2g} arcsec"
        tunings = f", shared by {self.n_tunings} tunings" if self.n_tunings > 1 else ""
        hours = f" in {rounded(self.hours)} h{tunings}" if self.hours else ""
        size = f"a source of {self.source_size:g} arcsec" if self.source_size else "a source that fills the beam"
        dust = f" behind dust of optical depth {self.dust_optical_depth:g}" if self.dust_optical_depth else ""
        return (
            f"{f'{self.receiver}, ' if self.receiver in PRESETS else ''}{windows} GHz: {noise} over one line width at "
            f"{centre:.3g} GHz{hours}; {self.t_ex:.3g} K, {self.line_width:.2g} km/s and {size}{dust}; "
            f"a line counts from {self.threshold:g}σ."
        )

    def deeper(self, factor: float) -> Self:
        """Return the same observation with its noise divided by `factor`."""
        noises: dict[str, Any] = {
            name: getattr(self, name) and getattr(self, name) / factor for name in ("rms", "rms_flux")
        }
        return replace(self, hours=self.hours and self.hours * factor**2, **noises)

    def lines(self, molecule: Any, log_column_density: float) -> pd.DataFrame:
        """Return the lines in the band, each with its optical depth ``tau``, its ``peak`` in K and its ``snr``.

        `molecule` is SMILES, or a table from `line_list` or `read_cat`. A peak includes the lines blended with it.
        ``p_in_band`` is the chance that a computed line truly lies in the band.
        """
        lines = self.lines_of(molecule)
        return lines.frame().assign(**self._brightness(lines, log_column_density))

    def spectrum(self, molecule: Any, log_column_density: float, frequency: Any = None) -> pd.DataFrame:
        """Return the ``brightness`` in K at each ``frequency`` in GHz; by default four points to a line width."""
        lines = self.lines_of(molecule)
        if not lines.has_frequencies:
            raise ValueError("A rigid rotor cannot give this molecule's frequencies. It needs a laboratory list.")
        if frequency is None:
            ends = [(max(low, high / 1e3), high) for low, high in self.parts]
            counts = [int(4 * math.log(high / low) * LIGHT_SPEED / self.line_width) + 2 for low, high in ends]
            if sum(counts) > MAX_CHANNELS:
                raise ValueError(f"The band has more than the limit of {MAX_CHANNELS} channels; give frequency=.")
            frequency = np.concatenate([np.geomspace(*pair, count) for pair, count in zip(ends, counts, strict=True)])
        frequency = np.asarray(frequency.to_value("GHz") if hasattr(frequency, "unit") else frequency, float).ravel()
        order = np.argsort(frequency, kind="stable")
        depth, brightness = np.empty(len(frequency)), np.zeros(len(frequency))
        depth[order] = self.summed(lines.frequency, self.depths(lines, log_column_density), frequency[order])
        lit = np.flatnonzero(depth)
        brightness[lit] = self.contrast(frequency[lit]) * -np.expm1(-depth[lit])
        return pd.DataFrame({"frequency": frequency, "brightness": brightness}, copy=False)

    def detectability(self, molecule: Any, log_column_density: float) -> pd.Series:
        """Say how well a column would show.

        Returns
        -------
        Series
            The best line's ``frequency``, ``upper``, ``lower``, ``e_upper``, ``peak``, ``snr``, ``origin``,
            ``reference`` and ``p_in_band``; the ``stacked_snr`` of all lines; the log10 column at the best line's
            ``detection_limit``; and the ``hours`` in which that line would reach the threshold.
        """
        lines = self.lines_of(molecule)
        seen, frequency = self._brightness(lines, log_column_density), lines.frequency
        shown = ["frequency", "upper", "lower", "e_upper", "peak", "snr", "origin", "reference", "p_in_band"]
        best = pd.Series({"peak": 0.0, "snr": 0.0, "origin": lines.origin, "reference": lines.reference})
        if len(lines):
            row = [seen["snr"].argmax()]
            best = lines[row].frame().assign(**{name: values[row] for name, values in seen.items()}).iloc[0]
        blended = self.summed(lines.frequency, seen["tau"], frequency)
        # Each line of a blend has its share of it, and a split line stands for all its components.
        shares = np.divide(seen["tau"], blended, out=np.zeros(len(lines)), where=blended > 0) / lines.peak_share
        limits = self.detection_limits(frequency, blended / 10**log_column_density)
        totals = {
            "stacked_snr": math.sqrt((shares * seen["snr"] ** 2).sum()),
            "detection_limit": float(limits.min(initial=np.inf)),
            "hours": float(self.hours_for(best["snr"])),
        }
        return pd.Series({**best.reindex(shown), **totals}, dtype=object)

    def lines_of(self, molecule: Any, sources: LineSources | None = None) -> LineList:
        """Return the lines in the windows, of SMILES, a Species or a list."""
        if isinstance(molecule, pd.DataFrame):
            molecule = LineList.of_frame(molecule)
        if not isinstance(molecule, LineList):
            species = (
                molecule
                if isinstance(molecule, Species)
                else read_molecules(pd.Series([molecule], dtype=object)).species[0]
            )
            molecule = (sources or LineSources.of()).lines(species, self.band, self.highest_level)
        lines = molecule.within(*self.band)
        return lines[self.sees(lines.frequency)] if self.windows else lines

    def sees(self, frequency: Any) -> Any:
        """Say which frequencies lie in a window."""
        return np.any([(frequency >= max(low, 1e-3)) & (frequency <= high) for low, high in self.parts], axis=0)

    def chance_in_band(self, frequency: Any, error: Any) -> Array:
        """Return the chance that lines with these errors lie in a window."""
        error = np.maximum(error, 1e-12)
        return np.sum(
            [ndtr((high - frequency) / error) - ndtr((low - frequency) / error) for low, high in self.parts], 0
        )

    def beam(self, frequency: Any) -> Any:
        """Return the beam's full width in arcsec."""
        return self.beam_size or np.degrees(1.2 * constants.c / (np.asarray(frequency) * 1e9 * self.dish)) * 3600

    def contrast(self, frequency: Any) -> Array:
        """Return the brightness in K that an opaque line would have in the beam."""
        quantum = GHZ * np.asarray(frequency, float)
        with np.errstate(over="ignore", divide="ignore"):
            excess = quantum * (1 / np.expm1(quantum / self.t_ex) - 1 / np.expm1(quantum / self.t_background))
        filling = 1 if self.source_size is None else 1 / (1 + (self.beam(frequency) / self.source_size) ** 2)
        return excess * filling * math.exp(-self.dust_optical_depth)

    def efficiency_at(self, frequency: Any) -> Array:
        """Return the efficiency, less the losses of a receiver's dish. Times `noise`, it gives antenna temperature."""
        return self.efficiency * (
            self.telescope.surface_efficiency(frequency) if self.telescope else np.ones(np.shape(frequency))
        )

    def kelvin_per_jansky(self, frequency: Any) -> Array:
        """Return the brightness temperature of 1 Jy/beam."""
        solid_angle = np.pi * np.radians(self.beam(frequency) / 3600) ** 2 / (4 * math.log(2))
        return _JANSKY * (constants.c / (np.asarray(frequency) * 1e9)) ** 2 / (2 * constants.k * solid_angle)

    def noise(self, frequency: Any) -> Array:
        """Return the noise in K against which a line is seen: that of a channel as wide as the line.

        A wider channel dilutes the line, which comes to the same as more noise.
        """
        ratio, frequency = (self.channel_width or self.line_width) / self.line_width, np.asarray(frequency, float)
        if self.rms or self.rms_flux:
            rms = (
                self.rms_flux * self.kelvin_per_jansky(frequency)
                if self.rms_flux
                else np.full(frequency.shape, self.rms)
            )
            return rms * max(ratio, math.sqrt(ratio))
        seconds, telescope = 3600 * (self.hours or 0) / self.n_tunings, self.telescope
        samples = frequency * 1e9 * self.line_width / LIGHT_SPEED * seconds / max(1, ratio)
        t_sys = self.t_sys or telescope.system_temperature(frequency)  # type: ignore[union-attr]
        # On a single dish, two polarisations gain √2, and frequency switching loses it again.
        polarisations = telescope.polarisations if telescope else 2
        noise = t_sys / (self.efficiency_at(frequency) * np.sqrt(samples * polarisations / 2))
        if not (telescope and self._is_array):
            return noise
        area = np.pi * telescope.dish**2 / 4 * math.sqrt(2 * telescope.antennas * (telescope.antennas - 1))
        return 2 * constants.k * noise / area / _JANSKY * self.kelvin_per_jansky(frequency)

    @property
    def _is_array(self) -> bool:
        return bool(self.telescope and self.telescope.antennas > 1)

    def detection_limits(self, frequency: Any, depth: Any, deeper: Any = 1) -> Array:
        """Return log10 of the column at which each line reaches the threshold, from its optical depth a molecule.

        The noise is first divided by `deeper`.
        """
        needed = self.threshold * self.noise(frequency) / np.abs(self.contrast(frequency)).clip(1e-300) / deeper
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

    @property
    def highest_level(self) -> float:
        """The energy in K above which levels hardly add to any line."""
        return min(10 * self.t_ex + GHZ * self.band[1], 10_000)

    def depths(self, lines: LineList, log_column_density: float) -> Array:
        """Return each line's own peak optical depth."""
        if not 0 < log_column_density < 30:
            raise ValueError(f"Expected log10 of a column density in cm^-2, such as 12, not {log_column_density!r}.")
        share = lines.g_upper * lines.peak_share / lines.partition_at(self.t_ex)
        return 10**log_column_density * self.depth_per_molecule(lines.frequency, lines.einstein_a, lines.e_upper, share)

    def _brightness(self, lines: LineList, log_column_density: float) -> dict[str, Array]:
        frequency, own = lines.frequency, self.depths(lines, log_column_density)
        peak = self.contrast(frequency) * -np.expm1(-self.summed(lines.frequency, own, frequency))
        in_band = self.chance_in_band(frequency, lines.frequency_error)
        return {"tau": own, "peak": peak, "snr": np.abs(peak) / self.noise(frequency), "p_in_band": in_band}

    def summed(self, centres: Array, depths: Array, frequency: Array) -> Array:
        """Add up the lines' Gaussians at sorted frequencies, each only where it matters."""
        total = np.zeros(len(frequency))
        sigmas = centres * _SIGMA * self.line_width / LIGHT_SPEED
        starts, stops = (np.searchsorted(frequency, centres + side * _WINGS * sigmas) for side in (-1, 1))
        counts = stops - starts
        for batch in np.array_split(np.arange(len(centres)), 1 + counts.sum() // 2_000_000):
            line = np.repeat(batch, counts[batch])
            point = np.arange(len(line)) + np.repeat(stops[batch] - counts[batch].cumsum(), counts[batch])
            profile = np.exp(-(((frequency[point] - centres[line]) / sigmas[line]) ** 2) / 2)
            total += np.bincount(point, depths[line] * profile, len(frequency))
        return total
