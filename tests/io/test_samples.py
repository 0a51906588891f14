"""Samples of sources as papers print them, and tables whose places could be mistaken. All figures are made up."""

import numpy as np
import pytest

from sklearn_astrochem.datasets import read_inventory

ROWS = [["A", "CO", "none", 17], ["A", "CC#N", "none", 15], ["B", "CO", "none", 16], ["B", "CC#N", "upper", 13]]
PLAIN = "\nA,1e17,1e15\nB,1e16,<1e13"
TYPESET = r"A & $1.0\times10^{17}$ & $1.0\times10^{15}$ \\ B & $1.0\times10^{16}$ & $<1.0\times10^{13}$"
HEAD = r"Source & $N$(CH$_3$OH) & $N$(CH$_3$CN)"


def latex(head, body=TYPESET, notes=""):
    return rf"\begin{{tabular}}{{lccc}} {head} \\ {body} \\ \end{{tabular}} {notes}".replace(r" \\ ", " \\\\\n")


def cds(fields, rows, *notes):
    rule, title = "-" * 80, ["Title: T", "Authors: A", "Table: t", "=" * 80, "Byte-by-byte Description of file: t"]
    head = [*title, rule, " Bytes Format Units Label Explanations", rule, "1- 1 A1 --- Name Source", *fields, rule]
    return "\n".join([*head, *([*notes, rule] if notes else []), *rows, ""])


@pytest.fixture
def read(tmp_path):
    def read_text(text, **options):
        (tmp_path / "table.txt").write_text(text, encoding="utf-8")
        return read_inventory(tmp_path / "table.txt", **options).frame

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        latex(HEAD),
        latex(HEAD + r" \\ & (cm$^{-2}$) & (cm$^{-2}$)", notes=r"\tablefoot{Upper limits are $3\sigma$.}"),
        latex(HEAD + r"$^a$", notes=r"$^a$ Upper limits are $3\sigma$."),
        latex(HEAD, notes="Temperatures in brackets are fixed. Upper limits are 3 sigma."),
        latex(r"Source & $N_{\rm CH_3OH}$ & $N_{\rm CH_3CN}$", TYPESET.replace("A &", r"\rule{0pt}{2ex}A$^\ast$ &")),
        latex(
            r"Source & CH$_3$OH & CH$_3$CN \\ & \multicolumn{2}{c}{($10^{15}$ cm$^{-2}$)}",
            r"A & 100 & 1 \\ B & 10 & $<$0.01",
        ),
        latex(
            r"Source & $N$(CH$_3$OH) & $N$/$N$(CH$_3$OH) (\%) \\ & (cm$^{-2}$) & CH$_3$CN",
            r"A & 1e17 & 1 \\ B & 1e16 & $<$0.1",
        ),
        latex(HEAD, notes="New detections are in bold. Upper limits are 3 sigma. A dash marks a non-detection."),
        latex(HEAD, notes="Upper limits assume the temperature of CH$_3$OH."),
        *(
            latex(rf"Source & $N_{{\rm CH_3OH}}$ & {ratio}", r"A & 1e17 & 10 \\ B & 1e16 & $<$1")
            for ratio in [
                r"$N_{\rm CH_3CN}/N_{\rm CH_3OH}$ ($\times10^{-3}$)",
                r"$\frac{\rm CH_3CN}{\rm CH_3OH}$ ($10^{-3}$)",
                "[CH3CN]/[CH3OH] x 10^-3",
            ]
        ),
        "Source,N(CH3OH),log(CH3CN/CH3OH)\nA,1e17,-2\nB,1e16,<-3",
        "Table 2. N of each molecule\nSource CH3OH CH3CN\nA 1e17 1e15\nB 1e16 <1e13\nNotes. Upper limits are 3σ.",
        "Source Molecule Tex log N\nA CH3OH 9 +/- 1 17\nA CH3CN . . . 15\nB CH3OH 9 16\nB CH3CN 9 < 13",
        ",CH3OH,CH3CN" + PLAIN,
        "Protostar,CH3OH,CH3CN" + PLAIN,
        "Source,NCH3OH,NCH3CN" + PLAIN,
        "No.,Designation,CH3OH,CH3CN\n1,A,1e17,1e15\n2,B,1e16,<1e13",
        "Cloud,Name,Class,Outflow,CH3OH,CH3CN\nOrion,A,0,Y,1e17,1e15\nOrion,B,I,N,1e16,<1e13",
        "Source,CH3OH,CH3CN\nClass 0\nA,1e17,1e15\nHigh-mass protostars\nB,1e16,<1e13",
        "Source,N(CH3OH),CH3CN/CH3OH\nA,1e17,0.01\nB,1e16,<0.001",
        "Source,N(H2) (1e22 cm-2),X(CH3OH),X(CH3CN)\nA,10,1e-6,1e-8\nB,1,1e-6,<1e-9",
        "Source,N(CH3OH),N(CH3CN),CH3CN/CH3OH,S/N\nA,1e17,1e15,0.5,9\nB,1e16,<1e13,0.5,8",
        "source,N_CH3OH,N_CH3OH_err,N_CH3CN,N_CH3CN_ul\nA,1e17,1e16,1e15,0\nB,1e16,1e15,1e13,1",
        "Source,logN-CH3OH,l_logN-CH3CN,logN-CH3CN\nA,17,,15\nB,16,<,13",
        "Source,CH3OH,,CH3CN,\n,N,error,N,error\nA,1e17,1e16,1e15,1e14\nB,1e16,1e15,<1e13,",
        "Source CH3OH CH3CN\nA (1.0 ± 0.1) × 1017 1.0 × 1015\nB 1.0 (16) < 1.0 × 1013",
        "Source CH3OH (1015 cm−2) CH3CN (1013 cm−2)\nA 100 100\nB 10 <1",
        "Source CH3OH CH3CN\n(1015 cm−2) (1013 cm−2)\nA 100 100\nB 10 <1",
        "Source  OCS   CH3OH  CH3CN\nA             1e17   1e15\nB             1e16   <1e13",
        "Source\tCH3OH\tCH3CN\tTex\nA\t(1.0 +or- 0.1) x 10^17\t1.0(±0.1)e15\tcdots\nB\t1e16\t<1e13\t90",
        "Source,Molecule,Transition,N×10^-13\nA,CH3OH,2-1,1e4\n,,3-2,\nA,CH3CN,5-4,100\nB,CH3OH,2-1,1e3\nB,CH3CN,5-4,<1",
    ],
)
def test_ways_to_print_one_sample(read, text):
    frame = read(text)
    assert frame[["source", "smiles", "limit"]].to_numpy().tolist() == [row[:3] for row in ROWS]
    np.testing.assert_allclose(frame["log_column_density"], [row[3] for row in ROWS])


@pytest.mark.parametrize(
    ("text", "column", "wanted"),
    [
        ("Source CH3OH\nIRAS 4A 1e17\nHOPS 108 1e16", "source", ["IRAS 4A", "HOPS 108"]),
        ("Molecule N\nmethyl formate 1e17\nOCS 1e16", "species", ["methyl formate", "OCS"]),
        ("Source,Core,CH3OH\nG1,MM1,1e17\nG1,MM2,1e16", "environment", ["MM1", "MM2"]),
        ("Source,CH3OH,Source,CH3OH\nA,1e17,B,1e16", "source", ["A", "B"]),
        ("Source Molecule N\nHH 212 CS 1e13\nIRAS 4A CS 1e14", "source", ["HH 212", "IRAS 4A"]),
        ("Source    logN(CS)  logN(SO)\nB1        13        14\nCore 17   13", "source", ["B1", "B1", "Core 17"]),
        ("RA,ID,CS,SO\n03:33:17,B1,1e13,1e14", "source", ["B1", "B1"]),
        ("Molecule,Line,Vlsr,N\nCS,2-1,5.8,1e13\nCS,3-2,5.7,1e13\nCS,2-1,9,1e13\nCS,3-2,9.1,1e13", "v_lsr", [5.8, 9]),
        ("Source,CH3OH,NCO\nA,1e17,1e12", "species", ["CH3OH", "NCO"]),
        (
            "Molecule,Telescope,N\nCS,GBT,1e13\nCS,IRAM,2e13\nSO,GBT,1e13\nSO,IRAM,2e13",
            "species",
            ["CS", "CS", "SO", "SO"],
        ),
    ],
)
def test_what_names_the_rows(read, text, column, wanted):
    assert read(text)[column].tolist() == wanted


def test_a_sample_takes_the_header_of_its_reference(read):
    frame = read("Source,N(CH3OH),X(CH3CN)\nA,1e17,0.01", reference="N(CH3OH)")
    np.testing.assert_allclose(frame["log_column_density"], [17, 15])


FIELDS = ["3- 7 E5.0 cm-2 CH3OH Column density", "9-13 E5.0 cm-2 CH3CN Column density"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Cloud,ID,CH3OH\nOrion,1,1e17\nTaurus,2,1e16\nOrion,3,1e15", "'ID' tells apart.*row 4.*environment"),
        ("Star,Molecule,N\na,CS,1e13\na,SO,1e13\nb,CS,1e12\nb,SO,1e12\nc,CS,1e11", "'Star' tells apart.*source"),
        ("Class,CH3OH,CH3CN\n0,1e17,1e15\n0,1e16,1e14", "no column of labels"),
        ("Source,CH3OH,CH3CN\n,1e17,1e15\n,1e16,1e14", "names is empty"),
        ("Source,N(CH3OH),N(CH3CN)", "no rows"),
        ("Source,NCH3OH,NCO\nA,1e17,1e18", "either molecule"),
        ("Source,N(CH3OH),CH3OH/CH3CN\nA,1e17,100", "names CH3CN"),
        ("Source,N(CH3OH),CH3CN x10^14\nA,1e17,5", "names CH3CN"),
        ("Source CH3OH\nA 1e17\nB UL 1e16", "3 cells"),
        ("ID,Molecule,N\nB1,CS,1e13\nL483,CS,1e14", "'ID' tells apart"),
        ("Source,N(H2),X(CH3CN)\nA,1e23,0.01\nNotes. X is relative to CH3OH.", "names a reference"),
        ("Molecule,N\nCS,1e13^a\nSO,<1e12\nNotes. (a) Upper limit.", "row 2.*has a note"),
        ("Molecule,N\nCS,1e13\nSO,<1e12\nNotes. The value for CS is an upper limit.", "speaks of limits"),
        ("Molecule,N (1e13)\nCS,1^a\nSO,2\n^a In units of 1e15.", "row 2.*unit of its own"),
        ("Source,CS\nA,1e13\noutflow,1e12\nB,1e13\noutflow,1e14", "row 5.*named again"),
        ("Molecule,logN_16,logN_50,logN_84\nCS,13,13.1,13.2", "no column densities"),
        ("Molecule,N_start,N_final\nCS,1e13,2e13", "no column densities"),
        ("Molecule,N (IRAM),N (ALMA)\nCS,1e13,2e13", "could each be"),
        (latex(r"Molecule & $N_{\rm thin}$ & $N_{\rm corr}$", "CS & 1e13 & 2e13"), "no column densities"),
        ("Source,CH3OH,CH3CN" + PLAIN + "\nClass 0 average,1e16,1e14", "row 4.*sums up"),
        ("Source,CH3OH,CH3CN" + PLAIN + "\n#L483,1e16,1e14", "row 4.*comment"),
        ("Source,CH3OH,CH3CN\nUndetected sources" + PLAIN, "row 2.*no known heading"),
        ("Molecule,N\nHot cores\nCS,1e13", "Hot cores"),
        ("Source,N(CH3OH),CH3CN/CH3OH\nA,<1e17,0.01\nB,1e16,0.1", "row 2.*no reference"),
        ("Source CH3OH CH3CN\nA 1e17 2e16 1e15", "4 cells"),
        ("Source  CH3OH  CH3CN\nA  1e17  1e15\nB  1e13", "2 cells"),
        (latex(HEAD.replace("OH)", "OH)$^a$"), notes="$^a$ These are lower limits."), "has a note"),
        (latex(HEAD, TYPESET.replace("A &", "A$^a$ &"), "$^a$ All values are upper limits."), "has a note"),
        (latex(HEAD, notes="The columns of methanol are lower limits."), "speaks of limits"),
        (latex(HEAD, notes="Values without errors are upper limits."), "speaks of limits"),
        (
            cds(FIELDS, ["A 1E+17 1E+15"], "Note (1): Values without", "    uncertainties are upper limits."),
            "speaks of",
        ),
        (cds([FIELDS[0], FIELDS[1].replace("Column density", "Upper limit")], ["A 1E+17 1E+15"]), "has a note"),
    ],
)
def test_what_could_be_misread_stops(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("header", "cell"),
    [("N(HCO+)", "1e14"), ("HCO$^+$ (1e13 cm-2)", "10"), ("logN_HCO+", "14"), ("N(HCO+)/1e12", "100")],
)
def test_a_ratio_finds_its_own_denominator(read, header, cell):
    frame = read(f"Source,{header},N(HCO),CS/HCO+ (%)\nA,{cell},1e12,10")
    np.testing.assert_allclose(frame["log_column_density"], [14, 12, 13])
