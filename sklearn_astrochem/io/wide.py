"""Split a table with a column for each source, position or molecule into one table for each."""

import re
from typing import Any

import pandas as pd

from sklearn_astrochem._tables import row_error
from sklearn_astrochem.io.cells import ColumnParser, each_distinct
from sklearn_astrochem.io.compound import Groups, is_density, value_positions
from sklearn_astrochem.io.headers import (
    ABUNDANCE,
    MOLECULE_COLUMNS,
    PLACE_COLUMNS,
    Header,
    label_key,
    positions_of_places,
    standard_name,
)
from sklearn_astrochem.io.molecule_columns import columns_by_molecule, refuse_unread_molecules, with_sources_named
from sklearn_astrochem.io.numbers import MISSING, marks_of, plain, with_marks
from sklearn_astrochem.io.options import Options
from sklearn_astrochem.io.place_columns import columns_by_place
from sklearn_astrochem.io.raw import HEADING_LIMITS, RawTable

_STATISTIC = re.compile(
    r"(?i)\b(?:mean|median|average|avg|total|sum|std|stdev|deviation|scatter|dispersion|range|m(?:in|ax)(?:imum)?"
    r"|errors?|uncertaint\w+|limits?|rms)\b"
)


def split_wide(raw: RawTable, options: Options) -> list[ColumnParser]:
    """Return the cells of each place or molecule, without the empty ones; or nothing if the table is not wide."""
    raw = with_sources_named(raw, options)
    names = {*map(standard_name, raw.headers), *options.columns}
    is_sample = names.isdisjoint(MOLECULE_COLUMNS) and not names.isdisjoint(PLACE_COLUMNS)
    kind = "species" if is_sample else options.wide or ("environment" if "source" in names else "source")
    groups = columns_by_molecule(raw, options) if is_sample else columns_by_place(raw, options)
    references = _references(raw, groups, options.reference) if is_sample else dict.fromkeys(groups, options.reference)
    if groups.keys() <= {"H2"}:
        return []
    if raw.cells.empty:
        raise ValueError("The table has a header but no rows.")
    if is_sample:
        refuse_unread_molecules(raw, groups, options)
    groups.pop("H2", None)
    taken = {position for own in groups.values() for position in own}
    shared = [position for position in range(len(raw.headers)) if position not in taken]
    _refuse_shared_marks(raw, shared, options)
    if is_sample:
        _refuse_nameless_rows(raw, shared, groups, options)
    parsers, has_value = [], pd.Series(False, raw.cells.index)
    for name, own in groups.items():
        values = value_positions(own)[0]
        is_filled = each_distinct(raw.cells[values], lambda text: plain(text) not in MISSING).astype(bool)
        has_value |= is_filled
        _refuse_lone_limits(raw, own, is_filled)
        headers, reference = {position: raw.headers[position] for position in shared} | own, references[name]
        headers[values] = with_marks(own[values], marks_of(raw.headers[values]))
        if isinstance(reference, str) and reference in raw.headers:
            headers.setdefault(raw.headers.index(reference), reference)
        cells = raw.cells.loc[is_filled, list(headers)].assign(name=name)
        table = RawTable([*headers.values(), kind], cells.set_axis(range(len(headers) + 1), axis=1), raw.skipped)
        parsers.append(ColumnParser(table, options, reference))
    if not has_value.all():
        empty = raw.cells[~has_value].iterrows()
        raise row_error(
            "Every row needs a value.",
            [(row, " ".join(cells).strip(), "has none, and is no known heading; delete it") for row, cells in empty],
        )
    return [cells for cells in parsers if len(cells.index)]


def _references(raw: RawTable, groups: Groups, given: Any) -> dict[str, Any]:
    """Return the reference of each molecule's ratios: the one given, or else the header of their denominator."""
    values = {label: value_positions(own)[0] for label, own in groups.items()}
    ratios = {label: groups[label][at] for label, at in values.items() if standard_name(groups[label][at]) == ABUNDANCE}
    if not ratios:
        return dict.fromkeys(groups, given)
    columns = {label_key(label): raw.headers[at] for label, at in values.items() if label not in ratios}
    return dict.fromkeys(groups) | {
        label: columns.get(Header.read(0, text).denominator or "h2") if given is None else given
        for label, text in ratios.items()
    }


def _refuse_shared_marks(raw: RawTable, shared: list[int], options: Options) -> None:
    """Refuse a column of limits that belongs to no one column of values, and a row that sums up the sources."""
    for position in shared:
        text, cells = raw.headers[position], raw.cells[position]
        if text in (*options.ignore, *options.columns.values(), HEADING_LIMITS):
            continue
        if standard_name(text) == "limit" or not {"<", ">"}.isdisjoint(map(plain, cells.unique())):
            raise ValueError(
                f"The column {text or position + 1!r} marks limits, but does not say of which column. Write <1e12."
            )
        if standard_name(text) in PLACE_COLUMNS and len(rows := cells[cells.str.contains(_STATISTIC)]):
            raise row_error(
                "A row is one source.", [(row, cell, "sums up the others; delete it") for row, cell in rows.items()]
            )


def _refuse_nameless_rows(raw: RawTable, shared: list[int], groups: Groups, options: Options) -> None:
    """Refuse rows of a sample that nothing tells apart, which would be taken for parts of one source."""
    if not raw.cells[positions_of_places(raw.headers, options.columns)].any(axis=None):
        raise ValueError("A sample has a row for each source, but the column of their names is empty.")
    velocities = [at for own in groups.values() for at, text in own.items() if standard_name(text) == "v_lsr"]
    if len(repeats := raw.cells[shared][raw.cells[shared + velocities].duplicated()]):
        problems = [(row, " ".join(cells).strip(), "is named again") for row, cells in repeats.iterrows()]
        raise row_error("Give each row of a sample a source, environment or velocity of its own.", problems)


def _refuse_lone_limits(raw: RawTable, own: dict[int, str], is_filled: pd.Series) -> None:
    """Refuse a figure in a column of limits whose value is empty, since that cell gives no row."""
    for position in (position for position, text in own.items() if standard_name(text) == "limit"):
        lost = raw.cells[position][~is_filled & each_distinct(raw.cells[position], _is_limit_value)]
        if len(lost):
            problems = [(row, cell, f"in {raw.headers[position]} has no value beside it") for row, cell in lost.items()]
            raise row_error("Write a limit in the column of the values, as <1e12.", problems)


def _is_limit_value(cell: str) -> bool:
    return plain(cell) not in ("0", "1") and is_density(cell, is_declared=True)


def stack_halves(raw: RawTable) -> RawTable:
    """Put the right half of a table under the left, if it repeats the headers for other molecules or sources."""
    width = len(raw.headers) // 2
    labels = [at for at, text in enumerate(raw.headers[:width]) if standard_name(text) in (*MOLECULE_COLUMNS, "source")]
    if not labels or raw.headers[:width] != raw.headers[width:]:
        return raw
    left, right = (raw.cells.iloc[:, start : start + width].set_axis(range(width), axis=1) for start in (0, width))
    right = right[(right != "").any(axis=1)]
    # Halves with a molecule in common are two sources, or two measurements.
    is_one_list = set(left[labels[0]]).isdisjoint(right[labels[0]])
    return raw._replace(headers=raw.headers[:width], cells=pd.concat([left, right])) if is_one_list else raw
