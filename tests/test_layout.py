"""Each layer of the package imports only from those above it."""

import ast

import pytest

from tests.helpers import ROOT

LAYERS = """molecules catalogue table forecasts vicgae properties spectra io datasets atlas features ensemble regression
model_selection metrics rendering explain samples planning plotting report cli""".split()
# The public home of a later layer's names, which imports them on first use.
LAZY_HOMES = {"datasets/atlas.py"}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_never_climb(layer):
    package = ROOT / "sklearn_astrochem"
    paths = [*package.glob(f"{layer}.py"), *package.glob(f"{layer}/**/*.py")]
    later = {f"sklearn_astrochem.{name}" for name in LAYERS[LAYERS.index(layer) + 1 :]}
    climbing = [
        (path.name, node.module)
        for path in paths
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and ".".join(node.module.split(".")[:2]) in later
        if path.relative_to(package).as_posix() not in LAZY_HOMES
    ]
    assert paths
    assert climbing == []
