import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from sklearn_astrochem import (
    AtlasFeatures,
    ColumnDensityRegressor,
    ConditionImputer,
    ExmolExplainer,
    PhysicalFeatureUnion,
    VICGAETransformer,
    rank_candidates,
)
from sklearn_astrochem.model_selection import MoleculeKFold
from sklearn_astrochem.plotting import ContributionDisplay, CounterfactualDisplay


def test_it_explains_as_it_would_from_outside(synthetic):
    boosting, place = GradientBoostingRegressor(n_estimators=20, random_state=0), {"environment": "Region 1"}
    inside = make_pipeline(PhysicalFeatureUnion(), ExmolExplainer(boosting)).fit(*synthetic)
    outside = ExmolExplainer(make_pipeline(PhysicalFeatureUnion(), boosting)).fit(*synthetic)
    np.testing.assert_allclose(inside.predict(synthetic[0]), outside.predict(synthetic[0]))
    expected = outside.explain("CC#N", **place)
    for pipeline in (inside, make_pipeline(inside[:-1], inside[-1:])):
        found = inside[-1].explain("CC#N", pipeline=pipeline, **place)
        pd.testing.assert_frame_equal(found.candidates, expected.candidates)
        assert found.conditions == expected.conditions
    for call in (
        lambda: inside[-1].explain("CC#N", **place),
        lambda: inside[-1].explain("CC#N", pipeline=inside[0]),
        lambda: inside.transform(synthetic[0]),
    ):
        with pytest.raises(ValueError, match="pipeline=model"):
            call()


def test_it_is_tuned_there(synthetic):
    model = make_pipeline(PhysicalFeatureUnion(), StandardScaler(), ExmolExplainer(Ridge(), max_candidates=30))
    grid = {"exmolexplainer__estimator": [BayesianRidge(), BayesianRidge(max_iter=1)]}
    search = GridSearchCV(model, grid, cv=MoleculeKFold(3), error_score="raise").fit(*synthetic)
    best = search.best_estimator_
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    explanation = best[-1].explain("CCO", "Region 1", pipeline=search)
    ranked = rank_candidates(best, ["CCO"], environment="Region 1", survey=None)
    assert (explanation.prediction, explanation.std) == pytest.approx(
        (ranked["prediction"].item(), ranked["std"].item())
    )


def test_behind_a_bare_embedder(tmc1):
    model = make_pipeline(VICGAETransformer(), ExmolExplainer(Ridge())).fit(tmc1[0]["smiles"], tmc1[1])
    candidates = model[-1].explain("CC#N", pipeline=model).candidates
    np.testing.assert_allclose(candidates["prediction"], model.predict(candidates["smiles"]), atol=1e-4)


def test_contributions_through_a_pipeline(synthetic):
    model = make_pipeline(ConditionImputer(), ColumnDensityRegressor()).fit(*synthetic)
    display = ContributionDisplay.from_estimator(model, "CCO", environment="Region 1", ax=Figure().add_subplot())
    assert display.contributions.sum() == pytest.approx(
        rank_candidates(model, ["CCO"], environment="Region 1")["prediction"].item()
    )
    with pytest.raises(ValueError, match="Ridge does not"):
        ContributionDisplay.from_estimator(make_pipeline(PhysicalFeatureUnion(), Ridge()).fit(*synthetic), "CCO")


def test_the_largest_changes_stand_in_for_counterfactuals(tmc1):
    explainer = ExmolExplainer(threshold=9, max_candidates=300).fit(*tmc1)
    explanation = explainer.explain("N#Cc1ccccc1")
    chosen, eligible = explanation.counterfactuals, explanation.candidates.query("could_exist")
    assert chosen["delta"].abs().max() == eligible["delta"].abs().max()
    assert not chosen["passes_threshold"].any()
    assert "the largest changes that there are" in repr(explanation)
    assert explainer.transform(["N#Cc1ccccc1"])[["up_delta", "down_delta"]].isna().all(axis=None)
    assert CounterfactualDisplay(explanation).plot(Figure().add_subplot()).figure_.axes


def test_selfies_behind_a_bare_embedder():
    model = make_pipeline(VICGAETransformer(notation="selfies"), ExmolExplainer(Ridge()))
    explanation = model.fit(["[C][O]", "[C][C]", "[N]"], [15, 13, 14])[-1].explain("[C][C][O]", pipeline=model)
    assert (explanation.formula, explanation.prediction) == ("C2H6O", pytest.approx(model.predict(["[C][C][O]"])[0]))
    assert "C2H6S" in explanation.candidates["formula"].tolist()


def test_behind_a_column_transformer(synthetic):
    columns = make_column_transformer((VICGAETransformer(), "smiles"), (OneHotEncoder(), ["environment"]))
    model = make_pipeline(columns, ExmolExplainer(Ridge(), max_candidates=20)).fit(
        synthetic[0][["smiles", "environment"]], synthetic[1]
    )
    expected = model.predict(pd.DataFrame({"smiles": ["CCO"], "environment": "Region 2"}))
    assert model[-1].explain("CCO", "Region 2", pipeline=model).prediction == pytest.approx(expected[0])


def test_similarity_is_not_that_of_atlas_features(tmc1):
    model = make_pipeline(PhysicalFeatureUnion(AtlasFeatures()), ExmolExplainer(Ridge(), max_candidates=50)).fit(*tmc1)
    assert model[-1].explain("CC#N", pipeline=model).candidates["similarity"].min() < 0.9
