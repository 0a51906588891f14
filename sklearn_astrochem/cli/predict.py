"""The command ``predict``."""

from argparse import Namespace

from sklearn_astrochem.catalogue.comparing import describe
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.cli.inventory import load_inventory
from sklearn_astrochem.cli.molecules import listed_molecules, typed_molecules
from sklearn_astrochem.cli.output import output_path, say, write_table
from sklearn_astrochem.planning import rank_candidates
from sklearn_astrochem.regression import ColumnDensityRegressor

_TERMINAL_COLUMNS = (
    "label name smiles source environment prediction std p_exceeds nearest_species detected has_upper_limit reason"
).split()


def run(args: Namespace) -> int:
    """Rank the molecules given as arguments and in a file."""
    if not (args.molecules or args.label or args.smiles or args.candidates):
        raise ValueError("Give at least one MOLECULE, or --candidates FILE.")
    path = output_path(args) if args.output else None
    typed, listed = typed_molecules(args.molecules, args), listed_molecules(args)
    dataset = load_inventory(args)
    ranking = rank_candidates(
        ColumnDensityRegressor().fit(dataset.data, dataset.target),
        typed + ([] if listed is None else listed.tolist()),
        errors="nan",
        **{name: getattr(args, name) for name in ("environment", "source", "threshold", "catalogue")},
    )
    for note in ranking.attrs["notes"]:
        say(note)
    for place, kind in ranking.attrs["kinds"].items():
        say(f"{place}: {kind}" if len(ranking.attrs["kinds"]) > 1 else kind)
    write_table(
        ranking if (ranking["problem"] != "").any() else ranking.drop(columns="problem"), path, _TERMINAL_COLUMNS
    )
    if path:
        for smiles in typed:
            say(f"{smiles} is {describe(smiles, Catalogue.of(args.catalogue))}")
        say(f"Wrote {path}")
    return 0
