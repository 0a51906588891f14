"""How the model did on the atlas's sources, each hidden in turn and predicted from eight of its detections."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import norm

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.store import Atlas, load_atlas
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.table.limits import limit_sides

PATH = Path(__file__).with_name("track_record.csv")
# In place of a prior, this stands for the mean and scatter of the eight.
PLAIN_MEAN = "their mean"
# Sources that are hidden together, since they lie in one region.
_REGIONS = ("Sgr B2", "IRAS 16293", "IRAS 16562", "NGC 1333")
_KNOWN, _DRAWS = 8, 3
# In dex: a limit is broken by a prediction this far above it.
_BROKEN = 0.5


def log_losses(error: Any, std: Any, sides: Any) -> Array:
    """Return the negative log density of each detection, or of the chance of lying on a limit's side."""
    return np.where(sides == 0, -norm.logpdf(error, scale=std), -norm.logcdf(sides * error / std))


def testable_sources() -> Iterator[tuple[pd.DataFrame, Atlas]]:
    """Yield each source's richest position with nine detections and eleven rows, and the atlas without its region."""
    atlas = load_atlas()
    rows = atlas.frame.query("limit != 'lower'").sort_values("year", kind="stable")
    rows = rows[[not one.is_isotopologue for one in read_molecules(rows).per_row()]]
    for name, source in rows.drop_duplicates(["source", "environment", "smiles"], keep="last").groupby("source"):
        positions = [part for _, part in source.groupby("environment") if (part["limit"] == "none").sum() > _KNOWN]
        if positions and len(richest := max(positions, key=len)) >= _KNOWN + 3:
            region = next((one for one in _REGIONS if name.startswith(one)), name)
            yield richest.reset_index(drop=True), load_atlas([one for one in atlas.sources if one.startswith(region)])


def from_eight(
    rows: pd.DataFrame, prior: Any, columns: Sequence[str] = ("smiles",), draws: int = _DRAWS
) -> pd.DataFrame:
    """Return a source's other rows with the ``error`` and ``std`` of their prediction from eight detections."""
    parts, y = [], rows["log_column_density"]
    for seed in range(draws):
        known = np.random.default_rng(seed).permutation(np.flatnonzero(rows["limit"] == "none"))[:_KNOWN]
        rest, mean, std = rows.drop(index=known), y[known].mean(), y[known].std()
        if prior != PLAIN_MEAN:
            model = ColumnDensityRegressor(prior=prior).fit(rows[list(columns)].iloc[known], y[known])
            mean, std = model.predict(rest[["smiles"]], return_std=True)
        parts.append(rest.assign(error=mean - rest["log_column_density"], std=std))
    return pd.concat(parts, ignore_index=True)


def scores(rows: pd.DataFrame) -> dict[str, float]:
    """Score what `from_eight` returns. The log loss and the mean squared error weigh each source alike."""
    rows = rows.assign(loss=log_losses(rows["error"], rows["std"], limit_sides(rows["limit"])))
    seen, limits = rows[rows["limit"] == "none"], rows[rows["limit"] != "none"]
    return {
        "sources": rows["source"].nunique(),
        "log_loss": rows.groupby("source")["loss"].mean().mean(),
        "mse": (seen["error"] ** 2).groupby(seen["source"]).mean().mean(),
        "within_1_sigma": (seen["error"].abs() < seen["std"]).mean(),
        "limits_broken": (limits["error"] > _BROKEN).mean(),
    }


def measure_track_record() -> pd.DataFrame:
    """Return, for each kind of source, the model's root mean square error beside that of the plain mean."""
    trials = [(from_eight(rows, atlas), from_eight(rows, PLAIN_MEAN)) for rows, atlas in testable_sources()]
    ours, plain = (
        pd.DataFrame({kind: scores(own) for kind, own in pd.concat(parts, ignore_index=True).groupby("kind")}).T
        for parts in zip(*trials, strict=True)
    )
    errors = {"error": ours["mse"] ** 0.5, "plain_error": plain["mse"] ** 0.5, "within_1_sigma": ours["within_1_sigma"]}
    return pd.DataFrame({"sources": ours["sources"].astype(int), **errors}).rename_axis("kind").round(2)


def load_track_record() -> dict[str, dict[str, float]]:
    """Return the shipped result of `measure_track_record`, by kind."""
    return pd.read_csv(PATH, index_col="kind").to_dict("index")
