"""What a user can say about a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sklearn_astrochem._tables import check_option
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.io.headers import Overrides


@dataclass(frozen=True)
class Options:
    """The arguments of `read_inventory` that bear on what cells mean."""

    columns: Overrides
    ignore: Sequence[str]
    scale: str | None
    decimal: str | None
    parentheses: str | None
    reference: Any
    wide: str | None
    parts: str
    catalogue: Catalogue

    @classmethod
    def of(
        cls,
        columns: Overrides | None = None,
        ignore: str | Sequence[str] = (),
        scale: str | None = None,
        decimal: str | None = None,
        parentheses: str | None = None,
        reference: Any = None,
        wide: str | None = None,
        parts: str = "sum",
        catalogue: Any = None,
    ) -> "Options":
        """Take the arguments as a user gives them."""
        ignored = [ignore] if isinstance(ignore, str) else ignore
        return cls(columns or {}, ignored, scale, decimal, parentheses, reference, wide, parts, Catalogue.of(catalogue))

    def __post_init__(self) -> None:
        check_option("scale", self.scale, [None, "linear", "log"])
        check_option("decimal", self.decimal, [None, ".", ","])
        check_option("parentheses", self.parentheses, [None, "exponent", "error"])
        check_option("wide", self.wide, [None, "source", "environment"])
        check_option("parts", self.parts, ["sum", "keep"])
