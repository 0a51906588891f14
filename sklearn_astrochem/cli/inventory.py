"""The inventory that a command is given."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from sklearn_astrochem.datasets.loaders import fetch_orion_kl, load_tmc1
from sklearn_astrochem.regression.process import refuse_many_rows, refuse_unfit
from sklearn_astrochem.table.checked import CheckedTable, read_table, read_target
from sklearn_astrochem.table.sightings import Sightings


class _Published(NamedTuple):
    title: str
    load: Callable[..., Any]


PUBLISHED = {
    "tmc1": _Published("TMC-1", partial(load_tmc1, limits=True)),
    "orion-kl": _Published("Orion KL", fetch_orion_kl),
}


def load_inventory(args: Namespace, *, return_X_y: bool) -> Any:
    """Load a published inventory, or read the user's."""
    if args.inventory in PUBLISHED:
        return PUBLISHED[args.inventory].load(return_X_y=return_X_y)
    from sklearn_astrochem.cli.reading import read_file

    return read_file(args, return_X_y=return_X_y)


def checked_for_fit(X: pd.DataFrame, y: pd.Series) -> tuple[CheckedTable, Sightings]:
    """Return a loaded table as the default model takes it, or raise the error that its fit would."""
    refuse_many_rows(y)
    table = read_table(X)
    known = Sightings.of(table, read_target(y, len(table)))
    refuse_unfit(table, known)
    return table, known
