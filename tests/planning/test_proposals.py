"""A plan is of an observation that somebody could make, and of a detection that a referee would accept."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from sklearn_astrochem import ColumnDensityRegressor, plan_search, where_to_search
from sklearn_astrochem.cli import main
from sklearn_astrochem.datasets import load_atlas, with_limits
from sklearn_astrochem.planning import write_plan
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.criteria import discovery_columns
from tests.helpers import query

ORGANICS = ["CCOC=O", "NCC#N", "CC(N)=O", "NCC(=O)O", "OCC(=O)O", "CCCO", "CCN", "CCCC=O"]
CORINO = query("CO", "COC=O", "COC", "CC=O", "CCO", "CC#N", kind="hot corino"), [19, 17.4, 17.3, 16.9, 17.2, 16.6]


@pytest.fixture(scope="module")
def corino():
    return ColumnDensityRegressor().fit(*CORINO)


def observed(plan):
    return next(iter(plan.attrs["observations"].values()))


def test_the_default_suits_the_kind_and_fits_its_tunings(corino):
    plan = plan_search(corino, ORGANICS)
    observation = observed(plan)
    assert (observation.receiver, observation.hours, observation.source_size) == ("alma-6", 10, 0.5)
    assert sum(high - low for low, high in observation.windows) <= 7.5 * observation.n_tunings + 1e-6 <= 30.01
    assert observation.sees(plan["frequency"][plan["p_detect"] > 0.3]).all()
    fixed = (replace(observation, windows=one) for one in observation.telescope.tunings()[::8])
    assert plan["p_detect"].sum() > max(
        plan_search(corino, ORGANICS, observation=one)["p_detect"].sum() for one in fixed
    )


def test_a_compact_source_is_diluted():
    options = {"observation": {"telescope": "iram-3mm", "band": (84, 92), "hours": 1}}
    small, large = (
        plan_search(ColumnDensityRegressor().fit(CORINO[0].assign(source_size=size), CORINO[1]), ORGANICS, **options)
        for size in (0.2, 20)
    )
    assert observed(small).source_size == 0.2
    assert small["p_detect"].sum() < large["p_detect"].sum() / 3


def test_confusion_stops_a_deeper_observation_from_gaining(corino):
    def needed(model, **gas):
        plans = (
            plan_search(model, ["NCC#N"], observation=Observation((84, 100), **gas, rms=rms)) for rms in (1e-4, 1e-6)
        )
        return [plan["column_needed"].item() for plan in plans]

    cold = ColumnDensityRegressor().fit(query("C#CC#N", "CO", kind="cold core"), [12, 12])
    assert -np.diff(needed(corino, t_ex=150, line_width=3)).item() < 0.3
    assert -np.diff(needed(cold, t_ex=8, line_width=0.3)).item() == pytest.approx(2, abs=0.05)


def test_a_discovery_takes_three_lines_or_a_stack():
    assert discovery_columns(np.array([[10, np.inf, np.inf]])) == np.inf
    assert discovery_columns(np.array([[10, 11, 12.0]]), may_stack=False) == 12
    # Twenty-five equal lines beside the best one stack to five times the signal-to-noise ratio of each.
    assert discovery_columns(np.full((1, 26), 12.0)) == pytest.approx(12 + np.log10(5 / 3 / 5))


def test_the_hours_give_an_even_chance(tmc1):
    model, survey = ColumnDensityRegressor().fit(tmc1[0][:12], tmc1[1][:12]), {"telescope": "yebes-q", "hours": 5}
    hours = plan_search(model, ["N#Cc1ccccc1"], observation=survey)["hours"].item()
    again = plan_search(model, ["N#Cc1ccccc1"], observation=survey | {"hours": hours})
    assert again["p_detect"].item() == pytest.approx(0.5, abs=0.03)


def test_a_shallower_repeat_of_a_published_survey_promises_nothing():
    tmc1 = load_atlas().inventory("tmc1")
    model = ColumnDensityRegressor().fit(tmc1.data, tmc1.target)
    listed = [one.smiles for one in load_atlas().listings]
    plan = plan_search(model, listed, observation={"telescope": "yebes-q", "hours": 100})
    assert plan.attrs["expected"]["TMC-1"]["new"] < 1
    assert "Deeper data exist" in plan.attrs["notes"][0]
    assert observed(plan_search(model, ["NC#N"])).receiver != "yebes-q"


def test_earlier_searches_and_lists_are_shown(tmp_path):
    X = pd.concat([CORINO[0], query("NCC(=O)O", reference="Somebody 2020")])
    model = ColumnDensityRegressor().fit(X, with_limits([*CORINO[1], 15], [""] * 6 + ["<"]))
    plan = plan_search(model, ["NCC(=O)O", "N=C=O", "OCCOC=O"], observation={"band": (84, 92), "rms": 0.1})
    rows = plan.set_index("smiles")
    assert rows["list"].to_dict() == {"NCC(=O)O": "new", "N=C=O": "known", "OCCOC=O": "unlisted"}
    assert rows.loc["NCC(=O)O", ["earlier_limit", "earlier_reference"]].tolist() == [15, "Somebody 2020"]
    assert (rows["if_detected"] > rows["prediction"] - 0.01).all()
    write_plan(plan, tmp_path / "plan.tex")
    assert (tmp_path / "plan.tex").read_text().count(r"\begin{table}") == 3


def test_where_to_search():
    atlas = load_atlas()
    atlas = atlas.without_rows(set(atlas.sources) - {"AFGL 4176", "L483 envelope", "Sgr B2(N2)"})
    alcohol = where_to_search("CCO", prior=atlas)
    assert alcohol.groupby("kind")["p_detect"].max().idxmin() == "cold core"
    assert alcohol.loc[0, ["kind", "detected"]].tolist() == ["hot core", True]
    assert alcohol["receiver"][alcohol["source"] == "AFGL 4176"].str.startswith("alma").all()
    own = pd.DataFrame({"smiles": ["N#CC#CC#CC#CF"], "B": [400.0], "mu_a": [4.0]})
    steps = where_to_search(own, prior=atlas)["frequency"][0] / 0.8
    assert steps == pytest.approx(round(steps), abs=1e-3)
    with pytest.raises(ValueError, match="one molecule"):
        where_to_search(["CO", "CCO"])


def test_an_atlas_source_can_be_the_inventory(capsys):
    assert main(["predict", "afgl4176", "ethylamine"]) == 0
    assert "It is the atlas's AFGL 4176" in capsys.readouterr().err
    assert main(["predict", "L9999", "ethylamine"]) == 1
    assert "Sgr B2(N2)" in capsys.readouterr().err


def test_a_model_without_an_atlas_still_tells_known_molecules_from_new_ones():
    model = ColumnDensityRegressor(prior=None).fit(*CORINO)
    plan = plan_search(model, ["N=C=O"], observation={"band": (84, 92), "rms": 0.1})
    assert plan["list"].item() == "known"
