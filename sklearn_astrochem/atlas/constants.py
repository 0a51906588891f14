"""The numbers that are fitted to the atlas, as ``python -m sklearn_astrochem.atlas`` writes them."""

import json
from pathlib import Path
from typing import NamedTuple

PATH = Path(__file__).with_name("constants.json")


class Constants(NamedTuple):
    """In dex, but for `completeness`."""

    sizes: dict[str, float]  # of each term
    level: float  # the log column of a typical detection
    centres: dict[str, float]  # its trends
    slopes: dict[str, float]  # of those trends in all sources together, for a model that is given no atlas
    offset: float  # how far a survey's limit lies above the faint quantile of its detections
    softness: float  # how far a molecule's own limit scatters about that
    completeness: float  # the chance that a deep survey reports a molecule that is well above its limit
    margin: float  # how far above the limit that its noise gives a real survey's detections begin


def load_constants() -> Constants:
    """Read the shipped file."""
    return Constants(**json.loads(PATH.read_text(encoding="utf-8")))
