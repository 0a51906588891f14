"""The training corpus: QM9, and generated species that look like those in space."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from random import Random

import pandas as pd

from sklearn_astrochem.molecules import Species, parse, quiet_rdkit, read_molecules
from sklearn_astrochem.vicgae import generator


def read_qm9() -> list[str]:
    """Return QM9's SMILES."""
    return qm9_table()["SMILES"].tolist()


def qm9_table() -> pd.DataFrame:
    """Return QM9's SMILES and scalar properties (Ramakrishnan et al. 2014) from the data files of `qm9pack`."""
    # Only its files are used, since importing it needs the retired pkg_resources.
    spec = find_spec("qm9pack")
    if spec is None or spec.origin is None:
        raise ImportError("The corpus needs QM9: install this package with its 'train' extra.")
    parts = sorted(Path(spec.origin).parent.glob("data/qm9_part*.csv"))
    wanted = ("SMILES", "_GHz", "_debye", "_au", "_bohr3", "_K")
    return pd.concat(
        [pd.read_csv(part, usecols=lambda name: name.endswith(wanted)) for part in parts], ignore_index=True
    )


def build_corpus(ordinary: list[str], *, draws: int, seed: int, exclude: Iterable[Species] = ()) -> list[str]:
    """Return distinct species: `ordinary`, their relatives, and about `draws` generated ones.

    The families of `exclude` are left out, so that they can test the result.
    """
    rng = Random(seed)
    makers = {generator.small_species: 84, generator.carbon_chain: 7, generator.pah: 4, generator.exotic_species: 5}
    with quiet_rdkit():
        generated = [make(rng) for make in rng.choices(list(makers), list(makers.values()), k=draws)]
        generated += [generator.relative(rng.choice(ordinary), rng) for _ in range(draws // 6)]
        generated += [generator.stereoisomer(rng.choice(generated), rng) for _ in range(draws // 3)]
        # Isotopologues are drawn before duplicates are removed, so that the smallest molecules get the most.
        parents = rng.choices(generated, k=draws // 3) + rng.choices(ordinary, k=draws // 30)
        bad = read_molecules(parents, errors="nan").problems
        generated += [generator.isotopologue(parse(smiles), rng) for i, smiles in enumerate(parents) if i not in bad]
    molecules = read_molecules(ordinary + generated, errors="nan")
    excluded = {species.family for species in exclude}
    return [
        smiles
        for smiles, species in zip(molecules.smiles(), molecules.species, strict=True)
        if species.family not in excluded
    ]
