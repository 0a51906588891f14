"""Belief propagation against plain Gaussian algebra, and the fit of the constants."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sklearn_astrochem.atlas.calibration import fit_constants
from sklearn_astrochem.atlas.constants import load_constants
from sklearn_astrochem.atlas.hierarchy import Hierarchy, Source
from sklearn_astrochem.atlas.likelihood import Evidence
from sklearn_astrochem.datasets import load_atlas


def covariance(rng, size):
    factor = rng.normal(size=(size, size))
    return factor @ factor.T / size + 0.1 * np.eye(size)


@settings(max_examples=15)
@given(st.integers(0, 1000))
def test_the_tree_gives_the_posterior_of_one_dense_process(seed):
    rng = np.random.default_rng(seed)
    depths, sources = [covariance(rng, 6) for _ in range(3)], []
    for parent in [("a", "x"), ("a", "x"), ("a", "y"), ("b", "z")]:
        rows = Evidence(rng.normal(size=4), np.full(4, 0.1), np.zeros(4, int), np.ones(4))
        sources.append(Source(parent, rng.integers(6, size=4), covariance(rng, 4), rows))

    def shared(first, second):
        return sum(matrix for depth, matrix in enumerate(depths) if first[:depth] == second[:depth])

    dense = np.block(
        [
            [
                shared(a.parent, b.parent)[np.ix_(a.at, b.at)] + (a is b) * (a.covariance + 0.1 * np.eye(4))
                for b in sources
            ]
            for a in sources
        ]
    )
    inverse, values, tree = (
        np.linalg.inv(dense),
        np.concatenate([one.evidence.values for one in sources]),
        Hierarchy(depths, sources),
    )
    for path in [("a", "x"), ("b", "new"), ("new", "new")]:
        links = np.hstack([shared(path, one.parent)[:, one.at] for one in sources])
        np.testing.assert_allclose(tree.belief(path).mean, links @ inverse @ values, atol=1e-9)
        np.testing.assert_allclose(tree.belief(path).covariance, sum(depths) - links @ inverse @ links.T, atol=1e-9)
    precision, weights = tree.residual(tree.leaves[0], sources[0].parent)
    np.testing.assert_allclose(precision, inverse[:4, :4], atol=1e-9)
    np.testing.assert_allclose(weights, (inverse @ values)[:4], atol=1e-9)


def test_the_constants_can_be_fitted_again():
    atlas, shipped = load_atlas(), load_constants()
    few = atlas.without_rows(set(atlas.sources) - {"TMC-1", "AFGL 4176", "Sgr B2(N2)"})
    fitted = fit_constants(few, rounds=1, steps=2)
    assert fitted.sizes.keys() == shipped.sizes.keys()
    assert list(fitted.slopes) == list(shipped.slopes)
    assert fitted.slopes["log size"] < 0
    assert [fitted.offset, fitted.softness] == pytest.approx([shipped.offset, shipped.softness], abs=0.2)
