"""The catalogue's rows, and the indexes by which they are found."""

import os
import re
from collections import defaultdict
from functools import cache, lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from sklearn_astrochem._tables import row_error
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.molecules.labels import Label, LabelError, parse_label, without_markup
from sklearn_astrochem.molecules.spelling import to_smiles

PATH = Path(__file__).with_name("molecules.csv")
TMC1 = "TMC-1"
# These deep surveys are named in the record if no other source of their kind has shown a molecule.
DEEP_SURVEYS = {TMC1: "cold core", "G+0.693-0.027": "Galactic-centre cloud", "IRC+10216": "carbon star"}

_CONTRADICTION = "The catalogue contradicts itself."
_STORED = ["label", "name", "smiles", "other_labels", "year", "seen_in", "tags"]


def load_catalogue(extra: Any = None) -> pd.DataFrame:
    """Load the molecules that are known in space, sought there, or listed by CDMS or JPL.

    The catalogue is model-compiled, and checked against two published lists.

    Parameters
    ----------
    extra : DataFrame or path of a CSV file, optional
        Your own rows, with at least ``label`` and ``smiles``. One with the structure of a bundled row
        changes the cells that it fills. Pass the result as ``catalogue=`` wherever labels are read.

    Returns
    -------
    DataFrame
        The usual ``label``, the common ``name``, ``smiles``, ``other_labels``, the ``year`` of the first detection,
        where it has been ``seen_in``, the ``kinds`` of those sources, ``in_tmc1``, and CDMS and JPL ``tags``.
        Lists are separated by semicolons.

    Examples
    --------
    >>> load_catalogue().set_index("label").loc["HC3N", ["name", "smiles", "year"]].tolist()
    ['cyanoacetylene', 'C#CC#N', np.int64(1971)]
    """
    frame = _read(PATH) if extra is None else _extended(_read(PATH), extra)
    places = frame["seen_in"].map(split_list)
    frame = frame.assign(
        kinds=["; ".join(dict.fromkeys(DEEP_SURVEYS.get(place, place) for place in row)) for row in places],
        in_tmc1=[TMC1 in row for row in places],
    )
    if extra is not None:
        Catalogue.of(frame)
    return frame.assign(year=pd.to_numeric(frame["year"].replace("", None)).astype("Int64"))


def split_list(text: str) -> list[str]:
    """Split a cell that lists several things."""
    return [part.strip() for part in text.split(";") if part.strip()]


class Entry(NamedTuple):
    """One row of the catalogue."""

    species: Species
    smiles: str
    label: str
    name: str
    year: int | None
    seen_in: tuple[str, ...]
    tags: tuple[str, ...]


class _Index(NamedTuple):
    """Entries by `label_key` and by `name_key`."""

    labels: dict[Any, Entry]
    names: dict[Any, Entry]

    def add(self, text: str, entry: Entry) -> str:
        """Index one label or name, or say why it cannot be."""
        try:
            label = None if text.islower() else parse_label(text)
        except LabelError:
            label = None
        if label is None:
            other = self.names.setdefault(name_key(text), entry)
        elif (label.atoms, label.charge) != (entry.species.atoms, entry.species.charge):
            return f"does not have the formula of its structure, {entry.species.formula}"
        else:
            other = self.labels.setdefault(label_key(label, (*label.isomer, *label.states)), entry)
        return "" if other is entry else f"is already the label or name of {other.label}"


class Catalogue:
    """A catalogue's entries by species, formula, label and name."""

    def __init__(self, rows: tuple[tuple[str, ...], ...]) -> None:
        self.entries: dict[Species, Entry] = {}
        self.flat_entries: dict[Species, Entry] = {}
        self.isomers: dict[str, list[Entry]] = defaultdict(list)
        self._index: _Index | None = None
        self._texts: list[tuple[int, str, Entry]] = []
        self.spellings: dict[str, Entry] = {}
        molecules = read_molecules([row[_STORED.index("smiles")] for row in rows])
        problems = []
        for number, (species, row) in enumerate(zip(molecules.per_row(), rows, strict=True)):
            label, name, smiles, others, year, seen_in, tags = row
            first = int(float(year)) if year else None
            entry = Entry(species, smiles, label, name, first, tuple(split_list(seen_in)), tuple(split_list(tags)))
            if species.is_isotopologue or species in self.entries:
                problems.append((number, label, "is an isotopologue, or repeats the structure of another row"))
            self.entries[species] = entry
            # Of an E and a Z form, the one that is known in space stands for both.
            if first or species.flat not in self.flat_entries:
                self.flat_entries[species.flat] = entry
            self.isomers[species.formula].append(entry)
            for text in filter(None, [label, name, *split_list(others)]):
                self.spellings[text] = entry
                self._texts.append((number, text, entry))
        if problems:
            raise row_error(_CONTRADICTION, problems)
        self.elements = {element for species in self.entries for element in species.elements}

    @classmethod
    def of(cls, frame: pd.DataFrame | None = None) -> Catalogue:
        """Index a table from `load_catalogue`, or by default the bundled one."""
        if frame is None:
            return _bundled()
        if not isinstance(frame, pd.DataFrame) or not set(_STORED) <= set(frame):
            raise ValueError("catalogue must be a table from load_catalogue; give your own rows to that as extra=.")
        return _indexed(_rows(frame))

    def find(self, species: Species) -> Entry | None:
        """Return the entry for a species' family. Where either leaves its stereochemistry open, that is ignored."""
        if entry := self.entries.get(species.family):
            return entry
        flat = species.flat
        return self.flat_entries.get(flat) if flat == species.family else self.entries.get(flat)

    def labelled(self, text: str) -> Entry | None:
        """Return the entry of which a plain text such as CCS is a label."""
        runs = ((symbol, len(list(run))) for symbol, run in groupby(text))
        return self.labels.get((frozenset(), "".join(f"{symbol}{n}" if n > 1 else symbol for symbol, n in runs), 0))

    def smiles_of(self, species: Species) -> str:
        """Write a species as SMILES, in the catalogue's Lewis form if it has one."""
        return self.entries[species].smiles if species in self.entries else to_smiles(species)

    @property
    def labels(self) -> dict[Any, Entry]:
        """The entries by `label_key`."""
        return self.read_labels().labels

    @property
    def names(self) -> dict[Any, Entry]:
        """The entries by `name_key`."""
        return self.read_labels().names

    def read_labels(self) -> _Index:
        """Parse all labels and names, once. Structures and exact spellings are found without this."""
        if self._index is None:
            index = _Index({}, {})
            if problems := [
                (row, text, cause) for row, text, entry in self._texts if (cause := index.add(text, entry))
            ]:
                raise row_error(_CONTRADICTION, problems)
            self._index = index
        return self._index


def label_key(label: Label, prefixes: tuple[str, ...] = ()) -> tuple[Any, ...]:
    """Return what all spellings and isotopologues of one label share."""
    return frozenset(prefixes), label.parent_formula, label.charge


def name_key(name: str) -> str:
    """Return what all spellings of one name share."""
    name = without_markup(name).casefold().replace("sulph", "sulf").replace("aluminum", "aluminium")
    return re.sub(r"[\s_()-]", "", name.replace("α", "alpha").replace("β", "beta")).removesuffix("radical")


@cache
def _bundled() -> Catalogue:
    return Catalogue(_rows(_read(PATH)))


@lru_cache(maxsize=4)
def _indexed(rows: tuple[tuple[str, ...], ...]) -> Catalogue:
    catalogue = Catalogue(rows)
    catalogue.read_labels()  # A user's own rows are checked at once.
    return catalogue


def _rows(frame: pd.DataFrame) -> tuple[tuple[str, ...], ...]:
    return tuple(map(tuple, _as_text(frame[_STORED]).to_numpy()))


def _read(path: str | os.PathLike[str]) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False, skipinitialspace=True)


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.astype(object).where(frame.notna(), "").astype(str).apply(lambda column: column.str.strip())


def _extended(frame: pd.DataFrame, extra: Any) -> pd.DataFrame:
    extra = (extra if isinstance(extra, pd.DataFrame) else _read(extra)).rename(
        columns=lambda name: name.strip().lower()
    )
    if not {"label", "smiles"} <= set(extra) or set(extra) - {*_STORED, "kinds", "in_tmc1"}:
        raise ValueError(
            f"Extra rows need the columns label and smiles, and may have any of {_STORED}, separated by commas. "
            f"These have {list(extra.columns)}."
        )
    extra = _as_text(extra.reindex(columns=_STORED))
    extra = extra[(extra != "").any(axis=1)]
    position = {species: row for row, species in enumerate(_bundled().entries)}
    rows = frame.to_dict("records")
    for species, row in zip(read_molecules(extra).per_row(), extra.to_dict("records"), strict=True):
        if species in position:
            old = rows[position[species]]
            row["other_labels"] = "; ".join(
                filter(None, [old["label"], old["name"], old["other_labels"], row["other_labels"]])
            )
            old.update({name: cell for name, cell in row.items() if cell})
        else:
            rows.append(row)
    return pd.DataFrame(rows)
