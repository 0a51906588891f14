"""Line lists, and the partition functions that go with them."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import constants

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.properties.lookup import read_supplied, records_for
from sklearn_astrochem.properties.record import CONSTANTS, DIPOLES, RECORD
from sklearn_astrochem.spectra import rotor
from sklearn_astrochem.spectra.spin import peak_share, weight_table
from sklearn_astrochem.spectra.units import as_band, as_number

COMPUTED, LABORATORY = "computed", "laboratory"
# A list carries its partition function at these temperatures, in K.
TEMPERATURES = np.geomspace(0.3, 3000, 121)
# The Einstein A for a frequency of 1 GHz and a line strength of 1 D², in 1/s.
EINSTEIN = 16 * np.pi**3 * 1e27 * (1e-21 / constants.c) ** 2 / (3 * constants.epsilon_0 * constants.h * constants.c**3)
MAX_ENERGY = 1500  # K

# A rigid rotor has all K components of a line at one frequency. Real molecules spread them by about this share × K².
_K_SPREAD = 1e-5
_LOWEST_FREQUENCY = 1  # MHz


def line_list(
    molecule: Any, band: Any = None, *, max_energy: Any = MAX_ENERGY, supplied: Any = None, notation: str | None = None
) -> pd.DataFrame:
    """Compute a molecule's rotational lines as those of a rigid rotor.

    The frequencies are good to a few per cent: enough for brightness, but not for tuning a receiver.

    Parameters
    ----------
    molecule : str or RDKit molecule
        As SMILES, unless `notation` says otherwise.
    band : (float, float), optional
        In GHz, or as astropy quantities. By default all frequencies.
    max_energy : float, default=1500
        Of the upper level, in K. Lines of a molecule that is not linear also stop at J = 200.
    supplied : DataFrame, optional
        Your own constants and dipoles, as for `molecular_properties`.
    notation : {"smiles", "selfies"}, optional
        That of `molecule`.

    Returns
    -------
    DataFrame
        By ``frequency`` (GHz): ``einstein_a`` (1/s), ``e_upper`` (K), ``g_upper``, the ``upper`` and ``lower`` quantum
        numbers, the ``peak_share`` that a radical's strongest component holds, and the ``origin``, "computed".
        `partition_function` takes the table.

    Examples
    --------
    >>> line_list("C#CC#N", band=(72, 95))[["upper", "lower", "g_upper"]]
      upper lower  g_upper
    0     8     7       17
    1     9     8       19
    2    10     9       21
    """
    species = read_molecules(pd.Series([molecule], dtype=object), notation).species
    max_energy = as_number(max_energy, "max_energy", "K", most=10_000)
    return in_band(computed_lines(records_for(species, read_supplied(supplied))[0], max_energy), band)


def partition_function(lines: pd.DataFrame, temperature: Any) -> Any:
    """Return the partition function of a list from `line_list` or `read_cat`, in that list's own spin convention.

    Examples
    --------
    >>> round(partition_function(line_list("[C-]#[O+]"), 150), -1)
    50.0
    """
    if "partition" not in getattr(lines, "attrs", {}):
        raise ValueError("Expected the lines of one molecule, as line_list or read_cat returns them.")
    kelvins = [as_number(one, "temperature", "K") for one in np.ravel(temperature)]
    logs, known = np.log(kelvins).reshape(np.shape(temperature)), np.log(lines.attrs["partition"])
    grid = np.log(TEMPERATURES)
    # Above the grid, a power law goes on.
    slope = (known[-1] - known[-2]) / (grid[-1] - grid[-2])
    values = np.exp(np.interp(logs, grid, known) + slope * np.maximum(0, logs - grid[-1]))
    return values if np.ndim(values) else float(values)


def in_band(lines: pd.DataFrame, band: Any) -> pd.DataFrame:
    """Return a copy of the lines within a band, or of all."""
    low, high = (0, np.inf) if band is None else as_band(band)
    return lines[lines["frequency"].between(low, high)].reset_index(drop=True)


def with_partition(lines: pd.DataFrame, values: Array) -> pd.DataFrame:
    """Sort a list, and attach its partition function at TEMPERATURES."""
    lines = lines.sort_values("frequency", kind="stable", ignore_index=True)
    lines.attrs["partition"] = np.maximum(values, 1e-300).tolist()
    return lines


def computed_lines(record: np.ndarray, max_energy: float) -> pd.DataFrame:
    """Return all lines of one molecule, up to an energy in K."""
    abc, weights = _constants(record), weight_table(record)
    arrays = line_arrays(record.tobytes(), max_energy)
    upper, lower = (quantum_numbers(record, *arrays[level]) for level in ("upper", "lower"))
    lines = pd.DataFrame({name: values for name, values in arrays.items() if name not in ("upper", "lower")})
    lines = lines.assign(upper=upper, lower=lower, origin=COMPUTED)
    columns = ["frequency", "einstein_a", "e_upper", "g_upper", "upper", "lower", "peak_share", "origin"]
    values = (
        rotor.partition_function(abc, weights, TEMPERATURES) if np.isfinite(record["C"]) else np.ones(len(TEMPERATURES))
    )
    return with_partition(lines[columns], values)


def line_arrays(packed: bytes, max_energy: float) -> dict[str, Any]:
    """Return the columns of a packed record's lines, with each level's quantum numbers as (J, Ka, Kc)."""
    record = np.frombuffer(packed, RECORD)[0]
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
    upper, lower, frequency = upper.take(allowed), lower.take(allowed), frequency[allowed] / 1e3
    return {
        "frequency": frequency,
        "einstein_a": EINSTEIN * frequency**3 * strength[allowed] / (2 * upper.j + 1),
        "e_upper": upper.energy / rotor.KELVIN,
        "g_upper": degeneracy[allowed].astype(int),
        "peak_share": peak_share(record, upper.j),
        "upper": upper[:3],
        "lower": lower[:3],
    }


def quantum_numbers(record: np.ndarray, j: Any, ka: Any, kc: Any) -> list[str]:
    """Write levels as J for a linear rotor, "J K" for a symmetric top, and otherwise "J Ka Kc"."""
    k = _symmetric_top_k(record, rotor.Levels(j, ka, kc, j))
    columns = [j] if np.isinf(record["A"]) else [j, ka, kc] if k is None else [j, k]
    return [" ".join(map(str, level)) for level in zip(*(np.asarray(one).tolist() for one in columns), strict=True)]


def _symmetric_top_k(record: np.ndarray, levels: rotor.Levels) -> Any:
    """Return each level's K if the molecule is a symmetric top with its dipole on the axis, and otherwise None."""
    if record["B"] == record["C"] and not (record["mu_b"] or record["mu_c"]):
        return levels.ka
    return levels.kc if record["A"] == record["B"] and not (record["mu_a"] or record["mu_b"]) else None


def _constants(record: np.ndarray) -> rotor.Constants:
    a, b, c = (float(record[name]) for name in CONSTANTS)
    return a, b, c
