"""Gap filling, ratios, their displays and the sample's report, on samples whose truth is known."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from sklearn_astrochem import ColumnDensityRegressor, PhysicalFeatureUnion, fill_gaps, plan_search
from sklearn_astrochem.cli import main
from sklearn_astrochem.datasets import load_atlas, make_inventory, read_inventory, with_limits
from sklearn_astrochem.plotting import RatioDisplay, SampleDisplay
from sklearn_astrochem.report import make_report
from sklearn_astrochem.samples.typical import typical_value

RATIOS = {"CO": 0, "COC=O": -1.5, "COC": -1.6, "CC#N": -2.2, "CCC#N": -2.9, "O=C=S": -2.0}
ODD_SOURCE = "<b>$\\bad{$"


@pytest.fixture(scope="module")
def truth():
    """Forty protostars, in which OCS follows the nitriles. It has gaps, limits, one odd cell and one faint source."""
    rng, names = np.random.default_rng(0), [ODD_SOURCE, *(f"S{number}" for number in range(1, 40))]
    grid = rng.normal(17.5, 0.6, (40, 1)) + list(RATIOS.values()) + rng.normal(0, 0.1, (40, 6))
    grid += rng.normal(0, 0.4, (40, 1)) * [0, 0, 0, 1, 1, 1]
    grid[0, 2] += 2
    grid[1] += 15 - grid[1, 0]
    rows = pd.DataFrame(grid, names, list(RATIOS)).stack().rename_axis(["source", "smiles"]).reset_index(name="true")
    edge = np.where(rows["source"] == "S1", 15.2, 14.3)
    rows["limit"], rows["logN"] = np.where(rows["true"] < edge, "upper", ""), np.maximum(rows["true"], edge)
    return rows.assign(is_gap=(rng.random(len(rows)) < 0.2) & (rows.index > 11))


@pytest.fixture(scope="module")
def table(truth):
    return truth[~truth["is_gap"]].drop(columns=["true", "is_gap"])


@pytest.fixture(scope="module")
def model(table):
    return ColumnDensityRegressor().fit(*read_inventory(table, return_X_y=True))


@pytest.fixture(scope="module")
def sample(model):
    return fill_gaps(model, atlas_sources=["iras 16293 b"])


def test_each_cell_is_marked_and_near_the_truth(sample, truth):
    cells = sample.cells.merge(truth, on=["source", "smiles"], suffixes=("", "_given"))
    wanted = np.select([cells["is_gap"], cells["limit_given"] == "upper"], ["predicted", "upper limit"], "measured")
    assert len(cells) == 240
    assert cells["status"].tolist() == wanted.tolist()
    measured, limits, gaps = (cells[cells["status"] == name] for name in ("measured", "upper limit", "predicted"))
    np.testing.assert_allclose(measured["value"], measured["true"])
    np.testing.assert_allclose(limits["limit"], limits["logN"])
    assert (limits["value"] < limits["limit"]).all()
    assert 0.55 < ((gaps["value"] - gaps["true"]).abs() < gaps["error"]).mean() < 0.95
    assert sample.values.loc["S1", "CH3OH"] < sample.limits.loc["S1", "CH3OH"] == pytest.approx(15.2)


def test_the_sample_teaches_which_molecules_go_together(sample, truth):
    """No kernel relates OCS to the nitriles, and without that its error would be the 0.4 dex by which they vary."""
    gaps = sample.cells.merge(truth, on=["source", "smiles"]).query("is_gap and label == 'OCS'")
    assert len(gaps) > 4
    assert np.sqrt(np.mean((gaps["value"] - gaps["true"]) ** 2)) < 0.3


def test_a_source_of_limits_has_a_bounded_level(sample):
    faint = sample.places.loc["S1"]
    assert (faint["n_measured"], faint["n_limits"]) == (0, 6)
    assert faint["level"] <= faint["level_limit"] < -1.5
    assert sample.places["level_limit"].count() == 1


def test_what_stands_out(sample):
    assert sample.cells.query("stands_out")[["place", "label"]].to_numpy().tolist() == [[ODD_SOURCE, "CH3OCH3"]]
    assert sample.places.query("stands_out").index.tolist() == [ODD_SOURCE]


def test_typical_ratios_honour_the_limits(sample):
    typical, ratios = sample.typical_ratios().loc["C2H5CN"], sample.ratios().query("label == 'C2H5CN' and not is_atlas")
    assert typical["n_limits"] > 5
    assert abs(typical["median"] + 2.9) < 2 * typical["error"]
    assert typical["median"] < ratios.query("status == 'measured'")["value"].mean() - 0.05


def test_atlas_sources_are_shown_and_never_filled_or_counted(sample, model):
    published = load_atlas().inventory("IRAS 16293 B").frame
    assert sample.values.loc["IRAS 16293-2422 B (atlas)", "CH3OH"] in published["log_column_density"].tolist()
    assert "predicted" not in sample.atlas_cells["status"].tolist()
    assert sample.ratios()["is_atlas"].any()
    pd.testing.assert_frame_equal(sample.typical_ratios(), fill_gaps(model).typical_ratios())


def test_ratios_of_limits():
    marks = ["", "upper", "upper", "", "upper", "upper", "lower", "", "", "lower", "lower", "upper", "", ""]
    X = pd.DataFrame({"source": np.repeat(list("ABCDEFG"), 2), "smiles": ["CO", "CC#N"] * 7})
    X["log_column_density_error"] = [np.nan] * 12 + [0.3, 0.4]
    sample = fill_gaps(ColumnDensityRegressor().fit(X, with_limits([17, 15] * 7, marks)), ["CO", "CC#N", "COC"])
    ratios = sample.ratios("methanol").query("label == 'CH3CN'")
    upper, lower = "upper limit", "lower limit"
    assert ratios["status"].tolist() == [upper, lower, "predicted", upper, lower, upper, "measured"]
    np.testing.assert_allclose(ratios["limit"], [-2, -2, np.nan, -2, -2, -2, np.nan])
    assert ratios["error"].iloc[-1] == pytest.approx(0.5)
    assert (sample.values.loc[["D", "F"], "CH3OH"] > 17).all()
    assert sample.typical_ratios().loc["CH3OCH3", ["n_measured", "n_limits"]].tolist() == [0, 0]


def test_a_cell_has_the_largest_component_of_the_ground_state():
    X = pd.DataFrame({"smiles": ["CO"] * 4, "vibrational_state": [0, 0, 0, 1]})
    sample = fill_gaps(ColumnDensityRegressor().fit(X, with_limits([16, 17, 18, 19], ["", "", "upper", ""])))
    assert (sample.values.to_numpy().item(), len(sample.notes)) == (17, 2)


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.sampled_from([-1, 1]))
def test_a_typical_value_follows_a_shift_and_a_mirror(seed, sign):
    values = np.random.default_rng(seed).normal(size=30)
    sides, values = np.where(values < -0.3, -1, 0), values.clip(-0.3)
    plain, moved = typical_value(values, sides), typical_value(5 + sign * values, sign * sides)
    assert (moved.median, moved.error) == pytest.approx((5 + sign * plain.median, plain.error), abs=2e-3)


def test_the_error_of_a_typical_value_is_calibrated():
    draws = np.random.default_rng(0).normal(size=(60, 40))
    found = [typical_value(values.clip(0.3), np.where(values < 0.3, -1, 0)) for values in draws]
    assert 0.75 < np.std([one.median / one.error for one in found]) < 1.25


def test_a_typical_value_of_limits_alone_is_a_limit():
    assert typical_value(np.array([1.0, 2, 4]), np.array([-1, 0, -1]))[:2] == ("upper limit", 2)


def test_refusals(model, sample, table):
    with pytest.raises(ValueError, match=r"carbon monoxide.*not among"):
        sample.ratios("CO")
    with pytest.raises(ValueError, match="The atlas has none of"):
        fill_gaps(model, atlas_sources="Nowhere")
    with pytest.raises(ValueError, match="needs a ColumnDensityRegressor"):
        fill_gaps(make_pipeline(PhysicalFeatureUnion(), Ridge()))
    many = ColumnDensityRegressor().fit(*make_inventory(2, n_sources=51, random_state=0, return_X_y=True))
    with pytest.raises(ValueError, match="up to 50 sources, not 51"):
        plan_search(many)


def test_like_sources_are_of_one_kind_and_unlike_ones_are_not(model):
    assert model.kinds_["kind"].nunique() == 1
    rows = load_atlas().frame.query("source in ['L483 envelope', 'AFGL 4176'] and limit == 'none'")
    X = rows[["smiles"]].assign(source="my " + rows["source"])
    kinds = (
        ColumnDensityRegressor(prior=load_atlas(exclude=set(rows["source"]))).fit(X, rows["log_column_density"]).kinds_
    )
    assert kinds.loc["my AFGL 4176", "kind"].startswith("hot")
    assert not kinds.loc["my L483 envelope", "kind"].startswith("hot")


def test_the_heat_map(sample):
    ax = SampleDisplay.from_predictions(sample, ax=Figure().add_subplot()).ax_
    names = [label.get_text() for label in ax.get_yticklabels()]
    assert names[-2:] == ["S1", "IRAS 16293-2422 B (atlas)"]
    np.testing.assert_allclose(ax.images[0].get_array()[-2], 15.2)
    counts = sample.status.stack().value_counts()
    assert [len(marks.get_offsets()) for marks in ax.collections] == counts[["upper limit", "predicted"]].tolist()
    ax.figure.savefig(io.BytesIO())


def test_the_ratios_have_arrows_for_limits(sample):
    ax = RatioDisplay.from_predictions(sample, "CH3OH", ["ethyl cyanide"], ax=Figure().add_subplot()).ax_
    limits = sample.ratios().query("label == 'C2H5CN' and status == 'upper limit'")["limit"]
    (arrows,) = (bars.lines[0] for bars in ax.containers if bars.lines[0].get_marker() == "_")
    np.testing.assert_allclose(np.asarray(arrows.get_ydata(), float), limits)
    ax.figure.savefig(io.BytesIO())


def test_the_report_leads_with_the_sample_and_plans_for_the_richest(table, sample):
    page = make_report(read_inventory(table), ["CCO"], atlas_sources=["B1-c"])
    assert page.index("The sample</h2>") < page.index("Typical ratios to CH3OH") < page.index("<h2>Search plan")
    assert "fills gaps at least as well" in page
    assert set(re.findall(r"<summary>(S\d+)", page)) == set(sample.places["level"].nlargest(3).index)
    assert "<b>$" not in page


def test_the_commands(table, sample, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("sample.csv", index=False)
    assert main("fill sample.csv --ratio-to methanol -o ratios.csv".split()) == 0
    np.testing.assert_allclose(
        pd.read_csv("ratios.csv")["value"], sample.ratios().query("not is_atlas")["value"], atol=1e-3
    )
    (tmp_path / "one.smi").write_text("CCO")
    assert main("report sample.csv --source s1 --source S2 --candidates one.smi".split()) == 0
    assert set(re.findall(r"<summary>(S\d+)", (tmp_path / "report.html").read_text(encoding="utf-8"))) == {"S1", "S2"}


@pytest.mark.parametrize("limit", ["", "lower"])
def test_a_lone_molecule_gives_its_source_a_level(limit):
    rng, ratios = np.random.default_rng(0), {"CO": 0, "CC#N": -2, "COC=O": -1.5, "CCO": -1.8, "NC=O": -3}
    X = pd.MultiIndex.from_product([list("ABCDEFGHIJKLMNOPQRST"), ratios]).to_frame(False, ["source", "smiles"])
    y = np.repeat(rng.normal(17, 0.7, 20), 5) + X["smiles"].map(ratios) + rng.normal(0, 0.15, 100)
    X.loc[100] = "rich", "CO"
    sample = fill_gaps(ColumnDensityRegressor().fit(X, with_limits([*y, 19.5], [""] * 100 + [limit])))
    found = sample.ratios().query("place == 'rich'")
    np.testing.assert_allclose(found["value"], found["smiles"].map(ratios), atol=0.3)


def test_equal_ratios_are_still_measured():
    assert typical_value(np.array([-2, -2, -2, -0.5, 0]), np.array([0, 0, 0, -1, -1]))[:2] == ("measured", -2)
    assert typical_value(np.array([-2, -2, -2, -3, -3.0]), np.array([0, 0, 0, -1, -1])).median < -2.2


def test_a_choice_of_molecules_changes_no_place_and_takes_no_label():
    X = pd.DataFrame({"source": list("AAABBB"), "smiles": ["CO", "CC#N", "O=C=S"] * 2})
    model = ColumnDensityRegressor().fit(X, with_limits([17, 15, 15, 16, 13, 14.5], ["", "", "", "", "<", ""]))
    pd.testing.assert_frame_equal(fill_gaps(model, ["CC#N"]).places, fill_gaps(model).places)
    assert list(fill_gaps(model).only(["OCS", "methanol"]).values) == ["CH3OH", "OCS"]
    with pytest.raises(ValueError, match=r"row 1.*OCS.*label"):
        fill_gaps(model, ["CO", "OCS"])
