"""Find what is wrong with an inventory before a model learns it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import quote
from sklearn_astrochem.catalogue.comparing import compare_label
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.io.headers import FILE_COLUMNS
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.table.checked import text_column
from sklearn_astrochem.table.columns import COLUMNS, TARGET

INVALID_STRUCTURE, INVALID_VALUE, MISMATCH = "invalid structure", "invalid value", "mismatch"
IMPLAUSIBLE, PART, LONE_CONFORMER = "implausible value", "part", "lone conformer"
FATAL = (INVALID_STRUCTURE, INVALID_VALUE, MISMATCH)


class Finding(NamedTuple):
    """One problem in one row."""

    row: int
    problem: str
    message: str


def find_problems(frame: pd.DataFrame, catalogue: Catalogue) -> list[Finding]:
    """Check a table with standard names, whose index numbers its rows."""
    molecules = read_molecules(frame, errors="nan")
    rows, written = frame.index.tolist(), molecules.values.fillna("").tolist()
    findings = [
        Finding(rows[i], INVALID_STRUCTURE, f"{quote(written[i])} {cause}") for i, cause in molecules.problems.items()
    ]
    good = np.flatnonzero(molecules.codes >= 0)
    labels = text_column(frame, "species")
    findings += _label_findings(
        [(rows[i], labels[i], written[i], molecules.species[molecules.codes[i]]) for i in good], catalogue
    )

    measured = frame.filter([*COLUMNS, TARGET]).assign(**{molecules.notation: molecules.codes}).iloc[good]
    alike = measured.reset_index(names="row").groupby(list(measured.columns), dropna=False)["row"]
    pairs = zip(measured.index, alike.transform("first"), strict=True)
    findings += [Finding(row, "duplicate", f"repeats row {earlier}") for row, earlier in pairs if row != earlier]
    for name, column in FILE_COLUMNS.items():
        if name not in frame or not column.usual:
            continue
        low, high = column.usual
        unusual = frame[name][(frame[name] < low) | (frame[name] > high)]
        findings += [
            Finding(row, IMPLAUSIBLE, f"{name} is {value:.4g}, outside the usual {low} to {high}")
            for row, value in unusual.items()
        ]
    return findings


def _label_findings(rows: list[tuple[int, str, str, Species]], catalogue: Catalogue) -> Iterator[Finding]:
    compared: dict[tuple[str, Species], str | None] = {}
    first: dict[str, tuple[int, str, Species]] = {}
    for row, label, structure, species in rows:
        if not label:
            continue
        if (label, species) not in compared:
            compared[label, species] = compare_label(label, species, catalogue)
        difference = compared[label, species]
        if difference is None:
            yield Finding(
                row,
                "unchecked",
                f"the label {quote(label)} is neither a formula nor a known name, so its structure was not checked",
            )
        elif difference:
            yield Finding(
                row,
                MISMATCH,
                f"the structure {quote(structure)} is {species.formula}, which differs from the label in {difference}",
            )
            continue
        earlier, other, other_species = first.setdefault(label, (row, structure, species))
        if other_species != species:
            yield Finding(
                row,
                "two structures",
                f"the label has the structure {quote(structure)} here, but {quote(other)} in row {earlier}",
            )
