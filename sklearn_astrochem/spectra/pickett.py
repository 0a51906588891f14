"""The fixed columns of a ``.cat`` file, as Pickett's SPCAT writes them."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import constants

from sklearn_astrochem._tables import row_error

_WAVENUMBER = constants.c / 1e4  # MHz
_FIELDS = {
    "frequency": (0, 13), "error": (13, 21), "intensity": (21, 29), "freedom": (29, 31), "e_lower": (31, 41),
    "g_upper": (41, 44), "tag": (44, 51), "format": (51, 55),
}  # fmt: skip
_UPPER, _LOWER = 55, 67


def first_tag(path: Path) -> int:
    """Return the tag in a file's first line, or 0."""
    with path.open(errors="replace") as file:
        text = file.readline(200)[slice(*_FIELDS["tag"])].strip(" -")
    return int(text) if text.isdecimal() else 0


def parse_cat(path: Path) -> pd.DataFrame:
    """Cut each line at fixed places, since its columns touch. Energies come out in MHz."""
    text = pd.Series(path.read_text(encoding="utf-8-sig", errors="replace").splitlines(), dtype=object)
    text = text.set_axis(text.index + 1)[text.str.strip().to_numpy() != ""]
    if text.empty:
        raise ValueError(f"{path.name} holds no lines.")
    cells = {name: text.str.slice(*span) for name, span in _FIELDS.items()}
    cells["g_upper"] = decoded(cells["g_upper"])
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


def decoded(cells: pd.Series) -> pd.Series:
    """Spell out the letter that leads a number too large for its column: A is 10 and a is -1, as its first digits."""

    def digits(match: re.Match[str]) -> str:
        letter = match[0]
        return str(ord(letter) - ord("A") + 10 if letter.isupper() else ord("a") - ord(letter) - 1)

    return cells.map({cell: re.sub("^[A-Za-z]", digits, cell) for cell in cells.unique()})


def quantum_numbers(cells: pd.Series) -> pd.Series:
    """Separate the two-character numbers by spaces, and spell out those above 99."""
    numbers = [decoded(cells.str.slice(at, at + 2)).str.strip() for at in range(0, len(cells.iloc[0]), 2)]
    return numbers[0].str.cat(numbers[1:], sep=" ").str.strip() if numbers[1:] else numbers[0]
