"""Recognise column headers and their units."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

from sklearn_astrochem.io.numbers import plain, without_marks
from sklearn_astrochem.table.columns import COLUMNS, DENSITY, ERROR, LOG, PER_AREA, TARGET, TARGET_COLUMN, Column, Role

Overrides = Mapping[str, str | None]

LINEAR, ABUNDANCE = "column_density", "abundance"
OTHER_ERROR = "error in the other direction"
# A file may also give the column density itself, on either scale, or relative to another.
FILE_COLUMNS = COLUMNS | {
    TARGET: TARGET_COLUMN,
    LINEAR: Column(Role.MEASUREMENT, [DENSITY], unit=PER_AREA),
    ABUNDANCE: Column(
        Role.MEASUREMENT,
        [
            rf"(?:{LOG})?(?:(?:fractional|relative)?abund(?:ances?)?(?:ratio)?|ratio)",
            rf"(?:{LOG})?(?:x|χ|chi)(?:h2|mol)?",
        ],
    ),
}
MOLECULE_COLUMNS, VALUE_COLUMNS = ("smiles", "selfies", "species"), (TARGET, LINEAR, ABUNDANCE)
PLACE_COLUMNS = ("source", "environment")
# The header of a column that names a spectral line.
OF_A_LINE = r"(?:rest)?freq\w*|nu|ν|transition|lines?|qns?|quantumnumbers?"

_WORDS_OF_A_SENTENCE = frozenset("and are each for is means of the this".split())
_RATIO_UNITS = {",?(?:%|/cent)(?:of.*)?": 0.01, "ppm": 1e-6, "ppb": 1e-9}
_DIRECTION = r"(?:up|upper|hi|high|plus|pos|p|down|lo|low|lower|minus|neg|m)?"
_BARE_ERROR = rf"(?:err|errors?|sigma|sig|unc|uncertainty|std){_DIRECTION}|[ed]|delta"
_ABUNDANCE_ERROR = rf"(?:e|d|err|error|sigma)(?:{LOG})?(?:x|abundance)|(?:{LOG})?(?:x|abundance)(?:err|error)"
_FACTOR = re.compile(r"x?(?:1(?:\.0*)?e|10\^|10(?=[+-]\d))\(?(?P<exponent>[+-]?\d{1,2})\)?")
# What a ratio is taken to, as in N/N(H2), [X]/[H2], X(H2) or "relative to CH3OH".
_DENOMINATOR = re.compile(
    r"(?:(?:n_?(?:x|i|mol|tot)?|\[?x\]?) ?)?(?:/|(?:relative to|w\.?r\.?t\.?) ) ?(?:n_? ?\(?|\[)?"
    r"(?P<label>(?!c?m\W{0,2}2|1e|10\^|dex)\d{0,2}[a-z][a-z\d_]*(?:\^?\+)?)[)\]]?|\((?P<hydrogen>h_?2)\)"
)
_GLUED_UNIT = (
    r"[\s_](?=(?:in )?(?:x?1e-?\d|x?10\^|per[\s_]?c?m|c?m[\^_]?-?2|m?k$|[kc]?m[\s_/]?(?:per_)?s|[kmg]hz|dex$"
    r"|%|relative to|w\.?r\.?t))"
)


class Header(NamedTuple):
    """A column's position, its header as written, and the name and unit in that."""

    position: int
    text: str
    name: str
    unit: str

    @classmethod
    def read(cls, position: int, text: str) -> Header:
        """Split a header such as ``N (10^13 cm-2)``, ``log10(N/cm2)`` or ``dv_kms``."""
        return cls(position, text, *_split(text[:200]))

    @property
    def is_logarithm(self) -> bool:
        """Whether the name or the unit says so."""
        return bool(re.search("log|lg", self.name) or re.search("log|dex", self.unit))

    @property
    def denominator(self) -> str:
        """The label, in lower case, that the column is relative to; empty if the header names none."""
        found = _DENOMINATOR.search(self.unit)
        return label_key(found["label"] or found["hydrogen"]) if found else ""

    def matches(self, pattern: str) -> bool:
        """Whether the whole name fits a pattern."""
        return bool(re.fullmatch(pattern, self.name))


@lru_cache(maxsize=4096)
def _split(text: str) -> tuple[str, str]:
    text = without_marks(text).replace("Δ", "delta").replace("∆", "delta").replace("σ", "sigma")
    tidy = re.sub(r"\\", "", plain(text).lstrip("#% "))
    tidy = re.sub(r"^\[x\]", "x", tidy)
    # MADCUBA adds what a column would hold for recombination lines, as in logN|EM.
    tidy = re.sub(r"(?<=\w)[|/](?:em|te)x?\b", "", tidy)
    tidy = re.sub(r"^(.*?(?:log|lg)_?(?:10)?)\s*[(\[]([a-z].*?)[)\]]", r"\1 \2 ", tidy, count=1)
    # What N is the column of, as in N(X), is no unit.
    tidy = re.sub(r"\((x|sp|mol|tot|total|rot|ex|lsr|fwhm)\)", r"\1", tidy)
    name, *unit = re.split(rf"(?=[(\[/,])(?!/2)|(?=x ?10)|{_GLUED_UNIT}", tidy, maxsplit=1)
    return re.sub(r"[\W_]", "", name), "".join(unit)


def label_key(label: str) -> str:
    """Write a molecule's label as `Header.denominator` does."""
    return re.sub(r"[^\w+-]|_|-(?!$)", "", plain(label))


def _kind(header: Header) -> tuple[str, int] | None:
    """Return the standard name that a header suggests, and how far down that name's patterns it was found."""
    for name, column in FILE_COLUMNS.items():
        for rank, pattern in enumerate(column.headers):
            if header.matches(rf"(?:{LOG})?(?:{pattern})" if column.is_logarithmic else pattern):
                is_ratio = name in (TARGET, LINEAR) and (
                    (header.denominator and "/" in header.unit) or "%" in header.unit
                )
                is_size = name == "source" and re.search(r"arc|deg|pc|au|[\"'′″]", header.unit)
                is_hydrogen = name in (TARGET, LINEAR) and re.match(r"\(h_?2?\)", header.unit)
                return None if is_size or is_hydrogen else (ABUNDANCE if is_ratio else name, rank)
    return None


def assign_columns(texts: Sequence[str], overrides: Overrides, ignore: Sequence[str] = ()) -> dict[str, Header]:
    """Return the header for each standard name that the table has. Of limit columns it gives only one that is named."""
    if unknown := set(overrides) - set(FILE_COLUMNS):
        raise ValueError(
            f"columns maps standard names to yours, but {sorted(unknown)} are not among {list(FILE_COLUMNS)}."
        )
    headers = [Header.read(position, text) for position, text in enumerate(texts)]
    found = {name: _only(name, find_headers(headers, text)) for name, text in overrides.items() if text is not None}
    settled = {*overrides, ERROR, "limit"}
    for alternatives in (VALUE_COLUMNS, ("smiles", "selfies")):
        settled |= set(alternatives) if found.keys() & alternatives else set()
    taken = [*found.values(), *(header for text in ignore for header in find_headers(headers, text))]
    free = [header for header in headers if header not in taken]
    kinds = {header: kind for header in free if (kind := _kind(header))}
    for name in (name for name in FILE_COLUMNS if name not in settled):
        if ranks := {header: rank for header, (kind, rank) in kinds.items() if kind == name}:
            best = [header for header, rank in ranks.items() if rank == min(ranks.values())]
            # A column headed n beside one headed N is a count or a volume density.
            best = [one for one in best if one.text.strip("$") != "n"] or best
            if len(best) == 1 or name != ABUNDANCE or not found.keys() & {TARGET, LINEAR}:
                found[name] = _only(name, best)
    value = next((name for name in VALUE_COLUMNS if name in found), None)
    if value and ERROR not in overrides:
        pattern = _ABUNDANCE_ERROR if value == ABUNDANCE else COLUMNS[ERROR].headers[0]
        found |= zip((ERROR, OTHER_ERROR), _error_headers(free, pattern, found[value]), strict=False)
    return found


def find_headers(headers: Sequence[Header], text: str) -> list[Header]:
    """Return the headers that a user means, who may leave out the letter case and a unit from another line."""
    wanted = str(text).strip()
    matches = (
        [header for header in headers if header.text == wanted]
        or [header for header in headers if header.text.casefold() == wanted.casefold()]
        or [header for header in headers if header.text.casefold().startswith(f"{wanted.casefold()} (")]
    )
    if not matches:
        raise ValueError(f"There is no column {text!r}; the headers are {[header.text for header in headers]}.")
    return matches


def header_score(texts: Sequence[str], overrides: Overrides) -> int:
    """Count the cells of a row that look like headers. The words of a sentence do not."""
    return 0 if _WORDS_OF_A_SENTENCE.intersection(texts) else len(_positions(texts, overrides, list(FILE_COLUMNS)))


def positions_of_molecules(texts: Sequence[str], overrides: Overrides) -> list[int]:
    """Return the columns that may hold labels or structures."""
    return _positions(texts, overrides, MOLECULE_COLUMNS)


def positions_of_places(texts: Sequence[str], overrides: Overrides) -> list[int]:
    """Return the columns that may name sources or environments."""
    return _positions(texts, overrides, PLACE_COLUMNS)


def positions_of_values(texts: Sequence[str], overrides: Overrides) -> list[int]:
    """Return the columns that may hold column densities or abundances."""
    return _positions(texts, overrides, VALUE_COLUMNS)


def _positions(texts: Sequence[str], overrides: Overrides, names: Sequence[str]) -> list[int]:
    named = {str(text).strip().casefold() for name, text in overrides.items() if name in names and text}
    return [at for at, text in enumerate(texts) if text.casefold() in named or standard_name(text[:200]) in names]


@lru_cache(maxsize=4096)
def standard_name(text: str) -> str | None:
    """Return the standard name that a header suggests."""
    return kind[0] if (kind := _kind(Header.read(0, text))) else None


def unit_factor(name: str, header: Header) -> float | None:
    """Return the factor to cm^-2, K, km/s or a plain ratio, or None if no unit is stated. Other units are refused."""
    unit = _DENOMINATOR.sub("", header.unit) if name == ABUNDANCE else header.unit
    unit = re.sub(r"^[\s,]*(?:in |units of )*|dex|log(?:10)?|[\s_]", "", unit)
    powers = [int(one["exponent"]) for one in _FACTOR.finditer(unit)]
    # A column density that was multiplied by 10^-15 is in units of 10^15.
    is_multiplied = name == LINEAR and unit.startswith("x")
    scale = 10.0 ** (abs(sum(powers)) if is_multiplied else sum(powers))
    if name == ABUNDANCE and (scale > 1 or re.search(r"x ?100", header.unit)):
        raise ValueError(
            f"The values of {header.text!r} may have been multiplied by that factor, or have to be. "
            "State their unit, as in X (10^-9) or X (%)."
        )
    unit = re.sub(r"[()\[\]^.x]|^1(?=/)", "", re.sub(r"^[(\[]+", "", _FACTOR.sub("", unit))).replace("per", "/")
    if unit in ("", "/", "+", "-"):
        return scale if powers else None
    wanted = FILE_COLUMNS[name].unit
    for pattern, factor in (wanted.factors if wanted else _RATIO_UNITS).items():
        if re.fullmatch(pattern, unit):
            return scale * factor
    raise ValueError(
        f"The unit of the column {header.text!r} cannot be converted to {wanted.name if wanted else 'a ratio'}."
    )


def _error_headers(headers: list[Header], pattern: str, value: Header) -> list[Header]:
    """Return the error of the value, or its errors up and down. A bare "error" belongs to the column before it."""
    if named := [header for header in headers if header.matches(f"(?:{pattern}){_DIRECTION}")]:
        return named[:2]

    def is_error(header: Header) -> bool:
        is_other_quantity = re.search(r"k\b|m\W*s|hz|jy|cm\W*1\b|ev", header.unit) or header.text.startswith(("E", "D"))
        is_spelt_out = header.name.startswith("err")
        return header.text in ("±", "+/-") or (header.matches(_BARE_ERROR) and (is_spelt_out or not is_other_quantity))

    return list(takewhile(is_error, (header for header in headers if header.position > value.position)))[:2]


def _only(name: str, matches: list[Header]) -> Header:
    if len(matches) > 1:
        raise ValueError(
            f"The columns {[header.text for header in matches]} could each be {name}; choose with columns=."
        )
    return matches[0]
