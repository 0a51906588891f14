"""From labels and names to structures. Whatever could mean two molecules is refused."""

import difflib
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rdkit import Chem

from sklearn_astrochem._tables import as_pandas, check_option, quote, row_error
from sklearn_astrochem.catalogue.entries import Catalogue, Entry, label_key, name_key
from sklearn_astrochem.catalogue.names import label_and_name
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.condensed import place_isotopes, read_condensed
from sklearn_astrochem.molecules.descriptors import count_of
from sklearn_astrochem.molecules.formulae import charge_suffix, element_counts, format_formula
from sklearn_astrochem.molecules.labels import Label, LabelError, parse_label, read_suffixes, without_markup
from sklearn_astrochem.molecules.spelling import to_smiles
from sklearn_astrochem.molecules.stereo import with_geometry

CATALOGUE, ISOTOPOLOGUE, CONDENSED = "catalogue", "isotopologue", "condensed formula"

_SYNONYMS = {"cyclo": "c", "cyc": "c", "iso": "i", "tert": "t", "ortho": "o", "para": "p", "meta": "m"}
_GEOMETRIES = {"E": "E", "Z": "Z", "trans": "E", "cis": "Z", "Trans": "E", "Cis": "Z", "t": "E", "c": "Z"}
_ALKYLS = {
    ("n", "C3H7"): "CH3CH2CH2", ("i", "C3H7"): "(CH3)2CH",
    ("n", "C4H9"): "CH3CH2CH2CH2", ("i", "C4H9"): "(CH3)2CHCH2", ("t", "C4H9"): "(CH3)3C",
}  # fmt: skip
_NAME_PREFIX = re.compile(r"\(?(?P<word>[A-Za-z'+-]{1,10}?)\)?[- ](?=.)")
_NAME_SUFFIX = re.compile(r"[,;]? ?\(?v\w?\d? ?=.*|[ _-](?:A|E|AA|AE|EA|EE)$")
_BRANCHED = Chem.MolFromSmarts("[D3,D4]")
_HINTS_SHOWN = 20


class Resolution(NamedTuple):
    """What a label stands for, and by which rule. `part` is its spin, symmetry or conformer state, if it has one."""

    species: Species
    smiles: str
    origin: str
    vibration: int = 0
    part: str = ""


class UnknownLabelError(LabelError):
    """A label that fits no molecule, as opposed to one that fits several."""


def resolve_labels(labels: Any, *, catalogue: pd.DataFrame | None = None, errors: str = "raise") -> pd.DataFrame:
    """Give the structure for each label or name. ``CO`` is carbon monoxide here, since no SMILES is read.

    Parameters
    ----------
    labels : list, array or Series of str
        As papers, CDMS, JPL, Splatalogue or XCLASS write them, in plain text, LaTeX or Unicode.
    catalogue : DataFrame, optional
        From `load_catalogue`, if you have added rows.
    errors : {"raise", "nan"}, default="raise"
        With ``"nan"``, an unknown or ambiguous label has its ``problem`` in place of a structure.

    Returns
    -------
    DataFrame
        In order: ``smiles``, the usual ``label``, the ``name``, the structure's ``origin`` ("catalogue",
        "isotopologue" or "condensed formula"), the ``vibrational_state``, and the ``part`` of the species
        that the label names, such as an ortho state or a conformer.

    Examples
    --------
    >>> resolve_labels(["HCCCN", "H13CO+", "methyl formate"])[["smiles", "label", "origin"]]
            smiles    label        origin
    0       C#CC#N     HC3N     catalogue
    1  [13CH]#[O+]   H13CO+  isotopologue
    2        COC=O  CH3OCHO     catalogue
    """
    check_option("errors", errors, ["raise", "nan"])
    labels = as_pandas(labels)
    if isinstance(labels, str) or np.ndim(labels) != 1:
        raise ValueError(f"Expected a list of labels, such as ['HC3N'], not {quote(labels)}.")
    known, values = Catalogue.of(catalogue), pd.Series(labels, dtype=object)
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    outcomes = resolve_all(list(distinct), known)
    if errors == "raise" and (bad := [code for code, one in enumerate(outcomes) if isinstance(one, str)]):
        rows = np.flatnonzero(np.isin(codes, bad))
        raise row_error(
            f"Cannot resolve {len(rows)} of {len(values)} labels (rows count from 0).",
            ((row, distinct[codes[row]], str(outcomes[codes[row]])) for row in rows),
        )
    records = [
        (None, None, None, None, 0, "", one)
        if isinstance(one, str)
        else (one.smiles, *label_and_name(one.species, known), one.origin, one.vibration, one.part, "")
        for one in outcomes
    ]
    table = pd.DataFrame(records, columns=["smiles", "label", "name", "origin", "vibrational_state", "part", "problem"])
    table = table.iloc[codes].set_axis(values.index)
    return table if errors == "nan" else table.drop(columns="problem")


def resolve_all(texts: Sequence[Any], catalogue: Catalogue) -> list[Resolution | str]:
    """Return what each label stands for, or the reason why that cannot be said."""
    # Beside SiO_0 or SiO_1, SiO_2 is a third component and not silicon dioxide.
    numbered = {text[:-2] for text in texts if isinstance(text, str) and text.endswith(("_0", "_1"))}
    outcomes: dict[Any, Resolution | str] = {}
    hints = 0
    for text in dict.fromkeys(texts):
        try:
            if not isinstance(text, str) or not text.strip():
                raise LabelError("is no label" if pd.notna(text) and str(text).strip() else "is missing")
            stem, _, number = text.rpartition("_")
            outcomes[text] = resolve(stem if stem in numbered and number.isdigit() else text, catalogue)
        except UnknownLabelError as error:
            # Looking for near misses is slow, so only as many get them as a message shows.
            hints += 1
            outcomes[text] = f"{error}{_nearest(text, catalogue) if hints <= _HINTS_SHOWN else ''}"
        except LabelError as error:
            outcomes[text] = str(error)
    return [outcomes[text] for text in texts]


@lru_cache(maxsize=16_384)
def resolve(text: str, catalogue: Catalogue) -> Resolution:
    """Resolve one label or name, or raise LabelError."""
    if entry := catalogue.spellings.get(text) or catalogue.names.get(name_key(text[:200])):
        return Resolution(entry.species, entry.smiles, CATALOGUE)
    try:
        label = parse_label(text)
    except LabelError as error:
        if named := _by_name(text, catalogue):
            return named
        raise UnknownLabelError(*error.args) from None
    return _structure(label._replace(vibration=0), catalogue)._replace(vibration=label.vibration)


@lru_cache(maxsize=16_384)
def _structure(label: Label, catalogue: Catalogue) -> Resolution:
    words = [_SYNONYMS.get(word, word) for word in (*label.isomer, *label.states)]
    parent, words = _parent(label, words, catalogue)
    species, part = _qualified(parent, words, catalogue)
    origin = CATALOGUE if catalogue.find(species) else CONDENSED
    smiles = catalogue.smiles_of(species)
    if label.has_isotopes:
        found = place_isotopes(label, smiles)
        if len(found) != 1:
            options = ", ".join(list(found.values())[:6])
            raise LabelError(f"does not say which atoms are the rare isotopes; it could be {options}")
        species, smiles = found.popitem()
        # A rare isotope can itself give a double bond an E and a Z form, as in cis-CHDCHCN.
        if part in _GEOMETRIES and (isomer := with_geometry(species, _GEOMETRIES[part])):
            species, smiles, part = isomer, to_smiles(isomer), ""
        origin = ISOTOPOLOGUE if origin == CATALOGUE else origin
    return Resolution(species, smiles, origin, part=part)


def _by_name(text: str, catalogue: Catalogue) -> Resolution | None:
    """Resolve a name that has a state before or after it, as in trans-ethanol, v=0."""
    text = without_markup(text[:200])
    suffix = _NAME_SUFFIX.search(text)
    name, prefix = text[: suffix.start()] if suffix else text, None
    if name_key(name) not in catalogue.names and (prefix := _NAME_PREFIX.match(name)):
        name = name[prefix.end() :]
    if not (entry := catalogue.names.get(name_key(name))):
        return None
    try:
        # Only a word that could stand before a formula may stand before a name: methyl acetone is no acetone.
        before = parse_label(f"{prefix['word']}-C" if prefix else "C")
        vibration, states = read_suffixes(suffix[0] if suffix else "")
    except LabelError:
        return None
    words = [_SYNONYMS.get(word, word) for word in (*before.isomer, *before.states, *states)]
    species, part = _qualified(entry.species, words, catalogue)
    return Resolution(species, catalogue.smiles_of(species), CATALOGUE, vibration, part)


def _parent(label: Label, words: list[str], catalogue: Catalogue) -> tuple[Species, list[str]]:
    """Return the main isotopologue, and the prefixes and states that were not needed to find it."""
    for used in dict.fromkeys([tuple(words), *((word,) for word in words)]):
        if used and (entry := catalogue.labels.get(label_key(label, used))):
            return entry.species, [word for word in words if word not in used]
    for (prefix, group), spelled in _ALKYLS.items():
        if prefix in words and re.match(rf"{group}(?!\d)", label.parent_formula):
            spelled_out = parse_label(label.parent_formula.replace(group, spelled, 1))._replace(charge=label.charge)
            return _parent(spelled_out, [word for word in words if word != prefix], catalogue)
    counts = element_counts(label.atoms)
    formula = format_formula(Counter({(element, 0): count for element, count in counts.items()}), label.charge)
    isomers, entry = catalogue.isomers.get(formula, []), catalogue.labels.get(label_key(label))
    has_order = _shows_order(label, isomers)
    if entry and (has_order or catalogue.spellings.get(label.parent_formula + charge_suffix(label.charge)) is entry):
        return entry.species, words
    if len(isomers) == 1 and (isomers[0].species.size == 1 or counts.total() == 2):
        return isomers[0].species, words
    if has_order and counts.keys() <= catalogue.elements:
        readings = read_condensed(label)
        # H3C5N can be read as a chain, but more likely counts the atoms of a known isomer.
        may_only_count = isomers and len(label.tokens) == len(counts) and counts["C"] > 2
        if len(readings) == 1 and (catalogue.find(readings[0]) or not may_only_count):
            return readings[0], words
        if len(readings) > 1:
            raise LabelError(f"could be any of the structures {', '.join(map(to_smiles, readings))}")
    if isomers:
        listed = ", ".join(f"{one.label} ({one.name})" for one in isomers)
        raise LabelError(f"does not say which isomer is meant; the catalogue has {listed}")
    raise UnknownLabelError("is not in the catalogue, and does not spell out one structure")


def _shows_order(label: Label, isomers: list[Entry]) -> bool:
    """Whether a label shows how its atoms are joined, as H2CCCO does, and does not just count them."""
    written = [token.symbol for token in label.tokens]
    if len(set(written)) < len(written) or "(" in written:
        return True
    runs = sum(token.times > 1 and token.symbol != "H" for token in label.tokens)
    is_alphabetical = written[:2] == ["C", "H"] and written[2:] == sorted(written[2:])  # CH3NO
    may_be_ring = runs and any(count_of(one.species, "rings") for one in isomers)  # H2C3O
    return not (runs > 1 or may_be_ring or (is_alphabetical and isomers))


def _qualified(species: Species, words: list[str], catalogue: Catalogue) -> tuple[Species, str]:
    """Apply the remaining prefixes, each of which has to fit; return the species and the part of it that they name."""
    parts = []
    for word in words:
        is_cyclic = count_of(species, "rings") > 0
        if word in _GEOMETRIES and (isomer := with_geometry(species, _GEOMETRIES[word])):
            species = isomer
        elif word == "c" and not is_cyclic and _may_be_cis(species, catalogue):
            parts.append("cis")
        elif word in ("c", "l", "n"):
            is_branched = word == "n" and species.graph().HasSubstructMatch(_BRANCHED)
            if is_cyclic != (word == "c") or is_branched:
                raise LabelError(f"has the prefix {word}-, which does not fit {to_smiles(species)}")
        elif word in ("Z", "i", "m") or word[0].isdigit():
            raise LabelError(f"has the prefix {word}-, which is not known for {species.formula}")
        else:
            parts.append(word)
    return species, " ".join(parts)


def _may_be_cis(species: Species, catalogue: Catalogue) -> bool:
    """Whether c- can only mean cis, as in c-HCOOH: there is an OH or SH to turn, and no known ring of that formula."""
    has_ring = any(count_of(one.species, "rings") for one in catalogue.isomers.get(species.formula, []))
    return bool(re.search(r"\[[OS]H\]", species.skeleton)) and species.size > 2 and not has_ring


def _nearest(text: str, catalogue: Catalogue) -> str:
    spellings = {spelling.casefold(): spelling for spelling in catalogue.spellings}
    close = difflib.get_close_matches(without_markup(text[:60]).casefold(), spellings, 3, 0.5)
    return f"; the nearest known are {', '.join(spellings[one] for one in close)}" if close else ""
