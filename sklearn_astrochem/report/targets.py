"""The plan as a report shows it: three short lists for each environment."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sklearn_astrochem.molecules import Molecules
from sklearn_astrochem.planning.observations import Proposal
from sklearn_astrochem.planning.plan import LISTS, Planner
from sklearn_astrochem.plotting import SpectrumDisplay
from sklearn_astrochem.rendering import figure_uri
from sklearn_astrochem.spectra import Observation

# The rows of one page's plan. With many environments, each gets only the most promising candidates.
_MOST_ROWS, _FEWEST_CANDIDATES = 30_000, 100
# The number of environments that have pictures, and the length of each list for those and for the others.
_ILLUSTRATED, _LONG, _SHORT = 7, 8, 3
LEAST_CHANCE = 0.005


@dataclass(frozen=True)
class Section:
    """One environment's part of the page."""

    site: int
    name: str
    note: str
    kind: str
    hours: float | None
    lists: dict[str, pd.DataFrame]
    expected: dict[str, float]
    spectra: list[tuple[str, str]]
    detected: list[str]
    is_illustrated: bool


def shortlist(planner: Planner, molecules: Molecules, proposals: dict[int, Proposal]) -> Molecules:
    """Return as many candidates as a page can hold: the best for the environment with most detections."""
    most = max(_FEWEST_CANDIDATES, _MOST_ROWS // len(proposals))
    if len(molecules) <= most:
        return molecules
    site = _by_detections(planner, proposals)[0]
    is_detected = planner.order(molecules, site, proposals[site].observation)
    detected, sought = is_detected.index[is_detected], is_detected.index[~is_detected]
    return molecules.take(np.concatenate([detected[: most // 2], sought])[:most])


def sections_of(plan: pd.DataFrame, planner: Planner, proposals: dict[int, Proposal]) -> list[Section]:
    """Split a plan by environment, the best observed first."""
    sites, places = planner.known.sites, planner.known.sites.frame()
    # A target needs a line in the band, and has to lie inside the domain of the table's chemistry.
    targets = plan[(plan["snr"] > 0) & ~plan["outside_domain"]]
    notes, sections = dict(zip(proposals, plan.attrs["notes"], strict=False)), []
    targets.attrs = {}
    for position, site in enumerate(_by_detections(planner, proposals)):
        name, is_illustrated, observation = sites.names[site], position < _ILLUSTRATED, proposals[site].observation
        own = targets[(targets[places.columns] == places.iloc[site]).all(axis=1)]
        lists = {key: _best(own[own["list"] == key], _LONG if is_illustrated else _SHORT) for key in LISTS}
        tops = [rows.iloc[0] for rows in lists.values() if len(rows) and is_illustrated]
        sections.append(
            Section(
                site=site,
                name=name,
                note=notes[site].removeprefix(f"{name}: "),
                kind=planner.survey.placement.kind(site),
                hours=observation.hours,
                lists=lists,
                expected=plan.attrs["expected"][name],
                spectra=[
                    (top["smiles"], _spectrum(planner, top, observation))
                    for top in tops
                    if np.isfinite(top["frequency"])
                ],
                detected=plan.attrs["detected"][name],
                is_illustrated=is_illustrated,
            )
        )
    return sections


def _best(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """Return the likeliest targets, or if none is within reach, half as many of those that come nearest."""
    within_reach = rows[rows["p_detect"] >= LEAST_CHANCE]
    if len(within_reach):
        return within_reach.head(count)
    shortfall = rows["column_needed"] - rows["prediction"]
    return rows.loc[shortfall[np.isfinite(shortfall)].nsmallest(count // 2).index]


def _by_detections(planner: Planner, proposals: dict[int, Proposal]) -> list[int]:
    return sorted(proposals, key=lambda site: -len(planner.known.detections(site)))


def _spectrum(planner: Planner, row: pd.Series, observation: Observation) -> str:
    lines = observation.lines(observation.lines_of(row["smiles"], planner.sources), row["prediction"])
    return figure_uri(lambda figure: SpectrumDisplay(lines, observation).plot(figure.add_subplot()), (4.6, 2.4))
