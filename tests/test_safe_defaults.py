"""Ways in which scikit-learn, or the process around it, could make a result quietly wrong."""

import numpy as np
import pytest
import selfies
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

import sklearn_astrochem as sa
from sklearn_astrochem.datasets import load_tmc1
from sklearn_astrochem.metrics import log_likelihood_scorer
from sklearn_astrochem.model_selection import MoleculeKFold, held_out_predictions
from sklearn_astrochem.molecules import read_molecules

X, Y = load_tmc1(edition=2021, limits=True, return_X_y=True)
DETECTED = X["limit"] == "none"


def test_a_named_scorer_never_takes_limits_for_values():
    model = sa.ColumnDensityRegressor().fit(X, Y)
    with pytest.raises(ValueError, match="limits for values"):
        get_scorer("r2")(model, X, Y)
    assert get_scorer("r2")(model, X[DETECTED], Y[DETECTED]) == pytest.approx(model.score(X, Y))
    assert np.isfinite(model.predict(X)).all()


@pytest.mark.parametrize("scoring", [None, {"likelihood": log_likelihood_scorer}])
def test_our_own_scores_go_on(scoring):
    model = make_pipeline(sa.BootstrapEnsembleRegressor(sa.ColumnDensityRegressor(prior=None), 3, random_state=0))
    scores = cross_validate(model, X, Y, cv=MoleculeKFold(2), scoring=scoring, error_score="raise")
    assert np.isfinite(scores["test_likelihood" if scoring else "test_score"]).all()


@pytest.mark.parametrize(
    "features",
    [
        sa.PhysicalFeatureUnion(),
        make_column_transformer((sa.VICGAETransformer(), "smiles")),
        make_column_transformer((sa.MolecularProperties(), ["smiles"])),
    ],
)
def test_a_plain_regressor_neither_fits_nor_scores_limits(features):
    model = make_pipeline(features, Ridge())
    with pytest.raises(ValueError, match="limits fitted as detections"):
        model.fit(X, Y)
    model.fit(X[DETECTED].reset_index(drop=True), Y[DETECTED])
    with pytest.raises(ValueError, match="limits for values"):
        model.score(X, Y)


def test_the_ensembles_error_bars_hold_for_new_species():
    X, y = load_tmc1(return_X_y=True)
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(len(y)), 4)
    X, y = (
        X.iloc[rows].assign(v_lsr=np.tile([5.6, 5.7, 5.9, 6.0], len(y))),
        y.iloc[rows] + rng.normal(0, 0.05, len(rows)),
    )
    model = make_pipeline(sa.PhysicalFeatureUnion(), sa.BootstrapEnsembleRegressor(n_estimators=10, random_state=0))
    mean, std = held_out_predictions(model, X, y, cv=2)
    assert 0.58 <= (abs(mean - y) < std).mean() <= 0.8
    assert np.median(model.fit(X, y).predict(X, return_std=True)[1]) < np.median(std) / 2


def test_the_rules_of_selfies_change_nothing():
    def results():
        explainer = sa.ExmolExplainer(method="stoned", alphabet=["C", "I"], max_candidates=60, random_state=0)
        candidates = explainer.fit(X.head(9), Y.head(9)).explain("CCI").candidates["smiles"].tolist()
        return candidates, read_molecules(["[C][I][Branch1][C][C][N]"], "selfies", errors="nan").problems

    selfies.set_semantic_constraints("hypervalent")
    try:
        under_other_rules = results()
        assert selfies.get_semantic_constraints() == selfies.get_preset_constraints("hypervalent")
    finally:
        selfies.set_semantic_constraints("default")
    assert under_other_rules == results()
    assert under_other_rules[1]


def test_no_seed_follows_numpys():
    def samples():
        np.random.seed(0)
        return sa.BootstrapEnsembleRegressor(Ridge(), 2).fit(np.eye(9), np.arange(9)).estimators_samples_

    state = np.random.get_state()
    np.testing.assert_array_equal(samples(), samples())
    np.random.set_state(state)
