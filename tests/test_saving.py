import pickle

import numpy as np
import pytest
import skops.io
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.linear_model import Ridge

import sklearn_astrochem as sa
from sklearn_astrochem.datasets import load_atlas
from sklearn_astrochem.table import saving


@pytest.mark.parametrize(
    "estimator", [sa.VICGAETransformer(), sa.ColumnDensityRegressor(), sa.BootstrapEnsembleRegressor(Ridge())]
)
def test_another_version_warns(estimator, monkeypatch):
    saved = pickle.dumps(estimator)
    assert vars(pickle.loads(saved)).keys() == vars(estimator).keys()
    monkeypatch.setattr(saving, "__version__", "99.0")
    with pytest.warns(InconsistentVersionWarning, match=f"sklearn-astrochem {sa.__version__}, and this is 99.0"):
        pickle.loads(saved)


def test_what_the_package_has_is_left_out(orion_model):
    saved = skops.io.dumps(orion_model)
    assert len(saved) < 500_000
    assert len(skops.io.get_untrusted_types(data=saved)) <= 5
    assert len(pickle.dumps(sa.VICGAETransformer().fit([]))) < 2_000


def test_a_loaded_model_is_the_fitted_one_whatever_its_parameters_have_become(tmc1):
    model = sa.ColumnDensityRegressor(prior=load_atlas(exclude=["TMC-1"], until=2020), isotope_ratios={"13C": 20})
    molecules = ["CCC=S", "C#C[13C]#N"]
    expected = model.fit(*tmc1).predict(molecules, return_std=True)
    saved = skops.io.dumps(model.set_params(prior=None, survey=None, isotope_ratios=None))
    loaded = skops.io.loads(saved, trusted=skops.io.get_untrusted_types(data=saved))
    np.testing.assert_allclose(loaded.predict(molecules, return_std=True), expected)


def test_other_shipped_weights_are_refused():
    transformer = sa.VICGAETransformer().fit([])
    saved = pickle.dumps(transformer).replace(transformer.encoder_.sha256.encode(), b"0" * 64)
    with pytest.raises(ValueError, match="weights of another release"):
        pickle.loads(saved)
