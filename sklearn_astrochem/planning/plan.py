"""A search plan: undetected molecules, by the chance that an observation finds them."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem._parallel import map_parts
from sklearn_astrochem.atlas.store import as_atlas, record_of
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.names import naming_columns
from sklearn_astrochem.forecasts.distribution import Forecast
from sklearn_astrochem.molecules import Molecules, Species, read_molecules
from sklearn_astrochem.planning.candidates import default_candidates
from sklearn_astrochem.planning.confusion import Forest
from sklearn_astrochem.planning.observations import Proposal, Setting, cautions, earlier_observation, proposal_for
from sklearn_astrochem.planning.persistence import persistence
from sklearn_astrochem.planning.ranking import forecast_at, influential_detections, inventory_of, survey_of
from sklearn_astrochem.planning.search import Search, Targets
from sklearn_astrochem.planning.standing import earlier_searches, reasons_outside, shallower_than_table
from sklearn_astrochem.properties.lookup import supplied_among
from sklearn_astrochem.properties.record import total_dipole
from sklearn_astrochem.regression import ColumnDensityRegressor
from sklearn_astrochem.regression.survey import Survey
from sklearn_astrochem.spectra import Observation
from sklearn_astrochem.spectra.lines import LineSources
from sklearn_astrochem.spectra.shipped import shipped_molecules, shipped_species
from sklearn_astrochem.table.inventory import PER_COMPONENT, Inventory
from sklearn_astrochem.table.wrapping import notation_of, table_reader

CONFIDENCE = 0.9
MAX_SOURCES = 50
# Molecules are planned in batches of this size, so that each step still finds the last step's results in the caches.
_PART = 5_000
_RANKED_BY = ["p_detect", "snr", "prediction"]
# The number of likeliest targets for which the tunings are chosen, and the number of candidates from which those are
# picked.
_TUNED_FOR, _TUNING_POOL = 60, 1_000
LISTS = {
    "known": "Known in space, but not listed here",
    "new": "New to space, and in CDMS or JPL",
    "unlisted": "New to space, and not in CDMS or JPL",
}


def plan_search(
    model: Any,
    molecules: Any = None,
    *,
    observation: Observation | Mapping[str, Any] | None = None,
    environment: str | Sequence[str] | None = None,
    source: str | Sequence[str] | None = None,
    catalogs: str | os.PathLike[str] | None = None,
    supplied: Any = None,
    catalogue: pd.DataFrame | None = None,
    inventory: Any = None,
    notation: str | None = None,
) -> pd.DataFrame:
    """Rank the undetected molecules by the chance that an observation detects them, among the lines of the source.

    Parameters
    ----------
    model : fitted regressor
        Any of ours that has error bars, alone or in a Pipeline or a search.
    molecules : list, array, Series or DataFrame, optional
        The candidates. By default the catalogue, and up to 5,000 in all with the relatives of the table's molecules.
    observation : Observation or dict, optional
        By default a receiver that suits each environment's kind, with the best tunings.
        A dict, such as ``{"telescope": "yebes-q", "hours": 100}``, gives some arguments and leaves the rest to that.
    environment : str or list of str, optional
        By default all of the inventory's.
    source : str or list of str, optional
        By default all of the inventory's, if it has no more than 50.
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
        - the ``list``: "known" in space, "new" to it, or new and "unlisted" by CDMS and JPL;
        - ``p_detect`` in the observation's time, and the ``hours`` that would make it an even chance;
        - the ``prediction`` of log10 N, its ``std``, and its 90% interval from ``low`` to ``high``; the log10 N to
          expect ``if_detected``, and the ``column_needed`` for that;
        - any ``earlier_limit`` in this source, with its ``earlier_reference``;
        - the ``dipole`` (D), its ``dipole_origin``, and the ``isomer_gap`` (kJ/mol);
        - the best clean line's ``frequency`` (GHz), the ``second_frequency`` and ``third_frequency``; its chance
          ``p_in_band``, ``transition``, ``j_upper``, ``e_upper`` (K), ``line_origin`` and ``line_reference``; its
          ``peak`` (K) and ``snr``, against noise or confusion, at the predicted column; and its ``detection_limit``;
        - ``known_in_space``, where it was ``seen_in``, ``has_laboratory_spectrum``, the detections with most
          influence on the prediction (``leans_on``), and whether it is ``outside_domain``.

        ``attrs["notes"]`` says what was observed and assumed. For each environment, ``attrs["observations"]`` has the
        Observation, ``attrs["expected"]`` the expected number of detections in each list, and ``attrs["detected"]``
        the candidates that are left out as already detected there.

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
    candidates = planner.candidates(molecules, notation)
    return planner.plan(candidates, planner.proposals(observation, source, environment, candidates))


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
        self.known: Inventory = inventory_of(model, inventory)
        self.survey: Survey = survey_of(model, self.known)
        # A plan has to know which molecules are detected in space, so it uses the whole atlas if the model has none.
        self.atlas = self.survey.placement.atlas if self.survey.record.listings else as_atlas("atlas")
        self.n_jobs = getattr(table_reader(model), "n_jobs", None)
        self._emitters: dict[int, dict[Species, float]] = {}

    def proposals(self, given: Any, source: Any, environment: Any, molecules: Molecules) -> dict[int, Proposal]:
        """Return the observation of each chosen site, tuned for some molecules where that is left open."""
        sites = self.known.sites.select(source, environment)
        if (n_sources := len(set(self.known.sites.source_of()[sites]))) > MAX_SOURCES:
            raise ValueError(f"A plan is for up to {MAX_SOURCES} sources, not {n_sources}. Choose some with source=.")
        if isinstance(given, Observation):
            return dict.fromkeys(sites, Proposal(given))
        if not (given is None or isinstance(given, Mapping)):
            raise ValueError(f"observation must be an Observation or a dict, not {type(given).__name__}.")
        found = {site: proposal_for(self._setting(site), self.survey.placement.atlas, **given or {}) for site in sites}
        untuned = {site: one.observation for site, one in found.items() if one.needs_tuning}
        tuned = self._tuned(molecules, untuned) if untuned else {}
        return found | {site: found[site]._replace(observation=observation) for site, observation in tuned.items()}

    def candidates(self, molecules: Any = None, notation: str | None = None) -> Molecules:
        """Read the user's candidates, or propose some; each species comes once."""
        if molecules is None:
            return default_candidates(self.known.species, self.atlas)
        read = read_molecules(molecules, notation, default=notation_of(self.model) or "smiles", n_jobs=self.n_jobs)
        if not len(read):
            raise ValueError("There is no molecule to plan a search for.")
        return read.take(np.unique(read.codes, return_index=True)[1])

    def plan(self, molecules: Molecules, proposals: dict[int, Proposal]) -> pd.DataFrame:
        """Rank the molecules at some sites, each with its observation."""
        names, by_site = self.known.sites.names, {site: one.observation for site, one in proposals.items()}
        unused = self.sources.unused_files(molecules.species)
        self._find_emitters(list(by_site))
        tables = dict(zip(by_site, self._in_parts(self._explained, molecules, by_site), strict=True))
        sought = {site: table[~table["detected"]] for site, table in tables.items()}
        plan = pd.concat(sought.values()).drop(columns=["detected", "is_sparse"])
        plan = plan.sort_values(_RANKED_BY, ascending=False, ignore_index=True)
        expected = {
            site: {name: float(own["p_detect"][own["list"] == name].sum()) for name in LISTS}
            for site, own in sought.items()
        }
        notes = [
            self._note(site, proposal, expected[site], tables[site]["is_sparse"].all())
            for site, proposal in proposals.items()
        ]
        notes += unused
        if self.known.has_components:
            notes.append(PER_COMPONENT)
        plan.attrs = {
            "notes": notes,
            "observations": {names[site]: one for site, one in by_site.items()},
            "expected": {names[site]: one for site, one in expected.items()},
            "detected": {names[site]: table["smiles"][table["detected"]].tolist() for site, table in tables.items()},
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
        count = len(molecules)
        parts = map(molecules.take, np.array_split(np.arange(count), math.ceil(count / _PART)))
        found = map_parts(tables_of, parts, observations, n_molecules=count, n_jobs=self.n_jobs)
        return [pd.concat(own) for own in zip(*found, strict=True)]

    def _explained(self, molecules: Molecules, observations: dict[int, Observation]) -> list[pd.DataFrame]:
        """Add to the scores the columns that name and explain each molecule."""
        sites, tables = list(observations), self._scored(molecules, observations)
        names = naming_columns(molecules.species, self.catalogue)
        leaning = influential_detections(self.model, self.known, molecules, sites).reshape(len(sites), -1)
        reasons = reasons_outside(molecules.species, self.known, sites)
        for table, leans_on, own_reasons in zip(tables, leaning, reasons, strict=True):
            table.insert(1, "label", names["label"])
            table.insert(2, "name", names["name"])
            table["leans_on"], table["outside_domain"] = leans_on, own_reasons != ""
        return tables

    def _scored(self, molecules: Molecules, observations: dict[int, Observation]) -> list[pd.DataFrame]:
        """Return the rows of some molecules at each site, with whether each is already ``detected`` there.

        The column ``is_sparse`` says whether the site's own spectrum is.
        """
        records, standing = self.sources.records(molecules.species), self._standing(molecules.species)
        tables = []
        for site, search in self._searches(molecules, observations).items():
            own, lines = search.targets.forecast, search.columns()
            low, high = own.interval(CONFIDENCE).T
            table = pd.DataFrame(
                {
                    "smiles": molecules.row_smiles(),
                    **self.known.sites.frame().iloc[site],
                    "p_detect": lines.pop("p_detect"),
                    "prediction": own.mean,
                    "std": own.std,
                    "low": low,
                    "high": high,
                    "dipole": total_dipole(records),
                    "dipole_origin": records["dipole_origin"],
                    "isomer_gap": records["isomer_gap"],
                    **lines,
                    **earlier_searches(molecules.species, self.survey, site),
                    **standing,
                    "detected": self.survey.is_detected(self.known, molecules.species, site),
                    "is_sparse": search.is_sparse,
                }
            )
            tables.append(table)
        return tables

    def _searches(self, molecules: Molecules, observations: dict[int, Observation]) -> dict[int, Search]:
        record = record_of(self.atlas)
        is_known = np.array([bool(record.seen_in(one)) for one in molecules.species])
        persists = persistence(molecules.species, record, self.sources)
        self._find_emitters(list(observations))
        searches, forecasts = {}, self._forecasts(molecules, list(observations))
        for (site, observation), forecast in zip(observations.items(), forecasts, strict=True):
            targets = Targets(molecules.species, forecast, is_known, persists)
            forest, earlier = Forest.of(self._emitters[site], observation), earlier_observation(self._setting(site))
            searches[site] = Search(targets, observation, forest, self.sources, self.survey.constants, earlier)
        return searches

    def _forecasts(self, molecules: Molecules, sites: list[int]) -> list[Forecast]:
        forecast = forecast_at(self.model, self.known, molecules, sites, self.survey, {})
        if np.isnan(forecast.std).all():
            raise ValueError(
                "A chance of detection needs error bars. Wrap the regressor in BootstrapEnsembleRegressor."
            )
        return [forecast[rows] for rows in np.arange(len(forecast.mean)).reshape(len(sites), -1)]

    def _find_emitters(self, sites: list[int]) -> None:
        """Note the log10 column at some sites of each species whose lines are shipped: as measured, or as expected."""
        sites, species = [site for site in sites if site not in self._emitters], list(shipped_species())
        if sites and isinstance(process := table_reader(self.model), ColumnDensityRegressor):
            expected = forecast_at(process, self.known, shipped_molecules(), sites, None, {}).mean.reshape(
                len(sites), -1
            )
        else:
            expected = np.array([self.survey.typical_columns(species, site) for site in sites])
        for site, columns in zip(sites, expected.tolist(), strict=True):
            self._emitters[site] = dict(zip(species, columns, strict=True)) | self.known.measured_at(site)

    def _tuned(self, molecules: Molecules, observations: dict[int, Observation]) -> dict[int, Observation]:
        """Choose each site's tunings for its undetected molecules, of those with known frequencies if there are any."""
        has_spectrum, pools = self._standing(molecules.species)["has_laboratory_spectrum"], {}
        for site in observations:
            is_sought = ~self.survey.is_detected(self.known, molecules.species, site)
            pool = next(rows for rows in (is_sought & has_spectrum, is_sought, ~is_sought) if rows.any())
            pools[site] = np.flatnonzero(pool)[:_TUNING_POOL]
        pooled, tuned = np.unique(np.concatenate(list(pools.values()))), {}
        for site, search in self._searches(molecules.take(pooled), observations).items():
            own = np.searchsorted(pooled, pools[site])
            likeliest = own[np.argsort(-search.chances()[own], kind="stable")[:_TUNED_FOR]]
            tuned[site] = replace(search, targets=search.targets.take(likeliest)).best_tunings()
        return tuned

    def _setting(self, site: int) -> Setting:
        match = self.survey.placement.matches[self.known.sites.source_of()[site]]
        return Setting(self.survey.placement.kind(site), self.survey.gas(site), self.known.source_sizes[site], match)

    def _note(self, site: int, proposal: Proposal, expected: dict[str, float], is_sparse: bool) -> str:
        """Say what was observed and assumed at a site, what limits it, and what it promises."""
        names, observation = self.known.sites.names, proposal.observation
        sentences = [
            f"{names[site]}:" if len(names) > 1 else "",
            observation.describe(),
            proposal.note,
            self.survey.describe(site),
            cautions(self._setting(site), observation) or shallower_than_table(self.survey, site, observation),
            "" if is_sparse else "The spectrum is crowded, so confusion limits the search, and lines are not stacked.",
            f"Expected detections: {expected['known']:.1f} known in space, "
            f"{expected['new']:.1f} new and in CDMS or JPL, "
            f"and {expected['unlisted']:.1f} that are in neither.",
        ]
        return " ".join(filter(None, sentences))

    def _standing(self, species: list[Species]) -> dict[str, Any]:
        """Return the columns that say how well known each species is."""
        record = record_of(self.atlas)
        seen_in = ["; ".join(sorted(record.seen_in(one))) for one in species]
        # A molecule that has been identified in space must have a known spectrum.
        has_spectrum = [
            bool(self.sources.has_own(one) or (not one.is_isotopologue and (places or record.tags(one))))
            for one, places in zip(species, seen_in, strict=True)
        ]
        return {
            "list": np.where(np.array(seen_in) != "", "known", np.where(has_spectrum, "new", "unlisted")),
            "known_in_space": [bool(places) for places in seen_in],
            "seen_in": seen_in,
            "has_laboratory_spectrum": has_spectrum,
        }
