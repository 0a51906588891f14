"""A bootstrap member as anyone would write it, apart so that workers import nothing else."""

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor


def boosted_member(X, y, seed, size):
    rows = np.random.default_rng(seed).integers(len(y), size=size)
    return GradientBoostingRegressor(random_state=seed).fit(X[rows], y[rows])
