"""Which molecules are too symmetric to have a rotational spectrum."""

from collections import Counter
from functools import lru_cache

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

from sklearn_astrochem.molecules.lewis import lewis_structure
from sklearn_astrochem.molecules.parsing import PERIODIC_TABLE, quiet_rdkit
from sklearn_astrochem.molecules.species import Species

_MAX_MODELLED_SIZE = 30
_CONFORMERS = 10
_ENERGY_WINDOW = 1.0  # kcal/mol
_TOLERANCE = 0.04  # Å


@lru_cache(maxsize=4096)
def is_nonpolar(species: Species) -> bool:
    """Whether symmetry forbids a dipole, judged from the low-energy shapes that a force field finds.

    It does when every set of equivalent atoms has the same centre. The answer is an estimate:
    a force field can be wrong about radicals, carbenes and metals.
    """
    with quiet_rdkit():
        graph = Chem.AddHs(species.graph())
        Chem.FastFindRings(graph)
        ranks = np.array(Chem.CanonicalRankAtoms(graph, breakTies=False, includeChirality=False))
        unique_atoms = sum(count == 1 for count in Counter(ranks).values())
        if unique_atoms > 1 or len(set(ranks)) == 1:
            return len(set(ranks)) == 1 and (len(ranks) != 3 or species.elements not in (["O"], ["S"]))
        if unique_atoms == 1 and len(set(ranks)) == 2 and graph.GetNumBonds() == len(ranks) - 1:
            return _is_even_star(species, len(ranks) - 1)
        shapes = _low_energy_shapes(species) if species.size <= _MAX_MODELLED_SIZE else []
    if not shapes:
        # Without shapes, only rigid cages and sheets can be judged.
        return not unique_atoms and all(atom.IsInRing() or atom.GetDegree() == 1 for atom in graph.GetAtoms())
    centres = [np.array([shape[ranks == rank].mean(axis=0) for rank in set(ranks)]) for shape in shapes]
    return all(np.ptp(centre, axis=0).max() < _TOLERANCE for centre in centres)


def _is_even_star(species: Species, arms: int) -> bool:
    """Whether like atoms spread evenly round a centre, as in CO2 and SO3, or lone electrons bend them, as in CH2."""
    mol = lewis_structure(species.graph(), species.charge)
    centre = max(mol.GetAtoms(), key=lambda atom: atom.GetTotalDegree())
    lone = PERIODIC_TABLE.GetNOuterElecs(centre.GetAtomicNum()) - centre.GetFormalCharge() - centre.GetTotalValence()
    return lone < arms - 1


def _low_energy_shapes(species: Species) -> list[np.ndarray]:
    mol = lewis_structure(species.graph(), species.charge)
    if Chem.SanitizeMol(mol, catchErrors=True):
        return []
    mol = Chem.AddHs(mol)
    if not rdDistGeom.EmbedMultipleConfs(mol, _CONFORMERS, randomSeed=1, maxAttempts=20):
        return []
    if rdForceFieldHelpers.MMFFHasAllMoleculeParams(mol):
        results = rdForceFieldHelpers.MMFFOptimizeMoleculeConfs(mol, maxIters=2000)
    else:
        results = rdForceFieldHelpers.UFFOptimizeMoleculeConfs(mol, maxIters=2000)
    energies = np.array([energy for _, energy in results])
    low = energies <= energies.min() + _ENERGY_WINDOW
    return [conformer.GetPositions() for conformer, is_low in zip(mol.GetConformers(), low, strict=True) if is_low]
