"""Scolati et al. 2023 on Orion KL: the paper's protocol, and held-out scores beside it."""

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.utils import resample

from sklearn_astrochem import BootstrapEnsembleRegressor, PhysicalFeatureUnion, VICGAETransformer
from sklearn_astrochem.datasets import fetch_orion_kl
from sklearn_astrochem.metrics import scores_by_environment
from sklearn_astrochem.model_selection import held_out_predictions

X, y = fetch_orion_kl(return_X_y=True)
train, test = train_test_split(np.arange(len(y)), test_size=0.2, random_state=0)
drawn_test = resample(test, n_samples=100, random_state=0)

for regressor in (GradientBoostingRegressor(), RandomForestRegressor()):
    # The paper splits 80/20, then bootstraps to 400 + 100 rows, with 0.5 dex of noise on the training targets.
    model = make_pipeline(
        PhysicalFeatureUnion(VICGAETransformer(), scale=False, environment_encoding="ordinal"),
        BootstrapEnsembleRegressor(
            regressor, 1, max_samples=400, target_noise=0.5, uncertainty="spread", random_state=0
        ),
    )
    unseen_species, _ = held_out_predictions(model, X, y)
    predicted = model.fit(X.iloc[train], y.iloc[train]).predict(X)

    print(f"\n{type(regressor).__name__}")
    for name, true, found in [
        ("all rows, training rows included (the paper's protocol)", y, predicted),
        ("held-out rows", y.iloc[drawn_test], predicted[drawn_test]),
        ("held-out species", y, unseen_species),
    ]:
        print(f"  R² {r2_score(true, found):.3f}  MSE {np.mean((true - found) ** 2):.3f}  {name}")
    scores = {
        "all rows": scores_by_environment(X, y, predicted),
        "held-out species": scores_by_environment(X, y, unseen_species),
    }
    print(pd.concat(scores, axis=1).round(2).to_string())
