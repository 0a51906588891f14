"""The survey's limit, the atlas and stability."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import check_grad
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.pipeline import make_pipeline

import sklearn_astrochem as sa
from sklearn_astrochem import ColumnDensityRegressor, rank_candidates
from sklearn_astrochem.datasets import load_atlas, load_tmc1, make_inventory
from sklearn_astrochem.forecasts.distribution import Bound, Forecast
from sklearn_astrochem.model_selection import FaintestSplit, held_out_predictions
from sklearn_astrochem.regression import tuning
from sklearn_astrochem.regression.kernel import TERMS
from sklearn_astrochem.spectra import Observation
from tests.benchmarks import forecast
from tests.helpers import query

UNSEEN, NONPOLAR = "N#CC#CC=O", "N#CC#CC#CC#N"


def test_the_forecast_of_tmc1_comes_true():
    scores = forecast.forecast_scores(ColumnDensityRegressor(prior=forecast.atlas_of_2020()))
    assert scores["mse"] < 0.5
    assert max(abs(scores["bias"]), abs(scores["top 20"])) < 0.35
    assert scores["rank"] > 0.6
    assert 0.55 < scores["1σ"] < 0.82
    assert scores["2σ"] > 0.88


def test_eight_rows_suffice_with_the_atlas(orion_file):
    scores = forecast.few_scores(lambda atlas: ColumnDensityRegressor(prior=atlas), draws=2).mean()
    assert scores["mse"] < 0.75
    assert 0.55 < scores["1σ"] < 0.82


def test_what_absence_says_depends_on_the_molecule(tmc1):
    # Common, known only from a carbon star, never seen, without a dipole, and without a line in the band.
    smiles = ["C#[O+]", "[Si]=C=C=C=[C]", UNSEEN, NONPOLAR, "[NeH+]"]
    found = ColumnDensityRegressor(prior=load_atlas(["TMC-1"])).fit(*tmc1).forecast(smiles)
    assert found.share[0] == 0 < found.share[1] < found.share[2] == 1
    assert np.isinf(found.limit[3:]).all()
    np.testing.assert_array_equal(found.std[3:], found.free_std[3:])
    assert found.mean[2] < min(found.limit[2] + 0.3, found.free_mean[2])


def test_a_table_of_unknown_molecules_bounds_nothing():
    model = ColumnDensityRegressor().fit(*make_inventory(60, random_state=0, return_X_y=True))
    assert np.isinf(model.forecast([UNSEEN]).limit).all()


def test_a_deeper_observation_lowers_the_forecast(tmc1):
    surveys = [Observation((31, 50), 9, 0.6, rms=rms) for rms in (1e-2, 1e-4)]
    shallow, deep = (ColumnDensityRegressor(survey=survey).fit(*tmc1).forecast([UNSEEN]) for survey in surveys)
    assert shallow.limit - deep.limit == pytest.approx(2)
    assert deep.mean < shallow.mean - 0.4


def test_one_number_for_one_molecule(orion, orion_model):
    asked = query(UNSEEN, environment="Hot Core")
    together = orion_model.predict(pd.concat([orion[0], query("CCCCO", UNSEEN, environment="Hot Core")]))[-1]
    ranked = rank_candidates(orion_model, ["CCCCO", UNSEEN], environment="Hot Core").loc[1, "prediction"]
    explained = sa.ExmolExplainer().fit(*orion).explain(UNSEEN, "Hot Core").prediction
    parts = orion_model.contributions(asked).sum(axis=1).item()
    np.testing.assert_allclose([together, ranked, explained, parts], orion_model.predict(asked)[0], atol=1e-4)


@settings(max_examples=20)
@given(st.floats(-2, 2), st.floats(0.2, 1.5), st.sampled_from([0.3, 0.9, 1.0]))
def test_the_skewed_distribution_matches_a_simulation(limit, softness, chance):
    rng = np.random.default_rng(0)
    values = rng.normal(size=400_000)
    values = values[(values + softness * rng.normal(size=len(values)) < limit) | (rng.random(len(values)) > chance)]
    found = Forecast.of(np.zeros(1), np.ones(1), Bound(*np.array([[limit], [softness], [chance]])))
    np.testing.assert_allclose([*found.mean, *found.std], [values.mean(), values.std()], atol=0.02)
    np.testing.assert_allclose(found.interval(0.9)[0], np.quantile(values, [0.05, 0.95]), atol=0.04)
    assert found.exceeds(limit)[0] == pytest.approx(np.mean(values > limit), abs=0.015)


def test_intervals_and_chances_follow_the_skew(tmc1_model):
    low, high = tmc1_model.predict_interval([UNSEEN], 0.9)[0]
    chances = [rank_candidates(tmc1_model, [UNSEEN], threshold=end)["p_exceeds"].item() for end in (low, high)]
    np.testing.assert_allclose(chances, [0.95, 0.05], atol=1e-3)
    assert high - tmc1_model.predict([UNSEEN])[0] < tmc1_model.predict([UNSEEN])[0] - low


def test_a_rare_isotopologue_shows_an_abundant_parent(tmc1, tmc1_model):
    model = ColumnDensityRegressor().fit(pd.concat([tmc1[0], query("N#[13C]C#CC=O")]), [*tmc1[1], 11.5])
    assert model.predict([UNSEEN])[0] > 12.8 > tmc1_model.predict([UNSEEN])[0] + 1


@pytest.mark.parametrize(
    ("stable", "unstable"),
    [("N=C=O", "OC#N"), ("CO", "OO"), ("NC=O", "NCC(=O)O"), ("C=C=O", "C1=CO1"), ("CC#N", "C1C=N1")],
)
def test_stability(orion_model, stable, unstable):
    assert -np.diff(orion_model.predict(query(stable, unstable, environment="Compact Ridge"))) > 0.3


def test_stability_is_no_law(tmc1_model):
    assert abs(np.diff(tmc1_model.predict(["C#N", "[C-]#[NH+]"]))) < 0.5


def test_exclude_and_until_hide_everything():
    atlas = forecast.atlas_of_2020()
    assert atlas.frame["year"].max() == 2020
    assert not any(one.tags or one.year > 2020 or "TMC-1" in one.seen_in for one in atlas.listings)
    assert not {"CC=S", "N#Cc1cccc2ccccc12", "C#CC#C[C]=O"} & {one.smiles for one in atlas.listings}
    with pytest.raises(ValueError, match="sources are"):
        load_atlas(["TMC1"])


@pytest.mark.parametrize("change", [lambda y: y, lambda y: y.round(1), lambda y: y - 2])
def test_a_copy_of_the_table_is_left_out(tmc1, change):
    model = ColumnDensityRegressor().fit(tmc1[0][::4], change(tmc1[1][::4]))
    assert "TMC-1" not in set(model.resemblance_["atlas_source"])
    assert len(model.inventory_.codes) == len(tmc1[1][::4])


def test_it_finds_the_sources_that_resemble_the_table(orion, tmc1):
    hot_core = orion[0]["environment"] == "Hot Core"
    weights = (
        ColumnDensityRegressor()
        .fit(orion[0][hot_core], orion[1][hot_core])
        .resemblance_.groupby("kind")["weight"]
        .sum()
    )
    assert weights["cold core"] < 0.05
    like_tmc1 = tmc1[1] + np.random.default_rng(0).normal(0, 0.4, len(tmc1[1]))
    assert ColumnDensityRegressor().fit(tmc1[0], like_tmc1).resemblance_["kind"][0] == "cold core"


def test_a_source_of_ones_own_helps_and_can_be_stored():
    X, y = make_inventory(60, n_sources=2, source_correlation=0.95, random_state=0, return_X_y=True)
    X = X[["smiles"]]
    atlas = load_atlas().with_source("Twin", X[60:], y[60:])
    alone, helped = (ColumnDensityRegressor(prior=prior).fit(X[:25], y[:25]) for prior in (None, atlas))
    assert helped.resemblance_["atlas_source"][0] == "Twin"
    assert 1 - helped.score(X[25:60], y[25:60]) < 0.6 * (1 - alone.score(X[25:60], y[25:60]))
    data = skops.io.dumps(helped)
    loaded = skops.io.loads(data, trusted=skops.io.get_untrusted_types(data=data))
    np.testing.assert_allclose(loaded.predict(X), helped.predict(X))


def test_the_domain_belongs_to_each_source():
    model = ColumnDensityRegressor().fit(query("CO", "CC#N", "CS", "CO", source=["A", "A", "B", "B"]), [14, 13, 13, 14])
    assert rank_candidates(model, ["S"]).set_index("source")["outside_domain"].to_dict() == {"A": True, "B": False}


def test_many_sources_are_pooled(monkeypatch):
    data = make_inventory(20, n_sources=30, source_correlation=0.8, random_state=0, return_X_y=True)
    correlations = ColumnDensityRegressor(prior=None).fit(*data).source_correlations_.to_numpy()
    assert correlations[np.triu_indices(30, 1)].mean() == pytest.approx(0.8, abs=0.1)
    monkeypatch.setattr(tuning, "MAX_ITERATIONS", 2)
    with pytest.warns(ConvergenceWarning):
        ColumnDensityRegressor().fit(data[0][:60], data[1][:60])


@pytest.mark.parametrize("n_sources", [1, 3])
def test_the_gradient_of_the_kernels_sizes(n_sources):
    rng, parameters = np.random.default_rng(0), tuning._Parameters(list(TERMS.values()), n_sources)
    slopes = rng.normal(size=(len(TERMS), n_sources + 1, n_sources + 1))
    slopes += slopes.transpose(0, 2, 1)
    point = rng.normal(0, 0.5, len(parameters.start()))
    assert (
        check_grad(
            lambda flat: (slopes * parameters.variances(flat)).sum() / 2,
            lambda flat: parameters.gradient(flat, slopes),
            point,
        )
        < 1e-4
    )


def test_covariance_and_ratios(tmc1_model):
    smiles = [UNSEEN, "N#[13C]C#CC=O", "C#CC#N"]
    mean, covariance = tmc1_model.predict(smiles, return_cov=True)
    np.testing.assert_allclose([mean, np.sqrt(covariance.diagonal())], tmc1_model.predict(smiles, return_std=True))
    assert np.linalg.eigvalsh(covariance).min() > 0
    ratio, std = tmc1_model.predict_ratio(smiles[:1] * 2, smiles[1:])
    assert 10 ** ratio[0] == pytest.approx(68, rel=0.1)
    assert std[0] < 0.35 < std[1]


def test_the_faintest_are_held_out_as_never_seen():
    X, y = load_tmc1(return_X_y=True)
    cv = FaintestSplit()
    (train, first), *_, (most, last) = cv.split(X, y)
    assert {*train, *first} < {*most}
    assert not {*most} & {*last}
    assert y[last].mean() < y[first].mean() < y[train].mean()
    assert not set(X["smiles"][last]) & set(cv.hide(sa.ExmolExplainer(), X, y).estimator.prior.frame["smiles"])
    errors = [
        held_out_predictions(ColumnDensityRegressor(survey=survey), X, y, cv=cv)[0] - y for survey in ("infer", None)
    ]
    assert errors[0].isna().sum() == len(train)
    assert (errors[0] ** 2).mean() < 0.85 * (errors[1] ** 2).mean()


def test_leaving_a_source_out():
    X, y = make_inventory(20, n_sources=3, n_environments=2, random_state=0, return_X_y=True)
    mean, std = held_out_predictions(ColumnDensityRegressor(), X, y, groups=X["source"])
    errors = pd.Series(mean - y).groupby([X["source"], X["environment"]])
    assert errors.std().mean() < 0.75 * y.groupby(X["source"]).std().mean()
    assert std.min() > 2


def test_the_wrapper_and_rank_candidates_bound_any_regressor(tmc1):
    pipeline = make_pipeline(sa.PhysicalFeatureUnion(), BayesianRidge())
    plain = forecast.forecast_scores(pipeline, limits=False)
    bounded = forecast.forecast_scores(sa.SurveyLimitRegressor(pipeline, prior=forecast.atlas_of_2020()), limits=False)
    assert bounded["mse"] < 0.7 * plain["mse"]
    expected = sa.SurveyLimitRegressor(pipeline).fit(*tmc1).predict([UNSEEN])[0]
    assert rank_candidates(pipeline, [UNSEEN])["prediction"].item() == pytest.approx(expected)
    assert rank_candidates(pipeline, [UNSEEN], survey=None)["prediction"].item() > expected
    for model, message in [
        (ColumnDensityRegressor(), "twice"),
        (make_pipeline(sa.PhysicalFeatureUnion(), Ridge()), "error bars"),
    ]:
        with pytest.raises(ValueError, match=message):
            sa.SurveyLimitRegressor(model).fit(*tmc1)
