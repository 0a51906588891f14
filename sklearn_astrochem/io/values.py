"""From a sheet's cells to the standard table. A fault of a whole column raises ValueError."""

import re

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array
from sklearn_astrochem.catalogue.comparing import labels_to_smiles
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.io.cells import FLAGS, ColumnParser
from sklearn_astrochem.io.density import read_density
from sklearn_astrochem.io.headers import LINEAR, Header, unit_factor
from sklearn_astrochem.io.numbers import MISSING, plain
from sklearn_astrochem.table.columns import COLUMNS, CONDITIONS, TARGET
from sklearn_astrochem.table.limits import DETECTION

_LIMIT_CELL = re.compile(
    r"(?i)^(?:[<>≤≥]|upper|lower|u\.?l\.?|n\.?d\.?)$|(?:upper|lower)[- ]?lim|no[nt][- ]?detect|undetected"
)
_LIMIT_HEADER = re.compile(r"censor|^f(?:log)?n(?:tot)?$|^(?:log)?n(?:tot)?flag$")
_CITATION = re.compile(r"et al\b|^[A-Z][a-z]+\W+(?:19|20)\d\d[a-z]?\b|\((?:19|20)\d\d[a-z]?\)")
_VIBRATION = r"(?<![A-Za-z])[vν]t?_?\d*\s*[=|]\s*(\d+)"


def standard_columns(
    cells: ColumnParser, scale: str | None, parentheses: str | None, catalogue: Catalogue
) -> pd.DataFrame:
    """Return the standard columns, then the others as they were, then the target if there is one."""
    if not any(name in cells for name in ("species", "smiles", "selfies")):
        raise ValueError(
            f"The table has no column of labels or structures, such as species or smiles, only {cells.sheet.headers}."
        )
    _check_places(cells)
    texts = [name for name in ("species", "smiles", "selfies", "source", "environment") if name in cells]
    values: dict[str, object] = {name: cells[name].replace("", None) for name in texts}
    if "smiles" not in cells and "selfies" not in cells:
        values = {
            "species": values["species"],
            "smiles": labels_to_smiles(cells["species"].tolist(), catalogue),
        } | values
    values |= {
        name: _physical(cells, name) for name in (*CONDITIONS, "vibrational_state", "isotopologue") if name in cells
    }
    if "species" in cells and "vibrational_state" not in {*values, *cells.overrides}:
        # A label such as HC3N v7=1 would otherwise be fitted as the ground state.
        quanta = [sum(map(int, re.findall(_VIBRATION, label[:80]))) for label in cells["species"]]
        values |= {"vibrational_state": quanta} if any(quanta) else {}
    used = {header.position for header in cells.headers.values()}
    for position, text in enumerate(cells.sheet.headers):
        if position not in used and (text or cells.sheet.cells[position].any()):
            name = f"{text} (unused)" if text.lower() in (*COLUMNS, TARGET) else text or f"column {position + 1}"
            values[name] = _other(cells, Header.read(position, text))
    if TARGET in cells or LINEAR in cells:
        values |= read_density(cells, scale, parentheses)
    return pd.DataFrame(values, cells.sheet.cells.index).infer_objects()


def _check_places(cells: ColumnParser) -> None:
    """Refuse sources that are references, and blanks that may mean "as above"."""
    sources = cells["source"] if "source" in cells else pd.Series("", cells.sheet.cells.index)
    if "source" not in cells.overrides and sources.map(_CITATION.search).any():
        raise ValueError(
            "The source column seems to cite papers, not to name clouds. If so, pass columns={'source': None}."
        )
    for name, scope in [("source", np.zeros(len(sources))), ("environment", sources)]:
        if name in cells:
            is_named = cells[name] != ""
            cells.note(
                name, ~is_named & is_named.groupby(scope).transform("any"), "is empty, where other rows have a name"
            )


def _physical(cells: ColumnParser, name: str) -> Array:
    if name == "isotopologue":
        texts = cells[name].map(plain).str.replace(r"[.,]0+$", "", regex=True)
        cells.note(name, ~texts.isin([*FLAGS, *MISSING]), "is not 0 or 1")
        return texts.map(FLAGS).to_numpy(float)
    # Brackets round a condition say that it was held fixed.
    values, _, sides = cells.numbers(
        name, "error", r"^[\[(]([^()]*)[\])]$" if name in CONDITIONS else f"^{_VIBRATION}$"
    )
    values *= (unit_factor(name, cells.headers[name]) if name in CONDITIONS else None) or 1
    cells.note(name, sides != DETECTION, "is a limit; give a value, or leave it empty")
    cells.note(name, COLUMNS[name].forbids(values), COLUMNS[name].fault)
    return values


def _other(cells: ColumnParser, header: Header) -> pd.Series:
    """Keep a column that has no standard name, unless ignoring it would change what the densities mean."""
    texts = cells.sheet.cells[header.position]
    hinted = texts.map(_LIMIT_CELL.search).any() or (_LIMIT_HEADER.search(header.name) and texts.any())
    if hinted and "limit" not in {*cells.headers, *cells.overrides}:
        raise ValueError(
            f"The column {header.text!r} seems to mark limits. Write them as <1e12, or as 'upper' in a column "
            "called limit. If there are no more to mark, pass columns={'limit': None}."
        )
    if (
        re.fullmatch(r"n?units?", header.name)
        and not texts.map(plain).str.fullmatch(r"(?:\W*1?/?cm\W{0,3}2\W*)?").all()
    ):
        raise ValueError(
            f"Units in the column {header.text!r} are not read. Remove it, and state one unit in each header."
        )
    numbers = pd.to_numeric(texts.replace("", None), errors="coerce")
    return numbers if (numbers.notna() | (texts == "")).all() else texts.replace("", None)
