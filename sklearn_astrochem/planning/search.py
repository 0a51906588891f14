"""One observation of some molecules in one source: which lines are clean, and the chance of a detection."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.constants import Constants
from sklearn_astrochem.forecasts.distribution import Forecast
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.planning.confusion import Forest
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.brightness import OUTCOMES, BrightLines, bright_lines
from sklearn_astrochem.spectra.criteria import LEAST_LINES, discovery_columns
from sklearn_astrochem.spectra.lines import LineSources
from sklearn_astrochem.spectra.units import as_windows

# How many lines of each molecule are examined: in a sparse spectrum, in a crowded one, and before the tunings are
# chosen.
_SPARSE_LINES, _CROWDED_LINES, _UNTUNED_LINES = 12, 36, 120
_MOST_TUNINGS = 4
# The observing times that are tried in the search for a 50% chance of detection.
_HOURS = np.geomspace(0.1, 1e4, 11)


@dataclass(frozen=True, eq=False)
class Targets:
    """Some molecules with their forecasts, whether each is known in space, and the chance that it lasts at all."""

    species: list[Species]
    forecast: Forecast
    is_known: NDArray[np.bool_]
    persists: Array

    def take(self, rows: NDArray[np.intp]) -> Targets:
        """Return some of them."""
        return Targets(
            [self.species[row] for row in rows], self.forecast[rows], self.is_known[rows], self.persists[rows]
        )


@dataclass(frozen=True, eq=False)
class Search:
    """A known molecule is detected by one clean line, and a new one by `discovery_columns`.

    The fitted `constants` say how far real surveys fall short of that: by a margin, with some scatter, and now and
    then altogether. What an `earlier` observation of the source would have shown is not there to be found.
    """

    targets: Targets
    observation: Observation
    forest: Forest
    sources: LineSources
    constants: Constants
    earlier: Observation | None = None
    count: int = 0

    @cached_property
    def is_sparse(self) -> bool:
        """Whether the source's own lines leave most channels free."""
        return self.forest.is_sparse(self.observation)

    @cached_property
    def lines(self) -> BrightLines:
        """Each molecule's brightest lines."""
        count = self.count or (_SPARSE_LINES if self.is_sparse else _CROWDED_LINES)
        return bright_lines(self.targets.species, self.observation, self.sources, count)

    @cached_property
    def _clean_at(self) -> Array:
        return self.forest.limits(self.targets.species, self.lines, self.observation, OUTCOMES)

    @cached_property
    def _findable(self) -> Array:
        """The chance that a bright molecule can be found at all. A known one can, unless a survey should have."""
        shortfall, looked = 1 - self.constants.completeness, self.targets.forecast.chance / self.constants.completeness
        return 1 - shortfall * np.where(self.targets.is_known, looked.clip(max=1), 1)

    @cached_property
    def _apparent(self) -> Forecast:
        """The columns that the lines will seem to have, if they can be found at all."""
        forecast = replace(self.targets.forecast, chance=(self.targets.forecast.chance / self._findable).clip(max=1))
        return forecast.with_line_errors(np.hypot(self.lines.strength_error, self.constants.softness))

    @cached_property
    def _ceiling(self) -> Array:
        """The chance for an endless observation. What hid a bright molecule before will hide it again."""
        bright = ndtr(-self._apparent.cut)
        unseen = (1 - self.targets.forecast.chance * bright).clip(1e-12)
        return self.targets.persists * (self._findable * (1 - self._apparent.chance * bright) / unseen).clip(max=1)

    @cached_property
    def _ruled_out(self) -> Array:
        """The upper share of each distribution that the earlier observation would have shown."""
        if self.earlier is None:
            return np.zeros(len(self.targets.species))
        lines = bright_lines(self.targets.species, self.earlier, self.sources)
        return self._apparent.exceeds(self._needed(lines.outcomes(self.earlier))).mean(axis=1)

    def chances(self, observation: Observation | None = None) -> Array:
        """Return each molecule's chance of a detection, in this observation or in some windows of it."""
        limits = np.maximum(self.lines.outcomes(observation or self.observation), self._clean_at)
        beyond = (self._apparent.exceeds(self._needed(limits)) - self._ruled_out[:, None]).clip(0).mean(axis=1)
        return self._ceiling * beyond / (1 - self._ruled_out).clip(1e-9)

    def best_tunings(self) -> Observation:
        """Return the observation with the tunings, added one at a time, that promise most detections in its hours."""
        search, best, most = replace(self, count=_UNTUNED_LINES), self.observation, -1.0
        tunings = self.observation.telescope.tunings()  # type: ignore[union-attr]
        for _ in range(_MOST_TUNINGS):
            tried = [replace(self.observation, windows=as_windows([*best.windows, *one])) for one in tunings]
            expected = [search.chances(one).sum() for one in tried]
            if max(expected) <= 1.02 * most:
                break
            best, most = tried[np.argmax(expected)], max(expected)
        return best

    def columns(self) -> dict[str, Any]:
        """Return the plan's columns about each molecule's chance and its best lines."""
        lines, observation, forecast = self.lines, self.observation, self.targets.forecast
        is_seen = observation.sees(lines.frequency) & (lines.depth > 0)
        clean_at = np.median(self._clean_at, axis=2)
        at_noise = observation.detection_limits(lines.frequency, lines.depth)
        limits = np.where(is_seen, np.maximum(at_noise, clean_at), np.inf)
        rows, order = np.arange(len(limits))[:, None], np.lexsort([~is_seen, limits])[:, :LEAST_LINES]
        best, needed = (rows[:, 0], order[:, 0]), self._needed(limits[..., None])[:, 0]
        frequency, depth, has_line = lines.frequency[best], lines.depth[best], lines.depth[best] > 0
        others = np.where(
            (np.isfinite(limits) & lines.has_frequencies[:, None])[rows, order], lines.frequency[rows, order], np.nan
        )
        peak, at_limit = (
            observation.contrast(frequency) * -np.expm1(-depth * 10**one)
            for one in (forecast.mean, clean_at[best].clip(-99, 99))
        )
        upper, lower = pd.Series(lines.upper[best]).where(has_line, ""), lines.lower[best]
        return {
            "p_detect": self.chances(),
            "hours": self._hours_for_an_even_chance(is_seen, clean_at),
            "if_detected": forecast.if_detected(needed),
            "column_needed": needed,
            "frequency": np.where(has_line & lines.has_frequencies, frequency, np.nan),
            "second_frequency": others[:, 1],
            "third_frequency": others[:, 2],
            "p_in_band": np.where(has_line, observation.chance_in_band(frequency, lines.frequency_error[best]), 0),
            "transition": np.where(lower != "", upper + " -> " + lower, ""),
            "j_upper": pd.array(pd.to_numeric(upper.str.extract(r"^(\d+)(?: |$)")[0]), "Int64"),
            "e_upper": np.where(has_line, lines.e_upper[best], np.nan),
            "line_origin": lines.origin,
            "line_reference": lines.reference,
            "peak": peak,
            "snr": np.abs(peak) / np.maximum(observation.noise(frequency), np.abs(at_limit) / observation.threshold),
            "detection_limit": np.maximum(at_noise, clean_at)[best],
        }

    def _needed(self, limits: Array) -> Array:
        nominal = np.where(
            self.targets.is_known[:, None], limits.min(axis=1), discovery_columns(limits, self.is_sparse)
        )
        return nominal + self.constants.margin

    def _hours_for_an_even_chance(self, is_seen: NDArray[np.bool_], clean_at: Array) -> Array:
        """Return NaN if the observation's time is not known, and infinity if no time would do."""
        if not self.observation.hours:
            return np.full(len(is_seen), np.nan)
        is_possible = self._ceiling > 0.5
        reached = self._apparent.quantiles(
            np.where(is_possible, (1 - 0.5 / self._ceiling.clip(0.5)) * (1 - self._ruled_out), 0.5)[:, None]
        )
        lines, deeper = self.lines, np.sqrt(_HOURS / self.observation.hours)
        at_noise = self.observation.detection_limits(lines.frequency[..., None], lines.depth[..., None], deeper)
        short = (
            self._needed(np.where(is_seen[..., None], np.maximum(at_noise, clean_at[..., None]), np.inf)) - reached
        ).clip(max=9)
        rows, after = np.arange(len(short)), (short <= 0).argmax(axis=1)
        before = np.maximum(after - 1, 0)
        share = short[rows, before].clip(0) / np.maximum(short[rows, before] - short[rows, after], 1e-9)
        hours = _HOURS[before] * (_HOURS[after] / _HOURS[before]) ** share.clip(0, 1)
        return np.where(is_possible & (short[:, -1] <= 0), hours, np.inf)
