"""Find the columns of each place, in a table with a row for each molecule."""

import re
from collections import defaultdict

from sklearn_astrochem.io.compound import (
    ERROR_HEADER,
    PER_PLACE,
    Groups,
    is_density,
    is_plain,
    name_and_quantity,
    name_and_unit,
    with_values,
)
from sklearn_astrochem.io.headers import MOLECULE_COLUMNS, VALUE_COLUMNS, Header, standard_name
from sklearn_astrochem.io.options import Options
from sklearn_astrochem.io.raw import RawTable

# Words that tell columns apart by method, state or molecule, and not by place.
_NO_PLACE = re.compile(
    r"(?:non)?\W?lte|lvg|radex|rd|thin|thick|fit|model\w*|obs\w*|pred\w*|calc\w*|min|max|up(?:per)?|low(?:er)?|ortho|para"
    r"|[opeul]|beam|source|corr\w*|this work|lit\w*|h2?|co|tot\w*|err\w*|old|new|[\d.]+ ?k|.*et al.*"
    r"|.*(?:detect|limit|diagram|[=%]).*|values?|best.*|mcmc|gas|ices?|solid|mean|median|init\w*|[pq]?\d\d(?:th)?"
    r"|alma|iram|noema|apex|gbt|yebes|sma|vla|band ?\d+"
)
# A name has a capital or a number after a letter, unless it is a usual word for a part of a source.
_PLACE = re.compile(r"[A-Z]|[a-z]\W?\d|north|south|east|west|cent|core|ridge|envelope|outflow|disk|shell|peak|plateau")
_OTHER_QUANTITY = (
    r"mean|average|median|sum|ratio|nh2?|ncrit|freq\w*|nu|ν|e(?:u|up|upper)|tau|refs?|references?|notes?|no"
)


def columns_by_place(raw: RawTable, options: Options) -> Groups:
    """Return the columns of each place, or nothing if the table is not wide."""
    if options.columns.keys() & VALUE_COLUMNS:
        return {}
    offered, found = options.offered(raw.headers), defaultdict[str, dict[int, str]](dict)
    for position, text in offered.items():
        place, rest = name_and_quantity(text)
        if place and place != "H2":
            found[place][position] = rest
    places = with_values(found)
    has_plain_values = any(is_plain(text, VALUE_COLUMNS) for text in offered.values())
    if places and (options.wide or (_are_places(list(places)) and not has_plain_values)):
        return places
    if not options.wide and (places or any(standard_name(text) in VALUE_COLUMNS for text in offered.values())):
        return {}
    places = _bare_places(raw, offered, is_declared=bool(options.wide))
    if options.wide and not places:
        raise ValueError(f"wide= is set, but no column of {raw.headers} holds the values of a place.")
    return places if options.wide or _are_places(list(places)) else {}


def _are_places(names: list[str]) -> bool:
    """Whether some names are surely those of several places, and not of several estimates for one."""
    is_doubtful = any(_NO_PLACE.fullmatch(one.lower()) for one in names)
    return len(names) > 1 and any(map(_PLACE.search, names)) and not is_doubtful


def _bare_places(raw: RawTable, offered: dict[int, str], *, is_declared: bool) -> Groups:
    """Find the columns whose header is a place alone, perhaps with a unit, and the errors that follow them."""
    places: Groups = {}
    for position, text in offered.items():
        header = Header.read(position, text)
        if standard_name(text) in (*MOLECULE_COLUMNS, *PER_PLACE) or header.matches(_OTHER_QUANTITY):
            continue
        if places and header.matches(ERROR_HEADER) and position - 1 in (last := list(places.values())[-1]):
            last[position] = f"N_err {header.unit}".strip()
            continue
        place, unit = name_and_unit(text)
        densities = (is_density(cell, is_declared) for cell in raw.cells[position].unique())
        if is_plain(f"N {unit}", VALUE_COLUMNS) and any(densities):
            if not place or place in places:
                return {}
            places[place] = {position: f"N {unit}".strip()}
    return places
