"""Gaps in published tables of many positions: ``python -m tests.benchmarks.samples``."""

import numpy as np
import pandas as pd
from sklearn.impute import IterativeImputer
from sklearn.model_selection import KFold

from sklearn_astrochem import ColumnDensityRegressor
from sklearn_astrochem.datasets import load_atlas

SAMPLES = ["LMC dense cores", "IRAS 16562-3959", "NGC 3256", "NGC 6334I", "20 km/s cloud"]


def errors(name, seed):
    """Take each position for a source, and predict a fifth of the detections at a time."""
    atlas = load_atlas()
    rows = atlas.frame.query("source == @name and limit == 'none'").drop_duplicates(["environment", "smiles"])
    rows = rows[rows.groupby("smiles")["smiles"].transform("size") >= 5]
    X, y = rows[["smiles"]].assign(source="position " + rows["environment"]), rows["log_column_density"]
    model = ColumnDensityRegressor(prior=load_atlas(exclude=[one for one in atlas.sources if one.startswith(name)]))
    for train, test in KFold(shuffle=True, random_state=seed).split(X):
        query = X.iloc[test][X["source"].iloc[test].isin(X["source"].iloc[train])]
        mean, std = model.fit(X.iloc[train], y.iloc[train]).predict(query, return_std=True)
        grid = X.assign(y=y.iloc[train]).pivot(index="source", columns="smiles", values="y")
        means = grid.mean()[query["smiles"]].to_numpy()
        grid.loc[:, :] = IterativeImputer(max_iter=50, tol=0.01, keep_empty_features=True).fit_transform(grid)
        imputed, truth = [grid.loc[source, smiles] for smiles, source in query.to_numpy()], y[query.index]
        squares = {"ours": mean - truth, "IterativeImputer": imputed - truth, "molecule's mean": means - truth}
        yield (pd.DataFrame(squares) ** 2).assign(within_1_sigma=np.abs(mean - truth) < std)


if __name__ == "__main__":
    scores = {name: pd.concat(part for seed in range(3) for part in errors(name, seed)).mean() for name in SAMPLES}
    print(pd.DataFrame(scores).T.round(3).to_string())
