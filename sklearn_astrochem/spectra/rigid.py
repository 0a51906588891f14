"""A molecule's lines as those of a rigid rotor, and how far their frequencies can be trusted."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_astrochem._arrays import distinct_rows
from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.properties.record import CONSTANTS, DIPOLES
from sklearn_astrochem.spectra import rotor
from sklearn_astrochem.spectra.linelist import COMPUTED, EINSTEIN, TEMPERATURES, LineList
from sklearn_astrochem.spectra.spin import peak_share, weight_table

# A rigid rotor has all K components of a line at one frequency. Real molecules spread them by about this share × K².
_K_SPREAD = 1e-5
_LOWEST_FREQUENCY = 1  # MHz
# Centrifugal distortion moves lines by about this share, however good the constants are.
_DISTORTION = 2e-4
# Where the model is wrong, lines lie anywhere within about this share of B + C from a rigid rotor's.
_WRONG_MODEL = 0.3
# In debye: a smaller component out of the plane gives no bright line between the two states of an inversion.
_INVERTING_DIPOLE = 0.3


def is_rigid_rotor(species: Species, record: Any) -> bool:
    """Whether a rigid rotor gives a molecule's frequencies, as for `are_rigid_rotors`."""
    return bool(are_rigid_rotors([species], np.atleast_1d(record))[0])


def are_rigid_rotors(species: Sequence[Species], records: np.ndarray) -> NDArray[np.bool_]:
    """Say for which molecules a rigid rotor gives the frequencies.

    It does not for a linear radical, whose spin and orbital momentum move its lines; for a hydride of one heavy atom;
    for a methyl group that turns against a single atom; or for an amine or a peroxide that tunnels.
    """
    size, skeletons = np.array([one.size for one in species]), [one.parent_skeleton for one in species]
    can_invert = np.array(["[NH2]" in one or "[OH2]" in one for one in skeletons], bool)
    has_methyl = np.array(["H3]" in one for one in skeletons], bool)
    is_tunnelling = (records["mu_c"] > _INVERTING_DIPOLE) & ((size == 2) | can_invert)
    has_free_methyl = (size == 2) & has_methyl & (records["B"] != records["C"])
    return (size > 1) & np.where(
        np.isinf(records["A"]), records["multiplicity"] == 1, ~is_tunnelling & ~has_free_methyl
    )


def frequency_errors(records: Any, frequency: Array, k_energy: Any, is_rigid: Any) -> Array:
    """Return the 1σ error of computed lines in GHz. `k_energy` is the part of each that comes from A, in MHz."""
    share = np.hypot(records["constants_error"], _DISTORTION)
    wrong_model = np.where(is_rigid, 0, _WRONG_MODEL * (records["B"] + records["C"]) / 1e3)
    return np.sqrt(share**2 * (frequency**2 + (k_energy / 1e3) ** 2) + wrong_model**2)


def rotor_reference(constants_origin: str) -> str:
    """Say where computed lines come from."""
    return f"rigid rotor, {constants_origin} constants"


def rigid_partition(record: Any) -> Array:
    """Return the partition function at TEMPERATURES."""
    if np.isinf(record["C"]):
        return np.ones(len(TEMPERATURES))
    return np.maximum(rotor.partition_function(_constants(record), weight_table(record), TEMPERATURES), 1e-300)


def rigid_lines(record: Any, is_rigid: bool, max_energy: float, partition: Array | None = None) -> LineList:
    """Return all lines of one molecule, up to an energy in K."""
    abc, dipoles = _constants(record), tuple(float(record[name]) for name in DIPOLES)
    if np.isinf(record["C"]) or not any(dipoles):
        abc, max_energy = (np.inf, 1.0, 1.0), 0
    upper, lower, strength = rotor.transitions(abc, dipoles, max_energy * rotor.KELVIN)  # type: ignore[arg-type]
    frequency = (upper.energy - lower.energy) * (1 - _K_SPREAD * np.minimum(upper.ka, lower.ka).clip(max=30) ** 2)
    degeneracy = upper.weighted(weight_table(record))
    allowed = (frequency > _LOWEST_FREQUENCY) & (degeneracy > 0) & (strength > 0)
    if (k := _symmetric_top_k(record, upper)) is not None:
        # Each pair of levels with K > 0 is one level, of twice the degeneracy.
        allowed &= upper.ka + upper.kc == upper.j
        degeneracy = degeneracy * np.where(k > 0, 2, 1)
    rows = np.flatnonzero(allowed)[np.argsort(frequency[allowed], kind="stable")]
    upper, lower, frequency = upper.take(rows), lower.take(rows), frequency[rows] / 1e3
    k_energy = np.nan_to_num(abc[0], posinf=0) * (upper.ka**2 - lower.ka**2)
    return LineList(
        frequency=frequency,
        einstein_a=EINSTEIN * frequency**3 * strength[rows] / (2 * upper.j + 1),
        e_upper=upper.energy / rotor.KELVIN,
        g_upper=degeneracy[rows].astype(int),
        upper=_quantum_numbers(record, upper),
        lower=_quantum_numbers(record, lower),
        peak_share=peak_share(record, upper.j),
        frequency_error=frequency_errors(record, frequency, k_energy, is_rigid),
        partition=rigid_partition(record) if partition is None else partition,
        origin=COMPUTED,
        reference=rotor_reference(record["constants_origin"]),
        has_frequencies=is_rigid,
    )


def _quantum_numbers(record: Any, levels: rotor.Levels) -> NDArray[np.object_]:
    """Write levels as J for a linear rotor, "J K" for a symmetric top, and otherwise "J Ka Kc"."""
    k = _symmetric_top_k(record, levels)
    columns = levels[:1] if np.isinf(record["A"]) else levels[:3] if k is None else [levels.j, k]
    distinct, position = distinct_rows(np.transpose(columns))
    return np.array([" ".join(map(str, level)) for level in distinct.tolist()], dtype=object)[position]


def _symmetric_top_k(record: np.ndarray, levels: rotor.Levels) -> Any:
    """Return each level's K if the molecule is a symmetric top with its dipole on the axis, and otherwise None."""
    if record["B"] == record["C"] and not (record["mu_b"] or record["mu_c"]):
        return levels.ka
    return levels.kc if record["A"] == record["B"] and not (record["mu_a"] or record["mu_b"]) else None


def _constants(record: np.ndarray) -> rotor.Constants:
    a, b, c = (float(record[name]) for name in CONSTANTS)
    return a, b, c
