"""Assemble the report."""

from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from sklearn_astrochem import __version__
from sklearn_astrochem.datasets import check_inventory
from sklearn_astrochem.explain import ExmolExplainer
from sklearn_astrochem.explain.neighbours import close_neighbours
from sklearn_astrochem.molecules import molecule_column
from sklearn_astrochem.molecules.spelling import to_smiles
from sklearn_astrochem.plotting import ChemicalSpaceDisplay, CoverageDisplay, PredictionDisplay, RankingDisplay
from sklearn_astrochem.regression import ColumnDensityRegressor, rank_candidates
from sklearn_astrochem.report.analysis import Trial, run_trial, sort_candidates
from sklearn_astrochem.report.html import figure_uri, render

_EXPLANATIONS = 3
_MAPPED = 1_500


def make_report(dataset: Any, candidates: Any = None, *, title: str = "Inventory", progress: bool = False) -> str:
    """Return a self-contained HTML page with checks, held-out accuracy and a target list.

    Parameters
    ----------
    dataset : Bunch
        As from `read_inventory` or a loader.
    candidates : list, array, Series or DataFrame, optional
        By default, close neighbours of the detected species.
    title : str, default="Inventory"
        The page's heading.
    progress : bool, default=False
        Whether to show a progress bar.

    Examples
    --------
    >>> from sklearn_astrochem.datasets import make_inventory
    >>> "Target list" in make_report(make_inventory(12, random_state=0), ["CCO", "NCC(=O)O"])
    True
    """
    X, y = dataset.data, dataset.target
    with tqdm(total=5, desc="Writing the report", disable=not progress, leave=False) as bar:
        explainer = ExmolExplainer().fit(X, y)
        model, inventory = explainer.estimator_, explainer.inventory_
        bar.update()
        has_isotopologues = any(one.is_isotopologue for one in inventory.species)
        runs = [
            run_trial(ColumnDensityRegressor(), X, y, inventory, by)
            for by in ["family", "species"][: 1 + has_isotopologues]
        ]
        trials = [trial for trial in runs if trial]
        bar.update()
        proposed = candidates is None
        if proposed:
            families = dict.fromkeys(one.family for one in inventory.detections())
            candidates = close_neighbours(list(families)) + [
                to_smiles(one) for one in families if one not in inventory.species
            ]
        molecules = molecule_column(candidates)[0]
        ranking = rank_candidates(model, molecules, errors="nan") if len(molecules) else None
        lists = None if ranking is None else sort_candidates(ranking, inventory)
        bar.update()
        top = [] if lists is None else lists["headline"].head(_EXPLANATIONS).to_dict("records")
        explanations = [
            explainer.explain(row["smiles"], row.get("environment"), notation="smiles", source=row.get("source"))
            for row in top
        ]
        bar.update()
        return render(
            "report.html",
            title=title,
            version=__version__,
            description=dataset.DESCR,
            inventory=inventory,
            findings=dataset.findings if "findings" in dataset else check_inventory(dataset),
            family_trial=runs[0],
            trials=trials,
            outliers=model.residuals_[model.residuals_["z"].abs() > 2].head(10),
            isotopes=model.isotope_ratios_,
            proposed=proposed,
            lists=lists,
            unread=[]
            if ranking is None
            else [(molecules.index[i], row) for i, row in ranking[ranking["problem"] != ""].iterrows()],
            explanations=explanations,
            figures=(_trial_figures(trials[0], X, y, inventory) if trials else {}) | _candidate_figures(lists, model),
        )


def _trial_figures(trial: Trial, X: pd.DataFrame, y: pd.Series, inventory: Any) -> dict[str, str]:
    values = y.to_numpy()[trial.rows], trial.mean, trial.std
    limits = X["limit"].iloc[trial.rows] if "limit" in X else None
    places = np.array(inventory.sites.names)[inventory.site[trial.rows]]
    display = PredictionDisplay(*values, environments=places, limits=limits)
    figures = {
        "accuracy": figure_uri(lambda figure: display.plot(figure.add_subplot()), (4.6, 4.6)),
        "coverage": figure_uri(
            lambda figure: CoverageDisplay.from_predictions(*values, limits=limits, ax=figure.add_subplot()), (4.6, 4.6)
        ),
    }
    return figures | (
        {"environments": figure_uri(display.plot_environments, (9, 6))} if 1 < len(set(places)) <= 12 else {}
    )


def _candidate_figures(lists: dict[str, Any] | None, model: ColumnDensityRegressor) -> dict[str, str]:
    if lists is None or lists["headline"].empty:
        return {}
    mapped = lists["all"].iloc[:: 1 + len(lists["all"]) // _MAPPED]
    detected = [model.inventory_.smiles[row] for row in model.inventory_.detections().values()]

    def draw_space(figure: Any) -> None:
        ChemicalSpaceDisplay.from_predictions(detected, mapped["smiles"], mapped["prediction"], ax=figure.add_subplot())

    return {
        "ranking": figure_uri(lambda figure: RankingDisplay(lists["headline"]).plot(figure.add_subplot()), (5, 5.2)),
        "space": figure_uri(draw_space, (5.4, 5.2)),
    }
