"""Labels in an inventory that give a molecule outside the catalogue, which are more often slips than discoveries."""

import re
from collections.abc import Iterator, Sequence

import pandas as pd

from sklearn_astrochem.catalogue.comparing import labels_to_smiles
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.molecules import Species, Unreadable, read_molecules
from sklearn_astrochem.molecules.descriptors import count_of
from sklearn_astrochem.molecules.labels import without_markup

_RAISED_DIGIT_AT_END = re.compile(r"[A-Za-z][⁰¹²³⁴-⁹]+$")
_TYPED = "CHNOS0123456789"


def believable_smiles(labels: Sequence[str], catalogue: Catalogue) -> list[str | Unreadable]:
    """Return the SMILES for each label, or a stand-in that says why it cannot be trusted."""
    found = dict(zip(labels, labels_to_smiles(labels, catalogue), strict=True))
    for label, smiles in found.items():
        if isinstance(smiles, str) and (doubt := _doubt(label, smiles, catalogue)):
            found[label] = Unreadable(label, doubt)
    return [found[label] for label in labels]


def uncatalogued_labels(frame: pd.DataFrame, catalogue: Catalogue) -> list[str]:
    """Say what each label was taken for that gives a molecule outside the catalogue."""
    rows = frame[frame["smiles"].map(lambda one: isinstance(one, str)).astype(bool)].drop_duplicates("species")
    species = read_molecules(rows["smiles"]).per_row()
    pairs = zip(rows["species"], rows["smiles"], species, strict=True)
    return [
        f"{label} is read as {smiles}, which is not in the catalogue."
        for label, smiles, one in pairs
        if one.flat not in catalogue.flat_entries
    ]


def _doubt(label: str, smiles: str, catalogue: Catalogue) -> str:
    if _RAISED_DIGIT_AT_END.search(label):
        return "ends in a raised digit, which may be a footnote's mark or a count of atoms; take it off, or lower it"
    species = Species.from_smiles(smiles).flat
    is_unlikely = count_of(species, "metals") or count_of(species, "unpaired")
    if species in catalogue.flat_entries or species.atoms.total() == 1:
        return ""
    if not is_unlikely:
        meant = next((one for one in _slips(without_markup(label)) if one in catalogue.spellings), None)
        return (
            f"would be {smiles}, which is uncatalogued and one slip from {meant}. If it is meant, give its SMILES"
            if meant
            else ""
        )
    isomers = ", ".join(entry.label for entry in catalogue.isomers.get(species.formula, [])[:6])
    hint = f"; the known isomers are {isomers}" if isomers else ""
    return (
        f"would be {smiles}, an uncatalogued radical, carbene or metal compound{hint}. If it is meant, give its SMILES"
    )


def _slips(label: str) -> Iterator[str]:
    """Yield what a label becomes if two neighbours are swapped, or one character is dropped, added or changed."""
    for at in range(len(label) + 1):
        before, after = label[:at], label[at:]
        yield before + after[1:2] + after[:1] + after[2:]
        yield before + after[1:]
        for character in _TYPED:
            yield from (before + character + after, before + character + after[1:])
