"""The part of a report that is about a sample of sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from sklearn_astrochem.plotting import RatioDisplay, SampleDisplay
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.rendering import figure_uri
from sklearn_astrochem.samples import Sample, fill_gaps
from sklearn_astrochem.samples.filling import most_measured
from sklearn_astrochem.samples.sample import with_reference
from sklearn_astrochem.table.inventory import Inventory

# A table with at least this many sources is reported as a sample.
LEAST_SOURCES = 3
_BEST_SOURCES, _MOST_MOLECULES = 3, 40
# The number of folds, the number of tested measurements after which no further fold is fitted, and the fewest for a
# verdict.
_FOLDS, _ENOUGH_TESTED, _LEAST_TESTED = 5, 500, 10
_BASELINE_SWEEPS = 20


class GapTest(NamedTuple):
    """How well hidden measurements were filled in. Errors are root mean squares, in dex."""

    n_tested: int
    error: float
    plain_error: float
    within_1_sigma: float


@dataclass(frozen=True)
class SampleSection:
    """What the page shows of a sample."""

    sample: Sample
    n_molecules: int
    reference: str
    typical: pd.DataFrame
    figures: dict[str, str]
    test: GapTest | None

    @classmethod
    def of(
        cls, model: ColumnDensityRegressor, X: Any, y: Any, ratio_to: str | None, atlas_sources: Sequence[str]
    ) -> SampleSection:
        """Fill the gaps for the most often measured molecules, draw them, and test the filling."""
        molecules = most_measured(model.inventory_)
        sample = fill_gaps(
            model, with_reference(molecules[:_MOST_MOLECULES], ratio_to, model.inventory_), atlas_sources=atlas_sources
        )
        reference = sample.label_of(ratio_to)
        displays: dict[str, Any] = {"Sources by molecules": SampleDisplay(sample)}
        if len(molecules) > 1:
            displays[f"Ratios to {reference}, with the typical ones as lines"] = RatioDisplay(sample, reference)
        figures = {caption: _drawn(display) for caption, display in displays.items()}
        return cls(
            sample, len(molecules), reference, sample.typical_ratios(reference), figures, _test_gaps(model, X, y)
        )

    def best_sources(self) -> list[str]:
        """Name the few sources with the largest columns, where an undetected molecule is likeliest to be seen."""
        sites, places = self.sample.model.sites_, self.sample.places
        ranked = places.assign(source=sites.frame()["source"].to_numpy(), is_seen=places["n_measured"] > 0)
        ranked = ranked.sort_values(["is_seen", "level"], ascending=False, kind="stable")
        return ranked["source"].unique()[:_BEST_SOURCES].tolist()


def _drawn(display: SampleDisplay | RatioDisplay) -> str:
    return figure_uri(lambda figure: display.plot(figure.add_subplot()), display.size)


def _test_gaps(model: ColumnDensityRegressor, X: pd.DataFrame, y: pd.Series) -> GapTest | None:
    """Hide measured cells whose source and molecule both keep another measurement, and predict them."""
    known, outcomes = model.inventory_, np.empty((0, 3))
    cell = pd.factorize(known.site * len(known.species) + known.codes)[0]
    fold = np.random.default_rng(0).permutation(cell.max() + 1)[cell] % _FOLDS
    for number in range(_FOLDS):
        kept = known.is_measured & (fold != number)
        hidden = (fold == number) & np.isin(known.site, known.site[kept]) & np.isin(known.codes, known.codes[kept])
        if (tested := hidden & known.is_measured).any() and len(outcomes) < _ENOUGH_TESTED:
            query = X[tested].filter(["smiles", "selfies", "source", "environment"])
            mean, std = clone(model).fit(X[~hidden], y[~hidden]).predict(query, return_std=True)
            plain = _plain_filling(known, known.is_measured & ~hidden)[tested]
            outcomes = np.vstack(
                [outcomes, np.column_stack([mean - known.values[tested], plain - known.values[tested], std])]
            )
    if len(outcomes) < _LEAST_TESTED:
        return None
    ours, plain, std = outcomes.T
    return GapTest(len(ours), np.sqrt(np.mean(ours**2)), np.sqrt(np.mean(plain**2)), float(np.mean(np.abs(ours) < std)))


def _plain_filling(known: Inventory, rows: Any) -> Any:
    """Predict every row as its molecule's mean plus its site's offset, both fitted to some rows by least squares."""
    values, offsets = pd.Series(known.values).where(rows), 0.0
    for _ in range(_BASELINE_SWEEPS):
        means = (values - offsets).groupby(known.codes).transform("mean")
        offsets = (values - means).groupby(known.site).transform("mean")
    return (means + offsets).to_numpy()
