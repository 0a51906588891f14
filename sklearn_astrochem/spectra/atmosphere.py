"""The atmosphere's opacity above each observatory, from a table made with Paine's am (doi:10.5281/zenodo.640645)."""

import tempfile
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array

PATH = Path(__file__).with_name("zenith_opacity.csv")


class Site(NamedTuple):
    """An observatory in fair weather."""

    altitude: float  # km
    water: float  # mm of precipitable water vapour


SITES = {
    "Yebes": Site(0.98, 8),
    "Green Bank": Site(0.81, 8),
    "Pico Veleta": Site(2.85, 3),
    "Chajnantor": Site(5.05, 1.3),
}
# The heights of the layers' edges above the ground, and the scale height of water vapour, in km.
_EDGES, _WATER_HEIGHT = [45, 25, 17, 12, 9, 7, 5, 4, 3, 2, 1, 0.5, 0], 2


def zenith_opacity(site: str, frequency: Any) -> Array:
    """Return the optical depth at some frequencies in GHz. Past 1,000 GHz the sky is opaque."""
    return np.interp(frequency, *_table(site))


@cache
def _table(site: str) -> tuple[Array, Array]:
    table = pd.read_csv(PATH)
    return table["frequency"].to_numpy(), table[site].to_numpy()


def opacities_from_am() -> pd.DataFrame:
    """Compute the shipped table, for the standard atmosphere with each site's water vapour. It needs am-python."""
    import am

    columns = {}
    for name, site in SITES.items():
        lines = ["f 1 GHz 1000 GHz 500 MHz", "output f GHz tau", "za 0 deg", "T0 2.7 K"]
        for top, base in pairwise(_EDGES):
            height = site.altitude + base
            pressure, temperature = _standard_atmosphere(height)
            water = site.water * (np.exp(-base / _WATER_HEIGHT) - np.exp(-top / _WATER_HEIGHT))
            lines += ["layer", f"Pbase {pressure} mbar", f"Tbase {temperature} K"]
            lines += ["column dry_air vmr", f"column h2o {water} mm_pwv"]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "site.amc").write_text("\n".join([*lines, ""]))
            model = am.Model(Path(folder, "site.amc"), [])
            model.compute()
        (columns[name],) = (values.to_series() for values in model.outputs.data_vars.values())
    return pd.DataFrame(columns)


def _standard_atmosphere(height: float) -> tuple[float, float]:
    """Return the pressure in mbar and the temperature in K at a height in km, which is constant above 11 km."""
    temperature = 288.15 - 6.5 * min(height, 11)
    return 1013.25 * (temperature / 288.15) ** 5.256 * np.exp(-max(0, height - 11) / 6.34), temperature
