"""The command ``predict``."""

from argparse import Namespace
from typing import Any

import pandas as pd
from tqdm import tqdm

from sklearn_astrochem.catalogue.comparing import describe
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.cli.inventory import checked_for_fit, load_inventory
from sklearn_astrochem.cli.molecules import listed_molecules, typed_molecules
from sklearn_astrochem.cli.output import output_path, say, write_table
from sklearn_astrochem.forecasts.distribution import Forecast
from sklearn_astrochem.molecules import Molecules, read_molecules
from sklearn_astrochem.planning.target_list import at_each_site, target_list
from sklearn_astrochem.regression.process import InventoryProcess
from sklearn_astrochem.table.sightings import PER_COMPONENT

_TERMINAL_COLUMNS = (
    "label name smiles source environment prediction std p_exceeds nearest_species detected has_upper_limit reason"
).split()
_BATCH = 20_000


def run(args: Namespace) -> int:
    """Rank the molecules given as arguments and in a file."""
    if not (args.molecules or args.label or args.smiles or args.candidates):
        raise ValueError("Give at least one MOLECULE, or --candidates FILE.")
    path = output_path(args) if args.output else None
    typed, listed = typed_molecules(args.molecules, args), listed_molecules(args)
    ranking = _ranked(typed + ([] if listed is None else listed.tolist()), args)
    write_table(
        ranking if (ranking["problem"] != "").any() else ranking.drop(columns="problem"), path, _TERMINAL_COLUMNS
    )
    if path:
        for smiles in typed:
            say(f"{smiles} is {describe(smiles, Catalogue.of(args.catalogue))}")
        say(f"Wrote {path}")
    return 0


def _ranked(molecules: list[Any], args: Namespace) -> pd.DataFrame:
    """Return what `rank_candidates` gives for the default model, without the wait for scikit-learn to load."""
    table, known = checked_for_fit(*load_inventory(args, return_X_y=True))
    sites, catalogue = known.sites.select(args.source, args.environment), Catalogue.of(args.catalogue)
    process = InventoryProcess.fit(table, known)
    if known.has_components:
        say(PER_COMPONENT)

    def predict(good: Molecules) -> Forecast:
        return process.forecast(at_each_site(good, known, sites))

    def rank(batch: list[Any]) -> pd.DataFrame:
        given = read_molecules(batch, errors="nan")
        return target_list(given, known, sites, predict, threshold=args.threshold, catalogue=catalogue)

    starts = tqdm(range(0, len(molecules), _BATCH), "Predicting", disable=None, delay=1, leave=False)
    ranking = pd.concat([rank(molecules[start : start + _BATCH]) for start in starts])
    return ranking.sort_values("prediction", ascending=False, kind="stable")
