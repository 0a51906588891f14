"""Where a molecule's lines come from: the first source that covers the band."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.properties.lookup import read_supplied, records_for
from sklearn_astrochem.spectra.downloads import downloaded_lines, downloaded_tags
from sklearn_astrochem.spectra.folder import LineFolder
from sklearn_astrochem.spectra.linelist import LineList
from sklearn_astrochem.spectra.rigid import is_rigid_rotor, rigid_lines
from sklearn_astrochem.spectra.shipped import shipped_lines
from sklearn_astrochem.spectra.units import as_band, as_number

MAX_ENERGY = 1500  # K


@dataclass(frozen=True)
class LineSources:
    """The user's files and constants, and the downloaded tags of each species. Without any, the shipped lines serve."""

    folder: LineFolder | None = None
    supplied: Mapping[Species, Mapping[str, float]] = field(default_factory=dict)
    downloads: Mapping[Species, list[int]] = field(default_factory=dict)

    @classmethod
    def of(cls, catalogs: Any = None, supplied: Any = None, catalogue: pd.DataFrame | None = None) -> LineSources:
        """Take the arguments of these names, and whatever has been downloaded."""
        folder = None if catalogs is None else LineFolder(catalogs, Catalogue.of(catalogue))
        return cls(folder, read_supplied(supplied), downloaded_tags())

    def records(self, species: list[Species]) -> np.ndarray:
        """Return the species' properties, with the user's own first."""
        return records_for(species, self.supplied)

    def laboratory(self, species: Species, record: Any, band: tuple[float, float] | None) -> LineList | None:
        """Return the first laboratory list that covers a band. Part of it will do where a rigid rotor would not."""
        partial = None
        for lines in self._lists(species):
            if band is None or lines.covers(band):
                return lines
            partial = partial or (lines if len(lines.within(*band)) else None)
        return None if partial is None or is_rigid_rotor(species, record) else partial

    def lines(self, species: Species, band: tuple[float, float] | None, max_energy: float) -> LineList:
        """Return the best list for a band, whole. Computed lines stop at an upper energy in K."""
        record = self.records([species])[0]
        measured = self.laboratory(species, record, band)
        return rigid_lines(record, is_rigid_rotor(species, record), max_energy) if measured is None else measured

    def has_own(self, species: Species) -> bool:
        """Whether the user has a usable file or measured constants for a species."""
        return bool(self.folder and self.folder.lists(species)) or "B" in self.supplied.get(species, {})

    def unused_files(self, species: list[Species]) -> list[str]:
        """Read the user's files of some species, and say which files cannot be used."""
        if self.folder is None:
            return []
        for one in species:
            self.folder.lists(one)
        return [f"The line list {name} is not used: it {cause}." for name, cause in sorted(self.folder.unused.items())]

    def _lists(self, species: Species) -> Iterator[LineList]:
        if self.folder:
            yield from self.folder.lists(species)
        if self.supplied.get(species, {}).keys() - {"isomer_gap"}:
            return
        yield from map(downloaded_lines, self.downloads.get(species, []))
        if (lines := shipped_lines(species)) is not None:
            yield lines


def line_list(
    molecule: Any,
    band: Any = None,
    *,
    max_energy: Any = MAX_ENERGY,
    supplied: Any = None,
    catalogs: str | os.PathLike[str] | None = None,
    laboratory: bool = True,
    notation: str | None = None,
) -> pd.DataFrame:
    """List a molecule's rotational lines, from the first source that covers the band.

    Those are your own files and constants, downloaded CDMS and JPL files, the shipped laboratory lines, and last a
    rigid rotor with measured or computed constants.

    Parameters
    ----------
    molecule : str or RDKit molecule
        As SMILES, unless `notation` says otherwise.
    band : (float, float), optional
        In GHz, or as astropy quantities. By default all frequencies, of which the shipped lines reach 500 GHz.
    max_energy : float, default=1500
        Of the upper level, in K. Computed lines of a molecule that is not linear also stop at J = 200.
    supplied : DataFrame, optional
        Your own constants and dipoles, as for `molecular_properties`.
    catalogs : str or path, optional
        A folder of ``.cat`` files.
    laboratory : bool, default=True
        If False, the lines are those of the rigid rotor, even where laboratory lines are at hand.
    notation : {"smiles", "selfies"}, optional
        That of `molecule`.

    Returns
    -------
    DataFrame
        By ``frequency`` (GHz): ``einstein_a`` (1/s), ``e_upper`` (K), ``g_upper``, the ``upper`` and ``lower`` quantum
        numbers, the ``peak_share`` that the strongest component of a radical's computed line holds, a computed line's
        ``frequency_error`` (GHz), the ``origin``, "laboratory" or "computed", and the ``reference``, which names the
        source. Where a rigid rotor is the wrong model, its lines have no frequency.
        `partition_function` takes the table.

    Examples
    --------
    >>> line_list("[C-]#[S+]", band=(31, 116))[["frequency", "upper", "lower", "origin"]].round(3)
       frequency upper lower      origin
    0     48.991     1     0  laboratory
    1     97.981     2     1  laboratory
    """
    (species,) = read_molecules(pd.Series([molecule], dtype=object), notation).species
    max_energy, band = as_number(max_energy, "max_energy", "K", most=10_000), None if band is None else as_band(band)
    sources = LineSources.of(catalogs, supplied)
    if laboratory:
        lines = sources.lines(species, band, max_energy)
    else:
        record = sources.records([species])[0]
        lines = rigid_lines(record, is_rigid_rotor(species, record), max_energy)
    return lines[lines.e_upper <= max_energy].within(*band or (0, np.inf)).frame()
