"""An empirical correction of calculated rotational constants, by the kinds of bond that a molecule has."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem

from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules import Species

PATH = Path(__file__).with_name("bond_corrections.json")
# Cauchy weights halve at 2.385σ, given here in median absolute errors. They converge in a few rounds.
_OUTLIER, _REWEIGHTINGS = 3.5, 6


def bond_shares(species: Species) -> Counter[str]:
    """Return each kind of bond's share in the moment of inertia, taken as the product of the masses on its two sides.

    Each bond counts as any bond, as its pair of elements, and as that pair with their numbers of neighbours.
    """
    graph = Chem.AddHs(species.family.graph())
    atoms = [graph.GetAtomWithIdx(index) for index in range(graph.GetNumAtoms())]
    masses, steps = np.array([atom.GetMass() for atom in atoms]), Chem.GetDistanceMatrix(graph)
    firsts, seconds = np.nonzero(np.triu(steps == 1))
    weights = ((steps[firsts] < steps[seconds]) @ masses) * ((steps[firsts] > steps[seconds]) @ masses)
    shares: Counter[str] = Counter()
    for first, second, share in zip(firsts, seconds, weights / weights.sum(), strict=True):
        ends = sorted((atoms[end].GetSymbol(), atoms[end].GetDegree()) for end in (first, second))
        elements, valences = "-".join(element for element, _ in ends), "-".join(f"{one}{n}" for one, n in ends)
        shares.update(dict.fromkeys(["any", elements, valences], share))
    return shares


def log_correction(species: Species, slopes: Mapping[str, float] | None = None) -> float:
    """Return the logarithm of the factor that takes a calculated constant to the measured one."""
    slopes = _shipped() if slopes is None else slopes
    return sum(share * slopes.get(kind, 0) for kind, share in bond_shares(species).items())


def fit_correction(species: Sequence[Species], log_ratios: Array) -> dict[str, float]:
    """Fit the slopes to some measured over calculated B + C, by a ridge regression that outliers hardly move."""
    from sklearn.linear_model import RidgeCV

    shares, weights = pd.DataFrame(map(bond_shares, species)).fillna(0), np.ones(len(species))
    for _ in range(_REWEIGHTINGS):
        ridge = RidgeCV(np.geomspace(1e-3, 10, 13), fit_intercept=False)
        ridge.fit(shares, log_ratios, sample_weight=weights)
        misses = log_ratios - ridge.predict(shares)
        weights = 1 / (1 + (misses / (_OUTLIER * np.median(np.abs(misses)))) ** 2)
    return {kind: round(slope, 5) for kind, slope in sorted(zip(shares, ridge.coef_.tolist(), strict=True))}


@cache
def _shipped() -> dict[str, float]:
    return json.loads(PATH.read_bytes())
