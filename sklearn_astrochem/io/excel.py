"""The cells of a workbook, as a person sees them."""

import io
import re
import warnings
import zipfile
from typing import Any

from sklearn_astrochem.io.raw import Line, as_text

_MOST_CELLS = 5_000_000


def read_workbook(data: bytes, name: str) -> dict[str, list[Line]]:
    """Return each sheet's lines. A merged cell fills its rows, and a format's %, < or > is kept."""
    book, results, sheets = _load(data, name, data_only=False), None, {}
    for sheet in book.worksheets:
        if sheet.max_row * sheet.max_column > _MOST_CELLS:
            raise ValueError(f"The sheet {sheet.title!r} spans more than the limit of {_MOST_CELLS:,} cells.")
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
            results = results or _load(data, name, data_only=True)
            result = results[sheet.title][cell.coordinate]
            if result.value is None and result.data_type != "str":
                raise ValueError(
                    f"The formula in {sheet.title}!{cell.coordinate} has no stored result. "
                    f"Open {name} in a spreadsheet program, and save it."
                )
            cell.value = result.value
        rows = [[_as_shown(cell) for cell in row] for row in sheet.iter_rows()]
        for merged in sheet.merged_cells.ranges:
            top, *below = rows[merged.min_row - 1 : merged.max_row]
            for row in below:
                row[merged.min_col - 1] = top[merged.min_col - 1]
        sheets[sheet.title] = [Line(number, cells) for number, cells in enumerate(rows, 1)]
    return sheets


def _load(data: bytes, name: str, *, data_only: bool) -> Any:
    import openpyxl

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # It remarks on styles that it does not know.
            return openpyxl.load_workbook(io.BytesIO(data), data_only=data_only)
    except (zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError(f"{name} is not a whole Excel file: {error}.") from None


def _as_shown(cell: Any) -> str:
    if not isinstance(cell.value, int | float) or isinstance(cell.value, bool):
        return as_text(cell.value)
    # The part of the format for positive numbers, without its colours and conditions.
    form = re.sub(r"\[.*?\]", "", cell.number_format).split(";")[0]
    is_percent = "%" in form and not any(literal in form for literal in ('"%"', "\\%"))
    return "".join(re.findall("[<>≤≥≲≳]", form)) + (f"{cell.value * 100:.10g}%" if is_percent else as_text(cell.value))
