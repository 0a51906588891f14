"""What nuclear and electron spins do to the lines of a rigid rotor."""

import numpy as np

from sklearn_astrochem._tables import Array
from sklearn_astrochem.spectra.rotor import PERIOD

_LAST_HYPERFINE_J = 6


def spin_weight(records: np.ndarray | np.void, ka: np.ndarray | int, kc: np.ndarray | int) -> Array:
    """Return the nuclear spin weight of levels; the arguments broadcast."""
    if (records["order"] == 1).all():
        return records["symmetric_weight"] + np.zeros(np.broadcast(ka, kc).shape)
    turned = np.where(records["axis"] == 0, ka, np.where(records["axis"] == 1, np.add(ka, kc), kc))
    return np.where(turned % records["order"] == 0, records["symmetric_weight"], records["other_weight"]).astype(float)


def weight_table(record: np.ndarray | np.void) -> Array:
    """Return one molecule's spin weights by Ka and Kc, as the rotor takes them."""
    return spin_weight(record, *np.indices((PERIOD, PERIOD)))


def peak_share(records: np.ndarray, j: np.ndarray) -> Array:
    """Return the share of a line that its strongest component holds, where an unpaired spin splits it.

    Fine structure gives 2S + 1 components. Hyperfine structure halves them again, until it closes up at high J.
    """
    is_split = (records["multiplicity"] > 1) & records["has_nuclear_spin"] & (j <= _LAST_HYPERFINE_J)
    return np.where(is_split, 0.5, 1) / records["multiplicity"]
