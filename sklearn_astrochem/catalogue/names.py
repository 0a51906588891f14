"""From structures to the labels and names that astronomers print."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem

from sklearn_astrochem.catalogue.entries import Catalogue, Entry, label_key
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.condensed import place_isotopes, read_condensed
from sklearn_astrochem.molecules.descriptors import count_of
from sklearn_astrochem.molecules.formulae import charge_suffix, isotope_name
from sklearn_astrochem.molecules.isotopes import rare_isotopes
from sklearn_astrochem.molecules.labels import Label, LabelError, parse_label
from sklearn_astrochem.molecules.stereo import geometry_of

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
_MOST_SPELLED = 20  # heavy atoms
_ISOMER = " isomer"


def label_and_name(species: Species, catalogue: Catalogue | None = None) -> tuple[str, str]:
    """Return the catalogue's label and name; outside it, a formula that is no other molecule's label, and no name.

    Examples
    --------
    >>> [label_and_name(Species.from_smiles(text)) for text in ["OC=O", "C#C[13C]#N", "C1OO1"]]
    [('HCOOH', 'formic acid'), ('HCC13CN', 'cyanoacetylene (13C)'), ('c-CH2O2', '')]
    """
    label, name = _marked_label_and_name(species, catalogue or Catalogue.of())
    return re.sub(r"[\[\]]", "", label), name


def naming_columns(species: Sequence[Species], catalogue: Catalogue | None = None) -> dict[str, NDArray[np.object_]]:
    """Return the ``label``, ``name`` and ``formula`` of each species, for a table."""
    rows = np.array([(*label_and_name(one, catalogue), one.formula) for one in species], dtype=object).reshape(-1, 3)
    return dict(zip(("label", "name", "formula"), rows.T, strict=True))


def caption(species: Species, catalogue: Catalogue | None = None) -> str:
    """Return the typeset label with the name, for a figure."""
    name = label_and_name(species, catalogue)[1]
    return f"{typeset(species, catalogue)} ({name})" if name else typeset(species, catalogue)


def typeset(species: Species, catalogue: Catalogue | None = None) -> str:
    """Return the label with Unicode subscripts and superscripts, which need no markup.

    Examples
    --------
    >>> [typeset(Species.from_smiles(text)) for text in ["N#CC#C", "[13CH]#[O+]", "N#Cc1cccc2ccccc12"]]
    ['HC₃N', 'H¹³CO⁺', '1-C₁₀H₇CN']
    """
    label = _marked_label_and_name(species, catalogue or Catalogue.of())[0]
    label = re.sub(
        r"\[(?P<mass>\d+)(?P<element>\w+)\]",
        lambda isotope: isotope["mass"].translate(_SUPERSCRIPTS) + isotope["element"],
        label,
    )
    label = re.sub(
        r"(?P<sign>[+-])(?P<size>\d*)(?=$| isomer)",
        lambda charge: (charge["size"] + charge["sign"]).translate(_SUPERSCRIPTS),
        label,
    )
    return re.sub(r"(?<=[A-Za-z)])\d+", lambda count: count[0].translate(_SUBSCRIPTS), label)


@lru_cache(maxsize=16_384)
def _marked_label_and_name(species: Species, catalogue: Catalogue) -> tuple[str, str]:
    """Return the name, and the label with its isotopes in square brackets."""
    entry = catalogue.entries.get(species.family) or catalogue.entries.get(species.flat)
    geometry = "" if species.family in catalogue.entries else geometry_of(species.family)
    prefix = f"{geometry}-" if geometry else ""
    if entry is None:
        return prefix + _outside_label(species, catalogue), ""
    if not species.is_isotopologue:
        return prefix + entry.label, prefix + entry.name if entry.name else ""
    isotopes = ", ".join(f"{count} {name}" if count > 1 else name for name, count in rare_isotopes(species).items())
    label = _with_isotopes(species, entry, catalogue)
    return prefix + label if label else species.formula + _ISOMER, f"{prefix}{entry.name or entry.label} ({isotopes})"


def _with_isotopes(species: Species, entry: Entry, catalogue: Catalogue) -> str:
    """Write the isotopes into the first of an entry's labels that can say where they are."""
    for text in (text for text, one in catalogue.spellings.items() if one is entry and not text.islower()):
        try:
            label = parse_label(text)
        except LabelError:
            continue
        for marked in label.with_isotopes(species.atoms):
            if list(place_isotopes(marked, catalogue.smiles_of(species.family))) == [species]:
                return str(marked)
    return ""


def _outside_label(species: Species, catalogue: Catalogue) -> str:
    if "." in species.skeleton:
        return species.formula + _ISOMER
    is_cyclic = bool(re.search(r"\][=/\\]?[\d%]", species.skeleton))
    if not is_cyclic and species.size <= _MOST_SPELLED:
        text = _spelled(species.graph()) + charge_suffix(species.charge)
        if _means_no_other(text, species, catalogue):
            return text
    rivals = catalogue.isomers.get(species.family.formula, [])
    if is_cyclic and not any(count_of(one.species, "rings") for one in rivals):
        return f"c-{species.formula}"
    return ("c-" if is_cyclic else "") + species.formula + _ISOMER


def _means_no_other(text: str, species: Species, catalogue: Catalogue) -> bool:
    is_ordinary = not (species.charge or species.is_isotopologue or count_of(species, "unpaired"))
    if is_ordinary and species.formula not in catalogue.isomers and not re.search(r"\d\d", text):
        return True
    try:
        label: Label = parse_label(re.sub(r"[\[\]]", "", text))
    except LabelError:
        return False
    if label.atoms != species.atoms:
        return False
    if entry := catalogue.labels.get(label_key(label)):
        return entry.species.flat == species.flat
    if count_of(species, "unpaired") or species.charge:
        # CH3COCH3 is the ketone, and not the carbene that has its atoms in this order.
        return not re.search("[OS].", text.rstrip("+-H")) or set(read_condensed(label)) <= {species.flat}
    return True


class _Branch(NamedTuple):
    """The length of the longest path onward from an atom, and the parts of its text."""

    length: int
    parts: list[str]


def _spelled(graph: Chem.Mol) -> str:
    """Write a molecule without rings along its longest path, from the end with more hydrogen."""
    atoms = {atom.GetIdx(): atom for atom in graph.GetAtoms() if atom.GetAtomicNum() > 1}
    if not atoms:
        return "".join(_symbol(atom) + _hydrogens(atom) for atom in graph.GetAtoms())
    onward = {
        index: [one.GetIdx() for one in atom.GetNeighbors() if one.GetIdx() in atoms] for index, atom in atoms.items()
    }

    texts = {index: _symbol(atom) + _hydrogens(atom) for index, atom in atoms.items()}

    def written(index: int, came_from: int) -> _Branch:
        branches = [written(other, index) for other in onward[index] if other != came_from]
        branches.sort(key=lambda branch: (branch.length, branch.parts[0] != "O"))
        longest = branches.pop() if branches else _Branch(0, [])
        sides = ["(" + "".join(branch.parts) + ")" for branch in branches]
        return _Branch(longest.length + 1, [texts[index], *sides, *longest.parts])

    paths = {index: written(index, -1) for index in atoms if len(onward[index]) < 2}
    start = max(paths, key=lambda at: (paths[at].length, _hydrogen_count(atoms[at]), -atoms[at].GetAtomicNum()))
    parts = paths[start].parts
    if len(parts) > 1 and _hydrogen_count(atoms[start]) == 1:
        parts[:1] = [_hydrogens(atoms[start]), _symbol(atoms[start])]  # HOCH2CN, HC5N
    runs = [(part, len(list(run))) for part, run in groupby(parts)]
    return "".join(f"C{count}" if part == "C" and count > 2 else part * count for part, count in runs)


def _symbol(atom: Chem.Atom) -> str:
    name = isotope_name(atom.GetSymbol(), atom.GetIsotope())
    return f"[{name}]" if name[0].isdigit() else name


def _hydrogen_count(atom: Chem.Atom) -> int:
    return atom.GetTotalNumHs(includeNeighbors=True)


def _hydrogens(atom: Chem.Atom) -> str:
    masses = [0] * atom.GetNumExplicitHs()
    if atom.GetAtomicNum() > 1:
        masses += [other.GetIsotope() for other in atom.GetNeighbors() if other.GetAtomicNum() == 1]
    counts = {"H": masses.count(0), "D": masses.count(2), "T": masses.count(3)}
    return "".join(symbol + (str(count) if count > 1 else "") for symbol, count in counts.items() if count)
