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
from sklearn_astrochem.regression.own_links import OwnLinks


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
    def of(cls, process: Process, sizes: dict[str, float]) -> Posterior:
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

    def restricted(self, names: Collection[str]) -> Posterior:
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
        # A lone source shares no terms, so most of its rows need no more than their own links.
        is_plain = (without < 0) & (not self.shared_sizes)
        plain, others = np.flatnonzero(is_plain), np.flatnonzero(~is_plain)
        for at, block in self._by_block(rows, plain):
            mean[at], explained = self._own_links(rows[at], block).moments(self.weights[block.positions])
            variance[at] -= explained
        for chosen, block, links in self._links(rows, others):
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

    def _by_block(self, rows: Rows, among: Positions | None = None) -> Iterator[tuple[Positions, _Block]]:
        """Group the rows, or some `among` them, by the block of their source."""
        among = np.arange(len(rows)) if among is None else among
        numbers = np.where(rows.source < 0, -1, self.block_of_source[rows.source])[among]
        for number, at in pd.Series(numbers).groupby(numbers).indices.items():
            chosen = among[at]
            # A new source has a block without rows.
            yield (
                chosen,
                self.blocks[number]
                if number >= 0
                else _Block(chosen[:0], rows[chosen[:0]], chosen[:0], np.zeros((0, 0))),
            )

    def _own_links(self, rows: Rows, block: _Block) -> OwnLinks:
        return OwnLinks.of(self.own_sizes, rows, block.rows, block.own_precision)

    def _links(self, rows: Rows, among: Positions | None = None) -> Iterator[tuple[Positions, _Block, _Links]]:
        shared = kernel.between(self.shared_sizes, rows, self.shared)
        for chosen, block in self._by_block(rows, among):
            own, gain = self._own_links(rows[chosen], block).matrices()
            yield chosen, block, _Links(shared[chosen], own, gain, shared[chosen] - gain @ self.covariance[block.at])
