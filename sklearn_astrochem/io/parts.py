"""Add up the parts of a species, such as its ortho and para states, since a model predicts the whole."""

import numpy as np
import pandas as pd

from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.names import label_and_name
from sklearn_astrochem.io.cells import each_distinct
from sklearn_astrochem.io.checks import INVALID_VALUE, LONE_CONFORMER, PART, Finding
from sklearn_astrochem.io.states import part_of
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.table.checked import text_column
from sklearn_astrochem.table.columns import ERROR, TARGET
from sklearn_astrochem.table.limits import DETECTION, LOWER, NAMES, UPPER, limits_in
from sklearn_astrochem.table.sites import place_key

# States that only together make up a species.
_SPIN_STATES = ({"o", "p"}, {"A", "E"}, {"AA", "AE", "EA", "EE"})
# A lone conformer is as a rule the lowest, which holds most of its species, but these seldom are.
_MINOR_CONFORMERS = {"cis", "gauche"}
# An undetected part that may add less than this share leaves the sum a value.
_NEGLIGIBLE = 0.25
_KEEP = "or set parts='keep' to take each part for the whole"


def sum_parts(frame: pd.DataFrame, catalogue: Catalogue) -> tuple[pd.DataFrame, list[Finding]]:
    """Put one row in the place of each species' parts, and say what became of each."""
    parts = each_distinct(pd.Series(text_column(frame, "species")), lambda label: part_of(label, catalogue))
    if not parts.any():
        return frame, []
    molecules, numbers, findings = read_molecules(frame, errors="nan"), frame.index, []
    frame = frame.reset_index(drop=True).assign(limit=[NAMES[side] for side in limits_in(frame)])
    places = [list(map(place_key, text_column(frame, name))) for name in ("source", "environment")]
    states = frame.get("vibrational_state", pd.Series(0, frame.index)).fillna(0)
    usable = (molecules.codes >= 0) & frame[TARGET].notna()
    is_kept = np.ones(len(frame), bool)
    for key, rows in frame.groupby([molecules.codes, *places, states, usable]).indices.items():
        own = parts.iloc[rows]
        if not (key[-1] and own.any()):
            continue
        if not own.all() and limits_in(frame.loc[own.index[own == ""]]).all():
            words = f"is a part of a species whose whole is only a limit; give their total, {_KEEP}"
            findings += [Finding(numbers[row], INVALID_VALUE, words) for row in own.index[own != ""]]
        elif not own.all():
            is_kept[own.index[own != ""]] = False
            words = f"is left out, since row {numbers[own.index[own == ''][0]]} has the whole species"
            findings += [Finding(numbers[row], PART, words) for row in own.index[own != ""]]
        elif own.value_counts().nunique() > 1:
            words = f"cannot be paired with the other parts of its species; give their total, {_KEEP}"
            findings += [Finding(numbers[row], INVALID_VALUE, words) for row in rows]
        else:
            # Each velocity component has its own sum.
            by_velocity = own[frame["v_lsr"].iloc[rows].sort_values(kind="stable").index] if "v_lsr" in frame else own
            for _, component in by_velocity.groupby(by_velocity.groupby(by_velocity).cumcount()):
                first, label = component.index.min(), label_and_name(molecules.species[key[0]], catalogue)[0]
                problem, words = _add_up(frame, component, label)
                is_kept[component.index.drop(first)] = False
                listed = ", ".join(map(str, numbers[component.index.sort_values()]))
                findings.append(Finding(numbers[first], problem, words.format(rows=listed)))
    frame = frame.set_axis(numbers)[is_kept]
    last = [name for name in ("limit", ERROR, TARGET) if name in frame]
    frame = frame[[*frame.columns.drop(last), *last]]
    return (frame if limits_in(frame).any() else frame.drop(columns="limit")), findings


def _add_up(frame: pd.DataFrame, parts: pd.Series, label: str) -> tuple[str, str]:
    """Write the total of some rows into the first, with the conditions of the largest; return a problem and words."""
    rows = frame.loc[parts.index]
    sides, columns = limits_in(rows), 10 ** rows[TARGET].to_numpy()
    names = {part.rstrip("12+-") for part in parts}
    is_whole = len(names) > 1 and not any(names < states for states in _SPIN_STATES)
    seen = sides != UPPER
    if len(rows) == 1 and not any(names < states for states in _SPIN_STATES) and not names & _MINOR_CONFORMERS:
        return LONE_CONFORMER, f"is one conformer, and is taken for all of {label}"
    if not (is_whole or seen.any()):
        return INVALID_VALUE, f"limits only a part of its species; give a limit for the whole, {_KEEP}"
    counted = seen if seen.any() else ~seen
    total = columns[counted].sum()
    is_short = not is_whole or LOWER in sides or columns[~counted].sum() > _NEGLIGIBLE * total
    side = UPPER if not seen.any() else LOWER if is_short else DETECTION
    summed = rows.iloc[int(np.argmax(columns * counted))].copy()
    summed[["limit", TARGET]] = NAMES[side], np.log10(total)
    if ERROR in rows:
        summed[ERROR] = np.hypot.reduce((rows[ERROR].to_numpy() * columns)[counted]) / total
    if len(rows) > 1:
        summed["species"] = label
    frame.loc[parts.index.min()] = summed
    if len(rows) == 1:
        return PART, f"is only a part of {label}, and so a lower limit to it; give the total, {_KEEP}"
    return PART, f"rows {{rows}} are added up to {'a lower limit to ' if side == LOWER else ''}the total of {label}"
