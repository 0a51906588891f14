"""How far a rare isotopologue is expected to lie below its main one."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.formulae import isotope_name
from sklearn_astrochem.molecules.isotopes import natural_ratio, placements, rare_isotopes, read_isotope

# Each isotope's log share, and its error in dex. Molecules are enriched in D far beyond its elemental share.
_DEUTERIUM, _UNNATURAL = (-2.3, 1.0), (-5.0, 2.0)
_GIVEN_ERROR, _GALACTIC_SPREAD = 0.02, 0.12
# Carbon near the Sun is well known to be richer in 13C than the Earth is.
_CARBON_RATIO = 68


class Dilution(NamedTuple):
    """How far each species lies below its parent in dex, and each rare isotope's count times its error."""

    dex: Array
    errors: list[dict[str, float]]

    @classmethod
    def of(cls, species: Sequence[Species], given: Mapping[str, float]) -> Dilution:
        """Apply the isotope ratios, and count equivalent positions."""
        dex = np.zeros(len(species))
        errors: list[dict[str, float]] = [{} for _ in species]
        for row, one in enumerate(species):
            if one.is_isotopologue:
                dex[row] = math.log10(placements(one))
                for name, count in rare_isotopes(one).items():
                    share, error = isotope_prior(name, given)
                    dex[row] += count * share
                    errors[row][name] = count * error
        return cls(dex, errors)

    def variances(self) -> Array:
        """Return the variance of each dilution."""
        return np.array([sum(error**2 for error in errors.values()) for errors in self.errors])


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
        return -math.log10(given[name]), _GIVEN_ERROR
    if name == "D":
        return _DEUTERIUM
    ratio = _CARBON_RATIO if name == "13C" else natural_ratio(name)
    return (-math.log10(ratio), _GALACTIC_SPREAD) if ratio else _UNNATURAL
