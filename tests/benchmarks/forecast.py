"""Forecasts of undetected molecules, and tables of a few rows: ``python -m tests.benchmarks.forecast``."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import spearmanr
from sklearn.dummy import DummyRegressor
from sklearn.pipeline import make_pipeline

import sklearn_astrochem as sa
from sklearn_astrochem.datasets import fetch_orion_kl, load_atlas, load_tmc1
from sklearn_astrochem.forecasts.predicting import predict_with_std
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.plotting import CoverageDisplay, PredictionDisplay
from tests.helpers import ROOT

# Known in TMC-1 for decades, and merely left out of the 2021 list.
LEFT_OUT = ["CO", "HCO+", "C2H", "SO2", "HCNH+"]


def atlas_of_2020():
    return load_atlas(exclude=["TMC-1"], until=2020)


def later_detections():
    frame = load_tmc1().frame
    return frame[~frame["species"].isin(load_tmc1(edition=2021).data["species"])]


def summary(error, std):
    return {"mse": np.mean(error**2), "1σ": np.mean(np.abs(error) < std), "2σ": np.mean(np.abs(error) < 2 * std)}


def forecast_scores(model, limits=True):
    """Fit TMC-1 as listed in 2021, and predict what has been measured there since."""
    later = later_detections().query("species not in @LEFT_OUT")
    model.fit(*load_tmc1(edition=2021, limits=limits, return_X_y=True))
    mean, std = predict_with_std(model, later[["smiles"]])
    error = mean - later["log_column_density"].to_numpy()
    ranks = spearmanr(mean, mean - error).statistic if np.ptp(mean) else np.nan
    return summary(error, std) | {"bias": error.mean(), "top 20": error[np.argsort(-mean)[:20]].mean(), "rank": ranks}


def small_tables():
    """Each source with at least twelve main isotopologues, with the largest value of each."""
    atlas = load_atlas().frame.query("limit == 'none'")
    orion = fetch_orion_kl().frame.query("environment in ('Hot Core', 'Compact Ridge')")
    for name, rows in [*atlas.groupby("source"), *orion.groupby("environment")]:
        species = read_molecules(rows).per_row()
        main = rows[[not one.is_isotopologue for one in species]].sort_values("log_column_density")
        main = main[~pd.Series(read_molecules(main).codes).duplicated(keep="last").to_numpy()]
        if len(main) >= 12:
            yield name, main[["smiles"]], main["log_column_density"].to_numpy()


def few_scores(make, draws=10):
    """Fit eight detections of a source that is hidden from the atlas, and predict its others."""
    scores = {}
    for name, X, y in small_tables():
        model, errors, stds = make(load_atlas([name] if name in load_atlas().sources else [])), [], []
        for seed in range(draws):
            train, test = np.split(np.random.default_rng(100 + seed).permutation(len(y)), [8])
            mean, std = predict_with_std(model.fit(X.iloc[train], y[train]), X.iloc[test])
            errors.append(mean - y[test])
            stds.append(std)
        scores[name] = summary(np.concatenate(errors), np.concatenate(stds))
    return pd.DataFrame(scores).T


def draw_forecast(path):
    later = later_detections().query("species not in @LEFT_OUT")
    model = sa.ColumnDensityRegressor(prior=atlas_of_2020()).fit(*load_tmc1(edition=2021, limits=True, return_X_y=True))
    values = later["log_column_density"], *model.predict(later[["smiles"]], return_std=True)
    figure = Figure((9, 4.4), layout="constrained")
    for display, ax in zip((PredictionDisplay, CoverageDisplay), figure.subplots(1, 2), strict=True):
        display.from_predictions(*values, ax=ax)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    draw_forecast(ROOT / "docs/held-out.png")
    paper = make_pipeline(sa.PhysicalFeatureUnion(), sa.BootstrapEnsembleRegressor(n_estimators=20, random_state=0))
    forecasts = {
        "ColumnDensityRegressor": forecast_scores(sa.ColumnDensityRegressor(prior=atlas_of_2020())),
        "without the survey's limit": forecast_scores(sa.ColumnDensityRegressor(prior=atlas_of_2020(), survey=None)),
        "bootstrap pipeline": forecast_scores(paper, limits=False),
        "with SurveyLimitRegressor": forecast_scores(
            sa.SurveyLimitRegressor(paper, prior=atlas_of_2020()), limits=False
        ),
        "mean": forecast_scores(DummyRegressor(), limits=False),
    }
    print(pd.DataFrame(forecasts).T.round(3))
    makers = {
        "atlas": lambda atlas: sa.ColumnDensityRegressor(prior=atlas),
        "no atlas": lambda _: sa.ColumnDensityRegressor(prior=None, survey=None),
        "mean": lambda _: DummyRegressor(),
    }
    few = pd.concat({name: few_scores(make) for name, make in makers.items()}, axis=1)
    print(pd.concat([few, few.mean().to_frame("mean").T]).round(2).to_string())
