"""Read and check an observer's own table."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import check_option, quote
from sklearn_astrochem.io.cells import ColumnParser
from sklearn_astrochem.io.checks import (
    FATAL,
    IMPLAUSIBLE,
    INVALID_VALUE,
    LONE_CONFORMER,
    MISMATCH,
    Finding,
    find_problems,
)
from sklearn_astrochem.io.files import read_raw
from sklearn_astrochem.io.headers import OF_A_LINE
from sklearn_astrochem.io.notes import refuse_unmarked_limits
from sklearn_astrochem.io.options import Options
from sklearn_astrochem.io.parts import sum_parts
from sklearn_astrochem.io.raw import RawTable
from sklearn_astrochem.io.reading import UNUSED, Reading
from sklearn_astrochem.io.uncatalogued import uncatalogued_labels
from sklearn_astrochem.io.values import is_hydrogen, standard_columns
from sklearn_astrochem.io.wide import split_wide, stack_halves
from sklearn_astrochem.table.checked import text_column
from sklearn_astrochem.table.columns import COLUMNS, CONDITIONS, TARGET
from sklearn_astrochem.table.dataset import as_dataset
from sklearn_astrochem.table.limits import limits_in

_FINDINGS_SHOWN = 200
_SAME_VELOCITY = 1  # km/s


def read_inventory(
    path: Any,
    *,
    columns: Mapping[str, str | None] | None = None,
    names: Sequence[str] | None = None,
    sheet: str | int | None = None,
    scale: str | None = None,
    decimal: str | None = None,
    parentheses: str | None = None,
    ignore: str | Sequence[str] = (),
    reference: Any = None,
    wide: str | None = None,
    parts: str = "sum",
    catalogue: pd.DataFrame | None = None,
    on_mismatch: str = "raise",
    return_X_y: bool = False,
) -> Any:
    """Read an inventory as it was printed, saved or typed. Every line is accounted for, or the reading stops.

    Parameters
    ----------
    path : str, path, DataFrame or astropy Table
        Delimited text, LaTeX or Excel, up to 100 MB. With the ``astro`` extra, also ECSV, CDS
        machine-readable tables, IPAC, VOTable, FITS and compressed files.
    columns : dict, optional
        Your header for a standard name, such as ``{"column_density": "N_beam"}``, or None to leave
        a column unused. The density is ``column_density``, ``log_column_density`` or ``abundance``.
    names : list of str, optional
        The headers of a table that has none.
    sheet : str or int, optional
        The name, or the number from 0, of one of several tables in a file.
    scale : {"linear", "log"}, optional
        That of the densities, if the header has it wrong.
    decimal : {".", ","}, optional
        The decimal mark, if the numbers do not settle it.
    parentheses : {"exponent", "error"}, optional
        Whether a density of ``1.2(13)`` is 1.2e13 or 1.2 ± 1.3, if the header does not settle it.
    ignore : str or list of str, optional
        Headers of columns that do not bear on the column densities, though they seem to.
    reference : float, dict or str, optional
        The column density in cm^-2 that abundances are relative to: one for all, one for each source or
        environment, or the header of a column. By default that in the row for H2.
    wide : {"source", "environment"}, optional
        What the columns of a wide table stand for. By default sources, unless the table has a column of those.
    parts : {"sum", "keep"}, default="sum"
        Whether spin states and conformers are added up, with a lone spin state as a lower limit,
        or each stands for the whole.
    catalogue : DataFrame, optional
        From `load_catalogue`, if you have added rows to it.
    on_mismatch : {"raise", "keep"}, default="raise"
        Whether a label that contradicts its structure stops the reading, or the structure is trusted.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.

    Returns
    -------
    Bunch
        As for `load_tmc1`, with ``findings``, as from `check_inventory`, and the ``reading``, which says which
        column became what, in which unit, and what became of every line.

    Examples
    --------
    >>> table = pd.DataFrame({"Molecule": ["NO", "HCN"], "SMILES": ["[N]=O", "C#N"], "N (cm-2)": ["1.0(14)", "<1e12"]})
    >>> read_inventory(table).frame
      species smiles  limit  log_column_density
    0      NO  [N]=O   none                14.0
    1     HCN    C#N  upper                12.0
    """
    check_option("on_mismatch", on_mismatch, ["raise", "keep"])
    numbers = {"scale": scale, "decimal": decimal, "parentheses": parentheses, "reference": reference}
    layout = {"columns": columns, "names": names, "sheet": sheet, "ignore": ignore, "wide": wide, "parts": parts}
    frame, findings, reading = examine(path, catalogue=catalogue, **numbers, **layout)
    refuse_unusable(frame, findings, on_mismatch)
    if return_X_y and len(lone := findings[findings["problem"] == LONE_CONFORMER]):
        # X and y come without the reading, which would say so.
        warnings.warn(
            f"Each of these conformers is taken for its whole species: {list(lone['species'])}.", stacklevel=2
        )
    return as_dataset(frame, f"An inventory of {len(frame)} rows.", return_X_y, findings=findings, reading=reading)


def check_inventory(table: Any, **options: Any) -> pd.DataFrame:
    """List the problems in a table, which need not have column densities.

    Parameters
    ----------
    table : DataFrame, Bunch or path
        Anything that `read_inventory` takes, or that a loader returns.
    **options
        Those of `read_inventory`, from `columns` to `catalogue`.

    Returns
    -------
    DataFrame
        The ``row`` (the line of a text file or spreadsheet, otherwise the position from 0), ``species``,
        ``problem`` and ``message``. The problems are "invalid structure", "invalid value", "mismatch"
        of label and structure, "two structures" for one label, "duplicate", "implausible value", "part" and
        "lone conformer" for parts of a species, and "unchecked" for a label that is neither a formula nor a known name.
        ``attrs["reading"]`` says how the table was read.

    Examples
    --------
    >>> check_inventory(pd.DataFrame({"species": ["CO"], "smiles": ["CO"]})).message[0]
    "the structure 'CO' is CH4O, which differs from the label in formula"
    """
    if isinstance(table, dict) and hasattr(table, "frame"):  # a Bunch
        table, options["parts"] = table.frame, "keep"
    _, findings, reading = examine(table, **options)
    findings.attrs["reading"] = reading
    return findings


def examine(table: Any, **given: Any) -> tuple[pd.DataFrame, pd.DataFrame, Reading]:
    """Return the standard table, its findings, and how it was read with some options of `read_inventory`."""
    options = Options(**given)
    raw = stack_halves(read_raw(table, options.columns, options.names, options.sheet))
    parsers = split_wide(raw, options) or [ColumnParser(raw, options, options.reference)]
    frame = _joined([standard_columns(cells) for cells in parsers])
    if TARGET in frame and "limit" not in options.columns:
        refuse_unmarked_limits(raw, frame)
    # A line of a sample has several molecules, and so no label of its own.
    species = pd.Series(text_column(frame, "species"), frame.index).groupby(level=0)
    labels = species.first().where(species.nunique() == 1, "").to_dict()
    is_wide = parsers[0].raw is not raw
    found = {
        Finding(
            row,
            INVALID_VALUE,
            f"{quote(cell)} {cause}" + (f" (the column of {_place_of(cells.raw)})" if is_wide else ""),
        )
        for cells in parsers
        for row, cell, cause in cells.faults
    }
    faulty = {one.row for one in found}
    found |= {
        one for one in find_problems(frame, options.catalogue) if one.problem != IMPLAUSIBLE or one.row not in faulty
    }
    notes = []
    if is_wide:
        empty = len(raw.cells) * len(parsers) - len(frame)
        what = "molecules" if parsers[0].raw.headers[-1] == "species" else "places"
        named = quote([_place_of(one.raw) for one in parsers], 300)
        notes.append(
            f"The table is wide, with {len(parsers)} {what}: {named}. Empty cells, which give no row: {empty}."
        )
    if not any(name in parsers[0] for name in ("smiles", "selfies")):
        notes += uncatalogued_labels(frame, options.catalogue)
    if TARGET in frame and any(header.matches(OF_A_LINE) for header in parsers[0].unused()):
        is_repeat = _repeats_for_each_line(frame)
        if is_repeat.any():
            rows = ", ".join(map(str, frame.index[is_repeat].unique()))
            notes.append(f"A figure that is repeated for each line is one measurement. Left out: row {rows}.")
            frame, found = frame[~is_repeat], {one for one in found if one.problem != "duplicate"}
    if TARGET in frame and (hydrogen := is_hydrogen(frame)).any():
        notes.append(f"H2 is a reference and is not fitted: row {', '.join(map(str, frame.index[hydrogen].unique()))}.")
        frame = frame[~hydrogen]
    if TARGET in frame and options.parts == "sum":
        frame, summed = sum_parts(frame, options.catalogue)
        found |= set(summed)
        notes += [
            f"Row {one.row} ({labels[one.row]}): {one.message}." for one in sorted(summed) if one.problem not in FATAL
        ]
    records = [(row, labels[row], problem, message) for row, problem, message in sorted(found)]
    reading = Reading(
        _columns_read(parsers), len(frame), int(limits_in(frame).astype(bool).sum()), list(raw.skipped), notes
    )
    return frame, pd.DataFrame(records, columns=["row", "species", "problem", "message"]), reading


def _repeats_for_each_line(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Say which rows give an earlier one's figure again. Lines differ in their conditions, but little in velocity."""
    figures = frame.filter([name for name in (*COLUMNS, TARGET) if name not in CONDITIONS]).astype(str)
    figure = pd.util.hash_pandas_object(figures, index=False).to_numpy()
    velocity = frame.get("v_lsr", pd.Series(0.0, frame.index))
    is_other_component = (velocity - velocity.groupby(figure).transform("first")).abs() > _SAME_VELOCITY
    return figures.assign(component=velocity.round().where(is_other_component)).duplicated().to_numpy()


def refuse_unusable(frame: pd.DataFrame, findings: pd.DataFrame, on_mismatch: str = "raise") -> None:
    """Refuse a table that has no column densities, or rows that need mending."""
    if TARGET not in frame:
        raise ValueError(
            f"Found no column densities among {quote(list(frame.columns), 300)}. Call their column N or logN, "
            "or name it with columns={'column_density': ...}. If there is a column for each source, set wide='source'."
        )
    if frame.empty:
        raise ValueError("The table has a header but no rows of molecules to fit.")
    fatal = findings[findings["problem"].isin(set(FATAL) - ({MISMATCH} if on_mismatch == "keep" else set()))]
    if len(fatal):
        shown = fatal.head(_FINDINGS_SHOWN).to_numpy()
        lines = [f"  row {row}{label and f' ({label[:40]})'}: {message}" for row, label, _, message in shown]
        if len(fatal) > len(shown):
            lines.append(f"  ... and {len(fatal) - len(shown)} more")
        if (fatal["problem"] == MISMATCH).any():
            lines.append("If the structures are right and the labels are not, set on_mismatch='keep'.")
        raise ValueError("\n".join(["The inventory needs mending:", *lines]))


def _place_of(table: RawTable) -> str:
    """Name the place or molecule that one part of a wide table is for."""
    return table.cells.iloc[0, -1]


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Put the places of a wide table back in the order of its rows."""
    if len(frames) == 1:
        return frames[0]
    frame = pd.concat(frames).sort_index(kind="stable")
    return frame[[*frame.columns.drop(TARGET), TARGET]].fillna({"limit": "none"})


def _columns_read(parsers: list[ColumnParser]) -> list[tuple[str, str, str]]:
    columns = []
    for cells in parsers:
        used = [(header, name, cells.units.get(name, "")) for name, header in cells.headers.items()]
        columns += sorted([*used, *((header, UNUSED, "") for header in cells.unused())])
    return list(
        dict.fromkeys((header.text or f"column {header.position + 1}", name, unit) for header, name, unit in columns)
    )
