from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from sklearn_astrochem import ColumnDensityRegressor
from sklearn_astrochem.datasets import make_inventory, with_limits
from sklearn_astrochem.metrics import coverage_score
from sklearn_astrochem.model_selection import MoleculeKFold, held_out_predictions
from sklearn_astrochem.regression import tuning
from tests.helpers import C60, ODD, query

RIDGE = {"environment": "Compact Ridge"}
EQUAL = {**RIDGE, "t_rot": 120, "v_lsr": 8, "line_width": 3}


@pytest.mark.parametrize(("name", "most"), [("orion", 0.45), ("tmc1", 0.65)])
def test_beats_the_mean_on_unseen_species_with_honest_error_bars(request, name, most):
    X, y = request.getfixturevalue(name)
    cv = MoleculeKFold(10, shuffle=True, random_state=0)
    mean, std = held_out_predictions(ColumnDensityRegressor(), X, y, cv=cv, hide_conditions=True)
    assert np.mean((mean - y) ** 2) < most * y.var()
    assert 0.58 <= coverage_score(y, mean, std) <= 0.82
    assert coverage_score(y, mean, std, n_sigma=2) >= 0.9


@pytest.mark.parametrize(
    ("main", "rare", "low", "high"),
    [
        ("[C]=O", "[C]=[18O]", 200, 1000),
        ("[C]=S", "[C]=[34S]", 12, 45),
        ("C#N", "[13CH]#N", 30, 150),
        ("CO", "[13CH3]O", 30, 150),
        ("NCC(=O)O", "N[13CH2]C(=O)O", 10**1.3, 10**2.2),
        ("CC(C)=O", "[13CH3]C(C)=O", 10**1.3, 10**2.2),
    ],
)
def test_isotope_ratios_are_physical(orion_model, main, rare, low, high):
    assert low < 10 ** -np.diff(orion_model.predict(query(main, rare, **EQUAL)))[0] < high


def test_isotope_ratios_are_recovered_and_can_be_given(tmc1):
    X, y = make_inventory(60, isotopologue_fraction=0.7, random_state=0, return_X_y=True)
    fitted = ColumnDensityRegressor().fit(X, y).isotope_ratios_.loc["13C"]
    assert abs(np.log10(fitted["ratio"] / 60)) < 2 * fitted["log_error"] < 0.15
    model = ColumnDensityRegressor(isotope_ratios={"13C": 20, "D": 50}).fit(*tmc1)
    mean = model.predict(["C#N", "[13CH]#N", "[2H]C#N"])
    np.testing.assert_allclose(10 ** (mean[0] - mean[1:]), [20, 50])
    with pytest.raises(ValueError, match="main over rare"):
        ColumnDensityRegressor(isotope_ratios={"13C": 0.01}).fit(*tmc1)


def test_a_prediction_ignores_lewis_form_and_other_rows(orion, orion_model):
    together = np.array(orion_model.predict(pd.concat([orion[0], query("[C+]#C[S-]", *ODD, **RIDGE)]), return_std=True))
    np.testing.assert_allclose(
        orion_model.predict(query("[C]=C=S", **RIDGE), return_std=True), together[:, [172]], atol=1e-5
    )
    np.testing.assert_allclose(orion_model.predict(orion[0][7:8], return_std=True), together[:, [7]], atol=1e-5)


def test_ignorance_widens_the_error_bars(orion_model):
    def std(smiles, **columns):
        return orion_model.predict(query(smiles, **columns), return_std=True)[1][0]

    for smiles in ("CC#N", "CC=O"):
        assert std(smiles, **EQUAL) < std(smiles, **RIDGE) < std(smiles)
    assert min(std(C60, **RIDGE), std("O=[Ti]=O", **RIDGE)) > std("CC=O", **RIDGE) + 0.3


def test_strange_molecules_stay_plausible(orion_model, tmc1_model, candidates):
    for model, low, high in [(orion_model, 5, 19), (tmc1_model, 5, 16)]:
        mean, std = model.predict(query(*candidates, C60, "O=[Ti]=O", **RIDGE), return_std=True)
        assert low < mean.min()
        assert mean.max() < high
        assert std.max() < 4


def test_intervals(tmc1_model):
    mean, std = tmc1_model.predict(["CCO"], return_std=True)
    np.testing.assert_allclose(
        tmc1_model.predict_interval(["CCO"], 0.9545), [[*(mean - 2 * std), *(mean + 2 * std)]], atol=1e-3
    )
    with pytest.raises(ValueError, match="confidence"):
        tmc1_model.predict_interval(["CCO"], 95)


def test_inspection(synthetic):
    X, y = synthetic
    model = ColumnDensityRegressor("vicgae").fit(X, y + 3 * (np.arange(len(y)) == 4))
    assert 4 in model.residuals_.index[:2]  # Its twin in the other environment looks as odd.
    assert model.residuals_["z"][4] > 3
    assert {"embedding by source", "level by environment", "noise"} <= set(model.kernel_terms_.index)
    assert "embedding by source" not in ColumnDensityRegressor().fit(X, y).kernel_terms_
    assert model.influences(X.iloc[[9]], top=1)[["training_row", "smiles"]].to_numpy().tolist() == [
        [9, X["smiles"].iloc[9]]
    ]


@pytest.mark.parametrize("kept", [[], ["environment"], ["t_rot"], ["environment", "v_lsr"]])
def test_any_subset_of_columns_with_gaps(synthetic, kept):
    X = synthetic[0][["smiles", *kept]].copy()
    for name in kept:
        X.loc[X.index[::3], name] = np.nan
    assert ColumnDensityRegressor().fit(X, synthetic[1]).score(*synthetic) > 0.5


@pytest.mark.parametrize("smiles", [["CO"], ["CO", "CO", "CO"], ["CO", "CN", "CS", "CCO"]])
def test_tiny_and_constant_inventories(smiles):
    mean, std = ColumnDensityRegressor().fit(smiles, [13] * len(smiles)).predict(["CO", "C#CC#N"], return_std=True)
    assert mean[0] == pytest.approx(13, abs=0.2)
    assert 11 < mean[1] < 14
    assert 0 < std[0] < std[1]


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (["CO", "CN"], [13, 1e13], "(?s)log10.*row 1"),
        (["CO", "CN"], [1e-9, 1e-8], "linear abundances"),
        (["CO", "CN"], [13, np.nan], "row 1"),
        (["CO", "CN"], [13], "one y for each"),
        ([], [], "empty"),
        (["junk"] * 40001, [13] * 40001, "up to 40000 rows.*BootstrapEnsembleRegressor"),
        (["CO"] * 8001, [13] * 8001, "up to 8000 rows of a source"),
        (query("CO"), with_limits([13], ["upper"]), "one detection"),
        (query("CO", limit=True), [13], "limit column"),
    ],
    ids=range(9),
)
def test_refusals(X, y, message):
    with pytest.raises(ValueError, match=message):
        ColumnDensityRegressor().fit(X, y)


def test_tuning_on_a_sample_predicts_as_well(monkeypatch):
    X, y = make_inventory(150, n_environments=2, random_state=0, return_X_y=True)
    full = ColumnDensityRegressor().fit(X[:250], y[:250]).score(X[250:], y[250:])
    monkeypatch.setattr(tuning, "MAX_TUNING_ROWS", 120)
    assert ColumnDensityRegressor().fit(X[:250], y[:250]).score(X[250:], y[250:]) == pytest.approx(full, abs=0.04)


def test_threads_give_the_serial_results(tmc1_model):
    batches = [[f"{'C' * n}{end}" for n in range(1, 30)] for end in ("S", "P", "Cl", "[SiH3]", "F", "Br")]
    with ThreadPoolExecutor(6) as pool:
        threaded = list(pool.map(lambda batch: tmc1_model.predict(batch, return_std=True), batches))
    np.testing.assert_allclose(threaded, [tmc1_model.predict(batch, return_std=True) for batch in batches], atol=1e-5)
