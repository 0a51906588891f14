"""Every use of a molecule's lines takes the first source that covers the band."""

import shutil

import numpy as np
import pandas as pd
import pytest

from sklearn_astrochem import ColumnDensityRegressor, plan_search
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.spectra import Observation, line_list, read_cat, shipped
from sklearn_astrochem.spectra.brightness import bright_lines
from sklearn_astrochem.spectra.linelist import LineList
from tests.benchmarks import spectra as published
from tests.helpers import best_in_band, query

COLD = {"t_ex": 9, "line_width": 0.6}
Q_BAND = Observation((31, 50), **COLD, rms=1e-4)
BENZONITRILE = "N#Cc1ccccc1"


@pytest.fixture(scope="module")
def model():
    return ColumnDensityRegressor().fit(query("CO", "CC#N", "C=O"), [13.5, 12.5, 14])


@pytest.mark.parametrize(
    ("smiles", "telescope", "frequency"),
    [("[C-]#[S+]", "yebes-q", 48.99), ("[C]#N", "iram-3mm", 113.5), ("N", "gbt-k", 23.7), ("S=O", "gbt-ka", 30.0)],
)
def test_lines_that_a_rigid_rotor_misses(model, smiles, telescope, frequency):
    row = plan_search(model, [smiles], observation={"telescope": telescope, **COLD}).iloc[0]
    assert (row["frequency"], row["line_origin"]) == (pytest.approx(frequency, abs=0.02), "laboratory")
    assert "Splatalogue" in row["line_reference"]
    assert row["p_detect"] > 0.3


def test_a_line_that_does_not_exist_is_not_planned(model):
    row = plan_search(model, ["O=[S+]"], observation=Q_BAND).iloc[0]
    assert (row["p_detect"], np.isnan(row["frequency"])) == (0, True)


@pytest.mark.parametrize("name", [name for name in published.FILES if name.startswith(("c0", "lab", "spcat"))])
@pytest.mark.parametrize("t_ex", [9, 150])
def test_shipped_lines_agree_with_the_catalogues_files(data_file, name, t_ex):
    # Wide lines, since the two may differ in whether they resolve hyperfine structure.
    observation = Observation((10, 400), t_ex, 30, rms=1)
    sources = published.FILES[name], read_cat(data_file(f"cat/{name}.cat"))
    ours, theirs = (observation.detectability(one, 9) for one in sources)
    assert ours["peak"] == pytest.approx(theirs["peak"], rel=0.12)
    assert ours["frequency"] == pytest.approx(theirs["frequency"], abs=0.005)


def test_best_lines_in_real_bands(data_file):
    data_file("best_lines.csv")
    assert (published.best_line_scores().loc["all"].xs("mean", level=1) >= 0.9).all()


def test_every_shipped_list_is_sound():
    assert shipped.PATH.stat().st_size < 3.2e6
    for species in shipped.shipped_species():
        lines = shipped.shipped_lines(species)
        assert np.all(np.array([lines.frequency, lines.einstein_a, lines.g_upper]) > 0), species
        assert np.isfinite([lines.einstein_a, lines.e_upper]).all(), species
        assert np.all(np.diff(lines.partition) >= 0), species
        assert np.array_equal(LineList.from_bytes(lines.to_bytes()).frequency, lines.frequency)


def test_a_line_listed_whole_and_split_counts_once():
    ours, rigid = (line_list("C#N", (80, 90), laboratory=choice) for choice in (True, False))
    assert len(ours) == 3
    np.testing.assert_allclose(ours["einstein_a"], rigid["einstein_a"].item(), rtol=0.03)
    assert ours["g_upper"].sum() == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize("smiles", ["[C]#CC#CC#CC#CC#C", "[C]=C=C=C=S", "P", "NN", "CO[2H]"])
def test_where_a_rigid_rotor_is_wrong_it_gives_no_frequency(model, smiles):
    observation = Observation((18, 400), 30, 1, rms=1e-6)
    assert line_list(smiles, max_energy=50)["frequency"].isna().all()
    row = plan_search(model, [smiles], observation=observation).iloc[0]
    assert np.isnan([row["frequency"], observation.detectability(smiles, 12)["frequency"]]).all()
    assert row["peak"] > 0
    with pytest.raises(ValueError, match="laboratory list"):
        observation.spectrum(smiles, 12)


def test_a_computed_line_at_the_edge_is_in_the_band_by_chance(model):
    line = line_list("ClC#N", (30, 40)).iloc[0]  # The third in the band, which a discovery cannot do without.
    tops = line["frequency"] + line["frequency_error"] * np.array([-4, -0.7, 0.7, 4])
    rows = [plan_search(model, ["ClC#N"], observation=Observation((10, top), **COLD, rms=1e-9)).iloc[0] for top in tops]
    chances = [
        Observation((20, top), **COLD, rms=1).chance_in_band(line["frequency"], line["frequency_error"]) for top in tops
    ]
    assert chances == pytest.approx([0, 0.24, 0.76, 1], abs=0.01)
    assert [row["p_detect"] / rows[-1]["p_detect"] for row in rows] == pytest.approx([0, 0.24, 0.76, 1], abs=0.15)


def test_supplied_constants_come_before_shipped_lines(model):
    own = query("[C-]#[S+]", "CCO", B=[20_000, np.nan], mu_a=[1, np.nan])
    row = plan_search(model, own, observation=Q_BAND).set_index("label").loc["CS"]
    assert (row["frequency"], row["dipole"], row["line_reference"]) == (40, 1, "rigid rotor, supplied constants")


def test_a_list_serves_only_where_it_reaches(data_file, tmp_path, model):
    shutil.copy(data_file("cat/gotham_benzonitrile.cat"), tmp_path)
    within, beyond = (
        plan_search(model, [BENZONITRILE], observation=Observation(band, **COLD, rms=1e-5), catalogs=tmp_path).iloc[0]
        for band in [(18, 27), (31, 50)]
    )
    assert (within["line_reference"], beyond["line_origin"]) == ("gotham_benzonitrile.cat", "computed")
    assert beyond["p_detect"] > 0.05


def test_a_real_folder_is_used_as_far_as_it_can_be(data_file, tmp_path, model):
    folder = shutil.copytree(data_file("cat/gotham_hc7n.cat").parent, tmp_path / "cat", copy_function=shutil.copyfile)
    folder.chmod(0o755)
    copies = {
        "c051503.cat": "c051501_HC3N_v_0",  # The tag of an excited state.
        "mystery.cat": "gotham_benzonitrile",
        "gotham_hc5n.cat": "gotham_hc5n_hfs",
        "a_second_benzonitrile.cat": "gotham_cyclopentadiene",
    }
    for name, original in copies.items():
        shutil.copyfile(folder / f"{original}.cat", folder / name)
    (folder / "CH3SH.cat").write_text("<html>Not found</html>")
    wanted = ["C#CC#CC#N", BENZONITRILE, "[13CH2]=O", "CS", "C#CC#N"]
    plan = plan_search(model, wanted, observation=Observation((10, 27), **COLD, rms=1e-4), catalogs=folder)
    assert plan.set_index("smiles")["line_reference"][wanted].tolist() == [
        "gotham_hc5n_hfs.cat",
        "gotham_benzonitrile.cat",
        "c031503_H2C-13-O.cat",
        "SLAIM, through Splatalogue",
        "c051501_HC3N_v_0.cat",
    ]
    unused = {note.split()[3] for note in plan.attrs["notes"] if "is not used" in note}
    assert unused == {"c051503.cat", "mystery.cat", "a_second_benzonitrile.cat", "CH3SH.cat"}


@pytest.mark.parametrize("smiles", ["C#CC#N", "CCC=S", "S=C=C=C=C=C=[C]", "[2H]N=S"])
def test_windows_keep_only_their_own_lines(smiles):
    observation = Observation([(72, 76), (100, 104)], **COLD, rms=1)
    listed, quick = observation.lines(smiles, 9), bright_lines([Species.from_smiles(smiles)], observation)
    assert not listed["frequency"].between(76, 100).any()
    assert pd.Series(observation.sees(listed["frequency"])).all()
    best = best_in_band(quick, observation)
    if len(listed):
        assert 1e9 * quick.depth[best] * observation.contrast(quick.frequency[best]) == pytest.approx(
            listed["peak"].max(), rel=0.5
        )
