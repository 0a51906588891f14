"""The laboratory lines that come with the package: a zip archive with a list for each species."""

import io
import json
import zipfile
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from sklearn_astrochem.molecules import Molecules, Species, read_molecules
from sklearn_astrochem.spectra.linelist import LineList

PATH = Path(__file__).with_name("laboratory_lines.zip")
_INDEX = "smiles.json"


@cache
def shipped_species() -> dict[Species, int]:
    """Return each species' number in the archive."""
    return {one: number for number, one in enumerate(shipped_molecules().per_row())}


@cache
def shipped_molecules() -> Molecules:
    """Return the molecules in the archive's order."""
    return read_molecules(json.loads(_archive().read(_INDEX)))


def shipped_lines(species: Species) -> LineList | None:
    """Return the lines of a species, or None if none are shipped."""
    number = shipped_species().get(species)
    return None if number is None else _lines(number)


def pack(lists: Mapping[str, LineList]) -> bytes:
    """Make the archive from the list of each SMILES. The same lists give the same bytes."""
    members = {_INDEX: json.dumps(list(lists)).encode()}
    members |= {f"{number}.npz": lines.to_bytes() for number, lines in enumerate(lists.values())}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, 9)
    return file.getvalue()


@cache
def _archive() -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(PATH.read_bytes()))


@cache
def _lines(number: int) -> LineList:
    return LineList.from_bytes(_archive().read(f"{number}.npz"))
