"""From a table to the arrays that the kernel compares."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array
from sklearn_astrochem.features.embedding import embed_families
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.molecules.descriptors import compositions, fingerprints
from sklearn_astrochem.molecules.isotopes import placements, rare_isotopes
from sklearn_astrochem.regression.domain import Domain
from sklearn_astrochem.regression.process.prior import SLOPE_ERRORS, SLOPES, isotope_prior, trends
from sklearn_astrochem.table.checked import CheckedTable
from sklearn_astrochem.table.sightings import Sightings
from sklearn_astrochem.table.sites import UNKNOWN

# The least scatter assumed in log temperature, velocity and log line width.
_LEAST_SCATTER = np.array([0.15, 1.0, 0.1])


@dataclass(frozen=True)
class Inputs:
    """Features for some rows. Those of molecules are held once a species, and `molecule` points to them."""

    of_molecules: dict[str, Any]
    of_rows: dict[str, Any]

    def __len__(self) -> int:
        return len(self.of_rows["molecule"])

    def __getitem__(self, rows: Any) -> "Inputs":
        of_rows = {name: values[rows] for name, values in self.of_rows.items()}
        used, of_rows["molecule"] = np.unique(of_rows["molecule"], return_inverse=True)
        return Inputs({name: values[used] for name, values in self.of_molecules.items()}, of_rows)

    def per_row(self, name: str) -> Any:
        """Return a feature with one entry for each row."""
        return self.of_rows[name] if name in self.of_rows else self.of_molecules[name][self.of_rows["molecule"]]


class InputEncoder:
    """Learns identities and scales from the training table, so that no query row affects another."""

    def __init__(
        self, table: CheckedTable, inventory: Sightings, embedder: Any, isotope_ratios: Mapping[str, float]
    ) -> None:
        species, sites = inventory.species, inventory.sites
        self.sites, self.embedder, self.isotope_ratios = sites, embedder, dict(isotope_ratios)
        self.domain = Domain.of(list(inventory.detections()))
        self.species = [_name(one) for one in species]
        self.families = list(dict.fromkeys(_name(one.family) for one in species))
        self.isotopes = sorted({name for one in species for name in rare_isotopes(one)})
        self.trend_centre = trends([one.family for one in species]).mean(axis=0)
        if embedder is not None:
            vectors = np.unique(embed_families(embedder, species), axis=0)
            self.embedding_scale = float(np.sqrt(vectors.var(axis=0).sum())) or 1.0

        site, conditions = inventory.site, np.ma.masked_invalid(table.conditions())
        family = _positions((_name(one.family) for one in table.molecules.per_row()), self.families)
        self.families_at_sites = list(dict.fromkeys(zip(family.tolist(), site.tolist(), strict=True)))
        self.measured = conditions.count(axis=0) > 0
        overall = conditions.mean(axis=0).filled(0)
        means = [conditions[site == code].mean(axis=0).filled(overall) for code in range(len(sites.pairs))]
        self.site_conditions = np.array([*means, overall])
        self.scatter = np.maximum((conditions - self.site_conditions[site]).std(axis=0).filled(0), _LEAST_SCATTER)
        self.components = list(dict.fromkeys(filter(None, self._components(site, table.conditions()))))

    def inputs(self, table: CheckedTable) -> Inputs:
        """Describe a table's rows."""
        inputs = Inputs(self._of_molecules(table.molecules.species), self._of_rows(table))
        pairs = zip(inputs.per_row("family").tolist(), inputs.of_rows["site"].tolist(), strict=True)
        inputs.of_rows["family at site"] = _positions(pairs, self.families_at_sites)
        return inputs

    def _of_rows(self, table: CheckedTable) -> dict[str, Any]:
        site, source = self.sites.locate(table.frame, required=False)
        conditions = table.conditions()
        return {
            "molecule": table.molecules.codes,
            "site": site,
            "source": source,
            "conditions": ((conditions - self.site_conditions[site]) / self.scatter)[:, self.measured],
            "component": _positions(self._components(site, conditions), self.components),
            "excited": np.minimum(table.numbers("vibrational_state", 0), 1)[:, None],
        }

    def _of_molecules(self, species: Sequence[Species]) -> dict[str, Any]:
        families = [one.family for one in species]
        family = _positions(map(_name, families), self.families)
        trend = trends(families) - self.trend_centre
        isotopes, dilution, doubt = self._isotopes(species)
        of_molecules = {
            "species": _positions(map(_name, species), self.species),
            "family": family,
            "trends": trend * SLOPE_ERRORS,
            "composition": np.log1p(compositions(families)),
            "fingerprint": fingerprints(families),
            "isotopes": isotopes,
            "substituted": np.array([[one.is_isotopologue] for one in species], float),
            "deuterated": np.array([["[2H]" in one.skeleton] for one in species], float),
            "prior mean": trend @ SLOPES + dilution,
            "dilution": dilution,
            "doubt": doubt + np.array([self.domain.doubt(one) for one in species]) * (family == UNKNOWN),
        }
        if self.embedder is not None:
            of_molecules["embedding"] = embed_families(self.embedder, species) / self.embedding_scale
        return of_molecules

    def _isotopes(self, species: Sequence[Species]) -> tuple[Array, Array, Array]:
        """Return scaled counts of the inventory's isotopes, the dilution in dex, and the variance from others."""
        counts, (dilution, doubt) = np.zeros((len(species), len(self.isotopes))), np.zeros((2, len(species)))
        for row, one in enumerate(species):
            if not one.is_isotopologue:
                continue
            dilution[row] = math.log10(placements(one))
            for name, count in rare_isotopes(one).items():
                share, error = isotope_prior(name, self.isotope_ratios)
                dilution[row] += count * share
                if name in self.isotopes:
                    counts[row, self.isotopes.index(name)] = count * error
                else:
                    doubt[row] += (count * error) ** 2
        return counts, dilution, doubt

    def _components(self, site: NDArray[np.intp], conditions: Array) -> list[tuple[float, ...] | None]:
        """Name each row's velocity component: rows of one site with exactly the same conditions share one."""
        keys = np.column_stack([site, conditions[:, self.measured].round(6)])
        known = np.isfinite(keys).all(axis=1) & self.measured.any()
        return [tuple(key.tolist()) if is_known else None for key, is_known in zip(keys, known, strict=True)]


def _name(species: Species) -> str:
    return f"{species.skeleton} {species.charge}"


def _positions(keys: Iterable[Hashable], known: Sequence[Hashable]) -> NDArray[np.intp]:
    position = {key: i for i, key in enumerate(known)}
    return np.array([position.get(key, UNKNOWN) for key in keys], np.intp)
