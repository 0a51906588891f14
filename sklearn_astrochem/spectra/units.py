"""Numbers that may come as astropy quantities, without importing astropy."""

import math
import re
from numbers import Real
from typing import Any

import numpy as np

from sklearn_astrochem._tables import quote

Windows = tuple[tuple[float, float], ...]

_PREFIXES = {"": 1, "m": 1e-3, "u": 1e-6, "µ": 1e-6, "μ": 1e-6}
_NOISE = re.compile(r"(?P<value>\d*\.?\d+(?:e[-+]?\d+)?) ?(?P<prefix>[muµμ]?)(?P<unit>k|jy ?(?:/ ?beam|beam\^?-1)?)")
# A frequency above this many GHz is beyond any receiver for rotational lines, and so was most likely given in MHz or
# Hz.
_HIGHEST_FREQUENCY = 10_000  # GHz


def as_number(value: Any, name: str, unit: str, *, least: float | None = None, most: float = math.inf) -> float:
    """Return a finite number in `unit`. It has to be positive, or at least `least`."""
    if hasattr(value, "unit"):
        try:
            value = value.to_value(unit)
        except ValueError:
            raise ValueError(f"{name} must be convertible to {unit or 'a plain number'}, not {value}.") from None
    is_number = isinstance(value, Real) and math.isfinite(value)
    if not (is_number and (value > 0 if least is None else value >= least) and value <= most):
        lowest = "above 0" if least is None else f"from {least:g}"
        highest = f" up to {most:g}" if math.isfinite(most) else ""
        raise ValueError(f"{name} must be a number {lowest}{highest} {unit}".rstrip() + f", not {quote(value)}.")
    return float(value)


def as_band(band: Any) -> tuple[float, float]:
    """Return the lowest and highest frequency in GHz."""
    if isinstance(band, str | Real) or getattr(band, "isscalar", False) or len(band) != 2:
        raise ValueError(f"band must be two frequencies in GHz, such as (72, 116), not {quote(band)}.")
    low, high = (as_number(edge, "Each end of band", "GHz", least=0, most=_HIGHEST_FREQUENCY) for edge in band)
    if low >= high:
        raise ValueError(f"band must run from its lowest frequency to its highest, not from {low:g} to {high:g} GHz.")
    return low, high


def as_windows(band: Any) -> Windows:
    """Return one band or a list of them as windows in GHz, in order, with those that overlap joined."""
    is_list = (
        not isinstance(band, str | Real) and not getattr(band, "isscalar", False) and len(band) and np.ndim(band[0]) > 0
    )
    windows: list[tuple[float, float]] = []
    for low, high in sorted(map(as_band, band if is_list else [band])):
        if windows and low <= windows[-1][1]:
            low, high = windows[-1][0], max(high, windows.pop()[1])
        windows.append((low, high))
    return tuple(windows)


def as_noise(rms: Any) -> dict[str, Any]:
    """Return a noise as ``rms`` in K, or as ``rms_flux`` in Jy/beam. Text, such as "0.1 mK", has to name its unit."""
    if hasattr(rms, "unit") and not rms.unit.is_equivalent("K"):
        rms = f"{rms.value} {rms.unit}"
    if not isinstance(rms, str):
        return {"rms": rms}
    # A bare number could mean K or mK, which is a factor of a million in time.
    if not (found := _NOISE.fullmatch(rms.strip().lower())) or "MJy" in rms:
        raise ValueError(f"rms takes a number with its unit, such as 0.1mK, 0.0001K or 2mJy/beam, not {rms!r}.")
    value = float(found["value"]) * _PREFIXES[found["prefix"]]
    return {"rms": value} if found["unit"] == "k" else {"rms": None, "rms_flux": value}
