"""The command ``fill``."""

from argparse import Namespace

from sklearn_astrochem.cli.inventory import load_inventory
from sklearn_astrochem.cli.molecules import listed_molecules
from sklearn_astrochem.cli.output import output_path, say, write_table
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.samples import fill_gaps

_TERMINAL_COLUMNS = "place label ratio_to status value error limit z".split()


def run(args: Namespace) -> int:
    """Give each molecule in each source, or its ratio to a reference."""
    path, listed = output_path(args) if args.output else None, listed_molecules(args)
    dataset = load_inventory(args)
    sample = fill_gaps(ColumnDensityRegressor().fit(dataset.data, dataset.target), listed)
    for note in sample.notes:
        say(note)
    table = sample.ratios(args.ratio_to).drop(columns="is_atlas") if args.ratio_to else sample.cells
    write_table(table, path, _TERMINAL_COLUMNS)
    if path:
        say(f"Wrote {path}")
    return 0
