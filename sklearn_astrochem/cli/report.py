"""The command ``report``."""

import sys
from argparse import Namespace
from pathlib import Path

from sklearn_astrochem._files import write_whole
from sklearn_astrochem.cli.inventory import load_inventory, published_name
from sklearn_astrochem.cli.molecules import listed_molecules
from sklearn_astrochem.cli.observation import planning_options
from sklearn_astrochem.cli.output import output_path, say
from sklearn_astrochem.report import make_report


def run(args: Namespace) -> int:
    """Write the HTML report."""
    path, candidates = output_path(args), listed_molecules(args)
    title = published_name(args.inventory) or Path(args.inventory).stem
    options = planning_options(args) | {"ratio_to": args.ratio_to, "atlas_sources": args.beside}
    page = make_report(load_inventory(args), candidates, title=title, progress=sys.stderr.isatty(), **options)
    write_whole(path, page.encode())
    say(f"Wrote {path}")
    return 0
