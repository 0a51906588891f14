"""The column density that abundances are relative to."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sklearn_astrochem._tables import Array, quote
from sklearn_astrochem.io.cells import ColumnParser, each_distinct
from sklearn_astrochem.io.headers import ABUNDANCE, LINEAR, find_headers, label_key, unit_factor
from sklearn_astrochem.table.checked import text_column
from sklearn_astrochem.table.sites import place_key

_LEAST, _MOST = 1e6, 1e27
_MOLECULE = re.compile(r"^[(\[]?(?!c?m\W{0,2}2)[a-z][a-z\d_]*(?:\^?\+)?[)\]]?")  # as in N(H2)


def reference_columns(cells: ColumnParser, frame: pd.DataFrame, known: Array) -> Array:
    """Return log10 of each row's reference: as given, or from that molecule's own row, whose log10 is in `known`."""
    given, header = cells.reference, cells.headers[ABUNDANCE]
    sources, environments = (list(map(place_key, text_column(frame, name))) for name in ("source", "environment"))
    if isinstance(given, str):
        cells.headers["reference"] = column = find_headers(cells.all_headers, given)[0]
        values, _, sides = cells.numbers("reference", "exponent")
        cells.note("reference", sides, "is a limit, and so no reference")
        factor = unit_factor(LINEAR, column._replace(unit=_MOLECULE.sub("", column.unit))) or 1
        logs = np.log10(factor) + (values if column.is_logarithm else np.log10(np.where(values > 0, values, np.nan)))
    elif isinstance(given, Mapping):
        by_name = {place_key(str(name)): _log(value) for name, value in given.items()}
        logs = np.array(
            [by_name.get(one, by_name.get(other, np.nan)) for one, other in zip(environments, sources, strict=True)]
        )
    elif given is not None:
        logs = np.full(len(frame), _log(given))
    else:
        labels = each_distinct(pd.Series(text_column(frame, "species")), label_key)
        wanted = header.denominator or "h2"
        is_reference = (labels == wanted) | ((text_column(frame, "smiles") == "[H][H]") & (wanted == "h2"))
        by_site = pd.Series(known).where(is_reference).groupby([sources, environments])
        logs = by_site.transform("max").where(by_site.transform("nunique") == 1).to_numpy()
        if np.isnan(logs).all():
            raise ValueError(
                f"The column {header.text!r} holds abundances. Give the column density in cm^-2 that they are "
                "relative to with reference=, or in a row for H2."
            )
    cells.note(ABUNDANCE, np.isnan(logs) & np.isnan(known), "has no reference; give one for its place with reference=")
    return logs


def _log(value: Any) -> float:
    value = value.to_value("cm-2") if hasattr(value, "unit") else value
    if not (isinstance(value, int | float | np.number) and _LEAST < value < _MOST):
        raise ValueError(f"reference must be a column density in cm^-2, such as 1e22, not {quote(value)}.")
    return float(np.log10(float(value)))
