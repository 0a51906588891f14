"""Stop at whatever was not understood and may change what a column density means."""

import re

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import quote
from sklearn_astrochem.io.cells import ColumnParser, each_distinct
from sklearn_astrochem.io.headers import MOLECULE_COLUMNS, OF_A_LINE, PLACE_COLUMNS, Header
from sklearn_astrochem.io.notes import LIMIT_WORDS
from sklearn_astrochem.io.numbers import MISSING, is_number, plain
from sklearn_astrochem.io.states import VIBRATION, is_understood
from sklearn_astrochem.table.columns import DENSITY, LOG

_LIMIT_CELL = re.compile(
    rf"{LIMIT_WORDS}|^(?:[<>u]|upper|lower|limit|lim|n\.?d\.?|ll|censored)$|< ?\d ?(?:σ|sig)|\bno lines?\b"
    r"|^\W*\d ?\W*(?:σ|sigma)\W*$"
)
_STATE_WORDS = r"\b(?:ortho|para|vib\w*|excited|conformer|[ae][- ](?:type|state|species))\b"
_PLAIN_FLAG = r"0|no?|f|false|d|det\w*|ok|good|b|blend\w*"
# What a column may mean, the headers that suggest it, the cells that are harmless there, and those that never are.
_DOUBTS = [
    (
        "seems to mark limits",
        rf"(?!.*(?:blend|qual)).*(?:limit|lim$|censor|flag|nondet).*|f(?:{LOG})?{DENSITY}",
        _PLAIN_FLAG,
        _LIMIT_CELL,
    ),
    (
        "seems to give units or factors, which are read only from headers",
        rf"(?:{DENSITY})?(?:units?|exp|exponent|power|scale|factor|multiplier|x?10\w?)",
        r"1|linear|\W*1?/?cm\W{0,3}2\W*",
        re.compile(r"^(?:x ?10\^\d+|(?:x? ?10\^\d+ ?|1e\d+ ?)cm\W*2|m\W*2)$"),
    ),
    (
        "seems to name states or forms, which are read only from labels",
        r"(?:nuclear)?spin(?:state|isomer|species)?|sym(?:metry)?|conformer|isomer|isotope|charge|state|vt|v\d",
        r"0|(?:v\w* ?= ?0)|gs|ground(?: state)?|total|all|main|neutral|linear|.*symm.*|.* top|[cd][\ds∞].?",
        re.compile(r"^(?:ortho|para)$"),
    ),
]
# A column of two codes may say which rows are limits, unless its header says that it is about something else.
_STATUS = r".*(?:status|result|outcome)"
_CODE = r"[a-z]{0,2}|[01?+✓✗-]|yes|true|false"
_OTHER_CODES = (
    r".*(?:ref|note|comment|band|telescope|method|qual|blend|cat|database|flag|state|spin|sym|conformer|fix"
    r"|fit|model|remark|paper|author|instrument|receiver|survey|setup|epoch|date|beam|name|group|family|transition|line).*"
    rf"|f|ra|dec?|cloud|field|outflow|jet|binary|multiple|{OF_A_LINE}"
)
_YOUNG_STAR_CLASS = r"(?:class ?)?(?:0|i{1,3}|flat|0/i|i/ii)"
_NUMBERS_A_PLACE = "id|no|index|core|clump|peak|pos"
# In a table of several places, at least this share of the rows repeat a molecule.
_LEAST_REPEATS = 0.25
_PARTS = ({"a", "e"}, {"o", "p"})


def refuse_qualifiers(cells: ColumnParser, frame: pd.DataFrame, is_value: np.ndarray) -> None:
    """Look through the unused columns and the labels."""
    for header in cells.unused():
        if header not in cells.ignored:
            _check_column(cells, header, frame, is_value)
            _check_for_places(cells, header, frame)
    if "species" in cells:
        labels = frame["species"].fillna("")
        says_limit = each_distinct(labels, lambda text: bool(re.search(LIMIT_WORDS, text.lower())))
        cells.note("species", says_limit & is_value, "speaks of a limit; write the value as <1e12")
        says_state = each_distinct(
            labels, lambda text: bool(re.search(_STATE_WORDS, text.lower()) and not is_understood(text))
        )
        if "vibrational_state" not in cells and cells.options.parts == "sum":
            cells.note(
                "species", says_state, "names a state that is not understood; write it as in o-H2CO or HC3N v7=1"
            )


def _check_column(cells: ColumnParser, header: Header, frame: pd.DataFrame, is_value: np.ndarray) -> None:
    written = cells.raw.cells[header.position]
    is_numeric = pd.to_numeric(written.replace("", "0"), errors="coerce").notna().all()
    for meaning, headers, harmless, telling in _DOUBTS:
        is_about_limits, is_suggestive = telling is _LIMIT_CELL, header.matches(headers)
        if (is_about_limits and "limit" in cells.options.columns) or (is_numeric and not is_suggestive):
            continue
        for cell in (written[is_value] if is_about_limits else written).unique():
            text = plain(cell)
            if text not in MISSING and (telling.search(text) or (is_suggestive and not re.fullmatch(harmless, text))):
                raise _doubt(header, written, cell, meaning)
    words = {} if is_numeric or "qual" in header.name else {plain(cell): cell for cell in written.unique()}
    if words.keys() - MISSING in _PARTS:
        raise _doubt(
            header, written, words.get("e") or words["p"], "seems to name spin states, which are read only from labels"
        )
    codes = {plain(cell): cell for cell in written[is_value].unique()}
    # Any two rows have two values, so words count as codes only where they repeat.
    is_repeated = not is_numeric and is_value.sum() > len(codes) and not all(map(is_number, codes))
    is_coded = header.matches(_STATUS) or is_repeated or all(re.fullmatch(_CODE, code) for code in codes)
    is_split = len(codes) == 2 or (len(codes) > 2 and header.matches(_STATUS))
    is_class = header.matches(".*class|stage") and all(re.fullmatch(_YOUNG_STAR_CLASS, code) for code in codes)
    is_doubtful = (is_split and is_coded and not (is_class or header.matches(_OTHER_CODES))) or {
        "d",
        "n",
    } <= codes.keys()
    if is_doubtful and "limit" not in cells.options.columns:
        raise _doubt(header, written, list(codes.values())[1], "splits the rows, so it may mark limits")
    if "vibrational_state" not in {*frame, *cells.options.columns} and not is_numeric:
        for cell in written.unique():
            if any(map(int, re.findall(VIBRATION, cell[:80]))) and not re.search(r"=\s*\d+\.\d|km", cell):
                raise _doubt(header, written, cell, "seems to name vibrational states, which are read from labels")


def _check_for_places(cells: ColumnParser, header: Header, frame: pd.DataFrame) -> None:
    """Refuse a column of names that alone tells apart the rows of one molecule, which would else be one source's."""
    written = cells.raw.cells[header.position]
    is_of_names = header.matches(_NUMBERS_A_PLACE) or not any(map(is_number, written.unique()[:100]))
    if not is_of_names or (header.matches(_OTHER_CODES) and not header.matches(".*name|cloud|field")):
        return
    keys = frame.filter([*MOLECULE_COLUMNS, *PLACE_COLUMNS, "vibrational_state"]).astype(str)
    is_repeat = keys.duplicated().to_numpy()
    if not is_repeat.any() or keys.assign(place=written.to_numpy()).duplicated().any():
        return
    is_one_molecule = len(keys.filter(MOLECULE_COLUMNS).value_counts()) == 1
    if is_one_molecule or (written.duplicated().any() and is_repeat.mean() > _LEAST_REPEATS):
        wanted = "environment" if "source" in cells else "source"
        raise ValueError(
            f"The column {header.text!r} tells apart rows of one molecule, such as row {written.index[is_repeat][0]}. "
            f"If it names places, pass columns={{{wanted!r}: {header.text!r}}}, and otherwise ignore={header.text!r}."
        )


def _doubt(header: Header, written: pd.Series, cell: str, meaning: str) -> ValueError:
    advice = "Write a limit as <1e12. " if "limits" in meaning else ""
    return ValueError(
        f"The column {header.text!r} {meaning}: row {written.index[written == cell][0]} has {quote(cell)}. "
        f"{advice}If it does not bear on the column densities, set ignore={header.text!r}."
    )
