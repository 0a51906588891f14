"""Stop where a title, caption, comment or footnote says something about the values that the rows do not."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import quote
from sklearn_astrochem.io.cells import ColumnParser, each_distinct
from sklearn_astrochem.io.headers import ABUNDANCE, PLACE_COLUMNS, VALUE_COLUMNS, Header, label_key, unit_factor
from sklearn_astrochem.io.numbers import marks_of, plain
from sklearn_astrochem.io.raw import FURTHER_LINE, LIMIT_HEADING, RawTable, Skipped
from sklearn_astrochem.table.checked import text_column
from sklearn_astrochem.table.limits import DETECTION, LOWER, limits_in

LIMIT_WORDS = (
    r"(?:upper|lower|σ|sigma)[- _.]?(?:lim|bound)|\bup\.? ?lim|\bu\.?l\b(?!-)|no[nt]?[- _]?detect|undetect|not seen"
    r"|no lines? (?:above|detected|seen|found)|times the rms"
)
_OTHER_UNITS = {"cm^-2": r"(?<![a-z])m\W{0,2}-2|per square met", "km/s": r"(?<![a-z])m ?(?:/ ?s\b|s\W{0,2}-1)"}
_FACTOR_WORDS = r"per ?cent|.%|\bpp[mb]\b|(?:units of|x|\() ?(?:10\^|1e)-\d|multiplied|scaled"
# A comment among the rows may serve as a heading, so more words in it stop the reading than in a title or a footnote.
_UNIT_WORDS = r"\bunits?\b|m\W{0,2}-2|\bx ?(?:10\^|1e)|\blog(?:10|arithm)|abundance"
_ABSENCE_WORDS = (
    r"\b(?:no|not|non|none|never|un(?:seen|found)|vain|search|sought|absent|missing|limit|bound|below the)(?:s|ed)?\b|<"
)
# A note may say that limits are marked in a way that the reader cannot see.
_OTHER_MARKING = (
    r"italic|bold|underlin|parenthes|bracket|asterisk|dagger|[*†‡]"
    r"|(?:without|with no|lack\w*) (?:an? )?(?:err|unc)|errors? of 0|zero|negative"
)
_EMPTY_CELLS = r"\b(?:dash(?:es)?|blanks?|empty|dots|ellips[ie]s)\b"
_END_OF_CLAUSE = re.compile(r"(?i)[.;] (?!they|these|those)|, and ")
_BEFORE_A_FOOTNOTE = re.compile(r"(?<=[.:;]) (?=\([a-z]\)|[*†‡]|\^[a-z])")
_CALLED_A_LIMIT = re.compile(r"(?P<subject>.*)\b(?:is|are|as) (?:an? |only )*(?:upper|lower)")
_OTHER_REFERENCE = r"(?:relative to|respect to|w\.?r\.?t\.?) (?!(?:the )?(?:molecular )?hydrogen|(?:n\W*)?h\W*_?2\b)"
_PASSED_OVER = ("units", "repeats the header", LIMIT_HEADING, FURTHER_LINE)
_PLAIN_WORDS = {"", "no", "so"}  # They spell molecules too.
_IN_BRACKETS = re.compile(r"\$?(?:\[[^\[\]]+\]|\((?:[^()]|\(\d+\))+\))\$?")
_OWN_MARK = re.compile(r"[#%\s]*(?:\^#?\(?(?P<raised>[^\s)]+)\)?\s|\((?P<bracketed>[a-z])\)\s|(?P<sign>[*†‡]))")


def refuse_notes(cells: ColumnParser, sides: NDArray[np.int_]) -> None:
    """Look through the lines that are no rows, for what they say of one column of values and its limits' `sides`."""
    lines = _notes_of(cells.raw)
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
        if mark := _mark_of(line):
            _check_footnote(cells, line, mark, sides)
    if "limit" not in cells.options.columns:
        _check_figures(cells, lines, sides == DETECTION)


def refuse_unmarked_limits(raw: RawTable, frame: pd.DataFrame) -> None:
    """Refuse a title, comment or general note about limits that the table, once it is read whole, does not show."""
    lines, rows, sides = _notes_of(raw), frame.index.to_numpy(), limits_in(frame)
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        is_among_rows = (rows < line.number).any() and (rows > line.number).any()
        is_heading = is_among_rows and line.reason == "comment" and re.search(_ABSENCE_WORDS, plain(line.text[:2000]))
        clauses = _clauses_on_limits(line) or ([""] if is_heading else [])
        if _mark_of(line) or not clauses:
            continue
        # Among the rows, a line heads those down to the next such line. Anywhere else it speaks of all.
        section = (rows > line.number) & (rows < (following.number if following else np.inf))
        scope = section if is_among_rows and section.any() else np.ones(len(rows), bool)
        if not all(_are_shown(one, sides[scope & _rows_meant(one, frame)], raw) for one in clauses):
            raise ValueError(
                f"Line {line.number}, {quote(line.text)}, speaks of limits that the rows do not mark. "
                "Write them as <1e12 or >1e12. If there are none, pass columns={'limit': None}."
            )


def _notes_of(raw: RawTable) -> list[Skipped]:
    """Return the lines that may say something about the values, with each footnote as one of its own."""
    lines = (line for line in raw.skipped if line.reason not in _PASSED_OVER)
    return [line._replace(text=text) for line in lines for text in _BEFORE_A_FOOTNOTE.split(line.text)]


def _clauses_on_limits(line: Skipped) -> list[str]:
    """Return the clauses that speak of limits, and not of the cells that are left empty."""
    clauses = (one.lower().replace("\\", "") for one in _END_OF_CLAUSE.split(line.text[:2000]))
    return [one for one in clauses if re.search(LIMIT_WORDS, plain(one)) and not re.search(_EMPTY_CELLS, one)]


def _rows_meant(clause: str, frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Say which rows are of a molecule whose value a clause calls a limit. If it names none, all are."""
    found = _CALLED_A_LIMIT.match(clause)
    words = set(map(label_key, found["subject"].split())) if found else set()
    is_named = each_distinct(pd.Series(text_column(frame, "species")), label_key).isin(words - _PLAIN_WORDS).to_numpy()
    return is_named if is_named.any() else ~is_named


def _are_shown(clause: str, sides: NDArray[np.int_], raw: RawTable) -> bool:
    """Whether the limits of which a clause speaks may be those that some rows mark."""
    if re.search(_OTHER_MARKING, clause.lstrip("^*†‡")):
        return bool(sides.all())
    if re.search("lower[- _.]?(?:lim|bound)", clause) and "upper" not in clause:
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
            if not header.denominator and cells.options.reference is None and re.search(_OTHER_REFERENCE, words):
                raise ValueError(f"Line {line.number}, {quote(line.text)}, names a reference. Give it as reference=.")
        else:
            pattern = None if header.unit else _OTHER_UNITS.get(unit.removeprefix("log10 of "))
        if pattern and re.search(pattern, words.lstrip("%")):
            raise ValueError(
                f"Line {line.number}, {quote(line.text)}, names a unit. State it in the header {header.text!r}."
            )


def _check_footnote(cells: ColumnParser, line: Skipped, mark: str, sides: NDArray[np.int_]) -> None:
    """Refuse the values that have a footnote about a unit or about limits. One on a header asks for some limits."""
    value = next(name for name in VALUE_COLUMNS if name in cells)

    def has_mark(header: Header) -> NDArray[np.bool_]:
        column = cells.raw.cells[header.position]
        return each_distinct(column, lambda text: mark in marks_of(text) | {text.strip("()")}).to_numpy(bool)

    if "units of" in line.text.lower():
        cells.note(value, has_mark(cells.headers[value]), f"has a unit of its own, in line {line.number}")
    if "limit" in cells.options.columns or not (clauses := _clauses_on_limits(line)):
        return
    named = [cells.headers[name] for name in (value, "species", *PLACE_COLUMNS) if name in cells]
    is_marked = np.any([has_mark(header) for header in [*named, *cells.unused()]], axis=0)
    if mark in marks_of(cells.headers[value].text):
        is_marked |= not all(_are_shown(one, sides, cells.raw) for one in clauses)
    cause = f"has a note, in line {line.number}, that speaks of a limit; write it as <1e12 or >1e12"
    cells.note(value, is_marked & (sides == DETECTION), cause)
