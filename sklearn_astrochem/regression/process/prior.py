"""What chemistry says before any inventory is seen."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.descriptors import COMPOSITION, compositions
from sklearn_astrochem.molecules.formulae import isotope_name
from sklearn_astrochem.molecules.isotopes import natural_ratio, read_isotope
from sklearn_astrochem.molecules.parsing import ELEMENTS

# Solar abundances from H to Zn, rounded, as log10(X/H) + 12. Chlorine already makes a molecule as rare
# as an inventory can show, so scarcer elements, and all heavier ones, count as that.
_SOLAR = dict(zip(ELEMENTS, [
    12, 10.9, 1.1, 1.4, 2.7, 8.4, 7.8, 8.7, 4.6, 7.9, 6.2, 7.6, 6.5, 7.5, 5.4,
    7.1, 5.5, 6.4, 5.0, 6.3, 3.2, 5.0, 3.9, 5.6, 5.4, 7.5, 5.0, 6.2, 4.2, 4.6,
], strict=False))  # fmt: skip

# Trend: (the slope expected, in dex a unit, and how far an inventory may plausibly differ).
TRENDS = {
    "log size": (-1.0, 0.5),
    "scarcest element": (0.5, 0.3),
    "cation": (-1.0, 0.7),
    "anion": (-1.0, 0.7),
    "radical": (0.0, 0.4),
    "unpaired valence": (-0.25, 0.25),
    "log rings": (0.0, 0.5),
    "saturation": (0.0, 0.5),
    **{f"log {element}": (0.0, 0.5) for element in ("H", "C", "N", "O", "S")},
}
_LEEWAY = 1.25
SLOPES, SLOPE_ERRORS = np.array(list(TRENDS.values())).T


def trends(families: Sequence[Species]) -> Array:
    """Return the features named in TRENDS. Counts enter as logarithms, so that large molecules stay plausible."""
    counts = dict(zip(COMPOSITION, compositions(families).T, strict=True))
    size = np.array([one.size for one in families], dtype=float)
    scarcest = [min(_SOLAR.get(element, 0.0) for element in one.elements) for one in families]
    return np.column_stack(
        [
            np.log(size),
            np.clip(scarcest, _SOLAR["Cl"], _SOLAR["O"]) - _SOLAR["C"],
            counts["cation"],
            counts["anion"],
            counts["radical"],
            counts["unpaired"],
            np.log1p(counts["rings"]),
            counts["H"] / (2 * size + 2),
            *(np.log1p(counts[element]) for element in ("H", "C", "N", "O", "S")),
        ]
    )


def check_isotope_ratios(ratios: Mapping[str, float] | None) -> dict[str, float]:
    """Return the user's ratios under standard names."""
    for name, ratio in (ratios or {}).items():
        if not (isinstance(ratio, Real) and 1 <= float(ratio) < np.inf):
            raise ValueError(f"isotope_ratios[{name!r}] must be main over rare, like 69, not {ratio!r}.")
    return {isotope_name(*read_isotope(name)): ratio for name, ratio in (ratios or {}).items()}


def isotope_prior(name: str, given: Mapping[str, float]) -> tuple[float, float]:
    """Return log10 of an isotope's expected share, and how uncertain that is, in dex.

    The heavy isotopes are held within their spread across the Galactic disc. Left free, their ratios shrink,
    since a rare isotopologue is detected only where its parent is abundant.
    """
    if name in given:
        return -np.log10(given[name]), 0.02
    if name == "D":
        return -2.3, 1.0  # Molecules are enriched far beyond the elemental D/H, by varying amounts.
    # Carbon near the Sun is well known to be richer in 13C than the Earth is.
    ratio = 68 if name == "13C" else natural_ratio(name)
    return (-np.log10(ratio), 0.12) if ratio else (-5.0, 2.0)


def rein_in(values: Array, low: Array, high: Array) -> Array:
    """Let values more than 1 dex outside a range level off, since trends add up without bound far from the data."""
    free = values.clip(low - 1, high + 1)
    return free + _LEEWAY * np.tanh((values - free) / _LEEWAY)
