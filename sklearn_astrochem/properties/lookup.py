"""Each molecule's properties, from the best origin that has them."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem._memory import Memory
from sklearn_astrochem._tables import as_pandas, refuse_rows, row_error
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.names import naming_columns
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.properties.cache import calculate_all, method_for
from sklearn_astrochem.properties.calculation import DFT, Calculation
from sklearn_astrochem.properties.correction import log_correction
from sklearn_astrochem.properties.estimate import estimate
from sklearn_astrochem.properties.geometry import double_spin, record_from_calculation
from sklearn_astrochem.properties.record import CONSTANTS, DIPOLES, MEASURED, RECORD, SUPPLIED, total_dipole

CALCULATIONS_PATH = Path(__file__).with_name("calculations.jsonl")
CENSUS_PATH = Path(__file__).with_name("census_values.csv")
VALUES = (*DIPOLES, "dipole", *CONSTANTS, "energy", "isomer_gap")
ERRORS = ("dipole_error", "constants_error", "energy_error")
ORIGINS = ("dipole_origin", "constants_origin")

# Where no isomer is calculated, the gap to the estimated best one counts only beyond its typical error, in kJ/mol.
_GAP_MARGIN = 30

# The census rounds constants to 1 MHz and dipoles to 0.1 D. Some of its dipoles are themselves calculated.
_CONSTANT_ROUNDING, _DIPOLE_ROUNDING, _DIPOLE_SHARE = 0.3, 0.03, 0.03
# The error, as a share, of constants that are scaled from measured ones, as for an isotopologue.
_SCALED_ERROR = 1e-3

_records = Memory[Species, bytes]()


def molecular_properties(
    molecules: Any,
    *,
    supplied: Any = None,
    compute: bool = False,
    cache: str | os.PathLike[str] | None = None,
    notation: str | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Give each molecule's dipole, rotational constants and stability, with their errors and origin.

    Parameters
    ----------
    molecules : list, array, Series or DataFrame
        SMILES, SELFIES or RDKit molecules.
    supplied : DataFrame, optional
        Your own values, which come first: a ``smiles`` column and any of ``mu_a``, ``mu_b``, ``mu_c``,
        ``A``, ``B``, ``C`` and ``isomer_gap``. A row that gives one component makes the others zero,
        and one with ``B`` alone is linear.
    compute : bool, default=False
        Whether to calculate what is not shipped, in place of the learned estimate. It needs the ``quantum`` extra.
    cache : str or path, optional
        The folder that keeps those calculations; by default in the user's cache.
    notation : {"smiles", "selfies"}, optional
        Needed only for bare SELFIES.
    n_jobs : int, optional
        Workers for the calculations.

    Returns
    -------
    DataFrame
        ``smiles``, ``label`` and ``name``; ``mu_a``, ``mu_b``, ``mu_c`` and their total ``dipole`` (D); ``A``, ``B``
        and ``C`` (MHz; A is infinite for a linear molecule); the ``energy`` from free atoms and the ``isomer_gap``
        from the most stable isomer (kJ/mol); the 1σ ``dipole_error`` (D), ``constants_error`` (a share) and
        ``energy_error``; the spin ``multiplicity``; the ``dipole_origin`` and ``constants_origin``, each
        "supplied", "measured", a method or "learned"; and the better of those two, as the ``origin``.

    Examples
    --------
    >>> molecular_properties(["C#CC#N", "O=C=O"])[["label", "dipole", "origin"]].round({"dipole": 0})
      label  dipole           origin
    0  HC3N     4.0         measured
    1   CO2     0.0  B3LYP/def2-SVPD
    """
    read = read_molecules(molecules, notation)
    calculated = calculate_missing(read.species, cache, n_jobs) if compute else {}
    records = records_for(read.species, read_supplied(supplied), calculated)[read.codes]
    names = {name: values[read.codes] for name, values in naming_columns(read.species).items() if name != "formula"}
    columns = {name: column_of(records, name) for name in (*VALUES, *ERRORS, "multiplicity", "origin", *ORIGINS)}
    return pd.DataFrame({"smiles": read.row_smiles(), **names, **columns}, read.values.index)


def column_of(records: np.ndarray, name: str) -> np.ndarray:
    """Return a field of the records, their total dipole, or the better of their two origins."""
    if name == "origin":
        has = {
            origin: (records[ORIGINS[0]] == origin) | (records[ORIGINS[1]] == origin) for origin in (SUPPLIED, MEASURED)
        }
        return np.select(list(has.values()), list(has), records["constants_origin"])
    return total_dipole(records) if name == "dipole" else records[name]


def records_for(
    species: Sequence[Species],
    supplied: Mapping[Species, Mapping[str, float]] | None = None,
    calculated: Mapping[Species, Calculation] | None = None,
) -> np.ndarray:
    """Return a record for each species: as supplied, or else measured, calculated or estimated."""
    packed = _records.recall(species, lambda new: (one.tobytes() for one in _best_records(new, shipped_calculations())))
    records = np.frombuffer(bytearray().join(packed), RECORD)
    if calculated:
        rows = [row for row, one in enumerate(species) if one.family in calculated]
        records[rows] = _best_records([species[row] for row in rows], calculated)
    for row, one in enumerate(species):
        if supplied and one in supplied:
            _overrule(records[row], supplied[one])
    return records


def _best_records(species: Sequence[Species], calculations: Mapping[Species, Calculation]) -> np.ndarray:
    records, lowest = estimate(species), _lowest_energies()
    floors = records["energy"] - records["isomer_gap"] + _GAP_MARGIN + records["energy_error"]
    for row, one in enumerate(species):
        if calculation := calculations.get(one.family) or _any_form(one, calculations):
            learned = records[row].copy()
            records[row] = corrected_record(calculation, one)
            if measured := _census().get(one.family):
                _take_measured(records[row], measured, corrected_record(calculation, one.family))
            if calculation.method != DFT:  # GFN2's energies are worse than the estimate's.
                records["energy"][row], records["energy_error"][row] = learned["energy"], learned["energy_error"]
        floors[row] = lowest.get(one.family.formula, floors[row])
        if records["multiplicity"][row] > 1:
            records["has_nuclear_spin"][row] = any(double_spin(*nucleus) for nucleus in one.atoms)
    records["isomer_gap"] = np.maximum(0, records["energy"] - floors)
    return records


def corrected_record(calculation: Calculation, species: Species, slopes: Mapping[str, float] | None = None) -> Any:
    """Return a calculation's record, with the empirical correction of its constants."""
    record, factor = record_from_calculation(calculation, species), np.exp(log_correction(species, slopes))
    for name in CONSTANTS:
        record[name] *= factor
    return record


def _take_measured(record: Any, measured: Mapping[str, float], parent: Any) -> None:
    """Move a calculated record as its main isotopologue's has to be moved to match the measured values."""
    if "B" in measured:
        mean_b = (measured["B"] + measured.get("C", measured["B"])) / 2
        scale = 2 * mean_b / (parent["B"] + parent["C"])
        for name in CONSTANTS:
            isotope_shift = record[name] / parent[name] if np.isfinite(parent[name]) else 1
            # With B alone, the census gives the mean of B and C.
            is_listed = name in measured and "C" in measured
            record[name] = measured[name] * isotope_shift if is_listed else record[name] * scale
        is_exact = record[["B", "C"]].tolist() == (measured["B"], measured.get("C", measured["B"]))
        record["constants_error"] = max(_CONSTANT_ROUNDING / mean_b, 0 if is_exact else _SCALED_ERROR)
        record["A"], record["B"], record["C"] = sorted(record[list(CONSTANTS)].tolist(), reverse=True)
        record["constants_origin"] = MEASURED
    if listed := [name for name in DIPOLES if name in measured]:
        for name in listed:
            record[name] = abs(record[name] + measured[name] - parent[name])
        record["dipole_error"] = np.hypot(_DIPOLE_ROUNDING, _DIPOLE_SHARE * total_dipole(record))
        record["dipole_origin"] = MEASURED


@cache
def _census() -> dict[Species, dict[str, float]]:
    table = pd.read_csv(CENSUS_PATH)
    rows = table.drop(columns="smiles").to_dict("records")
    values = [{name: value for name, value in row.items() if not np.isnan(value)} for row in rows]
    return dict(zip(read_molecules(table).per_row(), values, strict=True))


def _any_form(species: Species, calculations: Mapping[Species, Calculation]) -> Calculation | None:
    """Return the calculation without stereochemistry for a mirror image, which has the same spectrum."""
    is_enantiomer = species.parent_skeleton.count("@H") + species.parent_skeleton.count("@]") == 1
    return calculations.get(species.flat) if is_enantiomer and "=" not in species.parent_skeleton else None


@cache
def shipped_calculations() -> dict[Species, Calculation]:
    """Return the calculations that come with the package."""
    found = [Calculation(*json.loads(line)) for line in CALCULATIONS_PATH.read_bytes().splitlines()]
    return dict(zip(read_molecules([one.smiles for one in found]).per_row(), found, strict=True))


@cache
def _lowest_energies() -> dict[str, float]:
    by_energy = sorted(shipped_calculations().items(), key=lambda item: -item[1].energy)
    return {species.formula: one.energy for species, one in by_energy if one.method == DFT}


def calculate_missing(
    species: Sequence[Species], cache: str | os.PathLike[str] | None, n_jobs: int | None
) -> dict[Species, Calculation]:
    """Calculate the families that are not shipped, or name those that fail."""
    families = [one for one in dict.fromkeys(one.family for one in species) if one not in shipped_calculations()]
    jobs = [(Catalogue.of().smiles_of(one), method_for(one)) for one in families]
    outcomes = dict(zip(families, calculate_all(jobs, cache=cache, n_jobs=n_jobs, progress=True), strict=True))
    failed = [
        (row, Catalogue.of().smiles_of(one), str(outcomes[one.family]))
        for row, one in enumerate(species)
        if isinstance(outcomes.get(one.family), str)
    ]
    if failed:
        raise row_error("Cannot calculate every molecule (rows count the distinct ones from 0).", failed)
    return {family: one for family, one in outcomes.items() if isinstance(one, Calculation)}


def supplied_among(molecules: Any) -> pd.DataFrame | None:
    """Return the constants and dipoles in a table of molecules, unless it has none, or is a table of our own."""
    table = as_pandas(molecules)
    names = [name for name in (*DIPOLES, *CONSTANTS) if name in getattr(table, "columns", ())]
    if not names or "origin" in table:
        return None
    return table.filter(["smiles", "selfies", *names]).dropna(subset=names, how="all")


def read_supplied(table: Any) -> dict[Species, dict[str, float]]:
    """Check the user's own values, and return them by species."""
    if table is None:
        return {}
    table = pd.DataFrame(as_pandas(table))
    names = [name for name in (*DIPOLES, *CONSTANTS, "isomer_gap") if name in table]
    ignored = {"smiles", "selfies", "species", "label", "name", "multiplicity", "origin", "energy", *ERRORS, *ORIGINS}
    # A total dipole alone would be lost, since it does not say along which axis it lies.
    unknown = set(table) - {*names, *ignored, *(["dipole"] if set(names) & set(DIPOLES) else [])}
    if unknown or not names:
        raise ValueError(
            f"supplied takes smiles and any of {[*DIPOLES, *CONSTANTS, 'isomer_gap']}, not {sorted(unknown)}."
        )
    species = read_molecules(table).per_row()
    values = table.reindex(columns=[*DIPOLES, *CONSTANTS, "isomer_gap"]).astype(float)
    a, b, c = (values[name] for name in CONSTANTS)
    summary, rows = "Cannot use the supplied values.", table.filter(["smiles", "selfies"]).iloc[:, 0]
    refuse_rows(pd.Series(species).duplicated(), rows, summary, "is given twice")
    refuse_rows(
        np.isinf(values[list(DIPOLES)]).any(axis=1) | (values["isomer_gap"] < 0),
        rows,
        summary,
        "has an impossible value",
    )
    is_complete = b.notna() & (a.notna() | c.isna() | (c == b)) & (c.notna() | a.isna() | np.isinf(a))
    is_ordered = (a.fillna(np.inf) >= b) & (b >= c.fillna(b)) & (c.fillna(b) >= 1)
    is_ordered &= ~np.isinf(a) | (c.fillna(b) == b)  # A linear molecule has B = C.
    has_constants = values[list(CONSTANTS)].notna().any(axis=1)
    refuse_rows(has_constants & ~(is_complete & is_ordered), rows, summary, "needs B alone, or A ≥ B ≥ C, in MHz")
    return {one: row.dropna().to_dict() for one, (_, row) in zip(species, values.iterrows(), strict=True)}


def _overrule(record: np.void, values: Mapping[str, float]) -> None:
    if values.keys() & set(DIPOLES):
        for name in DIPOLES:
            record[name] = abs(values.get(name, 0))
        record["dipole_error"], record["dipole_origin"] = 0, SUPPLIED
    if "B" in values:
        record["A"], record["B"], record["C"] = values.get("A", np.inf), values["B"], values.get("C", values["B"])
        record["constants_error"], record["constants_origin"] = 0, SUPPLIED
    if "isomer_gap" in values:
        record["isomer_gap"], record["energy_error"] = values["isomer_gap"], 0
