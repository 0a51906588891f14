"""A target list: candidates ranked by predicted column density."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.names import label_and_name, naming_columns
from sklearn_astrochem.molecules import Molecules, Species, Unreadable, read_molecules
from sklearn_astrochem.molecules.descriptors import fingerprints, tanimoto
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.regression.context import Context
from sklearn_astrochem.regression.domain import Domain
from sklearn_astrochem.regression.forecast import Forecast
from sklearn_astrochem.regression.queries import query_table
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.regression.wrapping import (
    columns_of,
    forecast_of,
    inner_models,
    knows_its_survey,
    notation_of,
    table_reader,
)
from sklearn_astrochem.table.checked import MAX_LOG_COLUMN_DENSITY, CheckedTable, read_table
from sklearn_astrochem.table.sightings import PER_COMPONENT, Sightings

_LEANED_ON = 3


def rank_candidates(
    model: Any,
    molecules: Any,
    *,
    environment: str | Sequence[str] | None = None,
    source: str | None = None,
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
    source : str, optional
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
        ``detected`` (there), ``detected_elsewhere``, ``has_upper_limit`` if the inventory has
        any, ``outside_domain`` and its ``reason``. ``attrs["notes"]`` says if columns are per velocity component.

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
    if threshold is not None and not threshold <= MAX_LOG_COLUMN_DENSITY:
        raise ValueError(f"threshold must be log10 of a column density, such as 12, not {threshold!r}.")
    if several := [name for name, value in conditions.items() if np.ndim(value)]:
        raise ValueError(
            f"Give one value of {several[0]} for all rows. For a value in each row, use the model's predict."
        )
    known = inventory_of(model, inventory)
    sites = known.sites.select(source, environment)
    given = read_molecules(molecules, notation, errors=errors, default=notation_of(model) or "smiles")
    good = np.flatnonzero(given.codes >= 0)
    read = given.take(good)
    unread = pd.DataFrame(
        {
            "smiles": [_as_given(value) for value in given.values.iloc[list(given.problems)]],
            "problem": list(given.problems.values()),
        },
        list(given.problems),
    )
    if not len(read):
        raise ValueError("There is no readable molecule to rank.")

    def per_row(values: Any) -> Any:
        return np.tile(np.asarray(values)[read.codes], len(sites))

    places = known.sites.frame().iloc[np.repeat(sites, len(read))].reset_index(drop=True)
    smiles = read.row_smiles() * len(sites)
    forecast = forecast_at(model, known, read, sites, survey, conditions)
    mean, std = forecast.mean, forecast.std

    names = {name: per_row(values) for name, values in naming_columns(read.species, Catalogue.of(catalogue)).items()}
    ranking = pd.DataFrame({"smiles": smiles, **names, **places, "prediction": mean, "std": std})
    if threshold is not None:
        ranking["p_exceeds"] = forecast.exceeds(threshold)
    nearest = _nearest_detections(read.species, known, sites)
    ranking = ranking.assign(**{name: values[:, read.codes].ravel() for name, values in nearest.items()})
    anywhere = known.detections()
    domains, source_of = Domain.by_source(known), known.sites.source_of()
    by_source = {
        code: np.array(["; ".join(domains[code].departures(one)) for one in read.species], dtype=object)[read.codes]
        for code in set(source_of[sites])
    }
    reasons = np.concatenate([by_source[code] for code in source_of[sites]])
    ranking["detected_elsewhere"] = per_row([one in anywhere for one in read.species]) & ~ranking["detected"]
    if not known.detected.all():
        limited = {
            (known.species[code], site)
            for code, site in zip(known.codes[~known.detected], known.site[~known.detected], strict=True)
        }
        ranking["has_upper_limit"] = [(one, site) in limited for site in sites for one in read.per_row()]
    ranking = ranking.assign(outside_domain=reasons != "", reason=reasons).set_axis(np.tile(good, len(sites)))
    if errors == "nan":
        ranking["problem"] = ""
    if len(unread):
        ranking = pd.concat([ranking, unread.assign(**dict.fromkeys(ranking.select_dtypes(bool), False))])
    ranking.attrs["notes"] = [PER_COMPONENT] if known.has_components else []
    return ranking.sort_values("prediction", ascending=False, kind="stable")


def forecast_at(
    model: Any, known: Sightings, molecules: Molecules, sites: list[int], survey: Any, conditions: Mapping[str, Any]
) -> Forecast:
    """Predict each molecule at the first site, then at the next, with the survey's limit applied once."""
    places, query = _query_at(model, known, molecules, sites, conditions)
    forecast = forecast_of(model, query)
    if survey is None or knows_its_survey(model) or np.isnan(forecast.std).all():
        return forecast
    table = CheckedTable(places, molecules.take(np.tile(np.arange(len(molecules)), len(sites))))
    return survey_of(model, known, survey).apply(table, forecast)


def leaned_on(model: Any, known: Sightings, molecules: Molecules, sites: list[int]) -> NDArray[np.object_]:
    """Name the detections behind each row of `forecast_at`: the heaviest if the model can say, or the nearest."""
    process = table_reader(model)
    if not isinstance(process, ColumnDensityRegressor):
        return _nearest_detections(molecules.species, known, sites)["nearest_species"][:, molecules.codes].ravel()
    rows = process.heaviest_rows(_query_at(process, known, molecules, sites, {})[1], _LEANED_ON)[0]
    labels = np.array([label_and_name(one)[0] for one in process.inventory_.species_of(slice(None))], dtype=object)
    return np.array(["; ".join(dict.fromkeys(row)) for row in labels[rows]], dtype=object)


def _query_at(
    model: Any, known: Sightings, molecules: Molecules, sites: list[int], conditions: Mapping[str, Any]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return each row's place, and the whole query as the model takes it."""
    places = known.sites.frame().iloc[np.repeat(sites, len(molecules))].reset_index(drop=True)
    flags = np.array([int(one.is_isotopologue) for one in molecules.species])[molecules.codes]
    values = {**places, "vibrational_state": 0, "isotopologue": np.tile(flags, len(sites)), **conditions}
    return places, query_table(model, molecules.row_smiles() * len(sites), values)


def survey_of(model: Any, known: Sightings, survey: Any = "infer") -> Survey:
    """Return the survey that a model was fitted with, or else that of its table."""
    if own := next((part.survey_ for part in inner_models(model) if hasattr(type(part), "forecast")), None):
        return own
    if np.isnan(known.values).any():
        # A table that came without its column densities is stood in for by the model's own fit to it.
        rows = known.frame().drop(columns=["species", "smiles"])
        known = replace(known, values=forecast_of(model, query_table(model, known.smiles, dict(rows))).mean)
    return Survey.fit(survey, known, Context.fit("atlas", known))


def _as_given(value: Any) -> Any:
    return value.text if isinstance(value, Unreadable) else value


def inventory_of(model: Any, table: Any = None) -> Sightings:
    """Return the inventory of `table`, or else the one that `model` remembers."""
    if table is not None:
        return Sightings.of(read_table(table, columns_of(model), notation_of(model)))
    for part in inner_models(model):
        if getattr(part, "inventory_", None) is not None:
            return part.inventory_
    raise ValueError(
        "The model is not fitted, or does not remember its table. Fit it, or pass that table as inventory=."
    )


def _nearest_detections(species: list[Species], known: Sightings, sites: list[int]) -> dict[str, Any]:
    """Return three columns of the ranking, each with shape (sites, species)."""
    shape = len(sites), len(species)
    names, similarity, detected = np.full(shape, "", dtype=object), np.zeros(shape), np.zeros(shape, bool)
    labels, references = np.array(known.labels, dtype=object), fingerprints(known.species)
    detections = [known.detections(site) for site in sites]
    size = max(100, 2_000_000 // len(known.species))
    for start in range(0, len(species), size):
        batch = slice(start, start + size)
        near = tanimoto(fingerprints(species[batch]), references)
        for place, found in enumerate(detections):
            if not found:
                continue
            # Isotopologues share a fingerprint, so the main one is put first to win ties.
            rows = np.array([found[one] for one in sorted(found, key=lambda one: (one.is_isotopologue, found[one]))])
            best = rows[near[:, known.codes[rows]].argmax(axis=1)]
            own = np.array([found.get(one, -1) for one in species[batch]])
            best = np.where(own >= 0, own, best)
            names[place, batch], detected[place, batch] = labels[best], own >= 0
            similarity[place, batch] = near[np.arange(len(best)), known.codes[best]]
    return {"nearest_species": names, "similarity": similarity, "detected": detected}
