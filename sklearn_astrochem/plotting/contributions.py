"""A prediction as a staircase, from the source's level through all that moved it."""

from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_astrochem.plotting.style import COLOURS, GREY, LOG_N, Display
from sklearn_astrochem.table.queries import query_table
from sklearn_astrochem.table.wrapping import final_step

_WORDS = {
    "atlas": "other sources",
    "trends": "chemical trends",
    "neighbours": "nearest detections",
    "survey": "the survey's limit",
}


class ContributionDisplay(Display):
    """What moved one prediction, in dex.

    Parameters
    ----------
    contributions : Series
        A row of `ColumnDensityRegressor.contributions`, or an Explanation's ``contributions``.

    Examples
    --------
    >>> from sklearn_astrochem import ColumnDensityRegressor
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> model = ColumnDensityRegressor().fit(*load_tmc1(return_X_y=True))
    >>> ContributionDisplay.from_estimator(model, "c1ccncc1").ax_.get_yticklabels()[-2].get_text()
    "the survey's limit"
    """

    def __init__(self, contributions: pd.Series) -> None:
        self.contributions = contributions

    @classmethod
    def from_estimator(cls, estimator: Any, molecule: Any, *, ax: Any = None, **conditions: Any) -> Self:
        """Split what a fitted ColumnDensityRegressor predicts for SMILES, under conditions such as `environment`.

        It may stand at the end of a Pipeline, or inside a search or an explainer.
        """
        if not hasattr(last := final_step(estimator)[0], "contributions"):
            raise ValueError(
                f"Only ColumnDensityRegressor splits a prediction into contributions, and {type(last).__name__} "
                "does not. Explain it with ExmolExplainer and CounterfactualDisplay."
            )
        model, query = final_step(estimator, query_table(estimator, [molecule], conditions))
        return cls(model.contributions(query).iloc[0]).plot(ax)

    @classmethod
    def from_predictions(cls, contributions: pd.Series, *, ax: Any = None) -> Self:
        """Draw contributions that you have."""
        return cls(contributions).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw a bar for each step that is not nil, top down."""
        level, steps = self.contributions["level"], self.contributions.drop("level")
        steps = steps[steps.abs() >= 0.005]
        total, rows = self.contributions.sum(), -1 - np.arange(len(steps))
        ax = self._axes(ax, (5.6, 1.5 + 0.35 * len(steps)))
        starts = level + steps.cumsum() - steps
        bars = ax.barh(rows, steps, 0.6, starts, color=np.where(steps > 0, COLOURS[0], COLOURS[1]), label="")
        ax.bar_label(bars, [f"{step:+.2f}" for step in steps], padding=3, fontsize="small")
        ax.plot([level, total], [0, -1 - len(steps)], "o", color="black")
        ax.axvline(level, color=GREY, lw=0.8, zorder=0)
        names = [f"the source's level, {level:.2f}", *(_WORDS.get(name, name) for name in steps.index)]
        ax.set_yticks([0, *rows, -1 - len(steps)], [*names, f"prediction, {total:.2f}"])
        ax.use_sticky_edges = False
        ax.margins(x=0.2)
        ax.set_xlabel(LOG_N)
        return self
