"""The command ``fill``."""

from argparse import Namespace

from sklearn_astrochem.cli.inventory import load_inventory
from sklearn_astrochem.cli.molecules import listed_molecules
from sklearn_astrochem.cli.output import output_path, say, write_table
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.samples import fill_gaps
from sklearn_astrochem.samples.sample import with_reference

_TERMINAL_COLUMNS = "place label ratio_to status value error limit z".split()


def run(args: Namespace) -> int:
    """Give each molecule in each source, or its ratio to a reference."""
    path, listed = output_path(args) if args.output else None, listed_molecules(args)
    if path and path.suffix.lower() != ".csv":
        raise ValueError(f"fill writes CSV, so give -o a name that ends in .csv, and not {path.name}.")
    dataset = load_inventory(args)
    model = ColumnDensityRegressor().fit(dataset.data, dataset.target)
    sample = fill_gaps(
        model, None if listed is None else with_reference(listed.tolist(), args.ratio_to, model.inventory_)
    )
    for note in sample.notes:
        say(note)
    table = sample.ratios(args.ratio_to).drop(columns="is_atlas") if args.ratio_to else sample.cells
    write_table(table, path, _TERMINAL_COLUMNS)
    if path:
        say(f"Wrote {path}")
    return 0
