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
from sklearn_astrochem.io.headers import LINEAR, MOLECULE_COLUMNS, PLACE_COLUMNS, Header, standard_name
from sklearn_astrochem.io.numbers import is_number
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
_RATIO = re.compile(r"(?:N\()?(?P<label>[^/()]+)\)? ?/ ?(?:N\()?(?P<reference>[^/()]+)\)?")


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
    keys = labels or sorted(before, key=lambda at: all(map(is_number, raw.cells[at])))
    return raw._replace(headers=["source" if [at] == keys[:1] else text for at, text in enumerate(raw.headers)])


def columns_by_molecule(raw: RawTable, options: Options) -> Groups:
    """Return the columns of each molecule, H2 included. One that has only a ratio to another gets that."""
    offered, found = _unglued(options.offered(raw.headers), options), defaultdict[str, dict[int, str]](dict)
    for position, text in offered.items():
        label, rest = _molecule_and_quantity(text, options)
        before = next((one for one in found if position - 1 in found[one]), "")
        header, (bare, unit) = Header.read(position, text.replace(f"({before})", "")), name_and_unit(text)
        if not label and before and header.matches(ERROR_HEADER):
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
    measured = with_values(found)
    for position, text in offered.items():
        bare, unit = name_and_unit(text)
        ratio = _RATIO.fullmatch(bare)
        if not ratio or (label := ratio["label"].strip()) in measured or not is_catalogued(label, options.catalogue):
            continue
        if ratio["reference"] in measured or options.reference is not None:
            found[label][position] = f"N/N({ratio['reference']}) {unit}".strip()
    return with_values(found)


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
    """If any header can only be N and a molecule, as NCH3OH is, read all that way: NCO is then the column of CO."""
    matches = {at: one for at, text in headers.items() if not standard_name(text) and (one := _GLUED.match(text))}
    if not any(
        is_catalogued(one["label"], options.catalogue) and not is_catalogued(one[0], options.catalogue)
        for one in matches.values()
        if "_" not in one["quantity"]
    ):
        return headers
    return headers | {at: _GLUED.sub(r"\g<quantity>(\g<label>)", headers[at], 1) for at in matches}
