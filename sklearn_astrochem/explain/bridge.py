"""Calls into exmol that leave RDKit's log and Python's generator as they were."""

import random
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA

from sklearn_astrochem.molecules import quiet_rdkit
from sklearn_astrochem.molecules.selfies_rules import default_rules
from sklearn_astrochem.molecules.spelling import to_selfies


def import_exmol() -> Any:
    """Import exmol, which would otherwise leave RDKit's log switched off."""
    with quiet_rdkit():
        import exmol
    return exmol


def mutate_selfies(spellings: list[str], alphabet: list[str], seed: int) -> list[str]:
    """Return each string after one of STONED's mutations, and after two."""
    stoned = import_exmol().stoned
    with quiet_rdkit(), default_rules():
        state = random.getstate()
        random.seed(seed)
        try:
            return [
                mutant for count in (1, 2) for mutant in stoned.get_mutated_SELFIES(list(spellings), count, alphabet)
            ]
        finally:
            random.setstate(state)


def to_examples(molecules: pd.DataFrame, vectors: Any) -> list[Any]:
    """Make an exmol.Example of each row, the first being the origin, with a place on the map and a cluster."""
    exmol = import_exmol()
    positions = np.zeros((len(molecules), 2))
    if len(molecules) > 2:
        positions = PCA(2, random_state=0).fit_transform(vectors)
        positions /= positions.std() or 1
    clusters = DBSCAN(eps=0.2).fit_predict(positions)
    rows = enumerate(molecules[["smiles", "similarity", "prediction"]].to_numpy().tolist())
    return [
        exmol.Example(smiles, to_selfies(smiles), similarity, prediction, at, positions[at], at == 0, int(clusters[at]))
        for at, (smiles, similarity, prediction) in rows
    ]
