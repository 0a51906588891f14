"""Whether the model can forecast, in each environment of one table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from sklearn_astrochem._tables import Array
from sklearn_astrochem.model_selection import FaintestSplit, MoleculeKFold, held_out_predictions, molecule_groups
from sklearn_astrochem.table.sightings import Sightings

SKILL, NO_SKILL, TOO_SMALL = "skill", "no skill", "too small"
# An environment is judged only if it has this many detected families, and this many of them were forecast.
LEAST_FAMILIES, _LEAST_FORECAST = 10, 4
# Skill is a squared error under this share of the mean's, and an order that chance would give this seldom.
_GAIN, _CHANCE = 0.9, 0.01


class Verdict(NamedTuple):
    """One environment's outcome; errors are root mean squares in dex."""

    outcome: str
    families: int
    forecast: int = 0
    error: float = np.nan
    plain_error: float = np.nan
    within_1_sigma: float = np.nan
    correlation: float = np.nan


@dataclass(frozen=True)
class Trial:
    """Each site's verdict, and each row's forecast, which is NaN unless it was among the faintest."""

    verdicts: list[Verdict]
    mean: Array
    std: Array


def run_trial(model: Any, X: pd.DataFrame, y: pd.Series, inventory: Sightings) -> Trial:
    """Forecast the faintest families from the brighter ones, and check on all families that the order is no accident.

    The second test is needed because the faintest of any numbers, even random ones, lie below the mean of the rest.
    """
    rows = pd.DataFrame({"y": inventory.values, "site": inventory.site, "family": molecule_groups(X, "family")})
    rows[["mean", "std", "plain", "ordered"]] = np.nan
    rows["is_rare"] = [one.is_isotopologue for one in inventory.species_of(slice(None))]
    detected = inventory.is_measured
    if (rows[detected].groupby("site")["family"].nunique() >= LEAST_FAMILIES).any() and (splits := _faintest(X, y)):
        rows["mean"], rows["std"] = held_out_predictions(model, X, y, cv=FaintestSplit(), hide_conditions=True)
        rows["ordered"] = held_out_predictions(model, X, y, cv=MoleculeKFold(by="family"), hide_conditions=True)[0]
        for train, test in splits:
            known = rows.iloc[train[detected[train]]]
            levels = known.groupby("site")["y"].mean()
            rows.loc[test, "plain"] = rows["site"][test].map(levels).fillna(known["y"].mean())
    by_site = dict(list(rows[detected].groupby("site")))
    verdicts = [_judge(by_site.get(site, rows.head(0))) for site in range(len(inventory.sites.pairs))]
    return Trial(verdicts, rows["mean"].to_numpy(), rows["std"].to_numpy())


def _faintest(X: pd.DataFrame, y: pd.Series) -> list[Any]:
    try:
        return list(FaintestSplit().split(X, y))
    except ValueError:  # Too few families have lines.
        return []


def _judge(rows: pd.DataFrame) -> Verdict:
    families, tested = rows.sort_values("is_rare", kind="stable").drop_duplicates("family"), rows.dropna(subset="mean")
    counts = n_families, n_forecast = len(families), tested["family"].nunique()
    if n_families < LEAST_FAMILIES or n_forecast < _LEAST_FORECAST or families["y"].nunique() == 1:
        return Verdict(TOO_SMALL, *counts)
    misses = tested["mean"] - tested["y"]
    error, plain = (misses**2).mean(), ((tested["plain"] - tested["y"]) ** 2).mean()
    order = stats.spearmanr(families["ordered"], families["y"], alternative="greater")
    outcome = SKILL if error < _GAIN * plain and order.pvalue < _CHANCE else NO_SKILL
    return Verdict(outcome, *counts, error**0.5, plain**0.5, (misses.abs() < tested["std"]).mean(), order.statistic)
