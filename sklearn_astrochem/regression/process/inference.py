"""Fit the kernel by marginal likelihood, and condition on detections and limits."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import linalg
from scipy.optimize import minimize
from scipy.special import log_ndtr

from sklearn_astrochem._tables import Array
from sklearn_astrochem.regression.process.inputs import Inputs
from sklearn_astrochem.regression.process.kernel import (
    TERMS,
    Covariance,
    by_source,
    groups_of,
    term_matrices,
    term_variances,
    terms_for,
)

# The kernel's few dozen numbers are well known from this many rows; all rows then inform predictions.
MAX_TUNING_ROWS = 1_200
_DEGREES_OF_FREEDOM = 4
_SOURCE_CORRELATION, _SOURCE_FREEDOM = 0.1, 0.2


class Evidence(NamedTuple):
    """Each row's value less the prior mean, its measurement variance, and its side if it is a limit."""

    values: Array
    variances: Array
    sides: NDArray[np.int_]


def fit_covariance(inputs: Inputs, evidence: Evidence, n_sources: int) -> Covariance:
    """Return the most probable term sizes and source covariance, under weak priors."""
    names, rows = terms_for(inputs), _tuning_rows(inputs)
    inputs, evidence = inputs[rows], Evidence(evidence.values[rows], evidence.variances[rows], evidence.sides[rows])
    matrices = np.array(list(term_matrices(names, inputs, inputs)), dtype=float)
    diagonal = np.arange(len(inputs))
    matrices[:, diagonal, diagonal] = term_variances(names, inputs)
    source = inputs.of_rows["source"]
    present, starts = np.unique(source, return_index=True)
    is_chemistry = np.array([TERMS[name].chemistry for name in names])[:, None, None]

    # The parameters, in units of their priors' widths: each term's log size in each source,
    # and a square root of the covariance between the sources' chemistries.
    typical, freedom = np.array([[TERMS[name].typical, TERMS[name].freedom] for name in names]).T[..., None]
    widths = freedom * np.ones(n_sources)
    centre = linalg.sqrtm(_SOURCE_CORRELATION + (1 - _SOURCE_CORRELATION) * np.eye(n_sources)).real
    root_width = _SOURCE_FREEDOM * (n_sources > 1)

    def unpack(steps: Array) -> tuple[Array, Array, Array]:
        sizes = typical * np.exp(widths * steps[: widths.size].reshape(widths.shape))
        root = centre + root_width * steps[widths.size :].reshape(centre.shape)
        scales = sizes[:, :, None] * sizes[:, None, :]
        return scales * np.where(is_chemistry, root @ root.T, 1), scales, root

    def assemble(variances: Array) -> Array:
        total = np.zeros(matrices.shape[1:])
        for variance, matrix in zip(variances, matrices, strict=True):
            total += by_source(variance, source, source) * matrix
        return total

    # This keeps to SciPy's BLAS: its threads and NumPy's slow each other tenfold when calls alternate.
    def cost(steps: Array, values: Array, noise: Array) -> tuple[float, Array]:
        variances, scales, root = unpack(steps)
        whitener = whiten(assemble(variances), noise)
        precision = linalg.blas.dtrmm(1.0, whitener, whitener, lower=True, trans_a=True).T
        weights = np.einsum("ij,j", precision, values)
        slope, by_pair = precision - np.outer(weights, weights), np.zeros_like(variances)
        for term, matrix in zip(by_pair, matrices, strict=True):
            term[np.ix_(present, present)] = np.add.reduceat(np.add.reduceat(matrix * slope, starts, 1), starts)
        by_log = widths * (by_pair * variances).sum(axis=2)
        by_root = root_width * (by_pair * scales * is_chemistry).sum(axis=0) @ root
        misfit = values @ weights / 2 - np.log(whitener.diagonal()).sum()
        return misfit + steps @ steps / 2, np.concatenate([by_log.ravel(), by_root.ravel()]) + steps

    steps = np.zeros(widths.size + centre.size)
    bounds, options = [(-8, 8)] * len(steps), {"ftol": 1e-7, "maxiter": 60}
    # With limits, their Gaussian stand-ins and the kernel are refined in turn.
    for _ in range(3 if evidence.sides.any() else 1):
        stand_ins = gaussian_stand_ins(assemble(unpack(steps)[0]), evidence)
        steps = minimize(cost, steps, stand_ins, "L-BFGS-B", jac=True, bounds=bounds, options=options).x
    return Covariance(names, unpack(steps)[0])


def fit_tails(covariance: Covariance, inputs: Inputs, values: Array, noise: Array) -> Covariance:
    """Give each group of the heavy-tailed terms its own variance, as under Student's t.

    An exceptional family, or an optically thick one, then no longer drags its neighbours along.
    """
    matrix, source = covariance.within(inputs), inputs.of_rows["source"]
    blocks, tails = {}, {}
    for name, variance in zip(covariance.names, covariance.variances, strict=True):
        if TERMS[name].heavy_tailed:
            group = groups_of(name, inputs)
            pairs = np.nonzero(group[:, None] == group)
            entries = variance[source[pairs[0]], source[pairs[1]]]
            blocks[name], tails[name] = (pairs, group[pairs[0]], entries), np.ones(group.max() + 2)
    for _ in range(4):
        whitener = whiten(matrix, noise)
        precision = whitener.T @ whitener
        weights = precision @ values
        for name, (pairs, group, entries) in blocks.items():
            old = tails[name][:-1]
            observed = old**2 * np.bincount(group, entries * weights[pairs[0]] * weights[pairs[1]])
            expected = old * np.bincount(group, entries * precision[pairs])
            new = (_DEGREES_OF_FREEDOM - 2 + observed) / (_DEGREES_OF_FREEDOM + expected)
            matrix[pairs] += entries * (new - old)[group]
            tails[name][:-1] = new
    return replace(covariance, tails=tails)


class Posterior(NamedTuple):
    """The rows as Gaussian observations, and the factors that predictions need."""

    values: Array
    noise: Array
    whitener: Array
    weights: Array

    @classmethod
    def of(cls, matrix: Array, evidence: Evidence) -> "Posterior":
        """Condition a prior covariance on the evidence."""
        values, noise = gaussian_stand_ins(matrix, evidence)
        whitener = whiten(matrix, noise)
        return cls(values, noise, whitener, whitener.T @ (whitener @ values))

    def leave_one_out(self, evidence: Evidence) -> tuple[Array, Array]:
        """Return each row's residual from the prediction of all the others, and its standard deviation."""
        precision = np.einsum("ij,ij->j", self.whitener, self.whitener)
        predicted = self.values - self.weights / precision
        return evidence.values - predicted, np.sqrt(1 / precision - self.noise + evidence.variances)


def whiten(matrix: Array, noise: Array) -> Array:
    """Return the inverse Cholesky factor of `matrix` with `noise` added to its diagonal."""
    factor = linalg.cholesky(matrix + np.diag(noise), lower=True, overwrite_a=True, check_finite=False)
    return linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]


def gaussian_stand_ins(matrix: Array, evidence: Evidence) -> tuple[Array, Array]:
    """Return a value and a variance for each row, with each limit replaced by expectation propagation."""
    values, noise, limited = evidence.values.copy(), evidence.variances.copy(), evidence.sides != 0
    if not limited.any():
        return values, noise
    # What the detections alone say about the limited rows.
    whitener = whiten(matrix[~limited][:, ~limited], noise[~limited])
    links = whitener @ matrix[~limited][:, limited]
    mean, covariance = links.T @ (whitener @ values[~limited]), matrix[limited][:, limited] - links.T @ links
    bounds, sides, softness = values[limited] - mean, evidence.sides[limited], noise[limited]

    precision, pull = np.full(len(bounds), 1e-6), np.zeros(len(bounds))
    for _ in range(50):
        whitener = whiten(covariance, 1 / precision)
        inverse_diagonal = (whitener**2).sum(axis=0)
        # Each limited row as all the others predict it, then cut off at its bound.
        cavity_mean = pull / precision - whitener.T @ (whitener @ (pull / precision)) / inverse_diagonal
        cavity_variance = 1 / inverse_diagonal - 1 / precision
        scale = np.sqrt(cavity_variance + softness)
        z = sides * (cavity_mean - bounds) / scale
        hazard = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
        shift, shrink = sides * hazard / scale, hazard * (z + hazard) / scale**2
        new_precision = np.clip(shrink / np.maximum(1 - cavity_variance * shrink, 1e-9), 1e-6, 1e6)
        new_pull = shift + new_precision * (cavity_mean + cavity_variance * shift)
        change = np.abs([new_precision - precision, new_pull - pull]) / (1 + precision)
        precision, pull = 0.3 * precision + 0.7 * new_precision, 0.3 * pull + 0.7 * new_pull
        if change.max() < 1e-3:
            break
    values[limited], noise[limited] = mean + pull / precision, 1 / precision
    return values, noise


def _tuning_rows(inputs: Inputs) -> NDArray[np.intp]:
    """Choose a bounded number of rows, sorted by source: whole families at random, but up to 50 rows of each."""
    rng, family = np.random.default_rng(0), inputs.per_row("family")
    shuffled = rng.permutation(len(family))
    surplus = pd.Series(family[shuffled]).groupby(family[shuffled]).cumcount().to_numpy() >= 50
    order = np.lexsort([rng.permutation(family.max() + 1)[family[shuffled]], surplus])
    rows = shuffled[order][:MAX_TUNING_ROWS]
    return rows[np.lexsort([rows, inputs.of_rows["source"][rows]])]
