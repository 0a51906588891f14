"""Split a table with a column for each source or position into one table for each."""

import re
from collections import defaultdict

import pandas as pd

from sklearn_astrochem._tables import row_error
from sklearn_astrochem.io.cells import each_distinct
from sklearn_astrochem.io.headers import MOLECULE_COLUMNS, VALUE_COLUMNS, Header, standard_name, unit_factor
from sklearn_astrochem.io.numbers import MISSING, NumberError, is_number, plain, read_number, without_marks
from sklearn_astrochem.io.options import Options
from sklearn_astrochem.io.raw import RawTable
from sklearn_astrochem.table.columns import CONDITIONS, ERROR

_PER_PLACE = (*VALUE_COLUMNS, *CONDITIONS, ERROR, "limit")
# Words that tell columns apart by method, state or molecule, and not by place.
_NO_PLACE = re.compile(
    r"(?:non)?\W?lte|lvg|radex|rd|thin|thick|fit|model\w*|obs\w*|pred\w*|calc\w*|min|max|up(?:per)?|low(?:er)?|ortho|para"
    r"|[opeul]|beam|source|corr\w*|this work|lit\w*|h2?|co|tot\w*|err\w*|old|new|[\d.]+ ?k|.*et al.*"
)
_PLAUSIBLE = (1e8, 1e25)


def split_places(raw: RawTable, options: Options) -> list[RawTable]:
    """Return the table itself if it is not wide, and otherwise one for each place, without its empty cells."""
    columns = _columns_by_place(raw, options)
    if not columns:
        return [raw]
    kind = options.wide or ("environment" if "source" in map(standard_name, raw.headers) else "source")
    taken = {position for own in columns.values() for position in own}
    shared = [position for position in range(len(raw.headers)) if position not in taken]
    tables, has_value = [], pd.Series(False, raw.cells.index)
    for place, own in columns.items():
        values = [position for position, text in own.items() if standard_name(text) in VALUE_COLUMNS]
        is_filled = each_distinct(raw.cells[values[0]], lambda text: plain(text) not in MISSING).astype(bool)
        has_value |= is_filled
        cells = raw.cells.loc[is_filled, [*shared, *own]].assign(place=place)
        headers = [*(raw.headers[position] for position in shared), *own.values(), kind]
        tables.append(RawTable(headers, cells.set_axis(range(len(headers)), axis=1), raw.skipped))
    if not has_value.all():
        empty = raw.cells[~has_value].iterrows()
        raise row_error(
            "Every row needs a value.", [(row, " ".join(cells).strip(), "has none") for row, cells in empty]
        )
    return [table for table in tables if len(table.cells)]


def _columns_by_place(raw: RawTable, options: Options) -> dict[str, dict[int, str]]:
    """Return for each place its columns' positions, and their headers without its name."""
    if options.columns.keys() & VALUE_COLUMNS:
        return {}
    offered = {
        at: text for at, text in enumerate(raw.headers) if text not in (*options.ignore, *options.columns.values())
    }
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for position, text in offered.items():
        place, rest = _split(text)
        if place and (options.wide or not _NO_PLACE.fullmatch(place.lower())):
            found[place][position] = rest
    found = {
        place: own for place, own in found.items() if any(standard_name(text) in VALUE_COLUMNS for text in own.values())
    }
    has_plain_values = any(_is_plain(text, VALUE_COLUMNS) for text in offered.values())
    if found and (options.wide or (len(found) > 1 and not has_plain_values)):
        return found
    if any(standard_name(text) in VALUE_COLUMNS for text in offered.values()) and not options.wide:
        return {}
    # Headers may also be the places alone, with or without a unit.
    bare = {
        at: text for at, text in offered.items() if text and standard_name(text) not in (*MOLECULE_COLUMNS, *_PER_PLACE)
    }
    bare = {at: text for at, text in bare.items() if _holds_densities(raw.cells[at], is_declared=bool(options.wide))}
    if options.wide and not bare:
        raise ValueError(f"wide= is set, but no column of {raw.headers} holds the values of a place.")
    named = {
        at: re.fullmatch(r"(?P<place>.+?)\s*(?P<unit>[(\[].*(?:m|10).*)?", text, re.DOTALL) for at, text in bare.items()
    }
    places = {one["place"]: {at: f"N {one['unit'] or ''}".strip()} for at, one in named.items() if one}
    is_sure = len(places) > 1 and not any(map(_NO_PLACE.fullmatch, map(str.lower, places)))
    return places if len(places) == len(bare) and (options.wide or is_sure) else {}


def _split(text: str) -> tuple[str, str]:
    """Split a header such as ``N (TMC-1) [cm-2]`` or ``Tex_L1544`` into a place, if it names one, and the rest."""
    text = without_marks(text[:200])
    if _is_plain(text, _PER_PLACE):
        return "", text
    in_brackets = [(one[1], text.replace(one[0], "", 1)) for one in re.finditer(r"[(\[]([^()\[\]]+)[)\]]", text)]
    name, unit = re.fullmatch(r"([^(\[]*)(.*)", text, re.DOTALL).groups()  # type: ignore[union-attr]
    gaps = list(re.finditer(r"[\s_]+", name.strip()))
    after = [(name[gap.end() :], f"{name[: gap.start()]} {unit}") for gap in reversed(gaps)]
    before = [(name[: gap.start()], name[gap.end() :] + unit) for gap in gaps]
    readings = ((place.strip(), " ".join(rest.split())) for place, rest in (*in_brackets, *after, *before))
    return next(((place, rest) for place, rest in readings if _is_plain(rest, _PER_PLACE)), ("", text))


def _is_plain(text: str, names: tuple[str, ...]) -> bool:
    """Whether a header is one of some standard columns, with nothing in it but a unit."""
    name, header = standard_name(text), Header.read(0, text)
    if name not in names:
        return False
    try:
        unit_factor(name, header._replace(unit=header.unit.replace("%", "")))
    except ValueError:
        return False
    return True


def _holds_densities(texts: pd.Series, *, is_declared: bool) -> bool:
    filled = [text for text in texts.unique() if plain(text) not in MISSING]
    if is_declared:
        return any(map(is_number, filled))
    try:
        values = [read_number(text, None, "exponent").value for text in filled]
    except NumberError:
        return False
    return bool(values) and all(_PLAUSIBLE[0] < value < _PLAUSIBLE[1] for value in values)
