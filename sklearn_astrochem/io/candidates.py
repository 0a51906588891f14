"""Read a file of candidates."""

import os
import re
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem
from scipy import constants

from sklearn_astrochem._tables import row_error
from sklearn_astrochem.catalogue.comparing import describe, either_way, labels_to_smiles, proves_smiles
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.io.delimited import split_text
from sklearn_astrochem.io.files import read_plain_text, read_raw
from sklearn_astrochem.io.headers import (
    FILE_COLUMNS,
    MOLECULE_COLUMNS,
    assign_columns,
    header_score,
    positions_of_molecules,
    standard_name,
)
from sklearn_astrochem.io.layout import HEADER_SEARCH, lay_out
from sklearn_astrochem.io.numbers import NumberError, decimal_mark, read_number
from sklearn_astrochem.io.raw import Line, RawTable
from sklearn_astrochem.molecules import Unreadable, quiet_rdkit, read_molecules

# SMILES with its extension, if it has one, as in CO |^1:1|.
_FIRST_WORD = re.compile(r'"?([^\s,;"]*(?: \|\S+\|)?)')
# A header such as B, B0 (MHz), mu_a or μa [D], once its spaces and markup are gone.
_CONSTANT = re.compile(
    r"(?:(?:mu|μ|dipole)(?P<dipole>[abc])|(?P<constant>[abc])(?:0|con)?)(?:[(\[/](?P<unit>[^)\]]*)[)\]]?)?"
)
_MEGAHERTZ = {"": 1, "mhz": 1, "ghz": 1e3, "khz": 1e-3, "cm-1": constants.c / 1e4}
_DEBYE = {"": 1, "d": 1, "debye": 1}


def read_candidates(path: str | os.PathLike[str], *, catalogue: pd.DataFrame | None = None) -> pd.Series:
    """Read a table with a column of structures or labels, or a list with one molecule to a line.

    In a list, SMILES may be followed by a name. A line such as ``CO``, which is both SMILES and another
    molecule's label, is SMILES in a ``.smi`` file, and otherwise has to be settled by the other lines.

    Returns
    -------
    Series
        The structures, unchecked, named after their notation and indexed by row number. A label that
        cannot be resolved stays, as an object that every reader of molecules reports with its cause.
    """
    path, known = Path(path).expanduser(), Catalogue.of(catalogue)
    text, sheet = _text_and_table(path, known)
    if sheet is None:
        lines = {number: line.strip() for number, line in enumerate(str(text).splitlines(), 1)}
        kept = {number: line for number, line in lines.items() if line.strip(",;") and not re.match("#(?!N/A)", line)}
        return pd.Series(_read_list(kept, path.suffix.lower() == ".smi", known), list(kept), object, "smiles")
    columns = assign_columns(sheet.headers, dict.fromkeys(FILE_COLUMNS.keys() - set(MOLECULE_COLUMNS)))
    name = next((name for name in MOLECULE_COLUMNS if name in columns), None)
    if name is None:
        raise ValueError(f"{path.name} has no column of structures or labels, only {sheet.headers}.")
    cells = sheet.cells[columns[name].position]
    if name == "species":
        return pd.Series(labels_to_smiles(cells.tolist(), known), cells.index, object, "smiles")
    return cells.map(_without_extension).rename(name)


def read_constants(path: str | os.PathLike[str], *, catalogue: pd.DataFrame | None = None) -> pd.DataFrame | None:
    """Read the rotational constants and dipole components in a table of candidates, as ``supplied=`` takes them."""
    sheet = _text_and_table(Path(path).expanduser(), Catalogue.of(catalogue))[1]
    if sheet is None or "origin" in sheet.headers:  # A table from molecular_properties holds nothing new.
        return None
    values, decimal = {}, decimal_mark(sheet.cells.to_numpy().ravel())
    for position, header in enumerate(sheet.headers):
        if not (
            found := _CONSTANT.fullmatch(re.sub(r"[\s${}\\_^|]", "", unicodedata.normalize("NFKC", header).lower()))
        ):
            continue
        name = f"mu_{found['dipole']}" if found["dipole"] else found["constant"].upper()
        factor = (_DEBYE if found["dipole"] else _MEGAHERTZ).get((found["unit"] or "").replace("−", "-"))
        if factor is None or name in values:
            raise ValueError(
                f"Cannot use the column {header!r}: give each constant once, in MHz, and each dipole in D."
            )
        values[name] = factor * _numbers(sheet.cells[position], header, decimal)
    if not values:
        return None
    table = pd.DataFrame({(molecules := read_candidates(path, catalogue=catalogue)).name: molecules, **values})
    return table[read_molecules(molecules, errors="nan").codes >= 0].dropna(subset=list(values), how="all")


def _numbers(cells: pd.Series, header: str, decimal: str | None) -> pd.Series:
    numbers = {}
    for row, cell in cells.items():
        try:
            numbers[row] = np.inf if cell.lower() == "inf" else read_number(cell, decimal, "error").value
        except NumberError as error:
            raise row_error(f"Cannot read the column {header!r}.", [(row, cell, str(error))]) from None
    return pd.Series(numbers, dtype=float)


def _text_and_table(path: Path, catalogue: Catalogue) -> tuple[str | None, RawTable | None]:
    """Return a file's text if it is plain, and its table if it has a header."""
    text = read_plain_text(path)
    return text, read_raw(path, {}) if text is None else _as_table(text, catalogue)


def _as_table(text: str, catalogue: Catalogue) -> RawTable | None:
    """Read a text under its header, or return None if it has none. A line that starts with a molecule is no header."""
    top, by_spaces = split_text("\n".join(text[:100_000].splitlines()[:HEADER_SEARCH]), {}, None)
    header = max((line.cells for line in top if line.cells), key=lambda cells: header_score(cells, {}), default=[])
    columns, first = positions_of_molecules(header, {}), header[:1]
    if not columns or (not header_score(first, {}) and either_way(first, catalogue)[0][0]):
        return None
    if header[0].startswith("#") and header_score(header, {}) < len(list(filter(str.isalnum, header))):
        return None  # A comment that merely speaks of molecules.
    lines = split_text(text, {}, None)[0]
    names = [at for at in columns if standard_name(header[at]) == "species"]
    if by_spaces and names and header[0] != "#":
        lines = [_with_spaced_name(line, names[0], len(header)) for line in lines]
    return lay_out(lines, {}, None, by_spaces=by_spaces and names != [len(header) - 1])


def _with_spaced_name(line: Line, position: int, width: int) -> Line:
    """Give the words that a line has too many to its name."""
    cells, end = line.cells, position + len(line.cells) - width + 1
    return (
        line._replace(cells=[*cells[:position], " ".join(cells[position:end]), *cells[end:]])
        if len(cells) > width
        else line
    )


def _without_extension(text: str) -> str:
    """Write extended SMILES as plain SMILES, since the extension may hold radicals."""
    if " |" not in text:
        return text
    with quiet_rdkit():
        mol = Chem.MolFromSmiles(text)
    return Chem.MolToSmiles(mol) if mol else text


def _read_list(lines: dict[int, str], is_smiles: bool, catalogue: Catalogue) -> list[str | Unreadable]:
    firsts = [_without_extension(_FIRST_WORD.findall(line)[0]) for line in lines.values()]
    if is_smiles:
        return list(firsts)
    # A line whose first word is no SMILES may be a name with spaces.
    is_valid = [smiles is not None for smiles, _ in either_way(firsts, catalogue)]
    texts = [
        first if valid else line.strip('",;')
        for first, valid, line in zip(firsts, is_valid, lines.values(), strict=True)
    ]
    readings = either_way(texts, catalogue)
    has_smiles = proves_smiles(texts, readings)
    has_labels = any(not smiles and isinstance(label, str) for smiles, label in readings)
    doubts = [
        (
            number,
            smiles,
            f"is {describe(smiles, catalogue)} as SMILES, but {describe(str(label), catalogue)} as a label",
        )
        for number, (smiles, label) in zip(lines, readings, strict=True)
        if smiles and label
    ]
    if doubts and has_smiles == has_labels:
        raise row_error("Say which is meant, with a first line that reads smiles or species.", doubts)
    return [(label or smiles if has_labels else smiles or label) or "" for smiles, label in readings]
