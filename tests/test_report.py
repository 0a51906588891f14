import re

import numpy as np
import pandas as pd
import pytest

from sklearn_astrochem import ColumnDensityRegressor
from sklearn_astrochem.catalogue import load_catalogue
from sklearn_astrochem.datasets import load_tmc1, make_inventory, read_inventory
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.report import make_report
from sklearn_astrochem.report.verdict import run_trial
from sklearn_astrochem.table.checked import read_table
from sklearn_astrochem.table.inventory import Inventory
from tests.helpers import C60

HOSTILE = "<img src=x onerror=alert(1)>$\\bad{$"
LISTS = ("known", "new", "unlisted")


def listed(page, name):
    section = re.search(rf'<div class="{name}">(.*?)<!-- end of list -->', page, re.DOTALL)
    return re.findall(r"<code>(.*?)</code>", section[1])


def test_default_report(tmc1):
    dataset = load_tmc1()
    dataset.data = dataset.data.assign(source="TMC-1")
    page = make_report(dataset, title="TMC-1")
    assert "of this kind (cold core)" in page
    assert re.search(r"Chance \S+ in 50 h", page)
    assert "The model has skill" in page
    assert "A model transcribed" in page
    assert not re.search(r'(?:src|href)="(?!data:|#)', page)
    targets = [smiles for name in LISTS for smiles in listed(page, name)]
    assert len(targets) >= 8
    catalogue = load_catalogue()
    known_there = catalogue["smiles"][catalogue["seen_in"].str.contains("TMC-1")]
    assert not set(read_molecules(targets).species) & set(read_molecules([*tmc1[0]["smiles"], *known_there]).species)


def test_candidates_are_sorted_onto_lists():
    candidates = ["NC#N", "O[N+]#[C-]", "O=[SH+]", "S=C=S", C60, "C#N", "<b>"]
    frame = pd.DataFrame({"species": ["HCN", "CS", "HCO+", "HC3N"], "logN": [14.5, 14, 13.5, 14]})
    page = make_report(read_inventory(frame), candidates, observation={"band": (18, 200), "rms": 1e-5})
    assert [listed(page, name) for name in LISTS] == [["NC#N"], ["O[N+]#[C-]"], ["O=[SH+]"]]
    assert "Already detected here: HCN" in page
    assert "Row 6: <code>&lt;b&gt;</code> is not valid SMILES" in page


def test_says_when_there_is_no_skill():
    dataset = load_tmc1(edition=2021)
    dataset.target = pd.Series(np.random.default_rng(0).normal(13, 1, len(dataset.target)))
    assert "has shown no skill" in make_report(dataset, ["CCO"])


def test_many_environments_stay_readable():
    places = [f"position {number}" for number in range(200)]
    frame = pd.DataFrame({"smiles": ["CO", "C#N"] * 200, "environment": np.repeat(places, 2), "logN": [14, 13] * 200})
    page = make_report(read_inventory(frame), ["CC#N"])
    assert (page.count("<details"), page.count("<details open")) == (200, 1)
    assert page.count("<img") < 60


def test_users_text_stays_text():
    frame = make_inventory(12, n_environments=2, n_sources=2, limit_fraction=0.1, random_state=0).frame
    page = make_report(
        read_inventory(frame.assign(species=HOSTILE).replace({"Region 1": HOSTILE})), ["CCO"], title=HOSTILE
    )
    assert "<img src=x" not in page
    assert "&lt;img src=x" in page


@pytest.mark.parametrize("smiles", [["O"], ["CO", "[13CH3]O"]])
def test_tiny_inventories(smiles):
    assert "too small to test" in make_report(read_inventory(pd.DataFrame({"smiles": smiles, "logN": 13.0})), ["CCO"])


def test_shuffled_values_look_clearly_worse():
    X, y = load_tmc1(edition=2021, return_X_y=True)
    real, shuffled = (
        run_trial(ColumnDensityRegressor(survey=None), X, values, Inventory.of(read_table(X), values), [0]).verdicts[0]
        for values in (y, pd.Series(np.random.default_rng(0).permutation(y)))
    )
    assert (real.outcome, shuffled.outcome) == ("skill", "no skill")
    assert real.loss < real.plain_loss == pytest.approx(shuffled.plain_loss, abs=0.1)
    assert shuffled.loss > shuffled.plain_loss
