import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import selfies
from hypothesis import strategies as st
from rdkit import rdBase

from sklearn_astrochem.molecules import identity, read_molecules
from sklearn_astrochem.properties import lookup
from sklearn_astrochem.vicgae import encoder, generator

ROOT = Path(__file__).parents[1]
C60 = (
    "c12c3c4c5c1c1c6c7c2c2c8c3c3c9c4c4c%10c5c5c1c1c6c6c%11c7c2c2c7c8c3c3c8c9c4c4c9c%10c5c5c1c1c6c6"
    "c%11c2c2c7c3c3c8c4c4c9c5c1c1c6c2c3c41"
)
ODD = ["[ArH+]", "[HeH+]", "[H][H+][H]", "[K]C#N", "[Ca][N+]#[C-]", "[Na+].[Cl-]", "O=[Ti]=O", C60, "[26Al]F", "[Og]"]


def _generated(seed):
    rng = random.Random(seed)
    return rng.choice([generator.small_species, generator.carbon_chain, generator.exotic_species])(rng)


space_smiles = (
    st.integers(0, 10**6).map(_generated).filter(lambda text: not read_molecules([text], errors="nan").problems)
)
smiles_like = st.lists(
    st.sampled_from([*"CNOScnoH()[]=#$:.%/\\@+-*0129 ", "[C]", "[H+]", "[2H]", "Cl", "[Fe]", "[C@H]", "->", "[Ring1]"]),
    max_size=14,
).map("".join)


def skip_or_fail(reason):
    if os.environ.get("SKLEARN_ASTROCHEM_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason)


def run_python(code, *args, **env):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, args)],
        capture_output=True,
        text=True,
        cwd=ROOT,
        env=os.environ | env,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def process_state():
    import torch

    return (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        np.random.get_state()[2],
        torch.get_rng_state().tolist(),
        torch.get_num_threads(),
        selfies.get_semantic_constraints(),
        sorted(selfies.get_semantic_robust_alphabet()),
        rdBase.LogStatus(),
    )


def query(*smiles, **columns):
    return pd.DataFrame({"smiles": list(smiles), **columns})


def forget_molecules():
    for memory in (encoder._vectors, lookup._records, *identity._identified.values()):
        memory._latest.clear()


def best_in_band(lines, observation):
    """Return the position of each molecule's brightest line in the band, or if there is none, just outside it."""
    return np.arange(len(lines.depth)), (observation.sees(lines.frequency) & (lines.depth > 0)).argmax(axis=1)
