"""Numbers that may come as astropy quantities, without importing astropy."""

import math
from numbers import Real
from typing import Any

from sklearn_astrochem._tables import quote

# Far above any receiver for rotational lines, and so most likely MHz or Hz.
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
