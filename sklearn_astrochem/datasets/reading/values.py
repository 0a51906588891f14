"""From a sheet's cells to the standard table, noting each cell that cannot be read."""

import math
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem.datasets.reading.files import Sheet
from sklearn_astrochem.datasets.reading.headers import LINEAR, Header, assign_columns, unit_factor
from sklearn_astrochem.datasets.reading.numbers import MISSING, Number, NumberError, decimal_mark, plain, read_number
from sklearn_astrochem.datasets.schema import COLUMNS, CONDITIONS, ERROR, RULES, TARGET
from sklearn_astrochem.limits import DETECTION, LOWER, NAMES, SPELLINGS, UPPER

# No molecule has been measured outside this range of log10 column density, by a wide margin.
POSSIBLE = (6, 26)
_FLAGS = {**dict.fromkeys(["true", "yes", "y", "t", "1", "x"], 1), **dict.fromkeys(["false", "no", "n", "f", "0"], 0)}
_LIMIT_HINT = re.compile(r"[<>≤≥]$|(?:upper|lower)(?: ?limit|$)|u\.?l\.?$|no[nt][- ]?detect|undetected", re.IGNORECASE)
_CITATION = re.compile(r"et al\b|\((?:19|20)\d\d[a-z]?\)")


class Fault(NamedTuple):
    """A cell that stops its row from being used."""

    row: int
    cell: str
    cause: str


class Converter:
    """Converts one sheet. A fault of a whole column raises ValueError; those of cells gather in `faults`."""

    def __init__(
        self,
        sheet: Sheet,
        overrides: Mapping[str, str | None],
        scale: str | None,
        decimal: str | None,
        parentheses: str | None,
    ) -> None:
        self.sheet, self.overrides, self.scale, self.parentheses = sheet, overrides, scale, parentheses
        self.columns = assign_columns(sheet.headers, overrides)
        numeric = [name for name in (*CONDITIONS, TARGET, LINEAR, ERROR) if name in self.columns]
        overall = decimal_mark(cell for name in numeric for cell in self._cells(name))
        self.decimals = {name: decimal or decimal_mark(self._cells(name)) or overall for name in numeric}
        self.faults: list[Fault] = []

    def frame(self) -> pd.DataFrame:
        """Return the standard columns, then the others as they were, then the target if there is one."""
        if not {"smiles", "selfies"} & set(self.columns):
            raise ValueError(
                f"The table has no column of structures, only {self.sheet.headers}. Add one called smiles or selfies: "
                "a formula does not say which isomer is meant, and read as SMILES, CO would be methanol."
            )
        texts = [name for name in ("species", "smiles", "selfies", "source", "environment") if name in self.columns]
        values: dict[str, object] = {name: self._cells(name).replace("", None) for name in texts}
        if (
            "source" in self.columns
            and "source" not in self.overrides
            and self._cells("source").map(_CITATION.search).any()
        ):
            raise ValueError(
                "The source column seems to cite papers, not to name clouds. If so, pass columns={'source': None}."
            )
        for name in (name for name in (*CONDITIONS, "vibrational_state", "isotopologue") if name in self.columns):
            values[name] = self._physical(name)
        density = self._density() if {TARGET, LINEAR} & set(self.columns) else {}
        used = {header.position for header in self.columns.values()}
        others = {
            f"{text} (unused)" if text.lower() in (*COLUMNS, TARGET) else text or f"column {position + 1}": self._other(
                position
            )
            for position, text in enumerate(self.sheet.headers)
            if position not in used and (text or self.sheet.cells[position].any())
        }
        return pd.DataFrame(values | others | density, self.sheet.cells.index).infer_objects()

    def _physical(self, name: str) -> NDArray[np.float64]:
        if name == "isotopologue":
            values = self._flags(name)
        else:
            values, _, sides = self._numbers(name, "error")
            values *= (unit_factor(name, self.columns[name]) if name in CONDITIONS else None) or 1
            self._note(name, sides != DETECTION, "is a limit; give a value, or leave it empty")
        is_allowed, cause = RULES[name]
        self._note(name, ~np.isnan(values) & ~is_allowed(values), cause)
        return values

    def _density(self) -> dict[str, object]:
        name = TARGET if TARGET in self.columns else LINEAR
        stated_log = name == TARGET or bool(re.search("dex|log", self.columns[name].unit))
        is_log = stated_log if self.scale is None else self.scale == "log"
        factor = unit_factor(name, self.columns[name]) or 1
        # Only without a power of ten in the header is 1.2(13) sure to mean 1.2e13.
        values, errors, sides = self._numbers(name, "error" if is_log else "exponent" if factor <= 1 else None)
        self._note(
            name,
            self._cells(name).map(plain).isin(MISSING),
            "is empty; give a column density or a limit, such as <1e12",
        )
        if not is_log:
            self._note(name, values <= 0, "is not positive; write a non-detection as a limit, such as <1e12")
            values = np.where(values > 0, values, np.nan)
            errors = errors / values / math.log(10)
        logs = (values if is_log else np.log10(values)) + math.log10(factor)
        advice = (
            "; if the column is linear, set scale='linear'" if is_log else "; if it is a logarithm, set scale='log'"
        )
        self._note(
            name,
            (logs < POSSIBLE[0]) | (logs > POSSIBLE[1]),
            f"is no column density in cm^-2{advice}, or state the unit in the header",
        )
        if ERROR in self.columns:
            given = self._errors(logs, is_log, factor)
            errors = np.where(np.isnan(given), errors, given)
        self._note(
            ERROR if ERROR in self.columns else name,
            ~np.isnan(errors) & ~RULES[ERROR][0](errors),
            "gives an impossible error",
        )
        sides = self._sides(name, sides)
        limits = {"limit": [NAMES[side] for side in sides]} if sides.any() else {}
        return limits | ({ERROR: errors} if np.isfinite(errors).any() else {}) | {TARGET: logs}

    def _errors(self, logs: NDArray[np.float64], is_log: bool, factor: float) -> NDArray[np.float64]:
        """Read a column of errors into dex. One with no unit of its own follows the densities."""
        header, values = self.columns[ERROR], self._numbers(ERROR, "exponent")[0]
        if "%" in header.text:
            return values / 100 / math.log(10)
        own = unit_factor(ERROR, header)
        if re.search("log|lg|dex", header.name + header.unit) or (is_log and own is None):
            return values
        shares = values * (own or factor) / 10 ** logs.clip(*POSSIBLE)
        self._note(
            ERROR,
            (shares > 0) & (shares < 1e-5),
            "is too small for an error in cm^-2; put its unit, (dex) or (%), in the header",
        )
        return shares / math.log(10)

    def _sides(self, density: str, sides: NDArray[np.int_]) -> NDArray[np.int_]:
        """Merge the signs in the densities with a column that marks limits."""
        if "limit" not in self.columns:
            return sides
        name, cells = self.columns["limit"].name, self._cells("limit").map(plain)
        meanings = {**dict.fromkeys(MISSING, DETECTION), **SPELLINGS}
        if "detect" in name:
            meanings |= {word: UPPER * (flag == ("non" in name)) for word, flag in _FLAGS.items()}
        elif re.search("up|lower|^ul", name):
            meanings |= {word: flag * (LOWER if "lower" in name else UPPER) for word, flag in _FLAGS.items()}
        marked = cells.map(meanings)
        self._note("limit", marked.isna(), "is not 'upper', 'lower' or empty")
        marked = marked.fillna(DETECTION).to_numpy(int)
        self._note(density, marked * sides < 0, "contradicts the limit column")
        return np.where(marked == DETECTION, sides, marked)

    def _other(self, position: int) -> pd.Series:
        """Keep a column that has no standard name, unless it seems to mark limits that would go unheeded."""
        cells, text = self.sheet.cells[position], self.sheet.headers[position]
        if "limit" not in {*self.columns, *self.overrides} and cells.map(_LIMIT_HINT.match).any():
            raise ValueError(
                f"The column {text!r} seems to mark limits. Pass columns={{'limit': {text!r}}}, or None if it does not."
            )
        numbers = pd.to_numeric(cells.replace("", None), errors="coerce")
        return numbers if (numbers.notna() | (cells == "")).all() else cells.replace("", None)

    def _numbers(
        self, name: str, brackets: str | None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int_]]:
        read: dict[str, Number] = {}
        for row, cell in self._cells(name).items():
            try:
                if cell not in read:
                    # The option is for densities; in other columns brackets always hold an error.
                    read[cell] = read_number(
                        cell, self.decimals.get(name), brackets if name in CONDITIONS else self.parentheses or brackets
                    )
            except NumberError as error:
                self.faults.append(Fault(row, cell, f"in {self.columns[name].text} {error}"))
        table = np.array([read.get(cell, Number(math.nan)) for cell in self._cells(name)]).reshape(-1, 3)
        return table[:, 0], table[:, 1], table[:, 2].astype(int)

    def _flags(self, name: str) -> NDArray[np.float64]:
        cells = self._cells(name).map(plain).str.replace(r"[.,]0+$", "", regex=True)
        self._note(name, ~cells.isin([*_FLAGS, *MISSING]), "is not 0 or 1")
        return cells.map(_FLAGS).to_numpy(float)

    def _cells(self, name: str) -> pd.Series:
        return self.sheet.cells[self.columns[name].position]

    def _note(self, name: str, bad: object, cause: str) -> None:
        header: Header = self.columns[name]
        self.faults += [
            Fault(row, cell, f"in {header.text} {cause}")
            for row, cell in self._cells(name)[np.asarray(bad, bool)].items()
        ]
