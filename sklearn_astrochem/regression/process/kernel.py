"""The covariance between rows: a sum of named terms, each a product of simple kernels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules.descriptors import tanimoto
from sklearn_astrochem.regression.process.inputs import Inputs
from sklearn_astrochem.table.sites import UNKNOWN


@dataclass(frozen=True)
class Kernel:
    """Compares one feature. Unless a subclass says otherwise, a row's own variance is 1."""

    feature: str

    def between(self, first: Any, second: Any) -> Any:
        """Return the covariance between different rows."""
        raise NotImplementedError

    def own(self, inputs: Inputs) -> Array:
        """Return each row's variance."""
        return np.ones(len(inputs))


class Same(Kernel):
    """One for rows with the same identity. An unknown identity matches none."""

    def between(self, first: Any, second: Any) -> Any:  # noqa: D102
        return (first[:, None] == second) & (first != UNKNOWN)[:, None]


class Tanimoto(Kernel):
    """The share of substructures in common."""

    def between(self, first: Any, second: Any) -> Any:  # noqa: D102
        return tanimoto(first, second)


class Linear(Kernel):
    """A slope for each column. NaN stands for a standard normal value."""

    def between(self, first: Any, second: Any) -> Any:  # noqa: D102
        return np.nan_to_num(first) @ np.nan_to_num(second).T

    def own(self, inputs: Inputs) -> Array:  # noqa: D102
        return (np.nan_to_num(inputs.per_row(self.feature), nan=1) ** 2).sum(axis=1)


@dataclass(frozen=True)
class Smooth(Kernel):
    """A radial basis function. NaN stands for a standard normal value, which is averaged over."""

    length: float

    def between(self, first: Any, second: Any) -> Any:  # noqa: D102
        if not (np.isnan(first).any() or np.isnan(second).any()):
            return np.exp(cdist(first, second, "sqeuclidean") / (-2 * self.length**2))
        (first, rows), (second, columns) = (_distinct(values) for values in (first, second))
        product = np.ones((len(first), len(second)))
        for a, b in zip(first.T, second.T, strict=True):
            width = self.length**2 + np.isnan(a)[:, None] + np.isnan(b)
            product *= (
                self.length
                / np.sqrt(width)
                * np.exp(-((np.nan_to_num(a)[:, None] - np.nan_to_num(b)) ** 2) / (2 * width))
            )
        return product[rows][:, columns]


def _distinct(values: Array) -> tuple[Array, Any]:
    distinct, position = np.unique(np.where(np.isnan(values), np.inf, values), axis=0, return_inverse=True)
    return np.where(np.isinf(distinct), np.nan, distinct), position.ravel()


class Term(NamedTuple):
    """A cause of variation: its kernels, its typical size in dex, and how freely that size is fitted.

    A heavy-tailed term has a single Same kernel, and lets a few of its groups stray much further.
    """

    kernels: tuple[Kernel, ...]
    typical: float
    freedom: float = 0.6
    chemistry: bool = False
    heavy_tailed: bool = False


_FAMILY, _SITE, _COMPONENT = Same("family"), Same("site"), Same("component")
_COMPOSITION = Smooth("composition", 1.2)
_FINGERPRINT = Tanimoto("fingerprint")

# Chemistry terms are shared between two sources only as far as the data show them to be alike.
TERMS = {
    "source": Term((Same("source"),), 2.0, 0.01),
    "environment": Term((_SITE,), 0.5),
    "trends": Term((Linear("trends"),), 1.0, 0.3, chemistry=True),
    "composition": Term((_COMPOSITION,), 0.5, chemistry=True),
    "fingerprint": Term((_FINGERPRINT,), 0.5, chemistry=True),
    "embedding": Term((Smooth("embedding", 1.0),), 0.3, chemistry=True),
    "family": Term((_FAMILY,), 0.4, chemistry=True, heavy_tailed=True),
    "trends by environment": Term((Linear("trends"), _SITE), 0.4),
    "composition by environment": Term((_COMPOSITION, _SITE), 0.2),
    "family by environment": Term((Same("family at site"),), 0.25, heavy_tailed=True),
    "isotope ratios": Term((Linear("isotopes"), Same("source")), 1.0, 0.01),
    "isotopologue": Term((Linear("substituted"), Same("species"), Same("source")), 0.08, 0.3),
    "deuteration by family": Term((Linear("deuterated"), _FAMILY, Same("source")), 0.35),
    "deuteration by environment": Term((Linear("deuterated"), _SITE), 0.2),
    "conditions, linear": Term((Linear("conditions"),), 0.1),
    "conditions by environment": Term((Linear("conditions"), _SITE), 0.1),
    "conditions": Term((Smooth("conditions", 1.5),), 0.2),
    "velocity component": Term((_COMPONENT,), 0.15),
    "family by component": Term((_FAMILY, _COMPONENT), 0.15),
    "vibrational state": Term((Linear("excited"),), 0.3),
    "family by vibrational state": Term((Linear("excited"), _FAMILY), 0.3),
    "noise": Term((), 0.2, 0.4),
}


def terms_for(inputs: Inputs) -> list[str]:
    """Name the terms that these training rows can support."""
    unsupported = set()
    if "embedding" not in inputs.of_molecules:
        unsupported.add("embedding")
    if not inputs.of_rows["conditions"].shape[1]:
        unsupported |= {"conditions", "component"}
    if not inputs.of_rows["site"].any():
        unsupported |= {"site", "family at site"}
    return [name for name, term in TERMS.items() if not unsupported & {kernel.feature for kernel in term.kernels}]


def term_matrices(names: list[str], first: Inputs, second: Inputs) -> Iterator[Any]:
    """Yield each term's covariance between two sets of rows, at unit size."""

    @cache
    def between(kernel: Kernel) -> Any:
        if kernel.feature in first.of_rows:
            return kernel.between(first.of_rows[kernel.feature], second.of_rows[kernel.feature])
        matrix = kernel.between(first.of_molecules[kernel.feature], second.of_molecules[kernel.feature])
        return matrix[:, second.of_rows["molecule"]][first.of_rows["molecule"]]

    for name in names:
        kernels = TERMS[name].kernels
        yield reduce(np.multiply, map(between, kernels)) if kernels else np.zeros((len(first), len(second)), bool)


def term_variances(names: list[str], inputs: Inputs) -> Array:
    """Return each term's variance for each row, at unit size, with shape (terms, rows)."""
    own = {kernel: kernel.own(inputs) for name in names for kernel in TERMS[name].kernels}
    return np.array(
        [reduce(np.multiply, map(own.__getitem__, TERMS[name].kernels), np.ones(len(inputs))) for name in names]
    )


@dataclass(frozen=True)
class Covariance:
    """The fitted kernel.

    It holds each term's covariance between sources, of shape (terms, sources, sources), and for each
    heavy-tailed term a multiple of its variance for each group, followed by one for unknown groups.
    """

    names: list[str]
    variances: Array
    tails: dict[str, Array] = field(default_factory=dict)

    def between(self, first: Inputs, second: Inputs) -> Array:
        """Return the covariance between two sets of distinct rows."""
        total = np.zeros((len(first), len(second)))
        matrices = term_matrices(self.names, first, second)
        for name, variance, matrix in zip(self.names, self.variances, matrices, strict=True):
            scale = by_source(variance, first.of_rows["source"], second.of_rows["source"])
            total += scale * self._tail(name, first)[:, None] * matrix
        return total

    def by_term(self, inputs: Inputs) -> Array:
        """Return each term's variance for each row."""
        source, tails = inputs.of_rows["source"], [self._tail(name, inputs) for name in self.names]
        return self.variances[:, source, source] * tails * term_variances(self.names, inputs)

    def within(self, inputs: Inputs) -> Array:
        """Return the full covariance of one set of rows, built in blocks to spare memory."""
        matrix = np.empty((len(inputs), len(inputs)))
        for start in range(0, len(inputs), 250):
            matrix[start : start + 250] = self.between(inputs[start : start + 250], inputs)
        np.fill_diagonal(matrix, self.by_term(inputs).sum(axis=0))
        return matrix

    def _tail(self, name: str, inputs: Inputs) -> Array:
        return self.tails[name][groups_of(name, inputs)] if name in self.tails else np.ones(len(inputs))


def groups_of(name: str, inputs: Inputs) -> Any:
    """Return each row's group in a heavy-tailed term."""
    return inputs.per_row(TERMS[name].kernels[0].feature)


def by_source(variance: Array, first: Any, second: Any) -> Array:
    """Spread a term's covariance between sources over pairs of rows; with one source, broadcasting does it."""
    return variance[:, second][first] if len(variance) > 1 else variance
