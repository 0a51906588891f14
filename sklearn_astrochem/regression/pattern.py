"""How a sample's molecules rise and fall together from source to source, beyond what their chemistry suggests."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas import kernel
from sklearn_astrochem.atlas.chemistry import Chemistry
from sklearn_astrochem.atlas.hierarchy import Hierarchy
from sklearn_astrochem.atlas.kernel import Rows, Sizes
from sklearn_astrochem.atlas.process import Process

TERM = "pattern by source"
# A molecule's own scatter and correlations are learned if at least this many sources have detected it.
_LEAST_SOURCES = 5
_MOST_MOLECULES, _STEPS = 60, 15
# Two stereoisomers can be all but the same to every kernel, which would make their covariance singular.
_JITTER = 1e-6


@dataclass(frozen=True, eq=False, repr=False)
class Pattern:
    """A correction to the covariance of the terms in `sizes`, learned at a sample's `common` molecules.

    With k a molecule's covariance with those, it adds ``k @ change @ k.T``, and so reaches similar molecules too.
    """

    sizes: dict[str, float]
    common: Rows
    change: Array

    @classmethod
    def fit(cls, process: Process, sizes: Sizes) -> Pattern | None:
        """Estimate the covariance by expectation maximisation, as in Schwaighofer, Tresp & Yu (2004).

        The kernel is its inverse-Wishart prior, and counts for as many sources as there are common molecules.
        Returns None if the sources have too little in common.
        """
        common = _common_molecules(process)
        if len(common) < 2:
            return None
        own = {name: size for name, size in sizes.items() if kernel.scope_of(name) == "source"}
        prior = kernel.within(own, common) + _JITTER * np.eye(len(common))
        inverse, covariance, tree = np.linalg.inv(prior), prior, process.condition(sizes)
        # The weights with which each row follows the common molecules.
        kriging = (_links(own, process.rows.chemistry, common) @ inverse)[process.rows.molecule]
        start, n_sources = tree.sources, len(set(process.rows.source))
        source_of = process.rows.source
        leaves = [(kriging[rows], source_of[rows, None] == source_of[rows]) for rows in process.members]
        for _ in range(_STEPS):
            surprise = np.zeros_like(prior)
            for source, leaf, (weights, is_one_source) in zip(tree.sources, tree.leaves, leaves, strict=True):
                precision, pull = tree.residual(leaf, source.parent)
                surprise += weights.T @ (is_one_source * (np.outer(pull, pull) - precision)) @ weights
            scatter = n_sources * covariance + covariance @ surprise @ covariance
            covariance = (len(common) * prior + scatter) / (len(common) + n_sources)
            changes = (
                is_one_source * (weights @ (covariance - prior) @ weights.T) for weights, is_one_source in leaves
            )
            sources = [
                one._replace(covariance=one.covariance + change) for one, change in zip(start, changes, strict=True)
            ]
            tree = Hierarchy(tree.covariances, sources, tree.pseudo_observations)
        return cls(own, common, inverse @ (covariance - prior) @ inverse)

    def added_to(self, rows: Rows) -> Rows:
        """Give some rows what the kernel of the pattern reads."""
        links = _links(self.sizes, rows.chemistry, self.common)
        return replace(rows, chemistry=replace(rows.chemistry, pattern_links=links, pattern_gains=links @ self.change))


def _links(sizes: Sizes, chemistry: Chemistry, common: Rows) -> Array:
    return kernel.between(sizes, kernel.one_row_each(chemistry), common)


def _common_molecules(process: Process) -> Rows:
    rows, is_detected = process.rows, process.evidence.sides == 0
    counts = pd.Series(rows.source[is_detected]).groupby(rows.molecule[is_detected]).nunique()
    chosen = counts[counts >= _LEAST_SOURCES].nlargest(_MOST_MOLECULES).index
    return kernel.one_row_each(rows.chemistry[np.sort(chosen)])
