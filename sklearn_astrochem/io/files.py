"""Get the cells of any input as text, so that NO and NaN3 stay molecules."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ftfy
import pandas as pd

from sklearn_astrochem._tables import as_pandas
from sklearn_astrochem.io.delimited import split_text
from sklearn_astrochem.io.excel import read_workbook
from sklearn_astrochem.io.headers import Overrides
from sklearn_astrochem.io.latex import is_latex, split_latex
from sklearn_astrochem.io.layout import best_header_score, lay_out
from sklearn_astrochem.io.molfit import is_molfit, split_molfit
from sklearn_astrochem.io.raw import RawTable
from sklearn_astrochem.io.typed import (
    CDS_FORMATS,
    astropy_format,
    choose_table,
    from_astropy,
    from_frame,
    import_astropy,
    notes_of_cds,
    read_astropy,
)

MAX_BYTES = 100_000_000
_COMPRESSED, _WORKBOOKS = (".gz", ".bz2", ".xz"), (".xlsx", ".xlsm")
_UNREAD = {
    **dict.fromkeys([".xls", ".ods", ".numbers"], "spreadsheets of another kind"),
    **dict.fromkeys([".pdf", ".doc", ".docx", ".odt", ".html", ".htm"], "documents"),
    **dict.fromkeys([".json", ".parquet", ".h5", ".hdf5", ".pkl", ".npy"], "for pandas or NumPy to load"),
    **dict.fromkeys([".lam", ".ltm"], "CASSIS's settings, and not its table of results"),
    ".mdl": "models for Weeds",
    ".30m": "spectra for CLASS",
    ".zip": "archives",
}


def read_raw(
    table: Any, overrides: Overrides, names: Sequence[str] | None = None, sheet: str | int | None = None
) -> RawTable:
    """Read any supported input. Rows are numbered as a text file or spreadsheet shows them, and otherwise from 0."""
    table = as_pandas(table)
    if isinstance(table, pd.DataFrame):
        return from_frame(table, names)
    if hasattr(table, "colnames"):
        return from_astropy(table, names)
    if not isinstance(table, str | os.PathLike):
        raise ValueError(f"Expected a path or a DataFrame, not {type(table).__name__}.")
    path = Path(table).expanduser()
    data, suffix = _read_bytes(path), _suffix(path)
    if suffix in _UNREAD:
        raise ValueError(f"Cannot read {suffix} files, which are {_UNREAD[suffix]}; save the table as .xlsx or CSV.")
    if suffix in _WORKBOOKS:
        sheets = read_workbook(data, path.name)
        tables = {name: lines for name, lines in sheets.items() if best_header_score(lines, overrides) > 1}
        choices = sheets if sheet is not None else tables or dict(list(sheets.items())[:1])
        return lay_out(choose_table(choices, sheet, path.name), overrides, names)
    if kind := astropy_format(suffix, data):
        raw = from_astropy(choose_table(read_astropy(data, kind, path.name), sheet, path.name), names)
        return raw._replace(skipped=(*raw.skipped, *notes_of_cds(data.decode()))) if kind in CDS_FORMATS else raw
    text = _decoded(data)
    if is_molfit(text):
        return lay_out(split_molfit(text), overrides, names)
    if is_latex(text):
        lines, notes = choose_table(split_latex(text), sheet, path.name)
        raw = lay_out(lines, overrides, names)
        return raw._replace(skipped=(*raw.skipped, *notes))
    lines, by_spaces = split_text(text, overrides, names)
    return lay_out(lines, overrides, names, by_spaces=by_spaces)


def read_plain_text(path: Path) -> str | None:
    """Return the text of a file, or None if it is in a format with a structure of its own."""
    data, suffix = _read_bytes(path), _suffix(path)
    if suffix in (*_WORKBOOKS, ".xls", ".ods") or astropy_format(suffix, data):
        return None
    return None if is_latex(text := _decoded(data)) else text


def _decoded(data: bytes) -> str:
    return ftfy.guess_bytes(data)[0].removeprefix("\ufeff")


def _suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def _read_bytes(path: Path) -> bytes:
    if path.suffix.lower() in _COMPRESSED:
        import_astropy(path.name)
        from astropy.utils.data import get_readable_fileobj

        try:
            with path.open("rb") as packed, get_readable_fileobj(packed, encoding="binary") as file:
                data = file.read(MAX_BYTES + 1)
        except EOFError as error:
            raise ValueError(f"{path.name} is cut short: {error}.") from None
    else:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{path.name} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    return data
