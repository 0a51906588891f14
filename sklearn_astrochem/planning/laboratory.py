"""A folder of laboratory line lists, and which molecule each is of."""

import os
import re
from pathlib import Path

from sklearn_astrochem._tables import row_error
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.resolving import Resolution, resolve_all
from sklearn_astrochem.molecules import Species

_TAGGED = re.compile(r"c0*(?P<tag>\d{4,6})(?:_(?P<label>.*))?")


def find_catalogs(folder: str | os.PathLike[str], catalogue: Catalogue) -> dict[Species, Path]:
    """Return the ground-state ``.cat`` file of each molecule, by the label, name or CDMS tag in the file's name."""
    paths = sorted(path for path in Path(folder).expanduser().iterdir() if path.suffix.lower() == ".cat")
    if not paths:
        raise ValueError(f"{folder} holds no .cat file.")
    by_tag = {tag: entry.species for entry in catalogue.entries.values() for tag in entry.tags}
    found: dict[Species, Path] = {}
    problems = []
    for number, path in enumerate(paths):
        tagged = _TAGGED.fullmatch(path.stem)
        named = _named(path.stem, catalogue)
        if named and named.vibration:
            continue  # A plan is for the ground state.
        species = named.species if named else by_tag.get(tagged["tag"]) if tagged else None
        if species is None:
            problems.append(
                (number, path.name, "does not name one molecule; call it like HC3N.cat or benzonitrile.cat")
            )
        elif found.setdefault(species, path) != path:
            problems.append((number, path.name, f"is of the same molecule as {found[species].name}; keep one"))
    if problems:
        raise row_error(f"Cannot use every line list in {folder}.", problems)
    return found


def _named(stem: str, catalogue: Catalogue) -> Resolution | None:
    """Resolve a file's name, or else the one molecule among its words, as in gotham_hc5n_hfs."""
    stem = re.sub(r"_v(\d*)_(\d)", r" v\1=\2", re.sub(r"^c\d{4,6}_?", "", stem))
    words = [word for word in stem.split("_") if re.search(r"[A-Z\d]", word) or len(word) > 4]
    whole, *parts = resolve_all([stem, *words], catalogue)
    if isinstance(whole, Resolution):
        return whole
    named = {one.species: one for one in parts if isinstance(one, Resolution)}
    return named.popitem()[1] if len(named) == 1 else None
