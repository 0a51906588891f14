"""What limits and further sources add. Every score is on held-out rows, and without the atlas or the survey's limit."""

import numpy as np
import pandas as pd
from sklearn.model_selection import KFold

from sklearn_astrochem import ColumnDensityRegressor
from sklearn_astrochem.datasets import fetch_orion_kl, limits_of, load_tmc1, make_inventory, values_of, with_limits
from sklearn_astrochem.model_selection import MoleculeKFold
from sklearn_astrochem.table.columns import CONDITIONS


def errors(name, X, y, query, truth):
    model = ColumnDensityRegressor(prior=None, survey=None).fit(X, y)
    mean, std = model.predict(query, return_std=True)
    error = np.abs(mean - np.asarray(truth))
    scores = {"mse": error**2, "within_1_sigma": error < std, "within_2_sigma": error < 2 * std}
    return pd.DataFrame({"training": name, **scores, "correlation": model.source_correlations_.iloc[0, -1]})


def summary(parts):
    return pd.concat(parts).groupby("training", sort=False).mean()


def three_ways(X, y, query, truth):
    detected = (limits_of(y) == "none").to_numpy()
    yield errors("limits", X, y, query, truth)
    yield errors("dropped", X[detected], y[detected], query, truth)
    yield errors("as values", X, values_of(y), query, truth)


def synthetic_limits(seeds):
    """Train on 150 families of which 40% are upper limits, and predict the truth for 150 others."""
    parts = []
    for seed in seeds:
        data = make_inventory(300, limit_fraction=0.4, random_state=seed)
        parts += three_ways(data.data[::2], data.target[::2], data.data[1::2], data.truth[1::2])
    return summary(parts).drop(columns="correlation")


def tmc1_limits(seeds):
    """Hide the weakest third of TMC-1 behind a limit at that third's upper edge, and predict all of each fold."""
    X, y = load_tmc1(return_X_y=True)
    bound, parts = y.quantile(1 / 3), []
    hidden = with_limits(y.clip(lower=bound), np.where(y < bound, "upper", "none"))
    for seed in seeds:
        for train, test in MoleculeKFold(shuffle=True, random_state=seed).split(X):
            parts += three_ways(X.iloc[train], hidden.iloc[train], X.iloc[test], y.iloc[test])
    return summary(parts).drop(columns="correlation")


def synthetic_sources(seeds, correlation):
    """Predict 60 families that the first source lacks and the second has."""
    parts = []
    for seed in seeds:
        X, y = make_inventory(120, n_sources=2, source_correlation=correlation, random_state=seed, return_X_y=True)
        parts += [errors(name, X[60:end], y[60:end], X[:60], y[:60]) for name, end in [("alone", 120), ("both", 240)]]
    return summary(parts)


def orion_with_tmc1(by, seeds):
    """Score Orion KL with and without all of TMC-1 in the training table."""
    X, y = fetch_orion_kl(return_X_y=True)
    X, (extra, extra_y), parts = X.assign(source="Orion KL"), load_tmc1(return_X_y=True), []
    for seed in seeds:
        options = {"shuffle": True, "random_state": seed}
        cv = KFold(**options) if by == "row" else MoleculeKFold(by="family" if by == "family" else "species", **options)
        for train, test in cv.split(X):
            held_out = X.iloc[test].drop(columns=list(CONDITIONS) if by == "blind" else []), y.iloc[test]
            both = pd.concat([X.iloc[train], extra.assign(source="TMC-1")]), [*y.iloc[train], *extra_y]
            parts += [errors("alone", X.iloc[train], y.iloc[train], *held_out), errors("both", *both, *held_out)]
    return summary(parts)


if __name__ == "__main__":
    tables = {"Synthetic limits": synthetic_limits(range(10)), "TMC-1 limits": tmc1_limits(range(5))}
    tables |= {f"Synthetic sources, {value}": synthetic_sources(range(10), value) for value in (0.8, 0)}
    tables |= {f"Orion KL {by}": orion_with_tmc1(by, range(5)) for by in ("row", "species", "blind", "family")}
    print(pd.concat(tables).round(3).to_string(na_rep=""))
