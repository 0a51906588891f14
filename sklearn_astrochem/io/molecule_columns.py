"""Find the columns of each molecule, in a sample with a row for each source."""

import re
from collections import defaultdict

from sklearn_astrochem.catalogue.comparing import is_catalogued
from sklearn_astrochem.io.compound import (
    ERROR_HEADER,
    Groups,
    is_density,
    is_plain,
    name_and_quantity,
    name_and_unit,
    with_values,
)
from sklearn_astrochem.io.headers import LINEAR, MOLECULE_COLUMNS, PLACE_COLUMNS, Header, label_key, standard_name
from sklearn_astrochem.io.numbers import is_number, without_marks
from sklearn_astrochem.io.options import Options
from sklearn_astrochem.io.raw import RawTable
from sklearn_astrochem.table.columns import CONDITIONS

# The headers of a column that qualifies another, and what each becomes.
_QUALIFIERS = {
    r"(?:e|err)_(.+)|(.+?)[_ ](?:err|error|unc)": "N_err",
    r"[lf]_(.+)|(.+?)[_ ]flag": "limit",
    r"(.+?)[_ ](?:ul|uplim)": "upper limit",
}
_LOGARITHM = re.compile(r"(?i:log(?:10)?)[ _]*\(?(?P<label>[A-Z][^()]*)\)?")
# CDS writes the column density of methanol as NCH3OH or logN-CH3OH.
_GLUED = re.compile(r"\b(?P<quantity>(?:[elf]_)?(?:log)?N)-?(?P<label>[A-Z\d]\w*\+?)")
_RATIO = re.compile(
    r"(?P<log>log(?:10)?)?[ (\[]*(?P<label>[\w^+-]+)[)\] ]*/[ (\[]*(?P<reference>[\w^+-]+)[)\] ]*(?:ratio)?(?P<unit>.*)"
)
_FORMULA = re.compile(r"\d*[A-Z][A-Za-z\d]+\+?")
_COORDINATE = r"(?:ra|dec?|alpha|delta|α|δ)(?:j?2000|icrs)?|gl(?:on|at)"


def with_sources_named(raw: RawTable, options: Options) -> RawTable:
    """If only the headers are molecules, and no column is called the source, take the one that names the rows."""
    names = list(map(standard_name, raw.headers))
    labels = [at for at, name in enumerate(names) if name in MOLECULE_COLUMNS]
    is_called_name = [raw.headers[at].lower() for at in labels] == ["name"]
    is_unnamed = not labels and set(names).isdisjoint(PLACE_COLUMNS)
    if not (is_called_name or is_unnamed) or options.columns.keys() & {*PLACE_COLUMNS, *MOLECULE_COLUMNS}:
        return raw
    molecules = columns_by_molecule(raw, options)
    if not molecules or not all(is_catalogued(label, options.catalogue) for label in molecules):
        return raw
    before = range(min(position for own in molecules.values() for position in own))
    # A running number names the rows only if no text does.
    distinct = [
        at for at in before if raw.cells[at].is_unique and not Header.read(at, raw.headers[at]).matches(_COORDINATE)
    ]
    keys = labels or sorted(distinct, key=lambda at: all(map(is_number, raw.cells[at])))
    return raw._replace(headers=["source" if [at] == keys[:1] else text for at, text in enumerate(raw.headers)])


def columns_by_molecule(raw: RawTable, options: Options) -> Groups:
    """Return the columns of each molecule, H2 included. One that has only a ratio to another gets that."""
    offered, found = _unglued(options.offered(raw.headers), options), defaultdict[str, dict[int, str]](dict)
    ratios = {position: ratio for position, text in offered.items() if (ratio := _ratio_in(text, options))}
    for position, text in offered.items():
        if position in ratios:
            continue
        label, rest = _molecule_and_quantity(text, options)
        before = next((one for one in found if position - 1 in found[one]), "")
        header, (bare, unit) = Header.read(position, text.replace(f"({before})", "")), name_and_unit(text)
        if not label and before and (header.matches(ERROR_HEADER) or text in ("±", "+/-")):
            label, rest = before, f"N_err {header.unit}"
        elif not label and found and standard_name(text) in CONDITIONS and raw.headers.count(text) > 1:
            label = list(found)[-1]
        elif not (label or standard_name(text)):
            # An unreadable label above column densities is taken for a molecule, so that it is reported.
            has_area = "m" in unit and is_plain(f"N {unit}", (LINEAR,))
            if has_area or any(is_density(cell, is_declared=False) for cell in raw.cells[position].unique()):
                label, rest = bare, f"N {unit}"
        if label:
            found[label][position] = rest.strip()
    measured = set(map(label_key, with_values(found)))
    for position, ratio in ratios.items():
        has_reference = label_key(ratio["reference"]) in measured or options.reference is not None
        if has_reference and label_key(ratio["label"]) not in measured:
            unit = ratio["unit"].strip("()[] ")
            found[ratio["label"]][position] = f"{ratio['log'] or ''}N/N({ratio['reference']}) {unit and f'({unit})'}"
    return with_values(found)


def refuse_unread_molecules(raw: RawTable, groups: Groups, options: Options) -> None:
    """Refuse an unused column of figures whose header names a molecule that no other column gives."""
    read, taken = {*map(label_key, groups), "h2"}, {position for own in groups.values() for position in own}
    for position, text in options.offered(raw.headers).items():
        if (
            position in taken
            or standard_name(text) in PLACE_COLUMNS
            or not any(map(is_number, raw.cells[position][:100]))
        ):
            continue
        # CDS writes the abundance of methanol as XCH3OH.
        for label in (word.removeprefix("X") for word in _FORMULA.findall(_without_markup(text))):
            if len(label) > 1 and label_key(label) not in read and is_catalogued(label, options.catalogue):
                raise ValueError(
                    f"The column {text!r} names {label}, but is not understood. Call it N({label}) or, for a ratio, "
                    f"{label}/CH3OH, with any unit after that in brackets; or set ignore={text!r}."
                )


def _ratio_in(text: str, options: Options) -> re.Match[str] | None:
    """Recognise the ratio of two molecules, such as [HCN]/[HNC] or N(HCN)/N(HNC) (%)."""
    ratio = _RATIO.fullmatch(_without_markup(text))
    is_of_molecules = ratio and all(is_catalogued(ratio[part], options.catalogue) for part in ("label", "reference"))
    return ratio if is_of_molecules else None


def _without_markup(text: str) -> str:
    """Write a header without LaTeX, and without the N before a molecule."""
    text = re.sub(r"\\d?frac\{(.*)\}\{(.*)\}", r"\1/\2", without_marks(text[:200]))
    text = re.sub(r"\\(?:rm|mathrm|text|ce)(?![a-z]) ?|[${}]", "", text)
    return re.sub(r"_(?=\d)|\bN(?:_|(?=\())", "", text)


def _molecule_and_quantity(text: str, options: Options) -> tuple[str, str]:
    """Split a header into a molecule's label, if it has one, and the rest."""
    bare, unit = name_and_unit(text)
    for pattern, quantity in _QUALIFIERS.items():
        about = re.fullmatch(pattern, bare, re.IGNORECASE)
        if about and (label := _molecule_and_quantity("".join(about.groups("")), options)[0]):
            return label, f"{quantity} {unit}" if quantity == "N_err" else quantity
    label, rest = name_and_quantity(text)
    if label or standard_name(text):
        return label, rest
    if logarithm := _LOGARITHM.fullmatch(bare):
        return logarithm["label"], f"logN {unit}"
    if bare in ("NH", "NH2"):
        raise ValueError(f"The column {text!r} may hold hydrogen or a radical. Call it N({bare[1:]}) or N({bare}).")
    return (bare, f"N {unit}") if is_catalogued(bare, options.catalogue) else ("", text)


def _unglued(headers: dict[int, str], options: Options) -> dict[int, str]:
    """If any header can only be N and a molecule, as NCH3OH is, read all that way, and refuse one such as NCO."""
    matches = {at: one for at, text in headers.items() if not standard_name(text) and (one := _GLUED.match(text))}
    glued = [
        one for one in matches.values() if "_" not in one["quantity"] and is_catalogued(one["label"], options.catalogue)
    ]
    doubtful = [one for one in glued if is_catalogued(one[0], options.catalogue)]
    if len(doubtful) == len(glued):
        return headers
    if one := next((one for one in doubtful if one["label"] != "H2"), None):
        raise ValueError(f"The column {one[0]!r} may be of either molecule. Call it N({one[0]}) or N({one['label']}).")
    return headers | {at: _GLUED.sub(r"\g<quantity>(\g<label>)", headers[at], count=1) for at in matches}
