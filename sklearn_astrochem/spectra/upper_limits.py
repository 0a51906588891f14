"""The column below which a molecule stays hidden in an observation."""

import os
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.names import naming_columns
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.properties.lookup import supplied_among
from sklearn_astrochem.spectra.lines import LineSources
from sklearn_astrochem.spectra.observation import Observation

# A computed line gives a limit only if it has at least this chance of lying in the band.
_SURELY_IN_BAND = 0.95
_COLUMNS = "log_column_density frequency transition e_upper line_origin line_reference partition_function".split()


def upper_limits(
    molecules: Any,
    observation: Observation,
    *,
    catalogs: str | os.PathLike[str] | None = None,
    supplied: Any = None,
    catalogue: pd.DataFrame | None = None,
    notation: str | None = None,
) -> pd.DataFrame:
    """Give the column at which each molecule's best line would have reached 3σ in an observation.

    The line is in LTE, with its optical depth, the background, the source's size and the dust in front of it, all as
    the observation has them. Its peak is compared with the noise in a channel as wide as the line. Other molecules'
    lines are not allowed for, so check that this one is free of them.

    Parameters
    ----------
    molecules : list, array, Series or DataFrame
        SMILES, SELFIES or RDKit molecules. Get those of labels from `resolve_labels`.
    observation : Observation
        Its ``threshold`` is the number of σ.
    catalogs, supplied, catalogue, notation : optional
        As for `plan_search`.

    Returns
    -------
    DataFrame
        In order: ``smiles``, ``label``, ``name``, ``limit`` and the ``log_column_density``, which is infinite if no
        line could be seen; the line's ``frequency`` (GHz), ``transition``, ``e_upper`` (K), ``line_origin`` and
        ``line_reference``; and the ``partition_function`` at ``t_rot`` (K), in that list's spin convention.
        `write_limits` saves it.

    Examples
    --------
    >>> survey = Observation(band=(31, 50), t_ex=9, line_width=0.6, rms=1e-4)
    >>> upper_limits(["[C-]#[S+]"], survey)[["label", "log_column_density", "frequency", "transition"]].round(1)
      label  log_column_density  frequency transition
    0    CS                 9.4       49.0     1 -> 0
    """
    if not isinstance(observation, Observation):
        raise ValueError(f"observation must be an Observation, not {type(observation).__name__}.")
    read, sources = (
        read_molecules(molecules, notation),
        LineSources.of(catalogs, supplied_among(molecules) if supplied is None else supplied, catalogue),
    )
    names = naming_columns(read.species, Catalogue.of(catalogue))
    limits = pd.DataFrame([_limit(one, observation, sources) for one in read.species], columns=_COLUMNS)
    table = pd.concat(
        [pd.DataFrame({"label": names["label"], "name": names["name"], "limit": "upper"}), limits], axis=1
    )
    table = table.iloc[read.codes].set_axis(read.values.index).assign(t_rot=observation.t_ex)
    table.insert(0, "smiles", read.row_smiles())
    table.attrs["notes"] = [observation.describe(), *sources.unused_files(read.species)]
    return table


def _limit(species: Species, observation: Observation, sources: LineSources) -> tuple[Any, ...]:
    lines = observation.lines_of(species, sources)
    depth = observation.summed(lines.frequency, observation.depths(lines, 1), lines.frequency) / 10
    is_sure = observation.chance_in_band(lines.frequency, lines.frequency_error) >= _SURELY_IN_BAND
    limits = np.where(is_sure, observation.detection_limits(lines.frequency, depth), np.inf)
    provenance = lines.origin, lines.reference, float(lines.partition_at(observation.t_ex))
    if not np.isfinite(limits).any():
        return np.inf, np.nan, "", np.nan, *provenance
    best = lines[[limits.argmin()]].frame().iloc[0]
    return limits.min(), best["frequency"], f"{best['upper']} -> {best['lower']}", best["e_upper"], *provenance
