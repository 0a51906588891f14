import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklearn_astrochem import (
    AtlasFeatures,
    ColumnDensityRegressor,
    PhysicalFeatureUnion,
    SurveyLimitRegressor,
    VICGAETransformer,
)
from sklearn_astrochem.datasets import load_atlas
from sklearn_astrochem.model_selection import MoleculeKFold, held_out_predictions
from tests.benchmarks.forecast import atlas_of_2020, chance_scores, hindcast
from tests.helpers import query, space_smiles

FAMILIES = MoleculeKFold(by="family", shuffle=True, random_state=0)


def test_the_columns():
    features = AtlasFeatures(isotope_ratios={"13C": 10}).set_output(transform="pandas")
    methanol, rare, chain, stranger = features.fit_transform(["CO", "[13CH3]O", "C#CC#CC#N", "P1C=NC1[SiH3]"]).to_dict(
        "records"
    )
    assert (
        rare["isotopic_dilution"] == pytest.approx(rare["atlas_hot_core"] - methanol["atlas_hot_core"], abs=1e-5) == -1
    )
    assert (
        methanol["atlas_hot_core"] - chain["atlas_hot_core"]
        > 1 + methanol["atlas_cold_core"] - chain["atlas_cold_core"]
    )
    assert stranger["atlas_std"] > methanol["atlas_std"] + 0.2


def test_the_expectation_follows_the_tables_kind(tmc1, orion):
    cold, hot = (AtlasFeatures().fit(*table).kind_chances_ for table in (tmc1, orion))
    assert cold["hot core"] + cold["hot corino"] < 0.1 < hot["hot core"] + hot["hot corino"]
    declared = AtlasFeatures().set_output(transform="pandas").fit_transform(tmc1[0].assign(kind="carbon star"))
    np.testing.assert_allclose(declared["atlas_expected"], declared["atlas_carbon_star"])
    nested = PhysicalFeatureUnion(AtlasFeatures()).fit_transform(tmc1[0].assign(kind="carbon star"))
    np.testing.assert_allclose(nested[:, 0], declared["atlas_expected"])


@pytest.mark.parametrize("nested", [False, True])
def test_a_named_or_repeated_source_is_hidden(tmc1, nested):
    def features(X, y=None):
        model = PhysicalFeatureUnion(make_union(make_pipeline(AtlasFeatures()))) if nested else AtlasFeatures()
        return model.fit_transform(X, y)[:, 3:12]

    X, y = tmc1
    hidden = AtlasFeatures(load_atlas().without_rows(["TMC-1"])).fit_transform(X)[:, 3:]
    np.testing.assert_allclose(features(X.assign(source="tmc 1")), hidden)
    np.testing.assert_allclose(features(X, y), hidden)
    np.testing.assert_allclose(features(X.assign(source="my cloud"), (y - y.mean()) / 3), hidden)
    assert np.abs(features(X) - hidden).max() > 0.3


@settings(max_examples=15)
@given(st.lists(space_smiles, min_size=2, max_size=6))
def test_a_row_does_not_depend_on_the_others(smiles):
    features = AtlasFeatures(errors="nan").fit(["C"])
    together = features.transform([*smiles, "junk"])
    assert np.isfinite(together[:-1]).all()
    assert np.isnan(together[-1]).all()
    np.testing.assert_allclose(together[0], features.transform(smiles[:1])[0], atol=2e-6)


def test_the_atlas_halves_the_error_on_new_families(orion):
    embedders = VICGAETransformer(), make_union(VICGAETransformer(), AtlasFeatures())
    models = (make_pipeline(PhysicalFeatureUnion(one), GradientBoostingRegressor(random_state=0)) for one in embedders)
    plain, with_atlas = (np.mean((held_out_predictions(one, *orion, cv=FAMILIES)[0] - orion[1]) ** 2) for one in models)
    assert with_atlas < min(0.8, plain / 2)


def test_a_scaled_linear_model_stays_near_the_data(orion):
    X, y = orion
    model = make_pipeline(PhysicalFeatureUnion(), StandardScaler(), Ridge())
    is_new = X["smiles"].str.contains("Si|Cl")
    assert np.abs(model.fit(X[~is_new], y[~is_new]).predict(X[is_new]) - y[is_new]).max() < 4
    np.testing.assert_array_equal(model[0].transform(X[~is_new])[:, :32], VICGAETransformer().fit_transform(X[~is_new]))


@pytest.mark.parametrize("wrap", [lambda model: model, SurveyLimitRegressor])
def test_a_pipelines_chances_are_not_inflated(data_file, wrap):
    data_file("hindcast.csv")
    model = make_pipeline(PhysicalFeatureUnion(AtlasFeatures(atlas_of_2020())), BayesianRidge())
    scores = chance_scores(*hindcast(wrap(model), limits=False))
    assert 0.5 < scores["promised per found"] < 1.6
    assert scores["skill"] > 0


def test_a_model_that_knows_only_the_users_molecules_is_still_corrected(tmc1):
    smiles = [*tmc1[0]["smiles"], "N#CN=C=O"]
    lookup = pd.DataFrame(VICGAETransformer().fit_transform(smiles), smiles).groupby(level=0).first()
    embedder = FunctionTransformer(lambda texts: lookup.loc[texts].to_numpy())
    model = SurveyLimitRegressor(make_pipeline(PhysicalFeatureUnion(embedder), BayesianRidge())).fit(*tmc1)
    assert model.forecast(["N#CN=C=O"]).free_mean < model.estimator_.predict(["N#CN=C=O"]) - 0.3


@pytest.mark.parametrize(
    ("make", "method"),
    [
        (AtlasFeatures, "transform"),
        (lambda prior: PhysicalFeatureUnion(make_union(AtlasFeatures(prior)), handle_unknown="new"), "transform"),
        (lambda prior: ColumnDensityRegressor(prior=prior, handle_unknown="new"), "predict"),
    ],
)
def test_a_held_out_source_is_hidden_from_its_own_rows(make, method):
    X, y = query("CO", "C#N", "CC#N", "C#CC#N", "O=[Si]", source="mine", kind="cold core"), [14, 13, 12, 13.5, 11]
    asked, priors = (
        query("[Na]Cl", "[Na]Cl", source=["tmc 1", "other"]),
        ["atlas", load_atlas().without_rows(["TMC-1"])],
    )
    whole, without = (getattr(make(prior).fit(X, y), method)(asked) for prior in priors)
    np.testing.assert_allclose(whole[0], without[0], atol=0.02)
    assert np.abs(whole[1] - without[1]).max() > 0.05


def test_a_nested_transformer_says_what_it_hides(tmc1):
    assert PhysicalFeatureUnion(AtlasFeatures()).fit(tmc1[0].assign(source="TMC-1")).embedder_.left_out_ == ["TMC-1"]
