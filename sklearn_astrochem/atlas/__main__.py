"""Fit the model's constants to the bundled atlas, and write them into the package."""

import json

from sklearn_astrochem.atlas.calibration import fit_constants
from sklearn_astrochem.atlas.constants import PATH
from sklearn_astrochem.atlas.store import load_atlas

if __name__ == "__main__":
    exact = json.dumps(fit_constants(load_atlas())._asdict())
    rounded = json.loads(exact, parse_float=lambda text: round(float(text), 3))
    PATH.write_text(json.dumps(rounded, indent=2) + "\n", encoding="utf-8")
