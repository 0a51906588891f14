"""The chance that a structure lasts long enough to be seen."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.store import Record
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.spectra.lines import LineSources

# A structure this many kJ/mol above its most stable isomer has a 50% chance of rearranging. The second figure is the
# width of that logistic curve.
_UNSTABLE_GAP, _UNSTABLE_SPREAD = 170, 35


def persistence(species: Sequence[Species], record: Record, sources: LineSources) -> Array:
    """Return 1 for a molecule that has been observed, or whose parent has. Any other's falls with its isomer gap."""
    is_observed = [record.has_spectrum(one) or sources.has_own(one) or sources.has_own(one.family) for one in species]
    gaps = sources.records(list(species))["isomer_gap"]
    return np.where(is_observed, 1, expit((_UNSTABLE_GAP - gaps) / _UNSTABLE_SPREAD))
