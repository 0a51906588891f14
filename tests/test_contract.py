"""One suite for every public estimator, since scikit-learn's own checks skip those that take molecules."""

import copy
import inspect

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted

import sklearn_astrochem as sa
from sklearn_astrochem.model_selection import MoleculeKFold
from tests.helpers import process_state, run_python

PUBLIC = [item for name in sa.__all__ if inspect.isclass(item := getattr(sa, name)) and issubclass(item, BaseEstimator)]
# For each: an instance, the steps that it needs after it, and a grid.
CASES = {
    sa.VICGAETransformer: (sa.VICGAETransformer(), [Ridge()], {"batch_size": [8, 64]}),
    sa.MolecularProperties: (sa.MolecularProperties(), [StandardScaler(), Ridge()], {"errors": ["raise", "nan"]}),
    sa.AtlasFeatures: (sa.AtlasFeatures(), [Ridge()], {"isotope_ratios": [None, {"13C": 45}]}),
    sa.ConditionImputer: (sa.ConditionImputer(), [sa.ColumnDensityRegressor()], {"n_neighbors": [1, 3]}),
    sa.PhysicalFeatureUnion: (
        sa.PhysicalFeatureUnion(sa.VICGAETransformer(), imputer=sa.ConditionImputer()),
        [sa.BootstrapEnsembleRegressor(Ridge(), 4, random_state=0)],
        {"embedder__batch_size": [8], "imputer__n_neighbors": [1, 3]},
    ),
    sa.BootstrapEnsembleRegressor: (
        sa.BootstrapEnsembleRegressor(make_pipeline(sa.PhysicalFeatureUnion(), Ridge()), 4, random_state=0),
        [],
        {"estimator__ridge__alpha": [0.1, 10]},
    ),
    sa.ColumnDensityRegressor: (
        sa.ColumnDensityRegressor(sa.VICGAETransformer()),
        [],
        {"embedder__batch_size": [8, 64]},
    ),
    sa.SurveyLimitRegressor: (
        sa.SurveyLimitRegressor(make_pipeline(sa.PhysicalFeatureUnion(), BayesianRidge())),
        [],
        {"prior": [None, "atlas"]},
    ),
    sa.ExmolExplainer: (
        sa.ExmolExplainer(sa.ColumnDensityRegressor(), max_candidates=30),
        [],
        {"estimator__embedder": [None, "vicgae"]},
    ),
}


@pytest.fixture(params=PUBLIC, ids=lambda kind: kind.__name__)
def estimator(request):
    return clone(CASES[request.param][0])


@pytest.fixture
def pipeline(estimator):
    return Pipeline(
        [("it", estimator), *((f"next{i}", clone(step)) for i, step in enumerate(CASES[type(estimator)][1]))]
    )


def output(estimator, X):
    return pd.DataFrame(estimator.predict(X) if is_regressor(estimator) else estimator.transform(X))


def test_constructor_only_stores(estimator):
    params = {name: object() for name in estimator.get_params(deep=False)}
    assert vars(type(estimator)(**params)) == params


def test_unfitted(estimator, synthetic):
    with pytest.raises(NotFittedError):
        output(estimator, synthetic[0])


def test_fit_changes_no_input_parameter_or_process_state(estimator, synthetic):
    X, y = copy.deepcopy(synthetic)
    X.iloc[::5, X.columns.get_loc("t_rot")] = np.nan
    before, parameters, state = X.copy(), joblib.hash(estimator.get_params()), process_state()
    assert estimator.fit(X, y) is estimator
    pd.testing.assert_frame_equal(output(estimator, X), output(clone(estimator).fit(X, y), X))
    pd.testing.assert_frame_equal(X, before)
    pd.testing.assert_series_equal(y, synthetic[1])
    assert (joblib.hash(estimator.get_params()), process_state()) == (parameters, state)
    assert estimator.feature_names_in_.tolist() == list(X.columns)


def test_refitting_forgets(estimator, synthetic, tmc1):
    refitted = clone(estimator).fit(*synthetic).fit(*tmc1)
    pd.testing.assert_frame_equal(output(refitted, tmc1[0]), output(estimator.fit(*tmc1), tmc1[0]))


def test_a_failed_fit_changes_nothing(estimator, synthetic, tmc1):
    bad = tmc1[0].assign(limit="upper", t_rot=-1)
    with pytest.raises(ValueError, match="row 0"):
        estimator.fit(bad, tmc1[1])
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    before = output(estimator.fit(*synthetic), synthetic[0])
    with pytest.raises(ValueError, match="row 0"):
        estimator.fit(bad, tmc1[1])
    pd.testing.assert_frame_equal(output(estimator, synthetic[0]), before)


def test_joblib_and_skops_in_a_new_process(synthetic, tmp_path):
    X, fitted = synthetic[0], [clone(CASES[kind][0]).fit(*synthetic) for kind in PUBLIC]
    joblib.dump((fitted, X), tmp_path / "in.joblib")
    skops.io.dump(fitted, tmp_path / "in.skops")
    untrusted = skops.io.get_untrusted_types(file=tmp_path / "in.skops")
    assert all(name.startswith(("sklearn_astrochem.", "sklearn.", "numpy.", "scipy.sparse.")) for name in untrusted), (
        untrusted
    )
    code = """if True:
        import sys, joblib, skops.io
        from tests.test_contract import output
        loaded, X = joblib.load(sys.argv[1] + "/in.joblib")
        shared = skops.io.load(sys.argv[1] + "/in.skops", trusted=sys.argv[2:])
        joblib.dump([output(one, X) for one in loaded + shared], sys.argv[1] + "/out.joblib")
    """
    run_python(code, tmp_path, *untrusted)
    for result, estimator in zip(joblib.load(tmp_path / "out.joblib"), fitted * 2, strict=True):
        pd.testing.assert_frame_equal(result, output(estimator, X), atol=1e-4, obj=type(estimator).__name__)


@pytest.mark.parametrize("routing", [False, True])
def test_grid_search(pipeline, estimator, synthetic, routing):
    grid = {f"it__{name}": values for name, values in CASES[type(estimator)][2].items()}
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(pipeline, grid, cv=MoleculeKFold(2), n_jobs=2, error_score="raise").fit(*synthetic)
        assert search.score(*synthetic) > 0.3
        if not isinstance(pipeline[-1], Ridge):
            mean, std = search.best_estimator_.predict(synthetic[0], return_std=True)
            np.testing.assert_allclose(mean, search.predict(synthetic[0]))
            assert (std > 0).all()


def test_pandas_output(pipeline, estimator, synthetic):
    X, y = synthetic
    expected = clone(pipeline).fit(X, y).predict(X)
    with config_context(transform_output="pandas"):
        np.testing.assert_allclose(pipeline.fit(X, y).predict(X), expected, atol=1e-4)
    if hasattr(estimator, "transform"):
        frame = estimator.set_output(transform="pandas").transform(X[:3])
        assert (list(frame.index), list(frame.columns)) == (list(X.index[:3]), list(estimator.get_feature_names_out()))


def test_bad_rows_are_named(pipeline, synthetic):
    X = synthetic[0].copy()
    pipeline.fit(*synthetic)
    X.iloc[40, X.columns.get_loc("smiles")] = "junk"
    for call in (lambda: pipeline.predict(X), lambda: pipeline.fit(X, synthetic[1])):
        with pytest.raises(ValueError, match="row 40: 'junk'"):
            call()


def test_heavy_libraries_load_only_when_used():
    code = """if True:
        import sys
        from sklearn_astrochem import *
        from sklearn_astrochem import cli, datasets, metrics, model_selection, plotting, report
        print(sorted({"torch", "exmol", "matplotlib", "astropy"} & set(sys.modules)))
    """
    assert run_python(code) == "[]\n"
