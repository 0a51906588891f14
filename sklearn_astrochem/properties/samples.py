"""The molecules that are calculated to train the learned estimate: the kinds that QM9 lacks."""

import re
from collections.abc import Callable, Sequence
from random import Random

from sklearn_astrochem.molecules import Species, quiet_rdkit, read_molecules
from sklearn_astrochem.molecules.lewis import Valences, settle
from sklearn_astrochem.molecules.spelling import to_smiles
from sklearn_astrochem.properties.calculation import DFT, XTB
from sklearn_astrochem.vicgae import generator

_COMMON = {"H", "C", "N", "O", "S"}


def training_jobs(qm9: Sequence[str]) -> list[tuple[str, str]]:
    """Return (SMILES, method) for many quick calculations and fewer good ones, shuffled."""
    rng = Random(0)
    short = [smiles for smiles in qm9 if sum(map(str.isalpha, smiles)) <= 7]

    def relative(rng: Random) -> str:
        return generator.relative(rng.choice(short), rng)

    def stereoisomer(rng: Random) -> str:
        ends = ["C", "N", "O", "S", "C(=O)", "C#C", "N#C", "C=C"]
        tails = ["C", "N", "O", "S", "C=O", "C#C", "C#N", "C=C"]
        return generator.stereoisomer(f"{rng.choice(ends)}C=C{rng.choice(tails)}", rng)

    def common_species(rng: Random) -> str:
        while not set(filter(str.isalpha, smiles := generator.small_species(rng))) <= _COMMON:
            pass
        return smiles

    def main_group_species(rng: Random) -> str:
        while re.search("Fe|Ti", smiles := generator.small_species(rng)):
            pass
        return smiles

    def main_group_chain(rng: Random) -> str:
        return generator.carbon_chain(rng).replace("Fe", "Ca")

    # For each generator of molecules: the most heavy atoms, and how many molecules to calculate.
    recipes = {
        DFT: [(common_species, 3, 230), (common_species, 4, 200), (main_group_species, 3, 170),
              (main_group_chain, 5, 90)],
        XTB: [(common_species, 7, 1900), (main_group_species, 5, 1100), (main_group_chain, 12, 800),
              (relative, 7, 500), (generator.pah, 18, 110), (stereoisomer, 7, 70), (generator.small_species, 2, 250)],
    }  # fmt: skip
    jobs = [
        (smiles, method)
        for method, parts in recipes.items()
        for make, largest, count in parts
        for smiles in _draw(make, largest, count, rng)
    ]
    jobs = list(dict.fromkeys(jobs + [(smiles, XTB) for smiles, _ in jobs]))
    rng.shuffle(jobs)
    return jobs


def _draw(make: Callable[[Random], str], largest: int, count: int, rng: Random) -> list[str]:
    found: dict[Species, None] = {}
    with quiet_rdkit():
        while len(found) < count:
            drawn = read_molecules([make(rng) for _ in range(200)], errors="nan").species
            found |= {one: None for one in drawn if one.size <= largest and _is_sound(one)}
    return [to_smiles(one) for one in list(found)[:count]]


def _is_sound(species: Species) -> bool:
    """Whether a species is one molecule, at most singly charged, with few loose bonds."""
    if "." in species.skeleton or abs(species.charge) > 1 or species.atoms.total() < 2:
        return False
    return settle(Valences.of(species.graph()), species.charge).pairing.strain <= 4
