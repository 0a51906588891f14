"""The whole plan and the measured molecules, as data for the page's script."""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem.catalogue.names import naming_columns
from sklearn_astrochem.molecules import read_molecules
from sklearn_astrochem.planning.plan import Planner

# Each column's heading, and the decimals that it is good for.
_COLUMNS: dict[str, tuple[str, int | None]] = {
    "label": ("Molecule", None),
    "name": ("Name", None),
    "place": ("Environment", None),
    "list": ("List", None),
    "p_detect": ("Chance", 3),
    "hours": ("Time for an even chance (h)", 1),
    "measured": ("Measured log N (cm⁻²)", 2),
    "prediction": ("Predicted log N (cm⁻²)", 2),
    "low": ("5% log N (cm⁻²)", 2),
    "high": ("95% log N (cm⁻²)", 2),
    "column_needed": ("Needed log N (cm⁻²)", 2),
    "earlier_limit": ("Earlier limit, log N (cm⁻²)", 2),
    "frequency": ("Best line (GHz)", 4),
    "second_frequency": ("Second line (GHz)", 4),
    "third_frequency": ("Third line (GHz)", 4),
    "line_origin": ("Lines", None),
    "peak": ("Peak (mK)", 3),
    "e_upper": ("Upper energy (K)", 1),
    "dipole": ("Dipole (D)", 2),
    "domain": ("Extrapolated", None),
    "earlier_reference": ("Reference for the limit", None),
    "smiles": ("SMILES", None),
}
_LIST_NAMES = {"known": "known in space", "new": "new to space", "unlisted": "not in CDMS or JPL"}
# A column that would take more than this, in log10 of cm^-2, is out of anybody's reach.
_OUT_OF_REACH = 25


def as_data(plan: pd.DataFrame, planner: Planner, sites: list[int]) -> dict[str, Any]:
    """Return the columns and their headings, the rows, each row's elements, and the notes on the observations."""
    names, notes = planner.known.sites.names, plan.attrs["notes"]
    places = planner.known.sites.frame().assign(place=names)
    table = plan.merge(places) if places.shape[1] > 1 else plan.assign(place=names[0])
    table.attrs = {}
    table = table.assign(
        list=table["list"].map(_LIST_NAMES),
        peak=1e3 * table["peak"],
        column_needed=table["column_needed"].where(table["column_needed"] < _OUT_OF_REACH),
        domain=np.where(table["outside_domain"], "yes", ""),
    )
    measured = [rows for site in sites if len(rows := _measured(planner, site))]
    table = pd.concat([table.sort_values("p_detect", ascending=False, kind="stable"), *measured], ignore_index=True)
    columns = {key: value for key, value in _COLUMNS.items() if key != "place" or len(sites) > 1}
    table = table.reindex(columns=list(columns)).replace([np.inf, -np.inf], np.nan)
    table = table.round({key: decimals for key, (_, decimals) in columns.items() if decimals is not None})
    return {
        "columns": list(columns),
        "headings": [heading for heading, _ in columns.values()],
        "rows": table.astype(object).where(table.notna(), None).to_numpy().tolist(),
        "elements": [one.elements for one in read_molecules(table["smiles"]).per_row()],
        "notes": notes,
    }


def _measured(planner: Planner, site: int) -> pd.DataFrame:
    known = planner.known
    values, smiles = known.measured_at(site), dict(zip(known.species_of(slice(None)), known.smiles, strict=True))
    names = naming_columns(list(values), planner.catalogue)
    rows = pd.DataFrame({"label": names["label"], "name": names["name"], "measured": list(values.values())})
    return rows.assign(smiles=[smiles[one] for one in values], place=known.sites.names[site], list="detected")[::-1]
