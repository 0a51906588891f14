"""The report's table, worked in a real browser as a reader would."""

import csv
import html
import json
import os
import re
import shutil
import subprocess

import pandas as pd
import pytest
from matplotlib.image import imread

from sklearn_astrochem.catalogue import load_catalogue
from sklearn_astrochem.datasets import read_inventory
from sklearn_astrochem.report import make_report
from tests.helpers import C60, skip_or_fail

# A frame of the wanted width measures the page from outside.
PROBE = """<iframe src="report.html" style="width:WIDTHpx;height:900px;border:0" onload="work(this)"></iframe>
<pre id="found"></pre>
<script>
async function work(frame) {
  const page = frame.contentDocument, part = id => page.getElementById(id), found = {};
  const column = number => [...part("plan-rows").rows].map(row => row.cells[number].textContent);
  const choose = (id, value) => {
    part(id).value = value;
    part(id).dispatchEvent(new Event("input", { bubbles: true }));
  };
  const pause = () => new Promise(resolve => setTimeout(resolve, 50));
  await pause();
  found.broken = [...page.images].filter(image => !image.naturalWidth).length;
  found.links = [...page.querySelectorAll("nav a")].map(link => [link.textContent, !!part(link.hash.slice(1))]);
  part("next").click();
  found.secondPage = part("count").textContent;
  page.querySelectorAll("#plan th button")[4].click();
  found.chances = column(4);
  for (const typed of ["ethanol", "CH₃OH", "C60"]) { choose("molecule", typed); found[typed] = [column(0), column(6)] }
  found.widest = Math.max(...[...part("plan-rows").rows[0].cells].map(cell => cell.offsetWidth));
  const scroller = part("plan").parentElement;
  scroller.scrollLeft = 600;
  const left = element => element.getBoundingClientRect().left;
  found.nameMoved = left(part("plan-rows").rows[0].cells[0]) - left(scroller);
  choose("molecule", ""); choose("element", "S"); choose("place", "Ridge"); choose("list", "known in space");
  found.filtered = [column(0), column(2), column(3)];
  // As after Back: the box has a value that no input event announced.
  part("molecule").value = "OCS";
  frame.contentWindow.dispatchEvent(new Event("pageshow"));
  await pause();
  found.afterBack = column(0);
  frame.contentWindow.Blob = function (parts) { found.saved = parts.join("") };
  frame.contentWindow.URL.createObjectURL = () => "#";
  part("save").click();
  found.width = page.documentElement.scrollWidth;
  page.documentElement.scrollTop = 0;
  document.getElementById("found").textContent = JSON.stringify(found);
}
</script>"""


@pytest.fixture(scope="module")
def page():
    frame = pd.DataFrame({"species": ["CH3OH", "CH3CN", "HNCO"] * 2, "logN": [18, 16, 16.2, 15, 13, 13.5]})
    dataset = read_inventory(frame.assign(environment=["Hot Core"] * 3 + ["Ridge"] * 3))
    return make_report(dataset, [*load_catalogue()["smiles"][:120], "CCO", C60])


@pytest.mark.parametrize("width", [1280, 375])
def test_in_a_browser(page, tmp_path, width):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        skip_or_fail("needs Chromium")
    (tmp_path / "report.html").write_text(page, encoding="utf-8")
    (tmp_path / "probe.html").write_text(
        '<meta charset="utf-8">' + PROBE.replace("WIDTH", str(width)), encoding="utf-8"
    )
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --virtual-time-budget=5000"
    flags += " --disable-sync --allow-file-access-from-files --dump-dom --screenshot=shot.png --window-size=1400,1100"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [browser, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    found = json.loads(html.unescape(re.search(r'<pre id="found">(.*)</pre>', dom)[1]))

    assert found["broken"] == 0
    assert found["width"] <= width
    assert ["Ridge", True] in found["links"]
    assert all(exists for _, exists in found["links"])
    assert found["secondPage"].startswith("Rows 51 to 100 of ")
    assert (chances := list(map(float, found["chances"]))) == sorted(chances)
    assert found["ethanol"][0] == ["C2H5OH"] * 2
    assert found["CH₃OH"] == [["CH3OH"] * 2, ["18", "15"]]
    assert found["widest"] < 250
    assert abs(found["nameMoved"]) < 2
    labels, places, lists = found["filtered"]
    assert all(re.search("S(?!i)", label) for label in labels)
    assert (set(places), set(lists)) == ({"Ridge"}, {"known in space"})
    assert found["afterBack"] == ["OCS"]
    *notes, headings, row = csv.reader(found["saved"].lstrip("\ufeff").splitlines())
    assert notes[0][0].startswith("# Hot Core: ")
    assert "Peak (mK)" in headings
    assert row[0] == "OCS"
    assert 0.005 < (imread(tmp_path / "shot.png")[:900, :width, :3].mean(axis=2) < 0.5).mean() < 0.3
