"""Chances against what was found, and tables of eight rows: ``python -m tests.benchmarks.forecast``."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline, make_union

import sklearn_astrochem as sa
from sklearn_astrochem.datasets import load_atlas, load_tmc1
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.report.track_record import PLAIN_MEAN, from_eight, scores, testable_sources
from tests.benchmarks.spectra import data
from tests.helpers import ROOT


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


def eight_row_trials():
    for rows, atlas in testable_sources():
        if rows["source"][0] != "TMC-1":  # It has the test above to itself.
            yield from_eight(rows, atlas).assign(model="kind inferred")
            yield from_eight(rows, atlas, ("smiles", "kind")).assign(model="kind given")
            yield from_eight(rows, None).assign(model="no atlas")
            yield from_eight(rows, PLAIN_MEAN).assign(model=PLAIN_MEAN)


if __name__ == "__main__":
    ours = hindcast(sa.ColumnDensityRegressor(prior=atlas_of_2020()))
    draw_reliability(*ours, ROOT / "docs/held-out.png")
    paper = make_pipeline(sa.PhysicalFeatureUnion(), sa.BootstrapEnsembleRegressor(n_estimators=20, random_state=0))
    embedder = make_union(sa.VICGAETransformer(), sa.AtlasFeatures(atlas_of_2020()))
    outcomes = {
        "ColumnDensityRegressor": ours,
        "with survey=None": hindcast(sa.ColumnDensityRegressor(prior=atlas_of_2020(), survey=None)),
        "pipeline in SurveyLimitRegressor": hindcast(
            sa.SurveyLimitRegressor(paper, prior=atlas_of_2020()), limits=False
        ),
        "pipeline with AtlasFeatures": hindcast(
            clone(paper).set_params(physicalfeatureunion__embedder=embedder), limits=False
        ),
    }
    print(pd.DataFrame({name: chance_scores(*pair) for name, pair in outcomes.items()}).T.round(3).to_string())
    trials = pd.concat(eight_row_trials(), ignore_index=True)
    print(pd.DataFrame({name: scores(rows) for name, rows in trials.groupby("model")}).T.round(3))
