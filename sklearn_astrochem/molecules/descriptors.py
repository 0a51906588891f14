"""Numbers that describe a species. They depend on neither spelling nor Lewis form."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rdkit.Chem import rdFingerprintGenerator
from scipy import sparse

from sklearn_astrochem._memory import Memory
from sklearn_astrochem._tables import Array
from sklearn_astrochem.molecules.formulae import element_counts
from sklearn_astrochem.molecules.lewis import Valences
from sklearn_astrochem.molecules.parsing import PERIODIC_TABLE, RUN
from sklearn_astrochem.molecules.species import NON_METALS, Species

_ELEMENTS = ("H", "C", "N", "O", "S", "Si", "P")
_HALOGENS = ("F", "Cl", "Br", "I")
COMPOSITION = (*_ELEMENTS, "halogens", "metals", "cation", "anion", "radical", "rings", "unpaired")

_BINS, _MAX_COUNT = 4096, 16
_MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=_BINS, useBondTypes=False)


class _Description(NamedTuple):
    composition: tuple[int, ...]
    substructures: NDArray[np.int32]  # a row for each: its bin and its count


_described = Memory[Species, _Description]()


def composition(species: Species) -> tuple[int, ...]:
    """Return the counts named in COMPOSITION, which all isotopologues share."""
    return _descriptions([species])[0].composition


def count_of(species: Species, name: str) -> int:
    """Return one of the counts named in COMPOSITION."""
    return composition(species)[COMPOSITION.index(name)]


def compositions(species: Sequence[Species]) -> Array:
    """Return `composition` for each species, as a matrix."""
    return np.array([one.composition for one in _descriptions(species)], dtype=float).reshape(-1, len(COMPOSITION))


def fingerprints(species: Sequence[Species]) -> sparse.csr_array:
    """Return each family's count fingerprint, with a bit for each occurrence of a substructure."""
    found = [one.substructures for one in _descriptions(species)]
    bins, counts = np.concatenate([np.empty((0, 2), np.int32), *found]).T
    rows = np.repeat(np.arange(len(found)), [len(one) for one in found])
    counts = counts.clip(max=_MAX_COUNT)
    occurrence = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    where = np.repeat(rows, counts), np.repeat(bins, counts) * _MAX_COUNT + occurrence
    return sparse.csr_array((np.ones(len(occurrence), np.float32), where), shape=(len(found), _BINS * _MAX_COUNT))


def tanimoto(first: sparse.csr_array, second: sparse.csr_array) -> Array:
    """Return the similarity, from 0 to 1, between every pair of fingerprints."""
    # Multiplying by a dense table of the bits that both sets use is quickest. The counts are exact in single precision.
    bits = np.flatnonzero(
        np.bincount(first.indices, minlength=first.shape[1]) * np.bincount(second.indices, minlength=first.shape[1])
    )
    shared = first[:, bits] @ second[:, bits].T.toarray(order="C")
    either = np.add.outer(np.diff(first.indptr), np.diff(second.indptr), dtype=float)
    either -= shared
    return np.divide(shared, either, out=either)


def _descriptions(species: Sequence[Species]) -> list[_Description]:
    return _described.recall([one.family for one in species], _describe)


def _describe(families: list[Species]) -> Iterator[_Description]:
    for start in range(0, len(families), RUN):
        run = families[start : start + RUN]
        graphs = [one.graph() for one in run]
        valences = [Valences.of(graph) for graph in graphs]
        found = [_MORGAN.GetCountFingerprint(graph).GetNonzeroElements() for graph in graphs]
        for family, own, substructures in zip(run, valences, found, strict=True):
            yield _Description(_counts(family, own), np.array([*substructures.items()], np.int32))


def _counts(family: Species, valences: Valences) -> tuple[int, ...]:
    counts, n_bonds = element_counts(family.atoms), sum(map(len, valences.neighbours)) // 2
    electrons = sum(PERIODIC_TABLE.GetAtomicNumber(element) * n for element, n in counts.items()) - family.charge
    return (
        *(counts[element] for element in _ELEMENTS),
        sum(counts[element] for element in _HALOGENS),
        sum(n for element, n in counts.items() if element not in NON_METALS),
        int(family.charge > 0),
        int(family.charge < 0),
        electrons % 2,
        n_bonds - len(valences.symbols) + family.skeleton.count(".") + 1,
        # How reactive it is: 0 for ordinary molecules, 1 for radicals, 2 for carbenes and isocyanides.
        min(2, max(0, valences.pair({}).unpaired - abs(family.charge))),
    )
