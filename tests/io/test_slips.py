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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Molecule,N\nOCS,2e13\nSO2,(3e12)", "row 3.*is marked"),
        ("Molecule,N\nOCS,2e13\nSO2,[3.0(12)]", "row 3.*is marked"),
        ("Molecule,N\nOCS,2e13\nSO2,3e12*", "row 3.*is marked"),
        ("Molecule,N,Code\nOCS,2e13,1\nSO2,3e12,0", "Code"),
        ("Molecule,N,Class\nOCS,2e13,firm\nHCN,2e13,firm\nSO2,3e12,weak", "Class"),
        ("Molecule,N,upper,lower\nOCS,2e13,3e13,1e13", "upper"),
        ("Molecule,N\nOCS,2e13\nMolecules sought in vain\nSO2,3e12", "in vain"),
        ("Molecule,N\nOCS,2e13\nNo detection\nSO2,3e12", "No detection"),
        ("Molecule,N\nOCS,2e13\nTentative species\nSO2,3e12", "Tentative"),
        ("Molecule,N\nOCS,2e13\n# searched for, in vain\nSO2,3e12", "Line 3"),
        ("Molecule,N\nUpper limits\nOCS,2e13\nS-bearing\nSO2,3e12", "row 5.*one of the limits above"),
        ("Molecule,N (1e13 cm-2)\nOCS,2\n# Molecule,N (1e10 cm-2)\nSO2,3", "second header"),
        ("Molecule,N (1e13 cm-2)\nOCS,2\n# from here in 1e10 cm-2\nSO2,3", "change the unit"),
        ("Molecule,N\nCH3CH2CH2CH2CH2OH,1e15\nCH3CH2OOH,1e15", "row 3.*one slip from"),
        ("CH3OH;v=0; 2\n1 150 1e17 4 0 c\nOCS;v=0; 1\n1 150 1e17 4 0 c", "Line 3.*XCLASS"),
        ("CH3OH;v=0; 1\n1 0 0 150 1e17 4 0 c", "Line 2.*XCLASS"),
    ],
)
def test_what_is_not_understood_stops_the_reading(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "limits"),
    [
        ("Molecule,N\nOCS,2e13\n3σ upper limits\nSO2,3e12\nDetections\nHCN,1e13", ["none", "upper", "none"]),
        ("Molecule,N\nLower limits:\nOCS,2e13\nUpper limits:\nSO2,<3e12", ["lower", "upper"]),
        ("Molecule,N,Upper,Lower\nOCS,2e13,0,1\nSO2,3e12,1,0\nHCN,1e13,0,0", ["lower", "upper", "none"]),
        ("Molecule,N\nS-bearing species\nOCS,2e13\n# checked twice\nSO2,(<3e12)", ["none", "upper"]),
        ("Molecule,N\nOCS,2e13*\nSO2,<3e12\n* Fitted with a fixed temperature", ["none", "upper"]),
    ],
)
def test_limits_by_heading_and_by_a_pair_of_columns(read, text, limits):
    assert read(text).frame["limit"].tolist() == limits


def test_a_header_of_two_rows(read):
    text = (
        "Species,Column density (1e15 cm-2),,X/CH3OH,\n,North,South,North,South\nCH3OH,100,10,1,1\nOCS,1,<1,0.01,<0.1"
    )
    frame = read(text).frame
    assert frame["source"].tolist() == ["North", "South"] * 2
    np.testing.assert_allclose(frame["log_column_density"], [17, 16, 15, 15])
    assert read("Species,Column,Rotational\n,density,temperature\nOCS,1e15,80").frame["t_rot"].item() == 80


@pytest.mark.parametrize(
    ("text", "suffix"),
    [
        ('formula,logN|EM,f,Tex|Te*,f,UpperLimits\n"SO2,v=0",16,false,120,true,false', ".csv"),
        ("Tag\tSpecies\tNSp\tAbundance\tTex\n64502\tSO2, v=0\t1.0E16\t1E-8\t120.0", ".tsv"),
        ("% size T N width offset\nSO2;v=0;  1\n 2.0 120.0 1.0e16 4.0 -1.5 c", ".molfit"),
        ("SO2;v=0;  1\n y 0 9 2.0  y 5 500 120.0  y 1e12 1e19 1e16  n 1 9 4.0  n -5 5 0.0  c % fitted", ".txt"),
    ],
)
def test_what_fitting_programs_write(read, text, suffix):
    frame = read(text, suffix).frame
    assert frame[["smiles", "t_rot", "log_column_density"]].to_numpy().tolist() == [["O=S=O", 120, 16]]
    assert "v_lsr" not in frame


def test_a_known_format_that_is_not_read_is_named(read):
    with pytest.raises(ValueError, match="CASSIS"):
        read("nbComponent=2", ".lam")


@pytest.mark.parametrize(
    "rows",
    [
        (r"OCS & 1e13 \\ \multicolumn{2}{c}{Upper limits} \\ SO$_2$ & 1e12"),
        (r"OCS & $1.0\,10^{13}$ \\ SO$_2$ & $\lsim$1e12"),
    ],
)
def test_limits_as_they_are_typeset(read, rows):
    frame = read(rf"\begin{{tabular}}{{lc}} Molecule & $N$ \\ {rows} \\ \end{{tabular}}", ".tex").frame
    assert frame[["limit", "log_column_density"]].to_numpy().tolist() == [["none", 13], ["upper", 12]]


def test_splatalogue_font_tags_keep_the_state(read):
    frame = read("name,N\nCH<sub>3</sub>CN <font color=red>v<sub>8</sub> = 1</font>,1e14").frame
    assert frame[["smiles", "vibrational_state"]].to_numpy().tolist() == [["CC#N", 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Source,CH3OH,limit,CH3CN,limit\nA,1e15,,1e12,<", "does not say of which column"),
        ("Species,L1544,flag,L1498,flag\nCS,1e13,,1e12,<", "does not say of which column"),
        ("Source,CH3OH,CH3CN,CH3CN_limit\nA,1e15,,1e12\nB,1e15,1e13,", "row 2.*no value beside it"),
        ("Molecule,N (cm-2),\n,Detected,Limit\nCS,1e13,\nSO,,1e12", "Detected"),
        ("Molecule,N\n", "no rows"),
        ("Source,CH3OH\n", "no rows|no column"),
        ("Molecule,Gas,Ice\nCO,1e17,1e18", "no column densities"),
        ("Molecule,N,Status\nCS,1e13,D\nSO,1e12,N\nOCS,1e12,T", "Status"),
        ("Molecule,N,Flag\nCS,1e13,d\nSO,1e12,n", "Flag"),
        ("Molecule,N,Note\nCS,1e13,\nSO,1e12,3 sigma", "Note"),
        ("Molecule,N\nCS,1e13\nUn-detected species\nSO,1e12", "Un-detected"),
        ("Molecule,N\nRing 1\nCS,1e13\nRing 2\nCS,1e12", "Ring 1"),
        ("Molecule,N\n# North\nCS,1e13\n# South\nCS,1e12", "Line 4.*another place"),
        ("Source,NH2,CH3OH\nA,1e23,1e15", "hydrogen or a radical"),
        ("Source,CH3OH (1e13 cm-2),CH30CH3 (1e13 cm-2)\nA,9,2", "CH30CH3"),
        ("Source,CH3OH,CH3CN\nA,1e15,1e13\nMedian,1e15,1e13", "row 3.*sums up"),
        ("Source,CH3OH,CH3CN\nA,15.2,1e13", r"row 2: '15.2'.*the column of CH3OH"),
    ],
)
def test_more_that_could_be_misread(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "Source,CH3OH,CH3CN,CH3CN_flag\nA,1e15,1e12,<",
        "Name,CH3OH,CH3CN\nA,1e15,<1e12",
        "Source,log CH3OH,log(CH3CN)\nA,15,<12",
        "Source,N(CH3OH),Tex,N(CH3CN),Tex\nA,1e15,100,<1e12,150",
        "Source,CH3OH,CH3OH Tex,CH3CN,CH3CN Tex\nA,1e15,100,<1e12,150",
        "Source,N (10^12 cm-2),\n,CH3OH,CH3CN\nA,1000,<1",
        ",N (10^12 cm-2),\nSource,CH3OH,CH3CN\nA,1000,<1",
        "Molecule,N\nMethanol and isotopologues\nCH3OH,1e15\nUpper limits (3$\\sigma$)$^a$\nCH3CN,1e12",
        "Molecule,N\nPrebiotic molecules\nCH3OH,1e15\nNon-detections\nN-bearing\nCH3CN,<1e12",
        "Molecule,N,Fit\nCH3OH,1e15,RD\nCH3CN,<1e12,LTE\n* upper limit",
        "Species,N(Sp) (/cm2),Tex/Te\nCH3OH,1e15,100\nCH3CN,<1e12,100",
    ],
)
def test_more_ways_to_print_one_table(read, text):
    rows = read(text).frame[["smiles", "limit", "log_column_density"]].to_numpy().tolist()
    assert rows == [["CO", "none", 15], ["CC#N", "upper", 12]]


def test_madcubas_error_is_the_logarithm_of_a_linear_one(read):
    frame = read("Formula\tlogN|EM\tdelta logN|EM\tTex|Te*\nOCS\t15\t14\t100", ".tsv").frame
    assert frame["log_column_density_error"].item() == pytest.approx(0.043, abs=0.001)


def test_a_heading_makes_limits_of_whole_rows_of_a_sample(read):
    frame = read("Source,CH3OH,OCS\nA,1e15,1e13\nUpper limits\nB,1e14,1e12").frame
    assert frame["limit"].tolist() == ["none", "none", "upper", "upper"]
