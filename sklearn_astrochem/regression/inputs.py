"""From a table to the arrays that the prior mean and the kernel read."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sklearn_astrochem._tables import Array
from sklearn_astrochem.atlas.chemistry import SLOPE_ERRORS, SLOPES
from sklearn_astrochem.atlas.context import Context
from sklearn_astrochem.atlas.dilution import Dilution
from sklearn_astrochem.atlas.templates import key_of
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.isotopes import rare_isotopes
from sklearn_astrochem.regression.domain import Domain
from sklearn_astrochem.table.checked import CheckedTable
from sklearn_astrochem.table.sightings import Sightings
from sklearn_astrochem.table.sites import UNKNOWN

Positions = NDArray[np.intp]

# The least scatter assumed in log temperature, velocity and log line width.
_LEAST_SCATTER = np.array([0.15, 1.0, 0.1])


@dataclass(frozen=True, eq=False)
class _Arrays:
    def __getitem__(self, chosen: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class MoleculeInputs(_Arrays):
    """What is held once for each species. An identity is a position among those of the training table, or UNKNOWN."""

    species: Positions
    family: Positions
    trends: Array  # centred, and scaled by how far their slopes may differ
    composition: Array
    fingerprint: sparse.csr_array
    embedding: Array
    isotopes: Array  # counts of the table's rare isotopes, scaled by the errors of their ratios
    is_substituted: Array
    is_deuterated: Array
    trend_mean: Array
    dilution: Array


@dataclass(frozen=True, eq=False)
class RowInputs(_Arrays):
    """What is held for each row."""

    molecule: Positions
    site: Positions
    source: Positions
    family_at_site: Positions
    component: Positions
    conditions: Array
    is_excited: Array
    atlas_mean: Array  # what the source's blend of templates adds to the trends
    templates: Array  # that blend, and each kind's departure from it
    outside_atlas: Array  # from 0 if the templates know the molecule well, to 1
    doubt: Array  # the variance from lying outside the source's domain
    isotope_doubt: Array  # that from isotopes which the table lacks


@dataclass(frozen=True, eq=False)
class Inputs:
    """Some rows, and the molecules that they point to."""

    molecules: MoleculeInputs
    rows: RowInputs

    def __len__(self) -> int:
        return len(self.rows.molecule)

    def __getitem__(self, chosen: Any) -> "Inputs":
        rows = self.rows[chosen]
        used, molecule = np.unique(rows.molecule, return_inverse=True)
        return Inputs(self.molecules[used], replace(rows, molecule=molecule))

    @property
    def dilution(self) -> Array:
        """How far each row lies below its main isotopologue, in dex."""
        return self.molecules.dilution[self.rows.molecule]

    @property
    def prior_mean(self) -> Array:
        """Each row's expected value, but for the level of its source."""
        return self.molecules.trend_mean[self.rows.molecule] + self.rows.atlas_mean + self.dilution


class InputEncoder:
    """Learns identities and scales from the training table, so that no query row affects another."""

    def __init__(
        self,
        table: CheckedTable,
        sightings: Sightings,
        context: Context,
        embedder: Any,
        isotope_ratios: Mapping[str, float],
    ) -> None:
        species, sites = sightings.species, sightings.sites
        self.sites, self.context, self.embedder, self.isotope_ratios = sites, context, embedder, dict(isotope_ratios)
        self.domains = Domain.by_source(sightings)
        self.species = [key_of(one) for one in species]
        self.families = list(dict.fromkeys(key_of(one.family) for one in species))
        self.isotopes = sorted({name for one in species for name in rare_isotopes(one)})
        chemistry, blend, _, _ = context.describe([one.family for one in species])
        self.trend_centre, self.atlas_centre = chemistry.trends.mean(axis=0), blend.mean(axis=0)
        if embedder is not None:
            vectors = np.unique(embedder.vectors(species), axis=0)
            self.embedding_scale = float(np.sqrt(vectors.var(axis=0).sum())) or 1.0

        site, conditions = sightings.site, np.ma.masked_invalid(table.conditions())
        family = _positions((key_of(one.family) for one in table.molecules.per_row()), self.families)
        self.families_at_sites = list(dict.fromkeys(zip(family.tolist(), site.tolist(), strict=True)))
        self.measured = conditions.count(axis=0) > 0
        overall = conditions.mean(axis=0).filled(0)
        means = [conditions[site == code].mean(axis=0).filled(overall) for code in range(len(sites.pairs))]
        self.site_conditions = np.array([*means, overall])
        self.scatter = np.maximum((conditions - self.site_conditions[site]).std(axis=0).filled(0), _LEAST_SCATTER)
        self.components = list(dict.fromkeys(filter(None, self._components(site, table.conditions()))))

    def inputs(self, table: CheckedTable, *, among_themselves: bool = False) -> Inputs:
        """Describe a table's rows. To be compared `among_themselves`, new molecules get identities of their own."""
        species, codes = table.molecules.species, table.molecules.codes
        families, dilution = [one.family for one in species], Dilution.of(species, self.isotope_ratios)
        chemistry, blend, departures, coverage = self.context.describe(families)
        trends, isotopes = chemistry.trends - self.trend_centre, np.zeros((len(species), len(self.isotopes)))
        for row in np.flatnonzero(dilution.dex):
            isotopes[row] = [dilution.errors[row].get(name, 0) for name in self.isotopes]
        molecules = MoleculeInputs(
            species=_positions(map(key_of, species), self.species, among_themselves),
            family=_positions(map(key_of, families), self.families, among_themselves),
            trends=trends * SLOPE_ERRORS,
            composition=chemistry.composition,
            fingerprint=chemistry.fingerprint,
            embedding=self._embedding(species),
            isotopes=isotopes,
            is_substituted=np.array([[one.is_isotopologue] for one in species], float),
            is_deuterated=np.array([["[2H]" in one.skeleton] for one in species], float),
            trend_mean=trends @ SLOPES,
            dilution=dilution.dex,
        )
        site, source = self.sites.locate(table.frame, required=False)
        conditions, family = table.conditions(), molecules.family[codes]
        atlas_mean, outside = (blend - self.atlas_centre)[codes, source], 1 - coverage[codes, source]
        strangeness = np.zeros((len(species), len(self.domains)))
        for code in np.unique(source):
            strangeness[:, code] = [self.domains[code].doubt(one) for one in species]
        is_in_table = (family != UNKNOWN) & (family < len(self.families))
        family_at_site = np.full(len(codes), UNKNOWN)
        known = np.flatnonzero(family != UNKNOWN)
        family_at_site[known] = _positions(
            zip(family[known].tolist(), site[known].tolist(), strict=True), self.families_at_sites, among_themselves
        )
        rows = RowInputs(
            molecule=codes,
            site=site,
            source=source,
            family_at_site=family_at_site,
            component=_positions(self._components(site, conditions), self.components),
            conditions=((conditions - self.site_conditions[site]) / self.scatter)[:, self.measured],
            is_excited=np.minimum(table.numbers("vibrational_state", 0), 1)[:, None],
            atlas_mean=atlas_mean,
            templates=np.column_stack([atlas_mean, departures[codes]]),
            outside_atlas=np.sqrt(outside)[:, None],
            doubt=strangeness[codes, source] * outside * ~is_in_table,
            isotope_doubt=(dilution.variances() - (isotopes**2).sum(axis=1))[codes].clip(0),
        )
        return Inputs(molecules, rows)

    def _embedding(self, species: Sequence[Species]) -> Array:
        if self.embedder is None:
            return np.zeros((len(species), 0))
        return self.embedder.vectors(species) / self.embedding_scale

    def _components(self, site: Positions, conditions: Array) -> list[tuple[float, ...] | None]:
        """Name each row's velocity component: rows of one site with exactly the same conditions share one."""
        keys = np.column_stack([site, conditions[:, self.measured].round(6)])
        known = np.isfinite(keys).all(axis=1) & self.measured.any()
        return [tuple(keys[row].tolist()) if is_known else None for row, is_known in enumerate(known.tolist())]


def _positions(keys: Iterable[Hashable], known: Sequence[Hashable], add_new: bool = False) -> Positions:
    position = {key: i for i, key in enumerate(known)}
    if add_new:
        return np.array([position.setdefault(key, len(position)) for key in keys], np.intp)
    return np.array([position.get(key, UNKNOWN) for key in keys], np.intp)
