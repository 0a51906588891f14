"""A map of chemical space."""

from typing import Any, Self

import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from sklearn_astrochem.catalogue.names import typeset
from sklearn_astrochem.features.embedding import FamilyEmbedder, embedder_of
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.planning import rank_candidates
from sklearn_astrochem.planning.ranking import inventory_of
from sklearn_astrochem.plotting.style import GREY, LOG_N, Display, legend
from sklearn_astrochem.vicgae import VICGAETransformer

_LABELS = 14


class ChemicalSpaceDisplay(Display):
    """Detected species and candidates on the first two principal components of their embeddings.

    Parameters
    ----------
    detected, candidates : ndarray of shape (molecules, 2)
        Their positions.
    predictions : array-like, optional
        The candidates' log10 column densities, which colour them.
    names : list of str, optional
        Those of the detected species; a well-spaced few are printed.

    Examples
    --------
    >>> display = ChemicalSpaceDisplay.from_predictions(["CO", "CC#N", "C#CC#N"], ["CCO", "CCC#N"], [12.1, 11.4])
    >>> display.detected.shape, display.candidates.shape
    ((3, 2), (2, 2))
    """

    def __init__(self, detected: Any, candidates: Any, predictions: Any = None, names: list[str] | None = None) -> None:
        self.detected = detected
        self.candidates = candidates
        self.predictions = predictions
        self.names = names

    @classmethod
    def from_estimator(cls, estimator: Any, candidates: Any = None, *, ax: Any = None, **options: Any) -> Self:
        """Map a fitted model's inventory, and candidates coloured by their highest prediction.

        `options` go to `rank_candidates`.
        """
        inventory = inventory_of(estimator, options.get("inventory"))
        detected = [inventory.smiles[row] for row in inventory.detections().values()]
        if candidates is None:
            return cls.from_predictions(detected, embedder=embedder_of(estimator), ax=ax)
        best = rank_candidates(estimator, candidates, **options).dropna(subset="prediction").drop_duplicates("smiles")
        return cls.from_predictions(
            detected, best["smiles"], best["prediction"], embedder=embedder_of(estimator), ax=ax
        )

    @classmethod
    def from_predictions(
        cls, detected: Any, candidates: Any = (), predictions: Any = None, *, embedder: Any = None, ax: Any = None
    ) -> Self:
        """Map two collections of molecules with a fitted embedder, by default VICGAE."""
        embedder = VICGAETransformer().fit([]) if embedder is None else embedder
        families = list(dict.fromkeys(one.family for one in read_molecules(detected).species))
        vectors = FamilyEmbedder(embedder).vectors(families + read_molecules(candidates).per_row())
        if len(np.unique(vectors, axis=0)) < 2:
            raise ValueError("A map needs at least two different molecules.")
        # The vectors are normalised, as for the explainer's cosine similarity. Otherwise a few large molecules would
        # fill the map.
        positions = PCA(2, random_state=0).fit_transform(normalize(vectors))
        known, new = np.split(positions, [len(families)])
        return cls(known, new, predictions, [typeset(one) for one in families]).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the map."""
        ax, entries = self._axes(ax, (6.4, 4.8)), []
        if len(self.candidates):
            colour = {"color": GREY} if self.predictions is None else {"c": self.predictions, "cmap": "viridis"}
            entries.append((ax.scatter(*self.candidates.T, s=12, lw=0, alpha=0.7, **colour), "candidates"))
            if self.predictions is not None:
                self.figure_.colorbar(entries[0][0], ax=ax, label=f"Predicted {LOG_N}")
        entries.append(
            (ax.scatter(*self.detected.T, s=30, marker="D", facecolors="white", edgecolors="black", lw=1), "detected")
        )
        extent = np.ptp(np.vstack([self.detected, self.candidates]), axis=0) + 1e-9
        placed = np.empty((0, 2))
        for name, point in zip(self.names or [], self.detected, strict=False):
            if len(placed) < _LABELS and not (np.abs(placed - point) / extent < [0.25, 0.09]).all(axis=1).any():
                placed = np.vstack([placed, point])
                box = {"facecolor": "white", "alpha": 0.75, "lw": 0, "pad": 0.8}
                ax.annotate(
                    name,
                    point,
                    (0, 6),
                    textcoords="offset points",
                    ha="center",
                    size="small",
                    bbox=box,
                    parse_math=False,
                )
        ax.set(xlabel="First principal component", ylabel="Second principal component", xticks=[], yticks=[])
        ax.margins(0.08)
        legend(ax, entries, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
        return self
