"""The inventory that a command is given."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from sklearn_astrochem.cli.output import say
from sklearn_astrochem.datasets.loaders import fetch_orion_kl, load_tmc1
from sklearn_astrochem.io.checks import LONE_CONFORMER, PART
from sklearn_astrochem.io.inventory import examine, refuse_unusable
from sklearn_astrochem.io.options import Options
from sklearn_astrochem.io.reading import Reading
from sklearn_astrochem.table.columns import COLUMNS, TARGET
from sklearn_astrochem.table.dataset import as_dataset


class _Published(NamedTuple):
    title: str
    load: Callable[..., Any]


PUBLISHED = {
    "tmc1": _Published("TMC-1", partial(load_tmc1, limits=True)),
    "orion-kl": _Published("Orion KL", fetch_orion_kl),
}


def load_inventory(args: Namespace) -> Any:
    """Load a published inventory, or read the user's and say what they should know of the reading."""
    if args.inventory in PUBLISHED:
        return PUBLISHED[args.inventory].load()
    frame, findings, reading = examine_inventory(args)
    refuse_unusable(frame, findings, args.on_mismatch)
    if unused := [name for name in frame.columns if name not in (*COLUMNS, TARGET)]:
        say(f"Columns not used: {unused}. To use one, name it, as in --columns t_rot=HEADER.")
    for note in reading.notes:
        say(note)
    if doubts := (~findings["problem"].isin(["unchecked", PART, LONE_CONFORMER])).sum():
        say(f"Doubtful rows in the table: {doubts}. `sklearn-astrochem check` lists them.")
    return as_dataset(frame, "", return_X_y=False, findings=findings, reading=reading)


def examine_inventory(args: Namespace) -> tuple[pd.DataFrame, pd.DataFrame, Reading]:
    """Return the standard table, its findings, and how it was read."""
    if args.inventory in PUBLISHED:
        return examine(PUBLISHED[args.inventory].load().frame, parts="keep")
    if not Path(args.inventory).expanduser().exists():
        raise ValueError(f"There is no file {args.inventory!r}. INVENTORY is a file, tmc1 or orion-kl.")
    return examine(args.inventory, **{field.name: getattr(args, field.name) for field in fields(Options)})
