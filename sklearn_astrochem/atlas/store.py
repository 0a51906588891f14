"""What other sources hold: their column densities, and the catalogue's record of detections."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sklearn_astrochem.catalogue.entries import DEEP_SURVEYS, TMC1, Catalogue, Entry
from sklearn_astrochem.datasets.loaders import load_tmc1
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.table.checked import read_table, text_column
from sklearn_astrochem.table.columns import ERROR
from sklearn_astrochem.table.limits import NAMES, UPPER
from sklearn_astrochem.table.sites import place_key
from sklearn_astrochem.table.target import read_target, refuse_limit_column

PATH = Path(__file__).with_name("atlas.csv")
MAX_ROWS = 5_000
# The year of a row whose reference gives none.
_LATEST = 2026


class Measurement(NamedTuple):
    """One row of the atlas."""

    source: str
    kind: str
    environment: str
    smiles: str
    log_column_density: float
    log_column_density_error: float
    limit: str
    year: int
    reference: str


class Listing(NamedTuple):
    """What the catalogue records of one molecule. The year is 0 if it has not been detected."""

    smiles: str
    year: int
    seen_in: tuple[str, ...]
    tags: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Atlas:
    """Other sources' inventories, and where each molecule is known. Get one from `load_atlas`.

    Attributes
    ----------
    frame : DataFrame
        The measurements, with their ``source``, its ``kind``, and the ``year`` and ``reference`` of each.
    sources : list of str
        The sources' names.

    Examples
    --------
    >>> mine = pd.DataFrame({"smiles": ["CO", "CC#N"]})
    >>> load_atlas().with_source("My core", mine, [17.2, 15.1], kind="hot core").sources[-1]
    'My core'
    """

    measurements: tuple[Measurement, ...]
    listings: tuple[Listing, ...]

    @property
    def frame(self) -> pd.DataFrame:  # noqa: D102
        return pd.DataFrame(self.measurements, columns=Measurement._fields)

    @property
    def sources(self) -> list[str]:  # noqa: D102
        return list(dict.fromkeys(row.source for row in self.measurements))

    def with_source(self, name: str, X: Any, y: Any, *, kind: str | None = None) -> Self:
        """Return the atlas with an inventory of your own added.

        `kind` may be one of those in ``frame``, such as "cold core", so that it is pooled with its like.
        """
        if place_key(name) in map(place_key, self.sources):
            raise ValueError(f"The atlas already has {name!r}. To replace it, load the atlas with exclude=[{name!r}].")
        table = read_table(X)
        if len(set(text_column(table.frame, "source"))) > 1:
            raise ValueError("The table has several sources; add them one at a time.")
        if len(self.measurements) + len(table) > MAX_ROWS:
            raise ValueError(f"The atlas would have more than the limit of {MAX_ROWS} rows.")
        if table.numbers("vibrational_state", 0).any():
            raise ValueError("The atlas holds ground states only; leave the vibrationally excited rows out.")
        values, sides = read_target(y, len(table))
        refuse_limit_column(X, y)
        columns = (
            text_column(table.frame, "environment"),
            table.smiles(),
            values.tolist(),
            table.numbers(ERROR, 0).tolist(),
            [NAMES[side] for side in sides],
        )
        added = (Measurement(name, kind or name, *row, 0, "") for row in zip(*columns, strict=True))
        return replace(self, measurements=(*self.measurements, *added))

    def without_molecules(self, molecules: Any) -> Self:
        """Return the atlas as if these molecules, and their isotopologues, had never been seen anywhere."""
        hidden = {one.flat for one in read_molecules(molecules).species}

        def kept(rows: Sequence[Any]) -> tuple[Any, ...]:
            species = read_molecules([row.smiles for row in rows]).per_row()
            return tuple(row for row, one in zip(rows, species, strict=True) if one.flat not in hidden)

        return replace(self, measurements=kept(self.measurements), listings=kept(self.listings))

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # Nothing in it can change, and scikit-learn copies parameters for every fold.

    def __repr__(self) -> str:
        known = sum(one.year > 0 for one in self.listings)
        return f"<Atlas of {len(self.measurements)} rows in {len(self.sources)} sources, and {known} known molecules>"


def load_atlas(
    exclude: Iterable[str] = (), until: int | None = None, *, catalogue: pd.DataFrame | None = None
) -> Atlas:
    """Load the published inventories of 15 sources, with the catalogue's record of detections.

    A model transcribed the figures and assigned the structures, which are checked against each formula
    and charge. Each row keeps its reference.

    Parameters
    ----------
    exclude : list of str, default=()
        Sources to hide. A molecule known only from them is hidden too.
    until : int, optional
        Hide later papers, molecules first detected later, and all catalogue tags, which have no date.
    catalogue : DataFrame, optional
        From `load_catalogue`, if you have added rows.

    Examples
    --------
    >>> "TMC-1" in load_atlas(exclude=["TMC-1"], until=2020).sources
    False
    """
    names = {place_key(name): name for name in dict.fromkeys(row.source for row in _published())}
    excluded = [exclude] if isinstance(exclude, str) else list(exclude)
    if unknown := [name for name in excluded if place_key(name) not in names]:
        raise ValueError(f"Cannot exclude {unknown}: the atlas's sources are {list(names.values())}.")
    if until is not None and not (isinstance(until, int | np.integer) and until > 1900):
        raise ValueError(f"until must be a year, such as 2020, not {until!r}.")
    hidden, last = {names[place_key(name)] for name in excluded}, until or np.inf
    rows = tuple(row for row in _published() if row.source not in hidden and row.year <= last)
    listings = (_listing(entry, hidden, until) for entry in Catalogue.of(catalogue).entries.values())
    return Atlas(rows, tuple(filter(None, listings)))


def _listing(entry: Entry, hidden: set[str], until: int | None) -> Listing | None:
    seen_in = tuple(place for place in entry.seen_in if place not in hidden)
    # A hidden detection must leave no trace, not even a row for a molecule that is merely sought.
    if entry.year and ((entry.seen_in and not seen_in) or entry.year > (until or np.inf)):
        return None
    return Listing(entry.smiles, entry.year or 0, seen_in, () if until else entry.tags)


@cache
def _published() -> tuple[Measurement, ...]:
    tmc1 = load_tmc1(limits=True).frame.assign(source=TMC1, kind=DEEP_SURVEYS[TMC1], environment="")
    tmc1["year"] = tmc1["reference"].str.extract(r"((?:19|20)\d\d)")[0].fillna(_LATEST).astype(int)
    others = pd.read_csv(PATH, keep_default_na=False).replace({"limit": {"": "none"}})
    rows = pd.concat([others, tmc1])
    rows[ERROR] = pd.to_numeric(rows[ERROR], errors="coerce").fillna(0)
    return tuple(Measurement(*row) for row in rows[list(Measurement._fields)].to_numpy().tolist())


class Record:
    """An atlas's detections by molecule, whatever its isotopes or stereochemistry."""

    def __init__(self, atlas: Atlas) -> None:
        self.listings: dict[Species, Listing] = {}
        listed = read_molecules([one.smiles for one in atlas.listings]).per_row()
        for species, listing in sorted(zip(listed, atlas.listings, strict=True), key=lambda pair: pair[1].year):
            self.listings[species.flat] = listing
        self.places = {species: set(listing.seen_in) for species, listing in self.listings.items() if listing.year}
        measured = read_molecules([row.smiles for row in atlas.measurements]).per_row()
        for species, row in zip(measured, atlas.measurements, strict=True):
            if row.limit != NAMES[UPPER]:
                self.places.setdefault(species.flat, set()).add(row.source if row.source in DEEP_SURVEYS else row.kind)

    def year(self, species: Species) -> int:
        """Return the year of the first detection, or 0."""
        return listing.year if (listing := self.listings.get(species.flat)) else 0

    def tags(self, species: Species) -> tuple[str, ...]:
        """Return a molecule's CDMS and JPL tags."""
        return listing.tags if (listing := self.listings.get(species.flat)) else ()

    def seen_in(self, species: Species) -> set[str]:
        """Return the kinds of source, and the deep surveys, that have shown a molecule."""
        return self.places.get(species.flat, set())
