import io

import matplotlib.pyplot as plt
import numpy as np
import pytest
from rdkit import Chem

from sklearn_astrochem import ColumnDensityRegressor, ExmolExplainer, plotting, rank_candidates
from sklearn_astrochem.datasets import with_limits
from sklearn_astrochem.model_selection import held_out_predictions
from sklearn_astrochem.rendering.structures import changed_atoms

HOSTILE = r"_$\oops{$"
ISOMERS = ["CC=O", "C1CO1", "C=CO"]


@pytest.fixture(autouse=True)
def drawn_and_closed():
    settings = dict(plt.rcParams)
    yield
    for number in plt.get_fignums():
        plt.figure(number).savefig(io.BytesIO(), format="png", dpi=20)
    plt.close("all")
    assert dict(plt.rcParams) | {"backend": None} == settings | {"backend": None}


@pytest.fixture(scope="module")
def inventory(synthetic):
    return synthetic[0].replace({"Region 1": HOSTILE}), synthetic[1]


@pytest.fixture(scope="module")
def explainer(inventory):
    return ExmolExplainer().fit(*inventory)


def test_predictions_are_held_out_by_default(inventory, explainer):
    display = plotting.PredictionDisplay.from_estimator(explainer.estimator_, *inventory)
    np.testing.assert_allclose(display.y_pred, held_out_predictions(ColumnDensityRegressor(), *inventory)[0])
    assert display.ax_.get_legend().get_texts()[0].get_text() == HOSTILE
    assert [ax.get_title().split(":")[0] for ax in display.plot_environments().ax_] == [HOSTILE, "Region 2"]
    prefit = plotting.PredictionDisplay.from_estimator(explainer, *inventory, cv="prefit")
    np.testing.assert_allclose(prefit.y_pred, explainer.predict(inventory[0]))


def test_limits_are_drawn_but_not_scored():
    ax = plt.subplots()[1]
    plotting.PredictionDisplay.from_predictions(with_limits([12, 15], ["", "upper"]), [13, 11], ax=ax)
    assert ax.get_title() == "MSE 1.00 dex²"
    assert [line.get_xydata().tolist() for line in ax.lines if line.get_marker() == "<"] == [[[15, 11]]]


def test_coverage(inventory):
    display = plotting.CoverageDisplay.from_estimator(ColumnDensityRegressor(), *inventory, cv=3)
    assert np.abs(display.observed - display.expected).mean() < 0.15


def test_ranking(explainer):
    display = plotting.RankingDisplay.from_estimator(explainer, [*ISOMERS, "O=[Ti]=O", "junk"], top=8, errors="nan")
    labels = [label.get_text() for label in display.ax_.get_yticklabels()]
    assert len(labels) == 8
    assert f"CH₃CHO (acetaldehyde), {HOSTILE}" in labels


def test_isomers_keep_their_own_energies(explainer):
    display = plotting.IsomerDisplay.from_estimator(explainer, ISOMERS, energies=[5, 120, 50], environment=HOSTILE)
    predictions = rank_candidates(explainer, ISOMERS, environment=HOSTILE).sort_index()["prediction"]
    np.testing.assert_allclose(display.ax_.lines[0].get_xydata(), np.c_[[0, 115, 45], predictions])
    assert len(plotting.IsomerDisplay.from_predictions(display.ranking).ax_.get_yticks()) == 3
    with pytest.raises(ValueError, match="one environment"):
        plotting.IsomerDisplay.from_estimator(explainer, ISOMERS)


def test_chemical_space(explainer):
    display = plotting.ChemicalSpaceDisplay.from_estimator(explainer, ISOMERS)
    assert (len(display.detected), len(display.candidates), len(display.figure_.axes)) == (24, 3, 2)
    assert not len(plotting.ChemicalSpaceDisplay.from_estimator(explainer).candidates)


def test_counterfactuals(explainer):
    display = plotting.CounterfactualDisplay.from_estimator(explainer, "CCO", environment=HOSTILE)
    assert len(display.ax_.images) == 1 + len(display.explanation.counterfactuals) > 1


@pytest.mark.parametrize(
    ("base", "edited", "atoms"), [("CCO", "CCS", [2]), ("C=CC#N", "C=C(O)C#N", [1, 2]), ("CCO", "CCO", [])]
)
def test_the_edit_is_highlighted(base, edited, atoms):
    assert changed_atoms(Chem.MolFromSmiles(edited), Chem.MolFromSmiles(base)) == atoms
