"""The lines of one molecule, with the partition function that goes with them."""

import io
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import constants
from scipy.ndimage import maximum_filter1d

from sklearn_astrochem._tables import Array
from sklearn_astrochem.spectra.units import as_number

COMPUTED, LABORATORY = "computed", "laboratory"
# A list carries its partition function at these temperatures, in K.
TEMPERATURES = np.geomspace(0.3, 3000, 121)
GHZ = constants.h * 1e9 / constants.k  # in K
# The Einstein A for a frequency of 1 GHz and a line strength of 1 D², in 1/s.
EINSTEIN = 16 * np.pi**3 * 1e27 * (1e-21 / constants.c) ** 2 / (3 * constants.epsilon_0 * constants.h * constants.c**3)

_PER_LINE = ("frequency", "einstein_a", "e_upper", "g_upper", "upper", "lower", "peak_share", "frequency_error")
# A line can matter if, at one of these temperatures, it has this share of the brightness of the brightest line within
# so many per cent of its frequency, and the last share of that of the molecule's brightest line of all.
_TEMPERATURES_THAT_MATTER, _LOCAL_SHARE, _NEARBY, _OVERALL_SHARE = (3, 10, 30, 100, 300), 0.01, 5, 1e-6
# Six digits of an Einstein A or an energy are noise, and would not compress.
_KEPT_BITS = 12


@dataclass(frozen=True, eq=False)
class LineList:
    """Lines by rising frequency, in the columns and units of `line_list`.

    `partition` holds the partition function at TEMPERATURES, in the spin convention of `g_upper`. `reference` says
    where the lines come from, and `reach` from where to where the list is complete, in GHz. The lines of a list that
    is not `has_frequencies` are only where a rigid rotor would put them, which is no more than a guide to brightness.
    """

    frequency: Array
    einstein_a: Array
    e_upper: Array
    g_upper: NDArray[Any]
    upper: NDArray[Any]
    lower: NDArray[Any]
    peak_share: Array
    frequency_error: Array
    partition: Array
    origin: str
    reference: str
    reach: tuple[float, float] = (0, np.inf)
    has_frequencies: bool = True

    @classmethod
    def measured(cls, lines: pd.DataFrame, partition: Array, reference: str) -> Self:
        """Make a laboratory list from a table of its frequency, einstein_a, e_upper, g_upper, upper and lower."""
        lines = lines.sort_values("frequency", kind="stable").assign(peak_share=1.0, frequency_error=0.0)
        columns = {name: lines[name].to_numpy() for name in _PER_LINE}
        return cls(**columns, partition=partition, origin=LABORATORY, reference=reference, reach=_reach(lines))

    @classmethod
    def of_frame(cls, lines: pd.DataFrame) -> Self:
        """Take back a table from `frame`, or some of its rows."""
        if "partition" not in getattr(lines, "attrs", {}):
            raise ValueError("Expected the lines of one molecule, as line_list or read_cat returns them.")
        if lines["frequency"].isna().any():
            raise ValueError("These lines have no frequencies. Give the molecule itself, or a laboratory list.")
        ordered = lines.sort_values("frequency", kind="stable")
        origin, reference = lines[["origin", "reference"]].iloc[0] if len(lines) else ("", "")
        columns = {name: ordered[name].to_numpy() for name in _PER_LINE}
        return cls(**columns, partition=np.array(lines.attrs["partition"]), origin=origin, reference=reference)

    def frame(self) -> pd.DataFrame:
        """Return the table that users get."""
        lines = pd.DataFrame({name: getattr(self, name) for name in _PER_LINE})
        lines = lines.assign(upper=self.upper.astype(str), lower=self.lower.astype(str))
        if not self.has_frequencies:
            lines[["frequency", "frequency_error"]] = np.nan
        lines = lines.assign(origin=self.origin, reference=self.reference)
        lines.attrs["partition"] = self.partition.tolist()
        return lines

    def __len__(self) -> int:
        return len(self.frequency)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in _PER_LINE})

    def within(self, low: float, high: float) -> Self:
        """Return the lines between two frequencies."""
        return self[np.searchsorted(self.frequency, low) : np.searchsorted(self.frequency, high, "right")]

    def covers(self, band: tuple[float, float]) -> bool:
        """Whether a line that is missing from this band is truly absent."""
        return self.reach[0] <= band[0] and band[1] <= self.reach[1]

    def partition_at(self, temperature: Any) -> Any:
        """Return the partition function at some temperatures in K."""
        return interpolate_partition(temperature, TEMPERATURES, self.partition)

    def that_can_matter(self) -> Self:
        """Return the lines that could be a molecule's best in some band, or blend with another's, from 3 to 300 K."""
        step, keep = (100 * np.log(self.frequency / self.frequency[0])).astype(int), np.zeros(len(self), bool)
        for temperature in _TEMPERATURES_THAT_MATTER:
            brightness = self.g_upper * self.einstein_a * np.exp(-self.e_upper / temperature) / self.frequency**2
            brightest = np.zeros(step[-1] + 1)
            np.maximum.at(brightest, step, brightness)
            nearby = maximum_filter1d(brightest, 2 * _NEARBY + 1)[step]
            keep |= (brightness >= _LOCAL_SHARE * nearby) & (brightness > _OVERALL_SHARE * brightness.max())
        return self[keep]

    def to_bytes(self) -> bytes:
        """Pack a laboratory list as an uncompressed .npz file, with frequencies to 1 kHz."""
        file = io.BytesIO()
        np.savez(
            file,
            steps=np.diff(np.round(self.frequency * 1e6).astype(np.int64), prepend=0),
            values=_shortened(np.array([self.einstein_a, self.e_upper, self.g_upper])),
            levels=np.array([self.upper, self.lower], dtype=bytes),
            whole=np.concatenate([self.reach, self.partition]).astype(np.float32),
            reference=self.reference,
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Unpack what `to_bytes` made."""
        with np.load(io.BytesIO(data)) as stored:
            frequency, (low, high, *partition) = stored["steps"].cumsum() / 1e6, stored["whole"].tolist()
            (einstein_a, e_upper, g_upper), (upper, lower) = stored["values"].astype(float), stored["levels"]
            ones, reference = np.ones(len(frequency)), str(stored["reference"])
        lines = frequency, einstein_a, e_upper, g_upper, upper, lower, ones, 0 * ones
        return cls(*lines, np.array(partition), LABORATORY, reference, (low, high))


def partition_function(lines: pd.DataFrame, temperature: Any) -> Any:
    """Return the partition function of a list from `line_list` or `read_cat`, in that list's own spin convention.

    Examples
    --------
    >>> from sklearn_astrochem.spectra import line_list
    >>> round(partition_function(line_list("[C-]#[O+]"), 150), -1)
    50.0
    """
    kelvins = np.reshape([as_number(one, "temperature", "K") for one in np.ravel(temperature)], np.shape(temperature))
    values = LineList.of_frame(lines[:0] if isinstance(lines, pd.DataFrame) else lines).partition_at(kelvins)
    return values if np.ndim(values) else float(values)


def interpolate_partition(wanted: Any, temperatures: Array, values: Array) -> Any:
    """Join a partition function's values by power laws, of which the first and the last go on past the ends."""
    logs, known, at = np.log(temperatures), np.log(values), np.log(wanted)
    segment = np.clip(np.searchsorted(logs, at) - 1, 0, len(logs) - 2)
    slope = (known[segment + 1] - known[segment]) / (logs[segment + 1] - logs[segment])
    return np.exp(known[segment] + slope * (at - logs[segment]))


def _reach(lines: pd.DataFrame) -> tuple[float, float]:
    """Extend a list's range by the gap that it has between lines, and down to zero if it holds the ground state."""
    frequency = lines["frequency"].to_numpy()
    gap = 0.99 * np.diff(frequency[len(frequency) // 2 - 1 :]).max(initial=0)
    has_ground = (lines["e_upper"] - GHZ * frequency).min() < 0.1
    return 0 if has_ground else frequency[0] - gap, frequency[-1] + gap


def _shortened(values: Array) -> NDArray[np.float32]:
    fractions, exponents = np.frexp(values)
    return np.ldexp(np.round(fractions * 2**_KEPT_BITS) / 2**_KEPT_BITS, exponents).astype(np.float32)
