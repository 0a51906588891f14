"""The survey's limit, the atlas and stability."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.pipeline import make_pipeline

import sklearn_astrochem as sa
from sklearn_astrochem import ColumnDensityRegressor, rank_candidates
from sklearn_astrochem.catalogue import load_catalogue
from sklearn_astrochem.datasets import load_atlas, load_tmc1, make_inventory, with_limits
from sklearn_astrochem.forecasts.distribution import Bound, Forecast
from sklearn_astrochem.model_selection import FaintestSplit, held_out_predictions
from sklearn_astrochem.report import track_record
from sklearn_astrochem.spectra import Observation, brightness
from tests.benchmarks import forecast
from tests.helpers import query

UNSEEN, NONPOLAR = "N#CC#CC=O", "N#CC#CC#CC#N"


def test_the_chances_of_2021_beat_one_chance_for_all(data_file):
    data_file("hindcast.csv")
    scores = forecast.chance_scores(*forecast.hindcast(ColumnDensityRegressor(prior=forecast.atlas_of_2020())))
    assert 0.5 < scores["promised per found"] < 2
    assert scores["skill"] > 0


def test_eight_rows_gain_from_the_atlas():
    rows, atlas = next(track_record.testable_sources())
    helped, alone = (track_record.from_eight(rows, prior, draws=1) for prior in (atlas, None))
    assert (helped["error"] ** 2).mean() < (alone["error"] ** 2).mean() / 2


def test_what_absence_says_depends_on_the_molecule(tmc1):
    # Common, known only from a carbon star, never seen, without a dipole, and without a line in the band.
    smiles = ["C#[O+]", "[Si]=C=C=C=[C]", UNSEEN, NONPOLAR, "[NeH+]"]
    found = ColumnDensityRegressor().fit(tmc1[0].assign(source="Twin", kind="cold core"), tmc1[1]).forecast(smiles)
    assert found.share[0] == 0 < min(found.share[1:3])
    assert np.isinf(found.limit[3:]).all()
    np.testing.assert_array_equal(found.std[3:], found.free_std[3:])
    assert found.mean[2] < min(found.limit[2] + 0.3, found.free_mean[2])


def test_absence_says_less_without_a_spectrum(tmc1):
    catalogue = load_catalogue(pd.DataFrame({"label": ["NCCCCH2CHO"], "smiles": ["N#CC#CCC=O"], "tags": ["93501"]}))
    priors = load_atlas(), load_atlas(catalogue=catalogue)
    without, measured = (ColumnDensityRegressor(prior=one).fit(*tmc1).forecast(["N#CC#CCC=O"]) for one in priors)
    assert without.limit > measured.limit
    assert without.mean > measured.mean


def test_non_detections_inform_other_molecules(tmc1, tmc1_model):
    salts, free = ["[Li]Br", "[Na]Br"], ColumnDensityRegressor(survey=None).fit(*tmc1)
    assert (tmc1_model.forecast(salts).free_mean < free.predict(salts)).all()


def test_a_search_that_failed_is_not_promised_again(tmc1):
    survey = Observation((31, 50), 8, 0.6, rms=2e-3)
    limit = sa.upper_limits(["NC#N"], survey)["log_column_density"].item()
    X, y = pd.concat([tmc1[0][:12], query("NC#N")]), [*tmc1[1][:12], *with_limits([limit], ["<"])]
    missed, unsought = (ColumnDensityRegressor().fit(X[:n], y[:n]) for n in (13, 12))
    chances = [sa.plan_search(one, ["NC#N"], observation=survey)["p_detect"].item() for one in (missed, unsought)]
    assert chances[0] < 0.03 < 0.2 < chances[1]


def test_a_chance_allows_for_the_error_of_the_dipole(tmc1, monkeypatch):
    model = ColumnDensityRegressor().fit(tmc1[0][:12], tmc1[1][:12])
    options = {"molecules": ["N#CC#CC(C)=O"], "observation": Observation((31, 50), 8, 0.6, rms=2e-3)}
    chances = []
    for error in (0.0, 0.6):
        monkeypatch.setattr(brightness, "strength_errors", lambda records, error=error: np.full(len(records), error))
        chances.append(sa.plan_search(model, **options)["p_detect"].item())
    assert 0 < 1.2 * chances[0] < chances[1] < 0.5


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
    assert found.if_detected(limit - 0.5)[0] == pytest.approx(values[values > limit - 0.5].mean(), abs=0.03)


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


def test_many_sources_are_pooled():
    data = make_inventory(20, n_sources=30, source_correlation=0.8, random_state=0, return_X_y=True)
    correlations = ColumnDensityRegressor(prior=None).fit(*data).source_correlations_.to_numpy()
    assert correlations[np.triu_indices(30, 1)].mean() == pytest.approx(0.8, abs=0.1)


def test_covariance_and_ratios(tmc1_model):
    smiles = [UNSEEN, "N#[13C]C#CC=O", "C#CC#N"]
    mean, covariance = tmc1_model.predict(smiles, return_cov=True)
    np.testing.assert_allclose([mean, np.sqrt(covariance.diagonal())], tmc1_model.predict(smiles, return_std=True))
    assert np.linalg.eigvalsh(covariance).min() > 0
    ratio, std = tmc1_model.predict_ratio(smiles[:1] * 2, smiles[1:])
    assert 10 ** ratio[0] == pytest.approx(68, rel=0.1)
    assert std[0] < 0.45 < std[1]


def test_the_faintest_are_held_out_as_never_seen():
    X, y = load_tmc1(return_X_y=True)
    cv = FaintestSplit()
    (train, first), *_, (most, last) = cv.split(X, y)
    assert {*train, *first} < {*most}
    assert not {*most} & {*last}
    assert max(y[last].mean(), y[first].mean()) < y[train].mean()
    assert not set(X["smiles"][last]) & set(cv.hide(sa.ExmolExplainer(), X, y).estimator.prior.frame["smiles"])
    errors = held_out_predictions(ColumnDensityRegressor(), X, y, cv=cv)[0] - y
    assert errors.isna().sum() == len(train)
    assert (errors**2).mean() < ((y[train].mean() - y[errors.notna()]) ** 2).mean()


def test_leaving_a_source_out():
    X, y = make_inventory(20, n_sources=3, n_environments=2, random_state=0, return_X_y=True)
    mean, std = held_out_predictions(ColumnDensityRegressor(), X, y, groups=X["source"])
    errors = pd.Series(mean - y).groupby([X["source"], X["environment"]])
    assert errors.std().mean() < 0.75 * y.groupby(X["source"]).std().mean()
    assert std.min() > 1


def test_the_wrapper_and_rank_candidates_bound_any_regressor(tmc1):
    pipeline = make_pipeline(sa.PhysicalFeatureUnion(), BayesianRidge()).fit(*tmc1)
    expected = sa.SurveyLimitRegressor(pipeline).fit(*tmc1).predict([UNSEEN])[0]
    assert rank_candidates(pipeline, [UNSEEN])["prediction"].item() == pytest.approx(expected)
    assert rank_candidates(pipeline, [UNSEEN], survey=None)["prediction"].item() > expected
    for model, message in [
        (ColumnDensityRegressor(), "twice"),
        (make_pipeline(sa.PhysicalFeatureUnion(), Ridge()), "error bars"),
    ]:
        with pytest.raises(ValueError, match=message):
            sa.SurveyLimitRegressor(model).fit(*tmc1)


def test_a_samples_joint_covariance_and_weights_agree_with_its_predictions():
    X, y = make_inventory(10, n_sources=3, random_state=0, return_X_y=True)
    model = ColumnDensityRegressor().fit(X, y)
    posterior, rows = model._model.listed, model._model.inputs(model._query_table(X[::4].assign(smiles="CCS"))).rows
    mean, variance = posterior.moments(rows, np.full(len(rows), -1))
    np.testing.assert_allclose(posterior.joint(rows).diagonal(), variance)
    np.testing.assert_allclose(posterior.row_weights(rows) @ (y - model._model.prior_means), mean, atol=1e-8)
    own = model._model.inputs(model._query_table(X)).rows
    left_out = posterior.moments(own, np.arange(len(X)))
    np.testing.assert_allclose(left_out, [posterior.left_out_means, posterior.left_out_variances], atol=1e-8)


@pytest.mark.parametrize("chance", [0.9, 1])
def test_a_limit_far_below_the_gaussian_keeps_the_interval_round_the_mean(chance):
    forecast = Forecast.of(np.array([20.0]), np.array([0.1]), Bound(*np.array([[10.0], [0.05], [chance]])))
    np.testing.assert_allclose(forecast.interval(0.6827)[0], forecast.mean + [-1, 1] * forecast.std, atol=0.01)
