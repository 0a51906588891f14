"""Tables as papers print them. All figures are made up."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pytest
from astropy import units
from astropy.io import fits, votable
from astropy.table import QTable, Table
from astropy.utils.masked import Masked
from hypothesis import given
from hypothesis import strategies as st

from sklearn_astrochem import ColumnDensityRegressor
from sklearn_astrochem.datasets import limits_of, read_candidates, read_inventory, values_of, with_limits
from sklearn_astrochem.molecules import Species

H = "Molecule,SMILES,N"
TWO = "\nHCN,C#N,1e13,{}\nCH3OH,CO,1e12,{}"
SECOND_IS_LIMIT = {"limit": ["none", "upper"]}
STATES = ["HC3Nv7=1", "HC3N $v_{7}=1$", r"HC3N $\nu_7=1$", "HC3N v₇=1", "HC3N ν7", "HC3N 2ν7", "HC$_3$N;$v_6$=1"]
DELUXE = r"""\begin{deluxetable}{lcc}
\tablecaption{Some columns}
\tablehead{\colhead{Species} & \colhead{$T_{\rm rot}$} & \colhead{$N_T$} \\
\colhead{} & \colhead{(K)} & \colhead{($10^{13}$ cm$^{-2}$)}}
\startdata
\ce{HC3N} & $6.7 \pm 0.1$ & $10.0^{+0.4}_{-0.3}$\tablenotemark{a} \\
H$^{13}$CO$^+$ & \nodata & $<0.1$ \\ % a remark
\enddata
\tablenotetext{a}{From a fit.}
\end{deluxetable}"""
TABULAR = r"""\begin{tabular}{lc} \multirow{2}{*}{Species} & $N$ \\ & (cm$^{-2}$) \\
\multicolumn{2}{c}{N-bearing} \\ HCN & 1e13 \\ HNC & %s \end{tabular}"""
GROUPED = r"""\begin{tabular}{l|cc|cc}\hline
 & \multicolumn{2}{c}{Core} & \multicolumn{2}{c}{Shell} \\
Molecule & $T$ & $N$ & $T$ & $N$ \\ \hline
HCN & 10 & $1\times10^{13}$ & 20 & $1\times10^{12}$ \\
\end{tabular}"""


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, **options):
        (tmp_path / "table.txt").write_text(text + "\n", encoding="utf-8")
        return read_inventory(tmp_path / "table.txt", **options)

    return write_and_read


def assert_read(dataset, y, **columns):
    np.testing.assert_allclose(values_of(dataset.target), y, atol=0.006)
    for name, wanted in columns.items():
        if wanted is None:
            assert name not in dataset.frame
        elif name == "smiles":
            assert list(map(Species.from_smiles, dataset.frame[name])) == list(map(Species.from_smiles, wanted))
        else:
            assert dataset.frame[name].tolist() == pytest.approx(wanted, nan_ok=True)


@pytest.mark.parametrize(
    ("text", "y", "columns"),
    [
        (f"Component,{H}\n#1,HCN,C#N,1e13\n#A,CH3OH,CO,1e15", [13, 15], {"environment": ["#1", "#A"]}),
        (f"{H},UpperLimits" + TWO.format("false", "true"), [13, 12], SECOND_IS_LIMIT),
        (f"{H},N_uplim" + TWO.format(0, 1), [13, 12], SECOND_IS_LIMIT),
        (f"{H},blended" + TWO.format("no", "yes"), [13, 12], {"limit": None}),
        (f"{H},limit,detected" + TWO.format("lower,yes", ",no"), [13, 12], {"limit": ["lower", "upper"]}),
        ("Molecule,,N\nHCN,,1e13\nCH3OH,≲,1e12", [13, 12], SECOND_IS_LIMIT),
        (H + "\nHCN,C#N,$\\lesssim 1.0\\times10^{13}$", [13], {"limit": ["upper"]}),
        ("Molecule,logN,E_up\nHCN,13.2,4.25", [13.2], {"log_column_density_error": None}),
        (f"{H},Source" + TWO.format("Able+16", "This work"), [13, 12], {"source": None}),
        (f"{H},Source (arcsec)" + TWO.format(10, 5), [13, 12], {"source": None}),
        (f"{H},Region" + TWO.format("Core", "idem"), [13, 12], {"environment": ["Core", "Core"]}),
        ("\n".join([H, *(f"{one},C#CC#N,1e13" for one in STATES)]), [13] * 7, {"vibrational_state": [1] * 5 + [2, 1]}),
        ("# Molecule SMILES Tex N\n# - - K m-2\nHCN C#N 10 1e17", [13], {"t_rot": [10]}),
        (f"{H},Tex [log10 K]\nHCN,C#N,1e13,2", [13], {"t_rot": [100]}),
        ("species,N,flux\n,cm-2,Jy\nCH3OH,1e15,0.3", [15], {}),
        (
            "Molecule,N\nCO,1e17\nCCS,1e13\nCH3NC,1e11\nc-C3H2,1e13\nH13CO+,1e12"
            "\nC6H-,1e11\nCH2DOH,1e12\nmethyl formate,1e12",
            [17, 13, 11, 13, 12, 11, 12, 12],
            {"smiles": "[C-]#[O+] [C]=C=S C[N+]#[C-] [C]1C=C1 [13CH]#[O+] [C-]#CC#CC#C [2H]CO COC=O".split()},
        ),
        ("Molecule,Tex^a (K),N^b (cm-2)\nHCN,100 (fixed),1e13^c\nNH3^d,[10],~1e14", [13, 14], {"t_rot": [100, 10]}),
        (H + "\nHCN,C#N,$1.0_{-0.2}^{+0.3}\\times10^{13}$", [13], {"log_column_density_error": [0.25 / np.log(10)]}),
        ("Molecule,T,N\nHCN,10-20,1e12-1e14", [13], {"t_rot": [15], "log_column_density_error": [1]}),
        (DELUXE, [14, 12], SECOND_IS_LIMIT | {"smiles": ["C#CC#N", "[13CH]#[O+]"], "t_rot": [6.7, np.nan]}),
        # Wide tables.
        ("Molecule,N (TMC-1),N (L1544)\nHCN,1e13,<1e12", [13, 12], SECOND_IS_LIMIT | {"source": ["TMC-1", "L1544"]}),
        ("Molecule,B1,L483\nHCN,1e13,1e12\nCS,-,1e14", [13, 12, 14], {"source": ["B1", "L483", "L483"]}),
        ("Molecule,N_east (m-2),T_east,logN_west\nHCN,1e17,9,12", [13, 12], {"t_rot": [9, np.nan]}),
        (TABULAR % r"1e12\tablefootmark{2}", [13, 12], {"limit": None}),
        ("Molecule,B1,B1_err,B5,err,N_H2\nCS,1e13,1e12,1e12,1e11,1e22", [13, 12], {"source": ["B1", "B5"]}),
        (GROUPED, [13, 12], {"source": ["Core", "Shell"], "t_rot": [10, 20]}),
        # H2 and abundances.
        ("Molecule,N\nH2,1e22\nH2O,1e15", [15], {"species": ["H2O"]}),
        ("Molecule,Abundance\nH2,1e22\nH2O,1e-7", [15], {}),
        ("Molecule,N,X (1e-9)\nH2,1e22,\nH2O,,100\nCS,1e14,10", [15, 14], {}),
        # Parts.
        ("Molecule,T,N\no-H2CO,10,3e14\np-H2CO,20,1e14", [14.602], {"species": ["H2CO"], "t_rot": [10], "limit": None}),
        ("Molecule,v,N\nA-CH3OH,5,1e14\nA-CH3OH,9,1e12\nE-CH3OH,9.1,1e12\nE-CH3OH,5.1,1e14", [14.301, 12.301], {}),
        ("Molecule,N\ntrans-HCOOH,9e12\ncis-HCOOH,1e12", [13], {"limit": None}),
        ("Molecule,N\no-H2CO,3e14\np-H2CO,<2e14", [14.477], {"limit": ["lower"]}),
        ("Molecule,N\nCS,1e13\no-H2CO,1e14", [13, 14], {"limit": ["none", "lower"]}),
        ("Molecule,N\no-H2CO,3e14\nH2CO,1e15", [15], {}),
    ],
)
def test_right_readings(read, text, y, columns):
    assert_read(read(text), y, **columns)


@pytest.mark.parametrize(
    ("text", "options", "y"),
    [
        ("Molecule,X (N/N_H2)\nCH3OH,1e-7", {"reference": 1e23}, [16]),
        ("Molecule,N/N(CH3OH) (%)\nCH3OCHO,2", {"reference": 1e18}, [16.301]),
        ("Molecule,log X\nCH3OH,-7", {"reference": 1e27 / units.m**2}, [16]),
        ("Molecule,X,N(H2)\nCH3OH,1e-7,1e22", {"reference": "N(H2)"}, [15]),
        ("Molecule,X (a1),X (b1)\nCS,1e-9,1e-9", {"reference": {"a1": 1e22, "B1": 1e23}}, [13, 14]),
        (f"{H},Flag" + TWO.format("D", "U"), {"ignore": "Flag"}, [13, 12]),
        ("Molecule,N\no-H2CO,1e14\np-H2CO,1e13", {"parts": "keep"}, [14, 13]),
        ("Molecule,east,west\nCS,13,12", {"wide": "environment", "scale": "log"}, [13, 12]),
    ],
)
def test_options(read, text, options, y):
    assert_read(read(text, **options), y)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{H}\nHCN,C#N,1e13\n\n{H},Tex\nCH3CN,CC#N,1e12,10", "(?s)above the header.*row 2"),
        (f"{H},Tex\nHCN,C#N,1e13,9\n{H}\nCH3CN,CC#N,1e12", "row 3.*second header"),
        ("SMILES,Molecule,N\nC#N,HCN,1e13\n#N/A,CH3OH,1e15", "row 3.*#N/A"),
        ("%species smiles N\nHCN C#N 1e13\n%CO [C-]#[O+] 1e17", "row 3.*%CO.*comment"),
        (f'{H},ref\nHCN,C#N,1e13,"\nCH3OH,CO,1e12,"', "quotation mark"),
        (f"{H},Flag" + TWO.format("D", "U"), "'Flag'.*row 3.*ignore="),
        (f"{H},Notes" + TWO.format("", "3 sigma UL"), "'Notes'.*limits"),
        (f"{H},exponent" + TWO.format(1, 2), "factors"),
        (f"{H},spin" + TWO.format("", "A"), "states or forms"),
        (f"{H},Transition" + TWO.format("1-0 v2=1", "2-1"), "vibrational"),
        ("Molecule,v,N\nHC3N,0,1e14\nHC3N,1,1e12", "'v' may hold"),
        ("Structure,N\nCO,1e17\nCS,1e14", "formulae"),
        ("# columns in m^-2\nMolecule,N\nCS,1e17", "Line 1.*unit"),
        ("Molecule,N\nCS,1e14\n# upper limits\nCN,1e12", "Line 3.*limits"),
        (DELUXE.replace("From a fit", "An upper limit"), "row 6.*note"),
        (TABULAR % r"1e12\tablefootmark{a}" + r"\tablefoot{\tablefoottext{a}{Upper limit.}}", "has a note"),
        (TABULAR % r"1e12$^\dagger$" + r" $^\dagger$ 3$\sigma$ limit.", "has a note"),
        (r"\caption{Upper limits.}" + TABULAR % "1e12", "limits that the rows do not mark"),
        ("Molecule,N\nCS,1e13\nCN,1e12*\n*upper limit", "has a note"),
        ("Molecule,N\nCS,1e13\n# not detected\nCN,1e12\n# ions\nHCO+,<1e11", "Line 3"),
        (f"{H},Status" + TWO.format("D", "U"), "'Status'"),
        ("Molecule,Type,N\nCH3OH,A,1e13\nCH3OH,E,1e13", "spin states"),
        ("Molecule,B1,B5,L483\nCS,1e13,1e12,blended\nCN,1e13,1e12,1e12", "blended"),
        ("Molecule,X x 10^9\nCS,2", "multiplied"),
        ("# in units of 1e-9\nMolecule,X\nH2,1e22\nCS,0.5", "names a unit"),
        ("Molecule,N\nC2H4O2,1e15", "methyl formate"),
        (f"{H}\nCH3OCH3,CCO,1e15", "CH3OCH3"),
        ("Molecule,Abundance\nCH3OH,1e-7", "reference="),
        ("Molecule,N (thin),N (LTE)\nCS,1e13,1e14", "could each be"),
        ("Molecule,N\nCS,1e13\no-H2CO,<1e14", "row 3.*only a part"),
    ],
)
def test_what_could_be_misread_stops(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_the_reading_is_shown(read):
    reading = read("A title\nMolecule,N (m-2),ref\n# remark\nHCN,1e17,a\nCS,<1e17,b").reading
    assert (reading.n_rows, reading.n_limits) == (2, 1)
    assert [(number, reason) for number, _, reason in reading.skipped] == [(1, "title"), (3, "comment")]
    assert reading.columns[1:] == [("N (m-2)", "column_density", "0.0001 cm^-2"), ("ref", "not used", "")]


def test_a_lone_conformer_is_taken_for_the_whole_with_a_word(read):
    assert "taken for all of HCOOH" in str(read("Molecule,N\nt-HCOOH,1e13").reading)
    with pytest.warns(UserWarning, match="t-HCOOH"):
        assert limits_of(read("Molecule,N\nt-HCOOH,1e13\ncis-HCOSH,1e12", return_X_y=True)[1]).tolist() == [
            "none",
            "lower",
        ]


def test_workbooks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for row in [["Molecule", "N", "limit"], ["HCN", 1e13]]:
        book.active.append(row)
    book.active["B2"].number_format = '[Red]"<"0.0E+00'
    book.save(path)
    assert_read(read_inventory(path), [13], limit=["upper"])
    book.active["C2"] = '=IF(1,"upper","")'
    book.save(path)
    with pytest.raises(ValueError, match="formula in Sheet!C2"):
        read_inventory(path)


@pytest.fixture
def table():
    return Table({"smiles": ["CO", "C#N"], "N": [1e19, 1e17] / units.m**2, "Tex": [50.0, 20.0] * units.K})


def test_astropy_keeps_its_masks_and_units(table):
    masked = QTable(table)
    masked["Tex"] = Masked(masked["Tex"], mask=[False, True])
    masked["dv"] = [3600, 7200] * units.Unit("km/h")
    assert_read(read_inventory(masked), [15, 13], t_rot=[50, np.nan], line_width=[1, 2])


def test_astronomers_formats(table, tmp_path):
    table.write(tmp_path / "t.tbl", format="ipac")
    document = votable.from_table(table)
    for number, field in enumerate(document.get_first_table().fields):
        field.ID = f"c{number}"
    document.to_xml(str(tmp_path / "t.vot"))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"smiles,N,Tex\nCO,1e15,50\nC#N,1e13,20\n"))
    for name in ("t.tbl", "t.vot", "t.csv.gz"):
        assert_read(read_inventory(tmp_path / name), [15, 13], t_rot=[50, 20])
    fits.HDUList([fits.PrimaryHDU(), *(fits.table_to_hdu(table[[row]]) for row in (0, 1))]).writeto(tmp_path / "t.fits")
    assert_read(read_inventory(tmp_path / "t.fits", sheet=1), [13])
    with pytest.raises(ValueError, match="2 tables"):
        read_inventory(tmp_path / "t.fits")


def test_logarithms_in_a_machine_readable_table(read):
    rule, title = "-" * 80, ["Title: T", "Authors: A", "Table: t", "=" * 80, "Byte-by-byte Description of file: t"]
    fields = ["1- 3 A3 --- SMILES a", "5- 9 F5.2 [cm-2] logN b", "11-14 F4.2 [-] e_logN c", "16-19 F4.2 [K] Trot d"]
    lines = [*title, rule, " Bytes Format Units Label Explanations", rule, *fields, rule, "C#N 13.10 0.20 2.00"]
    assert_read(read("\n".join(lines)), [13.1], t_rot=[100], log_column_density_error=[0.2])


def test_frames_of_all_kinds():
    frame = pd.DataFrame({"smiles": [b"CO", b"CO"], "N": [1e15, 1e13]}, pd.Index(["A", "B"], name="source"))
    for given_as in (frame, pyarrow.Table.from_pandas(frame)):
        assert_read(read_inventory(given_as), [15, 13], source=["A", "B"])
    model = ColumnDensityRegressor().fit(pyarrow.table({"smiles": [b"CO", b"C#N"]}), [15, 13])
    assert model.predict(np.array([b"CO"])) == model.predict(["CO"])


@pytest.mark.parametrize(
    ("text", "smiles"),
    [
        ("name,smi\nmethanol,CO", ["CO"]),
        ("CCO molecule 1\nCC#N molecule 2", ["CCO", "CC#N"]),
        ("smiles name\nCCO ethyl alcohol\nCO", ["CCO", "CO"]),
        ("name smiles\nethyl alcohol CCO", ["CCO"]),
        ("# molecule list for the spring\nCC#N", ["CC#N"]),
        ("CO |^1:1| methoxy\nCC#N", ["C[O]", "CC#N"]),
    ],
)
def test_candidates(tmp_path, text, smiles):
    (tmp_path / "list.txt").write_text(text)
    assert read_candidates(tmp_path / "list.txt").tolist() == smiles


@pytest.mark.parametrize(("name", "marks"), [("upper_limit", [0, 1]), ("l_N", ["", "<"]), ("detected", [True, False])])
def test_estimators_see_limits_under_other_names(name, marks):
    X = pd.DataFrame({"smiles": ["CO", "C#N"], name: marks})
    with pytest.raises(ValueError, match=f"with_limits.*{name}"):
        ColumnDensityRegressor().fit(X, [14, 12])
    model = ColumnDensityRegressor().fit(X, with_limits([14, 12], X[name]))
    assert model.inventory_.detected.tolist() == [True, False]


@pytest.mark.parametrize(("name", "value"), [("Trot", 9), ("env", "a"), ("source", "Orion")])
def test_a_query_gets_no_silent_default(name, value):
    X = pd.DataFrame({"smiles": ["CO", "C#N"], "t_rot": [10, 20], "environment": ["a", "b"]})
    with pytest.raises(ValueError, match=f"{name}|{value}"):
        ColumnDensityRegressor().fit(X, [14, 12]).predict(pd.DataFrame({"smiles": ["CCO"], name: [value]}))


HEADERS = [
    ("N", 0),
    ("N_tot (cm-2)", 0),
    ("N [m^-2]", -4),
    ("N (10^12 cm-2)", 12),
    ("logN", None),
    ("N (mol/km2)", -10),
]
FLAGS = [
    None, ("UpperLimits", "no", "yes"), ("det", "1", "0"), ("Flag", "", "u"), ("Remarks", "", "not detected"),
    ("l_N", "=", "≤"), ("status", "ok", "UL"), ("", "", "<"), ("censored", "0", "1"),
]  # fmt: skip
STYLES = ["{}e{}", "{}E+{:02}", "{}×10^{}", "${}\\times10^{{{}}}$", "{}({})", "({}±0.1)e{}", "~{}e{}^a"]


@given(
    rows=st.lists(st.tuples(st.integers(10, 99), st.integers(13, 17), st.booleans()), min_size=1, max_size=4),
    header=st.sampled_from(HEADERS),
    flag=st.sampled_from(FLAGS),
    style=st.sampled_from(STYLES),
    separator=st.sampled_from(",;\t|"),
    order=st.permutations(range(3)),
    title=st.sampled_from(["", "Table 2\n", "# molecules\n"]),
)
def test_a_known_inventory_is_read_exactly_or_not_at_all(
    tmp_path_factory, rows, header, flag, style, separator, order, title
):
    labels, (name, shift) = ["HCN", "CS", "CH3OH", "NO"][: len(rows)], header
    y = [np.log10(digits / 10) + power for digits, power, _ in rows]
    lines = [["Molecule", name, flag[0] if flag else "Ref"]]
    for label, value, (digits, power, is_limit) in zip(labels, y, rows, strict=True):
        cell = f"{value:.6f}" if shift is None else style.format(digits / 10, power - shift)
        lines.append([label, f"<{cell}" if is_limit and not flag else cell, flag[1 + is_limit] if flag else "(1)"])
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_text(title + "\n".join(separator.join(line[at] for at in order) for line in lines), encoding="utf-8")
    try:
        dataset = read_inventory(path)
    except ValueError as error:
        has_cause = any(
            cause in str(error) for cause in ("seems to mark limits", "cannot be converted", "parentheses=")
        )
    else:
        assert_read(dataset, y, species=labels)
        has_cause = list(limits_of(dataset.target)) == [("none", "upper")[row[2]] for row in rows]
    assert has_cause


def test_latex_cells_may_nest_to_any_depth(read):
    head = r"Molecule & \shortstack{$N$ \\ (cm$^{-2}$)}"
    rows = r"\multirow{2}{*}{\textbf{\emph{\mbox{\textit{HCN}}}}} & 1e13 \\[2pt] \cmidrule(lr){1-2} & 1e12"
    assert_read(read(rf"\begin{{tabular}}{{lc}} {head} \\ {rows} \end{{tabular}}"), [13, 12], species=["HCN", "HCN"])


def test_unclosed_mathematics_cannot_swallow_a_row(read):
    with pytest.raises(ValueError, match="begins in line 1"):
        read("\\begin{tabular}{lcc}\nMolecule & N & Note \\\\\nHCN & 1e13 & $a \\\\\nCS & 1e12 & b\n\\end{tabular}")
