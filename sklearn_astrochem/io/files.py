"""Get the cells of a file or a DataFrame as text, so that NO and NaN3 stay molecules."""

import csv
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import ftfy
import pandas as pd
from rdkit import Chem

from sklearn_astrochem._tables import as_pandas, row_error
from sklearn_astrochem.io.excel import read_workbook
from sklearn_astrochem.io.headers import header_score

MAX_BYTES = 100_000_000
_HEADER_SEARCH = 100
_ASTROPY_FORMATS = {
    ".ecsv": "ascii.ecsv", ".mrt": "ascii.mrt", ".cds": "ascii.cds",
    ".vot": "votable", ".votable": "votable", ".xml": "votable", ".fits": "fits", ".fit": "fits",
}  # fmt: skip
BINARY_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".fits", ".fit")
_UNIT_CELL = re.compile(r"[(\[].*[)\]]|m?K|.*(?:m\W{0,3}2|m ?/? ?s\W{0,3}1?)\W*|[a-z%\"'-]*|[kMG]?Hz")
_RULE = re.compile(r"[-=:+| ]*|```\w*")

Rows = list[tuple[int, list[str]]]


class RawTable(NamedTuple):
    """Headers, and rows of cells indexed by the number by which messages name them."""

    headers: list[str]
    cells: pd.DataFrame


def read_sheet(
    table: Any, overrides: Mapping[str, str | None], names: Sequence[str] | None, sheet: str | int | None
) -> RawTable:
    """Read any supported input. Rows are numbered as a text file or spreadsheet shows them, and otherwise from 0."""
    table = as_pandas(table)
    if isinstance(table, pd.DataFrame):
        return _from_frame(table, names)
    if hasattr(table, "colnames"):
        return _from_astropy(table, names)
    if not isinstance(table, str | os.PathLike):
        raise ValueError(f"Expected a path or a DataFrame, not {type(table).__name__}.")
    path = Path(table).expanduser()
    suffix = path.suffix.lower()
    if suffix in _ASTROPY_FORMATS:
        return _from_astropy(_read_with_astropy(_checked(path), _ASTROPY_FORMATS[suffix]), names)
    if suffix in (".xls", ".ods", ".numbers"):
        raise ValueError(f"Cannot read {suffix} files; save {path.name} as .xlsx or CSV.")
    if suffix in (".xlsx", ".xlsm"):
        return _from_rows(_excel_rows(_checked(path), overrides, sheet), overrides, names)
    text = read_text(path)
    if text.startswith("# %ECSV") or "Byte-by-byte Description" in text:
        return _from_astropy(_read_with_astropy(path, "ascii.ecsv" if text[0] == "#" else "ascii.mrt"), names)
    rows, by_spaces = _text_rows(text, overrides, names)
    return _from_rows(rows, overrides, names, exact=by_spaces)


def read_text(path: Path) -> str:
    """Return the text of a file."""
    return ftfy.guess_bytes(_checked(path).read_bytes())[0].removeprefix("\ufeff")


def _checked(path: Path) -> Path:
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path.name} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    return path


def _text_rows(text: str, overrides: Mapping[str, str | None], names: Sequence[str] | None) -> tuple[Rows, bool]:
    """Split at whichever separator best brings out the header, and say whether that is a space."""

    def fit(separator: str) -> int:
        top = [cells for _, cells in islice(_split(text, separator), _HEADER_SEARCH)]
        if names is not None:
            return sum(len(cells) == len(names) for cells in top)
        return max((header_score(cells, overrides) for cells in top), default=0)

    separator = max([",", ";", "\t", "|", "  ", " "], key=fit)
    return list(_split(text, separator)), separator[0] == " "


def _split(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines: Any = io.StringIO(text, newline=None)
    if separator[0] == " ":
        lines = (re.sub(rf'("[^"]*")|\s*\t\s*|{separator}+', lambda m: m[1] or "\t", line.strip()) for line in lines)
    reader = csv.reader(lines, delimiter=separator if separator[0] != " " else "\t", skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise ValueError(f"Cannot read line {reader.line_num} as a row of a table: {error}.") from None


def _excel_rows(path: Path, overrides: Mapping[str, str | None], sheet: str | int | None) -> Rows:
    sheets = {
        name: [(number, [_text(cell) for cell in row]) for number, row in enumerate(rows, 1)]
        for name, rows in read_workbook(path).items()
    }
    if sheet is not None:
        choices = dict[Any, Rows]([*enumerate(sheets.values()), *sheets.items()])
        if sheet not in choices:
            raise ValueError(f"{path.name} has no sheet {sheet!r}, only {list(sheets)}.")
        return choices[sheet]
    tables = [
        name
        for name, rows in sheets.items()
        if any(header_score(cells, overrides) > 1 for _, cells in rows[:_HEADER_SEARCH])
    ]
    if len(tables) > 1:
        raise ValueError(f"{path.name} has tables on the sheets {tables}; choose one with sheet=.")
    return sheets[tables[0] if tables else next(iter(sheets))]


def _from_rows(
    rows: Rows, overrides: Mapping[str, str | None], names: Sequence[str] | None, *, exact: bool = False
) -> RawTable:
    """Find the header below any title, and keep every row after it that holds data.

    Rows may leave out their last cells unless `exact`: between spaces, a missing cell would shift the rest.
    """
    rows = [(number, cells) for number, cells in rows if not _RULE.fullmatch("".join(cells))]
    if not rows:
        raise ValueError("The table is empty.")
    if names is None:
        scores = [header_score(cells, overrides) for _, cells in rows[:_HEADER_SEARCH]]
        if not max(scores):
            raise ValueError("Found no header, such as 'species, smiles, N'. If the table has none, give names=.")
        start = scores.index(max(scores))
        headers = rows[start][1][exact and rows[start][1][0] == "#" :]
        rows = rows[start + 1 :]
        rows = [(number, cells) for number, cells in rows if cells != headers]
        if rows and _holds_units(rows[0][1]):
            units = [*rows.pop(0)[1], *[""] * len(headers)]
            headers = [
                f"{header} ({unit})" if unit.strip("-") else header
                for header, unit in zip(headers, units, strict=False)
            ]
    else:
        headers = list(names)
    # A comment starts with #, which no structure or label does; a running number such as #1 is data.
    rows = [(number, cells) for number, cells in rows if not re.match(r"#(?!\d+$)", cells[0])]
    width = len(headers)
    ragged = [
        (number, " | ".join(cells), f"has {len(cells)} cells, not {width}")
        for number, cells in rows
        if any(cells[width:]) or (exact and len(cells) < width)
    ]
    if ragged:
        raise row_error(
            "Rows do not fit the header. Quote a cell that holds the separator, and write an empty one as -.",
            ragged,
        )
    cells = pd.DataFrame(
        [[*cells, *[""] * width][:width] for _, cells in rows], [number for number, _ in rows], range(width), object
    )
    return RawTable(headers, cells)


def _holds_units(cells: list[str]) -> bool:
    """Whether a row holds units alone. A structure such as [CH] is in brackets too, but is no unit."""
    return all(_UNIT_CELL.fullmatch(cell) and not re.match(r"\[\d*[A-JL-Z]", cell) for cell in cells)


def _from_frame(frame: pd.DataFrame, names: Sequence[str] | None) -> RawTable:
    headers = [str(label).strip() for label in (frame.columns if names is None else names)]
    if len(headers) != frame.shape[1]:
        raise ValueError(f"names has {len(headers)} entries, but the table has {frame.shape[1]} columns.")
    cells = {position: [_text(cell) for cell in frame.iloc[:, position].tolist()] for position in range(frame.shape[1])}
    return RawTable(headers, pd.DataFrame(cells, dtype=object))


def _read_with_astropy(path: Path, kind: str) -> Any:
    try:
        from astropy.table import Table
    except ImportError:
        raise ImportError(f"Reading {path.name} needs astropy: install this package with its 'astro' extra.") from None
    try:
        return Table.read(path, format=kind)
    except Exception as error:  # Each of astropy's readers fails in its own way.
        raise ValueError(f"Cannot read {path.name} as {kind}: {error}") from error


def _from_astropy(table: Any, names: Sequence[str] | None) -> RawTable:
    headers = [name + (f" ({table[name].unit})" if str(table[name].unit or "") else "") for name in table.colnames]
    frame = pd.DataFrame(
        {i: pd.Series(table[name].data.tolist(), dtype=object) for i, name in enumerate(table.colnames)}
    )
    return _from_frame(frame, names or headers)


def _text(cell: Any) -> str:
    if isinstance(cell, Chem.Mol):
        return Chem.MolToSmiles(cell)
    if isinstance(cell, float) and cell == cell:
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e9 else repr(float(cell))
    return (
        ""
        if cell is None or cell is pd.NA or cell != cell
        else (cell.decode() if isinstance(cell, bytes) else str(cell)).strip()
    )
