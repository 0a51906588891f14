"""A simulated spectrum against the noise."""

from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_astrochem.planning import rank_candidates
from sklearn_astrochem.plotting.style import COLOURS, GREY, Display, legend
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.linelist import COMPUTED

# Lines weaker than this share of the strongest are not drawn.
_FAINTEST = 0.005
_MOST_LINES = 2_000


class SpectrumDisplay(Display):
    """Each line's peak across an observation's band, with the noise and the threshold for a detection.

    Parameters
    ----------
    lines : DataFrame
        As from `Observation.lines`.
    observation : Observation
        Gives the band and the noise.

    Examples
    --------
    >>> survey = Observation(band=(31, 50), t_ex=9, line_width=0.6, rms=1e-4)
    >>> SpectrumDisplay.from_predictions("C#CC#CC#N", 10.5, survey).ax_.get_xlabel()
    'Frequency (GHz)'
    """

    def __init__(self, lines: pd.DataFrame, observation: Observation) -> None:
        self.lines = lines
        self.observation = observation

    @classmethod
    def from_estimator(
        cls, estimator: Any, molecule: str, observation: Observation, *, ax: Any = None, **options: Any
    ) -> Self:
        """Draw SMILES at the column that a fitted model predicts; `options` go to `rank_candidates`."""
        ranking = rank_candidates(estimator, [molecule], **options)
        if len(ranking) > 1:
            raise ValueError("A spectrum is that of one place; choose it with environment= or source=.")
        return cls.from_predictions(molecule, ranking["prediction"].item(), observation, ax=ax)

    @classmethod
    def from_predictions(
        cls, molecule: Any, log_column_density: float, observation: Observation, *, ax: Any = None
    ) -> Self:
        """Draw a molecule, given as SMILES or as a table from `line_list` or `read_cat`, at a column of your own."""
        return cls(observation.lines(molecule, log_column_density), observation).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw the lines in mK."""
        ax, observation = self._axes(ax, (6.4, 2.8)), self.observation
        lines = self.lines.loc[self.lines["peak"].abs().nlargest(_MOST_LINES).index]
        lines = lines[lines["peak"].abs() >= _FAINTEST * lines["peak"].abs().max()]
        band = np.linspace(max(observation.band[0], observation.band[1] / 1e3), observation.band[1], 400)
        noise = np.where(observation.sees(band), 1e3 * observation.noise(band), np.nan)
        entries = [
            (ax.fill_between(band, -noise, noise, color=GREY, alpha=0.3, lw=0), "±1σ noise"),
            (
                ax.plot(band, observation.threshold * noise, "--", color=COLOURS[1], lw=1)[0],
                f"{observation.threshold:g}σ",
            ),
        ]
        ax.vlines(lines["frequency"], 0, 1e3 * lines["peak"], COLOURS[0], lw=1.2)
        if lines["frequency"].isna().all():
            words = "no line in this band" if lines.empty else "a rigid rotor cannot give these frequencies"
            ax.text(0.5, 0.6, words, ha="center", transform=ax.transAxes)
        is_computed = (self.lines["origin"] == COMPUTED).any()
        frequency = "Computed frequency (GHz), not for tuning" if is_computed else "Frequency (GHz)"
        ax.set(xlim=observation.band, xlabel=frequency, ylabel="Peak (mK)")
        legend(ax, entries, loc="lower right", bbox_to_anchor=(1, 0.97), ncols=2, frameon=False)
        return self
