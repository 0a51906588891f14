"""A sheet's cells by standard name, and the faults found in them."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array
from sklearn_astrochem.io.files import RawTable
from sklearn_astrochem.io.headers import LINEAR, OTHER_ERROR, assign_columns
from sklearn_astrochem.io.numbers import Number, NumberError, decimal_mark, read_number
from sklearn_astrochem.table.columns import CONDITIONS, ERROR, TARGET

FLAGS = dict.fromkeys(["true", "yes", "y", "t", "1", "x"], 1) | dict.fromkeys(["false", "no", "n", "f", "0"], 0)


class Fault(NamedTuple):
    """A cell that stops its row from being used."""

    row: int
    cell: str
    cause: str


class ColumnParser:
    """Gives each recognised column's text or numbers. Bad cells gather in `faults`."""

    def __init__(self, sheet: RawTable, overrides: Mapping[str, str | None], decimal: str | None) -> None:
        self.sheet, self.overrides = sheet, overrides
        self.headers = assign_columns(sheet.headers, overrides)
        self.faults: list[Fault] = []
        numeric = [name for name in (*CONDITIONS, TARGET, LINEAR, ERROR, OTHER_ERROR) if name in self]
        overall = decimal_mark(cell for name in numeric for cell in self[name])
        self._decimals = {name: decimal or decimal_mark(self[name]) or overall for name in numeric}

    def __contains__(self, name: str) -> bool:
        return name in self.headers

    def __getitem__(self, name: str) -> pd.Series:
        return self.sheet.cells[self.headers[name].position]

    def numbers(self, name: str, parentheses: str | None, strip: str = "") -> tuple[Array, Array, NDArray[np.int_]]:
        """Return a column's values, errors and sides, with each match of `strip` cut down to its one group."""
        texts = self[name].str.replace(strip, r"\1", regex=True) if strip else self[name]
        read: dict[str, Number] = {}
        causes: dict[str, str] = {}
        for text in texts.unique():
            try:
                read[text] = read_number(text, self._decimals.get(name), parentheses)
            except NumberError as error:
                read[text], causes[text] = Number(math.nan), str(error)
        for cause in set(causes.values()):
            self.note(name, texts.map(causes) == cause, cause)
        table = np.array([read[text] for text in texts]).reshape(-1, 3)
        return table[:, 0], table[:, 1], table[:, 2].astype(int)

    def note(self, name: str, bad: object, cause: str) -> None:
        """Record a fault in each of a column's cells where `bad` holds."""
        cause = f"in {self.headers[name].text} {cause}"
        self.faults += [Fault(row, cell, cause) for row, cell in self[name][np.asarray(bad, bool)].items()]
