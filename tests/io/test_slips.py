"""Tables that would be misread without a word, and samples with a column for each molecule."""

import numpy as np
import pandas as pd
import pytest

from sklearn_astrochem.datasets import read_inventory


@pytest.fixture
def read(tmp_path):
    def read_text(text, suffix=".csv"):
        (tmp_path / f"table{suffix}").write_text(text, encoding="utf-8")
        return read_inventory(tmp_path / f"table{suffix}")

    return read_text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Molecule,Status,N\nOCS,d,2e13\nSO2,n,3e12", "Status"),
        ("Molecule,Seen?,Code,N\nOCS,,y,2e13\nSO2,,z,3e12", "Code|Seen"),
        ("Molecule,N\nOCS,2e13\nSO2,3e12 (3σ)", "3σ"),
        ("Molecule,N\nCH3OCOH,1e15", "carbene.*CH3OCHO"),
        ("Molecule,N\nCS²,1e13", "raised digit"),
        ("Molecule,N\nKCO,1e17", "metal"),
        ("Source,CH3OH,CH3XY\nA,1e17,1e15", "CH3XY"),
        ("Molecule,N,Molecule,N\nHCN,1e13,HCN,1e12", "could each be species"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "smiles", "y"),
    [
        ("Molecule,N\nOCS,(1.0 ± 0.2)e13 (1σ)\nSO2,<1e12 (3σ)", ["O=C=S", "O=S=O"], [13, 12]),
        ("Molecule,N\nMeCN,1e15\nEtOH,1e16\nCS (2-1),1e14", ["CC#N", "CCO", "[C-]#[S+]"], [15, 16, 14]),
        ("Molecule,N\nCH_3_CN,1e15\nH^13^CO^+^,1e12", ["CC#N", "[13CH]#[O+]"], [15, 12]),
        ("Molecule,N (cm−2)\nOCS,(1.0 ± 0.2) × 1014", ["O=C=S"], [14]),
        ("Molecule,N (1013 cm−2)\nOCS,10", ["O=C=S"], [14]),
        ("Molecule,Transition,N\nOCS,3-2,1e13\nOCS,4-3,1e13\nSO2,2-1,1e12", ["O=C=S", "O=S=O"], [13, 12]),
        ("Molecule,N,Molecule,N\nOCS,1e13,SO2,1e12\nHCN,1e14,,", ["O=C=S", "C#N", "O=S=O"], [13, 14, 12]),
    ],
)
def test_readings(read, text, smiles, y):
    frame = read(text).frame
    assert frame["smiles"].tolist() == smiles
    np.testing.assert_allclose(frame["log_column_density"], y)


@pytest.mark.parametrize(("layout", "cells", "value"), [("lr@{.}l", "2&5", 2.5), (r"l@{}r@{$\pm$}l@{}", "4&1", 4)])
def test_a_number_split_over_two_latex_columns(read, layout, cells, value):
    rows = rf"Molecule & \multicolumn{{2}}{{c}}{{$N$ ($10^{{12}}$ cm$^{{-2}}$)}} \\ HCN & {cells} \\"
    frame = read(rf"\begin{{tabular}}{{{layout}}} {rows} \end{{tabular}}", ".tex").frame
    assert 10 ** frame["log_column_density"].item() == pytest.approx(value * 1e12)


@pytest.mark.parametrize(
    "text",
    [
        "Source,Tex,CH3OH,e_CH3OH,HNCO\nA,100,1e17,1e16,...\nB,150,1e16,1e15,<1e13",
        "Source,Tex,E_CH3OH,CH3OH,l_HNCO,HNCO\nA,100,1e16,1e17,,\nB,150,1e15,1e16,<,1e13",
        "Source,Tex,N(CH3OH),e_N(CH3OH),l_N(HNCO),N(HNCO)\nA,100,1e17,1e16,,\nB,150,1e16,1e15,<,1e13",
    ],
)
def test_a_sample_has_a_row_for_each_source(read, text):
    frame = read(text).frame
    assert frame[["source", "species", "t_rot", "limit", "log_column_density"]].to_numpy().tolist() == [
        ["A", "CH3OH", 100, "none", 17],
        ["B", "CH3OH", 150, "none", 16],
        ["B", "HNCO", 150, "upper", 13],
    ]
    assert frame["log_column_density_error"].iloc[0] == pytest.approx(0.043, abs=0.005)


def test_a_molecule_outside_the_catalogue_is_shown(read):
    assert "is not in the catalogue" in str(read("Molecule,N\nCH3CH2CH2CH2CH2OH,1e13").reading)


@pytest.mark.parametrize("X", [pd.DataFrame({"Molecule": ["CO"]}), pd.Series(["CO", "CS"], name="species")])
def test_labels_are_not_taken_for_smiles(tmc1_model, X):
    with pytest.raises(ValueError, match="CO is methanol"):
        tmc1_model.predict(X)
