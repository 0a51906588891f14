"""Rare isotopes: which a species holds, how rare they are, and in how many places they fit."""

import math
import re
from collections import Counter
from functools import lru_cache

from rdkit import Chem

from sklearn_astrochem.molecules.formulae import isotope_name
from sklearn_astrochem.molecules.parsing import ELEMENTS, PERIODIC_TABLE
from sklearn_astrochem.molecules.species import TRIHYDROGEN, Species


def rare_isotopes(species: Species) -> dict[str, int]:
    """Count the rare isotopes by name, such as ``{"13C": 1, "D": 2}``."""
    return {isotope_name(element, mass): n for (element, mass), n in species.atoms.items() if mass}


def read_isotope(name: str) -> tuple[str, int]:
    """Turn a name such as 13C or D into (element, mass number)."""
    match = re.fullmatch(r"(?P<mass>\d{1,3})(?P<element>[A-Z][a-z]?)", {"D": "2H", "T": "3H"}.get(name, str(name)))
    element, mass = (match["element"], int(match["mass"])) if match else ("", 0)
    if not (element in ELEMENTS and PERIODIC_TABLE.GetMassForIsotope(element, mass)):
        raise ValueError(f"{name!r} is not an isotope; write it like '13C', '18O' or 'D'.")
    return element, mass


def natural_ratio(name: str) -> float | None:
    """Return the terrestrial ratio of the main isotope to this one, or None if it does not occur."""
    element, mass = read_isotope(name)
    main = PERIODIC_TABLE.GetAbundanceForIsotope(element, PERIODIC_TABLE.GetMostCommonIsotope(element))
    rare = PERIODIC_TABLE.GetAbundanceForIsotope(element, mass)
    return main / rare if main and rare else None


@lru_cache(maxsize=4096)
def placements(species: Species) -> int:
    """Count the ways to put this species' rare isotopes on its parent: 3 for CH2DOH, 1 for CH3OD."""
    if species.parent_skeleton == TRIHYDROGEN:
        return 6 // math.prod(map(math.factorial, species.atoms.values()))
    graph = Chem.AddHs(species.graph())
    ranks = Chem.CanonicalRankAtoms(graph, breakTies=False, includeChirality=False, includeIsotopes=False)
    atoms = list(zip(ranks, (atom.GetIsotope() for atom in graph.GetAtoms()), strict=True))
    # Equivalent atoms that all have the same mass break no symmetry.
    kinds = Counter(rank for rank, _ in set(atoms))
    labelled = [index for index, (rank, mass) in enumerate(atoms) if mass and kinds[rank] > 1]
    return _images(graph, labelled, isotopes=False) // _images(graph, labelled, isotopes=True)


def _images(graph: Chem.Mol, atoms: list[int], *, isotopes: bool) -> int:
    """Count where the graph's symmetries can send `atoms`, by pinning them one at a time."""
    graph, count = Chem.Mol(graph), 1
    for index in atoms:
        ranks = list(Chem.CanonicalRankAtoms(graph, breakTies=False, includeChirality=False, includeIsotopes=isotopes))
        count *= ranks.count(ranks[index])
        graph.GetAtomWithIdx(index).SetAtomMapNum(index + 1)
    return count
