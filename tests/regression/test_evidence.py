"""Limits, measurement errors and several sources."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import truncnorm
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import sklearn_astrochem as sa
from sklearn_astrochem import ColumnDensityRegressor
from sklearn_astrochem.atlas.hierarchy import Hierarchy, Source
from sklearn_astrochem.atlas.likelihood import Evidence
from sklearn_astrochem.datasets import with_limits
from sklearn_astrochem.metrics import log_likelihood_scorer
from sklearn_astrochem.model_selection import MoleculeKFold
from tests.benchmarks import evidence
from tests.helpers import query


@pytest.mark.parametrize(("side", "low", "high"), [(-1, -np.inf, -0.25), (1, -0.25, np.inf)])
def test_one_limit_gives_the_moments_of_a_truncated_normal(side, low, high):
    rows = Evidence(np.array([0, -0.5]), np.zeros(2), np.array([0, side]), np.ones(2))
    tree = Hierarchy([np.zeros((1, 1))], [Source((), np.zeros(2, int), np.diag([1.0, 4.0]), rows)])
    ((values, noise),) = tree.with_limits(1).pseudo_observations
    gain = 4 / (4 + noise[1])
    np.testing.assert_allclose([gain * values[1], gain * noise[1]], truncnorm.stats(low, high, scale=2), rtol=0.02)


def test_limits_beat_dropping_them_and_treating_them_as_values():
    scores = evidence.synthetic_limits(range(3))
    assert scores.loc["limits", "mse"] < 0.9 * scores.loc[["dropped", "as values"], "mse"].min()
    assert 0.58 < scores.loc["limits", "within_1_sigma"] < 0.8


def test_a_related_source_helps_and_an_unrelated_one_does_no_harm():
    related, unrelated = (evidence.synthetic_sources(range(3), correlation) for correlation in (0.8, 0))
    assert related.loc["both", "mse"] < 2 / 3 * related.loc["alone", "mse"]
    assert unrelated.loc["both", "mse"] < 1.1 * unrelated.loc["alone", "mse"]
    assert 0.58 < related.loc["both", "within_1_sigma"] < 0.8
    assert related.loc["both", "correlation"] > unrelated.loc["both", "correlation"] + 0.4


def test_tmc1_harms_orion_kl_little(orion_file):
    scores = evidence.orion_with_tmc1("species", range(1))
    assert scores.loc["both", "mse"] < 1.25 * scores.loc["alone", "mse"]


def test_a_precise_row_outweighs_a_vague_one(tmc1):
    X = pd.concat([tmc1[0], query("CCO", "CCO", log_column_density_error=[0.01, 2])])
    assert ColumnDensityRegressor().fit(X, [*tmc1[1], 12, 15]).predict(["CCO"])[0] == pytest.approx(12, abs=0.25)


@pytest.mark.parametrize("offset", [-0.5, 0, 0.5, 1])
def test_a_limit_cuts_the_prediction_off_at_the_bound(tmc1, offset):
    (mean,), (std,) = ColumnDensityRegressor(survey=None).fit(*tmc1).predict(["CC=S"], return_std=True)
    model = ColumnDensityRegressor(survey=None).fit(
        pd.concat([tmc1[0], query("CC=S")]), [*tmc1[1], *with_limits([mean + offset], ["<"])]
    )
    expected = truncnorm(-np.inf, offset / std, mean, std)
    assert np.ravel(model.predict(["CC=S"], return_std=True)) == pytest.approx(
        [expected.mean(), expected.std()], abs=0.13
    )


def test_a_loose_limit_changes_nothing_and_a_tight_one_binds(tmc1, tmc1_model):
    def predicted(bound):
        model = make_pipeline(sa.ConditionImputer(), ColumnDensityRegressor())
        y = [*tmc1[1], *with_limits([bound], ["<"])]
        return model.fit(pd.concat([tmc1[0], query("CCO")]), y).predict(["CCO"])[0]

    free = tmc1_model.predict(["CCO"])[0]
    assert predicted(20) == pytest.approx(free, abs=0.05)
    assert predicted(free - 1) < free - 1


def test_scores_know_about_limits(tmc1, tmc1_model):
    X, y = tmc1
    loose = np.arange(len(y)) % 4 == 0
    y = with_limits(y + 9 * loose, np.where(loose, "upper", "none"))
    assert tmc1_model.score(X, y) == pytest.approx(tmc1_model.score(X[~loose], y[~loose]))
    assert (
        cross_val_score(ColumnDensityRegressor(), X, y, cv=MoleculeKFold(3), scoring=log_likelihood_scorer).mean()
        > -1.3
    )


def test_a_query_must_say_which_source():
    model = ColumnDensityRegressor().fit(
        query("CO", "CO", "CN", source=["A", "B", "B"], environment=["Core", "core", "Ridge"]), [12, 16, 15]
    )
    assert model.predict(
        query("CO", "CO", "CO", source=["a", "B", None], environment=["Core", "Core", "Ridge"])
    ).round().tolist() == pytest.approx([12, 16, 16], abs=1)
    with pytest.raises(ValueError, match="which source"):
        model.predict(query("CO", environment="Core"))


def test_a_measurement_error_enters_as_its_square(tmc1):
    def fitted(error):
        X = pd.concat([tmc1[0], query("CCO", log_column_density_error=error)])
        return ColumnDensityRegressor(survey=None).fit(X, [*tmc1[1], 12]).residuals_["std"][len(X) - 1]

    assert fitted(3) ** 2 - fitted(2) ** 2 == pytest.approx(5, abs=0.05)
    X = query("CO", "CO", log_column_density_error=[2, 4])
    weights = ColumnDensityRegressor().fit(X, [13, 14]).influences(["CO"]).set_index("training_row")["weight"]
    assert weights[0] / weights[1] == pytest.approx(4, rel=0.03)


def test_a_source_may_have_only_limits():
    X = query("CO", "CC#N", "CO", "CC#N", source=["A", "A", "B", "B"])
    model = ColumnDensityRegressor().fit(X, with_limits([17, 15, 14, 12], ["", "", "<", "<"]))
    assert (model.predict(X[2:]) < [14, 12]).all()
    assert np.diff(model.predict(query("CC=O", "CC=O", source=["B", "A"]))) > 2


def test_repeated_rows_count_once(tmc1):
    X, y = tmc1[0][:30], tmc1[1][:30]
    once, thrice = (
        ColumnDensityRegressor().fit(pd.concat([X] * n), [*y] * n).predict(X, return_std=True) for n in (1, 3)
    )
    np.testing.assert_allclose(thrice, once, atol=0.01)
