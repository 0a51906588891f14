"""The numbers in a report: held-out accuracy, and the target list."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array
from sklearn_astrochem.metrics import scores_by_environment
from sklearn_astrochem.model_selection import MoleculeKFold, held_out_predictions, molecule_groups
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.spectra.properties import records_for
from sklearn_astrochem.spectra.record import total_dipole
from sklearn_astrochem.table.limits import DETECTION, limits_in
from sklearn_astrochem.table.sightings import Sightings

MIN_GROUPS = 5
# A model has skill if its error is under this share of that from predicting the mean, beyond chance.
_SKILL = 0.9
_LEAST_DIPOLE = 0.1  # debye
HEADLINE, ASIDE = 20, 5


@dataclass(frozen=True)
class Trial:
    """Predictions for held-out species or families, with their conditions hidden."""

    by: str
    rows: NDArray[np.intp]
    mean: Array
    std: Array
    scores: pd.DataFrame
    has_skill: bool


def run_trial(model: Any, X: pd.DataFrame, y: pd.Series, inventory: Sightings, by: str) -> Trial | None:
    """Cross-validate the model beside predicting each environment's mean, or return None if the table is too small."""
    detected = limits_in(X) == DETECTION
    groups = molecule_groups(X, by)
    # An environment with a single group could not be learned while that group is held out.
    rows = np.flatnonzero(pd.Series(groups).where(detected).groupby(inventory.site).transform("nunique") >= MIN_GROUPS)
    if not len(rows):
        return None
    X, y, site, detected, groups = X.iloc[rows], y.to_numpy()[rows], inventory.site[rows], detected[rows], groups[rows]
    splits = _splits(X, by, site, detected)
    if splits is None:
        return None
    mean, std = held_out_predictions(model, X, y, cv=splits, hide_conditions=True)
    plain = np.empty(len(y))
    for train, test in splits:
        known = train[detected[train]]
        plain[test] = pd.Series(y[known]).groupby(site[known]).mean()[site[test]]
    scores = scores_by_environment(X, y, mean, std).assign(plain=scores_by_environment(X, y, plain)["mse"].to_numpy())
    gains = pd.Series((plain - y) ** 2 - (mean - y) ** 2)[detected].groupby(groups[detected]).sum()
    has_skill = scores["mse"].iloc[-1] < _SKILL * scores["plain"].iloc[-1] and gains.mean() > gains.sem()
    return Trial(by, rows, mean, std, scores, bool(has_skill))


def _splits(X: pd.DataFrame, by: str, site: NDArray[np.intp], detected: NDArray[np.bool_]) -> list[Any] | None:
    """Return the first shuffle in which every fold trains on a detection from every environment."""
    for seed in range(20):
        splits = list(MoleculeKFold(MIN_GROUPS, by, shuffle=True, random_state=seed).split(X))
        if all(set(site[train[detected[train]]]) == set(site) for train, _ in splits):
            return splits
    return None


def sort_candidates(ranking: pd.DataFrame, inventory: Sightings) -> dict[str, Any]:
    """Put each candidate, in its best environment, on one list; only the top of each list is kept."""
    scored = ranking.dropna(subset="prediction")
    molecules = read_molecules(scored["smiles"])
    best = scored.iloc[np.unique(molecules.codes, return_index=True)[1]]
    detected = inventory.detections()
    families = {one.family for one in detected}
    lists: dict[str, list[int]] = {name: [] for name in ("headline", "nonpolar", "outside", "relatives", "detected")}
    for position, (species, is_outside) in enumerate(zip(molecules.species, best["outside_domain"], strict=True)):
        if species.family in families:
            lists["detected" if species in detected else "relatives"].append(position)
        elif is_outside:
            lists["outside"].append(position)
        elif len(lists["headline"]) < HEADLINE:
            lists["nonpolar" if total_dipole(records_for([species]))[0] < _LEAST_DIPOLE else "headline"].append(
                position
            )
    tops = {name: best.iloc[rows[: HEADLINE if name == "headline" else ASIDE]] for name, rows in lists.items()}
    return {**tops, "all": best, "counts": {name: len(rows) for name, rows in lists.items()}}
