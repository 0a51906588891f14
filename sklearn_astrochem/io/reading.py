"""How a table was read, for its owner to check."""

from collections import Counter
from dataclasses import dataclass

from sklearn_astrochem.io.raw import Skipped

UNUSED = "not used"
_LINES_SHOWN = 10


@dataclass(frozen=True, repr=False)
class Reading:
    """Which column became what, and what became of every line.

    Attributes
    ----------
    columns : list of (str, str, str)
        Each header, its standard name or "not used", and the unit that it was taken to be in.
    n_rows, n_limits : int
        The rows of the result, and the limits among them.
    skipped : list of (int, str, str)
        The number, text and reason of each line that is neither the header, a row, a rule nor empty.
    notes : list of str
        Whatever else was done.

    Examples
    --------
    >>> print(Reading([("N (m-2)", "column_density", "0.0001 cm^-2")], 3, 1, [], []))
    Rows: 3. Limits among them: 1. Skipped lines: 0.
      N (m-2) -> column_density, in 0.0001 cm^-2
    """

    columns: list[tuple[str, str, str]]
    n_rows: int
    n_limits: int
    skipped: list[Skipped]
    notes: list[str]

    def __repr__(self) -> str:
        reasons = ", ".join(
            f"{reason}: {count}" for reason, count in Counter(one.reason for one in self.skipped).items()
        )
        counts = f"Rows: {self.n_rows}. Limits among them: {self.n_limits}. Skipped lines: {len(self.skipped)}"
        columns = [f"  {header} -> {name}{f', in {unit}' if unit else ''}" for header, name, unit in self.columns]
        lines = [f"  line {number} ({reason}): {text[:70]}" for number, text, reason in self.skipped[:_LINES_SHOWN]]
        return "\n".join([f"{counts}{f' ({reasons})' if reasons else ''}.", *columns, *lines, *self.notes])
