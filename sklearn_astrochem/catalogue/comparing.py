"""Compare a label with the structure beside it, and tell labels from SMILES where either may be typed."""

from collections.abc import Sequence

from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.names import label_and_name
from sklearn_astrochem.catalogue.resolving import CONDENSED, Resolution, resolve, resolve_all
from sklearn_astrochem.molecules import Species, Unreadable, read_molecules
from sklearn_astrochem.molecules.descriptors import count_of
from sklearn_astrochem.molecules.formulae import Atoms, element_counts
from sklearn_astrochem.molecules.labels import LabelError, parse_label


def compare_label(text: str, species: Species, catalogue: Catalogue) -> str | None:
    """Return "" if the label fits, None if it cannot be read, or else in what it differs."""
    # A plain formula claims no more than its atoms, though it may also be some isomer's label.
    if text == species.formula:
        return ""
    # A remark after a formula, as in "CO (wing)", does not keep the formula from being checked.
    for part in dict.fromkeys([text, text.split()[0]]):
        # An element that the catalogue lacks is more likely a footnote, as in HCNb.
        likely = {*catalogue.elements, *species.elements}
        formulae = [(atoms, charge) for atoms, charge in _formulae(part) if element_counts(atoms).keys() <= likely]
        differences = [_difference(atoms, charge, species) for atoms, charge in formulae]
        if differences[1:] == [""] and differences[0]:
            return ""  # HC15N is a chain after all.
        try:
            found = resolve(part, catalogue)
        except LabelError:
            if differences:
                return differences[0] or ("shape" if _has_wrong_shape(part, species) else "")
        else:
            if differences or part == text:
                return _difference(found.species.atoms, found.species.charge, species) or _isomerism(found, species)
    return None


def _formulae(text: str) -> list[tuple[Atoms, int]]:
    """Return the atoms and charge with digits read as mass numbers where they can be, and then as counts."""
    try:
        labels = [parse_label(text), parse_label(text, bare_masses=False)]
    except LabelError:
        return []
    return [(label.atoms, label.charge) for label in labels]


def _difference(atoms: Atoms, charge: int, species: Species) -> str:
    if element_counts(atoms) != element_counts(species.atoms):
        return "formula"
    if atoms != species.atoms:
        return "isotopes"
    return "" if charge == species.charge else "charge"


def _has_wrong_shape(text: str, species: Species) -> bool:
    return text.startswith("l-" if count_of(species, "rings") else ("cyclo-", "cyc-"))


def _isomerism(found: Resolution, species: Species) -> str:
    named = found.species
    if named.flat != species.flat:
        # A condensed formula does not show a ring that closes it.
        may_be_ring = found.origin == CONDENSED and count_of(species, "rings")
        return "" if may_be_ring else f"being another isomer than {found.smiles}"
    if named.family == species.family:
        return (
            "" if named == species or "@" in species.skeleton or "=" in species.skeleton else "where its isotopes are"
        )
    return "" if species.flat in (named.family, species.family) else "its E or Z form"


def labels_to_smiles(texts: Sequence[str], catalogue: Catalogue) -> list[str | Unreadable]:
    """Return the SMILES for each label, or a stand-in that holds the cause."""
    outcomes = zip(texts, resolve_all(texts, catalogue), strict=True)
    return [Unreadable(text, one) if isinstance(one, str) else one.smiles for text, one in outcomes]


def is_catalogued(label: str, catalogue: Catalogue) -> bool:
    """Whether a label is that of a catalogued molecule, or of one of its isotopologues."""
    (found,) = resolve_all([label], catalogue)
    return not isinstance(found, str) and found.species.flat in catalogue.flat_entries


def either_way(texts: Sequence[str], catalogue: Catalogue) -> list[tuple[str | None, str | Unreadable | None]]:
    """Return each text's reading as SMILES and as a label, with None where it has none, or the two agree.

    A valid SMILES string counts as a label too only if that label is in the catalogue.
    """
    molecules = read_molecules(list(texts), errors="nan")
    unread = [texts[row] for row in molecules.problems]
    resolved = dict(zip(unread, labels_to_smiles(unread, catalogue), strict=True))
    readings: list[tuple[str | None, str | Unreadable | None]] = []
    for row, (text, code) in enumerate(zip(texts, molecules.codes, strict=True)):
        if code >= 0:
            entry = catalogue.labelled(text) if text.isalpha() and text.isupper() else None
            readings.append((text, entry.smiles if entry and entry.species != molecules.species[code] else None))
        elif isinstance(label := resolved[text], Unreadable):
            readings.append((None, Unreadable(text, f"{molecules.problems[row]}, and as a label it {label.cause}")))
        else:
            readings.append((None, label))
    return readings


def proves_smiles(texts: Sequence[str], readings: Sequence[tuple[str | None, object]]) -> bool:
    """Whether any text, with its readings from `either_way`, can only have been meant as SMILES."""
    return any(
        smiles and not label and not text.isalpha() for text, (smiles, label) in zip(texts, readings, strict=True)
    )


def describe(smiles: str, catalogue: Catalogue) -> str:
    """Name a molecule in a message."""
    label, name = label_and_name(Species.from_smiles(smiles), catalogue)
    return f"{name} ({label})" if name else label
