"""A user's folder of ``.cat`` files: which molecule each is of, and which cannot be used."""

import os
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.resolving import Resolution, resolve_all
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.properties.lookup import records_for
from sklearn_astrochem.spectra.catfile import read_line_list
from sklearn_astrochem.spectra.linelist import LineList
from sklearn_astrochem.spectra.pickett import first_tag
from sklearn_astrochem.spectra.rigid import rigid_lines
from sklearn_astrochem.spectra.tags import tagged

_TAG = re.compile(r"c?0*(?P<tag>\d{4,6})(?![\dA-Za-z])_?")
_HYPERFINE = re.compile(r"[_ -](?:hfs|hyp\d?)(?![a-z])", re.IGNORECASE)
# Conformers are told apart by the lines that are bright at this temperature, in K.
_COLD = 3


class LineFolder:
    """The files by species. Each is read when first needed, and `unused` gives the cause for each that is not used."""

    def __init__(self, folder: str | os.PathLike[str], catalogue: Catalogue) -> None:
        paths = sorted(path for path in Path(folder).expanduser().iterdir() if path.suffix.lower() == ".cat")
        if not paths:
            raise ValueError(f"{folder} holds no .cat file.")
        self.paths: dict[Species, list[Path]] = defaultdict(list)
        self.unused: dict[str, str] = {}
        self._read: dict[Species, list[LineList]] = {}
        for path in paths:
            if isinstance(found := _identify(path, catalogue), str):
                self.unused[path.name] = found
            else:
                self.paths[found].append(path)

    def lists(self, species: Species) -> list[LineList]:
        """Return a species' lists: those with hyperfine structure first, and of its conformers only one."""
        if species in self.paths and species not in self._read:
            read = {path: lines for path in self.paths[species] if (lines := self._lines_in(path)) is not None}
            conformers = {path: _HYPERFINE.sub("", path.stem) for path in read}
            best = min(read, key=lambda path: _distance(read[path], species) if len(read) > 1 else 0, default=None)
            kept = [path for path in read if best and conformers[path] == conformers[best]]
            self._read[species] = [read[path] for path in sorted(kept, key=lambda path: path.stem == conformers[path])]
            for path in read.keys() - kept:
                self.unused[path.name] = f"is of the same molecule as {kept[0].name}, which is used"
        return self._read.get(species, [])

    def _lines_in(self, path: Path) -> LineList | None:
        try:
            return read_line_list(path)
        except (ValueError, OSError) as error:
            self.unused[path.name] = f"cannot be read ({' '.join(str(error).split())[:300]})"
            return None


def _identify(path: Path, catalogue: Catalogue) -> Species | str:
    """Return the species whose ground state a file holds, by its tag or its name, or else why it cannot be used."""
    in_name = _TAG.match(path.stem)
    named = _named(_HYPERFINE.sub("", path.stem[in_name.end() if in_name else 0 :]), catalogue)
    # Lists made with SPCAT often carry another molecule's tag, so the tag inside counts only for a nameless file.
    entry = tagged().get(int(in_name["tag"]) if in_name else 0 if named else first_tag(path))
    if (entry and entry.is_excited) or (named and named.vibration):
        return "holds an excited state"
    if in_name and entry and entry.smiles:
        return Species.from_smiles(entry.smiles)
    if named:
        return named.species
    hint = f", though its tag is that of {entry.label}" if entry else ""
    return f"does not name one molecule{hint}; call it like HC3N.cat, benzonitrile.cat or c051501.cat"


def _named(stem: str, catalogue: Catalogue) -> Resolution | None:
    """Resolve a file's name, or else the one molecule among its words, as in gotham_hc5n."""
    stem = re.sub(r"_v(\d*)_(\d)", r" v\1=\2", stem)
    words = [word for word in stem.split("_") if re.search(r"[A-Z\d]", word) or len(word) > 4]
    whole, *parts = resolve_all([stem, *words], catalogue)
    if isinstance(whole, Resolution):
        return whole
    named = {one.species: one for one in parts if isinstance(one, Resolution)}
    return named.popitem()[1] if len(named) == 1 else None


def _distance(lines: LineList, species: Species) -> float:
    """Say how far a list's lines lie from the bright ones of the conformer that we take to be observed."""
    ours = rigid_lines(records_for([species])[0], True, 10 * _COLD).within(*lines.reach)
    weights = ours.g_upper * ours.einstein_a * np.exp(-ours.e_upper / _COLD) / ours.frequency**2
    if not weights.any():
        return np.inf
    cold = lines[lines.e_upper < 10 * _COLD]
    shifts = np.abs(np.log(cold.frequency / ours.frequency[:, None]))
    energy_shifts = np.abs(np.log(cold.e_upper / ours.e_upper[:, None]))
    return float(np.average((shifts + energy_shifts).min(axis=1, initial=1), weights=weights))
