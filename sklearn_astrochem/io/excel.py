"""The cells of a workbook, as a person sees them."""

import warnings
import zipfile
from pathlib import Path
from typing import Any


def read_workbook(path: Path) -> dict[str, list[list[Any]]]:
    """Return each sheet's rows. A merged cell fills its rows, and a format's %, < or > is kept."""
    import openpyxl

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # It remarks on styles that it does not know.
            book = openpyxl.load_workbook(path, data_only=True)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(f"{path.name} is not a whole Excel file: {error}.") from None
    sheets = {}
    for sheet in book.worksheets:
        if sheet.max_row * sheet.max_column > 5_000_000:
            raise ValueError(f"The sheet {sheet.title!r} spans more than the limit of 5,000,000 cells; save it as CSV.")
        sheets[sheet.title] = rows = [[_as_shown(cell) for cell in row] for row in sheet.iter_rows()]
        for merged in sheet.merged_cells.ranges:
            top, *below = rows[merged.min_row - 1 : merged.max_row]
            for row in below:
                row[merged.min_col - 1] = top[merged.min_col - 1]
    return sheets


def _as_shown(cell: Any) -> Any:
    if not isinstance(cell.value, int | float) or isinstance(cell.value, bool):
        return cell.value
    if "%" in cell.number_format and not any(literal in cell.number_format for literal in ('"%"', "\\%")):
        return f"{cell.value * 100:.10g}%"
    sign = cell.number_format.lstrip('"\\ ')[:1]
    return f"{sign}{cell.value}" if sign and sign in "<>≤≥" else cell.value
