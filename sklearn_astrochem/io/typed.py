"""Tables that know their own columns: frames, and what astropy reads."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem.io.numbers import with_marks
from sklearn_astrochem.io.raw import RawTable, Skipped, as_text

_FORMATS = {
    ".ecsv": "ascii.ecsv", ".mrt": "ascii.mrt", ".cds": "ascii.cds", ".ipac": "ascii.ipac",
    ".vot": "votable", ".votable": "votable", ".xml": "votable", ".fits": "fits", ".fit": "fits",
}  # fmt: skip
CDS_FORMATS = ("ascii.mrt", "ascii.cds")
_CDS_NOTE = re.compile(r"^Note \(G?\d+\):.*(?:\n +\S.*)*", re.MULTILINE)
_OUR_UNITS = ("cm-2", "K", "km/s", "")


def from_frame(frame: pd.DataFrame, names: Sequence[str] | None) -> RawTable:
    """Take a frame's cells, and those of its index if that has a name."""
    if names is None and any(frame.index.names):
        frame = frame.reset_index([name for name in frame.index.names if name and name not in frame.columns])
    headers = [as_text(label) for label in (frame.columns if names is None else names)]
    if len(headers) != frame.shape[1]:
        raise ValueError(f"names has {len(headers)} entries, but the table has {frame.shape[1]} columns.")
    cells = {position: list(map(as_text, frame.iloc[:, position].tolist())) for position in range(frame.shape[1])}
    return RawTable(headers, pd.DataFrame(cells, dtype=object))


def from_astropy(table: Any, names: Sequence[str] | None) -> RawTable:
    """Take a table's cells, converted to our units where astropy can. A masked cell is empty."""
    headers, columns, notes = [], {}, []
    for position, name in enumerate(table.colnames):
        values, unit = _converted(table[name])
        is_masked = np.ma.getmaskarray(table[name]) if np.ndim(values) == 1 else False
        columns[position] = pd.Series(values.tolist(), dtype=object).mask(np.broadcast_to(is_masked, len(values)))
        words = getattr(table[name].info, "description", None) or ""
        # The description of a column of figures is a footnote to its header.
        marks = [f"column{position + 1}"] if values.dtype.kind == "f" and "limit" in words.lower() else []
        headers.append(with_marks(f"{name} ({unit})" if unit else name, marks))
        notes += [Skipped(0, f"^{mark} {words}", "description") for mark in marks]
    return from_frame(pd.DataFrame(columns), names or headers)._replace(skipped=tuple(notes))


def notes_of_cds(text: str) -> list[Skipped]:
    """Return the notes of a machine-readable table, which astropy passes over."""
    return [Skipped(0, " ".join(note.split()), "note") for note in _CDS_NOTE.findall(text)]


def _converted(column: Any) -> tuple[np.ndarray, str]:
    from astropy import units

    unit = getattr(column, "unit", None)
    values = np.asarray(getattr(column, "unmasked", column))
    if unit is None or values.dtype.kind not in "fiu":
        return values, ""
    if unit == units.percent:
        return values, "%"
    if unit == units.dex:
        return values, "dex"
    for ours in _OUR_UNITS:
        if isinstance(unit, units.DexUnit) and unit.physical_unit.is_equivalent(ours):
            return unit.to(units.dex(units.Unit(ours)), values), f"dex {ours}".strip()
        if unit.is_equivalent(ours):
            return unit.to(ours, values), ours
    return values, str(unit)


def astropy_format(suffix: str, data: bytes) -> str | None:
    """Name the format, if it is one that astropy reads."""
    top = data[:20_000]
    marks = {
        "ascii.ecsv": top.startswith(b"# %ECSV"),
        "ascii.mrt": b"Byte-by-byte Description" in top,
        "ascii.ipac": suffix == ".tbl" and top.lstrip().startswith((b"\\", b"|")) and b"\\begin" not in top,
    }
    return _FORMATS.get(suffix) or next((kind for kind, found in marks.items() if found), None)


def import_astropy(name: str) -> None:
    """Say how to get astropy, if it is missing."""
    try:
        import astropy  # noqa: F401
    except ImportError:
        raise ImportError(f"{name} needs astropy: install this package with its 'astro' extra.") from None


def read_astropy(data: bytes, kind: str, name: str) -> dict[str, Any]:
    """Return all the tables in a file, by name."""
    import_astropy(name)
    from astropy.io import fits, votable
    from astropy.table import Table
    from astropy.units import UnitsWarning

    try:
        with warnings.catch_warnings(action="ignore", category=UnitsWarning):  # A unit that matters is refused later.
            if kind == "fits":
                parts = [
                    one for one in fits.HDUList.fromstring(data) if isinstance(one, fits.BinTableHDU | fits.TableHDU)
                ]
                found = [(part.name, Table.read(part)) for part in parts]
            elif kind == "votable":
                parts = list(votable.parse(io.BytesIO(data)).iter_tables())
                found = [(part.name, part.to_table(use_names_over_ids=True)) for part in parts]
            else:
                found = [("", Table.read(data.decode().splitlines(), format=kind))]
    except Exception as error:  # Each of astropy's readers fails in its own way.
        raise ValueError(f"Cannot read {name} as {kind}: {error}") from error
    titles = [title for title, _ in found]
    return {title if title and titles.count(title) == 1 else str(at): table for at, (title, table) in enumerate(found)}


def choose_table[Table](tables: Mapping[str, Table], sheet: str | int | None, name: str) -> Table:
    """Return the only table in a file, or the one that `sheet` names or numbers from 0."""
    choices = {str(position): table for position, table in enumerate(tables.values())} | dict(tables)
    if sheet is None and len(tables) != 1:
        raise ValueError(f"{name} has {len(tables)} tables, {list(tables)}; choose one with sheet=.")
    if str(sheet or 0) not in choices:
        raise ValueError(f"{name} has no sheet {sheet!r}, only {list(tables)}.")
    return list(tables.values())[sheet or 0] if not isinstance(sheet, str) else choices[sheet]
