import io
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from sklearn_astrochem import ColumnDensityRegressor, plan_search
from sklearn_astrochem.atlas.store import as_atlas, record_of
from sklearn_astrochem.cli import main
from sklearn_astrochem.datasets import load_atlas, load_tmc1
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.planning import write_plan
from sklearn_astrochem.planning.persistence import persistence
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.lines import LineSources
from tests.helpers import skip_or_fail

Q_BAND = Observation((31, 50), 9, 0.6, rms=1e-4, hours=100)
HOSTILE = r"a_b & 100% \input{nothing} $x^2 #1 ~ [é] <"


@pytest.fixture(scope="module")
def model():
    return ColumnDensityRegressor().fit(*load_tmc1(limits=True, return_X_y=True))


def test_later_detections_rank_high_from_the_2021_table():
    model = ColumnDensityRegressor(prior=load_atlas(exclude="TMC-1", until=2020))
    early = load_tmc1(edition=2021, limits=True, return_X_y=True)
    plan = plan_search(model.fit(*early))
    known, all_seen = (
        {one.flat for one in read_molecules(load_tmc1(edition=year).data).species} for year in (2021, 2026)
    )
    is_hit = np.array([one.flat in all_seen - known for one in read_molecules(plan).per_row()])
    assert len(plan) <= 5000
    assert is_hit.sum() >= 0.85 * len(all_seen - known)
    assert is_hit[:50].mean() > 5 * is_hit.mean()
    assert "Assumed: the receiver" in plan.attrs["notes"][0]


def test_what_cannot_be_seen_or_cannot_last_sinks(model):
    plan = plan_search(model, ["C=C1C#C1", "[CH+]", "C#CC#CC#CC#C", "N#CC#CC#CN", "C#CC#N"], observation=Q_BAND)
    assert plan["smiles"][0] == "N#CC#CC#CN"
    assert plan["p_detect"][0] > 0.3 > 0.05 > plan["p_detect"][1]
    assert plan.attrs["detected"] == {"unnamed": ["C#CC#N"]}


def test_a_row_agrees_with_its_full_line_list(model):
    row = plan_search(model, ["N#CC#CC#CC=C"], observation=Q_BAND).iloc[0]
    listed = Q_BAND.detectability(row["smiles"], row["prediction"])
    assert row[["frequency", "snr"]].tolist() == pytest.approx(listed[["frequency", "snr"]].tolist(), 0.3)
    assert row["low"] < row["prediction"] < row["high"]


def test_more_time_gives_a_better_chance(model):
    short, long = (plan_search(model, ["CC(C)C#N"], observation={"telescope": "yebes-q", "hours": n}) for n in (9, 900))
    assert long["p_detect"][0] > short["p_detect"][0]
    assert (long["snr"][0], long["hours"][0]) == pytest.approx((10 * short["snr"][0], short["hours"][0]))


def test_laboratory_lines_replace_computed_ones(model, tmp_path):
    lines = [
        f"{20000.0 * j:13.4f}{0.01:8.4f}{-5 + np.log10(j**3) - 0.0007 * j**2:8.4f} 2"
        f"{0.3336 * j * (j - 1):10.4f}{2 * j + 1:3d}{999999:7d} 101{j:2d}{'':10}{j - 1:2d}"
        for j in range(1, 30)
    ]
    (tmp_path / "cyanamide.cat").write_text("\n".join(lines))
    plan = plan_search(model, ["NC#N", "NC=S"], observation=Q_BAND, catalogs=tmp_path).set_index("smiles")
    assert plan.loc["NC#N", ["line_origin", "frequency"]].tolist() == ["laboratory", 40]
    assert plan.loc["NC=S", "line_origin"] == "computed"


def test_one_environment_of_several(orion):
    plan = plan_search(ColumnDensityRegressor().fit(*orion), ["CCC#N", "CO"], environment="compact ridge")
    assert plan[["smiles", "environment"]].to_numpy().tolist() == [["CCC#N", "Compact Ridge"]]
    assert plan.attrs["observations"]["Compact Ridge"].t_ex > 50


def test_exports_keep_text_as_text(tmp_path):
    X = pd.DataFrame({"smiles": ["CO", "C#N", "CC#N", "CO"], "environment": [HOSTILE] * 3 + ["=1+1"]})
    candidates = ["[13CH3]O", "C#[O+]", *(f"{'C' * n}N" for n in range(1, 20))]
    plan = plan_search(ColumnDensityRegressor().fit(X, [15, 14, 13, 14]), candidates)
    for suffix in ("csv", "ecsv", "tex"):
        write_plan(plan, tmp_path / f"plan.{suffix}", top=40)
    assert set(pd.read_csv(tmp_path / "plan.csv")["environment"]) == {HOSTILE, "'=1+1"}
    assert Table.read(tmp_path / "plan.ecsv")["frequency"].unit == "GHz"
    if not shutil.which("pdflatex"):
        skip_or_fail("needs pdflatex")
    (tmp_path / "proposal.tex").write_text(r"\documentclass{article}\begin{document}\input{plan}After.\end{document}")
    for name in ("plan.tex", "proposal.tex"):
        run = subprocess.run(
            ["pdflatex", "-halt-on-error", name], cwd=tmp_path, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        assert run.returncode == 0, run.stdout


def test_command_line(tmp_path, capsys):
    (tmp_path / "list.txt").write_text("species\nNH2CN\nHC3N\n")
    command = ["plan", "tmc1", "--candidates", str(tmp_path / "list.txt"), "--band", "31-50", "--rms"]
    assert main([*command, "0.1mK", "-o", str(tmp_path / "plan.csv")]) == 0
    row = pd.read_csv(tmp_path / "plan.csv").iloc[0]
    assert Species.from_smiles(row["smiles"]) == Species.from_smiles("NC#N")
    assert row["snr"] == pytest.approx(row["peak"] / 1e-4)
    assert "already detected" in capsys.readouterr().err
    assert main([*command, "0.1"]) == 1
    assert "with its unit" in capsys.readouterr().err


def test_a_plan_made_in_parts_is_the_same(orion_model, candidates, monkeypatch):
    molecules = ["CO", *candidates[:60], "CC#N"]
    whole = plan_search(orion_model, molecules)
    monkeypatch.setattr("sklearn_astrochem.planning.plan._PART", 25)
    in_parts = plan_search(orion_model, molecules)
    pd.testing.assert_frame_equal(in_parts.drop(columns="leans_on"), whole.drop(columns="leans_on"))
    assert any(whole.attrs["detected"].values())
    pd.testing.assert_frame_equal(*(pd.DataFrame(one.attrs.pop("expected")) for one in (in_parts, whole)))
    assert in_parts.attrs == whole.attrs


@pytest.mark.parametrize("header", ["A,B,C,mu_a", "A0 (MHz),B0 [MHz],C0/MHz,$\\mu_a$ (D)"])
def test_a_file_of_candidates_may_bring_its_own_constants(tmp_path, capsys, header):
    (tmp_path / "mine.csv").write_text(f"species,{header}\nClCN,,20000,,0.2\nCH3CHS,,,,\n")
    assert main(["plan", "tmc1", "--telescope", "yebes-q", "--candidates", str(tmp_path / "mine.csv")]) == 0
    plan = pd.read_csv(io.StringIO(capsys.readouterr().out)).set_index("label")
    assert plan.loc["ClCN", ["frequency", "dipole", "dipole_origin"]].tolist() == [40, 0.2, "supplied"]


def test_an_isotopologue_lasts_as_long_as_its_parent():
    # HOC+ lies far above HCO+, but is known in space. Oxirene is not.
    species = read_molecules(["[2H][O+]=[C]", "[13C]=[OH+]", "C1=CO1", "[2H]C1=CO1"]).species
    persists = persistence(species, record_of(as_atlas("atlas")), LineSources())
    assert persists[:2].tolist() == [1, 1]
    assert persists[2] == persists[3] < 0.5
