"""Tell which rows are of one species, even when a model is handed only numbers."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.neighbors import NearestNeighbors

from sklearn_astrochem._tables import Array
from sklearn_astrochem.table.inventory import Inventory

_LEAST_SPECIES, _LEAST_COLUMNS = 5, 4
# The same molecule, embedded in another batch, may differ by rounding.
_TOLERANCE = 1e-3
# Each row is linked to at most this many neighbours, within this multiple of the median nearest-neighbour distance.
_LINKS, _SLACK = 8, 1.25
# As multiples of that linking distance: the wider ones that are tried, and that within which a row is of a known
# species.
_WIDER, _SURELY_KNOWN = np.geomspace(1, 4, 20), 0.25
# A cluster that holds more than this share of the rows is too large to be one species.
_LARGEST_CLUSTER = 0.25
# The search for neighbours grows with the square of the rows.
_MOST_CLUSTERED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class KnownSpecies:
    """Each training row's species, and what marks those: the species themselves, or their values in some `columns`."""

    codes: NDArray[np.intp]
    marks: Any
    columns: list[int]
    reach: float = _TOLERANCE  # how far from a mark a row of its species may lie

    @classmethod
    def of_table(cls, inventory: Inventory) -> KnownSpecies | None:
        """Take the species of a table, or None if none has several rows."""
        return cls(inventory.codes, inventory.species, [])._if_repeated()

    @classmethod
    def of(cls, features: Any) -> KnownSpecies | None:
        """Tell species from features alone, or return None if no species seems to have several rows."""
        if features is None or sparse.issparse(features):
            return None
        return cls._by_embedding(features) or cls._by_clusters(np.nan_to_num(features))

    def lacks(self, rows: Any) -> NDArray[np.bool_]:
        """Say which rows, given as features or as species like the marks, are of a new species."""
        if not self.columns:
            known = set(self.marks)
            return np.array([one not in known for one in rows], bool)
        return pairwise_distances_argmin_min(np.nan_to_num(rows[:, self.columns]), self.marks)[1] > self.reach

    @classmethod
    def _by_embedding(cls, features: Array) -> KnownSpecies | None:
        """Find the columns of an embedding: the largest set that all repeat in just the same rows."""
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

    @classmethod
    def _by_clusters(cls, features: Array) -> KnownSpecies | None:
        """Take rows that lie in tight clusters for one species each, as behind fingerprints or a PCA."""
        if not (_LINKS < len(features) <= _MOST_CLUSTERED_ROWS and features.shape[1] >= _LEAST_COLUMNS):
            return None
        distances, neighbours = NearestNeighbors(n_neighbors=_LINKS).fit(features).kneighbors()
        reach = _TOLERANCE + _SLACK * float(np.median(distances[:, 0]))
        codes = _clusters(neighbours, distances <= reach)
        if np.bincount(codes).max() > _LARGEST_CLUSTER * len(codes):
            return None
        # A species may be split over several clusters, and would then be held out only in part. So the clusters are
        # widened.
        for wider in reach * _WIDER:
            grown = _clusters(neighbours, distances <= wider)
            if np.bincount(grown).max() <= _LARGEST_CLUSTER * len(grown):
                codes = grown
        # Other species may be as near as a row's own, so only a row much nearer than that counts as known.
        return cls(codes, features, list(range(features.shape[1])), reach * _SURELY_KNOWN)._if_repeated()

    def _if_repeated(self) -> KnownSpecies | None:
        return self if _LEAST_SPECIES <= self.codes.max() + 1 < len(self.codes) else None


def _clusters(neighbours: NDArray[np.intp], is_joined: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Number the groups of rows that are joined through some of their neighbours."""
    rows, count = np.nonzero(is_joined)[0], len(neighbours)
    graph = sparse.coo_matrix((np.ones(len(rows)), (rows, neighbours[is_joined])), (count, count))
    return connected_components(graph, directed=False)[1].astype(np.intp)
