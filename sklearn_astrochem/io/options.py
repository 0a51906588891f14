"""What a user can say about a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn_astrochem._tables import check_option
from sklearn_astrochem.catalogue.entries import Catalogue


@dataclass(kw_only=True)
class Options:
    """The arguments of `read_inventory` that bear on what cells mean, each in one form."""

    columns: Any = None
    names: Sequence[str] | None = None
    sheet: str | int | None = None
    ignore: Sequence[str] = ()
    scale: str | None = None
    decimal: str | None = None
    parentheses: str | None = None
    reference: Any = None
    wide: str | None = None
    parts: str = "sum"
    catalogue: Any = None

    def __post_init__(self) -> None:
        self.columns, self.catalogue = dict(self.columns or {}), Catalogue.of(self.catalogue)
        self.ignore = [self.ignore] if isinstance(self.ignore, str) else self.ignore
        check_option("scale", self.scale, [None, "linear", "log"])
        check_option("decimal", self.decimal, [None, ".", ","])
        check_option("parentheses", self.parentheses, [None, "exponent", "error"])
        check_option("wide", self.wide, [None, "source", "environment"])
        check_option("parts", self.parts, ["sum", "keep"])

    def offered(self, headers: Sequence[str]) -> dict[int, str]:
        """Return by position the headers that the user has neither named nor ignored."""
        return {at: text for at, text in enumerate(headers) if text not in (*self.ignore, *self.columns.values())}
