"""The features by which molecules are compared, in the atlas and in the user's table alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.store import Record
from sklearn_astrochem.catalogue.entries import DEEP_SURVEYS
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

# Trend: (the slope expected, in dex a unit, and how far an inventory may plausibly differ).
# Refractory elements are mostly in the dust.
TRENDS = {
    "log size": (-1.0, 0.5),
    "scarcest element": (0.5, 0.3),
    "refractory": (-1.5, 1.0),
    "cation": (-1.0, 0.7),
    "anion": (-1.0, 0.7),
    "radical": (0.0, 0.4),
    "unpaired valence": (-0.25, 0.25),
    "log rings": (0.0, 0.5),
    "saturation": (0.0, 0.5),
    **{f"log {element}": (0.0, 0.5) for element in ("H", "C", "N", "O", "S")},
    "log isomer gap": (-0.6, 0.3),
    "weak bonds": (-0.5, 0.4),
    "found early": (0.5, 0.5),
    "found despite a weak dipole": (0.5, 0.25),
    "log kinds of source": (0.3, 0.3),
}
SLOPES, SLOPE_ERRORS = np.array(list(TRENDS.values())).T


@dataclass(frozen=True, eq=False)
class Chemistry:
    """The features named in TRENDS, the logarithms of the composition, and the fingerprint of some families."""

    trends: Array
    composition: Array
    fingerprint: sparse.csr_array

    @classmethod
    def of(cls, families: Sequence[Species], record: Record) -> "Chemistry":
        """Describe main isotopologues. Counts enter as logarithms, so that large molecules stay plausible."""
        composition, properties = compositions(families), records_for(families)
        counts = dict(zip(COMPOSITION, composition.T, strict=True))
        size = np.array([one.size for one in families], dtype=float)
        scarcest = [min(_SOLAR.get(element, 0.0) for element in one.elements) for one in families]
        year = np.array([record.year(one) or _RECENT_YEAR for one in families])
        # Bright molecules were found first, and one that is bright despite its dipole has to be abundant.
        earliness = np.clip((_RECENT_YEAR - year) / (_RECENT_YEAR - _FIRST_YEAR), 0, 1)
        trends = [
            np.log(size),
            np.clip(scarcest, _SOLAR["Cl"], _SOLAR["O"]) - _SOLAR["C"],
            counts["Si"] + counts["P"] + counts["metals"] > 0,
            counts["cation"],
            counts["anion"],
            counts["radical"],
            counts["unpaired"],
            np.log1p(counts["rings"]),
            counts["H"] / (2 * size + 2),
            *(np.log1p(counts[element]) for element in ("H", "C", "N", "O", "S")),
            np.log1p(properties["isomer_gap"] / _SMALL_GAP),
            _weak_bonds(counts, properties["energy"]),
            earliness**2,
            earliness * -2 * np.log10(total_dipole(properties).clip(_WEAK_DIPOLE, _USUAL_DIPOLE) / _USUAL_DIPOLE),
            np.log1p([len({DEEP_SURVEYS.get(place, place) for place in record.seen_in(one)}) for one in families]),
        ]
        return cls(np.column_stack(trends), np.log1p(composition), fingerprints(families))

    def __getitem__(self, rows: Any) -> "Chemistry":
        return Chemistry(self.trends[rows], self.composition[rows], self.fingerprint[rows])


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
