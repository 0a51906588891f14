"""The command line. Each command has a module, which is imported once the arguments are known to be good."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from sklearn_astrochem import __version__

_INVENTORY = "a table of your own, tmc1, orion-kl or the name of an atlas source"
_CANDIDATES = "one molecule to a line, or a table with a column of structures or labels"
_CATALOGS = ".cat files, which come before all other lines"
_MOLECULE = "a label, a name or SMILES"
_TELESCOPES = "yebes-q, gbt-k, gbt-ka, iram-3mm, iram-2mm, iram-1mm, or alma-1 and alma-3 to alma-7"
_FLAGS = {"columns": "--columns NAME=HEADER", "on_mismatch": "--on-mismatch"} | {
    name: f"--{name}"
    for name in "names sheet scale decimal parentheses ignore reference wide parts catalogs source".split()
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    args = _parser().parse_args(argv)
    try:
        from sklearn_astrochem.catalogue import load_catalogue

        args.catalogue = load_catalogue(args.add_molecules) if args.add_molecules else None
        return import_module(f"{__name__}.{args.command}").run(args)
    except BrokenPipeError:
        # The reader has gone, as with `| head`; keep Python's last flush from complaining too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except (ValueError, OSError, ImportError) as error:
        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        print(f"sklearn-astrochem: {message}{_flags_for(message)}", file=sys.stderr)
        return 1


def _flags_for(message: str) -> str:
    """Say which flags stand for the options that a message of the library names."""
    flags = [f"{option}= is {flag}" for option, flag in _FLAGS.items() if f"{option}=" in message]
    return f"\nOn the command line, {', and '.join(flags)}." if flags else ""


def _reference(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _column(text: str) -> tuple[str, str | None]:
    name, equals, header = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"expected NAME=HEADER, such as t_rot=Tex, not {text!r}")
    return name, None if header in ("", "None") else header


def _count(text: str) -> int:
    if not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError(f"expected a whole number above zero, not {text!r}")
    return int(text)


def _add_observation(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("the observation; the result says what was assumed")
    group.add_argument("--telescope", metavar="NAME", help=_TELESCOPES)
    group.add_argument("--band", metavar="GHZ", nargs="+", help="such as 31 50, or windows such as 217-220 232-235")
    group.add_argument("--rms", metavar="NOISE", help="in one channel, with its unit: 0.1mK or 2mJy/beam")
    group.add_argument("--hours", type=float, help="the time on the sky")
    group.add_argument("--t-ex", type=float, metavar="K", help="the excitation temperature")
    group.add_argument("--line-width", type=float, metavar="KM_S", help="the full width at half maximum")
    group.add_argument("--channel-width", type=float, metavar="KM_S", help="by default the line width")
    group.add_argument("--source-size", type=float, metavar="ARCSEC", help="needs a telescope or a beam size")
    group.add_argument("--beam-size", type=float, metavar="ARCSEC", help="by default the dish's, or 1 for an array")
    group.add_argument("--dust-optical-depth", type=float, metavar="TAU", help="of dust in front of the gas")
    group.add_argument("--catalogs", metavar="FOLDER", help=_CATALOGS)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "sklearn-astrochem", description="Predict the column densities of interstellar molecules."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    summaries = {
        "report": "write an HTML page with a search plan, a test of the forecasts and checks of the table",
        "plan": "rank undetected molecules by the chance that an observation finds them",
        "predict": "predict molecules, with error bars",
        "explain": "find similar molecules predicted to be more or less abundant",
        "check": "show how a table is read, and its problems; the exit status is 1 if a fit would fail",
        "limits": "give the 3-sigma upper limits that an observation sets, for labels and names",
        "download": "fetch line lists from CDMS and JPL, which are then used by default",
        "fill": "give every molecule in every source of a sample, as measured, limited or predicted",
        "where": "rank the atlas's sources and the receivers for one molecule",
    }
    report, plan, predict, explain, check, limits, download, fill, where = (
        commands.add_parser(name, help=words, description=words) for name, words in summaries.items()
    )
    report.add_argument(
        "inventory", metavar="INVENTORY", nargs="?", default="tmc1", help=f"{_INVENTORY} (default: tmc1)"
    )
    for command in (plan, predict, explain, check, fill):
        command.add_argument("inventory", metavar="INVENTORY", help=_INVENTORY)
    download.add_argument("wanted", metavar="TAG", nargs="+", help="such as 51501, or a molecule's label or name")
    download.set_defaults(add_molecules=None)
    for command in (predict, limits):
        command.add_argument("molecules", metavar="MOLECULE", nargs="*", help=_MOLECULE)
        command.add_argument("--candidates", metavar="FILE", help=_CANDIDATES)
    _add_observation(limits)
    for command in (explain, where):
        command.add_argument("molecule", metavar="MOLECULE", nargs="?", help=_MOLECULE)
    where.add_argument(
        "--candidates", metavar="FILE", help="a table of the one molecule, with A, B, C and mu_a to mu_c"
    )
    where.add_argument("--catalogs", metavar="FOLDER", help=_CATALOGS)
    where.add_argument("--hours", type=float, help="the time on the sky (default: 10 for an array, 50 for a dish)")
    for command in (report, plan):
        command.add_argument("--candidates", metavar="FILE", help=f"{_CANDIDATES} (default: the catalogue and more)")
        _add_observation(command)
    for command in (predict, explain, limits, where):
        for flag, words in [("--label", "labels or names: CO is carbon monoxide"), ("--smiles", "CO is methanol")]:
            command.add_argument(flag, metavar="MOLECULE", nargs="+", action="extend", default=[], help=words)
    fill.add_argument("--candidates", metavar="FILE", help=f"{_CANDIDATES} (default: the inventory's molecules)")
    for command in (report, fill):
        command.add_argument("--ratio-to", metavar="MOLECULE", help="the reference of a sample's ratios, such as CH3OH")
    report.add_argument(
        "--beside",
        metavar="NAME",
        action="append",
        default=[],
        help="an atlas source to set beside a sample; may be repeated",
    )
    for command in (report, plan, predict, explain):
        command.add_argument("--environment", metavar="NAME", help="one of the inventory's environments")
    for command in (report, plan, predict):
        command.add_argument("--source", metavar="NAME", action="append", help="one of its sources; may be repeated")
    explain.add_argument("--source", metavar="NAME", help="one of the inventory's sources")
    for command in (report, plan, predict, explain, fill):
        command.add_argument("--kind", help="of source, such as 'cold core' or 'hot corino' (default: inferred)")
    predict.add_argument("--threshold", type=float, metavar="LOG_N", help="also give the chance of exceeding this")
    report.add_argument("-o", "--output", metavar="FILE", default="report.html", help="default: report.html")
    for command in (predict, where, fill):
        command.add_argument("-o", "--output", metavar="FILE", help="write CSV here, and not to standard output")
    for command in (plan, limits):
        command.add_argument("-o", "--output", metavar="FILE", help="a .csv, .ecsv or .tex file; or standard output")
    for command in (report, plan, predict, explain, check, limits, where, fill):
        command.add_argument("--add-molecules", metavar="FILE", help="CSV with label and smiles, for the catalogue")
    plan.add_argument(
        "--top", type=_count, metavar="N", help="rows to give (default: all, but 20 of each list in LaTeX or on screen)"
    )
    for command in (report, plan, predict, explain, check, fill):
        reading = command.add_argument_group("reading your own table")
        reading.add_argument(
            "--columns", metavar="NAME=HEADER", type=_column, action="append", help="such as t_rot=Tex; may be repeated"
        )
        reading.add_argument(
            "--names", metavar="A,B,C", type=lambda text: text.split(","), help="headers for a table with none"
        )
        reading.add_argument("--sheet", metavar="NAME", help="one of several tables in a file")
        reading.add_argument("--scale", choices=["linear", "log"], help="that of the column densities")
        reading.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark")
        reading.add_argument("--parentheses", choices=["exponent", "error"], help="what the brackets in 1.2(13) hold")
        reading.add_argument("--ignore", metavar="HEADER", action="append", default=[], help="a column of no bearing")
        reading.add_argument("--reference", metavar="N", type=_reference, help="for abundances: in cm^-2, or a header")
        reading.add_argument("--wide", choices=["source", "environment"], help="what a wide table has a column for")
        reading.add_argument("--parts", choices=["sum", "keep"], default="sum", help="of spin states and conformers")
        if command is not check:
            reading.add_argument(
                "--on-mismatch",
                choices=["raise", "keep"],
                default="raise",
                help="when a label contradicts its structure",
            )
    return parser
