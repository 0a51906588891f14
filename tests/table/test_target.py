"""Limits travel in y, so whatever takes one for a number fails by itself."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMRegressor
from mapie.regression import SplitConformalRegressor
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor, StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer, make_scorer, mean_squared_error
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVR

import sklearn_astrochem as sa
from sklearn_astrochem.datasets import limits_of, load_atlas, load_tmc1, read_inventory, values_of, with_limits
from sklearn_astrochem.metrics import log_likelihood_scorer, scores_by_environment
from sklearn_astrochem.model_selection import MoleculeKFold
from tests.helpers import query

TMC1 = load_tmc1(edition=2021, limits=True)
X, Y = TMC1.data, TMC1.target
DETECTED = limits_of(Y) == "none"
TAKEN = "would be taken for a value"
PLAIN = [
    Ridge(),
    SVR(),
    DummyRegressor(),
    RandomForestRegressor(3),
    LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1),
]


@pytest.fixture(scope="module")
def model():
    return sa.ColumnDensityRegressor().fit(X, Y)


@given(st.lists(st.tuples(st.floats(5, 25), st.sampled_from(["none", "upper", "lower"])), min_size=1))
def test_values_sides_and_index_come_back(rows):
    frame = pd.DataFrame(rows, range(len(rows), 0, -1), ["logN", "limit"])
    y = pickle.loads(pickle.dumps(with_limits(frame["logN"], frame["limit"])))
    pd.testing.assert_series_equal(values_of(y), frame["logN"])
    assert limits_of(y).to_dict() == frame["limit"].to_dict()
    assert (y.dtype == float) == (frame["limit"] == "none").all()


def test_limits_print_as_papers_do_and_survive_a_file(tmp_path):
    y = with_limits([13.2, 11.5, 16.25], ["", "<", "lower"])
    assert y.to_string(index=False).split() == ["13.2", "<11.5", ">16.25"]
    query("CO", "CN", "O", logN=y).to_csv(tmp_path / "saved.csv", index=False)
    assert read_inventory(tmp_path / "saved.csv").target.tolist() == y.tolist()


@pytest.mark.parametrize("marks", [pd.Series([True, False], name="detected"), pl.Series("upper_limit", [0, 1])])
def test_a_named_column_may_answer_yes_or_no(marks):
    assert limits_of(with_limits([13, 12], marks)).tolist() == ["none", "upper"]


@pytest.mark.parametrize(
    ("y", "marks", "message"),
    [
        ([13, 12], ["upper"], "one limit mark"),
        ([13, 12], [True, False], "row 0"),
        (pd.Series([13, 12]), pd.Series(["", "<"], [1, 0]), "different orders"),
        (with_limits([13, 12], ["", "<"]), ["", ""], "already has limits"),
    ],
)
def test_marks_that_could_be_misread_are_refused(y, marks, message):
    with pytest.raises(ValueError, match=message):
        with_limits(y, marks)


@pytest.mark.parametrize("use", [np.sum, np.max, lambda y: 10**y, lambda y: y - 1, lambda y: y.astype(float)])
def test_a_limit_is_no_number(use):
    with pytest.raises(TypeError, match=TAKEN):
        use(Y)


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # LightGBM makes up names for arrays.
@pytest.mark.parametrize("regressor", PLAIN)
def test_a_plain_regressor_fits_the_detections_alone(regressor):
    pipeline = make_pipeline(sa.PhysicalFeatureUnion(), regressor)
    with pytest.raises(ValueError, match=TAKEN):
        pipeline.fit(X, Y)
    assert np.isfinite(pipeline.fit(X[DETECTED], Y[DETECTED]).score(X[DETECTED], Y[DETECTED]))
    with pytest.raises(ValueError, match=TAKEN):
        pipeline.score(X, Y)


class Shifted(sa.ColumnDensityRegressor):
    def predict(self, X):
        return super().predict(X) + 0.1


@pytest.mark.parametrize(
    "call",
    [
        lambda _: StackingRegressor([("process", sa.ColumnDensityRegressor())], cv=2, n_jobs=2).fit(X, Y),
        lambda model: SplitConformalRegressor(model, prefit=True).conformalize(X, Y),
        lambda _: get_scorer("r2")(Shifted().fit(X, Y), X, Y),
        lambda model: get_scorer("neg_mean_squared_error")(model, X, Y),
        lambda model: TransformedTargetRegressor(model).fit(X, Y),
        lambda _: make_pipeline(make_column_transformer((sa.VICGAETransformer(), "smiles")), Ridge()).fit(
            X[::-1].reset_index(drop=True), Y[::-1].reset_index(drop=True)
        ),
        lambda _: make_pipeline(FrozenEstimator(sa.VICGAETransformer().fit([])), Ridge()).fit(X, Y),
        lambda _: make_pipeline(sa.PhysicalFeatureUnion(), sa.BootstrapEnsembleRegressor()).fit(X, Y),
        lambda _: sa.ExmolExplainer(make_pipeline(sa.PhysicalFeatureUnion(), Ridge())).fit(X, Y),
        lambda _: sa.SurveyLimitRegressor(make_pipeline(sa.PhysicalFeatureUnion(), Ridge())).fit(X, Y),
    ],
)
def test_no_route_takes_a_limit_for_a_value(model, call):
    with pytest.raises(ValueError, match=TAKEN):
        call(model)


def test_limits_stay_limits_whatever_becomes_of_the_table(model):
    sought = X["smiles"][~DETECTED]
    bare = sa.ColumnDensityRegressor().fit(X["smiles"].to_numpy(), Y.to_numpy())
    np.testing.assert_allclose(bare.predict(sought), model.predict(sought))
    as_values = sa.ColumnDensityRegressor().fit(X, values_of(Y))
    assert (as_values.predict(sought) - model.predict(sought)).mean() > 0.2


def test_a_scorer_that_masks_the_limits_works():
    def error(y, predicted):
        detected = (limits_of(y) == "none").to_numpy()
        return mean_squared_error(y[detected], predicted[detected])

    scores = cross_val_score(sa.ColumnDensityRegressor(), X, Y, cv=MoleculeKFold(2), scoring=make_scorer(error))
    assert ((scores > 0) & (scores < values_of(Y).var())).all()


@pytest.mark.parametrize("scoring", [None, log_likelihood_scorer])
def test_limits_pass_through_searches_curves_and_ensembles(scoring):
    options = {"cv": MoleculeKFold(2), "scoring": scoring, "error_score": "raise"}
    process = sa.ColumnDensityRegressor()
    ensemble = make_pipeline(sa.BootstrapEnsembleRegressor(process, 3, target_noise=0.1, random_state=0))
    assert np.isfinite(cross_validate(ensemble, X, Y, **options)["test_score"]).all()
    assert np.isfinite(learning_curve(process, X, Y, train_sizes=[0.9], **options)[2]).all()
    assert GridSearchCV(process, {}, **options).fit(X, Y).best_estimator_.inventory_.sides.sum() == -8


@pytest.mark.parametrize(
    "call",
    [
        sa.ColumnDensityRegressor().fit,
        sa.PhysicalFeatureUnion().fit,
        sa.ConditionImputer().fit,
        sa.VICGAETransformer().fit,
        sa.MolecularProperties().fit,
        sa.BootstrapEnsembleRegressor(Ridge()).fit,
        sa.ExmolExplainer().fit,
        lambda X, y: sa.PhysicalFeatureUnion().fit(X),
        lambda X, y: sa.ColumnDensityRegressor().fit(["CO"], [13]).score(X, y),
        lambda X, y: log_likelihood_scorer(sa.ColumnDensityRegressor().fit(["CO"], [13]), X, y),
        lambda X, y: scores_by_environment(X, y, y),
        lambda X, y: load_atlas().with_source("Mine", X, y),
    ],
)
@pytest.mark.parametrize("marks", [{"limit": ["", "<"]}, {"detected": ["yes", "no"]}])
def test_a_limit_column_beside_a_plain_y_is_refused(call, marks):
    with pytest.raises(ValueError, match=r"(?s)with_limits\(y, X.pop\('(limit|detected)'\)\).*row 1"):
        call(query("CO", "CN", **marks), [13, 12])


def test_the_line_in_the_refusal_mends_it(model):
    table, y = TMC1.frame.rename(columns={"limit": "flag"}), values_of(Y)
    with pytest.raises(ValueError, match="Write y = sklearn_astrochem") as refusal:
        sa.ColumnDensityRegressor(columns={"limit": "flag"}).fit(table, y)
    names = {"X": table, "y": y, "sklearn_astrochem": sa}
    exec(str(refusal.value).splitlines()[0].partition("Write ")[2], names)
    np.testing.assert_allclose(sa.ColumnDensityRegressor().fit(table, names["y"]).predict(X), model.predict(X))
