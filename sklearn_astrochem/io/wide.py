"""Split a table with a column for each source, position or molecule into one table for each."""

import re
from collections import defaultdict

import pandas as pd

from sklearn_astrochem._tables import row_error
from sklearn_astrochem.catalogue.comparing import labels_to_smiles
from sklearn_astrochem.io.cells import each_distinct
from sklearn_astrochem.io.headers import LINEAR, MOLECULE_COLUMNS, VALUE_COLUMNS, Header, standard_name, unit_factor
from sklearn_astrochem.io.numbers import MISSING, NumberError, decimal_mark, plain, read_number, without_marks
from sklearn_astrochem.io.options import Options
from sklearn_astrochem.io.raw import HEADING_LIMITS, RawTable
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.table.columns import CONDITIONS, ERROR

_PER_PLACE = (*VALUE_COLUMNS, *CONDITIONS, ERROR, "limit")
# Words that tell columns apart by method, state or molecule, and not by place.
_NO_PLACE = re.compile(
    r"(?:non)?\W?lte|lvg|radex|rd|thin|thick|fit|model\w*|obs\w*|pred\w*|calc\w*|min|max|up(?:per)?|low(?:er)?|ortho|para"
    r"|[opeul]|beam|source|corr\w*|this work|lit\w*|h2?|co|tot\w*|err\w*|old|new|[\d.]+ ?k|.*et al.*"
    r"|.*(?:detect|limit|diagram|[=%]).*|values?|best.*|mcmc|gas|ices?|solid"
)
_OTHER_QUANTITY = (
    r"mean|average|median|sum|ratio|nh2?|ncrit|freq\w*|nu|ν|e(?:u|up|upper)|tau|refs?|references?|notes?|no"
)
_ERROR = r"\w*(?:err|error|unc|sigma)|e"
_ABOUT_A_MOLECULE = re.compile(
    r"(?i)(?:e|err|(?P<limit>l))_(?P<first>.+)|(?P<second>.+?)[_ ](?:err|error|unc|(?P<flag>flag))"
)
_LOG_OF_A_MOLECULE = re.compile(r"(?i:log(?:10)?)[ _]*\(?(?P<label>[A-Z][^()]*)\)?")
_STATISTIC = r"(?i)(?:sample |weighted )?(?:mean|median|average|total|sum|std|scatter)\W*"
_PLACE_AND_UNIT = re.compile(r"^(.*?)\s*([(\[].*(?:m|10|Hz|K\W|%).*)?$", re.DOTALL)
_LEAST_PLAUSIBLE, _MOST_PLAUSIBLE = 1e8, 1e25


def split_places(raw: RawTable, options: Options) -> list[RawTable]:
    """Return the table itself if it is not wide, and otherwise one for each place, without its empty cells."""
    raw = _with_sources_named(raw, options)
    names = {*map(standard_name, raw.headers), *options.columns}
    if names.isdisjoint(MOLECULE_COLUMNS) and not names.isdisjoint(["source", "environment"]):
        columns, kind = _columns_by_molecule(raw, options), "species"
    else:
        columns, kind = (
            _columns_by_place(raw, options),
            options.wide or ("environment" if "source" in map(standard_name, raw.headers) else "source"),
        )
    if not columns:
        return [raw]
    taken = {position for own in columns.values() for position in own}
    shared = [position for position in range(len(raw.headers)) if position not in taken]
    _refuse_shared_marks(raw, shared, options)
    tables, has_value = [], pd.Series(False, raw.cells.index)
    for place, own in columns.items():
        values = [position for position, text in own.items() if standard_name(text) in VALUE_COLUMNS]
        is_filled = each_distinct(raw.cells[values[0]], lambda text: plain(text) not in MISSING).astype(bool)
        has_value |= is_filled
        _refuse_lone_limits(raw, own, is_filled)
        cells = raw.cells.loc[is_filled, [*shared, *own]].assign(place=place)
        headers = [*(raw.headers[position] for position in shared), *own.values(), kind]
        tables.append(RawTable(headers, cells.set_axis(range(len(headers)), axis=1), raw.skipped))
    if not has_value.all():
        empty = raw.cells[~has_value].iterrows()
        raise row_error(
            "Every row needs a value.", [(row, " ".join(cells).strip(), "has none") for row, cells in empty]
        )
    return [table for table in tables if len(table.cells)]


def _with_sources_named(raw: RawTable, options: Options) -> RawTable:
    """Take a column called Name for the sources, if the other headers are molecules."""
    labels = [text for text in raw.headers if standard_name(text) in (*MOLECULE_COLUMNS, "source")]
    if [text.lower() for text in labels] != ["name"] or options.columns or not _columns_by_molecule(raw, options):
        return raw
    if not all(_is_known(label, options) for label in _columns_by_molecule(raw, options)):
        return raw
    return raw._replace(headers=["source" if text in labels else text for text in raw.headers])


def _refuse_shared_marks(raw: RawTable, shared: list[int], options: Options) -> None:
    """Refuse a column of limits that belongs to no one column of values, and a row that sums up the sources."""
    for position in shared:
        text, cells = raw.headers[position], raw.cells[position]
        if text in (*options.ignore, *options.columns.values(), HEADING_LIMITS):
            continue
        if standard_name(text) == "limit" or not {"<", ">"}.isdisjoint(map(plain, cells.unique())):
            raise ValueError(
                f"The column {text or position + 1!r} marks limits, but does not say of which column. Write <1e12."
            )
        if standard_name(text) == "source" and len(rows := cells[cells.str.fullmatch(_STATISTIC)]):
            raise row_error(
                "A row is one source.", [(row, cell, "sums up the others; delete it") for row, cell in rows.items()]
            )


def _refuse_lone_limits(raw: RawTable, own: dict[int, str], is_filled: pd.Series) -> None:
    """Refuse a figure in a column of limits whose value is empty, since that cell gives no row."""
    for position in (position for position, text in own.items() if standard_name(text) == "limit"):
        lost = raw.cells[position][~is_filled & each_distinct(raw.cells[position], _is_limit_value)]
        if len(lost):
            problems = [(row, cell, f"in {raw.headers[position]} has no value beside it") for row, cell in lost.items()]
            raise row_error("Write a limit in the column of the values, as <1e12.", problems)


def _is_known(label: str, options: Options) -> bool:
    (smiles,) = labels_to_smiles([label], options.catalogue)
    return isinstance(smiles, str) and Species.from_smiles(smiles).flat in options.catalogue.flat_entries


def _is_limit_value(cell: str) -> bool:
    return plain(cell) not in ("0", "1") and _is_density(cell, is_declared=True)


def stack_halves(raw: RawTable) -> RawTable:
    """Put the right half of a table under the left, if it repeats the headers for other molecules."""
    width = len(raw.headers) // 2
    labels = [at for at, text in enumerate(raw.headers[:width]) if standard_name(text) in MOLECULE_COLUMNS]
    if not labels or raw.headers[:width] != raw.headers[width:]:
        return raw
    left, right = (raw.cells.iloc[:, start : start + width].set_axis(range(width), axis=1) for start in (0, width))
    right = right[(right != "").any(axis=1)]
    # Halves with a molecule in common are two sources, or two measurements.
    is_one_list = set(left[labels[0]]).isdisjoint(right[labels[0]])
    return raw._replace(headers=raw.headers[:width], cells=pd.concat([left, right])) if is_one_list else raw


def _columns_by_molecule(raw: RawTable, options: Options) -> dict[str, dict[int, str]]:
    """Do as `_columns_by_place` for a sample, which has a row for each source and columns for each molecule."""
    found: dict[str, dict[int, str]] = defaultdict(dict)
    for position, text in enumerate(raw.headers):
        if text in (*options.ignore, *options.columns.values()):
            continue
        label, rest = _split(text)
        header, (bare, unit) = Header.read(position, text), _PLACE_AND_UNIT.findall(without_marks(text))[0]
        if not label and (about := _ABOUT_A_MOLECULE.fullmatch(bare)):
            label = about["first"] or about["second"]
            rest = "limit" if about["limit"] or about["flag"] else f"N_err {unit}".strip()
        elif not label and header.matches(_ERROR) and (before := [one for one in found if position - 1 in found[one]]):
            label, rest = before[0], f"N_err {header.unit}".strip()
        elif not label and standard_name(text) in CONDITIONS and raw.headers.count(text) > 1 and found:
            label = list(found)[-1]
        elif not label and (logarithm := _LOG_OF_A_MOLECULE.fullmatch(bare)) and not standard_name(text):
            label, rest = logarithm["label"], f"logN {unit}".strip()
        elif bare in ("NH", "NH2"):
            raise ValueError(f"The column {text!r} may hold hydrogen or a radical. Call it N({bare[1:]}) or N({bare}).")
        elif not (label or standard_name(text)):
            has_area = "m" in unit and _is_plain(f"N {unit}", (LINEAR,))
            densities = (_is_density(cell, is_declared=False) for cell in raw.cells[position].unique())
            if _is_known(bare, options) or has_area or any(densities):
                label, rest = bare, f"N {unit}".strip()
        if label and label != "H2":
            found[label][position] = rest
    return {
        label: own for label, own in found.items() if any(standard_name(one) in VALUE_COLUMNS for one in own.values())
    }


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
        if place:
            found[place][position] = rest
    found = {
        place: own for place, own in found.items() if any(standard_name(text) in VALUE_COLUMNS for text in own.values())
    }
    found.pop("H2", None)
    has_plain_values = any(_is_plain(text, VALUE_COLUMNS) for text in offered.values())
    is_sure = len(found) > 1 and not has_plain_values and not any(_NO_PLACE.fullmatch(one.lower()) for one in found)
    if found and (options.wide or is_sure):
        return found
    if any(standard_name(text) in VALUE_COLUMNS for text in offered.values()) and not options.wide:
        return {}
    return _bare_places(raw, offered, is_declared=bool(options.wide))


def _bare_places(raw: RawTable, offered: dict[int, str], *, is_declared: bool) -> dict[str, dict[int, str]]:
    """Find the columns whose header is a place alone, perhaps with a unit, and the errors that follow them."""
    places: dict[str, dict[int, str]] = {}
    for position, text in offered.items():
        header = Header.read(position, text)
        if standard_name(text) in (*MOLECULE_COLUMNS, *_PER_PLACE) or header.matches(_OTHER_QUANTITY):
            continue
        if places and header.matches(_ERROR) and position - 1 in (last := list(places.values())[-1]):
            last[position] = f"N_err {header.unit}".strip()
            continue
        place, unit = _PLACE_AND_UNIT.findall(without_marks(text))[0]
        if _is_plain(f"N {unit}", VALUE_COLUMNS) and any(
            _is_density(cell, is_declared) for cell in raw.cells[position].unique()
        ):
            if not place or place in places or (_NO_PLACE.fullmatch(place.lower()) and not is_declared):
                return {}
            places[place] = {position: f"N {unit}".strip()}
    if is_declared and not places:
        raise ValueError(f"wide= is set, but no column of {raw.headers} holds the values of a place.")
    return places if is_declared or len(places) > 1 else {}


def _split(text: str) -> tuple[str, str]:
    """Split a header such as ``N (TMC-1) [cm-2]`` or ``Tex_L1544`` into a place, if it names one, and the rest."""
    text = without_marks(text[:200])
    if _is_plain(text, _PER_PLACE):
        return "", text
    in_brackets = [
        (one["inside"], text.replace(one[0], "", 1)) for one in re.finditer(r"[(\[](?P<inside>[^()\[\]]+)[)\]]", text)
    ]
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


def _is_density(cell: str, is_declared: bool) -> bool:
    try:
        value = read_number(cell, decimal_mark([cell]) or ".", "exponent").value
    except NumberError:
        return False
    return value > 0 if is_declared else _LEAST_PLAUSIBLE < value < _MOST_PLAUSIBLE
