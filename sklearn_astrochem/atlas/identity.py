"""Which atlas source a name stands for, and which a table's figures were copied from."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem.atlas.assumptions import KINDS
from sklearn_astrochem.catalogue.entries import split_list
from sklearn_astrochem.table.sites import place_key

PATH = Path(__file__).with_name("sources.csv")
# A table is a copy if most of its values agree to their rounding, in dex. With enough rows, some added noise is allowed
# too: under another name, only less than two independent surveys differ by.
_ROUNDING, _NOISE, _SLIGHT_NOISE, _MOST = 0.051, 0.3, 0.15, 0.75
_LEAST_ROUNDED, _LEAST_NOISY, _LEAST_EXACT, _LEAST_SLIGHTLY_NOISY = 3, 6, 10, 20
# It holds a copy, whatever else it has, if this share of the species in common agree to within so many dex.
_COPIED_SHARE, _IDENTICAL, _LEAST_IDENTICAL = 0.3, 0.003, 4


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


def rows_by_source(names: NDArray[np.object_], sources: Iterable[str]) -> dict[str, NDArray[np.intp]]:
    """Group rows by which of some sources each names. Those that name none come under an empty string."""
    sources, (codes, distinct) = list(sources), pd.factorize(names)
    named = np.array([name and source_named(name, sources) for name in distinct], object)[codes]
    return {source: np.flatnonzero(named == source) for source in dict.fromkeys(named)}


def kind_named(name: str, kinds: Iterable[str] = ()) -> str:
    """Return the usual spelling of a kind of source, or the name itself if that kind is new."""
    spellings = {one: one for one in kinds} | {one: kind for kind in KINDS for one in (kind, *KINDS[kind].aliases)}
    return next((kind for one, kind in spellings.items() if spelling_key(one) == spelling_key(name)), name)


def copied_sources(published: pd.DataFrame, own: pd.DataFrame, *, is_named: bool) -> list[str]:
    """Name the atlas sources of which one of a table's sources is a copy, or holds one.

    Both frames have ``source``, ``species`` and ``value``, and the atlas's has ``environment``. A source that
    has a name of its own counts as a copy only on many rows that agree closely.
    """
    return list(dict.fromkeys([*_copied_whole(published, own, is_named), *_copied_in_part(published, own, is_named)]))


def _copied_in_part(published: pd.DataFrame, own: pd.DataFrame, is_named: bool) -> list[str]:
    """Find very figures of the atlas among a source's, which may be several sources that have lost their names."""
    pairs = own.drop_duplicates().merge(published, on="species", suffixes=("", "_published"))
    is_same = (pairs["value"] - pairs["value_published"]).abs() <= _IDENTICAL
    by_species = is_same.groupby([pairs["source_published"], pairs["source"], pairs["species"]]).any()
    found = by_species.groupby(level=[0, 1]).agg(["sum", "mean"])
    is_copy = (found["sum"] >= (_LEAST_EXACT if is_named else _LEAST_IDENTICAL)) & (found["mean"] >= _COPIED_SHARE)
    return found[is_copy].index.unique(0).tolist()


def _copied_whole(published: pd.DataFrame, own: pd.DataFrame, is_named: bool) -> list[str]:
    """Find the sources that give most of a source's values, perhaps rounded, shifted, rescaled or with noise."""
    own = own.drop_duplicates(["source", "species"])
    pairs = own.assign(count=own.groupby("source")["value"].transform("size"))
    pairs = pairs.merge(
        published.drop_duplicates(["source", "environment", "species"]), on="species", suffixes=("", "_published")
    )
    group = pairs.groupby(["source", "source_published", "environment"]).ngroup()
    size = group.groupby(group).transform("size")
    is_compared = (size > pairs["count"] / 2) & (size >= _LEAST_ROUNDED)
    pairs, group, size = pairs[is_compared], group[is_compared], size[is_compared]

    def each(values: pd.Series, statistic: str, *args: float) -> pd.Series:
        return values.groupby(group).transform(statistic, *args)

    def apart(values: pd.Series) -> pd.Series:
        return each((values - pairs["value_published"]).abs(), "quantile", _MOST)

    # Abundances differ from the columns by a constant, and a standardised target by a factor as well.
    ours, theirs = pairs["value"], pairs["value_published"]
    shifted = ours - each(ours - theirs, "median")
    is_kept = pd.Series(True, pairs.index)
    for _ in range(2):  # The second round leaves out the rows that fit worst, which a later paper may have revised.
        own_kept, their_kept = ours.where(is_kept), theirs.where(is_kept)
        rescaled = (ours - each(own_kept, "mean")) * each(their_kept, "std") / each(own_kept, "std") + each(
            their_kept, "mean"
        )
        is_kept = (rescaled - theirs).abs() <= apart(rescaled)
    is_rounded, is_shifted, is_rescaled = (apart(one) <= _ROUNDING for one in (ours, shifted, rescaled))
    is_copy = (size >= _LEAST_EXACT) & (is_shifted | is_rescaled)
    is_copy |= (size >= _LEAST_SLIGHTLY_NOISY) & (np.minimum(apart(shifted), apart(rescaled)) <= _SLIGHT_NOISE)
    if not is_named:
        is_copy |= is_rounded | ((size >= _LEAST_NOISY) & (is_shifted | (apart(ours) <= _NOISE)))
    return pairs["source_published"][is_copy].unique().tolist()
