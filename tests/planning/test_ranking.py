import numpy as np
import pytest
import selfies
from scipy.stats import norm
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import sklearn_astrochem as sa
from sklearn_astrochem import rank_candidates
from sklearn_astrochem.datasets import with_limits
from tests.helpers import C60, query

ENSEMBLE = sa.BootstrapEnsembleRegressor(Ridge(), 10, random_state=0)


@pytest.mark.parametrize(
    "model",
    [
        sa.ColumnDensityRegressor(),
        sa.ExmolExplainer(),
        make_pipeline(sa.PhysicalFeatureUnion(), ENSEMBLE),
        sa.BootstrapEnsembleRegressor(make_pipeline(sa.PhysicalFeatureUnion(), Ridge()), 5),
        GridSearchCV(make_pipeline(sa.PhysicalFeatureUnion(), ENSEMBLE), {"physicalfeatureunion__scale": [True]}, cv=2),
    ],
)
def test_any_of_our_models(synthetic, model):
    X, y = (part.iloc[1:] for part in synthetic)
    model.fit(X.sample(frac=1, random_state=0), y.sample(frac=1, random_state=0))
    missing = synthetic[0]["smiles"].iloc[0]
    ranking = rank_candidates(model, [missing, C60, "O=[Ti]=O"], threshold=13)
    assert ranking["prediction"].is_monotonic_decreasing
    np.testing.assert_allclose(ranking["prediction"], model.predict(ranking[["smiles", "environment"]]), atol=1e-6)
    np.testing.assert_allclose(ranking["p_exceeds"], norm.sf(13, ranking["prediction"], ranking["std"]))
    flags = ranking.loc[0].set_index("environment")[["detected", "detected_elsewhere", "outside_domain"]]
    assert flags.sort_index().to_numpy().tolist() == [[False, True, False], [True, False, False]]
    assert ranking.loc[1, "reason"].str.contains("60 heavy atoms").all()
    assert ranking.loc[2, "reason"].str.contains("has Ti").all()


def test_nearest_species_and_non_detections():
    table = query("CO", "CC#N", "CCO", species=["CH3OH", "CH3CN", "C2H5OH"])
    y = with_limits([13, 12, 11], ["", "", "upper"])
    ranking = rank_candidates(sa.ColumnDensityRegressor().fit(table, y), ["CCO", "CCC#N"]).sort_index()
    assert ranking["nearest_species"].tolist() == ["CH3OH", "CH3CN"]
    assert not ranking["detected"].any()
    assert ranking["has_upper_limit"].tolist() == [True, False]


def test_own_column_names_and_conditions(synthetic):
    X, y = synthetic
    own = X.assign(smiles=X["smiles"].map(selfies.encoder)).rename(
        columns={"smiles": "m", "t_rot": "T", "environment": "where"}
    )
    renamed = sa.ColumnDensityRegressor(columns={"selfies": "m", "t_rot": "T", "environment": "where"}).fit(own, y)
    expected = sa.ColumnDensityRegressor().fit(X, y).predict(query("CCO", environment="Region 2", t_rot=20))
    np.testing.assert_allclose(
        rank_candidates(renamed, ["CCO"], environment="region 2", t_rot=20)["prediction"], expected
    )


def test_bad_rows_are_kept_on_request(tmc1_model):
    ranking = rank_candidates(tmc1_model, ["junk", "CO"], errors="nan")
    assert ranking["problem"].to_dict() == {1: "", 0: "is not valid SMILES"}


def test_a_model_that_does_not_remember_its_table(tmc1):
    model = make_pipeline(sa.VICGAETransformer(), Ridge()).fit(*tmc1)
    with pytest.raises(ValueError, match="inventory="):
        rank_candidates(model, ["CO"])
    assert rank_candidates(model, ["CO"], inventory=tmc1[0])["detected"].item()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 1e12}, "log10"),
        ({"trot": 9}, "trot"),
        ({"t_rot": [9]}, "one value"),
        ({"environment": "A"}, "no environments"),
    ],
)
def test_refusals(tmc1_model, options, message):
    with pytest.raises(ValueError, match=message):
        rank_candidates(tmc1_model, ["CO"], **options)


def test_detected_means_the_same_in_a_ranking_and_in_a_plan():
    model = sa.ColumnDensityRegressor().fit(query("[13CH3]O", "CC#N", "C#N"), [14, 13, 15])
    molecules = ["CO", "CC#N", "[13CH3]C#N", "CCO"]
    ranking = rank_candidates(model, molecules).sort_index()
    assert ranking["detected"].tolist() == [True, True, False, False]
    assert sa.plan_search(model, molecules).attrs["detected"] == {"unnamed": molecules[:2]}
