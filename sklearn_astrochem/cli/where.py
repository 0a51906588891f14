"""The command ``where``."""

import sys
from argparse import Namespace

from sklearn_astrochem.cli.molecules import listed_molecules, typed_molecules
from sklearn_astrochem.cli.observation import line_options
from sklearn_astrochem.cli.output import output_path, say, write_table
from sklearn_astrochem.planning import where_to_search
from sklearn_astrochem.planning.export import LATEX_ROWS

_TERMINAL_COLUMNS = (
    "source kind receiver observing_hours p_detect hours prediction frequency earlier_limit detected".split()
)


def run(args: Namespace) -> int:
    """Rank the atlas's sources and the receivers for one molecule."""
    path, listed = output_path(args) if args.output else None, listed_molecules(args)
    molecules = typed_molecules([args.molecule] if args.molecule else [], args) + (
        [] if listed is None else listed.tolist()
    )
    if not molecules:
        raise ValueError("Give one MOLECULE, or a file of one with its constants as --candidates.")
    ranking = where_to_search(molecules, hours=args.hours, **line_options(args))
    for note in ranking.attrs["notes"]:
        say(note)
    write_table(ranking.head(LATEX_ROWS) if not path and sys.stdout.isatty() else ranking, path, _TERMINAL_COLUMNS)
    if path:
        say(f"Wrote {path}")
    return 0
