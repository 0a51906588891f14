"""Extract the shipped laboratory lines from the copy of Splatalogue in NRAO's casadata.

Its rows come from CDMS, JPL, SLAIM and TopModel, which count nuclear spins in different ways, and it gives no
partition functions. So each species takes one from the catalogues' directories, and its lines are brought to that.
"""

import html
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd
from rdkit import Chem

from sklearn_astrochem._tables import Array
from sklearn_astrochem.catalogue import resolve_labels
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.properties.lookup import records_for
from sklearn_astrochem.properties.record import DIPOLES, MEASURED, total_dipole
from sklearn_astrochem.spectra.linelist import EINSTEIN, GHZ, TEMPERATURES, LineList, interpolate_partition
from sklearn_astrochem.spectra.partition import catalogue_partition, level_sum, nearest_factor, strength_from_intensity
from sklearn_astrochem.spectra.rigid import rigid_partition
from sklearn_astrochem.spectra.rotor import PERIOD
from sklearn_astrochem.spectra.tags import ground_state_tags

HIGHEST_FREQUENCY = 500  # GHz
_SLAIM = 14
_LISTS = {10: "CDMS", 12: "JPL", _SLAIM: "SLAIM", 18: "TopModel"}
_QUERY = f"""
    SELECT s_name_noparens AS label, ll_id, orderedfreq / 1000.0 AS frequency, intintensity AS intensity,
        sijmu2 AS strength, lower_state_energy_K AS e_lower, upper_state_degeneracy AS g_upper, resolved_QNs AS numbers
    FROM main JOIN species USING (species_id) WHERE ll_id IN {tuple(_LISTS)} AND orderedfreq > 0
"""
# Labels that have lost their brackets, or name two structures.
_RESPELLED = {"CH32CO v=0": "(CH3)2CO", "NaCN/NcNC": "NaCN"}
# This label reads as the other isotopologue, but its lines are those of the symmetric one.
_STRUCTURES = {"c-HCC13CH": "[13C]1C=C1"}
_TERM = re.compile(r" (?:2P\d/2|3Sigma)")
# Minor conformers, with their energies counted from their own lowest level, and a list with large gaps.
_LEFT_OUT = ("a-H2CCHOH", "gGa-CH2OH2", "Na13CN/NaN13C")
# Species without line strengths, and the isotopologue that lends them.
_LENDERS = {"CCS": "CC34S"}
# Spins and tunnelling give the levels of these groups weights that differ from list to list.
_HAS_SUBSTATES = Chem.MolFromSmarts("[H3,H2]")
_NUCLEI_WITH_THREES = [("N", 0), ("H", 2), ("Al", 0), ("O", 17), ("Li", 6)]
# The fewest lines that make a list usable: for a linear molecule or a hydride, and for any other molecule.
_LEAST_LINES, _LEAST_LINES_OF_A_TOP = 4, 100
# In K: at this temperature every list holds all the lines that count.
_COLD = 9.375
# Within the first factor, a list's sum of line strengths agrees with its dipole. Beyond the second, it is in other
# units.
_AGREES, _OTHER_UNITS = 1.25, 2.5
# The share of the squared dipole that has to lie along the a axis, for its lines alone to be summed.
_ENOUGH_ALONG_A = 0.15
# Two versions of one line agree to this share of its frequency.
_SAME_LINE = 2e-5
# Within this share of 1 D, a dipole is the placeholder that catalogues use for an unknown one.
_PLACEHOLDER = 0.15


def extract(database: str | os.PathLike[str]) -> Iterator[tuple[str, LineList | str]]:
    """Yield each ground state's SMILES with its lines, or with the reason why it has none."""
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as connection:
        rows = pd.read_sql(_QUERY, connection)
    for name in ("intensity", "strength", "e_lower", "g_upper"):
        rows[name] = pd.to_numeric(rows[name], errors="coerce")
    labels = pd.Series(rows["label"].unique()).loc[lambda labels: ~labels.isin(_LEFT_OUT)]
    found = resolve_labels(labels.replace(_RESPELLED).str.replace(_TERM, "", regex=True), errors="nan").set_axis(labels)
    found["smiles"] = found.index.to_series().map(_STRUCTURES).fillna(found["smiles"])
    found = found[found["smiles"].notna() & (found["vibrational_state"] == 0)]
    found["species"] = pd.Series(read_molecules(found).per_row(), found.index, object)
    by_label = {label: _with_levels(own) for label, own in rows[rows["label"].isin(found.index)].groupby("label")}
    for borrower, lender in _LENDERS.items():
        by_label[borrower] = _with_borrowed_strengths(by_label[borrower], by_label[lender])
    for species, group in found.groupby("species", sort=False):
        lines = pd.concat([by_label[label] for label in group.index], ignore_index=True)
        if species.atoms.total() > 1:
            yield group["smiles"].iloc[0], _as_line_list(lines, species)


def _with_levels(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the levels, drop rows that are there twice, and mend energies that are missing or in other units."""
    levels = pd.DataFrame(map(_levels, rows["numbers"]), rows.index, ["upper", "lower", "rotational", "is_component"])
    rows = pd.concat([rows, levels], axis=1)
    gaps = rows.sort_values("frequency").groupby(["upper", "lower"])["frequency"].diff() / rows["frequency"]
    # SLAIM gives some A and E lines the same quantum numbers.
    rows = rows[~(gaps.reindex(rows.index) <= np.where(rows["ll_id"] == _SLAIM, 0, _SAME_LINE))].copy()
    rows["g_upper"] = rows["g_upper"].where(rows["g_upper"] > 0, 2 * _first_number(rows["upper"]) + 1)
    if rows["e_lower"].isna().all():  # Only linear molecules lack them.
        rows["e_lower"] = GHZ * rows["frequency"] * _first_number(rows["lower"]) / 2
    steps = rows["upper"].map(rows.groupby("lower")["e_lower"].median()) - rows["e_lower"]
    scales = (GHZ * rows["frequency"] / steps)[rows["frequency"] > 20]
    if scales.count() and abs(scales.median() - 1) > 0.005:
        rows["e_lower"] *= scales.median()
    return rows.assign(is_slaim=rows["ll_id"] == _SLAIM)


def _first_number(levels: pd.Series) -> pd.Series:
    return levels.str.extract(r"(\d+)")[0].astype(float)


def _levels(numbers: str) -> tuple[str, str, str, bool]:
    """Split a text such as ``J= 1- 0, F= 2- 1`` or ``2( 0, 2)- 1( 0, 1) EA``.

    Returns the upper and the lower level, the transition without hyperfine structure, and whether it has any.
    """
    text = re.sub(r"<[^>]*>", "", re.sub(r"<sup>\s*-\s*</sup>", "~", html.unescape(numbers)))
    text = re.sub(r"\([^)]*\)", lambda group: " " + re.sub("[(),]", " ", group[0]).replace("-", "~"), text)
    parts: list[Any] = []
    for part in text.split(","):
        name, _, values = part.rpartition("=") if re.match(r"\s*[^\d\s]\S*\s*=", part) else ("", "", part)
        first, dash, second = re.sub(r"^\s*-", "~", values).partition("-")
        upper, lower = first.split(), (second if dash else first).split()
        # A symmetry label is written only once, at the end.
        parts.append((name.strip().startswith("F"), upper + lower[len(upper) :], lower))
    upper_level, lower_level = (" ".join(word for part in parts for word in part[side]) for side in (1, 2))
    rotational = str([part[1:] for part in parts if not part[0]])
    plain = str.maketrans({"~": "-"})
    return upper_level.translate(plain), lower_level.translate(plain), rotational, any(part[0] for part in parts)


def _with_borrowed_strengths(rows: pd.DataFrame, lender: pd.DataFrame) -> pd.DataFrame:
    """Give each line the strength of the lender's line between the same J, nearest in frequency and energy."""
    own, other = (
        one.assign(j=one["upper"].str.split().str[-1] + one["lower"].str.split().str[-1]) for one in (rows, lender)
    )
    pairs = own.drop(columns=["strength", "g_upper"]).reset_index().merge(other, on="j", suffixes=("", "_lent"))
    miss = (
        np.log(pairs["frequency"] / pairs["frequency_lent"]).abs()
        + np.log((pairs["e_lower"] + 1) / (pairs["e_lower_lent"] + 1)).abs()
    )
    nearest = pairs[miss < 0.15].loc[lambda close: miss[close.index].groupby(close["index"]).idxmin()]
    return nearest[rows.columns].assign(intensity=np.nan, is_slaim=False)


def _as_line_list(lines: pd.DataFrame, species: Species) -> LineList | str:
    record = records_for([species])[0]
    lines = lines[(lines["strength"] > 0) & (lines["e_lower"] > -1)].copy()
    if len(lines) < (_LEAST_LINES if np.isinf(record["A"]) or species.size == 1 else _LEAST_LINES_OF_A_TOP):
        return "has too few lines with strengths and energies"
    lines["e_upper"] = lines["e_lower"] + GHZ * lines["frequency"]
    # S μ² over the partition function at 300 K, which no convention changes.
    lines["share"] = strength_from_intensity(lines["intensity"], lines["frequency"], lines["e_lower"], 300)
    lines["share"] = lines["share"].mask(lines["is_slaim"])
    options = [one for tag in ground_state_tags(species) if (one := catalogue_partition(tag)) is not None]
    options = options or [rigid_partition(record)]
    threes = any(species.atoms[nucleus] for nucleus in _NUCLEI_WITH_THREES)
    if lines["is_slaim"].any():
        partition = _nearest(options, _slaim_partition(lines, record, species), threes)
        lines = _without_repeats(_in_one_convention(lines, _at(300, partition)))
    else:
        lines = _in_one_convention(lines, (lines["strength"] / lines["share"]).median())
        has_whole = lines["rotational"].isin(lines["rotational"][~lines["is_component"]])
        partition = _nearest(options, _at(_COLD, level_sum(lines[~(lines["is_component"] & has_whole)])), threes)
        lines = _without_repeats(lines)
    lines, remark = _with_true_dipole(lines, record, partition)
    if record["dipole_origin"] == MEASURED and species.size > 2 and _misfit(lines, record, partition) > _OTHER_UNITS:
        return "has lines that are far too strong for its measured dipole"
    if lines["is_slaim"].any():
        lines["g_upper"] = lines["g_upper"].mask(lines["is_slaim"], _degeneracies(lines, record))
    lines["einstein_a"] = EINSTEIN * lines["frequency"] ** 3 * lines["strength"] / lines["g_upper"]
    catalogues = " and ".join(_LISTS[code] for code in sorted(lines["ll_id"].unique()))
    whole = LineList.measured(lines, partition, f"{catalogues}, through Splatalogue{remark}")
    kept = whole.that_can_matter().within(0, HIGHEST_FREQUENCY)
    return replace(kept, reach=(0, min(whole.reach[1], HIGHEST_FREQUENCY)))


def _at(temperature: float, partition: Array) -> float:
    return float(interpolate_partition(temperature, TEMPERATURES, partition))


def _nearest(options: list[Array], value: float, threes: bool) -> Array:
    """Return the partition function that comes nearest to a value at _COLD, once multiplied by a factor for spins."""
    ratios = np.array([value / _at(_COLD, one) for one in options])
    factors = nearest_factor(ratios, threes=threes)
    misses = np.abs(np.log(ratios / factors))
    best = int(np.argmax(misses <= misses.min() + 0.05))  # The catalogues' own come first.
    return options[best] * factors[best]


def _in_one_convention(lines: pd.DataFrame, partition: float) -> pd.DataFrame:
    """Rescale the rows that count other spin states than this partition function at 300 K does."""
    factor = np.nan_to_num(nearest_factor(partition * lines["share"] / lines["strength"]), nan=1)
    return lines.assign(strength=lines["strength"] * factor, g_upper=lines["g_upper"] * factor)


def _slaim_partition(lines: pd.DataFrame, record: Any, species: Species) -> float:
    """Estimate the partition function at _COLD. SLAIM mostly counts no spins, unless they weigh levels unequally."""
    plain, implied = _at(_COLD, rigid_partition(record)), _sum_rule_partition(_without_repeats(lines), record)
    has_substates = species.family.graph().HasSubstructMatch(_HAS_SUBSTATES)
    return implied if has_substates or (lines["is_slaim"].mean() > 0.5 and implied > _OTHER_UNITS * plain) else plain


def _sum_rule_partition(lines: pd.DataFrame, record: Any) -> float:
    """Return the partition function at _COLD that the dipole implies, by the sum rule for oscillator strengths.

    The rule holds for each axis alone. Lines along the a axis are the most complete, and the least moved by torsion.
    """
    squares, constants = (
        np.square(record[list(DIPOLES)].tolist()),
        np.nan_to_num(record[["A", "B", "C"]].tolist(), posinf=0),
    )
    if np.isfinite(record["A"]) and squares[0] > _ENOUGH_ALONG_A * squares.sum():
        upper_k, lower_k = (lines[level].str.split().str[1].str.lstrip("+-") for level in ("upper", "lower"))
        lines, squares = lines[upper_k == lower_k], squares * [1, 0, 0]
    populations = np.exp(-lines["e_lower"] / _COLD) - np.exp(-lines["e_upper"] / _COLD)
    expected = squares @ (constants.sum() - constants) / 1e3
    return float((lines["frequency"] * lines["strength"] * populations).sum() / (expected or np.nan))


def _misfit(lines: pd.DataFrame, record: Any, partition: Array) -> float:
    """Return the lines' summed strength over that which the dipole implies."""
    return _sum_rule_partition(lines, record) / _at(_COLD, partition)


def _with_true_dipole(lines: pd.DataFrame, record: Any, partition: Array) -> tuple[pd.DataFrame, str]:
    """Mend strengths that Splatalogue derived with a wrong partition function, or that stand for a dipole of 1 D."""
    misfit = _misfit(lines, record, partition)
    if lines["share"].notna().all():
        anew = lines.assign(strength=lines["share"] * _at(300, partition))
        before, after = np.log([misfit, _misfit(anew, record, partition)])
        # A small difference is only the vibrational states that a newer partition function counts.
        if abs(after) < abs(before) and abs(after - before) > np.log(_AGREES):
            lines, misfit = anew, np.exp(after)
    dipole = total_dipole(record)
    is_placeholder = abs(dipole * np.sqrt(misfit) - 1) < _PLACEHOLDER and dipole > _AGREES**2
    if is_placeholder and record["mu_a"] > 0.99 * dipole:
        return lines.assign(strength=lines["strength"] * dipole**2), f", scaled from 1 D to {dipole:.1f} D"
    return lines, ""


def _without_repeats(lines: pd.DataFrame) -> pd.DataFrame:
    """Where a line is listed both whole and as hyperfine components, keep those if they add up to it."""
    by_kind = lines.groupby(["rotational", "is_component"])["strength"].sum().unstack().reindex(columns=[False, True])
    share = (by_kind[True] / by_kind[False]).reindex(lines["rotational"]).to_numpy()
    keeps_components = np.abs(share - 1) < 0.1
    # Their strengths are then shares of the whole line's, and their degeneracies have to be so too.
    states = lines.drop_duplicates(["rotational", "upper"]).groupby(["rotational", "is_component"])["g_upper"].sum()
    states = states.unstack().reindex(columns=[False, True])
    scale = nearest_factor((states[False] / states[True]).reindex(lines["rotational"]))
    lines = lines.assign(g_upper=lines["g_upper"] * np.where(keeps_components, scale, 1))
    return lines[np.isnan(share) | (lines["is_component"] == keeps_components)]


def _degeneracies(lines: pd.DataFrame, record: Any) -> pd.Series:
    """Return each upper level's degeneracy anew, since SLAIM's own figures can be wrong.

    The strengths of a level's lines add up to its degeneracy times the squared dipole. That gives the spin weight
    of each class of level, from those of its members that have all their lines in the list.
    """
    sums = pd.concat([lines.groupby(level)["strength"].sum() for level in ("upper", "lower")]).groupby(level=0).sum()
    words = lines["upper"].str.split()
    states = 2 * _first_number(lines["upper"]) + 1
    if np.isinf(record["A"]):
        # The strengths of hyperfine components are shares of the whole line's, and so are their degeneracies.
        components = words.str[-1].map(lambda word: 2 * float(Fraction(word)) + 1).where(lines["is_component"])
        totals = (
            components.mask(lines.duplicated(["rotational", "upper"])).groupby(lines["rotational"]).transform("sum")
        )
        return states * (components / totals).fillna(1)
    k = pd.to_numeric(words.str[1], errors="coerce").fillna(0).abs() % PERIOD
    symmetry = lines["upper"].str.replace(r"[^A-Za-z]", "", regex=True)
    weights = lines["upper"].map(sums) / states / total_dipole(record) ** 2
    return states * weights.groupby([k, symmetry]).transform("quantile", 0.9).round().clip(lower=1)
