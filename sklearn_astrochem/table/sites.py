"""Sites. A site is one environment of one source, and so one place at which columns are measured."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import quote, refuse_rows, row_error
from sklearn_astrochem.table.checked import text_column

UNKNOWN = -1
# In place of a name, this asks about a source or an environment that the inventory lacks.
NEW = "(new)"
UNNAMED = "unnamed"
# The column that keeps the name of a source for which NEW has come to stand.
_WRITTEN_SOURCE = "source as written"


@dataclass(frozen=True)
class Sites:
    """The (source, environment) pairs of an inventory, in order of first appearance.

    Letter case does not matter, and a name is empty where the table gives none. `expected` has the
    categories of categorical columns, which a fold keeps even if it has no row of one.
    """

    pairs: list[tuple[str, str]]
    expected: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, frame: pd.DataFrame) -> Sites:
        """Collect the sites of a training table."""
        sources = text_column(frame, "source")
        if any(sources):
            refuse_rows(sources == "", sources, "Some rows name their source, so all must.", "is empty")
        spelling: dict[str, str] = {}
        pairs: dict[tuple[str, str], tuple[str, str]] = {}
        for source, environment in _pairs(frame)[1]:
            first = spelling.setdefault(place_key(source), source)
            pairs.setdefault((first, place_key(environment)), (first, environment))
        categorical = frame.filter(["source", "environment"]).select_dtypes("category")
        expected = [place_key(str(name)) for column in categorical for name in categorical[column].cat.categories]
        return cls(list(pairs.values()), expected)

    @cached_property
    def sources(self) -> list[str]:
        """The distinct sources."""
        return list(dict.fromkeys(source for source, _ in self.pairs))

    @property
    def names(self) -> list[str]:
        """A name for each site, which gives the source only if there are several."""
        if len(self.sources) > 1:
            return [" / ".join(filter(None, pair)) for pair in self.pairs]
        return [environment or source or UNNAMED for source, environment in self.pairs]

    def source_of(self) -> NDArray[np.intp]:
        """Return each site's position among the sources."""
        position = {source: at for at, source in enumerate(self.sources)}
        return np.array([position[source] for source, _ in self.pairs], np.intp)

    def frame(self) -> pd.DataFrame:
        """Return a row for each site, with those of the two columns that the inventory uses."""
        frame = pd.DataFrame(self.pairs, columns=["source", "environment"])
        return frame.loc[:, (frame != "").any()]

    def locate(self, frame: pd.DataFrame, *, required: bool = True) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return each row's site and source. Unless `required`, a row with no environment has site UNKNOWN.

        So has a row of a new environment, and a row of a new source has that source UNKNOWN too.
        """
        codes, pairs = _pairs(frame)
        located, problems = np.zeros((len(pairs), 2), np.intp), []
        for code, (source, environment) in enumerate(pairs):
            try:
                located[code] = self._locate(source, environment, required)
            except LookupError as error:
                name, cause = error.args
                problems += [(int(row), name, cause) for row in np.flatnonzero(codes == code)]
        if problems:
            advice = f"For a new one, write {NEW!r} or set handle_unknown='new'."
            raise row_error(
                f"Cannot place every row among the environments {quote(self.names, 500)}. {advice}", sorted(problems)
            )
        return located[codes, 0], located[codes, 1]

    def select(self, source: str | Sequence[str] | None, environment: str | Sequence[str] | None) -> list[int]:
        """Return the sites with these names, where None stands for all."""
        found: list[int] = []
        for source_name, name in product(_names(source), _names(environment)):
            if name and not any(own for _, own in self.pairs):
                raise ValueError(f"The inventory has no environments, so there is none called {name!r}.")
            try:
                found += self._matches(source_name, name)
            except LookupError as error:
                unknown, cause = error.args
                raise ValueError(
                    f"{unknown!r} {cause}. The inventory's environments are {quote(self.names, 500)}."
                ) from None
        return list(dict.fromkeys(found))

    def _matches(self, source: str, environment: str) -> list[int]:
        matches: Sequence[int] = range(len(self.pairs))
        for part, (kind, name) in enumerate([("source", source), ("environment", environment)]):
            is_used = any(self._by_name[part])
            if kind == "source" and name not in ("", NEW) and not is_used:
                raise LookupError(name, "is not known, since the inventory names no source")
            if name and is_used:
                matches = [site for site in self._by_name[part].get(place_key(name), []) if site in matches]
                if not matches:
                    known = f", which are {quote(self.sources, 500)}" if kind == "source" else ""
                    raise LookupError(name, f"is not one of the known {kind}s{known}")
        return list(matches)

    @cached_property
    def _by_name(self) -> list[dict[str, list[int]]]:
        """The sites of each source, and those of each environment."""
        found: list[dict[str, list[int]]] = [{}, {}]
        for site, pair in enumerate(self.pairs):
            for sites, name in zip(found, pair, strict=True):
                sites.setdefault(place_key(name), []).append(site)
        return found

    def _is_new(self, name: str, known: list[str]) -> bool:
        is_allowed = name == NEW or place_key(name) in self.expected
        return is_allowed and any(known) and place_key(name) not in map(place_key, known)

    def with_new_places(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return a table in which NEW stands for each source or environment that the inventory lacks."""
        named = [place_key(name) for pair in _pairs(frame)[1] for name in pair if name]
        site, source = replace(self, expected=named).locate(frame, required=False)
        if _WRITTEN_SOURCE not in frame and (source == UNKNOWN).any():
            frame = frame.assign(**{_WRITTEN_SOURCE: text_column(frame, "source")})
        for column, found in [("source", source), ("environment", site)]:
            names = text_column(frame, column)
            if (is_new := (found == UNKNOWN) & (names != "")).any():
                frame = frame.assign(**{column: np.where(is_new, NEW, names)})
        return frame

    def new_sources(self, frame: pd.DataFrame) -> NDArray[np.object_]:
        """Return the name of each row's source if the inventory lacks it, and otherwise an empty string."""
        codes, names = pd.factorize(text_column(frame, _WRITTEN_SOURCE if _WRITTEN_SOURCE in frame else "source"))
        return np.array(["" if place_key(name) in self._by_name[0] else name for name in names], object)[codes]

    def _locate(self, source: str, environment: str, required: bool) -> tuple[int, int]:
        if self._is_new(source, self.sources):
            return UNKNOWN, UNKNOWN
        if self._is_new(environment, [self.pairs[site][1] for site in self._matches(source, "")]):
            return UNKNOWN, self._locate(source, "", required=False)[1]
        matches = self._matches(source, environment)
        sources = {self.pairs[site][0] for site in matches}
        if len(sources) > 1:
            raise LookupError(source, f"does not say which source is meant, of {sorted(sources)}")
        if len(matches) > 1:
            matches = [site for site in matches if not self.pairs[site][1]] or [UNKNOWN]
        if matches == [UNKNOWN] and required:
            raise LookupError(environment, "does not say which environment is meant")
        return matches[0], self.sources.index(sources.pop())


def _names(given: str | Sequence[str] | None) -> list[str]:
    return [
        " ".join(str(name).split()) for name in ([given or ""] if given is None or isinstance(given, str) else given)
    ]


@lru_cache(maxsize=16_384)
def place_key(name: str) -> str:
    """Return what all spellings of one place share."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def _pairs(frame: pd.DataFrame) -> tuple[NDArray[np.intp], list[tuple[str, str]]]:
    """Return each row's position among the distinct (source, environment) pairs, and those pairs."""
    rows = zip(text_column(frame, "source"), text_column(frame, "environment"), strict=True)
    pairs: dict[tuple[str, str], int] = {}
    return np.array([pairs.setdefault(pair, len(pairs)) for pair in rows], np.intp), list(pairs)
