"""The model conditioned on a table, and on the non-detections that its survey implies."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.kernel import Positions, Rows
from sklearn_astrochem.atlas.process import Process

# A block with at least this many rows is a single source, whose sites are quicker to handle separately.
_LARGE_BLOCK = 150


class _Block(NamedTuple):
    """One source, or a few small ones: the rows and their positions, and the inverse of their own covariance."""

    positions: Positions
    rows: Rows
    at: Positions
    own_precision: Array


class _Links(NamedTuple):
    """How some query rows of one block are tied to the training rows."""

    shared: Array  # the covariance with the shared function at its molecules
    own: Array  # that with the source's rows, through its own terms
    gain: Array  # the weights of those rows if the shared function were known
    left: Array  # what is left of `shared` once those rows are subtracted with these weights


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """All that predictions need. `weights` and `precisions` are the rows' K^-1 y and the diagonal of K^-1."""

    shared_sizes: dict[str, float]
    own_sizes: dict[str, float]
    shared: Rows
    covariance: Array
    shared_precision: Array
    shared_weights: Array
    blocks: list[_Block]
    block_of_source: Positions
    weights: Array
    precisions: Array
    left_out_means: Array  # each row as all the others predict it
    left_out_variances: Array

    @classmethod
    def of(cls, process: Process, sizes: dict[str, float]) -> "Posterior":
        """Condition a process that has one shared depth."""
        tree, ((shared_sizes,), own_sizes) = process.condition(sizes), process.split(sizes)
        leaves = zip(process.members, tree.leaves, strict=True)
        blocks = [_Block(rows, process.rows[rows], leaf.at, leaf.precision) for rows, leaf in leaves]
        block_of_source = np.zeros(len(process.parents), np.intp)
        for number, block in enumerate(blocks):
            block_of_source[block.rows.source] = number
        _, shared_precision, shared_weights = tree.messages[()]
        return cls(
            shared_sizes,
            own_sizes,
            process.shared,
            tree.covariances[0],
            shared_precision,
            shared_weights,
            blocks,
            block_of_source,
            *process.left_out(tree),
        )

    @property
    def sizes(self) -> dict[str, float]:
        """The sizes of all terms."""
        return self.shared_sizes | self.own_sizes

    def block_precisions(self) -> Iterator[Array]:
        """Yield each block of K^-1."""
        left = self._reach(self.covariance)
        for _, _, at, own in self.blocks:
            yield own - own @ left[at][:, at] @ own if self.shared_sizes else own

    def restricted(self, names: Collection[str]) -> "Posterior":
        """Return the posterior of the sum of only some terms."""
        shared, own = (
            {name: sizes[name] for name in sizes if name in names} for sizes in (self.shared_sizes, self.own_sizes)
        )
        return replace(self, shared_sizes=shared, own_sizes=own)

    def moments(self, rows: Rows, without: Positions) -> tuple[Array, Array]:
        """Return the mean and variance of a new measurement of each row.

        Where `without` is not negative, it names a training row of the same source to leave out.
        """
        mean, variance = np.zeros(len(rows)), kernel.variances(self.sizes, rows)
        for chosen, block, links in self._links(rows):
            mean[chosen] = links.shared @ self.shared_weights + links.own @ self.weights[block.positions]
            pulled = links.left @ self.shared_precision
            variance[chosen] -= np.einsum("ij,ij->i", links.gain, links.own)
            if self.shared_sizes:
                variance[chosen] -= (links.gain * (links.shared + links.left)[:, block.at]).sum(axis=1)
            variance[chosen] -= (pulled * links.left).sum(axis=1)
            if len(some := np.flatnonzero(without[chosen] >= 0)):
                row = without[chosen[some]]
                column = np.searchsorted(block.positions, row)
                through_shared = self._reach(links.left[some])[:, block.at] * block.own_precision[column]
                weight = links.gain[some, column] + through_shared.sum(axis=1)
                mean[chosen[some]] -= weight * self.weights[row] / self.precisions[row]
                variance[chosen[some]] += weight**2 / self.precisions[row]
        return mean, variance

    def joint(self, rows: Rows) -> Array:
        """Return the covariance of new measurements of some rows."""
        joint = kernel.within(self.shared_sizes, rows)
        shared, left, gains = np.zeros((3, len(rows), len(self.shared)))
        for chosen, block, links in self._links(rows):
            joint[np.ix_(chosen, chosen)] += kernel.within(self.own_sizes, rows[chosen]) - links.gain @ links.own.T
            shared[chosen], left[chosen] = links.shared, links.left
            gains[chosen] = links.gain @ (block.at[:, None] == np.arange(len(self.shared)))
        return joint - shared @ gains.T - gains @ left.T - left @ self.shared_precision @ left.T

    def row_weights(self, rows: Rows) -> Array:
        """Return by how much each prediction would rise if each training row were 1 dex higher."""
        weights, reach = np.zeros((len(rows), len(self.weights))), np.zeros((len(rows), len(self.shared)))
        for chosen, block, links in self._links(rows):
            if links.gain.shape == weights.shape and not self.shared_sizes:
                return links.gain
            weights[np.ix_(chosen, block.positions)], reach[chosen] = links.gain, self._reach(links.left)
        if self.shared_sizes:
            for block in self.blocks:
                weights[:, block.positions] += reach[:, block.at] @ block.own_precision
        return weights

    def term_means(self, rows: Rows) -> pd.DataFrame:
        """Return the posterior mean of each term in each row."""
        means = {name: np.zeros(len(rows)) for name in self.sizes}
        for name, size in self.shared_sizes.items():
            means[name] += kernel.between({name: size}, rows, self.shared) @ self.shared_weights
        for chosen, block in self._by_block(rows):
            for name, ties, matrix in kernel.term_matrices(self.own_sizes, rows[chosen], block.rows):
                links = np.broadcast_to(self.own_sizes[name] ** 2 * ties * matrix, (len(chosen), len(block.rows)))
                means[name][chosen] = links @ self.weights[block.positions]
        return pd.DataFrame(means)

    def _reach(self, left: Array) -> Array:
        return left - left @ self.shared_precision @ self.covariance

    def _by_block(self, rows: Rows) -> Iterator[tuple[Positions, _Block]]:
        numbers = np.where(rows.source < 0, -1, self.block_of_source[rows.source])
        for number, chosen in pd.Series(numbers).groupby(numbers).indices.items():
            # A new source has a block without rows.
            yield (
                chosen,
                self.blocks[number]
                if number >= 0
                else _Block(chosen[:0], rows[chosen[:0]], chosen[:0], np.zeros((0, 0))),
            )

    def _links(self, rows: Rows) -> Iterator[tuple[Positions, _Block, _Links]]:
        shared = kernel.between(self.shared_sizes, rows, self.shared)
        for chosen, block in self._by_block(rows):
            own, gain = _own_links(self.own_sizes, rows[chosen], block)
            yield chosen, block, _Links(shared[chosen], own, gain, shared[chosen] - gain @ self.covariance[block.at])


def _own_links(sizes: dict[str, float], rows: Rows, block: _Block) -> tuple[Array, Array]:
    """Return the covariance of some rows with a block's, and that times the block's precision."""
    sites = pd.Series(rows.site).groupby(rows.site).indices
    if len(block.rows) < _LARGE_BLOCK or len(sites) == 1:
        own = kernel.between(sizes, rows, block.rows)
        return own, own @ block.own_precision
    # Most terms are the same for a molecule at every site, and the local ones reach only that site's rows.
    local = {name: size for name, size in sizes.items() if kernel.scope_of(name) in kernel.LOCAL_SCOPES}
    keys = np.column_stack([rows.molecule, rows.is_excited, np.nan_to_num(rows.conditions)])
    _, first, position = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    position = position.ravel()  # NumPy 2.0.0 gives it a second axis.
    own = kernel.between({name: sizes[name] for name in sizes if name not in local}, rows[first], block.rows)
    own, gain = own[position], (own @ block.own_precision)[position]
    for site, chosen in sites.items():
        columns = np.flatnonzero(block.rows.site == site)
        links = kernel.between(local, rows[chosen], block.rows[columns])
        own[chosen[:, None], columns] += links
        gain[chosen] += links @ block.own_precision[columns]
    return own, gain
