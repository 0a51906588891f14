"""Predictions for candidates: a ranked list, and a family of isomers."""

from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_astrochem.catalogue.names import caption
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.planning import rank_candidates
from sklearn_astrochem.plotting.style import COLOURS, LOG_N, Display, legend


def _names(ranking: pd.DataFrame) -> list[str]:
    """Name each row by its label and name, with its SMILES where isomers would share a name."""
    rows = pd.DataFrame(
        {"species": read_molecules(ranking["smiles"]).per_row(), "smiles": ranking["smiles"].to_numpy()}
    )
    rows["name"] = rows["species"].map(caption)
    shared = rows.groupby("name")["species"].transform("nunique") > 1
    return rows["name"].where(~shared, rows["name"] + "  " + rows["smiles"]).tolist()


def _places(ranking: pd.DataFrame) -> list[str]:
    return [" / ".join(filter(None, row)) for row in ranking.filter(["source", "environment"]).to_numpy().tolist()]


def _draw_rows(ax: Any, ranking: pd.DataFrame, names: list[str]) -> None:
    """Draw a point a row, top down, with thick 1σ and thin 2σ bars."""
    mean, std, height = ranking["prediction"].to_numpy(), ranking["std"].to_numpy(), -np.arange(len(ranking))
    kinds = {
        "detected": (ranking["detected"], COLOURS[2], "s"),
        "undetected": (~ranking["detected"] & ~ranking["outside_domain"], COLOURS[0], "o"),
        "outside the domain": (ranking["outside_domain"], COLOURS[1], "X"),
    }
    entries = []
    for label, (chosen, colour, marker) in kinds.items():
        if (rows := chosen.to_numpy(bool)).any():
            for n_sigma, width in [(2, 0.8), (1, 2.6)]:
                ax.hlines(height[rows], (mean - n_sigma * std)[rows], (mean + n_sigma * std)[rows], colour, lw=width)
            entries.append((ax.plot(mean[rows], height[rows], marker, color=colour, mec="white", ms=8)[0], label))
    ax.set_yticks(height, names, parse_math=False)
    ax.set(xlabel=f"Predicted {LOG_N}, with 1σ and 2σ", ylim=(-len(ranking) + 0.3, 0.7))
    ax.grid(axis="x", color="0.92")
    if len(entries) > 1:
        legend(ax, entries, loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4, ncols=3, frameon=False)


class RankingDisplay(Display):
    """The most abundant candidates, with their intervals.

    Parameters
    ----------
    ranking : DataFrame
        As from `rank_candidates`.

    Examples
    --------
    >>> from sklearn_astrochem import ColumnDensityRegressor
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> model = ColumnDensityRegressor().fit(*load_tmc1(return_X_y=True))
    >>> display = RankingDisplay.from_estimator(model, ["C#CC#N", "N#CC#[NH+]"])
    >>> display.ax_.get_yticklabels()[0].get_text()
    'HC₃N (cyanoacetylene)'
    """

    def __init__(self, ranking: pd.DataFrame) -> None:
        self.ranking = ranking

    @classmethod
    def from_estimator(cls, estimator: Any, molecules: Any, *, top: int = 20, ax: Any = None, **options: Any) -> Self:
        """Rank molecules with a fitted model; `options` go to `rank_candidates`."""
        return cls.from_predictions(rank_candidates(estimator, molecules, **options), top=top, ax=ax)

    @classmethod
    def from_predictions(cls, ranking: pd.DataFrame, *, top: int = 20, ax: Any = None) -> Self:
        """Plot the `top` rows of a ranking."""
        return cls(ranking.dropna(subset="prediction").nlargest(top, "prediction")).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the list."""
        ax, names, places = (
            self._axes(ax, (6, 1.4 + 0.27 * len(self.ranking))),
            _names(self.ranking),
            _places(self.ranking),
        )
        if len(set(places)) > 1:
            names = [f"{name}, {place}" for name, place in zip(names, places, strict=True)]
        else:
            ax.set_title("".join(places[:1]), fontsize="medium", parse_math=False)
        _draw_rows(ax, self.ranking, names)
        return self


class IsomerDisplay(Display):
    """Isomers in one environment, against their relative energies if you have them.

    Parameters
    ----------
    ranking : DataFrame
        As from `rank_candidates`, for one environment.
    energies : array-like, optional
        One for each molecule, in the order that they were given to `rank_candidates`.
    energy_unit : str, default="kJ/mol"
        For the axis.

    Examples
    --------
    >>> from sklearn_astrochem import ColumnDensityRegressor
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> model = ColumnDensityRegressor().fit(*load_tmc1(return_X_y=True))
    >>> IsomerDisplay.from_estimator(model, ["CC=O", "C=CO"], energies=[0, 45]).ax_.get_xlabel()
    'Relative energy (kJ/mol)'
    """

    def __init__(self, ranking: pd.DataFrame, energies: Any = None, energy_unit: str = "kJ/mol") -> None:
        self.ranking = ranking
        self.energies = energies
        self.energy_unit = energy_unit

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        molecules: Any,
        *,
        energies: Any = None,
        energy_unit: str = "kJ/mol",
        ax: Any = None,
        **options: Any,
    ) -> Self:
        """Predict the isomers with a fitted model; `options`, such as ``environment``, go to `rank_candidates`."""
        return cls(rank_candidates(estimator, molecules, **options), energies, energy_unit).plot(ax)

    @classmethod
    def from_predictions(
        cls, ranking: pd.DataFrame, *, energies: Any = None, energy_unit: str = "kJ/mol", ax: Any = None
    ) -> Self:
        """Plot a ranking of isomers."""
        return cls(ranking, energies, energy_unit).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the family."""
        places = list(dict.fromkeys(_places(self.ranking)))
        if len(places) > 1:
            raise ValueError(f"Isomers are compared in one environment; choose one of {places}.")
        if self.energies is None:
            ax = self._axes(ax, (5.5, 1.6 + 0.35 * len(self.ranking)))
            _draw_rows(ax, self.ranking, _names(self.ranking))
        else:
            ranking, energies = self.ranking.sort_index(), np.asarray(self.energies, float)
            if energies.shape != (len(ranking),):
                raise ValueError(f"Expected one energy for each of the {len(ranking)} molecules, not {energies.size}.")
            ax, relative = self._axes(ax, (5.5, 4)), energies - np.nanmin(energies)
            ax.errorbar(relative, ranking["prediction"], ranking["std"], fmt="o", color=COLOURS[0], capsize=3)
            for name, *point in zip(_names(ranking), relative, ranking["prediction"], strict=True):
                ax.annotate(name, point, (6, 4), textcoords="offset points", parse_math=False)
            ax.set_xlabel(f"Relative energy ({self.energy_unit})", parse_math=False)
            ax.set(ylabel=f"Predicted {LOG_N}, with 1σ", xlim=np.array([-0.06, 1.25]) * (np.nanmax(relative) or 1))
        ax.set_title("".join(places), fontsize="medium", parse_math=False)
        return self
