"""The command ``download``."""

from argparse import Namespace

from sklearn_astrochem.cli.output import say
from sklearn_astrochem.spectra import download_lines


def run(args: Namespace) -> int:
    """Fetch line lists from CDMS and JPL into the cache."""
    for path in download_lines(args.wanted):
        say(f"Wrote {path}")
    return 0
