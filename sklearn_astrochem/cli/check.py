"""The command ``check``."""

from argparse import Namespace

from sklearn_astrochem.cli.inventory import PUBLISHED, checked_for_fit
from sklearn_astrochem.cli.output import say, write_table
from sklearn_astrochem.cli.reading import examine_file
from sklearn_astrochem.io.checks import FATAL
from sklearn_astrochem.io.inventory import as_inventory, examine, refuse_unusable
from sklearn_astrochem.io.options import Options
from sklearn_astrochem.table.columns import TARGET


def run(args: Namespace) -> int:
    """Show how a table is read, and list its problems."""
    if args.inventory in PUBLISHED:
        X, y = PUBLISHED[args.inventory].load(return_X_y=True)
        frame, findings, reading = examine(X.assign(**{TARGET: y}), Options.of(parts="keep"))
    else:
        frame, findings, reading = examine_file(args)
    say(str(reading))
    if not findings.empty:
        write_table(findings, None)
    if findings["problem"].isin(FATAL).any():
        return 1
    refuse_unusable(frame, findings)
    checked_for_fit(*as_inventory(frame, findings, reading, return_X_y=True))
    if findings.empty:
        say("No problem found.")
    return 0
