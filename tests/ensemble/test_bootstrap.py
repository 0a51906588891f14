import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_astrochem import BootstrapEnsembleRegressor, ColumnDensityRegressor, PhysicalFeatureUnion
from sklearn_astrochem.metrics import coverage_score
from sklearn_astrochem.model_selection import held_out_predictions
from tests.helpers import C60, query

X, Y = make_friedman1(900, noise=1, random_state=0)
TRAIN, TEST = slice(200), slice(200, None)
RANDOM_DRAWS = "weights set the chance of a draw, so they equal repeated rows only on average"


def ensemble(estimator=None, n_estimators=20, **options):
    return BootstrapEnsembleRegressor(
        Ridge() if estimator is None else estimator, n_estimators, random_state=0, **options
    )


@parametrize_with_checks(
    [ensemble(n_estimators=5), ensemble(DecisionTreeRegressor(), 5)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": RANDOM_DRAWS for kind in ("dense", "sparse")
    },
)
def test_common_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("base", [Ridge(), GradientBoostingRegressor(n_estimators=30), KNeighborsRegressor()])
def test_error_bars_hold_and_grow(base):
    model = ensemble(base).fit(X[TRAIN], Y[TRAIN])
    mean, std = model.predict(X[TEST], return_std=True)
    assert 0.6 < coverage_score(Y[TEST], mean, std) < 0.8
    assert model.predict(X[TEST] + 5, return_std=True)[1].mean() > 1.2 * std.mean()
    spread = model.set_params(uncertainty="spread").predict(X[TEST], return_std=True)[1]
    np.testing.assert_allclose(spread, model.predict_members(X[TEST]).std(axis=1))
    assert coverage_score(Y[TEST], mean, spread) < 0.58


def test_error_bars_hold_with_more_features_than_rows():
    wide = np.hstack([X, np.random.default_rng(0).normal(size=(len(X), 300))])
    mean, std = ensemble().fit(wide[:100], Y[:100]).predict(wide[TEST], return_std=True)
    assert 0.58 < coverage_score(Y[TEST], mean, std) < 0.8


def test_out_of_bag_predictions_use_only_members_that_never_saw_the_row():
    model = ensemble(DecisionTreeRegressor()).fit(X[TRAIN], Y[TRAIN])
    unseen = np.array([~np.isin(np.arange(200), rows) for rows in model.estimators_samples_]).T
    np.testing.assert_allclose(
        model.oob_prediction_, np.nanmean(np.where(unseen, model.predict_members(X[TRAIN]), np.nan), axis=1)
    )


def test_sample_size_groups_and_weights():
    assert {len(rows) for rows in ensemble(max_samples=500).fit(X[TRAIN], Y[TRAIN]).estimators_samples_} == {500}
    for rows in ensemble().fit(X[TRAIN], Y[TRAIN], groups=np.arange(200) // 4).estimators_samples_:
        assert not np.ptp(np.bincount(rows, minlength=200).reshape(-1, 4), axis=1).any()
    weighted = ensemble(DummyRegressor(), 200).fit(
        X[:99], np.tile([0, 1, 50], 33), sample_weight=np.tile([1, 3, 0], 33)
    )
    assert weighted.predict(X[:1])[0] == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("base", [DummyRegressor(), GradientBoostingRegressor(n_estimators=1, learning_rate=0)])
def test_target_noise(base):
    model = ensemble(base, 400, max_samples=100, target_noise=0.5).fit(X[:20], np.zeros(20))
    assert model.predict_members(X[:1]).std() == pytest.approx(0.05, rel=0.15)


@pytest.mark.parametrize(
    "base", [GradientBoostingRegressor(n_estimators=9), GradientBoostingRegressor(n_estimators=9, min_samples_leaf=20)]
)
def test_a_member_is_the_model_of_its_repeated_rows(base):
    model = ensemble(base, 1, max_samples=400).fit(X[:35], Y[:35])
    rows = model.estimators_samples_[0]
    np.testing.assert_allclose(model.predict(X[rows]), clone(base).fit(X[rows], Y[rows]).predict(X[rows]))


def test_a_row_without_features_gets_no_prediction():
    model = ensemble(DecisionTreeRegressor()).fit(X[TRAIN], Y[TRAIN])
    assert np.isnan(model.predict([X[0], X[0] * np.nan])).tolist() == [False, True]


def test_workers_and_progress(capsys):
    serial, parallel = (
        ensemble(DecisionTreeRegressor(), n_jobs=n, verbose=True).fit(X[TRAIN], Y[TRAIN]) for n in (1, 2)
    )
    np.testing.assert_allclose(serial.predict(X, return_std=True), parallel.predict(X, return_std=True))
    assert "20/20" in capsys.readouterr().err


def test_frames_stay_frames():
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"]).assign(note="text")
    base = make_pipeline(make_column_transformer(("passthrough", ["b"])), Ridge())
    assert np.isfinite(ensemble(base, 5).fit(frame, Y).predict(frame, return_std=True)).all()


@pytest.mark.parametrize("base", [make_pipeline(PhysicalFeatureUnion(), Ridge()), ColumnDensityRegressor()])
def test_wraps_models_of_the_table_with_a_rare_environment(synthetic, base):
    table = synthetic[0].copy()
    table.iloc[0, table.columns.get_loc("environment")] = "Rare"
    model = ensemble(base, 8).fit(table, synthetic[1])
    std = model.predict(query(table["smiles"].iloc[5], C60, environment="Rare"), return_std=True)[1]
    assert std[1] > std[0]


def test_refusals():
    with pytest.raises(ValueError, match="log10"):
        ensemble().fit(X[:9], np.full(9, 1e13))
    with pytest.raises(ValueError, match="out-of-bag"):
        ensemble(max_samples=99.0).fit(X[:9], Y[:9]).predict(X[:1], return_std=True)


def test_the_papers_pipeline_on_unseen_species(orion):
    mean, std = held_out_predictions(
        make_pipeline(PhysicalFeatureUnion(), ensemble(GradientBoostingRegressor(), 10)), *orion
    )
    assert np.mean((mean - orion[1]) ** 2) < 0.8 * orion[1].var()
    assert coverage_score(orion[1], mean, std) > 0.5
