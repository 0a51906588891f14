"""Rank candidate molecules with any fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem.atlas.placement import Placement
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.names import label_and_name, naming_columns
from sklearn_astrochem.features.embedding import prior_of
from sklearn_astrochem.forecasts.distribution import Forecast
from sklearn_astrochem.forecasts.predicting import forecast_of
from sklearn_astrochem.molecules import Molecules, Unreadable, read_molecules
from sklearn_astrochem.planning.standing import nearest_detections, standing
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.regression.selection import corrected, selection_bias
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.table.checked import CheckedTable, read_table
from sklearn_astrochem.table.inventory import PER_COMPONENT, Inventory
from sklearn_astrochem.table.limits import limits_in
from sklearn_astrochem.table.queries import query_table
from sklearn_astrochem.table.target import MAX_LOG_COLUMN_DENSITY
from sklearn_astrochem.table.wrapping import columns_of, inner_models, knows_its_survey, notation_of, table_reader

_MOST_INFLUENTIAL = 3
_UNBOUNDED = "The model has no error bars, so the survey's limit is not applied: unseen molecules come out too high."


def rank_candidates(
    model: Any,
    molecules: Any,
    *,
    environment: str | Sequence[str] | None = None,
    source: str | Sequence[str] | None = None,
    threshold: float | None = None,
    survey: Any = "infer",
    inventory: Any = None,
    catalogue: pd.DataFrame | None = None,
    notation: str | None = None,
    errors: str = "raise",
    **conditions: Any,
) -> pd.DataFrame:
    """Predict each molecule in each environment, most abundant first.

    Parameters
    ----------
    model : fitted regressor
        Any of ours, alone or in a Pipeline or a search.
    molecules : list, array, Series or DataFrame
        The candidates. A frame's other columns are not used.
    environment : str or list of str, optional
        By default all of the inventory's.
    source : str or list of str, optional
        By default all of the inventory's.
    threshold : float, optional
        A log10 column density; adds the chance that each molecule exceeds it.
    survey : Observation, "infer" or None, default="infer"
        Bounds unseen molecules as SurveyLimitRegressor does, if the model has error bars and no `survey` of its own.
    inventory : DataFrame, optional
        The training table, for a model that does not remember it.
    catalogue : DataFrame, optional
        From `load_catalogue`, if your own rows are to name the molecules.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES, if the model was not told to expect them.
    errors : {"raise", "nan"}, default="raise"
        With ``"nan"``, a bad molecule comes last, with its ``problem`` in place of a prediction.
    **conditions
        Values for all rows, such as ``t_rot=100``.

    Returns
    -------
    DataFrame
        Indexed by position in `molecules`, with ``smiles``, ``label``, ``name``, ``formula``, ``source`` and
        ``environment`` if the inventory has them, ``prediction``, ``std``, ``p_exceeds``,
        ``nearest_species`` (detected in that environment) and its fingerprint ``similarity``,
        ``detected`` (there, as in a plan), ``detected_elsewhere``, ``has_upper_limit`` if the inventory has
        any, ``outside_domain`` and its ``reason``. ``attrs["notes"]`` says if columns are per velocity component,
        or could not be bounded, and ``attrs["kinds"]`` what each environment was taken for.

    Examples
    --------
    >>> from sklearn_astrochem import ColumnDensityRegressor
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> model = ColumnDensityRegressor().fit(*load_tmc1(return_X_y=True))
    >>> rank_candidates(model, ["O=[Ti]=O", "C#CC#N"])[["label", "detected", "outside_domain"]]
      label  detected  outside_domain
    1  HC3N      True           False
    0  TiO2     False            True
    """
    if several := [name for name, value in conditions.items() if np.ndim(value)]:
        raise ValueError(
            f"Give one value of {several[0]} for all rows. For a value in each row, use the model's predict."
        )
    if threshold is not None and not threshold <= MAX_LOG_COLUMN_DENSITY:
        raise ValueError(f"threshold must be log10 of a column density, such as 12, not {threshold!r}.")
    known = inventory_of(model, inventory)
    sites = known.sites.select(source, environment)
    given = read_molecules(molecules, notation, errors=errors, default=notation_of(model) or "smiles")
    if not given.species:
        raise ValueError("There is no readable molecule to rank.")
    good = np.flatnonzero(given.codes >= 0)
    read, fitted_survey = given.take(good), survey_of(model, known, survey)
    forecast = forecast_at(model, known, read, sites, None if survey is None else fitted_survey, conditions)
    names = naming_columns(read.species, Catalogue.of(catalogue))
    columns = {
        "smiles": read.row_smiles() * len(sites),
        **{name: np.tile(values[read.codes], len(sites)) for name, values in names.items()},
        **_places(known, sites, len(read)),
        "prediction": forecast.mean,
        "std": forecast.std,
    }
    if threshold is not None:
        columns["p_exceeds"] = forecast.exceeds(threshold)
    for name, values in standing(read.species, known, sites, fitted_survey).items():
        columns[name] = values[:, read.codes].ravel()
    ranking = pd.DataFrame(columns).assign(problem="").set_axis(np.tile(good, len(sites)))
    if given.problems:
        ranking = pd.concat([ranking, _unread(given).assign(**dict.fromkeys(ranking.select_dtypes(bool), False))])
    ranking = ranking.sort_values("prediction", ascending=False, kind="stable")
    ranking.attrs["notes"] = [PER_COMPONENT] if known.has_components else []
    ranking.attrs["kinds"] = {known.sites.names[site]: fitted_survey.describe(site) for site in sites}
    if survey is not None and np.isnan(forecast.std).all() and not knows_its_survey(model):
        ranking.attrs["notes"].append(_UNBOUNDED)
    return ranking if errors == "nan" else ranking.drop(columns="problem")


def forecast_at(
    model: Any,
    known: Inventory,
    molecules: Molecules,
    sites: list[int],
    survey: Survey | None,
    conditions: Mapping[str, Any],
) -> Forecast:
    """Predict each molecule at the first site, then at the next, with the survey's limit applied once."""
    forecast = forecast_of(model, _query_at(model, known, molecules, sites, conditions))
    if survey is None or knows_its_survey(model) or np.isnan(forecast.std).all():
        return forecast
    biases = {site: selection_bias(model, survey, site, conditions) for site in sites}
    return corrected(forecast, _at_each_site(molecules, known, sites), survey, biases)


def influential_detections(model: Any, known: Inventory, molecules: Molecules, sites: list[int]) -> NDArray[np.object_]:
    """Name the detections behind each row of `forecast_at`: the most influential, or else the most similar."""
    process = table_reader(model)
    if not isinstance(process, ColumnDensityRegressor):
        return nearest_detections(molecules.species, known, sites)["nearest_species"][:, molecules.codes].ravel()
    rows = process.heaviest_rows(_query_at(process, known, molecules, sites, {}), _MOST_INFLUENTIAL)[0]
    species, places = process.inventory_.species_of(slice(None)), np.repeat(sites, len(molecules))
    labels, names = [label_and_name(one)[0] for one in species], process.sites_.names

    def named(row: int, site: int) -> str:
        own = process.inventory_.site[row]
        return labels[row] if own == site else f"{labels[row]} in {names[own]}"

    found = (dict.fromkeys(named(row, site) for row in own) for own, site in zip(rows.tolist(), places, strict=True))
    return np.array(["; ".join(own) for own in found], dtype=object)


def _query_at(
    model: Any, known: Inventory, molecules: Molecules, sites: list[int], conditions: Mapping[str, Any]
) -> Any:
    """Return each molecule at each site: as the species themselves for our own model, and as text for any other."""
    if isinstance(model, ColumnDensityRegressor) and not conditions:
        return _at_each_site(molecules, known, sites)
    flags = np.array([int(one.is_isotopologue) for one in molecules.species])[molecules.codes]
    values = {
        **_places(known, sites, len(molecules)),
        "vibrational_state": 0,
        "isotopologue": np.tile(flags, len(sites)),
    }
    return query_table(model, molecules.row_smiles() * len(sites), values | dict(conditions))


def _at_each_site(molecules: Molecules, known: Inventory, sites: list[int]) -> CheckedTable:
    """Return a table of each molecule at the first site, then at the next."""
    repeated = molecules.take(np.tile(np.arange(len(molecules)), len(sites)))
    return CheckedTable(_places(known, sites, len(molecules)), repeated)


def _places(known: Inventory, sites: list[int], count: int) -> pd.DataFrame:
    """Return the source and environment of the first site `count` times, then those of the next."""
    return known.sites.frame().iloc[np.repeat(sites, count)].reset_index(drop=True)


def _unread(given: Molecules) -> pd.DataFrame:
    rows = list(given.problems)
    texts = [value.text if isinstance(value, Unreadable) else value for value in given.values.iloc[rows]]
    return pd.DataFrame({"smiles": texts, "problem": list(given.problems.values())}, rows)


def survey_of(model: Any, known: Inventory, survey: Any = "infer") -> Survey:
    """Return the survey that a model was fitted with, or else that of its table."""
    if own := next((part.survey_ for part in inner_models(model) if hasattr(type(part), "forecast")), None):
        return own
    if np.isnan(known.values).any():
        # If the table came without column densities, the model's predictions for its rows are used in their place.
        rows = known.frame().drop(columns=["species", "smiles"])
        known = replace(known, values=forecast_of(model, query_table(model, known.smiles, dict(rows))).mean)
    return Survey.fit(survey, known, Placement.fit(prior_of(model), known))


def inventory_of(model: Any, table: Any = None) -> Inventory:
    """Return the inventory of `table`, or else the one that `model` remembers."""
    if table is not None:
        checked = read_table(table, columns_of(model), notation_of(model))
        return replace(Inventory.of(checked), sides=limits_in(checked.frame))
    for part in inner_models(model):
        if getattr(part, "inventory_", None) is not None:
            return part.inventory_
    raise ValueError(
        "The model is not fitted, or does not remember its table. Fit it, or pass that table as inventory=."
    )
