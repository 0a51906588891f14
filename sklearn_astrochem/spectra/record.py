"""What is known of one molecule, as a record. Many make a NumPy record array."""

import numpy as np

from sklearn_astrochem._tables import Array
from sklearn_astrochem.spectra.rotor import PERIOD

SUPPLIED, LEARNED = "supplied", "learned"
DIPOLES, CONSTANTS = ("mu_a", "mu_b", "mu_c"), ("A", "B", "C")
_LAST_HYPERFINE_J = 6

RECORD = np.dtype(
    [
        *((name, float) for name in DIPOLES),  # debye
        *((name, float) for name in CONSTANTS),  # MHz; A is infinite for a linear molecule, and all are for an atom
        ("energy", float),  # kJ/mol, from the free atoms
        ("isomer_gap", float),  # kJ/mol, from the most stable isomer
        ("dipole_error", float),  # debye
        ("constants_error", float),  # as a share
        ("energy_error", float),  # kJ/mol
        ("multiplicity", int),
        ("has_nuclear_spin", bool),
        ("axis", int),  # of symmetry: 0, 1, 2 for a, b, c
        ("order", int),  # of that axis: 1, 2 or 3
        ("symmetric_weight", int),  # the spin weight of levels that turning about it leaves unchanged
        ("other_weight", int),
        ("origin", "U16"),
    ]
)


def blank_records(count: int) -> np.ndarray:
    """Return records of closed shells with no symmetry."""
    records = np.zeros(count, RECORD)
    for name in ("multiplicity", "order", "symmetric_weight", "other_weight"):
        records[name] = 1
    return records


def total_dipole(records: np.ndarray) -> Array:
    """Return the size of each dipole."""
    return np.sqrt(sum(records[name] ** 2 for name in DIPOLES))


def spin_weight(records: np.ndarray, ka: np.ndarray | int, kc: np.ndarray | int) -> Array:
    """Return the nuclear spin weight of levels; the arguments broadcast."""
    if (records["order"] == 1).all():
        return records["symmetric_weight"] + np.zeros(np.broadcast(ka, kc).shape)
    turned = np.where(records["axis"] == 0, ka, np.where(records["axis"] == 1, np.add(ka, kc), kc))
    return np.where(turned % records["order"] == 0, records["symmetric_weight"], records["other_weight"]).astype(float)


def weight_table(record: np.ndarray) -> Array:
    """Return one molecule's spin weights by Ka and Kc, as the rotor takes them."""
    return spin_weight(record, *np.indices((PERIOD, PERIOD)))


def peak_share(records: np.ndarray, j: np.ndarray) -> Array:
    """Return the share of a line that its strongest component holds, where an unpaired spin splits it.

    Fine structure gives 2S + 1 components. Hyperfine structure halves them again, until it closes up at high J.
    """
    is_split = (records["multiplicity"] > 1) & records["has_nuclear_spin"] & (j <= _LAST_HYPERFINE_J)
    return np.where(is_split, 0.5, 1) / records["multiplicity"]
