"""Account for every line of a file: as the header, a line of units, a row, or something else for a stated reason."""

import re
from collections.abc import Sequence
from itertools import zip_longest

import pandas as pd

from sklearn_astrochem._tables import row_error
from sklearn_astrochem.catalogue.comparing import either_way, is_catalogued
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.io.compound import name_and_unit
from sklearn_astrochem.io.headers import (
    MOLECULE_COLUMNS,
    OF_A_LINE,
    Header,
    Overrides,
    header_score,
    positions_of_molecules,
    positions_of_places,
    positions_of_values,
    standard_name,
)
from sklearn_astrochem.io.headings import UNSURE, announced_limits, names_a_group, side_after
from sklearn_astrochem.io.numbers import MISSING, is_number, plain
from sklearn_astrochem.io.raw import FURTHER_LINE, HEADING_LIMITS, LIMIT_HEADING, Line, RawTable, Skipped
from sklearn_astrochem.molecules import Unreadable
from sklearn_astrochem.table.limits import SPELLINGS

HEADER_SEARCH = 100
# Labels are slow to read, so a header of molecules alone is sought in only so many lines and cells.
_LINES_TRIED, _CELLS_TRIED = 5, 30
_RULE = re.compile(r"[-=:+| ]*|```\w*")
_COMMENT_MARK = re.compile(r"(?:#|%|//)+")
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")
_RUNNING_NUMBER = re.compile(r"#(?:\d+|[A-Za-z])")
_NOTE = re.compile(r"(?:Notes?|References?)\s?[.:—]|\$?\^\{?\(?[a-z]\)?\}?\$? |\([a-z]\) |[*†‡] ?[A-Za-z]{2}[^,;]* ")
_UNIT = re.compile(r"[(\[$].*[)\]$]|m?K|dex|%|.*(?:m\W{0,3}2|m ?/? ?s\W{0,3}1?)\W*|[kMG]?Hz|(?:x|×) ?10.*")
_POWER_OF_TEN = re.compile(r"\W*x? ?(?:10\^|1e)\W*\d+\W*")
_NO_UNIT = re.compile(r"\W*|str|string|char|text|none|unitless", re.IGNORECASE)


def best_header_score(lines: Sequence[Line], overrides: Overrides) -> int:
    """Return how many known headers the likeliest header line has."""
    return max(_header_scores(lines, overrides), default=0)


def _header_scores(lines: Sequence[Line], overrides: Overrides) -> list[int]:
    """Count each line's known headers. If none has any, a line of molecules without numbers may head a sample."""
    scores = [header_score(line.cells, overrides) for line in lines[:HEADER_SEARCH]]
    return scores if any(scores) else [int(_lists_molecules(line.cells)) for line in lines[:_LINES_TRIED]]


def _lists_molecules(cells: list[str]) -> bool:
    labels = (name_and_unit(cell[:80])[0] for cell in cells[1:_CELLS_TRIED])
    return not any(map(is_number, cells)) and sum(is_catalogued(label, Catalogue.of()) for label in labels) > 1


def lay_out(
    lines: list[Line], overrides: Overrides, names: Sequence[str] | None, *, by_spaces: bool = False
) -> RawTable:
    """Find the header, and keep every line after it that holds data.

    Rows may leave out their last cells, unless they are split `by_spaces`, where a missing cell would shift the rest.
    """
    lines = [line for line in lines if not _RULE.fullmatch("".join(line.cells))]
    if not lines:
        raise ValueError("The table is empty.")
    if names is not None:
        return _Body(list(names), overrides, by_spaces).read(lines, [])
    scores = _header_scores(lines, overrides)
    if not max(scores):
        raise ValueError("Found no header, such as 'species, smiles, N'. If the table has none, give names=.")
    start = scores.index(max(scores))
    titles, header = lines[:start], lines[start]
    body = _Body(_unmarked(header.cells, by_spaces), overrides, by_spaces)
    earlier = [
        _Body(line.cells, overrides, by_spaces) for line, score in zip(titles, scores, strict=False) if score > 1
    ]
    if lost := [line for line in titles if any(one.fits(line.cells) for one in (body, *earlier))]:
        raise row_error(
            f"There are rows above the header in line {header.number}. A file holds one table, under one header.",
            [(line.number, str(line), "fits the columns") for line in lost],
        )
    if titles and body.has_repeats() and sum(map(bool, titles[-1].cells)) > 1:
        body.add_groups(titles.pop().cells)
    skipped, rest = [Skipped(line.number, str(line), "title") for line in titles], lines[start + 1 :]
    if rest and body.is_continued_by(rest[0].cells):
        second = rest.pop(0)
        body = _Body(_stacked(body.headers, second.cells), overrides, by_spaces)
        skipped.append(Skipped(second.number, str(second), "second row of the header"))
    return body.read(rest, skipped)


def _stacked(upper: list[str], lower: list[str]) -> list[str]:
    """Join the two rows of a header. A cell of the upper row spans the blanks to its right, whose columns it names."""
    headers, group = [], ""
    for above, following, below in zip_longest(upper, [*upper[1:], "end"], lower[: len(upper)], fillvalue=""):
        group = above or group
        is_spanned = below and group and not (above and following)
        headers.append(f"{group} ({below})" if is_spanned else f"{above} {below}".strip())
    return headers


def _unmarked(cells: list[str], by_spaces: bool) -> list[str]:
    """Take off a comment's mark. Between other separators than spaces, a lone # is a cell."""
    if not (mark := _COMMENT_MARK.match(cells[0])):
        return cells
    first = cells[0][mark.end() :].strip()
    return [first, *cells[1:]] if first else cells[1:] if by_spaces else cells


class _Body:
    """Sorts the lines under one header."""

    def __init__(self, headers: list[str], overrides: Overrides, by_spaces: bool) -> None:
        self.written, self.headers, self.overrides, self.by_spaces = headers, headers, overrides, by_spaces
        self.molecules, self.values = (
            positions_of_molecules(headers, overrides),
            positions_of_values(headers, overrides),
        )

    @property
    def keys(self) -> list[int]:
        """The columns that name each row: those of the molecules, or in a sample that of the sources."""
        return self.molecules or positions_of_places(self.headers, self.overrides)[:1] or [0]

    def has_repeats(self) -> bool:
        """Whether one header stands over several columns of values."""
        return len({self.written[at] for at in self.values}) < len(self.values)

    def add_groups(self, cells: list[str]) -> None:
        """Add to each repeated header the name that spans it in the line above, which also names any blank one."""
        self.headers, group = [], ""
        for header, above in zip(self.written, [*cells, *[""] * len(self.written)], strict=False):
            group = above or group
            is_repeated = header and self.written.count(header) > 1
            self.headers.append(f"{header} ({group})" if group and is_repeated else header or above)
        self.molecules = positions_of_molecules(self.headers, self.overrides)

    def is_continued_by(self, cells: list[str]) -> bool:
        """Whether a line is a second row of the header: words, with the molecules or sources named in only one row."""
        pairs = list(zip_longest(self.written, cells, fillvalue=""))
        has_units = any(_UNIT.fullmatch(cell) or _NO_UNIT.fullmatch(cell) for cell in cells if cell)
        has_spanned_name = any(below and not above and not _UNIT.fullmatch(below) for above, below in pairs[1:])
        if any(map(is_number, cells)) or (has_units and not has_spanned_name):
            return False
        keys = [pair for pair in pairs if {*map(standard_name, pair)} & {*MOLECULE_COLUMNS, "source"}]
        return bool(keys) and not any(map(all, keys)) and not any(cells[len(self.written) :])

    def fits(self, cells: list[str]) -> bool:
        """Whether a line has a molecule and a number where the rows have them."""
        cells = _unmarked(cells, self.by_spaces)
        if not self.molecules:  # A row of a sample has a name, and then mostly numbers.
            return len(cells) == len(self.written) > 1 and 2 * sum(map(is_number, cells[1:])) >= len(cells)
        if not any(is_number(cells[at]) for at in self.values if at < len(cells)):
            return False
        readings = either_way([cells[at] for at in self.molecules if at < len(cells)], Catalogue.of())
        return any(smiles or not isinstance(label, Unreadable) for smiles, label in readings)

    def read(self, lines: list[Line], skipped: list[Skipped]) -> RawTable:
        """Sort the lines, or name each that is nothing that it could be."""
        rows, problems, width, units = list[Line](), [], len(self.written), None
        side, sides = "", []  # The limits that the last heading announced, and those of each row.
        for line in map(self._with_whole_name, lines):
            cells, reason, is_alone = line.cells, "", width > 1 and not any(line.cells[1:])
            if _unmarked(cells, self.by_spaces) == self.written or cells == units:
                reason = "repeats the header"
            elif not rows and cells == [f"({at})" for at in range(1, width + 1)]:
                reason = "column numbers"
            elif not rows and self._take_units(line):
                reason, units = "units", cells
            elif self._is_marked(cells) and self.fits(cells):
                problems.append(
                    (line.number, str(line), "is marked as a comment, but fits the columns; delete it or its mark")
                )
            elif self._is_header(_unmarked(cells, self.by_spaces)):
                problems.append((line.number, str(line), "is a second header; a file holds one table"))
            elif self._is_marked(cells):
                reason, side = "comment", side_after(str(line), side)
            elif _NOTE.match(cells[0]) and not self.fits(cells):
                reason = "note"
            elif is_alone and announced_limits(cells[0]):
                reason, side = LIMIT_HEADING, announced_limits(cells[0])
            elif is_alone and names_a_group(cells[0], of_sources=not self.molecules):
                reason, side = "heading", side_after(cells[0], side)
            elif rows and self._is_further_line(cells, rows[-1].cells):
                reason = FURTHER_LINE
            elif any(cells[width:]) or (self.by_spaces and len(cells) < width):
                advice = "quote a cell that holds the separator, and write an empty one as -"
                problems.append((line.number, " | ".join(cells), f"has {len(cells)} cells, not {width}; {advice}"))
            else:
                rows.append(line)
                sides.append("" if side == UNSURE else side)
                if side == UNSURE and not re.search("[<>]", plain(str(line))):
                    problems.append(
                        (line.number, str(line), "may or may not be one of the limits above; mark them as <1e12")
                    )
            if reason:
                skipped.append(Skipped(line.number, str(line), reason))
        if problems:
            raise row_error("Some lines do not fit the header.", problems)
        table = [[*line.cells, *[""] * width][:width] for line in rows]
        frame = pd.DataFrame(table, [line.number for line in rows], range(width), object)
        if any(sides):
            frame[width], self.headers = sides, [*self.headers, HEADING_LIMITS]
        return RawTable(self.headers, frame, tuple(skipped))

    def _with_whole_name(self, line: Line) -> Line:
        """Join the words of a first cell such as IRAS 4A, if spaces have split a row into too many."""
        count = len(line.cells) - len(self.written) + 1
        names = [*self.keys, *positions_of_places(self.headers, self.overrides)] if self.by_spaces and count > 1 else []
        if 0 not in names or _COMMENT_MARK.match(line.cells[0]):
            return line
        words, rest = line.cells[:count], line.cells[count:]
        # A source's name may have a whole number in it.
        has_figure = any(is_number(word) and (0 in self.molecules or not word.isdigit()) for word in words[1:])
        has_mark = any(not word[:1].isalnum() or word.lower() in SPELLINGS for word in words[1:])
        is_name = not (has_figure or has_mark) and any(map(is_number, rest))
        return Line(line.number, [" ".join(words), *rest]) if is_name else line

    def _is_further_line(self, cells: list[str], above: list[str]) -> bool:
        """Whether a row has a spectral line, no value, and no molecule or place but those of the row above."""
        if not (self.values and len(cells) == len(above) == len(self.written)):
            return False
        if any(cells[at][:1].isdigit() or plain(cells[at]) not in MISSING for at in self.values):
            return False
        filled = (Header.read(at, self.written[at]) for at, cell in enumerate(cells) if cell)
        names = [*self.molecules, *positions_of_places(self.headers, self.overrides)]
        return any(one.matches(OF_A_LINE) for one in filled) and all(cells[at] in ("", above[at]) for at in names)

    def _is_marked(self, cells: list[str]) -> bool:
        if not _COMMENT_MARK.match(cells[0]) or _SPREADSHEET_ERROR.fullmatch(cells[0]):
            return False
        return 0 in self.molecules or not _RUNNING_NUMBER.fullmatch(cells[0])

    def _is_header(self, cells: list[str]) -> bool:
        has_digits = any(character.isdigit() for at in self.values if at < len(cells) for character in cells[at][:2])
        return not has_digits and bool(self.values) and header_score(cells, self.overrides) > 1 and not self.fits(cells)

    def _take_units(self, line: Line) -> bool:
        """If a line names units and no molecule, add them to the headers."""
        cells = _unmarked(line.cells, self.by_spaces)
        # A header may span both lines.
        cells = ["" if [cell] == self.written[at : at + 1] else cell for at, cell in enumerate(cells)]
        has_value = any(is_number(cell) and not _POWER_OF_TEN.fullmatch(plain(cell)) for cell in cells)
        if has_value or not any(map(_UNIT.fullmatch, cells)):
            return False
        if self.by_spaces and len(cells) == len(self.written) - len(self.keys) and all(map(_UNIT.fullmatch, cells)):
            remaining = iter(cells)
            cells = ["" if at in self.keys else next(remaining) for at in range(len(self.written))]
        if self.by_spaces and len(cells) != len(self.written):
            return False
        if any(cells[len(self.written) :]) or not all(
            _NO_UNIT.fullmatch(cells[at]) for at in self.keys if at < len(cells)
        ):
            return False
        self.headers = [
            header if _NO_UNIT.fullmatch(unit) and "%" not in unit else f"{header} {_bracketed(unit)}"
            for header, unit in zip_longest(self.headers, cells[: len(self.headers)], fillvalue="")
        ]
        return True


def _bracketed(unit: str) -> str:
    return unit if unit.startswith(("(", "[")) else f"({unit})"
