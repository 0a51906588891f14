"""Tell which rows are of one species, even when a model is handed only numbers."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.metrics import pairwise_distances_argmin_min

from sklearn_astrochem.table.sightings import Sightings

_LEAST_SPECIES, _LEAST_COLUMNS = 5, 4
# The same molecule, embedded in another batch, may differ by rounding.
_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class KnownSpecies:
    """Each training row's species, and what marks those: the species themselves, or their values in some `columns`."""

    codes: NDArray[np.intp]
    marks: Any
    columns: list[int]

    @classmethod
    def of_table(cls, inventory: Sightings) -> "KnownSpecies | None":
        """Take the species of a table, or None if none has several rows."""
        return cls(inventory.codes, inventory.species, [])._if_repeated()

    @classmethod
    def of(cls, features: Any) -> "KnownSpecies | None":
        """Find the columns of an embedding: the largest set that all repeat in just the same rows."""
        if features is None or sparse.issparse(features):
            return None
        alike = defaultdict(list)
        for position, column in enumerate(features.T):
            codes = pd.factorize(column, use_na_sentinel=False)[0]
            if codes.max() + 1 >= _LEAST_SPECIES:
                alike[codes.tobytes()].append(position)
        columns = max(alike.values(), key=len, default=[])
        if len(columns) < _LEAST_COLUMNS:
            return None
        marks, codes = np.unique(np.nan_to_num(features[:, columns]), axis=0, return_inverse=True)
        return cls(codes.ravel(), marks, columns)._if_repeated()

    def lacks(self, rows: Any) -> NDArray[np.bool_]:
        """Say which rows, given as features or as species like the marks, are of a new species."""
        if not self.columns:
            known = set(self.marks)
            return np.array([one not in known for one in rows], bool)
        return pairwise_distances_argmin_min(np.nan_to_num(rows[:, self.columns]), self.marks)[1] > _TOLERANCE

    def _if_repeated(self) -> "KnownSpecies | None":
        return self if _LEAST_SPECIES <= len(self.marks) < len(self.codes) else None
