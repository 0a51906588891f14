"""Common receivers. These are round assumptions for fair weather, and no substitute for an observatory's calculator."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import constants

from sklearn_astrochem._tables import Array
from sklearn_astrochem.spectra.atmosphere import zenith_opacity
from sklearn_astrochem.spectra.units import Windows

# The airmass is that of a source at 50° of elevation. The temperatures, in K, are those of the air, of the ground that
# the antenna spills onto, and of the cosmic background.
_AIRMASS, _AIR, _GROUND, _BACKGROUND = 1.3, 265, 280, 2.73
_FORWARD_EFFICIENCY = 0.96
# Beyond this optical depth the noise would overflow, and nothing is seen anyway.
_OPAQUE = 30
# In degrees.
_LATITUDES, _LEAST_ELEVATION = {"Yebes": 41, "Green Bank": 38, "Pico Veleta": 37, "Chajnantor": -23}, 20


@dataclass(frozen=True)
class Receiver:
    """A receiver on its telescope.

    Attributes
    ----------
    band : (float, float)
        In GHz.
    site : str
        One of the atmosphere's sites.
    dish : float
        The diameter of an antenna, in m.
    t_receiver : float
        In K.
    efficiency : float
        At long wavelengths: of the main beam for a single dish, and of the aperture for an array.
    surface : float
        The rms error of the dish in µm, by which that efficiency falls with frequency.
    bandwidth, span : float
        In GHz: what one tuning sees, in two equal sidebands, and the distance between their outer edges.
    antennas, polarisations : int
        Their numbers.
    calibration : float
        The noise that a published survey reached, over what the other figures give.
    """

    band: tuple[float, float]
    site: str
    dish: float
    t_receiver: float
    efficiency: float
    surface: float
    bandwidth: float = math.inf
    span: float = math.inf
    antennas: int = 1
    polarisations: int = 2
    calibration: float = 1

    def system_temperature(self, frequency: Any) -> Array:
        """Return the effective system temperature in K, as if above the atmosphere, at frequencies in GHz."""
        transmission = np.exp(-np.minimum(_AIRMASS * zenith_opacity(self.site, frequency), _OPAQUE))
        sky = _AIR * (1 - transmission) + _BACKGROUND * transmission
        received = self.t_receiver + _FORWARD_EFFICIENCY * sky + (1 - _FORWARD_EFFICIENCY) * _GROUND
        return self.calibration * received / (_FORWARD_EFFICIENCY * transmission)

    def surface_efficiency(self, frequency: Any) -> Array:
        """Return the share of the signal that the dish's roughness leaves, by Ruze's formula."""
        return np.exp(-((4 * np.pi * self.surface * 1e3 * np.asarray(frequency) / constants.c) ** 2))

    def can_see(self, declination: float) -> bool:
        """Whether a source rises high enough at this site. One of unknown declination is taken to."""
        return not abs(declination - _LATITUDES[self.site]) > 90 - _LEAST_ELEVATION

    def tunings(self) -> list[Windows]:
        """Return the sidebands of tunings that step through the band, by a quarter of what one of them sees."""
        (low, high), half = self.band, self.bandwidth / 2
        starts = np.linspace(low, high - self.span, math.ceil(4 * (high - low - self.span) / self.bandwidth) + 1)
        return [((start, start + half), (start + self.span - half, start + self.span)) for start in starts.round(2)]

    def count_tunings(self, windows: Windows) -> int:
        """Count the tunings that some windows need, by their total width and by how far apart they lie."""
        by_reach, reached = 0, 0.0
        for low, high in windows:
            while reached < high - 1e-6:
                by_reach, reached = by_reach + 1, max(low, reached) + self.span
        return max(by_reach, math.ceil(sum(high - low for low, high in windows) / self.bandwidth - 1e-6))


def _iram(band: tuple[float, float], t_receiver: float) -> Receiver:
    return Receiver(band, "Pico Veleta", 30, t_receiver, 0.89, 60, bandwidth=16, span=24)


def _alma(band: tuple[float, float], t_receiver: float, span: float = 16) -> Receiver:
    return Receiver(band, "Chajnantor", 12, t_receiver, 0.72, 25, bandwidth=7.5, span=span, antennas=43)


RECEIVERS = {
    # Calibrated on the noise of QUIJOTE at 32 and 49.5 GHz, as given by Alonso et al. 2024 (arXiv:2411.11802).
    "yebes-q": Receiver((31, 50), "Yebes", 40, 22, 0.68, 200, calibration=0.57),
    "gbt-k": Receiver((18, 27.5), "Green Bank", 100, 22, 0.9, 230, bandwidth=1.8, span=1.8),
    "gbt-ka": Receiver((26, 39.5), "Green Bank", 100, 22, 0.9, 230, bandwidth=4, span=4, polarisations=1),
    "iram-3mm": _iram((72, 116), 45),
    "iram-2mm": _iram((125, 184), 50),
    "iram-1mm": _iram((202, 274), 80),
    "alma-1": _alma((35, 50), 28, span=7.5),
    "alma-3": _alma((84, 116), 40),
    "alma-4": _alma((125, 163), 45),
    "alma-5": _alma((158, 211), 55),
    "alma-6": _alma((211, 275), 55, span=20),
    "alma-7": _alma((275, 373), 75),
}
# The receiver that is assumed if only a band is given: a good dish on a mountain, which sees any band at once.
ANY_DISH = "any dish"
ALL_RECEIVERS = RECEIVERS | {ANY_DISH: Receiver((0, 1000), "Pico Veleta", 30, 40, 0.8, 25)}
_ARRAY_BEAM = 1.0  # arcsec

# The arguments of Observation that each name stands for.
PRESETS: dict[str, dict[str, Any]] = {
    name: {"receiver": name, "band": one.band, "efficiency": one.efficiency}
    | ({"beam_size": _ARRAY_BEAM} if one.antennas > 1 else {"dish": one.dish})
    for name, one in RECEIVERS.items()
}
