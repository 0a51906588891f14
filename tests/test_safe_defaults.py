"""Ways in which scikit-learn, or the process around it, could make a result quietly wrong."""

import numpy as np
import pytest
import selfies
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import sklearn_astrochem as sa
from sklearn_astrochem._files import write_whole
from sklearn_astrochem.datasets import limits_of, load_tmc1
from sklearn_astrochem.metrics import log_likelihood_scorer
from sklearn_astrochem.model_selection import held_out_predictions
from sklearn_astrochem.molecules import read_molecules

X, Y = load_tmc1(edition=2021, limits=True, return_X_y=True)
DETECTED = limits_of(Y) == "none"


def test_a_map_of_molecules_may_have_limits():
    assert make_pipeline(sa.VICGAETransformer(), PCA(2)).fit(X).transform(X).shape == (len(X), 2)


@pytest.mark.parametrize("first", [sa.ConditionImputer(), sa.PhysicalFeatureUnion()])
def test_a_pipeline_is_as_it_was_after_a_bad_target(orion, first):
    X, y = orion
    last = sa.ColumnDensityRegressor() if isinstance(first, sa.ConditionImputer) else Ridge()
    model = make_pipeline(first, last).fit(X, y)
    query = X[["smiles", "environment"]]
    before = model.predict(query)
    for bad in (y[100:].where(y.index[100:] != 103), y[101:]):
        with pytest.raises(ValueError, match=r"row 3|one y for each"):
            model.fit(X[100:], bad)
        np.testing.assert_array_equal(model.predict(query), before)


def ridges():
    return make_pipeline(sa.PhysicalFeatureUnion(), sa.BootstrapEnsembleRegressor(Ridge(), 10, random_state=0))


def test_voters_keep_their_error_bars_and_the_surveys_limit():
    wrapped = VotingRegressor([("a", ridges()), ("b", "drop"), ("c", ridges())], weights=[1, 2, 3])
    plain, found = (sa.rank_candidates(one.fit(X[DETECTED], Y[DETECTED]), ["N#CN=C=O"]) for one in (ridges(), wrapped))
    np.testing.assert_allclose(found[["prediction", "std"]], plain[["prediction", "std"]], atol=1e-3)
    assert found["prediction"][0] < wrapped.predict(["N#CN=C=O"])[0] - 0.5


def test_a_ranking_without_error_bars_says_that_it_is_not_bounded():
    model = TransformedTargetRegressor(ridges(), transformer=StandardScaler()).fit(X[DETECTED], Y[DETECTED])
    assert "limit is not applied" in sa.rank_candidates(model, ["N#CN=C=O"]).attrs["notes"][0]


def test_voters_can_be_scored_on_limits():
    model = sa.ColumnDensityRegressor().fit(X, Y)
    voters = VotingRegressor([("a", model), ("b", model)]).fit(X, Y)
    assert log_likelihood_scorer(voters, X, Y) == pytest.approx(log_likelihood_scorer(model, X, Y))


def test_writing_through_a_link_keeps_the_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "file")
    write_whole(tmp_path / "link", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"


def bits(smiles):
    generator = rdFingerprintGenerator.GetMorganGenerator(fpSize=256)
    return np.array([generator.GetFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in smiles], float)


@pytest.mark.parametrize(
    ("steps", "estimator"),
    [
        ([sa.PhysicalFeatureUnion()], None),
        ([sa.PhysicalFeatureUnion(), PCA(10, random_state=0)], None),
        ([sa.PhysicalFeatureUnion(FunctionTransformer(bits))], Ridge()),
    ],
)
def test_the_ensembles_error_bars_hold_for_new_species(steps, estimator):
    X, y = load_tmc1(return_X_y=True)
    rng, rows = np.random.default_rng(0), np.repeat(np.arange(len(y)), 4)
    X, y = (
        X.iloc[rows].assign(v_lsr=np.tile([5.6, 5.7, 5.9, 6.0], len(y))),
        y.iloc[rows] + rng.normal(0, 0.05, len(rows)),
    )
    model = make_pipeline(*steps, sa.BootstrapEnsembleRegressor(estimator, 10, random_state=0))
    mean, std = held_out_predictions(model, X, y, cv=2)
    assert 0.58 <= (abs(mean - y) < std).mean() <= 0.8
    assert np.median(model.fit(X, y).predict(X, return_std=True)[1]) < np.median(std) / 2


def test_the_rules_of_selfies_change_nothing():
    def results():
        explainer = sa.ExmolExplainer(method="stoned", alphabet=["C", "I"], max_candidates=60, random_state=0)
        candidates = (
            explainer.fit(X[DETECTED].head(9), Y[DETECTED].head(9)).explain("CCI").candidates["smiles"].tolist()
        )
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
