"""The command ``plan``."""

import sys
from argparse import Namespace

from sklearn_astrochem.cli.inventory import load_inventory
from sklearn_astrochem.cli.molecules import listed_molecules
from sklearn_astrochem.cli.observation import planning_options
from sklearn_astrochem.cli.output import output_path, say, write_table
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.planning import plan_search, write_plan
from sklearn_astrochem.planning.export import LATEX_ROWS, checked_suffix
from sklearn_astrochem.planning.plan import LISTS
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.table.sites import UNNAMED

_PLAN_COLUMNS = (
    "label name source environment p_detect hours prediction low high dipole frequency earlier_limit".split()
)


def run(args: Namespace) -> int:
    """Rank undetected molecules for an observation."""
    path, options, listed = output_path(args) if args.output else None, planning_options(args), listed_molecules(args)
    if path:
        checked_suffix(path)
    dataset = load_inventory(args)
    model = ColumnDensityRegressor().fit(dataset.data, dataset.target)
    found = plan_search(model, None if listed is None else read_molecules(listed, errors="nan").smiles(), **options)
    for note in found.attrs["notes"]:
        say(note)
    for place, detected in found.attrs["detected"].items():
        if detected and listed is not None:
            say(f"Left out as already detected{'' if place == UNNAMED else f' in {place}'}: {' '.join(detected)}")
    if path:
        write_plan(found, path, top=args.top)
        say(f"Wrote {path}")
    elif sys.stdout.isatty():
        for name, heading in LISTS.items():
            if len(own := found[found["list"] == name]):
                print(f"\n{heading}: {own['p_detect'].sum():.1f} detections expected")
                write_table(own.head(args.top or LATEX_ROWS), None, _PLAN_COLUMNS)
    else:
        write_table(found.head(args.top or len(found)), None)
    return 0
