"""Common receivers. These are round assumptions for fair weather, and no substitute for an observatory's calculator."""

import math
from typing import Any

from scipy import constants

_ALMA_ANTENNAS, _ALMA_AREA, _ALMA_BEAM = 43, 0.7 * math.pi * 6**2, 1.0  # effective m², and arcsec


def _single_dish(band: tuple[float, float], dish: float, t_sys: float, main_beam: float) -> dict[str, Any]:
    """Two polarisations gain √2, and frequency switching loses it again."""
    return {"band": band, "dish": dish, "t_sys": t_sys, "efficiency": main_beam}


def _alma(band: tuple[float, float], t_sys: float) -> dict[str, Any]:
    """The array's efficiency is the share of the synthesised beam that its dishes fill, at the band's centre."""
    solid_angle = math.pi * math.radians(_ALMA_BEAM / 3600) ** 2 / (4 * math.log(2))
    wavelength = constants.c / (sum(band) / 2 * 1e9)
    baselines = _ALMA_ANTENNAS * (_ALMA_ANTENNAS - 1)
    efficiency = _ALMA_AREA * solid_angle / wavelength**2 * math.sqrt(2 * baselines)
    return {"band": band, "beam_size": _ALMA_BEAM, "t_sys": t_sys, "efficiency": efficiency}


PRESETS = {
    "yebes-q": _single_dish((31, 50), dish=40, t_sys=70, main_beam=0.55),
    "gbt-k": _single_dish((18, 27.5), dish=100, t_sys=45, main_beam=0.85),
    # This receiver has one polarisation.
    "gbt-ka": _single_dish((26, 39.5), dish=100, t_sys=50, main_beam=0.6),
    "iram-3mm": _single_dish((72, 116), dish=30, t_sys=110, main_beam=0.85),
    "alma-3": _alma((84, 116), t_sys=70),
    "alma-6": _alma((211, 275), t_sys=100),
}
