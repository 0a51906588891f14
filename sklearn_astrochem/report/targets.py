"""The plan as a report shows it: three short lists for each environment, and all of it as data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem.molecules import Molecules
from sklearn_astrochem.planning.plan import Planner
from sklearn_astrochem.plotting import SpectrumDisplay
from sklearn_astrochem.rendering import figure_uri
from sklearn_astrochem.spectra import Observation

# The rows of one page's plan. With many environments, each gets only the most promising candidates.
_MOST_ROWS, _FEWEST_CANDIDATES = 30_000, 100
# So many environments, those with most detections, have pictures; each of their lists is longer than the others'.
_ILLUSTRATED, _LONG, _SHORT = 7, 8, 3
_LEAST_CHANCE = 0.005


@dataclass(frozen=True)
class Section:
    """One environment's part of the page."""

    site: int
    name: str
    note: str
    lists: dict[str, pd.DataFrame]
    spectra: list[tuple[str, str]]
    detected: list[str]
    is_illustrated: bool


def shortlist(planner: Planner, molecules: Molecules, observations: dict[int, Any]) -> Molecules:
    """Return as many candidates as a page can hold: the best for the environment with most detections."""
    most = max(_FEWEST_CANDIDATES, _MOST_ROWS // len(observations))
    if len(molecules) <= most:
        return molecules
    site = _by_detections(planner, observations)[0]
    is_detected = planner.order(molecules, site, observations[site][0])
    detected, sought = is_detected.index[is_detected], is_detected.index[~is_detected]
    return molecules.take(np.concatenate([detected[: most // 2], sought])[:most])


def sections_of(plan: pd.DataFrame, planner: Planner, observations: dict[int, Any]) -> list[Section]:
    """Split a plan by environment, the best observed first."""
    sites, places = planner.known.sites, planner.known.sites.frame()
    # A target needs a line, and a prediction that the table can speak for.
    targets = plan[(plan["p_detect"] >= _LEAST_CHANCE) & (plan["snr"] > 0) & ~plan["outside_domain"]]
    notes, sections = dict(zip(observations, plan.attrs["notes"], strict=False)), []
    targets.attrs = {}
    for position, site in enumerate(_by_detections(planner, observations)):
        name, is_illustrated = sites.names[site], position < _ILLUSTRATED
        own = targets[(targets[places.columns] == places.iloc[site]).all(axis=1)]
        is_known, has_spectrum = own["known_in_space"], own["has_laboratory_spectrum"]
        chosen = {"known": is_known, "new": ~is_known & has_spectrum, "unmeasured": ~is_known & ~has_spectrum}
        lists = {key: own[rows].head(_LONG if is_illustrated else _SHORT) for key, rows in chosen.items()}
        tops = [rows.iloc[0] for rows in lists.values() if len(rows) and is_illustrated]
        spectra = [(top["smiles"], _spectrum(planner, top, observations[site][0])) for top in tops]
        note = notes[site].removeprefix(f"{name}: ")
        sections.append(Section(site, name, note, lists, spectra, plan.attrs["detected"][name], is_illustrated))
    return sections


def as_data(plan: pd.DataFrame) -> dict[str, Any]:
    """Return the columns and rows for the page's script, with numbers kept to what they are good for."""
    table = plan.replace([np.inf, -np.inf], np.nan)
    for name in table.select_dtypes(float):
        digits = 9 if name == "frequency" else 4
        table[name] = [float(f"{value:.{digits}g}") for value in table[name]]
    return {"columns": list(table), "rows": table.astype(object).where(table.notna(), None).to_numpy().tolist()}


def _by_detections(planner: Planner, observations: dict[int, Any]) -> list[int]:
    return sorted(observations, key=lambda site: -len(planner.known.detections(site)))


def _spectrum(planner: Planner, row: pd.Series, observation: Observation) -> str:
    display = SpectrumDisplay(
        observation.lines(observation.lines_of(row["smiles"], planner.sources), row["prediction"]), observation
    )
    return figure_uri(lambda figure: display.plot(figure.add_subplot()), (4.6, 2.4))
