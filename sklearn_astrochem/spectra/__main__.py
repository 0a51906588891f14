"""Rebuild a shipped file: ``python -m sklearn_astrochem.spectra {tags,lines,atmosphere}``."""

import argparse
import tempfile
import zipfile

from sklearn_astrochem._files import write_whole
from sklearn_astrochem.spectra import atmosphere, shipped, tags
from sklearn_astrochem.spectra.splatalogue import extract

_DATABASE = "casadata/__data__/ephemerides/splatalogue.db"


def rebuild_lines(wheel: str) -> None:
    """Extract the laboratory lines from a wheel of casadata, and name the species that are left out."""
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
        found = dict(extract(archive.extract(_DATABASE, folder)))
    for smiles, cause in found.items():
        if isinstance(cause, str):
            print(smiles, cause)
    write_whole(shipped.PATH, shipped.pack({key: lines for key, lines in found.items() if not isinstance(lines, str)}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", choices=["tags", "lines", "atmosphere"])
    parser.add_argument("--wheel", default="casadata-2025.9.22-py3-none-any.whl", help="for lines: casadata's wheel")
    args = parser.parse_args()
    if args.file == "lines":
        rebuild_lines(args.wheel)
    elif args.file == "tags":
        write_whole(tags.PATH, tags.tags_from_astroquery().to_csv(float_format="%.5g", lineterminator="\n").encode())
    else:
        table = atmosphere.opacities_from_am()
        write_whole(atmosphere.PATH, table.to_csv(float_format="%.4g", lineterminator="\n").encode())
