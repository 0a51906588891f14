"""The headers of a wide table, which name a place or a molecule as well as a quantity."""

import re

from sklearn_astrochem.io.headers import VALUE_COLUMNS, Header, standard_name, unit_factor
from sklearn_astrochem.io.numbers import NumberError, decimal_mark, read_number, without_marks
from sklearn_astrochem.table.columns import CONDITIONS, ERROR

# For each place or molecule: the positions of its columns, and their headers without its name.
Groups = dict[str, dict[int, str]]

PER_PLACE = (*VALUE_COLUMNS, *CONDITIONS, ERROR, "limit")
ERROR_HEADER = r"\w*(?:err|error|unc|sigma)|e"
_NAME_AND_UNIT = re.compile(r"^(.*?)\s*([(\[].*(?:m|10|Hz|K\W|%).*)?$", re.DOTALL)
_SUBSCRIPT = re.compile(r"\$(?P<quantity>[^$_]+)_\{(?:\\(?:rm|mathrm|text) ?)?(?P<name>[^$]+)\}\$")
_LEAST_PLAUSIBLE, _MOST_PLAUSIBLE = 1e8, 1e25


def name_and_unit(text: str) -> tuple[str, str]:
    """Split a header such as ``TMC-1 (cm-2)``, which names no quantity."""
    return _NAME_AND_UNIT.findall(without_marks(text))[0]


def name_and_quantity(text: str) -> tuple[str, str]:
    """Split a header such as ``N (TMC-1) [cm-2]`` or ``Tex_L1544`` into a name, if it has one, and the rest."""
    text = without_marks(text[:200])
    if is_plain(text, PER_PLACE):
        return "", text
    in_brackets = [
        (one["inside"], text.replace(one[0], "", 1)) for one in re.finditer(r"[(\[](?P<inside>[^()\[\]]+)[)\]]", text)
    ]
    subscripts = [(one["name"], text.replace(one[0], one["quantity"], 1)) for one in _SUBSCRIPT.finditer(text)]
    name, unit = re.fullmatch(r"([^(\[]*)(.*)", text, re.DOTALL).groups()  # type: ignore[union-attr]
    gaps = list(re.finditer(r"[\s_]+", name.strip()))
    after = [(name[gap.end() :], f"{name[: gap.start()]} {unit}") for gap in reversed(gaps)]
    before = [(name[: gap.start()], name[gap.end() :] + unit) for gap in gaps]
    readings = ((one.strip(), " ".join(rest.split())) for one, rest in (*in_brackets, *subscripts, *after, *before))
    return next(((one, rest) for one, rest in readings if is_plain(rest, PER_PLACE)), ("", text))


def with_values(groups: Groups) -> Groups:
    """Return the groups that have a column of values."""
    return {name: own for name, own in groups.items() if value_positions(own)}


def value_positions(own: dict[int, str]) -> list[int]:
    """Return those of a group's columns that hold column densities or abundances."""
    return [position for position, text in own.items() if standard_name(text) in VALUE_COLUMNS]


def is_plain(text: str, names: tuple[str, ...]) -> bool:
    """Whether a header is one of some standard columns, with nothing in it but a unit."""
    name, header = standard_name(text), Header.read(0, text)
    if name not in names:
        return False
    try:
        unit_factor(name, header._replace(unit=header.unit.replace("%", "")))
    except ValueError:
        return False
    return True


def is_density(cell: str, is_declared: bool) -> bool:
    """Whether a cell may be a column density. If the user has declared that it is one, any positive number may."""
    try:
        value = read_number(cell, decimal_mark([cell]) or ".", "exponent").value
    except NumberError:
        return False
    return value > 0 if is_declared else _LEAST_PLAUSIBLE < value < _MOST_PLAUSIBLE
