"""A plan's detection limits against published ones: ``python -m tests.benchmarks.published_limits``."""

import numpy as np
import pandas as pd

import sklearn_astrochem as sa
from sklearn_astrochem.datasets import load_atlas

# The published observations, as the atlas's list of papers gives them. Where it has no noise, an hour stands in.
SURVEYS = {
    ("IRAS 16293-2422 B", "main"): {"telescope": "alma-7", "band": (329, 363), "beam_size": 0.5, "hours": 1},
    ("IRAS 16293-2422 B", "Band 3 beam"): {"band": (90.59, 103.52), "beam_size": 1, "rms": 0.1},
    ("Sgr B2(N1S)", None): {"band": (84.1, 114.4), "beam_size": 0.6, "rms": "0.8 mJy/beam"},
    ("Sgr B2(N2)", None): {"band": (84.1, 114.4), "beam_size": 0.6, "rms": "0.8 mJy/beam"},
    ("TMC-1", None): {"telescope": "yebes-q", "hours": 1202},
}


def differences(source, environment, observation):
    """Our limit less the published one, in dex, from a model that has seen only the source's detections."""
    rows = load_atlas().inventory(source).frame
    seen, limits = rows[rows["limit"] == "none"], rows[rows["limit"] == "upper"]
    limits = limits[limits["environment"] == environment] if environment else limits
    model = sa.ColumnDensityRegressor().fit(
        seen.drop(columns=["limit", "log_column_density"]), seen["log_column_density"]
    )
    plan = sa.plan_search(model, limits["smiles"], observation=observation, environment=environment)
    both = plan.merge(limits, on="smiles")
    return (both["detection_limit"] - both["log_column_density"]).replace(np.inf, np.nan).dropna()


if __name__ == "__main__":
    found = {
        f"{source} {environment or ''}": differences(source, environment, survey)
        for (source, environment), survey in SURVEYS.items()
    }
    found["all"] = pd.concat(found.values())
    print(pd.DataFrame({name: one.agg(["size", "median", "std"]) for name, one in found.items()}).T.round(2))
