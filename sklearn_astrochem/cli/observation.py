"""The observation that a command is given."""

import re
from argparse import Namespace
from typing import Any

from sklearn_astrochem.io.candidates import read_constants

_NUMBER = r"\d*\.?\d+(?:[eE][-+]?\d+)?"
_OPTIONS = "telescope hours rms t_ex line_width channel_width source_size beam_size dust_optical_depth".split()


def observation_options(args: Namespace) -> dict[str, Any]:
    """Return the arguments of an Observation that were given, and the ``telescope``."""
    given = {name: getattr(args, name) for name in _OPTIONS} | {"band": args.band and _windows(" ".join(args.band))}
    return {name: value for name, value in given.items() if value is not None}


def line_options(args: Namespace) -> dict[str, Any]:
    """Return the arguments that say where lines come from."""
    supplied = read_constants(args.candidates, catalogue=args.catalogue) if args.candidates else None
    return {"catalogs": args.catalogs, "supplied": supplied, "catalogue": args.catalogue}


def planning_options(args: Namespace) -> dict[str, Any]:
    """Return the arguments that `plan_search` and `make_report` share."""
    places = {"environment": args.environment, "source": args.source}
    return {"observation": observation_options(args), **places, **line_options(args)}


def _windows(text: str) -> list[tuple[float, float]]:
    if not re.fullmatch(rf"(?:{_NUMBER}[-–:, ]+{_NUMBER}(?: ?GHz)?(?:[,; ]+|$))+", text, re.IGNORECASE):
        raise ValueError(f"--band takes two frequencies in GHz for each window, such as 31 50, not {text!r}.")
    edges = [float(edge) for edge in re.findall(_NUMBER, text)]
    return list(zip(edges[::2], edges[1::2], strict=True))
