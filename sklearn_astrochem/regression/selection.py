"""The selection bias of a regressor that has learned from detections alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.stats import norm

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.chemistry import Chemistry
from sklearn_astrochem.atlas.dilution import Dilution
from sklearn_astrochem.forecasts.distribution import Forecast
from sklearn_astrochem.forecasts.predicting import predict_with_std
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.table.checked import CheckedTable
from sklearn_astrochem.table.queries import query_table


def selection_bias(model: Any, survey: Survey, site: int, conditions: Mapping[str, Any]) -> Array:
    """Return the slopes, in the molecules' trends, of the dex by which a model overrates them at a site.

    Detections are the bright tail of all molecules. The slopes are those of a censored regression (Tobin 1958), in
    which the catalogued molecules that the table lacks lie below their limits, and the detections need no correction.
    """
    known, sought = survey.inventory, survey.record.identifiable()
    bound, is_detection = survey.bound_at(sought, site), known.is_measured & (known.site == site)
    rows = np.flatnonzero(bound.chance)
    if not len(rows):
        return np.zeros(1 + len(survey.constants.centres))
    unseen, (limit, softness, chance) = [sought[row] for row in rows], (column[rows] for column in bound)
    values = {**known.sites.frame().iloc[site], "vibrational_state": 0, "isotopologue": 0, **conditions}
    try:
        mean, std = predict_with_std(
            model, query_table(model, [survey.record.listings[one].smiles for one in unseen], values)
        )
    except ValueError, LookupError:
        # The user's own model may know only the user's molecules. Their mean then stands in for it.
        mean, std = (np.full(len(rows), moment(known.values[is_detection])) for moment in (np.mean, np.std))
    trends, scale = _trends(unseen, survey), np.hypot(std, softness)
    detected = _trends(list(dict.fromkeys(one.flat for one in known.species_of(is_detection))), survey)
    # Each slope has a standard normal prior.
    precision = np.eye(trends.shape[1]) + detected.T @ detected / np.nanmedian(scale) ** 2

    def misfit(slopes: Array) -> tuple[float, Array]:
        z = (mean - trends @ slopes - limit) / scale
        stays_unseen = 1 - chance * norm.cdf(z)
        gradient = precision @ slopes - np.nan_to_num(chance * norm.pdf(z) / scale / stays_unseen) @ trends
        return slopes @ precision @ slopes / 2 - np.nansum(np.log(stays_unseen)), gradient

    return minimize(misfit, np.zeros(len(precision)), jac=True).x


def corrected(free: Forecast, table: CheckedTable, survey: Survey, biases: Mapping[int, Array]) -> Forecast:
    """Take each site's selection bias off a model's predictions, and bound them. A new site has the others' mean."""
    species, codes = table.molecules.species, table.molecules.codes
    sites, usual = survey.inventory.sites.locate(table.frame, required=False)[0], np.mean(list(biases.values()), axis=0)
    bias = 0.0
    if usual.any():
        slopes = np.array([biases.get(site, usual) for site in sites.tolist()])
        # A molecule that is known in this kind of source is like the detections, and so needs no correction.
        bias = (_trends(species, survey)[codes] * slopes).sum(axis=1).clip(0) * (1 - survey.native_chances(table))
    return Forecast.of(free.mean - bias, free.std, survey.bound(table, Dilution.of(species, {}).dex[codes]))


def _trends(species: Sequence[Species], survey: Survey) -> Array:
    chemistry = Chemistry.of(species, survey.record, survey.constants.centres)
    return np.column_stack([np.ones(len(species)), chemistry.trends, chemistry.history])
