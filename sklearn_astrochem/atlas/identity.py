"""Which atlas source a name stands for, and which a table's figures were copied from."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sklearn_astrochem.atlas.assumptions import KINDS
from sklearn_astrochem.catalogue.entries import split_list
from sklearn_astrochem.table.sites import place_key

PATH = Path(__file__).with_name("sources.csv")
# A table is a copy if most of its values agree to their rounding, in dex. With enough rows, some added noise is allowed
# too.
_ROUNDING, _NOISE, _MOST = 0.051, 0.3, 0.75
_LEAST_ROUNDED, _LEAST_NOISY = 3, 6


class PublishedSurvey(NamedTuple):
    """A receiver, the hours that it has spent on a source, and the reference."""

    receiver: str
    hours: float
    reference: str


@lru_cache(maxsize=4096)
def spelling_key(name: str) -> str:
    """Return what is left of a name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", place_key(name))


@cache
def _listed() -> pd.DataFrame:
    return pd.read_csv(PATH, index_col="source").fillna({"aliases": ""})


def is_deep_survey(source: str) -> bool:
    """Whether a source has been searched for every molecule that has a laboratory spectrum."""
    return bool(_listed()["is_deep_survey"].get(source, False))


def declination_of(source: str) -> float:
    """Return a source's declination to about a degree, which is enough to tell who can see it; or NaN."""
    return float(_listed()["declination"].get(source, np.nan))


def deepest_survey(source: str) -> PublishedSurvey | None:
    """Return the deepest observation that is published for a source, if its time is known."""
    rows = _listed().dropna(subset="hours")
    return PublishedSurvey(*rows.loc[source, ["receiver", "hours", "survey"]]) if source in rows.index else None


def source_named(name: str, sources: Iterable[str]) -> str:
    """Return the source that has this name or alias, or an empty string."""
    key, aliases = spelling_key(name), _listed()["aliases"]
    return next((one for one in sources if key in map(spelling_key, [one, *split_list(aliases.get(one, ""))])), "")


def kind_named(name: str, kinds: Iterable[str] = ()) -> str:
    """Return the usual spelling of a kind of source, or the name itself if that kind is new."""
    spellings = {one: one for one in kinds} | {one: kind for kind in KINDS for one in (kind, *KINDS[kind].aliases)}
    return next((kind for one, kind in spellings.items() if spelling_key(one) == spelling_key(name)), name)


def copied_sources(published: pd.DataFrame, own: pd.DataFrame) -> list[str]:
    """Name the atlas sources of which most of a table is a copy. Both frames have ``species`` and ``value``."""
    pairs = own.drop_duplicates("species").merge(published, on="species", suffixes=("", "_published"))
    pairs["shift"] = pairs["value"] - pairs["value_published"]
    found, half = [], own["species"].nunique() / 2
    for (source, _), shifts in pairs.groupby(["source", "environment"])["shift"]:
        if len(shifts) > half and len(shifts) >= _LEAST_ROUNDED:
            # Abundances differ from the columns by a constant.
            apart, scaled_apart = (np.quantile(np.abs(shifts - centre), _MOST) for centre in (0, shifts.median()))
            if apart <= _ROUNDING or (len(shifts) >= _LEAST_NOISY and (apart <= _NOISE or scaled_apart <= _ROUNDING)):
                found.append(source)
    return list(dict.fromkeys(found))
