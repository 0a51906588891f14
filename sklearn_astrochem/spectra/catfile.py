"""Line lists in the format of CDMS, JPL and Pickett's SPCAT."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array
from sklearn_astrochem.spectra import rotor
from sklearn_astrochem.spectra.linelist import EINSTEIN, GHZ, TEMPERATURES, LineList, interpolate_partition
from sklearn_astrochem.spectra.partition import (
    catalogue_partition,
    intensity_temperature,
    level_sum,
    nearest_factor,
    on_grid,
    strength_from_intensity,
)
from sklearn_astrochem.spectra.pickett import first_tag, parse_cat, quantum_numbers
from sklearn_astrochem.spectra.rotor_fit import fitted_partition
from sklearn_astrochem.spectra.units import as_band, as_number

MAX_BYTES = 300_000_000
# The second line of SPCAT's .int file. The last may be left out.
_INT_FIELDS = "flags tag partition first_f last_f cutoff scaled_cutoff top_frequency temperature".split()
_STANDARD_TEMPERATURE = 300  # K
# A file that reaches this many GHz has lines from all of its low levels.
_UNCUT = 1_000
# A file whose levels all lie higher, in K, holds an excited state without the ground state.
_HIGHEST_GROUND = 40
# A tag belongs to a file if the catalogue's partition function agrees this well with the file's, at these temperatures.
_SAME_MOLECULE, _COMPARED = 0.06, np.array([9.375, 18.75])
# In debye. The longest chains of anions and metal ions reach about 25.
_LARGEST_DIPOLE = 30
_ADVICE = "Give the catalogue's values as partition={300: ..., 150: ..., ...}, or in a .qpart file beside it."


def read_cat(
    path: str | os.PathLike[str], band: Any = None, *, partition: Any = None, temperature: Any = None
) -> pd.DataFrame:
    """Read a line list from CDMS, JPL or SPCAT.

    Its intensities hold a partition function, which the file does not state. That is taken from the first of these:
    `partition`; a ``.qpart`` file beside it, with a temperature and a value in each line; the directory of CDMS or JPL,
    if the file's tag is its own; and the file's own levels. A ``.int`` file beside it gives the temperature of the
    intensities, and the value that they hold.

    Parameters
    ----------
    path : str or path
        A ``.cat`` file of up to 300 MB.
    band : (float, float), optional
        In GHz, or as astropy quantities. By default all frequencies.
    partition : float or dict, optional
        The partition function at the temperature of the intensities, or its values by temperature.
    temperature : float, optional
        That of the intensities in K, by default 300. A file whose intensities contradict it is refused.

    Returns
    -------
    DataFrame
        As from `line_list`, with the ``origin`` "laboratory". ``attrs["tag"]`` is the catalogue's tag.
    """
    path = Path(path).expanduser()
    lines = read_line_list(path, partition, temperature).within(*(0, np.inf) if band is None else as_band(band)).frame()
    lines.attrs["tag"] = first_tag(path)
    return lines


def read_line_list(path: Path, partition: Any = None, temperature: Any = None, reference: str = "") -> LineList:
    """Do the work of `read_cat`."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path.name} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    table, (held, made_at) = parse_cat(path), _read_int_file(path.with_suffix(".int"))
    made_at = made_at if temperature is None else as_number(temperature, "temperature", "K")
    lines = pd.DataFrame({level: quantum_numbers(table[level]) for level in ("upper", "lower")})
    lines["frequency"], lines["e_lower"] = table["frequency"] / 1e3, table["e_lower"] / rotor.KELVIN
    lines["e_upper"], lines["g_upper"] = lines["e_lower"] + GHZ * lines["frequency"], table["g_upper"].astype(int)
    lines["strength"] = strength_from_intensity(table["intensity"], lines["frequency"], lines["e_lower"], made_at)
    if (implied := intensity_temperature(lines, made_at)) != made_at:
        raise ValueError(
            f"The intensities in {path.name} fall with energy as at about {implied:.2g} K, and not {made_at:g} K. "
            "Give temperature=, or put SPCAT's .int file beside it."
        )
    given = _given_partition(path, partition, made_at)
    values = on_grid(*np.transpose(sorted(given.items()))) if len(given) > 1 else _own_partition(path, table, lines)
    held = given.get(made_at) or held or interpolate_partition(made_at, TEMPERATURES, values)
    lines["einstein_a"] = EINSTEIN * lines["frequency"] ** 3 * held * lines["strength"] / lines["g_upper"]
    # A line's strength is at most the squared dipole times the degeneracy of either level.
    if (dipole := np.sqrt(2 * held * (lines["strength"] / lines["g_upper"]).quantile(0.99))) > _LARGEST_DIPOLE:
        raise ValueError(f"The intensities in {path.name} imply a dipole of about {dipole:.0f} D. {_ADVICE}")
    return LineList.measured(lines, values, reference or path.name)


def _read_int_file(path: Path) -> tuple[float | None, float]:
    """Return the partition function and the temperature that SPCAT was given, if its file is there."""
    if not path.is_file():
        return None, _STANDARD_TEMPERATURE
    fields = "".join(path.read_text(errors="replace").splitlines()[1:2]).replace(",", " ").split()
    named = dict(zip(_INT_FIELDS, fields, strict=False))
    try:
        return float(named["partition"]), float(named.get("temperature", _STANDARD_TEMPERATURE))
    except KeyError, ValueError:
        raise ValueError(f"Cannot read a partition function from the second line of {path.name}.") from None


def _given_partition(path: Path, partition: Any, made_at: float) -> dict[float, float]:
    if partition is None:
        return _read_qpart_file(path.with_suffix(".qpart"))
    given = partition if isinstance(partition, Mapping) else {made_at: partition}
    given = {as_number(key, "A temperature", "K"): as_number(value, "partition", "") for key, value in given.items()}
    if made_at not in given:
        raise ValueError(f"partition must include its value at {made_at:g} K, for which the intensities are given.")
    return given


def _read_qpart_file(path: Path) -> dict[float, float]:
    given = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines() if path.is_file() else [], 1):
        if re.match(r"\s*(?:#(?!\s*form\s*:\s*(?!interp)\w)|$)", line):
            continue
        try:
            temperature, value = (as_number(float(cell), "", "") for cell in re.split(r"[\s,;]+", line.strip()))
        except ValueError:
            raise ValueError(f"Line {number} of {path.name} is not a temperature and a partition function.") from None
        given[temperature] = value
    return given


def _own_partition(path: Path, table: pd.DataFrame, lines: pd.DataFrame) -> Array:
    """Return the catalogue's partition function in the file's spin convention, or else that of the file's levels."""
    tag = abs(int(table["tag"].iloc[0]))
    listed, is_named_by_tag = catalogue_partition(tag), str(tag) in path.stem
    if lines["e_lower"].min() > _HIGHEST_GROUND:
        own = None
    elif lines["frequency"].max() > _UNCUT:
        own = level_sum(lines)
    else:
        # A rotor misses the levels of a Π state, and the levels of a file that is cut miss many of a rotor's.
        fitted = fitted_partition(table)
        own = (
            None if fitted is None else fitted if _at(fitted)[0] > 0.9 * _at(level_sum(lines))[0] else level_sum(lines)
        )
    if own is not None and listed is not None:
        ratios = _at(own) / _at(listed)
        factor = nearest_factor(ratios[0])
        if np.abs(ratios / factor - 1).max() < _SAME_MOLECULE:
            return listed * factor
    if listed is not None and is_named_by_tag:
        return listed
    if own is None:
        raise ValueError(f"{path.name} has too few low levels to give its partition function. {_ADVICE}")
    return own


def _at(partition: Array) -> Array:
    return interpolate_partition(_COMPARED, TEMPERATURES, partition)
