import compileall
import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from sklearn_astrochem import ColumnDensityRegressor
from sklearn_astrochem.datasets import fetch_orion_kl, load_tmc1, make_inventory
from tests.helpers import ROOT, skip_or_fail

settings.register_profile(
    "quick", derandomize=True, max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def empty_cache(tmp_path_factory):
    """Keep the developer's own downloads and calculations out of every test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SKLEARN_ASTROCHEM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """The tests' matrices are small, so further BLAS threads would only spin, here and in every subprocess."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        patch.setenv("OMP_NUM_THREADS", "1")
        yield


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Compile the package once, as pip does, or some systems would do so in every subprocess."""
    compileall.compile_dir(ROOT / "sklearn_astrochem", quiet=2)


@pytest.fixture(scope="session")
def data_file():
    """Find a published file that cannot be kept in the repository."""

    def find(name):
        path = Path(os.environ.get("SKLEARN_ASTROCHEM_DATA", ""), name)
        if not path.is_file():
            skip_or_fail(f"needs {name} in the folder that SKLEARN_ASTROCHEM_DATA names")
        return path

    return find


@pytest.fixture(scope="session")
def orion_file(data_file):
    return data_file("orionkl_parameters_xclass.csv")


@pytest.fixture(scope="session")
def orion(orion_file):
    return fetch_orion_kl(data_home=orion_file.parent, return_X_y=True)


@pytest.fixture(scope="session")
def orion_model(orion):
    return ColumnDensityRegressor().fit(*orion)


@pytest.fixture(scope="session")
def candidates(data_file):
    return [line for line in data_file("candidates.smi").read_text().split() if line != "[SiH5+]"]


@pytest.fixture(scope="session")
def tmc1():
    return load_tmc1(edition=2021, return_X_y=True)


@pytest.fixture(scope="session")
def tmc1_model(tmc1):
    return ColumnDensityRegressor().fit(*tmc1)


@pytest.fixture(scope="session")
def synthetic():
    """Two environments with conditions and isotopologues, under an index that is not 0, 1, 2."""
    X, y = make_inventory(24, n_environments=2, isotopologue_fraction=0.3, random_state=0, return_X_y=True)
    index = pd.Index(range(len(X), 0, -1)) * 3
    return X.set_axis(index), y.set_axis(index)
