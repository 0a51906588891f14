"""A table before its cells are understood."""

from typing import Any, NamedTuple

import pandas as pd
from rdkit import Chem

LIMIT_HEADING = "heading that makes its rows limits"
FURTHER_LINE = "a further spectral line of the row above"
# The header of the column in which such headings mark their rows.
HEADING_LIMITS = "limit (from the headings)"


class Line(NamedTuple):
    """The cells of one line of a file, and the number by which messages name it."""

    number: int
    cells: list[str]

    def __str__(self) -> str:
        return " ".join(filter(None, self.cells))


class Skipped(NamedTuple):
    """A line that is no row, and why not."""

    number: int
    text: str
    reason: str


class RawTable(NamedTuple):
    """Headers, rows of text indexed by their number, and all other lines."""

    headers: list[str]
    cells: pd.DataFrame
    skipped: tuple[Skipped, ...] = ()


def as_text(cell: Any) -> str:
    """Write a typed cell as text, without loss."""
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, Chem.Mol):
        return Chem.MolToSmiles(cell)
    if cell is None or (pd.api.types.is_scalar(cell) and pd.isna(cell)):
        return ""
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e9 else repr(float(cell))
    return (cell.decode() if isinstance(cell, bytes) else str(cell)).strip()
