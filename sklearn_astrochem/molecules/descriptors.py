"""Numbers that describe a species. They depend on neither spelling nor Lewis form."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rdkit.Chem import rdFingerprintGenerator
from scipy import sparse

from sklearn_astrochem._memory import REMEMBERED
from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules.formulae import element_counts
from sklearn_astrochem.molecules.lewis import Valences
from sklearn_astrochem.molecules.parsing import PERIODIC_TABLE
from sklearn_astrochem.molecules.species import NON_METALS, Species

_ELEMENTS = ("H", "C", "N", "O", "S", "Si", "P")
_HALOGENS = ("F", "Cl", "Br", "I")
COMPOSITION = (*_ELEMENTS, "halogens", "metals", "cation", "anion", "radical", "rings", "unpaired")

_BINS, _MAX_COUNT = 4096, 16
_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=_BINS, useBondTypes=False)


def composition(species: Species) -> tuple[int, ...]:
    """Return the counts named in COMPOSITION, which all isotopologues share."""
    return _describe(species.family)[0]


def count_of(species: Species, name: str) -> int:
    """Return one of the counts named in COMPOSITION."""
    return composition(species)[COMPOSITION.index(name)]


def compositions(species: Sequence[Species]) -> Array:
    """Return `composition` for each species, as a matrix."""
    return np.array([composition(one) for one in species], dtype=float).reshape(-1, len(COMPOSITION))


def fingerprints(species: Sequence[Species]) -> sparse.csr_array:
    """Return each family's count fingerprint, with a bit for each occurrence of a substructure."""
    found = [_describe(one.family)[1] for one in species]
    bins, counts = np.concatenate([np.empty((2, 0), np.int32), *found], axis=1)
    rows = np.repeat(np.arange(len(found)), [one.shape[1] for one in found])
    counts = counts.clip(max=_MAX_COUNT)
    occurrence = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    where = np.repeat(rows, counts), np.repeat(bins, counts) * _MAX_COUNT + occurrence
    return sparse.csr_array((np.ones(len(occurrence)), where), shape=(len(found), _BINS * _MAX_COUNT))


def tanimoto(first: sparse.csr_array, second: sparse.csr_array) -> Array:
    """Return the similarity, from 0 to 1, between every pair of fingerprints."""
    shared = (first @ second.T).toarray()
    return shared / (first.sum(axis=1)[:, None] + second.sum(axis=1) - shared)


@lru_cache(maxsize=REMEMBERED)
def _describe(family: Species) -> tuple[tuple[int, ...], NDArray[np.int32]]:
    graph, counts = family.graph(), element_counts(family.atoms)
    electrons = sum(PERIODIC_TABLE.GetAtomicNumber(element) * n for element, n in counts.items()) - family.charge
    totals = (
        *(counts[element] for element in _ELEMENTS),
        sum(counts[element] for element in _HALOGENS),
        sum(n for element, n in counts.items() if element not in NON_METALS),
        int(family.charge > 0),
        int(family.charge < 0),
        electrons % 2,
        graph.GetNumBonds() - graph.GetNumAtoms() + family.skeleton.count(".") + 1,
        # How reactive it is: 0 for ordinary molecules, 1 for radicals, 2 for carbenes and isocyanides.
        min(2, max(0, Valences.of(graph).pair({}).unpaired - abs(family.charge))),
    )
    substructures = _MORGAN.GetCountFingerprint(graph).GetNonzeroElements()
    return totals, np.array([list(substructures), list(substructures.values())], np.int32)
