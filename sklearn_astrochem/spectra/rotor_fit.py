"""The partition function of a ``.cat`` file that is cut at some frequency, through a rotor fitted to its levels."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

from sklearn_astrochem._tables import Array
from sklearn_astrochem.spectra import rotor
from sklearn_astrochem.spectra.linelist import TEMPERATURES
from sklearn_astrochem.spectra.pickett import decoded

_SYMMETRIC_FORMATS = (2, 13)
_FITTED_J = 12


def fitted_partition(table: pd.DataFrame) -> Array | None:
    """Sum over a rigid rotor in which each level carries all the components and states that the file gives its like.

    Returns None if the file has too few low levels.
    """
    states = _upper_states(table)
    lowest = states.groupby(["j", "ka", "kc"], as_index=False)["energy"].min()
    lowest = lowest[lowest["j"] <= lowest["j"].min() + _FITTED_J]
    is_linear, is_symmetric = _kind(table)
    if lowest["j"].nunique() < 3 or lowest["j"].min() > 2 * _FITTED_J:
        return None
    abc = _fit_rotor(lowest, is_linear, is_symmetric)[0]

    # The statistical weight of each level's spin components at each temperature, relative to that of a rigid rotor's
    # level.
    states = states.merge(lowest[["j", "ka", "kc"]])
    excess = states["energy"].to_numpy() - _energies(abc, states)
    offsets = excess - pd.Series(excess).groupby([states["j"], states["ka"], states["kc"]]).transform("min").to_numpy()
    factors = np.exp(-offsets[:, None] / (rotor.KELVIN * TEMPERATURES))
    shares = pd.DataFrame(factors * (states["g"] / (2 * states["j"] + 1)).to_numpy()[:, None])
    by_level = shares.groupby([states["j"], states["ka"], states["kc"]]).sum()
    _, ka, kc = (by_level.index.get_level_values(level).to_numpy() for level in range(3))
    if is_symmetric:
        by_level = by_level.div(np.where(ka > 0, 2, 1), axis=0)
    classes = _spin_class(ka, kc, is_linear, is_symmetric)
    every_ka, every_kc = np.indices((rotor.PERIOD, rotor.PERIOD))
    table_classes = _spin_class(every_ka, every_kc, is_linear, is_symmetric)
    weights = by_level.groupby(classes).quantile(0.75, interpolation="higher")
    parts = [
        weight.to_numpy() * rotor.partition_function(abc, (table_classes == spin_class).astype(float), TEMPERATURES)
        for spin_class, weight in weights.iterrows()
    ]
    return np.sum(parts, axis=0)


def _kind(table: pd.DataFrame) -> tuple[bool, bool]:
    """Return whether the file is of a linear rotor, and whether it is of a symmetric top."""
    is_linear = table["freedom"].iloc[0] < 3 or table["format"].iloc[0] % 10 < 2
    return is_linear, not is_linear and table["format"].iloc[0] // 100 in _SYMMETRIC_FORMATS


def _spin_class(ka: Any, kc: Any, is_linear: bool, is_symmetric: bool) -> Any:
    """Number the classes of levels that share a spin weight."""
    if is_symmetric:
        return (ka % 3 > 0).astype(int)
    return np.zeros_like(ka) if is_linear else 2 * (ka % 2) + kc % 2


def _upper_states(table: pd.DataFrame) -> pd.DataFrame:
    # SPCAT writes each line between degenerate states twice, under the same quantum numbers.
    copies = table.groupby(["upper", "lower", "frequency"])["g_upper"].transform("size")
    states = table.assign(g_upper=table["g_upper"] * copies).drop_duplicates("upper")
    is_linear, is_symmetric = _kind(table)
    j, ka, kc = (
        pd.to_numeric(decoded(states["upper"].str.slice(at, at + 2)), errors="coerce").fillna(0).abs().astype(int)
        for at in (0, 2, 4)
    )
    ka = 0 * j if is_linear else ka
    return pd.DataFrame(
        {
            "j": j,
            "ka": ka,
            "kc": j - ka if is_linear or is_symmetric else kc,
            "energy": states["e_lower"] + states["frequency"],
            "g": states["g_upper"],
        }
    ).query("j > 0 and ka <= j and 0 <= ka + kc - j <= 1")


def _fit_rotor(levels: pd.DataFrame, is_linear: bool, is_symmetric: bool) -> tuple[rotor.Constants, float]:
    """Return the constants that fit some levels, and the energy of J = 0. A symmetric top's axis comes first."""
    square, k = (levels["j"] * (levels["j"] + 1)).to_numpy(float), levels["ka"].to_numpy(float)
    ground, mean_b, axial = np.linalg.lstsq(np.column_stack([square**0, square - k**2, k**2]), levels["energy"])[0]
    if is_linear or is_symmetric or not k.any():
        return (axial if k.any() else np.inf, mean_b, mean_b), ground

    def unpack(values: Array) -> tuple[rotor.Constants, float]:
        *log_steps, offset = values
        c, b, a = np.cumsum(np.exp(log_steps))
        return (a, b, c), offset * mean_b

    def misses(values: Array) -> Array:
        abc, offset = unpack(values)
        return (_energies(abc, levels) + offset - levels["energy"]) / (mean_b * square)

    start = [*np.log([0.9 * mean_b, 0.2 * mean_b, max(axial - mean_b, 0.1 * mean_b)]), 0]
    return unpack(least_squares(misses, start, loss="soft_l1", f_scale=0.02, xtol=1e-4, ftol=1e-4).x)


def _energies(abc: rotor.Constants, levels: pd.DataFrame) -> Array:
    model = pd.DataFrame(rotor.levels_up_to(abc, levels["j"].max())._asdict())
    return levels[["j", "ka", "kc"]].merge(model, how="left")["energy"].to_numpy()
