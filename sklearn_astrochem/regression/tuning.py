"""Size the kernel's terms by marginal likelihood."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.likelihood import Evidence, gaussian_stand_ins, whiten
from sklearn_astrochem.regression.inputs import Inputs
from sklearn_astrochem.regression.kernel import (
    TERMS,
    Covariance,
    Term,
    term_matrices,
    term_variances,
    terms_for,
)

# The kernel's few dozen numbers are well known from this many rows; all rows then inform predictions.
MAX_TUNING_ROWS = 1_200
MAX_ITERATIONS = 200
# The search ends when the cost falls by less than this share. Remembering a step for each parameter shortens it.
_SETTLED, _REMEMBERED_STEPS = 1e-6, 30
_MOST_OF_A_FAMILY = 50
# With limits, their Gaussian stand-ins and the kernel are refined in turn.
_ROUNDS_WITH_LIMITS = 3
_FURTHEST = 8  # prior widths
_SCATTER_FREEDOM = 0.4
# How far a source's terms may differ in size from those of all, in the terms' own prior widths.
_SOURCE_FREEDOM = 0.5
# Sources are alike through two factors. All share a loading on the first: its typical value and width, then each one's.
_COMMON_LOADING, _COMMON_FREEDOM, _OWN_FREEDOM = 0.4, 0.7, 0.4
# Each source has two sizes and two loadings of its own. Its last starts up to this far from zero.
_OWN_STEPS, _FIRST_NUDGE = 4, 0.3


class _Steps(NamedTuple):
    """The parameters, in units of their priors' widths. A last source, all zeros, stands for any new one."""

    terms: Array  # each term's log size
    scatter: float  # one log factor on the chemistry and the noise, which a few rows can already tell
    common: float  # the loading that all sources share
    own: Array  # for each source: the log sizes of its chemistry and of its other terms, and its two loadings


@dataclass(frozen=True)
class _Parameters:
    """Maps a flat vector of _Steps to each term's covariance between sources. One source has no steps of its own."""

    terms: list[Term]
    n_sources: int

    @cached_property
    def _columns(self) -> tuple[Array, Array, NDArray[np.bool_], NDArray[np.bool_]]:
        """Each term's typical size and freedom, whether it is chemistry, and whether it follows the scatter."""
        rows = [(term.typical, term.freedom, term.chemistry, term.chemistry or not term.kernels) for term in self.terms]
        typical, freedom, is_chemistry, is_scatter = map(np.array, zip(*rows, strict=True))
        return typical, freedom, is_chemistry, is_scatter

    def start(self) -> Array:
        own = np.zeros((self.n_sources if self.n_sources > 1 else 0, _OWN_STEPS))
        # The second factor has no slope while all its loadings are equal.
        own[:, -1] = _FIRST_NUDGE * np.cos(np.arange(len(own)))
        return np.concatenate([np.zeros(len(self.terms) + 2), own.ravel()])

    def variances(self, flat: Array) -> Array:
        sizes, loadings, _ = self._sizes_and_loadings(flat)
        correlation = loadings @ loadings.T
        np.fill_diagonal(correlation, 1)
        _, _, is_chemistry, _ = self._columns
        return sizes[:, :, None] * sizes[:, None] * np.where(is_chemistry[:, None, None], correlation, 1)

    def gradient(self, flat: Array, by_pair: Array) -> Array:
        """Turn twice the cost's slope in each entry of `variances` into its slope in the flat vector."""
        _, freedom, is_chemistry, is_scatter = self._columns
        sizes, loadings, lengths = self._sizes_and_loadings(flat)
        by_log = (by_pair * self.variances(flat)).sum(axis=2)
        by_step = freedom[:, None] * by_log
        by_correlation = (by_pair * sizes[:, :, None] * sizes[:, None])[is_chemistry].sum(axis=0)
        np.fill_diagonal(by_correlation, 0)
        pull = by_correlation @ loadings
        by_loading = (pull - loadings * (pull * loadings).sum(axis=1, keepdims=True)) / lengths
        by_group = [_SOURCE_FREEDOM * by_step[terms].sum(axis=0) for terms in (is_chemistry, ~is_chemistry)]
        shared = [_SCATTER_FREEDOM * by_log[is_scatter].sum(), _COMMON_FREEDOM * by_loading[:, 0].sum()]
        own = np.column_stack([*by_group, _OWN_FREEDOM * by_loading])
        return np.concatenate([by_step.sum(axis=1), shared, own.ravel()])[: len(flat)]

    def _steps(self, flat: Array) -> _Steps:
        terms, (scatter, common), given = np.split(flat, [len(self.terms), len(self.terms) + 2])
        own = np.zeros((self.n_sources + 1, _OWN_STEPS))
        own.flat[: len(given)] = given
        return _Steps(terms, scatter, common, own)

    def _sizes_and_loadings(self, flat: Array) -> tuple[Array, Array, Array]:
        """Return each term's size in each source, the loadings, and the lengths by which those were normalised."""
        steps, (typical, freedom, is_chemistry, is_scatter) = self._steps(flat), self._columns
        own = _SOURCE_FREEDOM * np.where(is_chemistry[:, None], steps.own[:, 0], steps.own[:, 1])
        logs = (
            freedom[:, None] * (steps.terms[:, None] + own) + (_SCATTER_FREEDOM * steps.scatter * is_scatter)[:, None]
        )
        loadings = _OWN_FREEDOM * steps.own[:, 2:] + [_COMMON_LOADING + _COMMON_FREEDOM * steps.common, 0]
        lengths = np.sqrt(1 + (loadings**2).sum(axis=1, keepdims=True))
        return typical[:, None] * np.exp(logs), loadings / lengths, lengths


def fit_covariance(inputs: Inputs, evidence: Evidence, n_sources: int) -> Covariance:
    """Return the most probable term sizes and source correlations, under weak priors."""
    names, rows = terms_for(inputs), _tuning_rows(inputs)
    inputs, evidence = inputs[rows], evidence.take(rows)
    # A term that no training row has keeps its typical size.
    own_variances = term_variances(names, inputs)
    used = np.flatnonzero(own_variances.any(axis=1))
    matrices = np.zeros((len(used), len(rows), len(rows)))
    links = term_matrices([names[term] for term in used], inputs, inputs)
    for matrix, between, own in zip(matrices, links, own_variances[used], strict=True):
        if between is not None:
            matrix[:] = between
        np.fill_diagonal(matrix, own)
    source = inputs.rows.source
    present, starts = np.unique(source, return_index=True)
    rows_of = {code: slice(start, stop) for code, start, stop in zip(present, starts, [*starts[1:], None], strict=True)}
    parameters = _Parameters([TERMS[name] for name in names], n_sources)

    def assemble(steps: Array) -> Array:
        variances = parameters.variances(steps)[used][:, :, source]
        return np.vstack(
            [np.einsum("tij,tj->ij", matrices[:, own], variances[:, code]) for code, own in rows_of.items()]
        )

    # This keeps to SciPy's BLAS: its threads and NumPy's slow each other tenfold when calls alternate.
    def cost(steps: Array, values: Array, noise: Array) -> tuple[float, Array]:
        whitener = whiten(assemble(steps), noise)
        precision = linalg.blas.dtrmm(1.0, whitener, whitener, lower=True, trans_a=True).T
        weights = np.einsum("ij,j", precision, values)
        slope, by_pair = precision - np.outer(weights, weights), np.zeros((len(names), n_sources + 1, n_sources + 1))
        for code, own in rows_of.items():
            by_column = np.einsum("tij,ij->tj", matrices[:, own], slope[own])
            by_pair[used[:, None], code, present] = np.add.reduceat(by_column, starts, axis=1)
        misfit = values @ weights / 2 - np.log(whitener.diagonal()).sum()
        return misfit + steps @ steps / 2, parameters.gradient(steps, by_pair) + steps

    steps, options = parameters.start(), {"ftol": _SETTLED, "maxiter": MAX_ITERATIONS, "maxcor": _REMEMBERED_STEPS}
    for _ in range(_ROUNDS_WITH_LIMITS if evidence.sides.any() else 1):
        stand_ins, bounds = gaussian_stand_ins(assemble(steps), evidence), [(-_FURTHEST, _FURTHEST)] * len(steps)
        found = minimize(cost, steps, stand_ins, "L-BFGS-B", jac=True, bounds=bounds, options=options)
        steps = found.x
    if found.nit >= MAX_ITERATIONS:
        message = f"The kernel's sizes did not settle in {MAX_ITERATIONS} iterations, so error bars may be off."
        warnings.warn(message, ConvergenceWarning, stacklevel=6)
    return Covariance(names, parameters.variances(steps))


def _tuning_rows(inputs: Inputs) -> NDArray[np.intp]:
    """Choose a bounded number of rows, sorted by source: whole families at random, but only so many rows of each."""
    rng, family = np.random.default_rng(0), inputs.molecules.family[inputs.rows.molecule]
    shuffled = rng.permutation(len(family))
    surplus = pd.Series(family[shuffled]).groupby(family[shuffled]).cumcount().to_numpy() >= _MOST_OF_A_FAMILY
    order = np.lexsort([rng.permutation(family.max() + 1)[family[shuffled]], surplus])
    rows = shuffled[order][:MAX_TUNING_ROWS]
    return rows[np.lexsort([rows, inputs.rows.source[rows]])]
