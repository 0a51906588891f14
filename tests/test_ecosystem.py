"""Our components among other people's."""

import os
import threading
import time

import joblib
import numpy as np
import polars as pl
import pytest
from distributed import Client, LocalCluster
from lightgbm import LGBMRegressor
from mapie.regression import CrossConformalRegressor, SplitConformalRegressor
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, StackingRegressor, VotingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR

import sklearn_astrochem as sa
from sklearn_astrochem import _parallel
from sklearn_astrochem.datasets import load_tmc1, make_inventory
from sklearn_astrochem.metrics import coverage_score
from sklearn_astrochem.model_selection import MoleculeKFold
from sklearn_astrochem.vicgae import encoder
from tests.helpers import forget_molecules, query

X, Y = make_inventory(250, n_environments=2, random_state=0, return_X_y=True)
TRAIN = np.arange(len(Y)) % 250 < 150


def morgan(smiles):
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=1, fpSize=256)
    return np.array([generator.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(text)) for text in smiles])


def paper_model(regressor, embedder="vicgae", **options):
    return make_pipeline(
        sa.PhysicalFeatureUnion(embedder), sa.BootstrapEnsembleRegressor(regressor, 8, random_state=0, **options)
    )


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")  # LightGBM makes up names for arrays.
@pytest.mark.parametrize(
    "model",
    [
        paper_model(LGBMRegressor(n_estimators=40, verbose=-1, n_jobs=1)),
        paper_model(SVR()),
        paper_model(GaussianProcessRegressor(RBF(10) + WhiteKernel(0.5), normalize_y=True, optimizer=None)),
        paper_model(Ridge(10), FunctionTransformer(morgan)),
        sa.ColumnDensityRegressor(FunctionTransformer(morgan)),
    ],
)
def test_swaps(model):
    mean, std = model.fit(X[TRAIN], Y[TRAIN]).predict(X[~TRAIN], return_std=True)
    assert np.mean((mean - Y[~TRAIN]) ** 2) < Y.var()
    assert 0.45 < coverage_score(Y[~TRAIN], mean, std) < 0.85


@pytest.mark.parametrize("model", [sa.ColumnDensityRegressor(), paper_model(Ridge())])
def test_mapie(model):
    held_out = np.flatnonzero(~TRAIN)
    split = SplitConformalRegressor(model, confidence_level=0.9, prefit=False).fit(X[TRAIN], Y[TRAIN])
    split.conformalize(X.iloc[held_out[::2]], Y.iloc[held_out[::2]])
    cross = CrossConformalRegressor(model, confidence_level=0.9, cv=MoleculeKFold(3)).fit_conformalize(
        X[TRAIN], Y[TRAIN]
    )
    for conformal in (split, cross):
        low, high = conformal.predict_interval(X.iloc[held_out[1::2]])[1][:, :, 0].T
        assert Y.iloc[held_out[1::2]].between(low, high).mean() > 0.75


def test_polars():
    frame, target = pl.DataFrame(X.to_dict("list")), pl.Series(Y.tolist())
    for model in (sa.ColumnDensityRegressor(), paper_model(Ridge()).set_output(transform="polars")):
        np.testing.assert_allclose(model.fit(frame, target).predict(frame), model.fit(X, Y).predict(X))
    for transformer in (sa.VICGAETransformer(), sa.PhysicalFeatureUnion(), sa.ConditionImputer()):
        assert transformer.set_output(transform="polars").fit_transform(frame).columns == list(
            transformer.get_feature_names_out()
        )
    assert GridSearchCV(sa.ColumnDensityRegressor(), {}, cv=MoleculeKFold(2)).fit(frame, target).best_score_ > 0


def test_permutation_importance():
    model = sa.ColumnDensityRegressor().fit(X[TRAIN], Y[TRAIN])
    importance = dict(
        zip(X, permutation_importance(model, X[~TRAIN], Y[~TRAIN], random_state=0).importances_mean, strict=True)
    )
    assert max(importance, key=importance.get) in ("smiles", "environment")
    assert importance["smiles"] > 0.1
    assert importance["species"] == 0


def test_a_column_transformer_maps_as_the_union_does():
    mapper = make_column_transformer((sa.VICGAETransformer(), "smiles"), (StandardScaler(), ["t_rot"]))
    search = GridSearchCV(
        make_pipeline(mapper, Ridge()), {"ridge__alpha": [1, 10]}, cv=MoleculeKFold(3), error_score="raise"
    )
    features = search.fit(X, Y).best_estimator_[0].transform(X)
    np.testing.assert_allclose(features, sa.PhysicalFeatureUnion().fit_transform(X[["smiles", "t_rot"]]), atol=1e-5)
    assert search.best_score_ > 0


def test_a_grid_search_embeds_each_molecule_once(monkeypatch):
    calls, tokenize = [], encoder.tokenize
    monkeypatch.setattr(encoder, "tokenize", lambda *args: calls.append(args) or tokenize(*args))
    forget_molecules()
    GridSearchCV(
        make_pipeline(sa.PhysicalFeatureUnion(), Ridge()), {"ridge__alpha": [1, 2, 3]}, cv=MoleculeKFold(3)
    ).fit(X, Y)
    assert len(calls) == 250


def all_jobs(n_jobs):
    forget_molecules()
    smiles = make_inventory(4100, random_state=1).data["smiles"]
    model = paper_model(GradientBoostingRegressor(n_estimators=20), n_jobs=n_jobs)
    search = GridSearchCV(
        sa.ColumnDensityRegressor(n_jobs=n_jobs), {"embedder": [None, "vicgae"]}, cv=MoleculeKFold(2), n_jobs=n_jobs
    )
    return [
        sa.VICGAETransformer(n_jobs=n_jobs).fit_transform(smiles),
        model.fit(X, Y).predict(X, return_std=True),
        search.fit(X, Y).cv_results_["mean_test_score"],
        search.best_estimator_.predict(query(*smiles, environment="Region 1"), return_std=True),
        sa.plan_search(search.best_estimator_, smiles, environment="Region 1").sort_values("smiles")["p_detect"],
    ]


@pytest.fixture(scope="module")
def serial_results():
    return all_jobs(1)


@pytest.fixture
def serial(serial_results, monkeypatch):
    monkeypatch.setattr(_parallel, "WORTH_WORKERS", 100)
    return serial_results


def test_worker_processes_give_the_serial_results(serial):
    for expected, found in zip(serial, all_jobs(2), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)


# A killed worker's sockets are closed by the garbage collector.
@pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")
# A fitted model is over Dask's 10 MB. As an error, its advice on that would hang the thread that submits the work.
@pytest.mark.filterwarnings("ignore:Sending large graph")
@pytest.mark.parametrize("kill", [False, True])
def test_dask_gives_the_serial_results(serial, kill):
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50)
    killed = []

    def kill_a_busy_worker():
        for _ in range(3000):
            if busy := [address for address, tasks in client.processing().items() if tasks]:
                os.kill(pids[busy[0]], 9)
                return killed.append(busy[0])
            time.sleep(0.01)

    with cluster, Client(cluster) as client, joblib.parallel_config(backend="dask"):
        pids, watcher = client.run(os.getpid), threading.Thread(target=kill_a_busy_worker if kill else None)
        watcher.start()
        found = all_jobs(-1)
        watcher.join()
        assert any(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert len(killed) == kill
    for expected, result in zip(serial, found, strict=True):
        np.testing.assert_allclose(result, expected, atol=1e-5)


def test_mapie_takes_a_fitted_stack_of_our_models():
    stack = StackingRegressor(
        [("process", sa.ColumnDensityRegressor()), ("paper", paper_model(Ridge()))], cv=MoleculeKFold(3)
    )
    conformal = SplitConformalRegressor(stack.fit(X[TRAIN], Y[TRAIN]), prefit=True).conformalize(X[~TRAIN], Y[~TRAIN])
    assert np.mean((conformal.predict(X[~TRAIN]) - Y[~TRAIN]) ** 2) < Y.var()


def test_wrappers_are_looked_into():
    X, y = load_tmc1(edition=2021, limits=True, return_X_y=True)
    models = sa.ColumnDensityRegressor(), sa.ColumnDensityRegressor(prior=None)
    vote = sa.ExmolExplainer(VotingRegressor(list(zip("ab", models, strict=True)))).fit(X, y)
    shifted = TransformedTargetRegressor(models[0], func=lambda y: y + 1, inverse_func=lambda y: y - 1)
    shifted.fit(*load_tmc1(edition=2021, return_X_y=True))
    for model in (vote, shifted):
        assert sa.rank_candidates(model, ["C#CC#N"])["prediction"].item() == pytest.approx(14, abs=0.7)


def test_partial_dependence_on_a_loaded_table(orion):
    model = sa.ColumnDensityRegressor().fit(*orion)
    assert np.isfinite(partial_dependence(model, orion[0].head(9), ["t_rot"], grid_resolution=3)["average"]).all()
