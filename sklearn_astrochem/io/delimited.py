"""Split text into cells."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from sklearn_astrochem.io.headers import Overrides
from sklearn_astrochem.io.layout import HEADER_SEARCH, best_header_score
from sklearn_astrochem.io.raw import Line

_SEPARATORS = (",", ";", "\t", "|", "&", "  ", " ")


def split_text(text: str, overrides: Overrides, names: Sequence[str] | None) -> tuple[list[Line], bool]:
    """Split at whichever separator best brings out the header, and say whether that is a space."""

    def fit(separator: str) -> tuple[int, ...]:
        top = list(islice(_split(text, separator), HEADER_SEARCH))
        if names is not None:
            return (sum(len(one.cells) == len(names) for one in top),)
        # Any sentence splits at its spaces, so a header counts for more if a later line has about as many cells.
        widths = [len(one.cells) for one in top]
        headers = [
            one
            for at, one in enumerate(top)
            if any(_is_as_wide(width, widths[at], separator) for width in widths[at + 1 :])
        ]
        return best_header_score(headers, overrides), best_header_score(top, overrides)

    separator = max(_SEPARATORS, key=fit)
    lines = list(_split(text, separator))
    for number, cells in lines:
        if any(_holds_rows(cell, separator, len(cells)) for cell in cells if "\n" in cell):
            raise ValueError(f"A quotation mark before the end of line {number} joins several rows into one cell.")
    lines = [Line(number, [cell.strip() for cell in cells]) for number, cells in lines]
    return lines, separator.isspace() and separator != "\t"


def _is_as_wide(row: int, header: int, separator: str) -> bool:
    return min(row, header) > 1 and (not separator.startswith(" ") or abs(row - header) <= 1)


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    separator = "\t" if separator.isspace() else separator
    return any(line.count(separator) >= max(1, width - 1) for line in cell.split("\n")[1:])


def _split(text: str, separator: str) -> Iterator[Line]:
    lines: Iterator[str] = io.StringIO(text, newline=None)
    if separator.startswith(" "):
        # Quoted text stays whole, and so does the extension in SMILES such as CO |^1:1|.
        gap = re.compile(rf'(?P<whole>"[^"]*"| \|\S+\|)|\s*\t\s*|{separator}+')
        lines, separator = (gap.sub(lambda found: found["whole"] or "\t", line.strip()) for line in lines), "\t"
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield Line(reader.line_num, cells)
    except csv.Error as error:
        raise ValueError(f"Cannot read line {reader.line_num} as a row of a table: {error}.") from None
