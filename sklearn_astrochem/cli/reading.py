"""Reading the user's own table as the flags say."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from sklearn_astrochem.cli.output import say
from sklearn_astrochem.io.checks import LONE_CONFORMER, PART
from sklearn_astrochem.io.inventory import as_inventory, examine, refuse_unusable
from sklearn_astrochem.io.options import Options
from sklearn_astrochem.io.reading import Reading
from sklearn_astrochem.table.columns import COLUMNS, TARGET

_OPTIONS = ("ignore", "scale", "decimal", "parentheses", "reference", "wide", "parts", "catalogue")


def examine_file(args: Namespace) -> tuple[pd.DataFrame, pd.DataFrame, Reading]:
    """Return the standard table, its findings, and how it was read."""
    if not Path(args.inventory).expanduser().exists():
        raise ValueError(f"There is no file {args.inventory!r}. INVENTORY is a file, tmc1 or orion-kl.")
    options = Options.of(dict(args.columns or []), **{name: getattr(args, name) for name in _OPTIONS})
    return examine(args.inventory, options, args.names, args.sheet)


def read_file(args: Namespace, *, return_X_y: bool) -> Any:
    """Return what `read_inventory` would, and say what the user should know of the reading."""
    frame, findings, reading = examine_file(args)
    refuse_unusable(frame, findings, args.on_mismatch)
    if unused := [name for name in frame.columns if name not in (*COLUMNS, TARGET)]:
        say(f"Columns not used: {unused}. To use one, name it, as in --columns t_rot=HEADER.")
    for note in reading.notes:
        say(note)
    if doubts := (~findings["problem"].isin(["unchecked", PART, LONE_CONFORMER])).sum():
        say(f"Doubtful rows in the table: {doubts}. `sklearn-astrochem check` lists them.")
    return as_inventory(frame, findings, reading, return_X_y)
