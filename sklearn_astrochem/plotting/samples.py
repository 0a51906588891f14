"""A sample of sources: its table as a heat map, and its ratios source by source."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_astrochem.catalogue.names import typeset
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.plotting.style import GREY, LOG_N, Display, legend, series_style
from sklearn_astrochem.samples import Sample, fill_gaps
from sklearn_astrochem.samples.status import LOWER_LIMIT, MEASURED, PREDICTED, UPPER_LIMIT

# With more places than this, only some are named.
_MOST_NAMED = 60
_MOST_SERIES, _LONGEST_NAME = 4, 28
_MARKS = {UPPER_LIMIT: "v", LOWER_LIMIT: "^", PREDICTED: "o"}
_ARROW = 0.25  # dex


class SampleDisplay(Display):
    """A heat map of sources by molecules, the richest source first, with limits and predictions marked.

    Parameters
    ----------
    sample : Sample
        From `fill_gaps`. A limit has the colour of the limit itself.

    Examples
    --------
    >>> from sklearn_astrochem import ColumnDensityRegressor
    >>> X = pd.DataFrame({"source": list("AAB"), "smiles": ["CO", "CC#N", "CO"]})
    >>> model = ColumnDensityRegressor().fit(X, [17.0, 15.0, 18.0])
    >>> display = SampleDisplay.from_estimator(model, atlas_sources="IRAS 16293 B")
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['B', 'A', 'IRAS 16293-2422 B (atlas)']
    """

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    @classmethod
    def from_estimator(
        cls, estimator: Any, molecules: Any = None, *, atlas_sources: str | Sequence[str] = (), ax: Any = None
    ) -> Self:
        """Fill the gaps of a fitted ColumnDensityRegressor's table, as `fill_gaps` does, and draw it."""
        return cls(fill_gaps(estimator, molecules, atlas_sources=atlas_sources)).plot(ax)

    @classmethod
    def from_predictions(cls, sample: Sample, *, ax: Any = None) -> Self:
        """Draw a sample that you have."""
        return cls(sample).plot(ax)

    @property
    def size(self) -> tuple[float, float]:
        """The width and height in inches that the table needs."""
        rows, columns = self.sample.status.shape
        return min(3.6 + 0.36 * columns, 24), 2.2 + 0.19 * min(rows, _MOST_NAMED)

    def plot(self, ax: Any = None) -> Self:
        """Draw the cells, their marks and a colour bar."""
        places, ax = _by_level(self.sample), self._axes(ax, self.size)
        status, shown = self.sample.status.loc[places], self.sample.limits.fillna(self.sample.values).loc[places]
        image = ax.imshow(shown.to_numpy(float), aspect="auto", interpolation="nearest")
        ax.figure.colorbar(image, ax=ax, label=LOG_N)
        area, entries = 22 * min(1, _MOST_NAMED / len(places)) ** 2, []
        for name, marker in _MARKS.items():
            if (status == name).any(axis=None):
                row, column = np.nonzero(status == name)
                marks = ax.scatter(column, row, area, "white", marker=marker, edgecolors="black", linewidths=area / 40)
                entries.append((marks, name))
        if entries:
            scale = np.sqrt(22 / area)
            legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, markerscale=scale)
        if len(places) > len(self.sample.places):
            ax.axhline(len(self.sample.places) - 0.5, color="white", lw=3)
        ax.set_xticks(range(status.shape[1]), _typeset(self.sample)[status.columns], rotation=90)
        _name_places(ax.yaxis, places, len(self.sample.places))
        return self


class RatioDisplay(Display):
    """Ratios to a reference, source by source: arrows are limits, open marks predictions, and lines the typical ratios.

    Parameters
    ----------
    sample : Sample
        From `fill_gaps`.
    reference : str, optional
        As for `Sample.ratios`.
    labels : list of str, optional
        The columns of the sample to draw. By default the first four beside the reference.

    Examples
    --------
    >>> from sklearn_astrochem import ColumnDensityRegressor
    >>> X = pd.DataFrame({"source": list("AAB"), "smiles": ["CO", "CC#N", "CO"]})
    >>> RatioDisplay.from_estimator(ColumnDensityRegressor().fit(X, [17.0, 15.0, 18.0])).ax_.get_ylabel()
    'log₁₀ of the ratio to CH₃OH'
    """

    def __init__(self, sample: Sample, reference: str | None = None, labels: Sequence[str] | None = None) -> None:
        self.sample, self.reference, self.labels = sample, reference, labels

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        reference: str | None = None,
        labels: Sequence[str] | None = None,
        *,
        atlas_sources: str | Sequence[str] = (),
        ax: Any = None,
    ) -> Self:
        """Fill the gaps of a fitted ColumnDensityRegressor's table, and draw its ratios."""
        return cls(fill_gaps(estimator, atlas_sources=atlas_sources), reference, labels).plot(ax)

    @classmethod
    def from_predictions(
        cls, sample: Sample, reference: str | None = None, labels: Sequence[str] | None = None, *, ax: Any = None
    ) -> Self:
        """Draw the ratios of a sample that you have."""
        return cls(sample, reference, labels).plot(ax)

    @property
    def size(self) -> tuple[float, float]:
        """The width and height in inches that the sources need."""
        return max(6, 2 + 0.2 * min(len(self.sample.status), _MOST_NAMED)), 5

    def plot(self, ax: Any = None) -> Self:
        """Draw a series for each molecule, with the richest source first."""
        sample, names = self.sample, _typeset(self.sample)
        reference = sample.label_of(self.reference)
        others = names.index.drop(reference)[:_MOST_SERIES] if self.labels is None else np.atleast_1d(self.labels)
        labels = [label for label in map(sample.label_of, others) if label != reference]
        if not labels:
            raise ValueError(f"A ratio to {reference} needs another molecule.")
        sample = sample.only([reference, *labels])
        ratios, typical = sample.ratios(reference), sample.typical_ratios(reference)
        places, ax, entries = _by_level(sample), self._axes(ax, self.size), []
        size = 5 * min(1, _MOST_NAMED / len(places)) ** 0.4
        for number, label in enumerate(labels):
            own, style = ratios[ratios["label"] == label], series_style(number)
            x = places.get_indexer(own["place"]) + 0.6 * ((number + 0.5) / len(labels) - 0.5)
            for status, rows in own.assign(x=x).groupby("status"):
                _draw_ratios(ax, rows, status, {"ls": "", "ms": size, "lw": size / 5, **style})
            if typical.loc[label, "status"] == MEASURED:
                ax.hlines(
                    typical.loc[label, "median"], -0.5, len(sample.places) - 0.5, style["color"], lw=0.8, zorder=0
                )
            entries.append((ax.plot([], [], ls="", **style)[0], names[label]))
        if (ratios["status"] == PREDICTED).any():
            entries.append((ax.plot([], [], "o", color=GREY, mfc="white")[0], PREDICTED))
        if (typical["status"] == MEASURED).any():
            entries.append((ax.plot([], [], color=GREY, lw=0.8)[0], "typical"))
        if len(places) > len(sample.places):
            ax.axvline(len(sample.places) - 0.5, color=GREY, lw=0.8)
        legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=6, frameon=False)
        _name_places(ax.xaxis, places, len(sample.places), rotation=90)
        ax.set_ylabel(f"log₁₀ of the ratio to {names[reference]}")
        return self


def _draw_ratios(ax: Any, rows: pd.DataFrame, status: str, style: dict[str, Any]) -> None:
    if status == MEASURED:
        ax.errorbar(rows["x"], rows["value"], rows["error"].fillna(0), **style)
    elif status == PREDICTED:
        ax.errorbar(rows["x"], rows["value"], rows["error"], **style, mfc="white", alpha=0.5)
    else:
        sides = {"uplims": status == UPPER_LIMIT, "lolims": status == LOWER_LIMIT}
        ax.errorbar(rows["x"], rows["limit"], _ARROW, **style | {"marker": "_"}, **sides, capsize=style["ms"] / 2)


def _by_level(sample: Sample) -> pd.Index:
    """Return the user's places, richest first, and then the atlas's."""
    own = sample.places["level"].sort_values(ascending=False, kind="stable").index
    return pd.Index([*own, *sample.atlas_cells["place"].unique()])


def _typeset(sample: Sample) -> pd.Series:
    smiles = sample.cells.drop_duplicates("label").set_index("label")["smiles"]
    return smiles.map(lambda one: typeset(Species.from_smiles(one)))


def _name_places(axis: Any, places: pd.Index, n_own: int, **options: Any) -> None:
    ticks = [*range(0, n_own, -(-n_own // _MOST_NAMED)), *range(n_own, len(places))]
    names = [name if len(name) <= _LONGEST_NAME else f"{name[:13]}…{name[-14:]}" for name in places[ticks]]
    axis.set_ticks(ticks, names, fontsize="small", parse_math=False, **options)
