"""How often the report finds skill in random numbers: ``python -m tests.benchmarks.verdicts``."""

from collections import Counter

import numpy as np
import pandas as pd

from sklearn_astrochem import ColumnDensityRegressor
from sklearn_astrochem.datasets import load_tmc1
from sklearn_astrochem.report.verdict import run_trial
from sklearn_astrochem.table.checked import read_table
from sklearn_astrochem.table.inventory import Inventory

if __name__ == "__main__":
    for size in (5, 8, 12, 24):
        outcomes = Counter()
        for seed in range(50):
            X = load_tmc1().data.sample(size, random_state=seed)
            y = pd.Series(np.random.default_rng(seed).normal(13, 1, size))
            outcomes[run_trial(ColumnDensityRegressor(), X, y, Inventory.of(read_table(X), y)).verdicts[0].outcome] += 1
        print(size, dict(outcomes))
