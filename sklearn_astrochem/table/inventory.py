"""What a fitted model remembers of its table: the column density or limit of each species at each site."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array, refuse_rows
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.table.checked import CheckedTable, text_column
from sklearn_astrochem.table.columns import CONDITIONS, ERROR, averaging_scales
from sklearn_astrochem.table.limits import DETECTION, UPPER
from sklearn_astrochem.table.sites import Sites, place_key
from sklearn_astrochem.table.target import sides_of, without_sides

PER_COMPONENT = "Some species have several rows in one place, so each column is per component, and not their sum."


@dataclass(frozen=True, eq=False, repr=False)
class Inventory:
    """The distinct species and the sites, and for each row its position among those and what was measured.

    `values` are the log10 column densities, or NaN if the estimator was given none.
    """

    species: list[Species]
    sites: Sites
    codes: NDArray[np.intp]
    site: NDArray[np.intp]
    labels: list[str]
    smiles: list[str]
    values: Array
    sides: NDArray[np.int_]
    is_excited: NDArray[np.bool_]
    t_rot: Array
    v_lsr: Array
    line_width: Array
    errors: Array
    references: list[str]
    # For each site; empty or NaN where the table does not say.
    kinds: list[str]
    source_sizes: Array

    @classmethod
    def of(cls, table: CheckedTable, y: Any = None) -> Inventory:
        """Summarise a table in plain lists and arrays, which skops can store."""
        sites, molecules = Sites.of(table.frame), table.molecules
        has_values = y is not None and np.size(y) == len(table)
        cells = np.ravel(y) if has_values else np.full(len(table), np.nan)
        site = sites.locate(table.frame)[0]
        return cls(
            species=molecules.species,
            sites=sites,
            codes=molecules.codes,
            site=site,
            labels=table.labels().tolist(),
            smiles=molecules.row_smiles(),
            values=np.array(pd.to_numeric(without_sides(cells), errors="coerce"), float),
            sides=sides_of(cells),
            is_excited=table.numbers("vibrational_state", 0) > 0,
            t_rot=table.numbers("t_rot"),
            v_lsr=table.numbers("v_lsr"),
            line_width=table.numbers("line_width"),
            errors=table.numbers(ERROR, 0),
            references=text_column(table.frame, "reference").tolist(),
            kinds=_kinds(text_column(table.frame, "kind"), site, sites),
            source_sizes=pd.Series(table.numbers("source_size")).groupby(site).median().to_numpy(),
        )

    def with_limits(self, species: list[Species], site: int, values: Array, errors: Array) -> Inventory:
        """Return the table with upper limits added at one site."""
        position, count = {one: at for at, one in enumerate(self.species)}, len(species)
        added = {
            "codes": np.array([position.setdefault(one, len(position)) for one in species], np.intp),
            "site": np.full(count, site),
            "values": values,
            "errors": errors,
            "sides": np.full(count, UPPER),
            "is_excited": np.zeros(count, bool),
            **dict.fromkeys(CONDITIONS, np.full(count, np.nan)),
        }
        columns: dict[str, Any] = {name: np.concatenate([getattr(self, name), new]) for name, new in added.items()}
        return replace(self, species=list(position), **columns)

    @property
    def detected(self) -> NDArray[np.bool_]:
        """Whether each row saw its molecule, as a lower limit does too."""
        return self.sides != UPPER

    @property
    def is_measured(self) -> NDArray[np.bool_]:
        """Whether each row is a value for the ground state."""
        return (self.sides == DETECTION) & ~self.is_excited

    @property
    def has_components(self) -> bool:
        """Whether a species is measured more than once at a site, as in several velocity components."""
        return bool(pd.DataFrame({"code": self.codes, "site": self.site})[self.is_measured].duplicated().any())

    @property
    def source(self) -> NDArray[np.intp]:
        """Each row's position among the sources."""
        return self.sites.source_of()[self.site]

    def conditions(self) -> Array:
        """Return log temperature, velocity and log line width."""
        return averaging_scales(lambda name: getattr(self, name))

    def species_of(self, rows: Any) -> list[Species]:
        """Return the species of some rows."""
        return [self.species[code] for code in self.codes[rows]]

    def detections(self, site: Any = None) -> dict[Species, int]:
        """Return the species detected at a site, or anywhere, with a row of each."""
        rows = np.flatnonzero(self.detected if site is None else self.detected & (self.site == site))
        return {self.species[self.codes[row]]: row for row in rows[::-1].tolist()}

    def measured_at(self, site: int) -> dict[Species, float]:
        """Return the largest value of each species that is measured at a site."""
        rows = np.flatnonzero(self.is_measured & (self.site == site) & np.isfinite(self.values))
        rows = rows[np.argsort(self.values[rows])]
        return dict(zip(self.species_of(rows), self.values[rows].tolist(), strict=True))

    def richest_site(self, source: int) -> int:
        """Return the site at which a source has most rows that are measured."""
        rows = self.source == source
        return int(np.bincount(self.site[rows], 1e-6 + self.is_measured[rows]).argmax())

    def lacks(self, families: Sequence[Species], source: int) -> NDArray[np.bool_]:
        """Say which families a source has not shown, in any isotopologue."""
        listed = {self.species[code].flat for code in np.unique(self.codes[self.detected & (self.source == source)])}
        return np.array([one.flat not in listed for one in families], bool)

    def frame(self) -> pd.DataFrame:
        """Return each row's label, structure and place."""
        places = self.sites.frame().iloc[self.site].reset_index(drop=True)
        return pd.concat([pd.DataFrame({"species": self.labels, "smiles": self.smiles}), places], axis=1)


def _kinds(names: NDArray[np.object_], site: NDArray[np.intp], sites: Sites) -> list[str]:
    """Return the kind that each site is given, or else that which its source is."""
    given, source_of = pd.Series(names).replace("", None), sites.source_of()
    first = given.groupby(site).first()
    differs = [bool(name) and place_key(name) != place_key(first[own]) for name, own in zip(names, site, strict=True)]
    refuse_rows(np.array(differs, bool), names, "Each environment is of one kind.", "differs from an earlier row's")
    return first.where(first.notna(), first.groupby(source_of).transform("first")).fillna("").tolist()
