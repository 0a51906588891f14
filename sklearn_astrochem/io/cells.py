"""A table's cells by standard name, and the faults found in them."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array
from sklearn_astrochem.io.headers import OTHER_ERROR, VALUE_COLUMNS, Header, assign_columns, find_headers
from sklearn_astrochem.io.numbers import MISSING, Number, NumberError, decimal_mark, plain, read_number
from sklearn_astrochem.io.options import Options
from sklearn_astrochem.io.raw import RawTable
from sklearn_astrochem.table.columns import CONDITIONS, ERROR


class Fault(NamedTuple):
    """A cell that stops its row from being used."""

    row: int
    cell: str
    cause: str


class ColumnParser:
    """Gives each recognised column's text or numbers. Bad cells gather in `faults`, and what was done in `units`."""

    def __init__(self, raw: RawTable, options: Options, reference: Any) -> None:
        self.raw, self.options, self.reference, self.index = raw, options, reference, raw.cells.index
        taken = [*options.ignore, reference] if isinstance(reference, str) else options.ignore
        self.headers = assign_columns(raw.headers, options.columns, taken)
        self.all_headers = [Header.read(position, text) for position, text in enumerate(raw.headers)]
        self.ignored = [header for text in options.ignore for header in find_headers(self.all_headers, text)]
        self.faults: list[Fault] = []
        self.units: dict[str, str] = {}
        numeric = [name for name in (*CONDITIONS, *VALUE_COLUMNS, ERROR, OTHER_ERROR) if name in self]
        overall = decimal_mark(cell for name in numeric for cell in self[name])
        self._decimals = {name: options.decimal or decimal_mark(self[name]) or overall for name in numeric}

    def __contains__(self, name: str) -> bool:
        return name in self.headers

    def __getitem__(self, name: str) -> pd.Series:
        return self.raw.cells[self.headers[name].position]

    def unused(self) -> list[Header]:
        """Return the columns that have no standard name, and a header or some cell."""
        used = self.headers.values()
        return [one for one in self.all_headers if one not in used and (one.text or self.raw.cells[one.position].any())]

    def is_empty(self, name: str) -> NDArray[np.bool_]:
        """Say which cells of a column hold nothing, or a sign for nothing."""
        return each_distinct(self[name], lambda text: plain(text) in MISSING).to_numpy(bool)

    def numbers(
        self, name: str, parentheses: str | None, strip: str = "", *, geometric: bool = False
    ) -> tuple[Array, Array, NDArray[np.int_]]:
        """Return a column's values, errors and sides, with each match of `strip` cut down to its one group."""
        codes, texts = pd.factorize(self[name].str.replace(strip, r"\1", regex=True) if strip else self[name])
        numbers, causes = [], np.full(len(texts), "", object)
        for code, text in enumerate(texts):
            try:
                numbers.append(read_number(text, self._decimals.get(name), parentheses, geometric=geometric))
            except NumberError as error:
                numbers.append(Number(math.nan))
                causes[code] = str(error)
        for cause in set(causes) - {""}:
            self.note(name, causes[codes] == cause, cause)
        values, errors, sides = np.array(numbers).reshape(-1, 3)[codes].T
        return values, errors, sides.astype(int)

    def note(self, name: str, bad: Any, cause: str) -> None:
        """Record a fault in each of a column's cells where `bad` holds."""
        cause = f"in {self.headers[name].text} {cause}"
        self.faults += [Fault(row, cell, cause) for row, cell in self[name][np.asarray(bad, bool)].items()]


def each_distinct(texts: pd.Series, function: Any) -> pd.Series:
    """Apply a function to a column, once for each distinct cell."""
    return texts.map({text: function(text) for text in texts.unique()})
