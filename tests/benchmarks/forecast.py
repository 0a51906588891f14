"""Chances against what was found, and tables of eight rows: ``python -m tests.benchmarks.forecast``."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import sklearn_astrochem as sa
from sklearn_astrochem.datasets import load_atlas, load_tmc1
from sklearn_astrochem.molecules import read_molecules
from tests.benchmarks.spectra import data
from tests.helpers import ROOT

# Sources that are hidden together, since they lie in one region.
REGIONS = ("Sgr B2", "IRAS 16293", "IRAS 16562", "NGC 1333")


def atlas_of_2020():
    return load_atlas(exclude=["TMC-1"], until=2020)


def hindcast(model, limits=True):
    """Fit TMC-1 as listed in 2021. Return each molecule's chance in 1,500 hours at Yebes, and whether it was found."""
    rows = pd.read_csv(data("hindcast.csv"), keep_default_na=False)
    model.fit(*load_tmc1(edition=2021, limits=limits, return_X_y=True))
    plan = sa.plan_search(model, rows["smiles"], observation={"telescope": "yebes-q", "hours": 1500})
    chances = dict(zip(read_molecules(plan).per_row(), plan["p_detect"], strict=True))
    return np.array([chances.get(one, 0) for one in read_molecules(rows["smiles"]).per_row()]), rows[
        "detected"
    ].to_numpy()


def chance_scores(chance, found):
    return {
        "promised per found": chance.sum() / found.sum(),
        "skill": 1 - np.mean((chance - found) ** 2) / found.var(),
        "auc": roc_auc_score(found, chance),
        "found in the top 50": found[np.argsort(-chance)[:50]].sum(),
    }


def draw_reliability(chance, found, path):
    bins = pd.DataFrame({"chance": chance, "found": found}).groupby(pd.cut(chance, [-1, 0.05, 0.2, 0.4, 0.6, 0.8, 1]))
    means, figure = bins.mean(), Figure((5, 4.4), layout="constrained")
    ax = figure.add_subplot(
        xlabel="Chance given from the 2021 table", ylabel="Share found since", xlim=(0, 1), ylim=(0, 1)
    )
    ax.plot([0, 1], [0, 1], ":", color="grey")
    ax.errorbar(means["chance"], means["found"], bins["found"].sem(), fmt="o")
    figure.savefig(path, dpi=100)


def testable_sources():
    """Each source's richest position, as main isotopologues, if it has nine detections and eleven rows."""
    rows = load_atlas(["TMC-1"]).frame.query("limit != 'lower'").sort_values("year", kind="stable")
    rows = rows[[not one.is_isotopologue for one in read_molecules(rows).per_row()]]
    for _, source in rows.drop_duplicates(["source", "environment", "smiles"], keep="last").groupby("source"):
        positions = [part for _, part in source.groupby("environment") if (part["limit"] == "none").sum() >= 9]
        if positions and len(richest := max(positions, key=len)) >= 11:
            yield richest.reset_index(drop=True)


def from_eight(rows, prior, columns=("smiles",), draws=3):
    """Predict a source's other rows from eight of its detections. The prior "mean" is their plain mean."""
    parts, y = [], rows["log_column_density"]
    for seed in range(draws):
        known = np.random.default_rng(seed).permutation(np.flatnonzero(rows["limit"] == "none"))[:8]
        rest, mean, std = rows.drop(index=known), y[known].mean(), y[known].std()
        if prior != "mean":
            model = sa.ColumnDensityRegressor(prior=prior).fit(rows[list(columns)].iloc[known], y[known])
            mean, std = model.predict(rest[["smiles"]], return_std=True)
        parts.append(rest.assign(error=mean - rest["log_column_density"], std=std))
    return pd.concat(parts)


def source_scores(rows):
    is_limit, z = rows["limit"] == "upper", rows["error"] / rows["std"]
    rows = rows.assign(loss=np.where(is_limit, -norm.logcdf(-z), np.log(rows["std"]) - norm.logpdf(z)))
    return {
        "log loss": rows.groupby("source")["loss"].mean().mean(),
        "mse": (rows["error"][~is_limit] ** 2).groupby(rows["source"][~is_limit]).mean().mean(),
        "1σ": (z[~is_limit].abs() < 1).mean(),
        "limits broken": (rows["error"][is_limit] > 0.5).mean(),
    }


def eight_row_trials():
    for rows in testable_sources():
        region = next((name for name in REGIONS if rows["source"][0].startswith(name)), rows["source"][0])
        atlas = load_atlas([name for name in load_atlas().sources if name.startswith(region)])
        yield from_eight(rows, atlas).assign(model="kind inferred")
        yield from_eight(rows, atlas, ("smiles", "kind")).assign(model="kind given")
        yield from_eight(rows, None).assign(model="no atlas")
        yield from_eight(rows, "mean").assign(model="their mean")


if __name__ == "__main__":
    ours = hindcast(sa.ColumnDensityRegressor(prior=atlas_of_2020()))
    draw_reliability(*ours, ROOT / "docs/held-out.png")
    paper = make_pipeline(sa.PhysicalFeatureUnion(), sa.BootstrapEnsembleRegressor(n_estimators=20, random_state=0))
    outcomes = {
        "ColumnDensityRegressor": ours,
        "with survey=None": hindcast(sa.ColumnDensityRegressor(prior=atlas_of_2020(), survey=None)),
        "pipeline in SurveyLimitRegressor": hindcast(
            sa.SurveyLimitRegressor(paper, prior=atlas_of_2020()), limits=False
        ),
    }
    print(pd.DataFrame({name: chance_scores(*pair) for name, pair in outcomes.items()}).T.round(3))
    trials = pd.concat(eight_row_trials(), ignore_index=True)
    print(pd.DataFrame({name: source_scores(rows) for name, rows in trials.groupby("model")}).T.round(3))
