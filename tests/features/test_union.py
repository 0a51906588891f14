import numpy as np
import pandas as pd
import pytest
import selfies
from sklearn.feature_extraction.text import CountVectorizer

from sklearn_astrochem import ConditionImputer, PhysicalFeatureUnion, VICGAETransformer
from sklearn_astrochem.datasets import with_limits
from tests.helpers import query

TABLE = query(
    "CO", "[13CH3]O", "CC#N", "CO", "C#CC#N",
    environment=["Ridge", "Ridge", "Ridge", "Core", "Core"],
    t_rot=[100, 100, 200, 300, 50],
    v_lsr=[8, 8, 7, 5, np.nan],
    line_width=[2, 2, 3, 9, 9],
    vibrational_state=[0, 0, 1, 0, 0],
)  # fmt: skip


def physical(union, X):
    return union.set_output(transform="pandas").transform(X).filter(regex="^(?!vicgae)")


def test_the_papers_six_features():
    union = PhysicalFeatureUnion(scale=False, environment_encoding="ordinal").fit(TABLE)
    features = physical(union, query("[2H]OC", environment=" core", t_rot=70, v_lsr=1, line_width=4))
    assert features.iloc[0].to_dict() == {
        "t_rot": 70,
        "v_lsr": 1,
        "line_width": 4,
        "vibrational_state": 0,
        "isotopologue": 1,
        "environment": 1,
    }


def test_defaults_scale_and_impute():
    features = physical(PhysicalFeatureUnion().fit(TABLE), TABLE)
    np.testing.assert_allclose(features[["t_rot", "v_lsr"]].std(ddof=0), 1)
    assert features["environment_Core"].tolist() == [0, 0, 0, 1, 1]
    assert physical(PhysicalFeatureUnion(imputer=None).fit(TABLE), TABLE)["v_lsr"].isna().sum() == 1


def test_only_the_columns_that_training_has(tmc1):
    union = PhysicalFeatureUnion().fit(tmc1[0])
    np.testing.assert_array_equal(union.transform(query("CO", t_rot=9)), VICGAETransformer().fit_transform(["CO"]))


def test_own_names_extra_columns_and_selfies():
    own = TABLE.assign(smiles=TABLE["smiles"].map(selfies.encoder), beam=[1, 2, 3, 4, 5], dish=list("aabbb"))
    own = own.rename(columns={"smiles": "molecule", "t_rot": "Tex"})
    union = PhysicalFeatureUnion(columns={"selfies": "molecule", "t_rot": "Tex"}, extra_columns=["beam", "dish"])
    features = union.set_output(transform="pandas").fit_transform(own)
    expected = PhysicalFeatureUnion().set_output(transform="pandas").fit_transform(TABLE)
    pd.testing.assert_frame_equal(features.drop(columns=["beam", "dish_a", "dish_b"]), expected)
    with pytest.raises(ValueError, match="no such column"):
        PhysicalFeatureUnion(columns={"t_rot": "Tex"}).fit(TABLE)


def test_an_embedder_that_sees_spelling_gets_each_rows_own():
    union = PhysicalFeatureUnion(CountVectorizer(analyzer="char", ngram_range=(2, 2))).fit(["CO", "OC"])
    assert union.transform(["CO", "OC"]).tolist() == [[1, 0], [0, 1]]


def test_nan_rows_follow_the_embedder():
    union = PhysicalFeatureUnion(VICGAETransformer(errors="nan")).fit(TABLE)
    assert np.isnan(union.transform(query("junk", "CO", environment="Core"))).any(axis=1).tolist() == [True, False]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"environment": "Plateau"}, r"(?s)\['Ridge', 'Core'\].*row 0: 'Plateau'"),
        ({}, "which environment"),
        ({"environment": "Core", "t_rot": -5}, "row 0: -5.0 is not a temperature"),
        ({"environment": "Core", "line_width": 0}, "positive width"),
        ({"environment": "Core", "v_lsr": np.inf}, "finite"),
        ({"environment": "Core", "vibrational_state": 0.5}, "whole number"),
    ],
)
def test_bad_queries(columns, message):
    with pytest.raises(ValueError, match=message):
        PhysicalFeatureUnion().fit(TABLE).transform(query("CO", **columns))


def test_imputer_borrows_within_the_environment_and_says_from_whom():
    imputer = ConditionImputer(1).fit(TABLE)
    asked = query("CCO", "CCO", "CCC#N", environment=["Ridge", "Core", "Ridge"], line_width=[1, np.nan, np.nan])
    np.testing.assert_allclose(imputer.transform(asked)[["t_rot", "line_width"]], [[100, 1], [300, 9], [200, 3]])
    donors = imputer.donors(asked).query("condition == 't_rot'")
    assert donors["smiles"].tolist() == ["CO", "CO", "CC#N"]
    np.testing.assert_allclose(donors["value"], [100, 300, 200])


def test_non_detections_lend_nothing():
    imputer = ConditionImputer(1).fit(query("CO", "CC#N", t_rot=[999, 20]), with_limits([13, 13], ["upper", ""]))
    assert imputer.transform(["CO"])["t_rot"][0] == pytest.approx(20)
