"""Results on their way out, with users' text kept as text."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from sklearn_astrochem._files import write_whole
from sklearn_astrochem._tables import inert_csv
from sklearn_astrochem.datasets.loaders import TMC1_PATH, orion_kl_path


def say(message: str) -> None:
    """Print a message, which is not a result, to standard error."""
    print(printable(message), file=sys.stderr)


def output_path(args: Namespace) -> Path:
    """Check, before any work is done, that a result can go there and would destroy no input."""
    name, inputs = (
        args.output,
        [vars(args).get("inventory"), args.candidates, args.add_molecules, TMC1_PATH, orion_kl_path(None)],
    )
    path = Path(name).expanduser().resolve()
    if not path.parent.is_dir():
        raise ValueError(f"Cannot write {name}: its folder does not exist.")
    if path.exists():
        if not path.is_file():
            raise ValueError(f"Cannot write {name}: it is not a plain file.")
        sources = (Path(one).expanduser() for one in inputs if one)
        if any(source.exists() and path.samefile(source) for source in sources):
            raise ValueError(f"Cannot write {name}: it is an input. Choose another name with -o.")
    return path


def write_table(table: pd.DataFrame, path: Path | None, for_terminal: Iterable[str] | None = None) -> None:
    """Write CSV to a file or a pipe, or aligned columns to a terminal."""
    if path is None and sys.stdout.isatty():
        shown = table.filter(list(table.columns if for_terminal is None else for_terminal))
        precise = {"frequency": "{:.4f}".format}
        print(printable(shown.to_string(index=False, float_format="{:.2f}".format, formatters=precise, na_rep="")))
        return
    text = inert_csv(table)
    if path is None:
        sys.stdout.write(text)
    else:
        write_whole(path, text.encode())


def printable(text: str) -> str:
    """Replace the characters that could command a terminal."""
    return "".join(character if character.isprintable() or character == "\n" else "?" for character in text)
