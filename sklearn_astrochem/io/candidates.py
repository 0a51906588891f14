"""Read a file of candidates."""

import os
import re
from pathlib import Path

import pandas as pd

from sklearn_astrochem.io.files import BINARY_SUFFIXES, read_sheet, read_text
from sklearn_astrochem.io.headers import assign_columns

# A formula header counts too, so that its CO is refused and not read as methanol.
_HEADER = re.compile(r"(?im)^(?!#).*(?:smiles|selfies|\b(?:structure|species|formula|molecule)\b)")


def read_candidates(path: str | os.PathLike[str]) -> pd.Series:
    """Read SMILES, one to a line and perhaps followed by a name, or any table with a column of structures.

    Returns
    -------
    Series
        The strings, unchecked, named after their notation and indexed by row number.
    """
    path = Path(path).expanduser()
    text = None if path.suffix.lower() in BINARY_SUFFIXES else read_text(path)
    if text is not None and not _HEADER.search(text[:20_000]):
        lines = {number: line.strip() for number, line in enumerate(text.splitlines(), 1)}
        kept = {
            number: re.split(r"[\s,;]", line)[0].strip('"')
            for number, line in lines.items()
            if line.strip(",;")[:1] not in ("", "#")
        }
        return pd.Series(kept, dtype=object, name="smiles")
    sheet = read_sheet(path, {}, None, None)
    columns = assign_columns(sheet.headers, {})
    notation = next((name for name in ("smiles", "selfies") if name in columns), None)
    if notation is None:
        raise ValueError(f"{path.name} has no column called smiles or selfies, only {sheet.headers}.")
    return sheet.cells[columns[notation].position].rename(notation)
