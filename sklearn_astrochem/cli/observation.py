"""The observation that a command is given."""

import re
from argparse import Namespace
from typing import Any

_NUMBER = r"\d*\.?\d+(?:[eE][-+]?\d+)?"
_KELVINS = {"k": 1, "mk": 1e-3, "uk": 1e-6, "µk": 1e-6, "μk": 1e-6}


def planning_options(args: Namespace) -> dict[str, Any]:
    """Return the arguments that `plan_search` and `make_report` share."""
    observation = {name: getattr(args, name) for name in ("telescope", "hours", "t_ex", "line_width", "source_size")}
    observation |= {"band": args.band and _band(" ".join(args.band)), "rms": args.rms and _noise(args.rms)}
    shared = {name: getattr(args, name) for name in ("environment", "source", "catalogs", "catalogue")}
    return {"observation": observation, **shared}


def _band(text: str) -> tuple[float, float]:
    if not (found := re.fullmatch(rf"(?P<low>{_NUMBER})[-–:, ]+(?P<high>{_NUMBER}) ?(GHz)?", text, re.IGNORECASE)):
        raise ValueError(f"--band takes two frequencies in GHz, such as 31 50, not {text!r}.")
    return float(found["low"]), float(found["high"])


def _noise(text: str) -> float:
    found = re.fullmatch(rf"(?P<value>{_NUMBER}) ?(?P<unit>\w*)", text)
    # A bare number could mean K or mK, which is a factor of a million in time.
    if not (found and found["unit"].lower() in _KELVINS):
        raise ValueError(f"--rms takes a number with its unit, such as 0.1mK or 0.0001K, not {text!r}.")
    return float(found["value"]) * _KELVINS[found["unit"].lower()]
