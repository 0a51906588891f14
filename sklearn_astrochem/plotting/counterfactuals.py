"""Counterfactuals as drawn structures."""

import io
import math
import textwrap
from typing import Any, Self

from sklearn_astrochem.catalogue.names import label_and_name, typeset
from sklearn_astrochem.explain import Explanation
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.plotting.style import COLOURS, Display
from sklearn_astrochem.rendering.structures import draw_png

_COLUMNS = 4


class CounterfactualDisplay(Display):
    """The base molecule and its counterfactuals, with each edit highlighted.

    Parameters
    ----------
    explanation : Explanation
        As from `ExmolExplainer.explain`.

    Examples
    --------
    >>> from sklearn_astrochem import ExmolExplainer
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> explainer = ExmolExplainer(n_counterfactuals=1).fit(*load_tmc1(return_X_y=True))
    >>> len(CounterfactualDisplay.from_estimator(explainer, "C=CC#N").ax_.images)
    3
    """

    def __init__(self, explanation: Explanation) -> None:
        self.explanation = explanation

    @classmethod
    def from_estimator(cls, explainer: Any, molecule: Any, *, ax: Any = None, **conditions: Any) -> Self:
        """Explain a molecule with a fitted ExmolExplainer, and draw the result."""
        return cls(explainer.explain(molecule, **conditions)).plot(ax)

    @classmethod
    def from_predictions(cls, explanation: Explanation, *, ax: Any = None) -> Self:
        """Draw an explanation that you have made."""
        return cls(explanation).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the base on the left, and beside it the rises above the falls."""
        from matplotlib.image import imread

        base = self.explanation
        cells = [(0, 0, base.smiles, f"log₁₀ N = {base.prediction:.2f}", "base molecule", "black")]
        row = 0
        for direction, colour in [("up", COLOURS[0]), ("down", COLOURS[1])]:
            chosen = base.counterfactuals[base.counterfactuals["direction"] == direction]
            for i, one in enumerate(chosen.itertuples()):
                words = f"{textwrap.fill(one.edit, 28)}\nsimilarity {one.similarity:.2f}"
                cells.append(
                    (row + i // _COLUMNS, 1 + i % _COLUMNS, one.smiles, f"{one.delta:+.2f} dex", words, colour)
                )
            row += math.ceil(len(chosen) / _COLUMNS)
        rows, columns = max(row, 1), max(2, *(cell[1] + 1 for cell in cells))
        ax = self._axes(ax, (2.3 * columns, 2.4 * rows + 0.2))
        for y, x, smiles, value, words, colour in cells:
            image = imread(io.BytesIO(draw_png(smiles, base.smiles if x else None)))
            ax.imshow(image, extent=(x, x + 1, y + 0.67, y + 0.12))
            species = Species.from_smiles(smiles)
            heading = f"{typeset(species)}  {value}"
            words = "\n".join(filter(None, [textwrap.fill(label_and_name(species)[1], 28), words]))
            ax.text(
                x + 0.5, y + 0.08, heading, ha="center", color=colour, weight="bold", size="small", parse_math=False
            )
            ax.text(x + 0.5, y + 0.68, words, ha="center", va="top", size="small", parse_math=False)
        if not row:
            ax.text(1.5, 0.4, textwrap.fill(base.notes[0], 24), ha="center", va="center")
        elif not base.counterfactuals["passes_threshold"].any():
            ax.set_title(base.notes[0], size="small", wrap=True)
        ax.set(xlim=(0, columns), ylim=(rows, 0))
        ax.set_axis_off()
        return self
