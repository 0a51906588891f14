"""Run the examples, and the Python in the manual."""

import re

import pytest

from tests.helpers import ROOT, run_python

BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text(encoding="utf-8"))
]


@pytest.fixture
def run(request, tmp_path):
    def run_script(code):
        if "fetch_orion_kl" in code:
            request.getfixturevalue("orion_file")
        # Not as a file, which each Dask worker would run again, writing the same outputs at once.
        return run_python(f"import os, sys; os.chdir(sys.argv[1])\n{code}", tmp_path, MPLBACKEND="agg", PYTHONUTF8="1")

    return run_script


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(run, page):
    code = "\n".join(BLOCK.findall(page.read_text(encoding="utf-8")))
    assert run(code + "\nprint('reached the end')").endswith("reached the end\n")


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("orion_kl", r"(?s)(R² 0\.(8[5-9]|9[0-4]).*the paper's protocol.*held-out species.*Plateau.*){2}"),
        ("optically_thick", r"CO +1[89]\.\d"),
        ("isomers", r"(?s)C2H4O.*C2H4S"),
        ("counterfactuals", r"(?s)the paper's:.*NCCC\(=O\)O"),
    ],
)
def test_example(run, name, printed):
    assert re.search(printed, run((ROOT / f"docs/examples/{name}.py").read_text(encoding="utf-8")))
