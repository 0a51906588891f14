"""A search plan: undetected molecules, by the chance that an observation finds them."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from sklearn_astrochem._parallel import map_parts
from sklearn_astrochem._tables import Array
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.names import naming_columns
from sklearn_astrochem.forecasts.distribution import Forecast
from sklearn_astrochem.molecules import Molecules, Species, read_molecules
from sklearn_astrochem.planning.candidates import default_candidates
from sklearn_astrochem.planning.observations import observation_for
from sklearn_astrochem.planning.ranking import forecast_at, inventory_of, leaned_on, survey_of
from sklearn_astrochem.planning.standing import reasons_outside
from sklearn_astrochem.properties.lookup import supplied_among
from sklearn_astrochem.properties.record import total_dipole
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.brightness import BrightLines, bright_lines
from sklearn_astrochem.spectra.criteria import discovery_columns
from sklearn_astrochem.spectra.lines import LineSources
from sklearn_astrochem.table.sightings import PER_COMPONENT, Sightings
from sklearn_astrochem.table.wrapping import notation_of, table_reader

CONFIDENCE = 0.9
# Molecules planned at a time. Each step finds what the last learned about them still remembered.
_PART = 5_000
_RANKED_BY = ["p_detect", "snr", "prediction"]
# In kJ/mol: so far above its best isomer, give or take the second figure, a structure is as likely as not to rearrange.
_FLEETING_GAP, _FLEETING_SPREAD = 170, 35


def plan_search(
    model: Any,
    molecules: Any = None,
    *,
    observation: Observation | Mapping[str, Any] | None = None,
    environment: str | Sequence[str] | None = None,
    source: str | None = None,
    catalogs: str | os.PathLike[str] | None = None,
    supplied: Any = None,
    catalogue: pd.DataFrame | None = None,
    inventory: Any = None,
    notation: str | None = None,
) -> pd.DataFrame:
    """Rank the undetected molecules by the chance that an observation detects their best line.

    Parameters
    ----------
    model : fitted regressor
        Any of ours that has error bars, alone or in a Pipeline or a search.
    molecules : list, array, Series or DataFrame, optional
        The candidates. By default the catalogue, and up to 5,000 in all with the relatives of the table's molecules.
    observation : Observation or dict, optional
        By default a receiver that suits each environment's gas, for ten hours.
        A dict, such as ``{"telescope": "yebes-q", "hours": 100}``, gives some arguments and leaves the rest to that.
    environment : str or list of str, optional
        By default all of the inventory's.
    source : str, optional
        By default all of the inventory's.
    catalogs : str or path, optional
        A folder of ``.cat`` files, named by label, name or CDMS tag. They come before all other lines.
        The notes list the files that cannot be used.
    supplied : DataFrame, optional
        Your own dipoles and constants, as for `molecular_properties`. By default any such columns of `molecules`.
    catalogue : DataFrame, optional
        From `load_catalogue`, if your own rows are to name the molecules.
    inventory : DataFrame, optional
        The training table, for a model that does not remember it.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES, if the model was not told to expect them.

    Returns
    -------
    DataFrame
        Best first, with a row for each molecule and environment:

        - ``smiles``, ``label``, ``name``, and the ``source`` and ``environment`` if the inventory has them;
        - ``p_detect``; the ``prediction`` of log10 N, its ``std``, and its 90% interval from ``low`` to ``high``;
        - the ``dipole`` (D), its ``dipole_origin``, and the ``isomer_gap`` (kJ/mol);
        - the best line's ``frequency`` (GHz), the chance ``p_in_band`` that it lies in the band, its ``transition``,
          ``j_upper``, ``e_upper`` (K), ``line_origin`` and ``line_reference``; its ``peak`` (K) and
          ``snr`` at the predicted column; the ``hours`` to detect that; and the log10 N at the ``detection_limit``;
        - ``known_in_space``, where it was ``seen_in``, ``has_laboratory_spectrum``, the detections that the
          prediction ``leans_on``, and whether it is ``outside_domain``.

        ``attrs["notes"]`` says what was observed and assumed, ``attrs["observations"]`` has each environment's
        Observation, and ``attrs["detected"]`` lists, for each, the candidates left out as already detected there.

    Examples
    --------
    >>> from sklearn_astrochem import ColumnDensityRegressor
    >>> from sklearn_astrochem.datasets import load_tmc1
    >>> model = ColumnDensityRegressor().fit(*load_tmc1(return_X_y=True))
    >>> plan = plan_search(model, ["N#CC#CC#N", "N#C[CH]S", "C#CC#N"])
    >>> plan["smiles"].tolist(), plan.attrs["detected"]
    (['N#C[CH]S', 'N#CC#CC#N'], {'unnamed': ['C#CC#N']})
    """
    supplied = supplied_among(molecules) if supplied is None else supplied
    planner = Planner(model, inventory, catalogs=catalogs, supplied=supplied, catalogue=catalogue)
    observations = planner.observations(observation, source, environment)
    return planner.plan(planner.candidates(molecules, notation), observations)


def _persistence(isomer_gap: Array) -> Array:
    """Return the chance that a structure which nobody has made lasts long enough to be seen."""
    return expit((_FLEETING_GAP - isomer_gap) / _FLEETING_SPREAD)


class Planner:
    """A fitted model, with all that a plan needs to know beside it."""

    def __init__(
        self, model: Any, inventory: Any = None, *, catalogs: Any = None, supplied: Any = None, catalogue: Any = None
    ) -> None:
        self.model, self.catalogue, self.sources = (
            model,
            Catalogue.of(catalogue),
            LineSources.of(catalogs, supplied, catalogue),
        )
        self.known: Sightings = inventory_of(model, inventory)
        self.survey: Survey = survey_of(model, self.known)

    def observations(self, given: Any, source: Any, environment: Any) -> dict[int, tuple[Observation, str]]:
        """Return the observation of each chosen site, with words for what had to be assumed."""
        sites = self.known.sites.select(source, environment)
        if isinstance(given, Observation):
            return dict.fromkeys(sites, (given, ""))
        if not (given is None or isinstance(given, Mapping)):
            raise ValueError(f"observation must be an Observation or a dict, not {type(given).__name__}.")
        return {site: observation_for(self.survey, self.known, site, **(given or {})) for site in sites}

    def candidates(self, molecules: Any = None, notation: str | None = None) -> Molecules:
        """Read the user's candidates, or propose some; each species comes once."""
        if molecules is None:
            return default_candidates(self.known.species, self.survey.placement.atlas)
        read = read_molecules(molecules, notation, default=notation_of(self.model) or "smiles")
        if not len(read):
            raise ValueError("There is no molecule to plan a search for.")
        return read.take(np.unique(read.codes, return_index=True)[1])

    def plan(self, molecules: Molecules, observations: dict[int, tuple[Observation, str]]) -> pd.DataFrame:
        """Rank the molecules at some sites, each with its observation and the words for what that assumes."""
        names, by_site = self.known.sites.names, {site: one for site, (one, _) in observations.items()}
        unused = self.sources.unused_files(molecules.species)
        tables = self._in_parts(self._explained, molecules, by_site)
        detected = {
            names[site]: table["smiles"][table["detected"]].tolist()
            for site, table in zip(by_site, tables, strict=True)
        }
        plan = pd.concat(table[~table["detected"]] for table in tables).drop(columns="detected")
        plan = plan.sort_values(_RANKED_BY, ascending=False, ignore_index=True)
        notes = [
            " ".join(
                filter(
                    None,
                    [
                        f"{names[site]}:" if len(names) > 1 else "",
                        observation.describe(),
                        assumed,
                        self.survey.describe(site),
                    ],
                )
            )
            for site, (observation, assumed) in observations.items()
        ]
        notes += unused
        if self.known.has_components:
            notes.append(PER_COMPONENT)
        plan.attrs = {
            "notes": notes,
            "observations": {names[site]: one for site, (one, _) in observations.items()},
            "detected": detected,
        }
        return plan

    def order(self, molecules: Molecules, site: int, observation: Observation) -> pd.Series:
        """Say which molecules are already detected at one site, indexed by their positions in the order of a plan."""
        (table,) = self._in_parts(self._scored, molecules, {site: observation})
        return table.reset_index(drop=True).sort_values(_RANKED_BY, ascending=False)["detected"]

    def _in_parts(
        self, tables_of: Callable[..., list[pd.DataFrame]], molecules: Molecules, observations: dict[int, Observation]
    ) -> list[pd.DataFrame]:
        """Return a table for each site, made from a few thousand molecules at a time."""
        count, n_jobs = len(molecules), getattr(table_reader(self.model), "n_jobs", None)
        parts = map(molecules.take, np.array_split(np.arange(count), math.ceil(count / _PART)))
        found = map_parts(tables_of, parts, observations, n_molecules=count, n_jobs=n_jobs)
        return [pd.concat(own) for own in zip(*found, strict=True)]

    def _explained(self, molecules: Molecules, observations: dict[int, Observation]) -> list[pd.DataFrame]:
        """Add to the scores what only a reader needs."""
        sites, tables = list(observations), self._scored(molecules, observations)
        names = naming_columns(molecules.species, self.catalogue)
        leaning = leaned_on(self.model, self.known, molecules, sites).reshape(len(sites), -1)
        reasons = reasons_outside(molecules.species, self.known, sites)
        for table, leans_on, own_reasons in zip(tables, leaning, reasons, strict=True):
            table.insert(1, "label", names["label"])
            table.insert(2, "name", names["name"])
            table["leans_on"], table["outside_domain"] = leans_on, own_reasons != ""
        return tables

    def _scored(self, molecules: Molecules, observations: dict[int, Observation]) -> list[pd.DataFrame]:
        """Return the rows of some molecules at each site, with whether each is already ``detected`` there."""
        sites, count, smiles = list(observations), len(molecules), molecules.row_smiles()
        forecast = forecast_at(self.model, self.known, molecules, sites, self.survey, {})
        if np.isnan(forecast.std).all():
            raise ValueError(
                "A chance of detection needs error bars. Wrap the regressor in BootstrapEnsembleRegressor."
            )
        records, standing = self.sources.records(molecules.species), self._standing(molecules.species)
        persists = np.where(standing["has_laboratory_spectrum"], 1, _persistence(records["isomer_gap"]))
        tables, constants = [], self.survey.constants
        for position, (site, observation) in enumerate(observations.items()):
            own = forecast[position * count : (position + 1) * count]
            bright = bright_lines(molecules.species, observation, self.sources)
            limits, is_known = bright.outcomes(observation), np.array(standing["known_in_space"])[:, None]
            needed = np.where(is_known, limits.min(axis=1), discovery_columns(limits)) + constants.margin
            lines = _line_columns(bright, observation, own)
            low, high = own.interval(CONFIDENCE).T
            table = pd.DataFrame(
                {
                    "smiles": smiles,
                    **self.known.sites.frame().iloc[site],
                    "p_detect": own.with_line_errors(np.hypot(bright.strength_error, constants.softness))
                    .exceeds(needed)
                    .mean(axis=1)
                    * persists
                    * constants.completeness,
                    "prediction": own.mean,
                    "std": own.std,
                    "low": low,
                    "high": high,
                    "dipole": total_dipole(records),
                    "dipole_origin": records["dipole_origin"],
                    "isomer_gap": records["isomer_gap"],
                    **lines,
                    **standing,
                    "detected": self.survey.is_detected(self.known, molecules.species, site),
                }
            )
            tables.append(table)
        return tables

    def _standing(self, species: list[Species]) -> dict[str, Any]:
        """Return the columns that say how well known each species is."""
        record = self.survey.record
        seen_in = ["; ".join(sorted(record.seen_in(one))) for one in species]
        # Whatever has been identified in space has a spectrum to be identified by.
        has_spectrum = [
            bool(self.sources.has_own(one) or (not one.is_isotopologue and (places or record.tags(one))))
            for one, places in zip(species, seen_in, strict=True)
        ]
        return {
            "known_in_space": [bool(places) for places in seen_in],
            "seen_in": seen_in,
            "has_laboratory_spectrum": has_spectrum,
        }


def _line_columns(lines: BrightLines, observation: Observation, forecast: Forecast) -> dict[str, Any]:
    """Return the chance of a detection, and the plan's columns about each molecule's best line."""
    best = lines.best(observation)
    frequency, depth = lines.frequency[best], lines.depth[best]
    has_line = depth > 0
    peak: Array = observation.contrast(frequency) * -np.expm1(-depth * 10**forecast.mean)
    snr = np.abs(peak) / observation.noise(frequency)
    upper, lower = pd.Series(lines.upper[best]).where(has_line, ""), lines.lower[best]
    return {
        "frequency": np.where(has_line & lines.has_frequencies, frequency, np.nan),
        "p_in_band": np.where(has_line, observation.chance_in_band(frequency, lines.frequency_error[best]), 0),
        "transition": np.where(lower != "", upper + " -> " + lower, ""),
        "j_upper": pd.array(pd.to_numeric(upper.str.extract(r"^(\d+)(?: |$)")[0]), "Int64"),
        "e_upper": np.where(has_line, lines.e_upper[best], np.nan),
        "line_origin": lines.origin,
        "line_reference": lines.reference,
        "peak": peak,
        "snr": snr,
        "hours": observation.hours_for(snr),
        "detection_limit": observation.detection_limits(frequency, depth),
    }
