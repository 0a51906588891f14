"""Fill the gaps in a table of sources by molecules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from sklearn_astrochem._tables import Array, refuse_rows
from sklearn_astrochem.atlas.assumptions import CALIBRATION
from sklearn_astrochem.atlas.identity import source_named
from sklearn_astrochem.atlas.store import as_atlas
from sklearn_astrochem.catalogue.names import label_and_name
from sklearn_astrochem.forecasts.distribution import Bound, Forecast
from sklearn_astrochem.molecules import Molecules, Species, read_molecules
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.samples.sample import Sample
from sklearn_astrochem.samples.status import LOWER_LIMIT, MEASURED, PREDICTED, STATUS_OF_SIDE, UPPER_LIMIT
from sklearn_astrochem.table.checked import CheckedTable
from sklearn_astrochem.table.inventory import PER_COMPONENT, Inventory
from sklearn_astrochem.table.limits import DETECTION, LOWER, UPPER
from sklearn_astrochem.table.wrapping import final_step, inner_models

MAX_CELLS = 200_000
# Of the cells or sources that are said to stand out, this share may be expected to do so by chance.
_FALSE_DISCOVERY_RATE = 0.05


def fill_gaps(model: Any, molecules: Any = None, *, atlas_sources: str | Sequence[str] = ()) -> Sample:
    """Give every molecule in every source of an inventory: as measured, as limited, or as predicted.

    Parameters
    ----------
    model : fitted ColumnDensityRegressor
        Alone, or inside a search or an explainer. Each environment of its table is a row of the result.
    molecules : list, array, Series or DataFrame, optional
        The columns of the result, as SMILES. By default the table's molecules, the most often measured first.
        Rows times columns may be up to 200,000.
    atlas_sources : str or list of str, optional
        Published sources to set beside yours, each at its richest position. Their gaps are not filled.

    Returns
    -------
    Sample
        The ``values``, ``errors`` and ``status`` of the cells, with ratios and outliers.

    Examples
    --------
    >>> from sklearn_astrochem.datasets import with_limits
    >>> X = pd.DataFrame({"source": list("AABBC"), "smiles": ["CO", "CC#N", "CO", "CC#N", "CO"]})
    >>> y = with_limits([17.0, 15.0, 16.0, 13.5, 18.0], ["", "", "", "upper", ""])
    >>> fill_gaps(ColumnDensityRegressor().fit(X, y)).status  # doctest: +NORMALIZE_WHITESPACE
    label     CH3OH        CH3CN
    place
    A      measured     measured
    B      measured  upper limit
    C      measured    predicted
    """
    has_steps = any(isinstance(part, Pipeline) and len(part) > 1 for part in inner_models(model))
    if has_steps or not isinstance(model := final_step(model)[0], ColumnDensityRegressor):
        raise ValueError("fill_gaps needs a ColumnDensityRegressor that is fitted to the table itself.")
    check_is_fitted(model)
    known = model.inventory_
    own, n_sites = read_molecules(most_measured(known)), len(known.sites.pairs)
    columns = own if molecules is None else _chosen(molecules, own)
    if not 0 < len(columns) * n_sites <= MAX_CELLS:
        raise ValueError(
            f"fill_gaps fills from 1 to {MAX_CELLS} cells, not {n_sites} rows of {len(columns)} molecules. "
            "Choose some with molecules=."
        )
    published = _atlas_cells(columns, [atlas_sources] if isinstance(atlas_sources, str) else atlas_sources)
    cells = _own_cells(model, columns)
    notes = [f"{PER_COMPONENT} Each cell has the largest."] if known.has_components else []
    if known.is_excited.any():
        notes.append("The cells are of the ground state, so they leave out the vibrationally excited rows.")
    # A place is summed up by the table's own molecules, whichever are shown.
    own = own.take(np.arange(min(len(own), MAX_CELLS // n_sites)))
    places = _places(cells if set(own.species) == set(columns.species) else _own_cells(model, own))
    return Sample(cells, places, published, notes, model)


def most_measured(known: Inventory) -> list[str]:
    """Return the SMILES of a table's species, by the number of sites that have measured each, and then by column."""
    rows = pd.DataFrame({"smiles": known.smiles, "site": known.site, "value": known.values}, known.codes)
    measured = rows[known.is_measured].groupby(level=0).agg({"site": "nunique", "value": "median"})
    species = rows.groupby(level=0)[["smiles"]].first().join(measured)
    return species.sort_values(["site", "value"], ascending=False, kind="stable")["smiles"].tolist()


def _chosen(molecules: Any, own: Molecules) -> Molecules:
    """Read each molecule once. Refuse the label of one of the table's `own`, if as SMILES it is none of them."""
    chosen, labels = read_molecules(molecules), {label_and_name(one)[0] for one in own.species}
    texts = chosen.row_smiles()
    is_label = [text in labels and one not in own.species for text, one in zip(texts, chosen.per_row(), strict=True)]
    advice = "is the label of one of the table's molecules, but the SMILES of another; see resolve_labels"
    refuse_rows(np.array(is_label, bool), texts, "molecules takes SMILES.", advice)
    return chosen.take(np.unique(chosen.codes, return_index=True)[1])


def _own_cells(model: ColumnDensityRegressor, columns: Molecules) -> pd.DataFrame:
    known = model.inventory_
    site, column = np.divmod(np.arange(len(known.sites.pairs) * len(columns)), len(columns))
    places = known.sites.frame().iloc[site].reset_index(drop=True)
    observed = _observed(known, columns.per_row(), range(len(known.sites.pairs))).fillna({"status": PREDICTED})
    cells = pd.concat([_named(known.sites.names, columns), places, observed], axis=1)
    left_out = model.residuals_.reindex(cells.pop("row")).set_axis(cells.index)
    is_measured, is_lower = cells["status"] == MEASURED, cells["status"] == LOWER_LIMIT

    forecast = model.forecast(CheckedTable(places, columns.take(column)))
    cells["value"] = cells["value"].where(is_measured, forecast.mean)
    cells["error"] = cells["error"].where(is_measured, forecast.std)
    cells.loc[is_lower, ["value", "error"]] = _above(left_out[is_lower])

    # A place with one row, or with no detection, has no ratio between molecules that could be unusual.
    has_detection = (is_measured | is_lower).groupby(site).transform("any")
    z = left_out["z"].where(has_detection & (left_out["z"].groupby(site).transform("count") > 1))
    return cells.assign(expected=left_out["predicted"], z=z, stands_out=_stands_out(2 * stats.norm.sf(z.abs())))


def _above(limits: pd.DataFrame) -> Array:
    """Return the mean and σ of leave-one-out predictions, given lower limits. Those are upper limits on -log N."""
    mean, std, limit = limits[["predicted", "std", "observed"]].to_numpy(float).T
    negative = Forecast.of(-mean, std, Bound(-limit, np.full(len(limit), CALIBRATION), np.ones(len(limit))))
    return np.column_stack([-negative.mean, negative.std])


def _named(places: Sequence[str], columns: Molecules) -> pd.DataFrame:
    """Return the place, label and SMILES of each cell. Isomers that share a label are told apart by their SMILES."""
    smiles, labels = pd.Series(columns.row_smiles()), pd.Series([label_and_name(one)[0] for one in columns.per_row()])
    labels = labels.mask(labels.duplicated(keep=False), labels + " (" + smiles + ")")
    return pd.DataFrame({"place": places}).merge(pd.DataFrame({"label": labels, "smiles": smiles}), how="cross")


def _observed(known: Inventory, species: list[Species], sites: Sequence[int]) -> pd.DataFrame:
    """Return the best row of each site and species: the largest detection, or else the tightest limit, or NaN."""
    position = {one: at for at, one in enumerate(species)}
    rows = pd.DataFrame(
        {
            "site": known.site,
            "column": [position.get(one, -1) for one in known.species_of(slice(None))],
            "status": [STATUS_OF_SIDE[side] for side in known.sides],
            "value": np.where(known.sides == DETECTION, known.values, np.nan),
            "error": np.where((known.sides == DETECTION) & (known.errors > 0), known.errors, np.nan),
            "limit": np.where(known.sides == DETECTION, np.nan, known.values),
            "row": np.arange(len(known.site)),
        }
    )
    preference = np.select([known.sides == DETECTION, known.sides == LOWER], [0, 1], 2)
    order = np.lexsort([np.where(known.sides == UPPER, known.values, -known.values), preference])
    best = rows.iloc[order[~known.is_excited[order]]].drop_duplicates(["site", "column"]).set_index(["site", "column"])
    return best.reindex(pd.MultiIndex.from_product([sites, range(len(species))])).reset_index(drop=True)


def _atlas_cells(columns: Molecules, names: Sequence[str]) -> pd.DataFrame:
    atlas = as_atlas("atlas")
    if unknown := [name for name in names if not source_named(name, atlas.sources)]:
        raise ValueError(f"The atlas has none of {unknown}, only {atlas.sources}.")
    sources = list(dict.fromkeys(source_named(name, atlas.sources) for name in names))
    cells = _named([f"{name} (atlas)" for name in sources], columns)
    if not sources:
        return cells
    known = atlas.as_inventory()
    sites = [known.richest_site(known.sites.sources.index(name)) for name in sources]
    observed = _observed(known, columns.per_row(), sites)
    observed["reference"] = pd.Series(known.references).reindex(observed.pop("row")).to_numpy()
    return cells.join(observed)


def _places(cells: pd.DataFrame) -> pd.DataFrame:
    """Sum up each row of the table. Its level is how far its columns lie above those of the other rows."""
    above = cells["value"] - cells.groupby("label")["value"].transform("median")
    limit_above = cells["limit"] - cells["value"] + above
    is_limit = cells["status"].isin([UPPER_LIMIT, LOWER_LIMIT])
    by_place = cells.assign(
        above=above,
        bound=limit_above.where(cells["status"] == UPPER_LIMIT),
        is_measured=cells["status"] == MEASURED,
        is_seen=cells["status"].isin([MEASURED, LOWER_LIMIT]),
        is_limit=is_limit,
        square=(cells["z"] ** 2).where(~is_limit | (cells["z"] != 0)),
    ).groupby("place", sort=False)
    is_seen = by_place["is_seen"].any()
    chi_square, count = by_place["square"].sum(min_count=1), by_place["square"].count()
    level_limit = by_place["bound"].min().where(~is_seen)
    return pd.DataFrame(
        {
            "level": np.fmin(by_place["above"].mean(), level_limit),
            "level_limit": level_limit,
            "n_measured": by_place["is_measured"].sum(),
            "n_limits": by_place["is_limit"].sum(),
            "rms_z": np.sqrt(chi_square / count),
            "stands_out": _stands_out(stats.chi2.sf(chi_square, count)),
        }
    )


def _stands_out(p_values: Array) -> Any:
    """Apply the test of Benjamini & Hochberg (1995). NaN stands for nothing to test."""
    found, is_tested = np.zeros(len(p_values), bool), np.isfinite(p_values)
    found[is_tested] = stats.false_discovery_control(p_values[is_tested]) < _FALSE_DISCOVERY_RATE
    return found
