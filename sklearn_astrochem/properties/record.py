"""What is known of one molecule, as a record. Many make a NumPy record array."""

import numpy as np

from sklearn_astrochem._tables import Array

SUPPLIED, MEASURED, LEARNED = "supplied", "measured", "learned"
DIPOLES, CONSTANTS = ("mu_a", "mu_b", "mu_c"), ("A", "B", "C")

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
        ("dipole_origin", "U16"),
        ("constants_origin", "U16"),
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
    return np.linalg.norm([records[name] for name in DIPOLES], axis=0)
