"""Read and check an observer's own table."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.utils import Bunch

from sklearn_astrochem._tables import check_option, quote
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.io.cells import ColumnParser
from sklearn_astrochem.io.checks import FATAL, INVALID_VALUE, MISMATCH, Finding, find_problems
from sklearn_astrochem.io.files import read_sheet
from sklearn_astrochem.io.values import standard_columns
from sklearn_astrochem.table.checked import text_column
from sklearn_astrochem.table.columns import TARGET
from sklearn_astrochem.table.dataset import as_dataset

_FINDINGS_SHOWN = 200


def read_inventory(
    path: Any,
    *,
    columns: Mapping[str, str | None] | None = None,
    names: Sequence[str] | None = None,
    sheet: str | int | None = None,
    scale: str | None = None,
    decimal: str | None = None,
    parentheses: str | None = None,
    catalogue: pd.DataFrame | None = None,
    on_mismatch: str = "raise",
    return_X_y: bool = False,
) -> Any:
    """Read an inventory as it was saved or typed. No row is ever dropped.

    Parameters
    ----------
    path : str, path, DataFrame or astropy Table
        Delimited text or Excel, up to 100 MB. With the ``astro`` extra, also ECSV, CDS
        machine-readable tables, VOTable and FITS.
    columns : dict, optional
        Your header for a standard name, such as ``{"column_density": "N_beam"}``, or None to leave
        a column unused. The density is ``column_density`` or ``log_column_density``.
    names : list of str, optional
        The headers of a table that has none.
    sheet : str or int, optional
        The sheet of a workbook with several tables.
    scale : {"linear", "log"}, optional
        That of the densities, if the header has it wrong.
    decimal : {".", ","}, optional
        The decimal mark, if the numbers do not settle it.
    parentheses : {"exponent", "error"}, optional
        Whether a density of ``1.2(13)`` is 1.2e13 or 1.2 ± 1.3, if the header does not settle it.
    catalogue : DataFrame, optional
        From `load_catalogue`, if you have added rows to it.
    on_mismatch : {"raise", "keep"}, default="raise"
        Whether a label that contradicts its structure stops the reading, or the structure is trusted.
    return_X_y : bool, default=False
        Whether to return only ``(data, target)``.

    Returns
    -------
    Bunch
        As for `load_tmc1`, and ``findings``, as from `check_inventory`.

    Examples
    --------
    >>> table = pd.DataFrame({"Molecule": ["NO", "HCN"], "SMILES": ["[N]=O", "C#N"], "N (cm-2)": ["1.0(14)", "<1e12"]})
    >>> read_inventory(table).frame
      species smiles  limit  log_column_density
    0      NO  [N]=O   none                14.0
    1     HCN    C#N  upper                12.0
    """
    check_option("on_mismatch", on_mismatch, ["raise", "keep"])
    frame, findings = _examine(path, columns, names, sheet, scale, decimal, parentheses, catalogue)
    if TARGET not in frame:
        raise ValueError(
            f"Found no column densities among {quote(list(frame.columns), 300)}. Call their column N or logN, "
            "or name it with columns={'column_density': ...}."
        )
    if frame.empty:
        raise ValueError("The table has a header but no rows.")
    fatal = findings[findings["problem"].isin(set(FATAL) - ({MISMATCH} if on_mismatch == "keep" else set()))]
    if len(fatal):
        lines = [f"  row {row}{label and f' ({label[:40]})'}: {message}" for row, label, _, message in fatal.to_numpy()]
        lines[_FINDINGS_SHOWN:] = [f"  ... and {len(lines) - _FINDINGS_SHOWN} more"] * (len(lines) > _FINDINGS_SHOWN)
        if (fatal["problem"] == MISMATCH).any():
            lines.append("If the structures are right and the labels are not, set on_mismatch='keep'.")
        raise ValueError("\n".join(["The inventory needs mending:", *lines]))
    return as_dataset(
        frame.reset_index(drop=True), f"An inventory of {len(frame)} rows.", return_X_y, findings=findings
    )


def check_inventory(
    table: Any,
    *,
    columns: Mapping[str, str | None] | None = None,
    names: Sequence[str] | None = None,
    sheet: str | int | None = None,
    scale: str | None = None,
    decimal: str | None = None,
    parentheses: str | None = None,
    catalogue: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """List the problems in a table, which need not have column densities.

    Parameters
    ----------
    table : DataFrame, Bunch or path
        Anything that `read_inventory` takes, or that a loader returns.
    columns, names, sheet, scale, decimal, parentheses, catalogue
        As for `read_inventory`.

    Returns
    -------
    DataFrame
        The ``row`` (the line of a text file or spreadsheet, otherwise the position from 0), ``species``,
        ``problem`` and ``message``. The problems are "invalid structure", "invalid value", "mismatch"
        of label and structure, "two structures" for one label, "duplicate", "implausible value", and
        "unchecked" for a label that is neither a formula nor a known name.

    Examples
    --------
    >>> check_inventory(pd.DataFrame({"species": ["CO"], "smiles": ["CO"]})).message[0]
    "the structure 'CO' is CH4O, which differs from the label in formula"
    """
    return _examine(
        table.frame if isinstance(table, Bunch) else table,
        columns,
        names,
        sheet,
        scale,
        decimal,
        parentheses,
        catalogue,
    )[1]


def _examine(
    table: Any,
    columns: Mapping[str, str | None] | None,
    names: Sequence[str] | None,
    sheet: str | int | None,
    scale: str | None,
    decimal: str | None,
    parentheses: str | None,
    catalogue: pd.DataFrame | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    check_option("scale", scale, [None, "linear", "log"])
    check_option("decimal", decimal, [None, ".", ","])
    check_option("parentheses", parentheses, [None, "exponent", "error"])
    cells = ColumnParser(read_sheet(table, columns or {}, names, sheet), columns or {}, decimal)
    known = Catalogue.of(catalogue)
    frame = standard_columns(cells, scale, parentheses, known)
    faulty = {fault.row for fault in cells.faults}
    found = [Finding(row, INVALID_VALUE, f"{quote(cell)} {cause}") for row, cell, cause in cells.faults]
    found += [one for one in find_problems(frame, known) if one.problem != "implausible value" or one.row not in faulty]
    labels = dict(zip(frame.index, text_column(frame, "species"), strict=True))
    records = [(row, labels[row], problem, message) for row, problem, message in sorted(found)]
    return frame, pd.DataFrame(records, columns=["row", "species", "problem", "message"])
