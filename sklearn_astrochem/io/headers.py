"""Recognise column headers and their units."""

import re
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from sklearn_astrochem.io.numbers import plain
from sklearn_astrochem.table.columns import COLUMNS, DENSITY, ERR, ERROR, PER_AREA, TARGET, TARGET_COLUMN, Column, Role

LINEAR = "column_density"
OTHER_ERROR = "error in the other direction"

_DIRECTION = r"(?:up|upper|hi|high|plus|pos|p|down|lo|low|lower|minus|neg|m)?"
# A file may also give the column density itself, on either scale.
FILE_COLUMNS = COLUMNS | {TARGET: TARGET_COLUMN, LINEAR: Column(Role.MEASUREMENT, [DENSITY], unit=PER_AREA)}
_FACTOR = re.compile(r"x?(?:1(?:\.0*)?e|10\^|10(?=[+-]\d))\(?([+-]?\d{1,2})\)?")


class Header(NamedTuple):
    """A column's position, its header as written, and the name and unit in that."""

    position: int
    text: str
    name: str
    unit: str

    @classmethod
    def read(cls, position: int, text: str) -> "Header":
        """Split a header such as ``N (10^13 cm-2)``, ``log10(N/cm2)`` or ``dv_kms``."""
        tidy = plain(text[:200].replace("Δ", "delta").replace("∆", "delta").replace("σ", "sigma")).lstrip("#% ")
        tidy = re.sub(r"\\(?:mathrm|rm|text)|\\", "", tidy)
        tidy = re.sub(r"^(.*?(?:log|lg)_?(?:10)?)\s*[(\[]([a-z].*?)[)\]]", r"\1 \2 ", tidy, count=1)
        # What N is the column of, as in N(X), is no unit.
        tidy = re.sub(r"\((?:x|mol|tot|total|rot|ex|lsr|fwhm)\)", lambda m: m[0][1:-1], tidy)
        glued = (
            r"[\s_](?=(?:in )?(?:x?1e\d|x?10\^|per[\s_]?c?m|c?m[\^_]?-?2|m?k$|[kc]?m[\s_/]?(?:per_)?s|[kmg]hz|dex$))"
        )
        name, *unit = re.split(rf"(?=[(\[/,])(?!/2)|{glued}", tidy, maxsplit=1)
        return cls(position, text, re.sub(r"[\W_]", "", name), "".join(unit))


def assign_columns(texts: Sequence[str], overrides: Mapping[str, str | None]) -> dict[str, Header]:
    """Return the header for each standard name that the table has."""
    if unknown := set(overrides) - set(FILE_COLUMNS):
        raise ValueError(
            f"columns maps standard names to yours, but {sorted(unknown)} are not among {[*COLUMNS, TARGET, LINEAR]}."
        )
    headers = [Header.read(position, text) for position, text in enumerate(texts)]
    found = {}
    for name, text in overrides.items():
        if text is not None:
            matches = [header for header in headers if header.text.casefold() == str(text).strip().casefold()]
            if not matches:
                raise ValueError(f"columns gives {text!r} for {name}, but the headers are {list(texts)}.")
            found[name] = _only(name, [header for header in matches if header.text == text] or matches)
    settled = {*overrides, *([TARGET, LINEAR] if {TARGET, LINEAR} & set(found) else [])}
    settled |= {"smiles", "selfies"} if {"smiles", "selfies"} & set(found) else set()
    free = [header for header in headers if header not in found.values()]
    for name in (name for name in FILE_COLUMNS if name not in {*settled, ERROR}):
        for pattern in FILE_COLUMNS[name].headers:
            if matches := [header for header in free if re.fullmatch(pattern, header.name)]:
                found[name] = _only(name, matches)
                break
    if ERROR not in settled:
        found |= zip((ERROR, OTHER_ERROR), _error_headers(free, found.get(TARGET) or found.get(LINEAR)), strict=False)
    return found


def header_score(texts: Sequence[str], overrides: Mapping[str, str | None]) -> int:
    """Count the cells of a row that look like headers."""
    named = {str(text).strip().casefold() for text in overrides.values()}
    patterns = "|".join(pattern for column in FILE_COLUMNS.values() for pattern in column.headers)
    return sum(text.casefold() in named or bool(re.fullmatch(patterns, Header.read(0, text).name)) for text in texts)


def unit_factor(name: str, header: Header) -> float | None:
    """Return the factor to cm^-2, K or km/s, or None if the header states no unit. Other units are refused."""
    unit = re.sub(r"^[\s,]*(?:in |units of )*|dex|log(?:10)?|[\s_]", "", header.unit)
    power = _FACTOR.search(unit)
    scale = 10.0 ** int(power[1]) if power else 1.0
    unit = re.sub(r"[()\[\]^.x]|^1(?=/)", "", re.sub(r"^[(\[]+", "", _FACTOR.sub("", unit))).replace("per", "/")
    if unit in ("", "/", "+", "-"):
        return scale if power else None
    wanted = FILE_COLUMNS[name].unit or PER_AREA
    for pattern, factor in wanted.factors.items():
        if re.fullmatch(pattern, unit):
            return scale * factor
    raise ValueError(f"The unit of the column {header.text!r} cannot be converted to {wanted.name}.")


def _error_headers(headers: list[Header], density: Header | None) -> list[Header]:
    """Return the error of the density, or its errors up and down. A bare "error" belongs to the column before it."""
    named = [header for header in headers if re.fullmatch(COLUMNS[ERROR].headers[0] + _DIRECTION, header.name)]
    if named or density is None:
        return named[:2]
    following = (header for header in headers if header.position > density.position)
    bare = takewhile(
        lambda header: re.fullmatch(ERR + _DIRECTION, header.name) or header.text in ("±", "+/-"), following
    )
    return list(bare)[:2]


def _only(name: str, matches: list[Header]) -> Header:
    if len(matches) > 1:
        raise ValueError(
            f"The columns {[header.text for header in matches]} could each be {name}; choose with columns=."
        )
    return matches[0]
