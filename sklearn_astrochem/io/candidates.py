"""Read a file of candidates."""

import os
import re
from pathlib import Path

import pandas as pd

from sklearn_astrochem._tables import row_error
from sklearn_astrochem.catalogue.comparing import describe, either_way, labels_to_smiles
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.io.files import BINARY_SUFFIXES, read_sheet, read_text
from sklearn_astrochem.io.headers import assign_columns
from sklearn_astrochem.molecules import Unreadable

_HEADER = re.compile(r"(?im)^(?!#).*(?:smiles|selfies|\b(?:structure|species|formula|molecule|label|name)\b)")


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
    text = None if path.suffix.lower() in BINARY_SUFFIXES else read_text(path)
    if text is not None and not _HEADER.search(text[:20_000]):
        lines = {number: line.strip() for number, line in enumerate(text.splitlines(), 1)}
        kept = {number: line for number, line in lines.items() if line.strip(",;")[:1] not in ("", "#")}
        return pd.Series(_read_list(kept, path.suffix.lower() == ".smi", known), list(kept), object, "smiles")
    sheet = read_sheet(path, {}, None, None)
    columns = assign_columns(sheet.headers, {})
    name = next((name for name in ("smiles", "selfies", "species") if name in columns), None)
    if name is None:
        raise ValueError(f"{path.name} has no column of structures or labels, only {sheet.headers}.")
    cells = sheet.cells[columns[name].position]
    if name == "species":
        return pd.Series(labels_to_smiles(cells.tolist(), known), cells.index, object, "smiles")
    return cells.rename(name)


def _read_list(lines: dict[int, str], is_smiles: bool, catalogue: Catalogue) -> list[str | Unreadable]:
    firsts = [re.split(r"[\s,;]", line)[0].strip('"') for line in lines.values()]
    if is_smiles:
        return list(firsts)
    # A line whose first word is no SMILES may be a name with spaces.
    is_valid = [smiles is not None for smiles, _ in either_way(firsts, catalogue)]
    texts = [
        first if valid else line.strip('",;')
        for first, valid, line in zip(firsts, is_valid, lines.values(), strict=True)
    ]
    readings = either_way(texts, catalogue)
    has_smiles = any(
        smiles and not label and not text.isalpha() for text, (smiles, label) in zip(texts, readings, strict=True)
    )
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
