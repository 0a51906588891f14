"""What a fitted model remembers of its table: which species were seen where."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.table.checked import CheckedTable
from sklearn_astrochem.table.limits import UPPER
from sklearn_astrochem.table.sites import Sites


@dataclass(frozen=True, eq=False, repr=False)
class Sightings:
    """The distinct species, and for each row its species' position, label, SMILES, site and detection."""

    species: list[Species]
    codes: NDArray[np.intp]
    labels: list[str]
    smiles: list[str]
    sites: Sites
    site: NDArray[np.intp]
    detected: NDArray[np.bool_]

    @classmethod
    def of(cls, table: CheckedTable) -> "Sightings":
        """Summarise a table in plain lists and arrays, which skops can store."""
        sites, molecules = Sites.of(table.frame), table.molecules
        site = sites.locate(table.frame)[0]
        labels = table.labels().tolist()
        return cls(
            molecules.species, molecules.codes, labels, molecules.row_smiles(), sites, site, table.limits() != UPPER
        )

    def detections(self, site: Any = None) -> dict[Species, int]:
        """Return the species detected at a site, or anywhere, with a row of each."""
        rows = np.flatnonzero(self.detected if site is None else self.detected & (self.site == site))
        return {self.species[self.codes[row]]: row for row in rows[::-1]}

    def frame(self) -> pd.DataFrame:
        """Return each row's label, structure and place."""
        places = self.sites.frame().iloc[self.site].reset_index(drop=True)
        return pd.concat([pd.DataFrame({"species": self.labels, "smiles": self.smiles}), places], axis=1)
