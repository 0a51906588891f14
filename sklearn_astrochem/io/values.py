"""From a table's cells to the standard table. A fault of a whole column raises ValueError."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array
from sklearn_astrochem.catalogue.comparing import either_way, proves_smiles
from sklearn_astrochem.io.cells import ColumnParser, each_distinct
from sklearn_astrochem.io.density import read_density
from sklearn_astrochem.io.headers import MOLECULE_COLUMNS, PLACE_COLUMNS, VALUE_COLUMNS, unit_factor
from sklearn_astrochem.io.notes import refuse_notes
from sklearn_astrochem.io.numbers import MISSING, plain, without_marks
from sklearn_astrochem.io.qualifiers import refuse_qualifiers
from sklearn_astrochem.io.states import VIBRATION, vibration_of
from sklearn_astrochem.io.uncatalogued import believable_smiles
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.table.columns import COLUMNS, CONDITIONS, TARGET
from sklearn_astrochem.table.limits import DETECTION, FLAGS, is_limit_header, limits_in

HYDROGEN = Species.from_smiles("[H][H]")
_CITATION = re.compile(
    r"et al\b|^[A-Z][a-z]+(?:\W+|\s(?:&|and)\s\w+\W+)(?:19|20)\d\d[a-z]?\b|\((?:19|20)\d\d[a-z]?\)"
    r"|^[A-Z][a-z]+\+\d\d[a-z]?$"
    r"|(?i:^this (?:work|paper|study)$)|\\cite|^(?:19|20)\d\d[A-Za-z&]+\.\."
)
_DITTO = ("idem", "id.", "ditto", "do.", "same", '"', "''", "〃", "”", "″")
_TEXT_COLUMNS = ("species", "smiles", "selfies", *PLACE_COLUMNS, "kind")
_BOTH_PARTS = re.compile(r"[\s,_-]+\(?(?:A ?\+ ?E|E ?\+ ?A|o ?\+ ?p|ortho ?\+ ?para)\)?$")


def standard_columns(cells: ColumnParser) -> pd.DataFrame:
    """Return the standard columns, then the others as they were, then the target if there is one."""
    if not any(name in cells for name in MOLECULE_COLUMNS):
        raise ValueError(
            f"The table has no column of labels or structures, such as species or smiles, only {cells.raw.headers}."
        )
    _settle_doubtful_headers(cells)
    texts = {name: _text(cells, name) for name in _TEXT_COLUMNS if name in cells}
    _check_places(cells, texts)
    values: dict[str, object] = {name: column.replace("", None) for name, column in texts.items()}
    if "smiles" not in cells and "selfies" not in cells:
        smiles = believable_smiles(texts["species"].tolist(), cells.options.catalogue)
        values = {"species": values["species"], "smiles": smiles} | values
    values |= {
        name: _physical(cells, name)
        for name in (*CONDITIONS, "source_size", "vibrational_state", "isotopologue")
        if name in cells
    }
    frame = pd.DataFrame(values, cells.index)
    if "species" in cells and "vibrational_state" not in cells.options.columns:
        # A label such as HC3N v7=1 would otherwise be fitted as the ground state.
        quanta = each_distinct(texts["species"], vibration_of).to_numpy(float)
        if quanta.any():
            stated = frame.get("vibrational_state", quanta)
            frame["vibrational_state"] = np.where(quanta > 0, np.where(stated > 0, stated, quanta), stated)
    density = read_density(cells, frame, is_hydrogen(frame)) if any(name in cells for name in VALUE_COLUMNS) else {}
    if density:
        sides = limits_in(frame.assign(**density))
        refuse_qualifiers(cells, frame, sides == DETECTION)
        refuse_notes(cells, sides)
    others = {}
    for header in cells.unused():
        is_reserved = header.text.lower() in (*COLUMNS, TARGET) or is_limit_header(header.name)
        name = f"{header.text} (unused)" if is_reserved else header.text or f"column {header.position + 1}"
        others[name] = _as_written(cells.raw.cells[header.position])
    return frame.assign(**others | density).infer_objects()


def is_hydrogen(frame: pd.DataFrame) -> NDArray[np.bool_]:
    """Say which rows are of H2."""
    molecules = read_molecules(frame, errors="nan")
    return np.array([*(one == HYDROGEN for one in molecules.species), False])[molecules.codes]


def _settle_doubtful_headers(cells: ColumnParser) -> None:
    """Look at the cells under the headers that papers use for more than one thing."""
    guessed = {name: header for name, header in cells.headers.items() if name not in cells.options.columns}
    if "source" in guessed:
        is_citation = [bool(_CITATION.search(text)) for text in cells["source"].unique() if text]
        if is_citation and all(is_citation):
            del cells.headers["source"]
        elif any(is_citation):
            raise ValueError(
                "The source column seems to cite papers, not to name clouds. If so, pass columns={'source': None}."
            )
    cores = [header for header in cells.unused() if header.matches("core|clump") and header not in cells.ignored]
    if cores and "source" in cells and "environment" not in {*cells.headers, *cells.options.columns}:
        cells.headers["environment"] = cores[0]
    if "kind" in guessed and not any(name in cells for name in PLACE_COLUMNS) and len(set(cells["kind"]) - {""}) > 1:
        del cells.headers["kind"]  # One source is of one kind, so these are kinds of molecule or of measurement.
    if (v := guessed.get("v_lsr")) and v.name == "v" and not v.unit:
        written = {text.removesuffix(".0") for text in cells["v_lsr"].unique()} - MISSING
        if written and (written <= {"0", "1", "2", "3"} or any("=" in text for text in written)):
            raise ValueError(
                f"The column {v.text!r} may hold velocities or vibrational states. "
                f"Pass columns={{'v_lsr': {v.text!r}}} or columns={{'vibrational_state': {v.text!r}}}."
            )
    if (header := guessed.get("smiles")) and header.name == "structure" and "species" not in cells:
        texts = list(cells["smiles"].unique())
        readings = either_way(texts, cells.options.catalogue)
        if not proves_smiles(texts, readings) and any(isinstance(label, str) for _, label in readings):
            raise ValueError(
                f"The column {header.text!r} may hold SMILES or formulae, and as SMILES, CO is methanol. "
                f"Pass columns={{'smiles': {header.text!r}}} or columns={{'species': {header.text!r}}}."
            )


def _text(cells: ColumnParser, name: str) -> pd.Series:
    """Return a column of names without footnote marks, and with each ditto filled in."""
    texts = cells[name] if name in ("smiles", "selfies") else each_distinct(cells[name], without_marks)
    is_ditto = texts.str.lower().isin(_DITTO) if len(texts) else np.zeros(0, bool)
    if name == "species":
        texts = each_distinct(texts, lambda text: _BOTH_PARTS.sub("", text))
    if name in PLACE_COLUMNS:
        texts = texts.mask(texts.isin(["-", "--", "–", "—", "...", "\\nodata"]), "")
    if not is_ditto.any():
        return texts
    cells.note(name, np.cumprod(is_ditto), "has no row above it to repeat")
    return texts.astype("str").mask(is_ditto).ffill().fillna("").astype(object)


def _check_places(cells: ColumnParser, texts: dict[str, pd.Series]) -> None:
    """Refuse blanks that may mean "as above"."""
    everywhere = np.zeros(len(cells.index))
    for name, scope in [("source", everywhere), ("environment", np.asarray(texts.get("source", everywhere)))]:
        if name in texts:
            is_named = texts[name] != ""
            cells.note(
                name, ~is_named & is_named.groupby(scope).transform("any"), "is empty, where other rows have a name"
            )


def _physical(cells: ColumnParser, name: str) -> Array:
    if name == "isotopologue":
        texts = each_distinct(cells[name], lambda text: re.sub(r"[.,]0+$", "", plain(text)))
        cells.note(name, ~texts.isin([*FLAGS, *MISSING]), "is not 0 or 1")
        return texts.map(FLAGS).to_numpy(float)
    header, column = cells.headers[name], COLUMNS[name]
    values, _, sides = cells.numbers(name, "error", "" if column.unit else f"^{VIBRATION}$")
    if column.unit:
        factor = unit_factor(name, header) or 1
        values = (10 ** values.clip(-99, 99) if header.is_logarithm else values) * factor
        cells.units[name] = (
            f"{'log10 of ' if header.is_logarithm else ''}{f'{factor:g} ' if factor != 1 else ''}{column.unit.name}"
        )
    cells.note(name, sides != DETECTION, "is a limit; give a value, or leave it empty")
    cells.note(name, column.forbids(values), column.fault)
    return values


def _as_written(texts: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(texts.replace("", None), errors="coerce")
    return numbers if (numbers.notna() | (texts == "")).all() else texts.replace("", None)
