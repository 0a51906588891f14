import math

import numpy as np
import openpyxl
import pandas as pd
import pytest
from astropy import units
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from sklearn_astrochem.datasets import check_inventory, limits_of, read_candidates, read_inventory, values_of
from sklearn_astrochem.io.numbers import NumberError, read_number

CLEAN = """species,smiles,Region,Tex (K),N (cm-2)
NO,[N]=O,Hot Côre,12.5,1e14
N,[N],Ridge,,<1e12
NaN3,[Na]N=[N+]=[N-],Ridge,30,2.5e13
"""


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, encoding="utf-8", **options):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return read_inventory(tmp_path / "table.csv", **options).frame

    return write_and_read


def test_clean_file(read):
    frame = read(CLEAN)
    assert frame["species"].tolist() == ["NO", "N", "NaN3"]
    assert frame["environment"][0] == "Hot Côre"
    assert frame["limit"].tolist() == ["none", "upper", "none"]
    np.testing.assert_allclose(frame["t_rot"], [12.5, np.nan, 30])
    np.testing.assert_allclose(frame["log_column_density"], np.log10([1e14, 1e12, 2.5e13]))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",,", ",-,").replace(",", "   "),
        CLEAN.replace(",", " | "),
        CLEAN.replace("\n", "\r\n\r\n,,,,\r\n"),
        "\ufeffMy survey, species and all\n\n" + CLEAN,
        "# a comment\n#" + CLEAN + "# another\n",
        CLEAN.replace("species,smiles,Region", "MOLECULE, Smiles ,environment"),
        CLEAN.replace(" (K)", "").replace(" (cm-2)", "\n,,,K,cm^-2"),
        CLEAN.replace("(cm-2)", "[10^12 cm-2]").replace("1e14", "100").replace("1e12", "1").replace("2.5e13", "25"),
        CLEAN.replace("(cm-2)", "(m⁻²)").replace("e14", "e18").replace("e12", "e16").replace("e13", "e17"),
        CLEAN.replace("(K)", "/ mK").replace("12.5", "12500").replace(",30,", ",30000,"),
    ],
)
def test_as_people_save_it(read, text):
    pd.testing.assert_frame_equal(read(text), read(CLEAN))


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_encodings(read, encoding):
    pd.testing.assert_frame_equal(read(CLEAN, encoding), read(CLEAN))


def test_no_header_and_own_names(read):
    header, body = CLEAN.split("\n", 1)
    pd.testing.assert_frame_equal(read(body, names=header.split(",")), read(CLEAN))
    renamed = read(
        "a,b,c,d,e\n" + body,
        columns={"species": "a", "smiles": "b", "environment": "c", "t_rot": "d", "column_density": "e"},
    )
    pd.testing.assert_frame_equal(renamed, read(CLEAN))


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("N_tot", "1e13"),
        ("Ntot/cm^-2", "1.0(13)"),
        ("N(X) (cm$^{-2}$)", "10^13"),
        ("column density (×10¹³ cm⁻²)", "1"),
        ("N_1e12_cm-2", "10"),
        ("N/1e12", "10"),
        ("logN", "13"),
        ("log10(N/cm-2)", "13"),
        ("log N [cm-2]", "13.00(12)"),
        ("log10_N_cm2", "13"),
        ("log(N) (m-2)", "17"),
    ],
)
def test_density_headers(read, header, cell):
    assert read(f"smiles,{header}\nCO,{cell}\n")["log_column_density"][0] == pytest.approx(13)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("smiles,N\nCO,13.2", "row 2.*scale='log'"),
        ("smiles,logN\nCO,1e13", "row 2.*scale='linear'"),
        ("smiles,N\nCO,1e13\n\nCN,0\nCS,-1e12\nC,", "(?s)row 4.*not positive.*row 5.*row 6.*empty"),
        ("smiles,N (1e12 cm-2)\nCO,3.2(4)", "parentheses="),
        ("smiles;T;N\nCO;1,234;1e13", "decimal="),
        ("smiles,N (K km/s)\nCO,1e13", "cannot be converted"),
        ("smiles,dv (MHz),N\nCO,1,1e13", "cannot be converted"),
        ("smiles,Tex,N\nCO,-5,1e13", "row 2.*temperature"),
        ("species,N\nC2H4O2,1e13", "row 2.*methyl formate"),
        ("species,smiles,N\nCH3OCH3,CCO,1e13", "row 2.*another isomer"),
        ("species,smiles,N\nCO,CO,1e13\nCS,CS,1e13", "(?s)row 2 .CO.*row 3 .CS.*on_mismatch"),
        ("smiles,N,N_tot\nCO,1e13,1e14", "could each be"),
        ("smiles,N,note\nCO,1e13,upper limit", "seems to mark limits"),
        ("smiles,N,Comment\nCO,1e13,3 sigma upper limit", "seems to mark limits"),
        ("smiles,N,f_N\nCO,1e13,u", "seems to mark limits"),
        ("smiles,N,detected\nCO,1e13,x\nCN,1e12,", "row 3.*yes or no"),
        ("smiles,N,Region\nCO,1e13,A\nCN,1e12,", "row 3.*other rows have a name"),
        ("smiles,N,unit\nCO,1e17,m-2", "seems to give units"),
        ("smiles,N\nCO,1.2e14 +/- 0.3", "too small for an error"),
        ("smiles,N,err\nCO,1e13,0.1", "too small for an error"),
        ("smiles,N,Source\nCO,1e13,Lee et al. 2021\nCN,1e13,Orion", "cite papers"),
        ("smiles,N\nCO,1,5e13", "row 2.*3 cells"),
        ("smiles T dv N\nCO 10 1e13", "row 2.*3 cells"),
        ("CO,1e13", "names="),
        ("smiles,N", "no rows"),
        ("", "empty"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_choices(read):
    assert read("species,smiles,N\nCO,CO,1e13", on_mismatch="keep")["smiles"][0] == "CO"
    assert read("smiles,N\nCO,13.2", scale="log")["log_column_density"][0] == 13.2
    frame = read("smiles,N (1e12 cm-2)\nCO,10.0(10)", parentheses="error")
    assert frame.iloc[0, 1:].tolist() == pytest.approx([0.1 / math.log(10), 13])


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("l_N", "<,"),
        ("is_upper_limit", "TRUE,0"),
        ("Detected", "no,yes"),
        ("Det?", "N,Y"),
        ("N_ul", "1,0"),
        ("is_upper", "True,False"),
        ("limit", "Upper,"),
    ],
)
def test_limit_columns(read, header, cells):
    first, second = cells.split(",")
    assert read(f"smiles,N,{header}\nCO,1e12,{first}\nCN,1e12,{second}")["limit"].tolist() == ["upper", "none"]


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        ("e_N", "1"),
        ("N_err (cm-2)", "1e12"),
        ("error (%)", "10"),
        ("err", "10%"),
        ("err+,err-", "1.5,-0.5"),
        ("E_N,e_N", "1.5,0.5"),
        ("sigma_logN", "0.04343"),
    ],
)
def test_error_columns(read, header, cell):
    assert read(f"smiles,N (1e12 cm-2),{header}\nCO,10,{cell}")["log_column_density_error"][0] == pytest.approx(
        0.04343, 1e-3
    )


def test_a_short_file_with_symbols(read):
    frame = read("SMILES,Δv (km/s),N\nCO,[2],≤1e14\n")
    assert frame.iloc[0].tolist() == ["CO", 2, "upper", 14]


@pytest.mark.parametrize(
    "text", ["species,smiles,N\nHCN,C#N,1e15\nHCN v2=1,C#N,1e13", "vib,smiles,N\nv=0,C#N,1e15\nv2=1,C#N,1e13"]
)
def test_vibrational_states(read, text):
    assert read(text)["vibrational_state"].tolist() == [0, 1]


def test_excel_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Region", "SMILES", "N", "N_err (%)"], ["A", "CO", 1e15, 0.1], [None, "CN", 1e14, 10]]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active["D2"].number_format, book.active["C3"].number_format = "0%", '"<"0.0E+00'
    book.save(tmp_path / "book.xlsx")
    X = read_inventory(tmp_path / "book.xlsx").frame
    assert X[["environment", "limit"]].to_numpy().tolist() == [["A", "none"], ["A", "upper"]]
    np.testing.assert_allclose(X["log_column_density_error"], 0.1 / math.log(10))


def test_excel(tmp_path, read):
    frame = pd.DataFrame([row.split(",") for row in CLEAN.splitlines()])
    frame.iloc[1, 3:] = ["12.5", "100000000000000"]
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame({"Notes": ["see the next sheet"]}).to_excel(book, sheet_name="About")
        frame.to_excel(book, sheet_name="Data", header=False, index=False, startrow=2)
    pd.testing.assert_frame_equal(read_inventory(tmp_path / "book.xlsx").frame, read(CLEAN))


@pytest.mark.parametrize(
    ("name", "kind"), [("t.ecsv", "ascii.ecsv"), ("t.txt", "ascii.mrt"), ("t.vot", "votable"), ("t.fits", "fits")]
)
def test_astropy_formats(tmp_path, name, kind):
    columns = {"species": ["NO", "HCN"], "smiles": ["[N]=O", "C#N"], "FWHM": [500.0, 1250] * units.Unit("m/s")}
    Table({**columns, "l_N": ["=", "<"], "N": [1e17, 1e16] * units.m**-2}).write(tmp_path / name, format=kind)
    X, y = read_inventory(tmp_path / name, return_X_y=True)
    assert (X["species"].tolist(), X["line_width"].tolist(), limits_of(y).tolist()) == (
        ["NO", "HCN"],
        [0.5, 1.25],
        ["none", "upper"],
    )
    np.testing.assert_allclose(values_of(y), [13, 12])


def test_a_saved_frame_reads_back(tmp_path, synthetic):
    frame = (
        synthetic[0]
        .assign(limit="upper", log_column_density_error=0.125, log_column_density=synthetic[1])
        .reset_index(drop=True)
    )
    frame.to_csv(tmp_path / "saved.csv", index=False)
    pd.testing.assert_frame_equal(read_inventory(tmp_path / "saved.csv").frame, frame, check_dtype=False)


def test_findings():
    table = pd.DataFrame(
        {
            "species": ["HCN", "HCN", "HCN", "U-line", "CS", "OCS"],
            "smiles": ["C#N", "N#C", "[C-]#[NH+]", "CO", "C1", "O=C=S"],
            "t_rot": [10, 10, 10, 1e5, 10, "warm"],
        }
    )
    assert check_inventory(table)[["row", "problem"]].to_numpy().tolist() == [
        [1, "duplicate"],
        [2, "mismatch"],
        [3, "implausible value"],
        [3, "unchecked"],
        [4, "invalid structure"],
        [5, "invalid value"],
    ]


@pytest.mark.parametrize(
    "text", ["# mine\nCO methanol\n\nC#N\n", "Title\nName;SMILES\nNA;CO\nx;C#N\n", "smiles\nCO\nC#N", "CO,a\r\nC#N,b"]
)
def test_candidate_files(tmp_path, text):
    (tmp_path / "list.txt").write_text(text)
    assert read_candidates(tmp_path / "list.txt").tolist() == ["CO", "C#N"]


@pytest.mark.parametrize(
    "text", ["formula\nCO\nHCN\n", "CO\nhydrogen cyanide\n", "name,notes\ncarbon monoxide,a\nHCN,b"]
)
def test_candidates_may_be_labels(tmp_path, text):
    (tmp_path / "list.txt").write_text(text)
    assert read_candidates(tmp_path / "list.txt").tolist() == ["[C-]#[O+]", "C#N"]


def test_a_list_that_could_be_either_is_refused(tmp_path):
    (tmp_path / "list.txt").write_text("CO\nCS\n")
    with pytest.raises(ValueError, match=r"row 1: 'CO' is methanol .* as SMILES, but carbon monoxide"):
        read_candidates(tmp_path / "list.txt")


def test_labels_need_no_structures(read):
    assert read("species,N\nCO,1e17\nH13CN,1e13")["smiles"].tolist() == ["[C-]#[O+]", "[13CH]#N"]


@pytest.mark.parametrize(
    ("cell", "value", "error", "side"),
    [
        ("2.1E+016", 2.1e16, None, 0),
        ("5.7*10^18", 5.7e18, None, 0),
        ("5.7 10^18", 5.7e18, None, 0),
        ("3.2×10¹³", 3.2e13, None, 0),
        ("$3.2\\times10^{13}$", 3.2e13, None, 0),
        ("1.2D13", 1.2e13, None, 0),
        ("1.2(13)", 1.2e13, None, 0),
        ("1.2 (+13)", 1.2e13, None, 0),
        ("(3.2±0.4)e13", 3.2e13, 4e12, 0),
        ("3.2 +/- 0.4 x 10^13", 3.2e13, 4e12, 0),
        ("3.2e13 ± 4e12", 3.2e13, 4e12, 0),
        ("3.2(4)e13", 3.2e13, 4e12, 0),
        ("(3.2±0.4)(13)", 3.2e13, 4e12, 0),
        ("3.2^{+0.5}_{-0.3}e13", 3.2e13, 4e12, 0),
        ("1,200,000", 1.2e6, None, 0),
        ("1 200 000", 1.2e6, None, 0),
        ("−4,5", -4.5, None, 0),
        ("1e12-3e12", 2e12, 1e12, 0),
        ("(1–3)×10¹²", 2e12, 1e12, 0),
        ("[100]", 100, None, 0),
        ("100 (fixed)", 100, None, 0),
        ("3.2e13$^{a}$", 3.2e13, None, 0),
        ("<1e12", 1e12, None, -1),
        ("≥ 1e12", 1e12, None, 1),
    ],
)
def test_numbers(cell, value, error, side):
    assert read_number(cell, parentheses="exponent") == pytest.approx((value, error or math.nan, side), nan_ok=True)


@pytest.mark.parametrize("cell", ["3e12-1e12", "1 2", "3.2x103", "1.2.3", "inf", "1e999", "1e5e5", "about 3"])
def test_not_numbers(cell):
    with pytest.raises(NumberError):
        read_number(cell)


@given(st.floats(1e-3, 1e25), st.sampled_from(["{!r}", "{:.15E}", "{:,.18f}"]))
def test_numbers_round_trip(value, form):
    assert read_number(form.format(value)).value == pytest.approx(value)


@given(
    st.one_of(st.text(max_size=20), st.text("0123456789.,e+-±()x^<⁻³ ", max_size=14)), st.sampled_from([".", ",", None])
)
def test_any_cell_gives_a_number_or_our_error(cell, decimal):
    try:
        number = read_number(cell, decimal, "exponent")
    except NumberError:
        return
    assert not math.isinf(number.value)
