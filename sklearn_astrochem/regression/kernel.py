"""The covariance between rows: a sum of named terms, each a product of simple kernels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from sklearn_astrochem._arrays import distinct_rows
from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.templates import COMPOSITION_LENGTH
from sklearn_astrochem.molecules.descriptors import tanimoto
from sklearn_astrochem.regression.inputs import Inputs, MoleculeInputs, RowInputs
from sklearn_astrochem.table.sites import UNKNOWN


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """Compares one feature, of molecules or of rows. Unless a subclass says otherwise, a row's own variance is 1."""

    of_molecule: Callable[[MoleculeInputs], Any] | None = None
    of_row: Callable[[RowInputs], Any] | None = None

    def feature(self, inputs: Inputs) -> Any:
        """Return the feature as it is held: for each molecule, or for each row."""
        return self.of_row(inputs.rows) if self.of_row else self.of_molecule and self.of_molecule(inputs.molecules)

    def per_row(self, inputs: Inputs) -> Any:
        """Return the feature for each row."""
        return self.feature(inputs) if self.of_row else self.feature(inputs)[inputs.rows.molecule]

    def between(self, first: Any, second: Any) -> Any:
        """Return the covariance between different values of the feature."""
        raise NotImplementedError

    def is_silent(self, values: Any) -> bool:
        """Whether these values have no covariance with any others, which spares computing it."""
        return False

    def own(self, inputs: Inputs) -> Array:
        """Return each row's variance."""
        return np.ones(len(inputs))


class Same(Kernel):
    """One for rows with the same identity. An unknown identity matches none."""

    def between(self, first: Any, second: Any) -> Any:  # noqa: D102
        return (first[:, None] == second) & (first != UNKNOWN)[:, None]

    def is_silent(self, values: Any) -> bool:  # noqa: D102
        return bool((values == UNKNOWN).all())


class Tanimoto(Kernel):
    """The share of substructures in common."""

    def between(self, first: Any, second: Any) -> Any:  # noqa: D102
        return tanimoto(first, second)


class Linear(Kernel):
    """A slope for each column. NaN stands for a standard normal value."""

    def between(self, first: Any, second: Any) -> Any:  # noqa: D102
        return _or_zero(first) @ _or_zero(second).T

    def is_silent(self, values: Any) -> bool:  # noqa: D102
        return not _or_zero(values).any()

    def own(self, inputs: Inputs) -> Array:  # noqa: D102
        values = self.per_row(inputs)
        return np.where(np.isnan(values), 1, values**2).sum(axis=1)


@dataclass(frozen=True)
class Smooth(Kernel):
    """A radial basis function. NaN stands for a standard normal value, which is averaged over."""

    length: float

    def between(self, first: Any, second: Any) -> Any:  # noqa: D102
        if not (np.isnan(first).any() or np.isnan(second).any()):
            return np.exp(cdist(first, second, "sqeuclidean") / (-2 * self.length**2))
        (first, rows), (second, columns) = (distinct_rows(values) for values in (first, second))
        product = np.ones((len(first), len(second)))
        for a, b in zip(first.T, second.T, strict=True):
            width = self.length**2 + np.isnan(a)[:, None] + np.isnan(b)
            product *= self.length / np.sqrt(width) * np.exp(-((_or_zero(a)[:, None] - _or_zero(b)) ** 2) / (2 * width))
        return product[rows][:, columns]


def _or_zero(values: Array) -> Array:
    return np.where(np.isnan(values), 0.0, values)


# The parts into which a prediction is split.
LEVEL, ATLAS, TRENDS, NEIGHBOURS, ISOTOPES, CONDITIONS = (
    "level",
    "atlas",
    "trends",
    "neighbours",
    "isotopes",
    "conditions",
)


class Term(NamedTuple):
    """A cause of variation: its part, its kernels, its typical size in dex, and how freely that is fitted.

    A heavy-tailed term has a single Same kernel, and lets a few of its groups stray much further.
    """

    part: str
    kernels: tuple[Kernel, ...]
    typical: float
    freedom: float = 0.6
    chemistry: bool = False
    heavy_tailed: bool = False


_SOURCE = Same(of_row=lambda row: row.source)
_SITE = Same(of_row=lambda row: row.site)
_COMPONENT = Same(of_row=lambda row: row.component)
_FAMILY_AT_SITE = Same(of_row=lambda row: row.family_at_site)
_TEMPLATES = Linear(of_row=lambda row: row.templates)
_OUTSIDE_ATLAS = Linear(of_row=lambda row: row.outside_atlas)
_LINEAR_CONDITIONS = Linear(of_row=lambda row: row.conditions)
_CONDITIONS = Smooth(1.5, of_row=lambda row: row.conditions)
_EXCITED = Linear(of_row=lambda row: row.is_excited)
_SPECIES = Same(of_molecule=lambda molecule: molecule.species)
_FAMILY = Same(of_molecule=lambda molecule: molecule.family)
_TRENDS = Linear(of_molecule=lambda molecule: molecule.trends)
_COMPOSITION = Smooth(COMPOSITION_LENGTH, of_molecule=lambda molecule: molecule.composition)
_FINGERPRINT = Tanimoto(of_molecule=lambda molecule: molecule.fingerprint)
_EMBEDDING = Smooth(1.0, of_molecule=lambda molecule: molecule.embedding)
_ISOTOPES = Linear(of_molecule=lambda molecule: molecule.isotopes)
_SUBSTITUTED = Linear(of_molecule=lambda molecule: molecule.is_substituted)
_DEUTERATED = Linear(of_molecule=lambda molecule: molecule.is_deuterated)

# Chemistry terms are shared between two sources only as far as the data show them to be alike.
TERMS = {
    "source": Term(LEVEL, (_SOURCE,), 2.0, 0.01),
    "environment": Term(LEVEL, (_SITE,), 0.5),
    "atlas": Term(ATLAS, (_TEMPLATES, _SOURCE), 0.2, 0.3),
    "trends": Term(TRENDS, (_TRENDS,), 0.6, 0.4, chemistry=True),
    "composition": Term(TRENDS, (_COMPOSITION,), 0.3, chemistry=True),
    "fingerprint": Term(NEIGHBOURS, (_FINGERPRINT,), 0.3, chemistry=True),
    "embedding": Term(NEIGHBOURS, (_EMBEDDING,), 0.2, chemistry=True),
    "family": Term(NEIGHBOURS, (_FAMILY,), 0.35, chemistry=True, heavy_tailed=True),
    "family outside the atlas": Term(NEIGHBOURS, (_FAMILY, _OUTSIDE_ATLAS), 0.35, chemistry=True),
    "trends by environment": Term(TRENDS, (_TRENDS, _SITE), 0.4),
    "composition by environment": Term(TRENDS, (_COMPOSITION, _SITE), 0.2),
    "family by environment": Term(NEIGHBOURS, (_FAMILY_AT_SITE,), 0.25, heavy_tailed=True),
    "isotope ratios": Term(ISOTOPES, (_ISOTOPES, _SOURCE), 1.0, 0.01),
    "isotopologue": Term(ISOTOPES, (_SUBSTITUTED, _SPECIES, _SOURCE), 0.08, 0.3),
    "deuteration by family": Term(ISOTOPES, (_DEUTERATED, _FAMILY, _SOURCE), 0.35),
    "deuteration by environment": Term(ISOTOPES, (_DEUTERATED, _SITE), 0.2),
    "conditions, linear": Term(CONDITIONS, (_LINEAR_CONDITIONS,), 0.1),
    "conditions by environment": Term(CONDITIONS, (_LINEAR_CONDITIONS, _SITE), 0.1),
    "conditions": Term(CONDITIONS, (_CONDITIONS,), 0.2),
    "velocity component": Term(CONDITIONS, (_COMPONENT,), 0.15),
    "family by component": Term(CONDITIONS, (_FAMILY, _COMPONENT), 0.15),
    "vibrational state": Term(CONDITIONS, (_EXCITED,), 0.3),
    "family by vibrational state": Term(CONDITIONS, (_EXCITED, _FAMILY), 0.3),
    "noise": Term(NEIGHBOURS, (), 0.2, 0.4),
}


def terms_for(inputs: Inputs) -> list[str]:
    """Name the terms that these training rows can support."""
    unsupported: set[Kernel] = set()
    if not inputs.molecules.embedding.shape[1]:
        unsupported.add(_EMBEDDING)
    if not inputs.rows.conditions.shape[1]:
        unsupported |= {_LINEAR_CONDITIONS, _CONDITIONS, _COMPONENT}
    if not inputs.rows.site.any():
        unsupported |= {_SITE, _FAMILY_AT_SITE}
    return [name for name, term in TERMS.items() if unsupported.isdisjoint(term.kernels)]


def term_matrices(names: list[str], first: Inputs, second: Inputs) -> Iterator[Any]:
    """Yield each term's covariance between two sets of rows at unit size, or None where it has none."""

    @cache
    def between(kernel: Kernel) -> Any:
        matrix = kernel.between(kernel.feature(first), kernel.feature(second))
        return matrix if kernel.of_row else matrix[:, second.rows.molecule][first.rows.molecule]

    for name in names:
        kernels = TERMS[name].kernels
        is_silent = not kernels or any(kernel.is_silent(kernel.feature(first)) for kernel in kernels)
        yield None if is_silent else reduce(np.multiply, map(between, kernels))


def term_variances(names: list[str], inputs: Inputs) -> Array:
    """Return each term's variance for each row, at unit size, with shape (terms, rows)."""
    own = {kernel: kernel.own(inputs) for kernel in {kernel for name in names for kernel in TERMS[name].kernels}}
    return np.array(
        [reduce(np.multiply, map(own.__getitem__, TERMS[name].kernels), np.ones(len(inputs))) for name in names]
    )


@dataclass(frozen=True)
class Covariance:
    """The fitted kernel.

    It holds each term's covariance between sources, with a last source that stands for any new one, and for
    each heavy-tailed term a multiple of its variance for each group, followed by one for unknown groups.
    """

    names: list[str]
    variances: Array
    tails: dict[str, Array] = field(default_factory=dict)

    def between(self, first: Inputs, second: Inputs) -> Array:
        """Return the covariance between two sets of distinct rows."""
        total = np.zeros((len(first), len(second)))
        for _, matrix in self.each_between(first, second):
            total += matrix
        return total

    def each_between(self, first: Inputs, second: Inputs) -> Iterator[tuple[str, Array]]:
        """Yield the name and the share of `between` of each term that has one."""
        matrices = term_matrices(self.names, first, second)
        for name, variance, matrix in zip(self.names, self.variances, matrices, strict=True):
            if matrix is not None:
                scale = by_source(variance, first.rows.source, second.rows.source)
                yield name, matrix * (scale * self._tail(name, first)[:, None] if name in self.tails else scale)

    def by_term(self, inputs: Inputs) -> Array:
        """Return each term's variance for each row."""
        source, tails = inputs.rows.source, [self._tail(name, inputs) for name in self.names]
        return self.variances[:, source, source] * tails * term_variances(self.names, inputs)

    def within(self, inputs: Inputs) -> Array:
        """Return the full covariance of one set of rows, built in blocks to spare memory."""
        matrix = np.empty((len(inputs), len(inputs)))
        for start in range(0, len(inputs), 250):
            matrix[start : start + 250] = self.between(inputs[start : start + 250], inputs)
        np.fill_diagonal(matrix, self.by_term(inputs).sum(axis=0))
        return matrix

    def _tail(self, name: str, inputs: Inputs) -> Array:
        if name not in self.tails:
            return np.ones(len(inputs))
        return self.tails[name][groups_of(name, inputs).clip(max=len(self.tails[name]) - 1)]


def groups_of(name: str, inputs: Inputs) -> Any:
    """Return each row's group in a heavy-tailed term."""
    return TERMS[name].kernels[0].per_row(inputs)


def by_source(variance: Array, first: Any, second: Any) -> Array:
    """Spread a term's covariance between sources over pairs of rows; with one source, broadcasting does it."""
    is_single = not (first.any() or second.any())
    return variance[:1, :1] if is_single else variance[:, second][first]
