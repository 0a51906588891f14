"""Line lists in the format of CDMS, JPL and Pickett's SPCAT."""

import os
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import constants
from scipy.optimize import least_squares

from sklearn_astrochem._tables import Array, row_error
from sklearn_astrochem.spectra import rotor
from sklearn_astrochem.spectra.lines import EINSTEIN, LABORATORY, TEMPERATURES, in_band, with_partition
from sklearn_astrochem.spectra.units import as_number

MAX_BYTES = 300_000_000
# The second line of SPCAT's .int file. The last may be left out.
_INT_FIELDS = "flags tag partition first_f last_f cutoff scaled_cutoff top_frequency temperature".split()
_REFERENCE = 300  # K, the temperature of the intensities
_WAVENUMBER = constants.c / 1e4  # MHz
# The intensity in nm² MHz of a line with ν S μ² of 1 MHz D², before its Boltzmann factors.
_INTENSITY = 2 * np.pi**2 * (1e-21 / constants.c) ** 2 / (3 * constants.epsilon_0 * constants.h * constants.c) * 1e18
_FIELDS = {
    "frequency": (0, 13), "error": (13, 21), "intensity": (21, 29), "freedom": (29, 31), "e_lower": (31, 41),
    "g_upper": (41, 44), "tag": (44, 51), "format": (51, 55),
}  # fmt: skip
_UPPER, _LOWER = 55, 67
_SYMMETRIC_FORMATS = (2, 13)
_FITTED_J = 12
_SAME_MOLECULE = 0.05
# A file whose levels all lie higher, in K, holds an excited state without the ground state.
_HIGHEST_GROUND = 40


def read_cat(path: str | os.PathLike[str], band: Any = None, *, partition: Any = None) -> pd.DataFrame:
    """Read a line list from CDMS, JPL or SPCAT.

    Its intensities hold a partition function at 300 K, which the file does not state. That is taken from
    `partition`, or from a ``.int`` file beside it. Otherwise it is summed over a rigid rotor that is fitted
    to the file's lowest levels, with the file's own degeneracies, and so does not depend on where the file is cut.
    For a CDMS tag, the vibrational states that CDMS counts are added.

    Parameters
    ----------
    path : str or path
        A ``.cat`` file of up to 300 MB.
    band : (float, float), optional
        In GHz, or as astropy quantities. By default all frequencies.
    partition : float or dict, optional
        The catalogue's partition function at 300 K, or its values by temperature, which must include 300.

    Returns
    -------
    DataFrame
        As from `line_list`, with the ``origin`` "laboratory". ``attrs["tag"]`` is the catalogue's tag.
    """
    path = Path(path).expanduser()
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path.name} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    table = _parse(path)
    given = _given_partition(path, partition)
    tag = abs(int(table["tag"].iloc[0]))
    values = _interpolated(given) if len(given) > 1 else _with_vibration(_fitted_partition(table, path.name), tag)
    total = given.get(_REFERENCE) or _at(_REFERENCE, values)

    thermal, frequency = rotor.KELVIN * _REFERENCE, table["frequency"]
    boltzmann = np.exp(-table["e_lower"] / thermal) * -np.expm1(-frequency / thermal)
    strength = 10 ** table["intensity"] * total / (_INTENSITY * frequency * boltzmann)
    lines = pd.DataFrame(
        {
            "frequency": frequency / 1e3,
            "einstein_a": EINSTEIN * (frequency / 1e3) ** 3 * strength / table["g_upper"],
            "e_upper": (table["e_lower"] + frequency) / rotor.KELVIN,
            "g_upper": table["g_upper"].astype(int),
            **{level: _quantum_numbers(table[level]) for level in ("upper", "lower")},
            "peak_share": 1.0,
            "origin": LABORATORY,
        }
    )
    lines = in_band(with_partition(lines, values), band)
    lines.attrs["tag"] = tag
    return lines


def _parse(path: Path) -> pd.DataFrame:
    """Cut each line at fixed places, since its columns touch. Energies come out in MHz."""
    text = pd.Series(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), dtype=object)
    text = text.set_axis(text.index + 1)[text.str.strip().to_numpy() != ""]
    if text.empty:
        raise ValueError(f"{path.name} holds no lines.")
    cells = {name: text.str.slice(*span) for name, span in _FIELDS.items()}
    cells["g_upper"] = _decoded(cells["g_upper"])
    table = pd.DataFrame({name: pd.to_numeric(values, errors="coerce") for name, values in cells.items()})
    # The last digit of the format counts each level's quantum numbers.
    width = 2 * int(np.clip(table["format"].fillna(0).iloc[0] % 10, 1, 6))
    table["upper"], table["lower"] = (text.str.slice(start, start + width) for start in (_UPPER, _LOWER))
    faults = {
        "is cut short, or is not in the format of CDMS and JPL": table.isna().any(axis=1)
        | (table["lower"].str.len() < width),
        "has no positive frequency or degeneracy": (table["frequency"] <= 0) | (table["g_upper"] <= 0),
        "belongs to another species than the first line": table["tag"].abs() != abs(table["tag"].iloc[0]),
    }
    for cause, bad in faults.items():
        if bad.any():
            raise row_error(f"Cannot read {path.name}.", ((number, line, cause) for number, line in text[bad].items()))
    # A negative error marks a wavenumber in place of a frequency.
    table["frequency"] *= np.where(table["error"] < 0, _WAVENUMBER, 1)
    return table.assign(e_lower=table["e_lower"].clip(lower=0) * _WAVENUMBER)


def _decoded(cells: pd.Series) -> pd.Series:
    """Spell out the letter that leads a number too large for its column: A is 10 and a is -1, as its first digits."""

    def digits(match: re.Match[str]) -> str:
        letter = match[0]
        return str(ord(letter) - ord("A") + 10 if letter.isupper() else ord("a") - ord(letter) - 1)

    return cells.map({cell: re.sub("^[A-Za-z]", digits, cell) for cell in cells.unique()})


def _quantum_numbers(cells: pd.Series) -> pd.Series:
    """Separate the two-character numbers by spaces, and spell out those above 99."""
    numbers = [_decoded(cells.str.slice(at, at + 2)).str.strip() for at in range(0, len(cells.iloc[0]), 2)]
    return numbers[0].str.cat(numbers[1:], sep=" ").str.strip() if numbers[1:] else numbers[0]


def _given_partition(path: Path, partition: Any) -> dict[float, float]:
    if partition is None and (settings := path.with_suffix(".int")).is_file():
        fields = "".join(settings.read_text(errors="replace").splitlines()[1:2]).replace(",", " ").split()
        try:
            named = dict(zip(_INT_FIELDS, fields, strict=False))
            partition, temperature = float(named["partition"]), float(named.get("temperature", _REFERENCE))
        except (KeyError, ValueError):
            raise ValueError(f"Cannot read a partition function from the second line of {settings.name}.") from None
        if temperature != _REFERENCE:
            raise ValueError(f"{settings.name} gives intensities at {temperature:g} K; run SPCAT at {_REFERENCE} K.")
    if partition is None:
        return {}
    given = partition if isinstance(partition, Mapping) else {_REFERENCE: partition}
    given = {as_number(key, "A temperature", "K"): as_number(value, "partition", "") for key, value in given.items()}
    if _REFERENCE not in given:
        raise ValueError(f"partition must include its value at {_REFERENCE} K, for which the intensities are given.")
    return given


def _interpolated(given: dict[float, float]) -> Array:
    """Join the given values by power laws, which also go on past the ends, but not below 1."""
    logs, values = np.log(sorted(given.items())).T
    segment = np.clip(np.searchsorted(logs, np.log(TEMPERATURES)) - 1, 0, len(logs) - 2)
    slopes = np.diff(values) / np.diff(logs)
    return np.exp(values[segment] + slopes[segment] * (np.log(TEMPERATURES) - logs[segment])).clip(1)


def _at(temperature: float, values: Array) -> float:
    return float(np.exp(np.interp(np.log(temperature), np.log(TEMPERATURES), np.log(values))))


@cache
def _cdms_partitions() -> pd.DataFrame:
    """Return log10 of CDMS's partition functions, by tag and temperature."""
    return pd.read_csv(Path(__file__).with_name("cdms_partitions.csv"), index_col="tag").rename(columns=float)


def _with_vibration(values: Array, tag: int) -> Array:
    """Add the vibrational states that CDMS counts in a tag's partition function, though the file has none of them.

    Only the growth with temperature is taken from CDMS's table, since versions of a file differ in spin convention.
    """
    if tag not in _cdms_partitions().index:
        return values
    listed = 10 ** _cdms_partitions().loc[tag]
    ratios = listed / [_at(temperature, values) for temperature in listed.index]
    # If the two disagree where nothing vibrates, the file has only borrowed the tag.
    if abs(ratios.iloc[1] / ratios.iloc[0] - 1) > _SAME_MOLECULE:
        return values
    return values * np.exp(np.interp(TEMPERATURES, listed.index, np.log(ratios / ratios.iloc[0])))


def _fitted_partition(table: pd.DataFrame, name: str) -> Array:
    """Sum over a rigid rotor in which each level carries all the components and states that the file gives its like."""
    states = _upper_states(table)
    lowest = states.groupby(["j", "ka", "kc"], as_index=False)["energy"].min()
    lowest = lowest[lowest["j"] <= lowest["j"].min() + _FITTED_J]
    is_linear, is_symmetric = _kind(table)
    advice = "Give the catalogue's values as partition={300: ..., 150: ..., ...}."
    if lowest["j"].nunique() < 3 or lowest["j"].min() > 2 * _FITTED_J:
        raise ValueError(f"{name} has too few low levels to give its partition function. {advice}")
    abc, ground = _fit_rotor(lowest, is_linear, is_symmetric)
    if min(ground, table["e_lower"].min()) > _HIGHEST_GROUND * rotor.KELVIN:
        raise ValueError(f"{name} holds only an excited state, so it cannot give its partition function. {advice}")

    # What each level's components weigh at each temperature, against a bare rigid level.
    states = states.merge(lowest[["j", "ka", "kc"]])
    excess = states["energy"].to_numpy() - _energies(abc, states)
    offsets = excess - pd.Series(excess).groupby([states["j"], states["ka"], states["kc"]]).transform("min").to_numpy()
    factors = np.exp(-offsets[:, None] / (rotor.KELVIN * TEMPERATURES))
    shares = pd.DataFrame(factors * (states["g"] / (2 * states["j"] + 1)).to_numpy()[:, None])
    by_level = shares.groupby([states["j"], states["ka"], states["kc"]]).sum()
    _, ka, kc = (by_level.index.get_level_values(level).to_numpy() for level in range(3))
    if is_symmetric:
        by_level = by_level.div(np.where(ka > 0, 2, 1), axis=0)
    classes = _spin_class(ka, kc, is_linear, is_symmetric)
    every_ka, every_kc = np.indices((rotor.PERIOD, rotor.PERIOD))
    table_classes = _spin_class(every_ka, every_kc, is_linear, is_symmetric)
    weights = by_level.groupby(classes).quantile(0.75, interpolation="higher")
    parts = [
        weight.to_numpy() * rotor.partition_function(abc, (table_classes == spin_class).astype(float), TEMPERATURES)
        for spin_class, weight in weights.iterrows()
    ]
    return np.sum(parts, axis=0)


def _kind(table: pd.DataFrame) -> tuple[bool, bool]:
    """Return whether the file is of a linear rotor, and whether it is of a symmetric top."""
    is_linear = table["freedom"].iloc[0] < 3 or table["format"].iloc[0] % 10 < 2
    return is_linear, not is_linear and table["format"].iloc[0] // 100 in _SYMMETRIC_FORMATS


def _spin_class(ka: Any, kc: Any, is_linear: bool, is_symmetric: bool) -> Any:
    """Number the classes of levels that share a spin weight."""
    if is_symmetric:
        return (ka % 3 > 0).astype(int)
    return np.zeros_like(ka) if is_linear else 2 * (ka % 2) + kc % 2


def _upper_states(table: pd.DataFrame) -> pd.DataFrame:
    # SPCAT writes each line between degenerate states twice, under the same quantum numbers.
    copies = table.groupby(["upper", "lower", "frequency"])["g_upper"].transform("size")
    states = table.assign(g_upper=table["g_upper"] * copies).drop_duplicates("upper")
    is_linear, is_symmetric = _kind(table)
    j, ka, kc = (
        pd.to_numeric(_decoded(states["upper"].str.slice(at, at + 2)), errors="coerce").fillna(0).abs().astype(int)
        for at in (0, 2, 4)
    )
    ka = 0 * j if is_linear else ka
    return pd.DataFrame(
        {
            "j": j,
            "ka": ka,
            "kc": j - ka if is_linear or is_symmetric else kc,
            "energy": states["e_lower"] + states["frequency"],
            "g": states["g_upper"],
        }
    ).query("j > 0 and ka <= j and 0 <= ka + kc - j <= 1")


def _fit_rotor(levels: pd.DataFrame, is_linear: bool, is_symmetric: bool) -> tuple[rotor.Constants, float]:
    """Return the constants that fit some levels, and the energy of J = 0. A symmetric top's axis comes first."""
    square, k = (levels["j"] * (levels["j"] + 1)).to_numpy(float), levels["ka"].to_numpy(float)
    ground, mean_b, axial = np.linalg.lstsq(np.column_stack([square**0, square - k**2, k**2]), levels["energy"])[0]
    if is_linear or is_symmetric or not k.any():
        return (axial if k.any() else np.inf, mean_b, mean_b), ground

    def unpack(values: Array) -> tuple[rotor.Constants, float]:
        *log_steps, offset = values
        c, b, a = np.cumsum(np.exp(log_steps))
        return (a, b, c), offset * mean_b

    def misses(values: Array) -> Array:
        abc, offset = unpack(values)
        return (_energies(abc, levels) + offset - levels["energy"]) / (mean_b * square)

    start = [*np.log([0.9 * mean_b, 0.2 * mean_b, max(axial - mean_b, 0.1 * mean_b)]), 0]
    return unpack(least_squares(misses, start, loss="soft_l1", f_scale=0.02, xtol=1e-4, ftol=1e-4).x)


def _energies(abc: rotor.Constants, levels: pd.DataFrame) -> Array:
    model = pd.DataFrame(rotor.levels_up_to(abc, levels["j"].max())._asdict())
    return levels[["j", "ka", "kc"]].merge(model, how="left")["energy"].to_numpy()
