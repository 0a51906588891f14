"""Assemble the report."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from sklearn_astrochem import __version__
from sklearn_astrochem.datasets import check_inventory
from sklearn_astrochem.explain import ExmolExplainer, Explanation
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.planning.plan import LISTS, Planner
from sklearn_astrochem.plotting import ChemicalSpaceDisplay, CoverageDisplay, PredictionDisplay
from sklearn_astrochem.properties.lookup import supplied_among
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.rendering import figure_uri, render
from sklearn_astrochem.report.sample import LEAST_SOURCES, SampleSection
from sklearn_astrochem.report.table import as_data
from sklearn_astrochem.report.targets import LEAST_CHANCE, Section, sections_of, shortlist
from sklearn_astrochem.report.track_record import load_track_record
from sklearn_astrochem.report.verdict import LEAST_FAMILIES, Trial, run_trial
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.table.inventory import PER_COMPONENT, Inventory

_MAPPED = 600
_MOST_COLOURS = 8


def make_report(
    dataset: Any,
    candidates: Any = None,
    *,
    title: str = "Inventory",
    observation: Observation | Mapping[str, Any] | None = None,
    environment: str | Sequence[str] | None = None,
    source: str | Sequence[str] | None = None,
    catalogs: str | os.PathLike[str] | None = None,
    supplied: Any = None,
    catalogue: pd.DataFrame | None = None,
    ratio_to: str | None = None,
    atlas_sources: str | Sequence[str] = (),
    progress: bool = False,
) -> str:
    """Return a self-contained HTML page with a search plan, a test of the forecasts, and checks of the table.

    For a sample of three sources or more, it leads with the filled table and its ratios. It then plans for the
    three richest sources, unless you choose some.

    Parameters
    ----------
    dataset : Bunch
        As from `read_inventory` or a loader.
    candidates : list, array, Series or DataFrame, optional
        By default those of `plan_search`.
    title : str, default="Inventory"
        The page's heading.
    observation, environment, source, catalogs, supplied, catalogue : optional
        As for `plan_search`.
    ratio_to : str, optional
        The reference of a sample's ratios, as for `Sample.ratios`.
    atlas_sources : str or list of str, optional
        Published sources to set beside a sample.
    progress : bool, default=False
        Whether to show a progress bar.

    Examples
    --------
    >>> from sklearn_astrochem.datasets import make_inventory
    >>> "Search plan" in make_report(make_inventory(8, random_state=0), ["CCO", "NCC(=O)O"])
    True
    """
    X, y = dataset.data, dataset.target
    with tqdm(total=4, desc="Writing the report", disable=not progress, leave=False) as bar:
        explainer = ExmolExplainer().fit(X, y)
        model, inventory = explainer.estimator_, explainer.inventory_
        supplied = supplied_among(candidates) if supplied is None else supplied
        planner = Planner(model, catalogs=catalogs, supplied=supplied, catalogue=catalogue)
        readable, unread = _read(candidates)
        molecules = planner.candidates(readable)
        sample, is_chosen = None, source is not None or environment is not None
        if len(inventory.sites.sources) >= LEAST_SOURCES or ratio_to or atlas_sources:
            sample = SampleSection.of(model, X, y, ratio_to, atlas_sources)
        if sample and len(inventory.sites.sources) > LEAST_SOURCES and not is_chosen:
            source = sample.best_sources()
        observations = planner.proposals(observation, source, environment, molecules)
        bar.update()
        planned = shortlist(planner, molecules, observations)
        plan = planner.plan(planned, observations)
        sections = sections_of(plan, planner, observations)
        bar.update()
        trial = run_trial(ColumnDensityRegressor(), X, y, inventory, list(observations))
        bar.update()
        return render(
            "report.html",
            title=title,
            version=__version__,
            dataset=dataset,
            inventory=inventory,
            findings=dataset.findings if "findings" in dataset else check_inventory(dataset),
            per_component=PER_COMPONENT,
            sample=sample,
            richest=None if is_chosen else source,
            verdicts=trial.verdicts,
            least_families=LEAST_FAMILIES,
            track_record=load_track_record(),
            headings=LISTS,
            least_chance=LEAST_CHANCE,
            sections=sections,
            counts={"candidates": len(molecules), "planned": len(planned)},
            is_proposed=candidates is None,
            unread=unread,
            unused_files=planner.sources.unused_files(planned.species),
            data=as_data(plan, planner, list(observations)),
            explanations=_explanations(explainer, sections[0]),
            kinds=model.kinds_,
            outliers=model.residuals_[model.residuals_["z"].abs() > 2].head(10),
            isotopes=_isotope_ratios(model, list(observations)),
            figures=_trial_figures(trial, inventory) | _map(plan, inventory),
        )


def _read(candidates: Any) -> tuple[list[str] | None, list[tuple[Any, Any, str]]]:
    """Return the SMILES of the readable candidates, and the row, text and problem of each of the others."""
    if candidates is None:
        return None, []
    molecules = read_molecules(candidates, errors="nan")
    values = molecules.values
    unread = [(values.index[row], values.iloc[row], cause) for row, cause in molecules.problems.items()]
    return molecules.smiles(), [(row, getattr(value, "text", value), cause) for row, value, cause in unread]


def _isotope_ratios(model: ColumnDensityRegressor, sites: list[int]) -> pd.DataFrame:
    ratios = model.isotope_ratios_
    return (
        ratios[ratios["source"].isin([model.sites_.pairs[site][0] for site in sites])] if "source" in ratios else ratios
    )


def _explanations(explainer: ExmolExplainer, section: Section) -> list[Explanation]:
    tops = [rows.iloc[0] for rows in section.lists.values() if len(rows)]
    return [
        explainer.explain(top["smiles"], top.get("environment"), notation="smiles", source=top.get("source"))
        for top in tops
    ]


def _trial_figures(trial: Trial, inventory: Inventory) -> dict[str, str]:
    tested = np.isfinite(trial.mean) & inventory.is_measured
    if not tested.any():
        return {}
    values = inventory.values[tested], trial.mean[tested], trial.std[tested]
    places = np.array([name[:30] for name in inventory.sites.names])[inventory.site[tested]]
    display = PredictionDisplay(*values, environments=places if len(set(places)) <= _MOST_COLOURS else None)

    def draw_coverage(figure: Any) -> None:
        CoverageDisplay.from_predictions(*values, ax=figure.add_subplot())

    return {
        "Held-out predictions against the measurements": figure_uri(
            lambda figure: display.plot(figure.add_subplot()), (4.6, 4.6)
        ),
        "The calibration of the error bars": figure_uri(draw_coverage, (4.6, 4.6)),
    }


def _map(plan: pd.DataFrame, inventory: Inventory) -> dict[str, str]:
    best = plan.drop_duplicates("smiles").head(_MAPPED)
    detected = [inventory.smiles[row] for row in inventory.detections().values()]

    def draw(figure: Any) -> None:
        ChemicalSpaceDisplay.from_predictions(detected, best["smiles"], best["prediction"], ax=figure.add_subplot())

    return {"A map of the detected species and the best candidates": figure_uri(draw, (5.4, 4.6))} if len(best) else {}
