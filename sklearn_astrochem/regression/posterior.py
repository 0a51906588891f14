"""The process conditioned on the rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.blas import dtrmm

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.likelihood import Evidence, gaussian_stand_ins, whiten
from sklearn_astrochem.regression.inputs import Inputs
from sklearn_astrochem.regression.kernel import TERMS, Covariance, groups_of
from sklearn_astrochem.regression.tuning import fit_covariance

_DEGREES_OF_FREEDOM = 4
_TAIL_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Posterior:
    """The fitted kernel, the training rows and the factors that predictions need.

    `residuals` and `residual_stds` compare each row with the prediction from all the others.
    """

    covariance: Covariance
    train: Inputs
    whitener: Array
    weights: Array
    residuals: Array
    residual_stds: Array

    @classmethod
    def fit(cls, inputs: Inputs, evidence: Evidence, n_sources: int) -> "Posterior":
        """Tune the kernel, and condition on the evidence."""
        covariance = fit_covariance(inputs, evidence, n_sources)
        matrix = covariance.within(inputs)
        values, noise = gaussian_stand_ins(matrix, evidence)
        # Outliers are judged before the heavy tails make room for them.
        whitener = whiten(matrix, noise)
        precision = np.einsum("ij,ij->j", whitener, whitener)
        predicted = values - whitener.T @ (whitener @ values) / precision
        stds = np.sqrt(1 / precision - noise + evidence.variances)

        covariance = _widen_tails(covariance, inputs, matrix, values, noise)
        values, noise = gaussian_stand_ins(matrix, evidence)
        whitener = whiten(matrix, noise)
        return cls(covariance, inputs, whitener, whitener.T @ (whitener @ values), evidence.values - predicted, stds)

    def links(self, inputs: Inputs) -> Array:
        """Return the prior covariance of some rows with the training rows."""
        return self.covariance.between(inputs, self.train)

    def variance(self, inputs: Inputs, links: Array) -> Array:
        """Return the variance of a new measurement of each row."""
        explained = np.square(dtrmm(1.0, self.whitener, links.T, lower=True)).sum(axis=0)
        return self.covariance.by_term(inputs).sum(axis=0) - explained

    def joint(self, inputs: Inputs) -> Array:
        """Return the covariance of new measurements of some rows."""
        explained = self.whitener @ self.links(inputs).T
        return self.covariance.within(inputs) - explained.T @ explained


def _widen_tails(covariance: Covariance, inputs: Inputs, matrix: Array, values: Array, noise: Array) -> Covariance:
    """Give each group of the heavy-tailed terms its own variance, as under Student's t; `matrix` is updated in place.

    An exceptional family, or an optically thick one, then no longer drags its neighbours along.
    """
    source, blocks, tails = inputs.rows.source, {}, {}
    for name, variance in zip(covariance.names, covariance.variances, strict=True):
        if TERMS[name].heavy_tailed:
            group = groups_of(name, inputs)
            rows, columns = np.nonzero(group[:, None] == group)
            blocks[name] = rows, columns, group[rows], variance[source[rows], source[columns]]
            tails[name] = np.ones(group.max() + 2)
    for _ in range(_TAIL_ROUNDS):
        whitener = whiten(matrix, noise)
        precision = whitener.T @ whitener
        weights = precision @ values
        for name, (rows, columns, group, entries) in blocks.items():
            old = tails[name][:-1]
            observed = old**2 * np.bincount(group, entries * weights[rows] * weights[columns])
            expected = old * np.bincount(group, entries * precision[rows, columns])
            new = (_DEGREES_OF_FREEDOM - 2 + observed) / (_DEGREES_OF_FREEDOM + expected)
            matrix[rows, columns] += entries * (new - old)[group]
            tails[name][:-1] = new
    return replace(covariance, tails=tails)
