"""The command ``check``."""

from argparse import Namespace

from sklearn_astrochem.cli.inventory import examine_inventory
from sklearn_astrochem.cli.output import say, write_table
from sklearn_astrochem.io.checks import FATAL
from sklearn_astrochem.io.inventory import refuse_unusable
from sklearn_astrochem.regression.column_density import check_fittable
from sklearn_astrochem.table.dataset import as_dataset


def run(args: Namespace) -> int:
    """Show how a table is read, and list its problems."""
    frame, findings, reading = examine_inventory(args)
    say(str(reading))
    if not findings.empty:
        write_table(findings, None)
    if findings["problem"].isin(FATAL).any():
        return 1
    refuse_unusable(frame, findings)
    check_fittable(*as_dataset(frame, "", return_X_y=True))
    if findings.empty:
        say("No problem found.")
    return 0
