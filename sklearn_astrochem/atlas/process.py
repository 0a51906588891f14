"""The model of some sources, be they the atlas's or the user's, and the fit of its terms' sizes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.assumptions import CALIBRATION
from sklearn_astrochem.atlas.hierarchy import Hierarchy, Path, Source
from sklearn_astrochem.atlas.kernel import NOISE, Positions, Rows, Sizes
from sklearn_astrochem.atlas.likelihood import Evidence

# The rounds of expectation propagation between sources. Further rounds change little.
LIMIT_ROUNDS = 2
# While the sizes are fitted, expectation propagation is repeated after this many steps.
_STEPS_TO_A_ROUND = 3
# The steps end once no variance changes by more than this share.
_SETTLED = 0.05
_LEAF_ROWS = 80


class LeftOut(NamedTuple):
    """The rows' K^-1 y and the diagonal of K^-1, and each row as the others predict it, without its own error."""

    weights: Array
    precisions: Array
    means: Array
    variances: Array


@dataclass(frozen=True, eq=False)
class Process:
    """Rows and their evidence, under functions that the sources share at some `depths`, from the root down.

    `shared` has a row for each molecule of those functions, `at` each row's position among them, and `parents`
    each source's place in the tree.
    """

    rows: Rows
    evidence: Evidence
    depths: Sequence[Collection[str]]
    shared: Rows
    at: Positions
    parents: Sequence[Path]

    @cached_property
    def members(self) -> list[Positions]:
        """The rows of each leaf, in order. Small sources of one parent share a leaf, which is quicker."""
        leaves: list[list[Positions]] = []
        last_parent = None
        for code, rows in pd.Series(self.rows.source).groupby(self.rows.source).indices.items():
            if self.parents[code] != last_parent or sum(map(len, leaves[-1])) + len(rows) > _LEAF_ROWS:
                leaves.append([])
            leaves[-1].append(rows)
            last_parent = self.parents[code]
        return [np.sort(np.concatenate(leaf)) for leaf in leaves]

    def split(self, sizes: Sizes) -> tuple[list[dict[str, float]], dict[str, float]]:
        """Return the sizes of each depth's terms, and those of a source's own."""
        shared = [{name: sizes[name] for name in sizes if kernel.scope_of(name) in scopes} for scopes in self.depths]
        return shared, {name: size for name, size in sizes.items() if not any(name in one for one in shared)}

    def condition(self, sizes: Sizes) -> Hierarchy:
        """Return the posterior."""
        shared, own = self.split(sizes)
        sources = self._sources([kernel.within(own, self.rows[rows]) for rows in self.members])
        tree = Hierarchy([kernel.within(one, self.shared) for one in shared], sources)
        return tree.with_limits(min(LIMIT_ROUNDS, len(sources)))

    def left_out(self, tree: Hierarchy) -> LeftOut:
        """Compare each row with all the others."""
        weights, precisions, values, noise = np.zeros((4, len(self.rows)))
        for position, rows in enumerate(self.members):
            precision, weights[rows] = tree.residual(tree.leaves[position], tree.sources[position].parent)
            precisions[rows] = precision.diagonal()
            values[rows], noise[rows] = tree.pseudo_observations[position]
        return LeftOut(weights, precisions, values - weights / precisions, 1 / precisions - noise)

    def fit_sizes(
        self, start: Sizes, weight: float, steps: int, *, fixed: Collection[str] = (), first: Sizes | None = None
    ) -> dict[str, float]:
        """Maximise the marginal likelihood, by the fixed-point iteration of MacKay (1992).

        Each size has a prior at its `start` that counts for `weight` independent values. The steps begin at `first`.
        """
        names = [name for name in start if name not in fixed]
        free, held = (self.split({name: start[name] for name in chosen}) for chosen in (names, fixed))
        shared = [_Terms.of(names, *sizes, self.shared) for sizes in zip(free[0], held[0], strict=True)]
        own = [_Terms.of(names, free[1], held[1], self.rows[rows]) for rows in self.members]
        prior, variances = (np.square([one[name] for name in names]) for one in (start, first or start))
        floor, tree = CALIBRATION**2 * (np.array(names) == NOISE), None
        for step in range(steps):
            sources = self._sources([one.covariance(variances) for one in own])
            tree = Hierarchy(
                [one.covariance(variances) for one in shared], sources, tree.pseudo_observations if tree else ()
            )
            tree = tree.with_limits(int(step % _STEPS_TO_A_ROUND == 0))
            # For each term, the observed and the expected sum of squares. They are equal at the maximum of the marginal
            # likelihood.
            scatter = np.zeros((2, len(names)))
            for depth, at, precision, weights in tree.inner_residuals():
                positions, stack, _ = shared[depth]
                scatter[:, positions] += _scatter(stack[:, at][:, :, at], precision, weights)
            for source, leaf, (positions, stack, _) in zip(sources, tree.leaves, own, strict=True):
                scatter[:, positions] += _scatter(stack, *tree.residual(leaf, source.parent))
            (observed, expected), last = scatter, variances
            variances = np.maximum((weight * prior + last**2 * observed) / (weight + last * expected), floor)
            if np.abs(np.log(variances / last)).max() < _SETTLED:
                break
        return dict(start) | dict(zip(names, np.sqrt(variances).tolist(), strict=True))

    def _sources(self, covariances: list[Array]) -> list[Source]:
        return [
            Source(self.parents[self.rows.source[rows[0]]], self.at[rows], covariance, self.evidence.take(rows))
            for rows, covariance in zip(self.members, covariances, strict=True)
        ]


class _Terms(NamedTuple):
    """A node's covariance: the positions and unit matrices of the terms that are fitted, and the sum of the others."""

    positions: list[int]
    stack: Array
    rest: Array

    @classmethod
    def of(cls, names: list[str], free: Sizes, held: Sizes, rows: Rows) -> _Terms:
        return cls(
            [names.index(name) for name in free], kernel.unit_matrices(list(free), rows), kernel.within(held, rows)
        )

    def covariance(self, variances: Array) -> Array:
        return self.rest + np.tensordot(variances[self.positions].astype(self.stack.dtype), self.stack, 1)


def _scatter(stack: Array, precision: Array, weights: Array) -> Array:
    precision, weights = precision.astype(stack.dtype), weights.astype(stack.dtype)
    return np.array([stack @ weights @ weights, np.tensordot(stack, precision)])
