"""The covariance of some query rows with a source's training rows, through that source's own terms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.kernel import Positions, Rows, Sizes

# A block with at least this many rows is a single source, whose sites are quicker to handle separately.
_LARGE_BLOCK = 150


class _Local(NamedTuple):
    """The covariance that the query's `rows` of one site have only with the training `columns` of that site."""

    rows: Positions
    columns: Positions
    links: Array


@dataclass(frozen=True, eq=False)
class OwnLinks:
    """That covariance, as a part that is `common` to a molecule's rows at all sites, and a `local` part for each site.

    `position` gives each query row's row of `common`. A gain is a covariance times the training rows' `precision`.
    """

    common: Array
    common_gain: Array
    position: Positions
    local: list[_Local]
    precision: Array

    @classmethod
    def of(cls, sizes: Sizes, rows: Rows, training: Rows, precision: Array) -> OwnLinks:
        """Evaluate the terms in `sizes`."""
        sites = pd.Series(rows.site).groupby(rows.site).indices
        if len(training) < _LARGE_BLOCK or len(sites) == 1:
            whole = kernel.between(sizes, rows, training)
            return cls(whole, whole @ precision, np.arange(len(rows)), [], precision)
        local_sizes = {name: size for name, size in sizes.items() if kernel.scope_of(name) in kernel.LOCAL_SCOPES}
        common_sizes = {name: size for name, size in sizes.items() if name not in local_sizes}
        keys = np.column_stack([rows.molecule, rows.is_excited, np.nan_to_num(rows.conditions)])
        _, first, position = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        common, local = kernel.between(common_sizes, rows[first], training), []
        for site, chosen in sites.items():
            columns = np.flatnonzero(training.site == site)
            local.append(_Local(chosen, columns, kernel.between(local_sizes, rows[chosen], training[columns])))
        return cls(common, common @ precision, position, local, precision)

    def matrices(self) -> tuple[Array, Array]:
        """Return the whole covariance, and its gain."""
        if not self.local:
            return self.common, self.common_gain
        links, gain = self.common[self.position], self.common_gain[self.position]
        for rows, columns, local in self.local:
            links[rows[:, None], columns] += local
            gain[rows] += local @ self.precision[columns]
        return links, gain

    def moments(self, weights: Array) -> tuple[Array, Array]:
        """Return each row's covariance times `weights`, and times its own gain, without building those matrices."""
        mean = (self.common @ weights)[self.position]
        explained = np.einsum("ij,ij->i", self.common_gain, self.common)[self.position]
        for rows, columns, local in self.local:
            common_gain = self.common_gain[np.ix_(self.position[rows], columns)]
            mean[rows] += local @ weights[columns]
            gain = 2 * common_gain + local @ self.precision[np.ix_(columns, columns)]
            explained[rows] += np.einsum("ij,ij->i", gain, local)
        return mean, explained
