"""Whether the model predicts a table's own held-out detections and limits better than their plain mean does."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from sklearn_astrochem._tables import Array
from sklearn_astrochem.model_selection import MoleculeKFold, held_out_predictions, molecule_groups
from sklearn_astrochem.report.track_record import log_losses
from sklearn_astrochem.table.inventory import Inventory

SKILL, NO_SKILL, TOO_SMALL = "skill", "no skill", "too small"
# An environment is judged only if it has this many detected families.
LEAST_FAMILIES = 10
# The significance level of the paired t-test on the log losses.
_CHANCE = 0.05
# A long table is tested on only some folds: enough to hold this many rows, and this many families of each environment.
_ENOUGH_ROWS, _ENOUGH_FAMILIES = 400, 40


class Verdict(NamedTuple):
    """One environment's outcome. Errors are root mean squares over the detections, in dex."""

    outcome: str
    families: int
    limits: int = 0
    loss: float = np.nan
    plain_loss: float = np.nan
    error: float = np.nan
    plain_error: float = np.nan
    within_1_sigma: float = np.nan


@dataclass(frozen=True)
class Trial:
    """Each chosen site's verdict, and each row's held-out prediction, which is NaN if no site could be judged."""

    verdicts: dict[int, Verdict]
    mean: Array
    std: Array


def run_trial(model: Any, X: pd.DataFrame, y: pd.Series, inventory: Inventory, sites: list[int]) -> Trial:
    """Predict each family from the other folds. The baseline is the mean and scatter of its site's detections there."""
    rows = pd.DataFrame({"y": inventory.values, "side": inventory.sides, "site": inventory.site})
    rows = rows.assign(family=molecule_groups(X, "family"), mean=np.nan, std=np.nan, plain=np.nan, scatter=np.nan)
    detected, cv = inventory.is_measured, MoleculeKFold(by="family")
    families = rows[detected & rows["site"].isin(sites)].groupby("site")["family"].nunique()
    if (families >= LEAST_FAMILIES).any():
        share = max(_ENOUGH_ROWS / len(rows), _ENOUGH_FAMILIES / families[families >= LEAST_FAMILIES].min())
        splits = list(cv.split(X))[: math.ceil(cv.n_splits * share)]
        rows["mean"], rows["std"] = held_out_predictions(model, X, y, cv=splits, hide_conditions=True)
        for train, test in splits:
            by_site = rows.iloc[train[detected[train]]].groupby("site")["y"].agg(["mean", "std"])
            rows.loc[test, ["plain", "scatter"]] = by_site.reindex(rows["site"][test]).to_numpy()
    own = dict(list(rows[~inventory.is_excited].groupby("site")))
    verdicts = {site: _judge(own.get(site, rows.head(0))) for site in sorted(sites)}
    return Trial(verdicts, rows["mean"].to_numpy(), rows["std"].to_numpy())


def _judge(rows: pd.DataFrame) -> Verdict:
    count = rows["family"][rows["side"] == 0].nunique()
    rows = rows[rows["scatter"] > 0]
    if count < LEAST_FAMILIES or rows.empty:
        return Verdict(TOO_SMALL, count)
    ours, plain = (
        pd.Series(log_losses(rows[mean] - rows["y"], rows[std], rows["side"]), rows.index)
        .groupby(rows["family"])
        .mean()
        for mean, std in [("mean", "std"), ("plain", "scatter")]
    )
    outcome = SKILL if stats.ttest_rel(ours, plain, alternative="less").pvalue < _CHANCE else NO_SKILL
    seen = rows[rows["side"] == 0]
    count = seen["family"].nunique()
    errors = (np.sqrt(((seen[name] - seen["y"]) ** 2).mean()) for name in ("mean", "plain"))
    within = ((seen["mean"] - seen["y"]).abs() < seen["std"]).mean()
    return Verdict(outcome, count, len(rows) - len(seen), ours.mean(), plain.mean(), next(errors), next(errors), within)
