"""What other sources hold: their column densities, and the catalogue's record of detections."""

import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import quote
from sklearn_astrochem.atlas.identity import kind_named, source_named
from sklearn_astrochem.catalogue.entries import DEEP_SURVEYS, TMC1, Catalogue, Entry
from sklearn_astrochem.datasets.loaders import load_tmc1
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.spectra.tags import tagged
from sklearn_astrochem.table.checked import read_table, text_column
from sklearn_astrochem.table.columns import ERROR, TARGET
from sklearn_astrochem.table.dataset import as_dataset
from sklearn_astrochem.table.inventory import Inventory
from sklearn_astrochem.table.limits import NAMES, UPPER
from sklearn_astrochem.table.target import read_target, refuse_limit_column, with_limits

PATH = Path(__file__).with_name("atlas.csv")
PAPERS_PATH = PATH.with_name("atlas_papers.csv")
MAX_ROWS = 5_000
_MAIN_POSITION = "main"
_OPTIONAL = ("t_rot", "line_width", "source_size")
# The record does not tell these kinds apart well enough to say that a molecule is foreign to one of them.
_HOT_KINDS = {"hot core", "hot corino"}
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
    # These are 0 where they are unknown.
    t_rot: float = 0
    line_width: float = 0
    source_size: float = 0
    read_from: str = ""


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
        return pd.DataFrame(self.measurements, columns=Measurement._fields).replace(
            {name: {0: np.nan} for name in _OPTIONAL}
        )

    @property
    def sources(self) -> list[str]:  # noqa: D102
        return list(dict.fromkeys(row.source for row in self.measurements))

    def with_source(self, name: str, X: Any, y: Any, *, kind: str | None = None) -> Self:
        """Return the atlas with an inventory of your own added.

        `kind` may be one of those in ``frame``, such as "cold core", so that it is pooled with its like.
        """
        if source_named(name, self.sources):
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
        kind = kind_named(kind or next(filter(None, text_column(table.frame, "kind")), name))
        conditions = zip(*(table.numbers(column, 0).tolist() for column in _OPTIONAL), strict=True)
        rows = zip(*columns, strict=True)
        added = (Measurement(name, kind, *row, 0, "", *own) for row, own in zip(rows, conditions, strict=True))
        return replace(self, measurements=(*self.measurements, *added))

    def inventory(self, source: str) -> Any:
        """Return one source's rows as a loader does, with ``data`` and ``target``. Any spelling of its name will do."""
        if not (name := source_named(source, self.sources)):
            raise ValueError(f"The atlas has no source {source!r}, only {self.sources}.")
        rows = self.frame[self.frame["source"] == name].dropna(axis=1, how="all").drop(columns=["year", "read_from"])
        if not rows["environment"].any():
            rows = rows.drop(columns="environment")
        else:
            rows["environment"] = rows["environment"].replace("", _MAIN_POSITION)
        described = f"{name}: published column densities, each with its reference. A model transcribed the figures."
        return as_dataset(rows.reset_index(drop=True), described, return_X_y=False)

    def without_molecules(self, molecules: Any) -> Self:
        """Return the atlas as if these molecules, and their isotopologues, had never been seen anywhere."""
        hidden = {one.flat for one in read_molecules(molecules).species}

        def kept(rows: Sequence[Any]) -> tuple[Any, ...]:
            species = read_molecules([row.smiles for row in rows]).per_row()
            return tuple(row for row, one in zip(rows, species, strict=True) if one.flat not in hidden)

        return replace(self, measurements=kept(self.measurements), listings=kept(self.listings))

    def without_rows(self, sources: Collection[str]) -> Self:
        """Return the atlas without some sources' measurements. The record still has their detections."""
        return replace(self, measurements=tuple(row for row in self.measurements if row.source not in sources))

    def detected_in(self, source: str) -> set[Species]:
        """Return the families that one of the sources has shown, by its rows or by the record."""
        rows = [row.smiles for row in self.measurements if row.source == source and row.limit != NAMES[UPPER]]
        recorded = [one.smiles for one in self.listings if source in one.seen_in]
        return {one.flat for one in read_molecules(rows + recorded).species}

    def as_inventory(self) -> Inventory:
        """Return the measurements as a model reads any table."""
        frame = self.frame
        y = with_limits(frame.pop(TARGET), frame.pop("limit"))
        return Inventory.of(read_table(frame.assign(species=frame["smiles"])), y)

    def __hash__(self) -> int:
        return hash((len(self.measurements), len(self.listings)))  # Caches ask often, and compare the rows anyway.

    def __getstate__(self) -> dict[str, str]:
        return {"rows": json.dumps([self.measurements, self.listings])}  # skops would describe each of their fields.

    def __setstate__(self, state: dict[str, str]) -> None:
        measurements, listings = json.loads(state["rows"])
        vars(self).update(
            measurements=tuple(Measurement(*row) for row in measurements),
            listings=tuple(
                Listing(smiles, year, tuple(places), tuple(tags)) for smiles, year, places, tags in listings
            ),
        )

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # Nothing in it can change, and scikit-learn copies parameters for every fold.

    def __repr__(self) -> str:
        known = sum(one.year > 0 for one in self.listings)
        return f"<Atlas of {len(self.measurements)} rows in {len(self.sources)} sources, and {known} known molecules>"


def load_atlas(
    exclude: Iterable[str] = (), until: int | None = None, *, catalogue: pd.DataFrame | None = None
) -> Atlas:
    """Load the published inventories of 49 sources, with the catalogue's record of detections.

    A model transcribed the figures and assigned the structures, which are checked against each formula
    and charge. Each row keeps its reference.

    Parameters
    ----------
    exclude : list of str, default=()
        Sources to hide. A molecule known only from them is hidden too.
    until : int, optional
        Hide later papers, later detections and later entries of CDMS; also those of JPL, which have no date.
    catalogue : DataFrame, optional
        From `load_catalogue`, if you have added rows.

    Examples
    --------
    >>> "TMC-1" in load_atlas(exclude=["TMC-1"], until=2020).sources
    False
    """
    names = list(dict.fromkeys(row.source for row in _published()))
    excluded = [exclude] if isinstance(exclude, str) else list(exclude)
    if unknown := [name for name in excluded if not source_named(name, names)]:
        raise ValueError(f"Cannot exclude {unknown}: the atlas's sources are {names}.")
    if until is not None and not (isinstance(until, int | np.integer) and until > 1900):
        raise ValueError(f"until must be a year, such as 2020, not {until!r}.")
    hidden, last = {source_named(name, names) for name in excluded}, until or np.inf
    rows = tuple(row for row in _published() if row.source not in hidden and row.year <= last)
    listings = (_listing(entry, hidden, until) for entry in Catalogue.of(catalogue).entries.values())
    return Atlas(rows, tuple(filter(None, listings)))


def as_atlas(prior: Any) -> Atlas:
    """Return the atlas that the parameter `prior` stands for."""
    if isinstance(prior, Atlas):
        return prior
    if prior is None:
        return Atlas((), ())
    if isinstance(prior, str) and prior == "atlas":
        return _whole_atlas()
    raise ValueError(f"prior must be 'atlas', None, or what load_atlas returns, not {quote(prior)}.")


@cache
def _whole_atlas() -> Atlas:
    return load_atlas()


def _listing(entry: Entry, hidden: set[str], until: int | None) -> Listing | None:
    seen_in = tuple(place for place in entry.seen_in if place not in hidden)
    tags = tuple(
        tag for tag in entry.tags if until is None or (int(tag) in tagged() and tagged()[int(tag)].year <= until)
    )
    if entry.year and entry.year <= (until or np.inf) and (seen_in or not entry.seen_in):
        return Listing(entry.smiles, entry.year, seen_in, tags)
    # A hidden detection must leave no trace, and the catalogue does not say since when a molecule has been sought.
    return Listing(entry.smiles, 0, (), tags) if tags or not (entry.year or until) else None


@cache
def _published() -> tuple[Measurement, ...]:
    tmc1 = load_tmc1(limits=True).frame.assign(source=TMC1, kind=DEEP_SURVEYS[TMC1], read_from="second-hand")
    tmc1["year"] = tmc1["reference"].str.extract(r"((?:19|20)\d\d)")[0].fillna(_LATEST).astype(int)
    rows = pd.concat([pd.read_csv(PATH), tmc1], ignore_index=True)
    # A paper gives one source size, or a range whose middle is taken.
    papers = pd.read_csv(PAPERS_PATH, dtype=str).set_index(["source", "reference"])
    sizes = papers["source_size"].str.split("-", expand=True).astype(float).mean(axis=1)
    rows = rows.join(sizes.rename("source_size"), on=["source", "reference"])
    rows = rows.fillna({"environment": "", "limit": "none", ERROR: 0} | dict.fromkeys(_OPTIONAL, 0))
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
        self._kinds = {
            species: frozenset(DEEP_SURVEYS.get(place, place) for place in places)
            for species, places in self.places.items()
        }

    def year(self, species: Species) -> int:
        """Return the year of the first detection, or 0."""
        return listing.year if (listing := self.listings.get(species.flat)) else 0

    def tags(self, species: Species) -> tuple[str, ...]:
        """Return a molecule's CDMS and JPL tags."""
        return listing.tags if (listing := self.listings.get(species.flat)) else ()

    def seen_in(self, species: Species) -> set[str]:
        """Return the kinds of source, and the deep surveys, that have shown a molecule."""
        return self.places.get(species.flat, set())

    def kinds(self, species: Species) -> frozenset[str]:
        """Return the kinds of source that have shown a molecule."""
        return self._kinds.get(species.flat, frozenset())

    @staticmethod
    def is_native(known_in: frozenset[str], kind: str) -> bool:
        """Whether a molecule that is known in some kinds of source is known in one."""
        return bool(known_in & (_HOT_KINDS if kind in _HOT_KINDS else {kind}))

    def has_spectrum(self, species: Species) -> bool:
        """Whether a molecule is in CDMS or JPL, or has been identified in space, which takes a spectrum too."""
        return bool(self.tags(species) or self.seen_in(species))

    def identifiable(self) -> list[Species]:
        """Return the listed families that have a spectrum."""
        return [one for one in self.listings if self.has_spectrum(one)]


@lru_cache(maxsize=8)
def record_of(atlas: Atlas) -> Record:
    """Index an atlas's detections, once a process."""
    return Record(atlas)
