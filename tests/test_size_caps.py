"""Each stated limit, at and just past it, in a process with capped memory and CPU time.

The fit of 8,000 rows takes too long for a test, and is in the benchmark.
"""

import sys

import numpy as np
import pytest
from rdkit import Chem

from sklearn_astrochem import ColumnDensityRegressor, ExmolExplainer
from sklearn_astrochem.datasets import load_tmc1, make_inventory, read_inventory
from tests.helpers import run_python


def mesh(n_rings):
    """A chain of 200 metal atoms, with cross-links."""
    mol = Chem.RWMol(Chem.MolFromSmiles("[Fe]" * 200))
    for first in range(n_rings):
        mol.AddBond(first, first + 7, Chem.BondType.SINGLE)
    return Chem.MolToSmiles(mol, canonical=False)


def try_the_limits(folder):
    explainer = ExmolExplainer(max_candidates=100).fit(*load_tmc1(return_X_y=True))
    largest = [
        "C" * 250,
        "C" + "(C" * 249 + ")" * 249,
        "[C]" * 250,
        mesh(130),
        "[Og+99]",
        "[2H]" + "C([2H])([2H])" * 250 + "[2H]",
    ]
    assert np.isfinite(explainer.predict(largest, return_std=True)).all()
    assert all(explainer.explain(smiles).formula for smiles in largest[:3])
    for smiles in ("C" * 251, mesh(131), "[H]." * 2500 + "C", "C" * 10**8):
        with pytest.raises(ValueError, match="limit of"):
            explainer.predict([smiles])

    assert (
        len(ColumnDensityRegressor().fit(*make_inventory(4, n_sources=50, return_X_y=True)).source_correlations_) == 50
    )
    with pytest.raises(ValueError, match="up to 2000 sources"):
        ColumnDensityRegressor().fit(*make_inventory(1, n_sources=2001, return_X_y=True))

    with open(f"{folder}/huge.csv", "wb") as file:
        file.truncate(10**8 + 1)
    with pytest.raises(ValueError, match="limit of 100 MB"):
        read_inventory(f"{folder}/huge.csv")
    print("all tried")


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_limits_under_caps(tmp_path):
    code = """if True:
        import resource, sys
        resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
        resource.setrlimit(resource.RLIMIT_CPU, (200, 200))
        from tests.test_size_caps import try_the_limits
        try_the_limits(sys.argv[1])
    """
    assert run_python(code, tmp_path, OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1") == "all tried\n"
