"""Whether an environment that the training rows lack is an error depends only on the arguments."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import sklearn_astrochem as sa
from sklearn_astrochem.datasets import make_inventory
from sklearn_astrochem.metrics import log_likelihood_scorer
from sklearn_astrochem.model_selection import held_out_predictions

X, Y = make_inventory(15, n_environments=3, random_state=0, return_X_y=True)
TRAIN = (X["environment"] != "Region 3").to_numpy()
AS_NEW = X[~TRAIN].assign(environment="(new)")
PIPELINE = make_pipeline(sa.PhysicalFeatureUnion(), BayesianRidge())


@pytest.fixture(
    params=[
        sa.ColumnDensityRegressor(),
        PIPELINE,
        make_pipeline(sa.ConditionImputer(), sa.ColumnDensityRegressor()),
        sa.SurveyLimitRegressor(PIPELINE),
        sa.ExmolExplainer(PIPELINE),
    ]
)
def model(request):
    return clone(request.param)


@pytest.mark.parametrize("table", [X, pd.read_csv(io.StringIO(X.to_csv(index=False)))], ids=["loaded", "from CSV"])
def test_an_unknown_environment_is_an_error(model, table):
    with pytest.raises(ValueError, match=r"(?s)handle_unknown.*'Region 3'"):
        model.fit(table[TRAIN], Y[TRAIN]).predict(table[~TRAIN])


def test_handle_unknown_counts_it_as_new(model):
    model.set_params(**{name: "new" for name in model.get_params() if name.endswith("handle_unknown")})
    np.testing.assert_allclose(model.fit(X[TRAIN], Y[TRAIN]).predict(X[~TRAIN]), model.predict(AS_NEW))


def test_categories_are_never_unknown(model):
    table = X.astype({"environment": "category"})
    np.testing.assert_allclose(model.fit(table[TRAIN], Y[TRAIN]).predict(table[~TRAIN]), model.predict(AS_NEW))
    with pytest.raises(ValueError, match="Regoin"):
        model.predict(X.assign(environment="Regoin 1"))


def test_so_are_those_of_a_polars_enum():
    table = pl.DataFrame(X.to_dict("list")).cast({"environment": pl.Enum(X["environment"].unique().tolist())})
    model = sa.ColumnDensityRegressor().fit(table.filter(TRAIN), Y[TRAIN])
    np.testing.assert_allclose(model.predict(X[~TRAIN]), model.predict(AS_NEW))


def test_our_scores_count_it_as_new(model):
    folds = [(np.flatnonzero(TRAIN), np.flatnonzero(~TRAIN))]
    model.fit(X[TRAIN], Y[TRAIN])
    scores = cross_val_score(model, X, Y, cv=folds, scoring=log_likelihood_scorer, error_score="raise")
    assert scores[0] == pytest.approx(log_likelihood_scorer(model, AS_NEW, Y[~TRAIN]))
    np.testing.assert_allclose(held_out_predictions(model, X, Y, cv=folds)[0][~TRAIN], model.predict(AS_NEW))


def test_so_does_the_default_score_under_the_users_own_column_name():
    own = X.rename(columns={"environment": "where"})
    model = sa.ColumnDensityRegressor(columns={"environment": "where"}).fit(own[TRAIN], Y[TRAIN])
    assert model.score(own[~TRAIN], Y[~TRAIN]) == model.score(own[~TRAIN].assign(where="(new)"), Y[~TRAIN])
