"""Split text into cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from sklearn_astrochem.io.headers import Overrides, header_score
from sklearn_astrochem.io.layout import HEADER_SEARCH, best_header_score
from sklearn_astrochem.io.raw import Line

# Text from a PDF is split at single spaces too, but for those within a figure or before a unit.
_PASTED = " pasted"
_SEPARATORS = (",", ";", "\t", "|", "&", "  ", " ", _PASTED)
# Quoted text stays whole, and so does the extension in SMILES such as CO |^1:1|.
_QUOTED = r'"[^"]*"| \|\S+\|'
_WITHIN_A_CELL = (
    r" ?(?:[×±=]|\+/-|x(?= ?10)) ?|(?<=[<>≤≥≲≳∼]) |(?<=\d) \([+−-]?\d\d?\)|\([^()]*\)|\[[^\[\]]*\]"
    r"|\. \. \.|(?i:\blog(?:10)? (?=N\b)|\bcolumn (?=densit))"
)
_BEFORE_A_UNIT = r" (?=\([^()]*[A-Za-z][^()]*\)|\[[^\[\]]*[A-Za-z][^\[\]]*\])"
_ALIGNED_CELL = re.compile(r"\S+(?: \S+)*")


def split_text(text: str, overrides: Overrides, names: Sequence[str] | None) -> tuple[list[Line], bool]:
    """Split at whichever separator best brings out the header, and say whether that is a space."""

    def fit(separator: str) -> tuple[int, ...]:
        top = _lines(text, separator, HEADER_SEARCH)
        if names is not None:
            return (sum(len(one.cells) == len(names) for one in top),)
        # Any sentence splits at its spaces, so a header counts for more if a later line has about as many cells.
        widths = [len(one.cells) for one in top]
        headers = [
            one
            for at, one in enumerate(top)
            if any(_is_as_wide(width, widths[at], separator) for width in widths[at + 1 :])
        ]
        scores = best_header_score(headers, overrides), best_header_score(top, overrides)
        if not separator.startswith(" "):
            return *scores, HEADER_SEARCH
        # Of the ways to split at spaces, the best gives the most lines the header's width, and breaks up no cell.
        header = max((one.cells for one in top), key=partial(header_score, overrides=overrides), default=[])
        n_broken = sum(any(map(_is_broken, one.cells)) for one in top)
        n_parted_units = sum(cell.startswith(("(", "[")) for cell in header)
        return *scores, widths.count(len(header)) - n_broken, -n_broken - n_parted_units

    separator = max(_SEPARATORS, key=fit)
    lines = _lines(text, separator)
    for number, cells in lines:
        if any(_holds_rows(cell, separator, len(cells)) for cell in cells if "\n" in cell):
            raise ValueError(f"A quotation mark before the end of line {number} joins several rows into one cell.")
    return [Line(number, [cell.strip() for cell in cells]) for number, cells in lines], separator.startswith(" ")


def _lines(text: str, separator: str, count: int | None = None) -> list[Line]:
    lines = list(islice(_split(text, separator), count))
    return _aligned(lines, text) if separator == "  " else lines


def _aligned(lines: list[Line], text: str) -> list[Line]:
    """If a table's columns are aligned, put the cells of a row with gaps under the headers that they overlap."""
    width = max((len(line.cells) for line in lines), default=0)
    if all(len(line.cells) in (0, 1, width) for line in lines) or "\t" in text or '"' in text:
        return lines
    written = islice(io.StringIO(text, newline=None), len(lines))
    spans = [[cell.span() for cell in _ALIGNED_CELL.finditer(line)] for line in written]
    headers = next((own for own in spans if len(own) == width), [])
    under = [
        [at for start, end in own for at, (left, right) in enumerate(headers) if start < right and left < end]
        for own in spans
    ]
    if any(len(own) == width and columns != list(range(width)) for own, columns in zip(spans, under, strict=True)):
        return lines
    return [
        Line(number, [dict(zip(columns, cells, strict=True)).get(at, "") for at in range(width)])
        if 1 < len(cells) == len(columns) == len(set(columns))
        else Line(number, cells)
        for (number, cells), columns in zip(lines, under, strict=True)
    ]


def _is_broken(cell: str) -> bool:
    return cell.count("(") != cell.count(")") or cell in ("=", "×", "±")


def _is_as_wide(row: int, header: int, separator: str) -> bool:
    return min(row, header) > 1 and (not separator.startswith(" ") or abs(row - header) <= 1)


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    separator = "\t" if separator.startswith(" ") else separator
    return any(line.count(separator) >= max(1, width - 1) for line in cell.split("\n")[1:])


def _split(text: str, separator: str) -> Iterator[Line]:
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator.startswith(" "):
        lines, separator = map(partial(_with_tabs, separator=separator), lines), "\t"
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield Line(reader.line_num, cells)
    except csv.Error as error:
        raise ValueError(f"Cannot read line {reader.line_num} as a row of a table: {error}.") from None


def _with_tabs(line: str, separator: str) -> str:
    """Write a tab for each gap between cells."""
    line, whole = line.strip(), [_QUOTED]
    if separator == _PASTED:
        is_of_units = line.startswith(("(", "["))
        whole += [_WITHIN_A_CELL] if is_of_units else [_WITHIN_A_CELL, _BEFORE_A_UNIT]
    gap = "  +" if separator == "  " else " +"
    return re.sub(rf"(?P<whole>{'|'.join(whole)})|\s*\t\s*|{gap}", lambda found: found["whole"] or "\t", line)
