"""The species of CDMS and JPL by tag, with their partition functions."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array
from sklearn_astrochem.catalogue import resolve_labels
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.molecules import Species, read_molecules

PATH = Path(__file__).with_name("tags.csv")
CDMS, JPL = "CDMS", "JPL"
_JPL_TEMPERATURES = [300, 225, 150, 75, 37.5, 18.75, 9.375]


class Tagged(NamedTuple):
    """One entry of a catalogue. `smiles` is empty if its label is not understood."""

    label: str
    smiles: str
    is_excited: bool
    year: float  # of its latest version; infinite for JPL's, which have no date
    temperatures: Array
    partition: Array


def catalogue_of(tag: int) -> str:
    """Name the catalogue that a tag belongs to: CDMS numbers its species of each mass from 501."""
    return CDMS if tag % 1000 > 500 else JPL


@cache
def tagged() -> dict[int, Tagged]:
    """Return the entries of both catalogues."""
    table = pd.read_csv(PATH, index_col="tag").fillna({"smiles": "", "year": np.inf})
    logs = table.filter(regex=r"^\d")
    temperatures = logs.columns.to_numpy(float)
    rows = zip(table[["label", "smiles", "is_excited", "year"]].itertuples(), logs.to_numpy(), strict=True)
    return {
        tag: Tagged(label, smiles, bool(is_excited), year, temperatures[~np.isnan(row)], 10 ** row[~np.isnan(row)])
        for (tag, label, smiles, is_excited, year), row in rows
    }


def ground_state_tags(species: Species) -> list[int]:
    """Return the tags of a species' ground state, those of CDMS first."""
    return _tags_by_species().get(species, [])


@cache
def _tags_by_species() -> dict[Species, list[int]]:
    entries = {tag: one.smiles for tag, one in tagged().items() if one.smiles and not one.is_excited}
    found: dict[Species, list[int]] = {}
    for tag, species in zip(entries, read_molecules(list(entries.values())).per_row(), strict=True):
        found.setdefault(species, []).append(tag)
    return found


def tags_from_astroquery() -> pd.DataFrame:
    """Build the shipped table from the catalogues' own directories, of which astroquery holds copies."""
    folder = Path(find_spec("astroquery").origin).parent / "linelists"  # type: ignore[union-attr, arg-type]
    cdms = pd.read_csv(folder / "cdms/data/partfunc.cat", sep="|", skipinitialspace=True).rename(columns=str.strip)
    cdms = cdms.rename(columns=lambda name: float(found[1]) if (found := re.match(r"lg\(Q\((.*)\)\)", name)) else name)
    names = ["tag", "molecule", "lines", *map(float, _JPL_TEMPERATURES)]
    jpl = pd.read_fwf(folder / "jplspec/data/catdir.cat", widths=[6, 14, 6, *[7] * 7], names=names)
    both = pd.concat([cdms, jpl]).set_index("tag")
    labels = both["molecule"].str.strip()
    resolved = resolve_labels(labels, errors="nan")
    listed = {int(tag): entry.smiles for entry in Catalogue.of().entries.values() for tag in entry.tags}
    smiles = resolved["smiles"].fillna(both.index.to_series().map(listed))
    logs = both[sorted(name for name in both if isinstance(name, float))].apply(pd.to_numeric, errors="coerce")
    # A label that is not understood may name an excited state.
    is_excited = (resolved["vibrational_state"] > 0) | (
        resolved["smiles"].isna() & labels.str.contains("v(?!t? ?= ?0)")
    )
    entries = pd.read_csv(folder / "cdms/data/catdir.cat", sep="|", skipinitialspace=True).rename(columns=str.strip)
    years = entries.set_index("tag")["Date of entry"].str.extract(r"(\d{4})")[0].astype(float).reindex(both.index)
    described = {"label": labels, "smiles": smiles, "is_excited": is_excited.astype(int), "year": years}
    return pd.concat([pd.DataFrame(described), logs], axis=1)
