"""Stop where a title, caption, comment or footnote says something about the values that the rows do not."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import quote
from sklearn_astrochem.io.cells import ColumnParser, each_distinct
from sklearn_astrochem.io.headers import ABUNDANCE, PLACE_COLUMNS, VALUE_COLUMNS, unit_factor
from sklearn_astrochem.io.numbers import marks_of, plain
from sklearn_astrochem.io.raw import FURTHER_LINE, LIMIT_HEADING, RawTable, Skipped
from sklearn_astrochem.table.limits import DETECTION, LOWER

LIMIT_WORDS = (
    r"(?:upper|lower|σ|sigma)[- _.]?(?:lim|bound)|\bup\.? ?lim|\bu\.?l\b(?!-)|no[nt]?[- _]?detect|undetect|not seen"
)
_OTHER_UNITS = {"cm^-2": r"(?<![a-z])m\W{0,2}-2|per square met", "km/s": r"(?<![a-z])m ?(?:/ ?s\b|s\W{0,2}-1)"}
_FACTOR_WORDS = r"per ?cent|.%|\bpp[mb]\b|(?:units of|x|\() ?(?:10\^|1e)-\d|multiplied|scaled"
# A comment among the rows may serve as a heading, so more words in it stop the reading than in a title or a footnote.
_UNIT_WORDS = r"\bunits?\b|m\W{0,2}-2|\bx ?(?:10\^|1e)|\blog(?:10|arithm)|abundance"
_ABSENCE_WORDS = (
    r"\b(?:no|not|non|none|never|un(?:seen|found)|vain|search|sought|absent|missing|limit|bound|below the)(?:s|ed)?\b|<"
)
# A note may say that limits are marked in a way that the reader cannot see: anywhere, or in the sentence about them.
_TYPEFACE = r"italic|bold|underlin"
_OTHER_MARKING = (
    r"parenthes|bracket|asterisk|(?:without|with no|lack\w*) (?:an? )?(?:err|unc)|errors? of 0|zero|negative"
)
_PASSED_OVER = ("units", "repeats the header", LIMIT_HEADING, FURTHER_LINE)
_IN_BRACKETS = re.compile(r"\$?(?:\[[^\[\]]+\]|\((?:[^()]|\(\d+\))+\))\$?")
_OWN_MARK = re.compile(r"[#%\s]*(?:\^#?\(?(?P<raised>[^\s)]+)\)?\s|\((?P<bracketed>[a-z])\)\s|(?P<sign>[*†‡]))")


def refuse_notes(cells: ColumnParser, sides: NDArray[np.int_]) -> None:
    """Look through the lines that are no rows, for what they say of one column of values and its limits' `sides`."""
    lines = [line for line in cells.raw.skipped if line.reason not in _PASSED_OVER]
    for line in lines:
        words = plain(line.text[:2000])
        _check_units(cells, line, words)
        is_among_rows = line.reason == "comment" and cells.index.min() < line.number < cells.index.max()
        if is_among_rows and re.search(_UNIT_WORDS, words):
            raise ValueError(
                f"Line {line.number}, {quote(line.text)}, seems to change the unit. A column has one unit."
            )
        if is_among_rows and _separates_repeats(cells, line):
            raise ValueError(
                f"Line {line.number}, {quote(line.text)}, stands between rows of the same molecules, so it may name "
                "another place. Give each row's place in a column called source."
            )
        if "limit" not in cells.options.columns and (mark := _mark_of(line)) and re.search(LIMIT_WORDS, words):
            _check_footnote(cells, line, mark, sides)
    if "limit" not in cells.options.columns:
        _check_figures(cells, lines, sides == DETECTION)


def refuse_unmarked_limits(raw: RawTable, rows: NDArray[np.int_], sides: NDArray[np.int_]) -> None:
    """Refuse a title, comment or general note about limits that the whole table, with these `rows`, does not show."""
    lines = [line for line in raw.skipped if line.reason not in _PASSED_OVER]
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        words, is_among_rows = plain(line.text[:2000]), (rows < line.number).any() and (rows > line.number).any()
        is_heading = is_among_rows and line.reason == "comment" and re.search(_ABSENCE_WORDS, words)
        if _mark_of(line) or not (is_heading or re.search(LIMIT_WORDS, words)):
            continue
        # Among the rows, a line heads those down to the next such line. Anywhere else it speaks of all.
        section = (rows > line.number) & (rows < (following.number if following else np.inf))
        if not _are_shown(line, sides[section] if is_among_rows and section.any() else sides, raw):
            raise ValueError(
                f"Line {line.number}, {quote(line.text)}, speaks of limits that the rows do not mark. "
                "Write them as <1e12 or >1e12. If there are none, pass columns={'limit': None}."
            )


def _are_shown(line: Skipped, sides: NDArray[np.int_], raw: RawTable) -> bool:
    """Whether the limits of which a line speaks may be those that some rows mark."""
    words = plain(line.text[:2000])
    sentences = [one for one in re.split(r"[.;] ", words) if re.search(LIMIT_WORDS, one)]
    if re.search(_TYPEFACE, line.text.lower()) or re.search(_OTHER_MARKING, " ".join(sentences)):
        return bool(sides.all())
    if re.search("lower[- _.]?(?:lim|bound)", words) and "upper" not in words:
        # The lower limits may be those of another column, such as a ratio.
        return LOWER in sides or any(plain(cell).startswith(">") for cell in pd.unique(raw.cells.to_numpy().ravel()))
    return bool(sides.any())


def _mark_of(line: Skipped) -> str:
    found = _OWN_MARK.match(re.sub("[${}]", "", line.text))
    return found["raised"] or found["bracketed"] or found["sign"] if found else ""


def _separates_repeats(cells: ColumnParser, line: Skipped) -> bool:
    if "species" not in cells or "source" in cells or "environment" in cells:
        return False
    is_above = cells.index < line.number
    return not set(cells["species"][is_above]).isdisjoint(cells["species"][~is_above])


def _check_figures(cells: ColumnParser, lines: list[Skipped], is_value: NDArray[np.bool_]) -> None:
    """Refuse the brackets and signs with which papers mark limits, unless a note says what a sign means."""
    value = next(name for name in VALUE_COLUMNS if name in cells)
    unexplained = {sign for sign in "*†‡" if not any(sign in line.text for line in lines)}
    is_marked = each_distinct(
        cells[value], lambda text: bool(_IN_BRACKETS.fullmatch(text) or (text[-1:] in unexplained))
    ).to_numpy(bool)
    cause = "is marked, as limits often are; write a limit as <1e12, or if there are none, pass columns={'limit': None}"
    cells.note(value, is_marked & is_value, cause)


def _check_units(cells: ColumnParser, line: Skipped, words: str) -> None:
    for name, unit in cells.units.items():
        header = cells.headers[name]
        if name == ABUNDANCE:
            is_bare = unit_factor(name, header) is None and not cells[name].str.endswith("%").any()
            pattern = _FACTOR_WORDS if is_bare else None
        else:
            pattern = None if header.unit else _OTHER_UNITS.get(unit.removeprefix("log10 of "))
        if pattern and re.search(pattern, words.lstrip("%")):
            raise ValueError(
                f"Line {line.number}, {quote(line.text)}, names a unit. State it in the header {header.text!r}."
            )


def _check_footnote(cells: ColumnParser, line: Skipped, mark: str, sides: NDArray[np.int_]) -> None:
    """Refuse the values to which a footnote about limits is attached. On a header, it asks for only some limits."""
    value = next(name for name in VALUE_COLUMNS if name in cells)
    names = [name for name in (value, "species", *PLACE_COLUMNS) if name in cells]
    is_on_header = mark in marks_of(cells.headers[value].text)
    is_marked = np.full(len(sides), is_on_header and not _are_shown(line, sides, cells.raw))
    for header in [*(cells.headers[name] for name in names), *cells.unused()]:
        column = cells.raw.cells[header.position]
        is_marked |= each_distinct(column, lambda text: mark in marks_of(text) | {text.strip("()")}).to_numpy(bool)
    cause = f"has a note, in line {line.number}, that speaks of a limit; write it as <1e12 or >1e12"
    cells.note(value, is_marked & (sides == DETECTION), cause)
