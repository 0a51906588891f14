"""The features by which molecules are compared, in the atlas and in the user's table alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.assumptions import KINDS
from sklearn_astrochem.atlas.dilution import Dilution
from sklearn_astrochem.atlas.store import Record
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.descriptors import COMPOSITION, compositions, fingerprints
from sklearn_astrochem.molecules.parsing import ELEMENTS
from sklearn_astrochem.properties.lookup import records_for
from sklearn_astrochem.properties.record import total_dipole

# Solar abundances from H to Zn, rounded, as log10(X/H) + 12. Chlorine already makes a molecule as rare
# as an inventory can show, so scarcer elements, and all heavier ones, count as that.
_SOLAR = dict(zip(ELEMENTS, [
    12, 10.9, 1.1, 1.4, 2.7, 8.4, 7.8, 8.7, 4.6, 7.9, 6.2, 7.6, 6.5, 7.5, 5.4,
    7.1, 5.5, 6.4, 5.0, 6.3, 3.2, 5.0, 3.9, 5.6, 5.4, 7.5, 5.0, 6.2, 4.2, 4.6,
], strict=False))  # fmt: skip
_HYDRIDES = {"H": "[H][H]", "C": "C", "N": "N", "O": "O", "S": "S", "Si": "[SiH4]", "P": "P"}
# In kJ/mol: gaps well below this hardly count, and a typical bond gives off this much when it takes up H2.
_SMALL_GAP, _TYPICAL_RELEASE = 50, 90
# Radio astronomers began to find molecules in the first of these years.
_FIRST_YEAR, _RECENT_YEAR = 1968, 2020
_WEAK_DIPOLE, _USUAL_DIPOLE = 0.1, 2


@dataclass(frozen=True, eq=False)
class Chemistry:
    """What the kernels read of some species. All but the isotopes and `variant` is that of the main isotopologue.

    The last five are empty unless there is an embedder, a prior from the atlas, or a sample of sources.
    """

    trends: Array
    history: Array
    composition: Array
    fingerprint: sparse.csr_array
    family: Array
    variant: Array  # tells a family's isotopologues and stereoisomers apart
    is_deuterated: Array
    isotopes: sparse.csr_array  # each rare isotope's count, times the error of its ratio
    dilution: Array
    embedding: Array
    atlas_links: Array  # the prior covariance with the atlas's families
    atlas_gains: Array  # those links times the change that the atlas makes to their covariance
    pattern_links: Array  # the same two, for the molecules that are common in a sample
    pattern_gains: Array

    @classmethod
    def of(
        cls,
        species: Sequence[Species],
        record: Record,
        centres: Mapping[str, float],
        isotope_ratios: Mapping[str, float] | None = None,
    ) -> Chemistry:
        """Describe some species, with each trend measured from its centre."""
        families, flat = [one.family for one in species], [one.flat for one in species]
        own_identity, family = identities(species), identities(flat)
        dilution, empty = Dilution.of(species, isotope_ratios or {}), np.zeros((len(species), 0))
        trends, history = (
            np.column_stack([values - centres.get(name, 0.0) for name, values in columns.items()])
            for columns in (chemical_trends(families), discovery_history(families, record))
        )
        return cls(
            trends=trends,
            history=history,
            composition=np.log1p(compositions(families)),
            fingerprint=fingerprints(families),
            family=family,
            variant=np.where(own_identity == family, np.nan, own_identity),
            is_deuterated=np.array([["[2H]" in one.skeleton] for one in species], float),
            isotopes=isotope_matrix(dilution.errors),
            dilution=dilution.dex,
            embedding=empty,
            atlas_links=empty,
            atlas_gains=empty,
            pattern_links=empty,
            pattern_gains=empty,
        )

    def __len__(self) -> int:
        return len(self.family)

    def __getitem__(self, rows: Any) -> Chemistry:
        return Chemistry(*(values[rows] for values in vars(self).values()))


def identities(species: Sequence[Species]) -> Array:
    """Return a number for each species that is the same in any process."""
    return pd.util.hash_array(
        np.array([f"{one.skeleton} {one.charge}" for one in species], object), categorize=False
    ).astype(float)


def isotope_matrix(values: Sequence[Mapping[str, float]]) -> sparse.csr_array:
    """Return a sparse row for each mapping, with a column of its own for any isotope."""
    return sparse.csr_array(FeatureHasher(2**14, alternate_sign=False).transform(values))


def chemical_trends(families: Sequence[Species]) -> dict[str, Array]:
    """Return what may make a molecule rare. Counts enter as logarithms, so that large molecules stay plausible."""
    counts, properties = dict(zip(COMPOSITION, compositions(families).T, strict=True)), records_for(families)
    size = np.array([one.size for one in families], dtype=float)
    scarcest = [min(_SOLAR.get(element, 0.0) for element in one.elements) for one in families]
    return {
        "log size": np.log(size),
        "scarcest element": np.clip(scarcest, _SOLAR["Cl"], _SOLAR["O"]) / 2,
        "refractory": np.minimum(counts["Si"] + counts["P"] + counts["metals"], 1),
        "metal": np.minimum(counts["metals"], 1),
        **{name: counts[name] for name in ("cation", "anion", "radical")},
        "unpaired valence": counts["unpaired"] / 2,
        "saturation": counts["H"] / (2 * size + 2),
        **{f"log {name}": np.log1p(counts[name]) for name in ("rings", "H", "C", "N", "O", "S")},
        "log isomer gap": np.log1p(properties["isomer_gap"] / _SMALL_GAP),
        "weak bonds": _weak_bonds(counts, properties["energy"]),
    }


def discovery_history(families: Sequence[Species], record: Record) -> dict[str, Array]:
    """Return what a molecule's record says: bright ones were found first, and have been seen in many places.

    A first, recent detection counts the same as none. Otherwise the model would learn that nothing new is ever found.
    """
    # A bare atom has no record, since it never had to be discovered. It counts as known first and everywhere.
    is_atom = np.array([one.size == 1 and one.atoms.total() == 1 for one in families])
    year = np.where(is_atom, _FIRST_YEAR, [record.year(one) or _RECENT_YEAR for one in families])
    earliness = np.clip((_RECENT_YEAR - year) / (_RECENT_YEAR - _FIRST_YEAR), 0, 1)
    dipole = total_dipole(records_for(families)).clip(_WEAK_DIPOLE, _USUAL_DIPOLE)
    return {
        "found early": earliness**2,
        "found despite a weak dipole": earliness * -2 * np.log10(dipole / _USUAL_DIPOLE),
        "log kinds of source": np.log(
            np.where(is_atom, len(KINDS), [max(1, len(record.kinds(one))) for one in families])
        ),
    }


def _weak_bonds(counts: dict[str, Array], energy: Array) -> Array:
    """Return the log energy released for each H2 on the way to hydrides, against the typical: high for H2O2 or NH2OH.

    It is 0 where that says nothing: for ions, radicals, carbenes, hydrides, and molecules with other elements.
    """
    hydrides = _hydrides()
    others = [element for element in hydrides if element != "H"]
    taken_up = (sum(counts[element] * hydrides[element].hydrogens for element in others) - counts["H"]) / 2
    products = sum(counts[element] * hydrides[element].energy for element in others)
    released = (energy + taken_up * hydrides["H"].energy - products) / np.maximum(taken_up, 1)
    is_special = sum(counts[name] for name in ("halogens", "metals", "cation", "anion", "unpaired")) > 0
    return np.where(is_special | (taken_up < 1), 0, np.log(released.clip(_TYPICAL_RELEASE / 2) / _TYPICAL_RELEASE))


class _Hydride(NamedTuple):
    hydrogens: int
    energy: float


@cache
def _hydrides() -> dict[str, _Hydride]:
    species = [Species.from_smiles(smiles) for smiles in _HYDRIDES.values()]
    found = zip(_HYDRIDES, species, records_for(species)["energy"], strict=True)
    return {element: _Hydride(one.atoms["H", 0], float(energy)) for element, one, energy in found}
