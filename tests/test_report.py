import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from sklearn_astrochem.catalogue import load_catalogue
from sklearn_astrochem.datasets import load_tmc1, make_inventory, read_inventory
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.report import make_report
from tests.helpers import C60, skip_or_fail

HOSTILE = "<img src=x onerror=alert(1)>$\\bad{$"
LISTS = ("known", "new", "unmeasured")
# A frame of the wanted width measures the page from outside, and works its table as a reader would.
PROBE = """<iframe src="report.html" style="width:WIDTHpx;height:900px;border:0" onload="
  const page = this.contentDocument, broken = [...page.images].filter(image => !image.naturalWidth);
  const filter = page.getElementById('filter'), heading = page.querySelectorAll('#plan th button')[4];
  filter.value = 'cyanamide'; filter.oninput(); heading.click(); heading.click();
  this.contentWindow.URL.createObjectURL = saved => { document.title += ',' + saved.size; return '#' };
  const columns = [...page.getElementById('plan-rows').rows].map(row => +row.cells[4].textContent);
  const sorted = columns.every((value, i) => !i || value <= columns[i - 1]) ? columns.length : 0;
  document.title = [page.images.length, broken.length, page.documentElement.scrollWidth, sorted].join();
  page.getElementById('save').click()"></iframe>"""


def listed(page, name):
    section = re.search(rf'<div class="{name}">(.*?)<!-- end of list -->', page, re.DOTALL)
    return re.findall(r"<code>(.*?)</code>", section[1])


@pytest.fixture(scope="module")
def page():
    return make_report(load_tmc1(), title="TMC-1")


def test_default_report(page, tmc1):
    assert "The model has skill" in page
    assert "A model transcribed" in page
    assert not re.search(r'(?:src|href)="(?!data:)', page)
    targets = [smiles for name in LISTS for smiles in listed(page, name)]
    assert len(targets) == 24
    catalogue = load_catalogue()
    known_there = catalogue["smiles"][catalogue["seen_in"].str.contains("TMC-1")]
    assert not set(read_molecules(targets).species) & set(read_molecules([*tmc1[0]["smiles"], *known_there]).species)


def test_candidates_are_sorted_onto_lists():
    candidates = ["NC#N", "C#CN", "O=[SH+]", "S=C=S", C60, "C#N", "<b>"]
    page = make_report(load_tmc1(), candidates, observation={"telescope": "iram-3mm"})
    assert [listed(page, name) for name in LISTS] == [["NC#N"], ["C#CN"], ["O=[SH+]"]]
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


@pytest.mark.parametrize("width", [1280, 375])
def test_in_a_browser(page, tmp_path, width):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        skip_or_fail("needs Chromium")
    (tmp_path / "report.html").write_text(page, encoding="utf-8")
    (tmp_path / "probe.html").write_text(PROBE.replace("WIDTH", str(width)))
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update"
    flags += " --disable-sync --allow-file-access-from-files --dump-dom --screenshot=shot.png --window-size=1400,1100"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=True).stdout
    images, broken, page_width, sorted_rows, saved_bytes = map(
        int, re.search(r"<title>(.*)</title>", dom)[1].split(",")
    )
    assert (images, broken) == (page.count("<img"), 0)
    assert page_width <= width
    assert 1 < sorted_rows < 20
    assert 100 * sorted_rows < saved_bytes < 10_000
    ink = imread(tmp_path / "shot.png")[:900, :width, :3].mean(axis=2) < 0.5
    assert 0.005 < ink.mean() < 0.3
