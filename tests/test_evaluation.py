import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_predict

from sklearn_astrochem import BootstrapEnsembleRegressor, ColumnDensityRegressor
from sklearn_astrochem.datasets import with_limits
from sklearn_astrochem.metrics import coverage_score, scores_by_environment
from sklearn_astrochem.model_selection import MoleculeKFold, held_out_predictions
from tests.helpers import query

SMILES = np.array(["CO", "OC", "[13CH3]O", "[C]=O", "[C-]#[O+]", "C#N", "[2H]C#N"])


@pytest.mark.parametrize(
    ("by", "groups"), [("species", [[0, 1], [2], [3, 4], [5], [6]]), ("family", [[0, 1, 2], [3, 4], [5, 6]])]
)
def test_folds_follow_identity(by, groups):
    assert sorted(test.tolist() for _, test in MoleculeKFold(len(groups), by).split(SMILES)) == groups
    with pytest.raises(ValueError, match=f"only {len(groups)}"):
        list(MoleculeKFold(len(groups) + 1, by).split(SMILES))


def test_held_out_predictions_match_scikit_learn(synthetic):
    mean, std = held_out_predictions(ColumnDensityRegressor(), *synthetic, cv=np.int64(3))
    np.testing.assert_allclose(mean, cross_val_predict(ColumnDensityRegressor(), *synthetic, cv=MoleculeKFold(3)))
    assert held_out_predictions(ColumnDensityRegressor(), *synthetic, cv=3, hide_conditions=True)[1].mean() > std.mean()


def test_a_frozen_model_is_never_called_held_out(tmc1, tmc1_model):
    with pytest.raises(ValueError, match="frozen"):
        held_out_predictions(FrozenEstimator(tmc1_model), *tmc1)
    with pytest.raises(ValueError, match="frozen"):
        BootstrapEnsembleRegressor(FrozenEstimator(tmc1_model)).fit(*tmc1)


def test_scores_by_environment():
    X = query(*SMILES[:5], environment=["A", "a", "A", "B", "B"])
    true = with_limits([12, 14, 20, 13, 15], ["", "", "upper", "", "lower"])
    predicted, std = [12, 13, 10, 13.1, 14], [0.6] * 5
    scores = scores_by_environment(X, true, predicted, std)
    assert scores.loc["A"].tolist() == [2, 0.5, 0.5, 0.5, 1, 1, 1]
    assert scores["limits_met"].tolist() == [1, 0, 0.5]
    assert coverage_score(true, predicted, std) == pytest.approx(2 / 3)
    with pytest.raises(ValueError, match="finite"):
        coverage_score([1], [1], [np.nan])
