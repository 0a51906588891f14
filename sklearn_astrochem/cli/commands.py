"""What each command does."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from tqdm import tqdm

from sklearn_astrochem._files import write_whole
from sklearn_astrochem.catalogue.comparing import describe
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.cli.molecules import listed_molecules, own_catalogue, typed_molecules
from sklearn_astrochem.cli.observation import planning_options
from sklearn_astrochem.cli.output import output_path, printable, say, write_table
from sklearn_astrochem.datasets import check_inventory, fetch_orion_kl, load_tmc1, read_inventory
from sklearn_astrochem.datasets.loaders import TMC1_PATH, orion_kl_path
from sklearn_astrochem.explain import ExmolExplainer
from sklearn_astrochem.io.checks import FATAL, LONE_CONFORMER, PART
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.planning import plan_search, rank_candidates, write_plan
from sklearn_astrochem.planning.export import LATEX_ROWS, SUFFIXES
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.table.columns import COLUMNS
from sklearn_astrochem.table.sightings import PER_COMPONENT
from sklearn_astrochem.table.sites import UNNAMED

_PUBLISHED: dict[str, tuple[str, Any]] = {
    "tmc1": ("TMC-1", partial(load_tmc1, limits=True)),
    "orion-kl": ("Orion KL", fetch_orion_kl),
}
_TERMINAL_COLUMNS = (
    "label",
    "name",
    "smiles",
    "source",
    "environment",
    "prediction",
    "std",
    "p_exceeds",
    "nearest_species",
    "detected",
    "has_upper_limit",
    "reason",
)
_PLAN_COLUMNS = "label name source environment p_detect prediction low high dipole frequency snr hours".split()
_BATCH = 20_000


def report(args: Namespace) -> int:
    """Write the HTML report."""
    from sklearn_astrochem.report import make_report

    path, candidates = _output(args), listed_molecules(args)
    title = _PUBLISHED[args.inventory][0] if args.inventory in _PUBLISHED else Path(args.inventory).stem
    options = planning_options(args)
    page = make_report(_inventory(args), candidates, title=title, progress=sys.stderr.isatty(), **options)
    write_whole(path, page.encode())
    say(f"Wrote {path}")
    return 0


def plan(args: Namespace) -> int:
    """Rank undetected molecules for an observation."""
    path, options, listed = _output(args) if args.output else None, planning_options(args), listed_molecules(args)
    if path and path.suffix.lower() not in SUFFIXES:
        raise ValueError(f"Cannot write {args.output}: a plan's file ends in one of {list(SUFFIXES)}.")
    dataset = _inventory(args)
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
    else:
        write_table(found.head(args.top or (LATEX_ROWS if sys.stdout.isatty() else len(found))), None, _PLAN_COLUMNS)
    return 0


def predict(args: Namespace) -> int:
    """Rank the molecules given as arguments and in a file."""
    if not (args.molecules or args.label or args.smiles or args.candidates):
        raise ValueError("Give at least one MOLECULE, or --candidates FILE.")
    path = _output(args) if args.output else None
    typed = typed_molecules(args.molecules, args)
    listed = listed_molecules(args)
    molecules = typed + ([] if listed is None else listed.tolist())
    dataset = _inventory(args)
    model = ColumnDensityRegressor().fit(dataset.data, dataset.target)
    if model.inventory_.has_components:
        say(PER_COMPONENT)
    options = {
        "environment": args.environment,
        "source": args.source,
        "threshold": args.threshold,
        "errors": "nan",
        "catalogue": own_catalogue(args),
    }
    starts = tqdm(range(0, len(molecules), _BATCH), "Predicting", disable=None, delay=1, leave=False)
    ranking = pd.concat([rank_candidates(model, molecules[start : start + _BATCH], **options) for start in starts])
    ranking = ranking.sort_values("prediction", ascending=False, kind="stable")
    write_table(
        ranking if (ranking["problem"] != "").any() else ranking.drop(columns="problem"), path, _TERMINAL_COLUMNS
    )
    if path:
        for smiles in typed:
            say(f"{smiles} is {describe(smiles, Catalogue.of(options['catalogue']))}")
        say(f"Wrote {path}")
    return 0


def explain(args: Namespace) -> int:
    """Print one molecule's counterfactuals."""
    typed = typed_molecules([args.molecule] if args.molecule else [], args)
    if len(typed) != 1:
        raise ValueError("Give one MOLECULE.")
    dataset = _inventory(args)
    explainer = ExmolExplainer().fit(dataset.data, dataset.target)
    sites = explainer.sites_.select(args.source, args.environment)
    if len(sites) > 1:
        raise ValueError(
            f"Choose with --environment or --source among {[explainer.sites_.names[site] for site in sites]}."
        )
    print(printable(repr(explainer.explain(typed[0], args.environment, notation="smiles", source=args.source))))
    return 0


def check(args: Namespace) -> int:
    """Show how a table is read, and list its problems."""
    if args.inventory in _PUBLISHED:
        findings = check_inventory(_PUBLISHED[args.inventory][1]())
    else:
        findings = check_inventory(args.inventory, **_reading_options(args))
    say(str(findings.attrs["reading"]))
    if not findings.empty:
        write_table(findings, None)
    if findings["problem"].isin(FATAL).any():
        return 1
    if args.inventory not in _PUBLISHED:
        dataset = read_inventory(args.inventory, **_reading_options(args))
        ColumnDensityRegressor().check_fit(dataset.data, dataset.target)
    if findings.empty:
        say("No problem found.")
    return 0


def _inventory(args: Namespace) -> Any:
    if args.inventory in _PUBLISHED:
        return _PUBLISHED[args.inventory][1]()
    dataset = read_inventory(args.inventory, on_mismatch=args.on_mismatch, **_reading_options(args))
    if unused := [name for name in dataset.feature_names if name not in COLUMNS]:
        say(f"Columns not used: {unused}. To use one, name it, as in --columns t_rot=HEADER.")
    for note in dataset.reading.notes:
        say(note)
    if doubts := (~dataset.findings["problem"].isin(["unchecked", PART, LONE_CONFORMER])).sum():
        say(f"Doubtful rows in the table: {doubts}. `sklearn-astrochem check` lists them.")
    return dataset


def _reading_options(args: Namespace) -> dict[str, Any]:
    if not Path(args.inventory).expanduser().exists():
        raise ValueError(f"There is no file {args.inventory!r}. INVENTORY is a file, tmc1 or orion-kl.")
    options = {name: getattr(args, name) for name in ("names", "sheet", "scale", "decimal", "parentheses")}
    options |= {name: getattr(args, name) for name in ("ignore", "reference", "wide", "parts")}
    return {"columns": dict(args.columns or []), "catalogue": own_catalogue(args), **options}


def _output(args: Namespace) -> Path:
    return output_path(
        args.output, [args.inventory, args.candidates, args.add_molecules, TMC1_PATH, orion_kl_path(None)]
    )
