"""The inventory that a command is given."""

from argparse import Namespace
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from sklearn_astrochem.atlas.identity import source_named
from sklearn_astrochem.atlas.store import as_atlas
from sklearn_astrochem.catalogue.entries import TMC1
from sklearn_astrochem.cli.output import say
from sklearn_astrochem.datasets.loaders import fetch_orion_kl, load_tmc1
from sklearn_astrochem.io.checks import LONE_CONFORMER, PART
from sklearn_astrochem.io.inventory import examine, refuse_unusable
from sklearn_astrochem.io.options import Options
from sklearn_astrochem.io.reading import Reading
from sklearn_astrochem.table.columns import COLUMNS, TARGET
from sklearn_astrochem.table.dataset import as_dataset

_ORION_KL = "Orion KL"


def published_name(inventory: str) -> str:
    """Return the published source that an argument names, or an empty string. A file of that name comes first."""
    if Path(inventory).expanduser().is_file() and inventory not in ("tmc1", "orion-kl"):
        return ""
    return source_named(inventory, [_ORION_KL, *as_atlas("atlas").sources])


def load_inventory(args: Namespace) -> Any:
    """Load a published inventory, or read the user's and say what they should know of the reading."""
    dataset = _published(name) if (name := published_name(args.inventory)) else _read(args)
    if args.kind:
        dataset.data = dataset.data.assign(kind=args.kind)
    return dataset


def examine_inventory(args: Namespace) -> tuple[pd.DataFrame, pd.DataFrame, Reading]:
    """Return the standard table, its findings, and how it was read."""
    if name := published_name(args.inventory):
        return examine(_published(name).frame, parts="keep")
    if not Path(args.inventory).expanduser().exists():
        raise ValueError(
            f"There is no file {args.inventory!r}. INVENTORY is a file, tmc1, orion-kl or one of the atlas's sources: "
            f"{'; '.join(as_atlas('atlas').sources)}."
        )
    return examine(args.inventory, **{field.name: getattr(args, field.name) for field in fields(Options)})


def _published(name: str) -> Any:
    if name == TMC1:
        tmc1 = load_tmc1(limits=True)
        return as_dataset(tmc1.frame.assign(source=TMC1), tmc1.DESCR, return_X_y=False)
    return fetch_orion_kl() if name == _ORION_KL else as_atlas("atlas").inventory(name)


def _read(args: Namespace) -> Any:
    frame, findings, reading = examine_inventory(args)
    refuse_unusable(frame, findings, args.on_mismatch)
    if unused := [name for name in frame.columns if name not in (*COLUMNS, TARGET)]:
        say(f"Columns not used: {unused}. To use one, name it, as in --columns t_rot=HEADER.")
    for note in reading.notes:
        say(note)
    if doubts := (~findings["problem"].isin(["unchecked", PART, LONE_CONFORMER])).sum():
        say(f"Doubtful rows in the table: {doubts}. `sklearn-astrochem check` lists them.")
    return as_dataset(frame, "", return_X_y=False, findings=findings, reading=reading)
