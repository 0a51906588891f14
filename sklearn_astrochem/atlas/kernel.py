"""The covariance between rows: a sum of terms such as "family by source".

A term has a kernel, which says how alike two molecules are; a scope, which says which rows it correlates; and a size,
which is its standard deviation in dex.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from sklearn_astrochem._arrays import distinct_rows
from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.chemistry import Chemistry
from sklearn_astrochem.molecules.descriptors import tanimoto

Positions = NDArray[np.intp]
Sizes = Mapping[str, float]

NOISE = "noise"
# The length scale in log counts. One more atom of an element that a molecule has few of is about half of it.
_COMPOSITION_LENGTH = 1.2
_BLOCK = 1_000


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of a table, and the species that they point to."""

    chemistry: Chemistry
    molecule: Positions
    source: Positions
    site: Positions
    component: Array  # the same for rows of one site with exactly the same conditions; NaN if those are unknown
    conditions: Array  # in standard deviations from the site's mean
    is_excited: Array
    kind_spread: Array  # how far each kind that the site may be of would move the row
    excess: Array  # the further scatter allowed to a family that is an outlier in its source

    @classmethod
    def plain(cls, chemistry: Chemistry, molecule: Positions, source: Positions, site: Positions) -> Rows:
        """Describe rows of which only the molecule and the place are known."""
        empty = np.zeros((len(molecule), 0))
        return cls(chemistry, molecule, source, site, np.full(len(molecule), np.nan), empty, empty, empty, empty)

    @property
    def place(self) -> Positions:
        """The site, or a number below 0 that stands for an unknown site of that source."""
        return np.where(self.site < 0, -2 - self.source, self.site)

    def __len__(self) -> int:
        return len(self.molecule)

    def __getitem__(self, chosen: Any) -> Rows:
        molecule, used = pd.factorize(self.molecule[chosen])
        columns: dict[str, Any] = {name: values[chosen] for name, values in vars(self).items() if name != "chemistry"}
        columns["molecule"] = molecule
        is_whole = np.array_equal(used, np.arange(len(self.chemistry)))
        return replace(self, chemistry=self.chemistry if is_whole else self.chemistry[used], **columns)


class Kernel(NamedTuple):
    """The covariance between two sets, which is a plain number if it is the same for all, and each member's own.

    If it is the product of two matrices, one for each set, `factors` gives those.
    """

    between: Callable[[Any, Any], Any]
    own: Callable[[Any], Any] = lambda _: 1.0
    factors: Callable[[Any, Any], tuple[Array, Array]] | None = None


def _same(name: str) -> Kernel:
    def between(first: Any, second: Any) -> Any:
        left, right = getattr(first, name), getattr(second, name)
        if not len(common := np.intersect1d(left, right)):
            return 0.0
        return 1.0 if (left == common[0]).all() and (right == common[0]).all() else left[:, None] == right

    return Kernel(between)


def _linear(name: str) -> Kernel:
    """Give each column a slope. NaN stands for a standard normal value."""

    def factors(first: Any, second: Any) -> tuple[Array, Array]:
        left, right = getattr(first, name), getattr(second, name)
        return np.where(np.isnan(left), 0, left), np.where(np.isnan(right), 0, right)

    def between(first: Any, second: Any) -> Any:
        left, right = factors(first, second)
        return left @ right.T if left.any() and right.any() else 0.0

    return Kernel(between, lambda one: np.nan_to_num(getattr(one, name) ** 2, nan=1).sum(axis=1), factors)


def _smooth(name: str, length: float) -> Kernel:
    def between(first: Any, second: Any) -> Array:
        distinct, position = distinct_rows(getattr(first, name))
        return np.exp(cdist(distinct, getattr(second, name), "sqeuclidean") / (-2 * length**2))[position]

    return Kernel(between)


def _correction(links: str, gains: str) -> Kernel:
    """Change the other terms' covariance, by a matrix of low rank that need not be positive."""
    return Kernel(
        lambda a, b: getattr(a, links) @ getattr(b, gains).T,
        lambda one: (getattr(one, links) * getattr(one, gains)).sum(axis=1),
        lambda a, b: (getattr(a, links), getattr(b, gains)),
    )


def _times(first: Kernel, second: Kernel) -> Kernel:
    def between(a: Any, b: Any) -> Any:
        left = first.between(a, b)
        return left * second.between(a, b) if np.ndim(left) or left else 0.0

    return Kernel(between, lambda one: first.own(one) * second.own(one))


_ALWAYS = Kernel(lambda first, second: 1.0)

# How alike two molecules are.
KERNELS = {
    "level": _ALWAYS._replace(factors=lambda a, b: (np.ones((len(a), 1)), np.ones((len(b), 1)))),
    "trends": _linear("trends"),
    "history": _linear("history"),
    "composition": _smooth("composition", _COMPOSITION_LENGTH),
    "fingerprint": Kernel(lambda a, b: tanimoto(a.fingerprint, b.fingerprint)),
    "family": _same("family"),
    "embedding": Kernel(lambda a, b: np.nan_to_num(_smooth("embedding", 1).between(a, b))),
    "variant": _same("variant")._replace(own=lambda one: np.isfinite(one.variant)),
    "isotope ratios": Kernel(
        lambda a, b: (a.isotopes @ b.isotopes.T).toarray() if a.isotopes.nnz and b.isotopes.nnz else 0.0,
        lambda one: (one.isotopes**2).sum(axis=1),
    ),
    "deuteration": _linear("is_deuterated"),
    "a family's deuteration": _times(_linear("is_deuterated"), _same("family")),
    # What the atlas has learned is taken off the variance that sources share.
    "learned": _correction("atlas_links", "atlas_gains"),
    "pattern": _correction("pattern_links", "pattern_gains"),
}
CHEMISTRY = ("level", "trends", "history", "composition", "fingerprint", "family")

# Which rows a term ties together. The depths above a source, such as its kind, tie all of them.
SCOPES = {
    "source": _same("source"),
    "conditions": _times(_linear("conditions"), _same("source")),
    "excitation": _times(_linear("is_excited"), _same("source")),
    "outlier": _times(_linear("excess"), _same("source")),
    "environment": _same("place"),
    "component": _same("component"),
    "local conditions": _times(_linear("conditions"), _same("place")),
    "uncertain kind": _times(_linear("kind_spread"), _same("place")),
}
# These tie only rows of one site.
LOCAL_SCOPES = ("environment", "component", "local conditions", "uncertain kind")


def terms(kernels: Iterable[str], *scopes: str) -> list[str]:
    """Name the term of each kernel in each scope."""
    return [f"{kernel} by {scope}" for scope in scopes for kernel in kernels]


def kernel_of(term: str) -> str:
    """Name a term's kernel."""
    return term.partition(" by ")[0]


def scope_of(term: str) -> str:
    """Name a term's scope. Noise has none."""
    return term.partition(" by ")[2]


def term_matrices(names: Iterable[str], first: Rows, second: Rows) -> Iterator[tuple[str, Any, Any]]:
    """Yield each term that ties distinct rows, with the matrices of its scope and of its kernel."""

    @cache
    def scope(name: str) -> Any:
        return SCOPES.get(name, _ALWAYS).between(first, second) if name else 0.0

    @cache
    def kernel(name: str) -> Any:
        matrix = KERNELS[name].between(first.chemistry, second.chemistry)
        return _spread(matrix, first, second) if np.ndim(matrix) else matrix

    for name in names:
        if np.ndim(ties := scope(scope_of(name))) or ties:
            yield name, ties, kernel(kernel_of(name))


def between(sizes: Sizes, first: Rows, second: Rows) -> Array:
    """Return the covariance between distinct rows."""
    scopes = dict.fromkeys(filter(None, map(scope_of, sizes)))
    ties = {scope: SCOPES.get(scope, _ALWAYS).between(first, second) for scope in scopes}
    # Each kernel's variance: in each scope that ties some of the rows, and in those that tie all, which count as one.
    groups: dict[str, dict[str, float]] = {"": {}}
    for name, size in sizes.items():
        scope = scope_of(name)
        if scope and (np.ndim(ties[scope]) or ties[scope]):
            group = groups.setdefault(scope if np.ndim(ties[scope]) else "", {})
            group[kernel_of(name)] = group.get(kernel_of(name), 0) + size**2
    matrix_of = cache(lambda name: KERNELS[name].between(first.chemistry, second.chemistry))
    total = _spread(_summed(groups.pop(""), first.chemistry, second.chemistry, matrix_of), first, second)
    for scope, group in groups.items():
        matrix = _spread(_summed(group, first.chemistry, second.chemistry, matrix_of), first, second)
        total += np.multiply(matrix, ties[scope], out=matrix)
    return total


def _summed(
    variances: Mapping[str, float], first: Chemistry, second: Chemistry, matrix_of: Callable[[str], Any]
) -> Array:
    """Add up some kernels for each pair of molecules. All those that have factors take one matrix product."""
    lefts, rights, others = [np.zeros((len(first), 0))], [np.zeros((len(second), 0))], {}
    for name, variance in variances.items():
        if factors := KERNELS[name].factors:
            left, right = factors(first, second)
            lefts.append(left)
            rights.append(variance * right)
        else:
            others[name] = variance
    total = np.hstack(lefts) @ np.hstack(rights).T
    for name, variance in others.items():
        if np.ndim(matrix := matrix_of(name)) or matrix:
            total += variance * matrix
    return total


def _spread(matrix: Array, first: Rows, second: Rows) -> Array:
    """Turn a matrix over molecules into one over rows."""
    for axis, rows in [(1, second), (0, first)]:
        if not np.array_equal(rows.molecule, np.arange(matrix.shape[axis])):
            matrix = matrix.take(rows.molecule, axis)
    return matrix


def unit_variances(names: Iterable[str], rows: Rows) -> Array:
    """Return each term's variance in each row at unit size, with shape (terms, rows)."""
    of_kernel = cache(lambda name: KERNELS.get(name, _ALWAYS).own(rows.chemistry) + np.zeros(len(rows.chemistry)))
    of_scope = cache(lambda name: SCOPES.get(name, _ALWAYS).own(rows))
    found = [of_kernel(kernel_of(name))[rows.molecule] * of_scope(scope_of(name)) for name in names]
    return np.reshape(found, (len(found), len(rows)))


def variances(sizes: Sizes, rows: Rows) -> Array:
    """Return each row's variance."""
    return np.square(list(sizes.values())) @ unit_variances(sizes, rows)


def within(sizes: Sizes, rows: Rows) -> Array:
    """Return the full covariance of some rows, built in blocks to spare memory."""
    matrix = np.vstack([between(sizes, rows[at : at + _BLOCK], rows) for at in range(0, len(rows), _BLOCK)])
    np.fill_diagonal(matrix, variances(sizes, rows))
    return matrix


def unit_matrices(names: list[str], rows: Rows) -> NDArray[Any]:
    """Return each term's share of `within` at unit size, with shape (terms, rows, rows).

    Single precision is enough for fitting sizes, and halves the time that each step takes to read this.
    """
    stack, diagonal = np.zeros((len(names), len(rows), len(rows)), np.float32), np.arange(len(rows))
    for name, ties, matrix in term_matrices(names, rows, rows):
        np.multiply(ties, matrix, out=stack[names.index(name)], casting="unsafe")
    stack[:, diagonal, diagonal] = unit_variances(names, rows)
    return stack


def one_row_each(chemistry: Chemistry) -> Rows:
    """Return a row for each species, as the terms that sources share see them."""
    return Rows.plain(chemistry, np.arange(len(chemistry)), *np.zeros((2, len(chemistry)), np.intp))
