import io
import os
import subprocess
import sys

import pandas as pd
import pytest

from sklearn_astrochem import ColumnDensityRegressor, rank_candidates
from sklearn_astrochem._tables import inert_csv
from sklearn_astrochem.cli import main
from sklearn_astrochem.datasets import load_tmc1, read_inventory
from tests.helpers import ROOT, run_python

TABLE = "species,smiles,region,N\n=2+2,CO,@Core,1e14\nHCN,C#N,@Core,1e13\nCS,[C]=S,Ridge,2e13\n"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.csv").write_text(TABLE)
    (tmp_path / "wrong.csv").write_text("species,smiles,N\nCO,CO,1e14\n")
    (tmp_path / "logs.csv").write_text("smiles,N\nCO,14\n")
    (tmp_path / "list.smi").write_text("CCO ethanol\njunk\n")
    return lambda line: (main(line.split()), *capfd.readouterr())


def test_labels_names_and_smiles(run):
    out = run("predict tmc1 HC3N glycine CC=S --label CO CCS --smiles CO")[1]
    assert set(pd.read_csv(io.StringIO(out))["label"]) == {"HC3N", "NH2CH2COOH", "CH3CHS", "CO", "C2S", "CH3OH"}


def test_own_molecules(run, tmp_path):
    (tmp_path / "more.csv").write_text("label,smiles,name\nc-C4H8O,C1CCOC1,oxolane\n")
    assert "C1CCOC1,c-C4H8O,oxolane" in run("predict tmc1 oxolane --add-molecules more.csv")[1]


def test_predict_echoes_formulae_and_matches_the_library(run):
    X, y = load_tmc1(limits=True, return_X_y=True)
    tmc1_model = ColumnDensityRegressor().fit(X.assign(source="TMC-1"), y)
    status, out, err = run("predict tmc1 methanol --candidates list.smi --threshold 12")
    table = pd.read_csv(io.StringIO(out))
    assert status == 0
    assert table["formula"].fillna("").tolist() == ["CH4O", "C2H6O", ""]
    assert table["prediction"][:2].tolist() == pytest.approx(tmc1_model.predict(["CO", "CCO"]), abs=1e-3)
    assert "Row 2 of list.smi: 'junk'" in err


def test_a_terminal_gets_aligned_columns(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run("predict tmc1 HCN")[1].split()[:5] == ["label", "name", "smiles", "source", "prediction"]


def test_csv_cells_stay_text(run):
    assert run("predict mine.csv ethanol --environment @core -o out.csv")[:2] == (0, "")
    assert pd.read_csv("out.csv")[["environment", "nearest_species"]].to_numpy().tolist() == [["'@Core", "'=2+2"]]


def test_explain(run):
    status, out, _ = run("explain tmc1 C=CC#N")
    assert (status, out[:32]) == (0, "CH2CHCN (vinyl cyanide, C=CC#N):")
    assert "replaced by" in out


def test_check(run, tmp_path):
    status, out, err = run("check tmc1")
    assert (status, out, err[:9], err.splitlines()[-1]) == (0, "", "Rows: 192", "No problem found.")
    (tmp_path / "bare.csv").write_text("species,Tex\nHCN,10\n")
    (tmp_path / "limits.csv").write_text("species,N\nHCN,<1e12\n")
    assert (run("check bare.csv")[0], run("check limits.csv")[0]) == (1, 1)
    assert run("check mine.csv")[0] == 0
    status, out, _ = run("check wrong.csv")
    assert (status, out.splitlines()[1][:13]) == (1, "2,CO,mismatch")


def test_report(run, tmp_path):
    assert run("report mine.csv")[:2] == (0, "")
    assert "<h1>mine" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_reading_options(run):
    assert run("predict logs.csv HCN --scale log")[0] == run("predict wrong.csv HCN --on-mismatch keep")[0] == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict nowhere.csv HCN", "no file"),
        ("predict tmc1", "at least one"),
        ("predict tmc1 C2H4O2", "methyl formate"),
        ("predict tmc1 CO CCS", "carbon monoxide (CO) as a label, but methanol (CH3OH) as SMILES. Write --label CO or"),
        ("explain tmc1 CCS", "--smiles CCS"),
        ("predict tmc1 HCN --candidates nowhere", "nowhere: No such file"),
        ("predict mine.csv HCN --environment Disk", "Ridge"),
        ("predict logs.csv HCN", "scale= is --scale"),
        ("predict wrong.csv HCN", "on_mismatch= is --on-mismatch"),
        ("predict mine.csv HCN -o ./mine.csv", "is an input"),
        ("report tmc1 --candidates list.smi -o list.smi", "is an input"),
        ("report tmc1 -o no/such/folder.html", "does not exist"),
        ("report wrong.csv -o mine.csv", "needs mending"),
        ("explain mine.csv HCN", "--environment"),
        ("check .", "directory"),
    ],
)
def test_mistakes(run, tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = run(line)
    assert (status, out) == (1, "")
    assert message in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_needs_nothing_heavy():
    assert run_python("import sys, sklearn_astrochem.cli; print('numpy' in sys.modules)") == "False\n"
    assert "predict" in subprocess.check_output(
        [sys.executable, "-m", "sklearn_astrochem", "--help"], text=True, cwd=ROOT
    )


@pytest.mark.parametrize("inventory", ["mine.csv", "orion-kl"])
def test_predict_gives_every_column_of_the_library(run, orion, inventory):
    molecules = ["CC#N", "[13CH3]O", "O=[Ti]=O", "N#CC=C=O"]
    X, y = orion if inventory == "orion-kl" else read_inventory(inventory, return_X_y=True)
    expected = rank_candidates(ColumnDensityRegressor().fit(X, y), molecules, threshold=13)
    assert run(f"predict {inventory} --smiles {' '.join(molecules)} --threshold 13")[1] == inert_csv(expected)


def test_a_long_run_of_bad_candidates_is_listed(run, tmp_path):
    (tmp_path / "list.smi").write_text("junk\nmore-junk\nCCO\n")
    table = pd.read_csv(io.StringIO(run("predict tmc1 --candidates list.smi")[1]))
    assert table["smiles"].tolist() == ["CCO", "junk", "more-junk"]
    assert table["detected"].tolist() == [True, False, False]
    assert list(table.columns[:2]) == ["smiles", "label"]


@pytest.mark.parametrize("line", ["predict tmc1 methanol", "check tmc1", "explain tmc1 ethanol"])
def test_commands_do_not_import_torch(line):
    code = "import sys; from sklearn_astrochem.cli import main; assert not main(sys.argv[1:]); print(*sys.modules)"
    assert "torch" not in run_python(code, *line.split()).splitlines()[-1].split()


def test_piped_output_is_utf8_whatever_the_locale(tmp_path):
    (tmp_path / "mine.csv").write_text("species,environment,logN\nCH3OH,ρ Oph,14\nHCN,ρ Oph,13\n", encoding="utf-8")
    command = [sys.executable, "-m", "sklearn_astrochem", "predict", str(tmp_path / "mine.csv"), "ethanol"]
    done = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "ρ Oph" in done.stdout.decode()
