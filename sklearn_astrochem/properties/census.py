"""Extract the constants and dipoles of McGuire's census, and keep those that a calculation bears out."""

import ast
import os
import zipfile
from typing import Any

import numpy as np
import pandas as pd
from rdkit import Chem

from sklearn_astrochem._tables import Array
from sklearn_astrochem.catalogue import resolve_labels
from sklearn_astrochem.molecules import Species, read_molecules
from sklearn_astrochem.molecules.descriptors import count_of
from sklearn_astrochem.properties.conformers import OBSERVED
from sklearn_astrochem.properties.geometry import record_from_calculation
from sklearn_astrochem.properties.lookup import shipped_calculations
from sklearn_astrochem.properties.record import CONSTANTS, DIPOLES

_NAMES = dict(zip(["Acon", "Bcon", "Ccon", "mua", "mub", "muc"], CONSTANTS + DIPOLES, strict=True))
# The factors by which B + C may differ from the calculation's: for the same shape, and for another conformer.
_SAME_SHAPE, _OTHER_SHAPE = 1.13, 1.75
# A is much more sensitive to the shape. A dipole component may be off by so many debye, plus this share.
_SAME_A, _DIPOLE_SLACK, _DIPOLE_SHARE = 1.75, 0.5, 0.25
_TORSION = Chem.MolFromSmarts("[!D1;!$(*#*);!$(*(=*)=*)]-!@[!D1;!$(*#*);!$(*(=*)=*)]")


def read_census(wheel: str | os.PathLike[str]) -> pd.DataFrame:
    """Return the ``smiles``, constants and dipoles in a wheel of astromol, which is parsed and never run.

    The census has slips of the pen and of the axes. A value that contradicts our calculation is left empty.
    """
    with zipfile.ZipFile(wheel) as archive:
        calls = [
            node for node in ast.walk(ast.parse(archive.read("astromol/molecules.py"))) if isinstance(node, ast.Call)
        ]
    listed = pd.DataFrame(
        {one.arg: one.value.value for one in call.keywords if isinstance(one.value, ast.Constant)} for call in calls
    ).dropna(subset="Bcon")
    by_name, by_formula = (resolve_labels(listed[name], errors="nan")["smiles"] for name in ("name", "formula"))
    smiles = by_name.fillna(by_formula)[(by_name == by_formula) | (by_name.isna() != by_formula.isna())]
    values = listed.loc[smiles.index, list(_NAMES)].rename(columns=_NAMES).apply(pd.to_numeric, errors="coerce")
    rows = [
        {"smiles": text, **_credible(row, species, text)}
        for text, species, (_, row) in zip(smiles, read_molecules(smiles).per_row(), values.iterrows(), strict=True)
        if species in shipped_calculations()
    ]
    table = pd.DataFrame(rows, columns=["smiles", *CONSTANTS, *DIPOLES]).drop_duplicates("smiles", keep=False)
    return table.dropna(subset=[*CONSTANTS, *DIPOLES], how="all")


def log_ratios(table: pd.DataFrame) -> tuple[list[Species], Array]:
    """Return the species whose listed shape is the calculated one, and the log of listed over calculated B + C."""
    species = read_molecules(table).per_row()
    calculated = np.array([record_from_calculation(shipped_calculations()[one], one) for one in species])
    logs = np.log(table[["B", "C"]].mean(axis=1).to_numpy() * 2 / (calculated["B"] + calculated["C"]))
    rows = np.flatnonzero(np.abs(logs) <= np.log(_SAME_SHAPE))
    return [species[row] for row in rows], logs[rows]


def _credible(listed: pd.Series, species: Species, smiles: str) -> dict[str, float]:
    calculated = record_from_calculation(shipped_calculations()[species], species)
    a, b, c = listed[list(CONSTANTS)]
    dipoles = listed[list(DIPOLES)].dropna()
    misses = (dipoles - [calculated[name] for name in dipoles.index]).abs()
    if smiles in OBSERVED and misses.max() > _DIPOLE_SLACK:
        return {}  # The census has another conformer than the one that is observed.
    dipoles_agree = (misses <= _DIPOLE_SLACK + _DIPOLE_SHARE * dipoles).all()
    misfit = _factor(np.nanmean([b, c]), (calculated["B"] + calculated["C"]) / 2)
    is_floppy = (
        Chem.MolFromSmiles(smiles).HasSubstructMatch(_TORSION)
        or count_of(species, "metals")
        or "Si" in species.elements
    )
    # No moment of inertia exceeds the sum of the other two, but for a little zero-point motion.
    is_a_shape = 1 / a + 1 / b > 0.97 / c
    if is_floppy and is_a_shape and _SAME_SHAPE < misfit < _OTHER_SHAPE:
        return listed.fillna(0).to_dict()
    kept = {}
    if misfit <= _SAME_SHAPE:
        has_axis = is_a_shape and _factor(a, calculated["A"]) < _SAME_A
        kept = listed[list(CONSTANTS if has_axis else ("B", "C"))].dropna().to_dict()
    # A linear molecule has no axis to mistake, and there DFT may be in the wrong state, as for C4H.
    return kept | (dipoles.to_dict() if dipoles_agree or (np.isinf(calculated["A"]) and np.isnan(a)) else {})


def _factor(first: Any, second: Any) -> float:
    return max(first / second, second / first)
