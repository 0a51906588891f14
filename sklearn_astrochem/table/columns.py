"""The standard columns: one record for each, with all that is known about it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np

TARGET = "log_column_density"
ERROR = "log_column_density_error"

_LIGHT_SPEED = 299_792  # km/s

# Pieces of the headers below.
DENSITY = r"(?:n|n(?:tot|total|col|mol|sp|x|t|obs|rot)|cd|(?:total)?(?:column|col)(?:density|densities|dens)|column)"
LOG = r"(?:log|lg)(?:10)?"
ERR = r"(?:e|d|err|error|errors|sigma|sig|unc|uncertainty|delta|std)"


class Role(Enum):
    """What a column describes."""

    MOLECULE = "the molecule"
    PLACE = "where it was sought"
    SOURCE = "what that place is like"
    CONDITION = "the gas, and can be borrowed from similar molecules"
    STATE = "the molecule's excitation"
    MEASUREMENT = "the measurement"


@dataclass(frozen=True)
class Unit:
    """Our unit for a quantity, and the factor to it from each pattern of tidied unit text."""

    name: str
    factors: Mapping[str, float]


PER_AREA = Unit("cm^-2", {r"(?:molecules|mol)?/?cm-?2": 1, r"(?:molecules|mol)?/?m-?2": 1e-4})
_KELVIN = Unit("K", {"/?(?:k|kelvin)": 1, "/?mk": 1e-3})
_ANGLE = Unit("arcsec", {"/?(?:arcsec(?:onds?)?|as|''|\"|″|′′)": 1, "/?(?:arcmin|'|′)": 60, "/?mas": 1e-3})
_SPEED = Unit("km/s", {rf"/?{length}/?s(?:ec)?(?:-?1)?": km for length, km in [("km", 1), ("m", 1e-3), ("cm", 1e-5)]})


@dataclass(frozen=True)
class Column:
    """A standard column.

    Attributes
    ----------
    role : Role
        What it describes.
    headers : list of str
        Patterns of its usual headers, once case, punctuation and units are gone. Earlier ones win.
    unit : Unit, optional
        Its unit, if a header may state another.
    is_allowed, fault : callable and str, optional
        The values that a numeric column can hold, and the words for one that it cannot.
    usual : (float, float), optional
        The range that molecular clouds are seen to have.
    is_logarithmic : bool
        Whether its values are averaged as logarithms.
    """

    role: Role
    headers: list[str] = field(default_factory=list)
    unit: Unit | None = None
    is_allowed: Callable[[Any], Any] | None = None
    fault: str = ""
    usual: tuple[float, float] | None = None
    is_logarithmic: bool = False

    def forbids(self, values: Any) -> Any:
        """Say which values are impossible. NaN, which stands for unknown, is not."""
        return ~np.isnan(values) & ~self.is_allowed(values) if self.is_allowed else np.zeros(len(values), bool)


COLUMNS = {
    "smiles": Column(Role.MOLECULE, ["(?:canonical|isomeric)?smiles(?:string)?|smi", "structure"]),
    "selfies": Column(Role.MOLECULE, ["selfies"]),
    "species": Column(
        Role.MOLECULE,
        ["species", "(?:chemical|molecular)?formulae?", "molecules?|mol", "label", "(?:molecule|species)?name"],
    ),
    "source": Column(Role.PLACE, ["(?:source|object|target|protostar|yso)(?:name|id)?", "cloud"]),
    "environment": Column(Role.PLACE, ["environment|env", "region", "(?:spatial)?component|position|location"]),
    "kind": Column(Role.SOURCE, ["kind|(?:source|object)(?:kind|type)|kindofsource"]),
    "source_size": Column(
        Role.SOURCE,
        ["sourcesize|(?:theta|θ)(?:s|sou|source)"],
        unit=_ANGLE,
        is_allowed=lambda x: x > 0,
        fault="is not a size in arcsec above 0",
    ),
    "t_rot": Column(
        Role.CONDITION,
        ["trot|tr|rot(?:ation|ational)?temp(?:erature)?", "texc?|excitationtemp(?:erature)?", "t|temp(?:erature)?"],
        unit=_KELVIN,
        is_allowed=lambda x: x > 0,
        fault="is not a temperature above 0 K",
        usual=(2, 5000),
        is_logarithmic=True,
    ),
    "v_lsr": Column(
        Role.CONDITION,
        ["vlsr", "v|vel|(?:radial|lsr)?velocity|vrad"],
        unit=_SPEED,
        is_allowed=lambda x: abs(x) < _LIGHT_SPEED,
        fault="is not a velocity in km/s",
        usual=(-1000, 1000),
    ),
    "line_width": Column(
        Role.CONDITION,
        ["linewidth|fwhm|(?:d|delta)v(?:fwhm|12)?|vfwhm", "width"],
        unit=_SPEED,
        is_allowed=lambda x: (x > 0) & (x < _LIGHT_SPEED),
        fault="is not a positive width in km/s",
        usual=(0.02, 500),
        is_logarithmic=True,
    ),
    "vibrational_state": Column(
        Role.STATE,
        ["vib(?:rational)?(?:state|level)?|excitedstate"],
        is_allowed=lambda x: (x >= 0) & (x == np.floor(x)),
        fault="is not a whole number from 0 up",
        usual=(0, 20),
    ),
    "isotopologue": Column(
        Role.MOLECULE, ["(?:is)?isotopologue"], is_allowed=lambda x: (x == 0) | (x == 1), fault="is not 0 or 1"
    ),
    ERROR: Column(
        Role.MEASUREMENT,
        [rf"(?:{ERR}(?:{LOG})?{DENSITY}|(?:{LOG})?{DENSITY}{ERR})"],
        unit=PER_AREA,
        is_allowed=lambda x: (x >= 0) & (x <= 10),
        fault="is not an error in dex, from 0 to 10",
    ),
    "limit": Column(
        Role.MEASUREMENT,
        [
            rf"(?:is|(?:{LOG})?{DENSITY})?(?:(?:upper|lower|up)?lim(?:it)?s?(?:flag|type)?|ul)|l(?:{LOG})?{DENSITY}",
            "(?:is)?(?:non|un|not)?det(?:ected|ections?)?|seen|identified|(?:is)?(?:upper|lower)",
        ],
    ),
}
# The column density is y, and so no column of X.
TARGET_COLUMN = Column(Role.MEASUREMENT, [rf"{LOG}{DENSITY}|{DENSITY}{LOG}"], unit=PER_AREA, usual=(8, 24))


def names_of(*roles: Role) -> tuple[str, ...]:
    """Name the columns of X that have any of these roles."""
    return tuple(name for name, column in COLUMNS.items() if column.role in roles)


CONDITIONS = names_of(Role.CONDITION)


def averaging_scales(values_of: Callable[[str], Any]) -> Any:
    """Return a column for each condition, as a logarithm if it is averaged as one."""
    return np.column_stack(
        [np.log10(values_of(name)) if COLUMNS[name].is_logarithmic else values_of(name) for name in CONDITIONS]
    )
