"""Line lists from CDMS and JPL, downloaded on request into the user's cache."""

import re
import tempfile
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from numbers import Integral
from pathlib import Path
from typing import Any

from sklearn_astrochem._files import cache_folder, write_whole
from sklearn_astrochem.catalogue import resolve_labels
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.spectra.catfile import read_line_list
from sklearn_astrochem.spectra.linelist import LineList
from sklearn_astrochem.spectra.tags import CDMS, JPL, catalogue_of, ground_state_tags, tagged

# As in astroquery.linelists.
SERVERS = {CDMS: "https://cdms.astro.uni-koeln.de/classic/entries/", JPL: "https://spec.jpl.nasa.gov/ftp/pub/catalog/"}
_RETRIES, _TIMEOUT = 2, 60  # seconds


def download_lines(wanted: Iterable[Any]) -> list[Path]:
    """Download line lists from CDMS and JPL into the cache, from where every use of lines then takes them.

    Parameters
    ----------
    wanted : list of int or str
        Tags, such as 51501, or labels and names. A molecule stands for its ground state in CDMS, or else in JPL.

    Returns
    -------
    list of Path
        The files, which replace earlier downloads.

    Raises
    ------
    OSError
        Names each list that could not be fetched or read. The others are kept, as are earlier downloads.
    """
    tags = [tag for one in ([wanted] if isinstance(wanted, str | Integral) else wanted) for tag in _tags_of(one)]
    paths, problems = [], []
    for tag in dict.fromkeys(tags):
        try:
            paths.append(_download(tag))
        except (OSError, ValueError) as error:
            problems.append(f"  {tag}, from {_address(tag)}: {_cause(error)}")
    if problems:
        raise OSError("\n".join([f"Downloaded {len(paths)} of {len(paths) + len(problems)} line lists.", *problems]))
    return paths


def downloaded_tags() -> dict[Species, list[int]]:
    """Return the tags in the cache by species, those of CDMS first."""
    names = (re.fullmatch(r"c(\d{6})", path.stem) for path in (cache_folder() / "lines").glob("*.cat"))
    tags = sorted((int(name[1]) for name in names if name), key=lambda tag: (catalogue_of(tag), tag))
    tags = [tag for tag in tags if _is_usable(tag)]
    found: dict[Species, list[int]] = {}
    for tag, species in zip(tags, read_molecules([tagged()[tag].smiles for tag in tags]).per_row(), strict=True):
        found.setdefault(species, []).append(tag)
    return found


def downloaded_lines(tag: int) -> LineList:
    """Return the lines of a tag in the cache."""
    return _lines_in(_path(tag), _path(tag).stat().st_mtime_ns)


@lru_cache(maxsize=2048)
def _lines_in(path: Path, modified: int) -> LineList:
    """Read the packed copy beside a file, which is much quicker, and make it first if it is missing or damaged."""
    packed, tag = path.with_suffix(".npz"), int(path.stem[1:])
    with suppress(OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile):
        if packed.stat().st_mtime_ns >= modified:
            return LineList.from_bytes(packed.read_bytes())
    try:
        data = read_line_list(path, reference=f"{catalogue_of(tag)} {tag}").that_can_matter().to_bytes()
    except ValueError as error:
        raise ValueError(f"{error}\nDownload {tag} again, or delete {path}.") from None
    with suppress(OSError):  # A cache that cannot be written to is only slower.
        write_whole(packed, data)
    return LineList.from_bytes(data)


def _tags_of(wanted: Any) -> list[int]:
    if isinstance(wanted, Integral) or re.fullmatch(r"\d{4,6}", str(wanted)):
        if not _is_usable(tag := int(wanted)):
            what = f"is {tagged()[tag].label!r}" if tag in tagged() else "is not in our copy of the directories"
            raise ValueError(
                f"The tag {tag} {what}, and so is no ground state of a molecule that is known here. "
                "Save its file in a folder of your own under the molecule's name, and give that as catalogs=."
            )
        return [tag]
    tags = ground_state_tags(read_molecules(resolve_labels([wanted])).species[0])
    if not tags:
        raise ValueError(f"Neither CDMS nor JPL lists {wanted!r}, by our copy of their directories.")
    return [tag for tag in tags if catalogue_of(tag) == catalogue_of(tags[0])]


def _is_usable(tag: int) -> bool:
    entry = tagged().get(tag)
    return bool(entry and entry.smiles and not entry.is_excited)


def _download(tag: int) -> Path:
    import pooch

    path = _path(tag)
    with tempfile.TemporaryDirectory() as folder:
        store = pooch.create(folder, SERVERS[catalogue_of(tag)], registry={path.name: None}, retry_if_failed=_RETRIES)
        fetched = Path(store.fetch(path.name, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT)))
        data = fetched.read_bytes()
        if data.lstrip().startswith(b"<"):
            raise ValueError("the server sent a web page in place of the list")
        read_line_list(fetched)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, data)
    downloaded_lines(tag)
    return path


def _cause(error: Exception) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    return "the server has no such tag" if status == 404 else " ".join(str(error).split())[:200]


def _address(tag: int) -> str:
    return SERVERS[catalogue_of(tag)] + _path(tag).name


def _path(tag: int) -> Path:
    return cache_folder() / "lines" / f"c{tag:06d}.cat"
