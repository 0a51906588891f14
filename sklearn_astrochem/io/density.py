"""The column densities of a sheet, with their errors and limits."""

import math
import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array
from sklearn_astrochem.io.cells import FLAGS, ColumnParser
from sklearn_astrochem.io.headers import LINEAR, OTHER_ERROR, unit_factor
from sklearn_astrochem.io.numbers import MISSING, plain
from sklearn_astrochem.table.columns import COLUMNS, ERROR, TARGET
from sklearn_astrochem.table.limits import DETECTION, LOWER, NAMES, SPELLINGS, UPPER

# No molecule has been measured outside this range of log10 column density, by a wide margin.
_POSSIBLE = (6, 26)
_LN10 = math.log(10)


def read_density(cells: ColumnParser, scale: str | None, parentheses: str | None) -> dict[str, object]:
    """Return the standard columns for the limits and errors, if there are any, and the target."""
    name = TARGET if TARGET in cells else LINEAR
    stated_log = name == TARGET or bool(re.search("dex|log", cells.headers[name].unit))
    is_log = stated_log if scale is None else scale == "log"
    factor = unit_factor(name, cells.headers[name]) or 1
    # Only without a power of ten in the header is 1.2(13) sure to mean 1.2e13.
    parentheses = parentheses or ("error" if is_log else "exponent" if factor <= 1 else None)
    values, errors, sides = cells.numbers(name, parentheses)
    cells.note(name, cells[name].map(plain).isin(MISSING), "is empty; give a column density or a limit, such as <1e12")
    if not is_log:
        cells.note(name, values <= 0, "is not positive; write a non-detection as a limit, such as <1e12")
        values = np.where(values > 0, values, np.nan)
        errors = _share_in_dex(cells, name, errors / values)
    logs = (values if is_log else np.log10(values)) + math.log10(factor)
    other = "is linear, set scale='linear'" if is_log else "is a logarithm, set scale='log'"
    cells.note(
        name,
        (logs < _POSSIBLE[0]) | (logs > _POSSIBLE[1]),
        f"is no column density in cm^-2. Put any factor in the header, as in N (10^14 cm-2); or if the column {other}",
    )
    given = [_errors(cells, one, logs, is_log, factor) for one in (ERROR, OTHER_ERROR) if one in cells]
    if given:
        errors = pd.DataFrame(given).mean().fillna(pd.Series(errors)).to_numpy()
    cells.note(ERROR if given else name, COLUMNS[ERROR].forbids(errors), "gives an impossible error")
    if "limit" in cells:
        marked = _marked_sides(cells)
        cells.note(name, marked * sides < 0, "contradicts the limit column")
        sides = np.where(marked == DETECTION, sides, marked)
    limits = {"limit": [NAMES[side] for side in sides]} if sides.any() else {}
    return limits | ({ERROR: errors} if np.isfinite(errors).any() else {}) | {TARGET: logs}


def _errors(cells: ColumnParser, name: str, logs: Array, is_log: bool, factor: float) -> Array:
    """Read a column of errors into dex. One with no unit of its own follows the densities."""
    header = cells.headers[name]
    values = np.abs(cells.numbers(name, "exponent", strip=r"^±?(.*?)\s*%?$")[0])
    is_percent = cells[name].str.endswith("%").to_numpy(bool) | ("%" in header.text)
    own = None if "%" in header.text else unit_factor(ERROR, header)
    if re.search("log|lg|dex", header.name + header.unit) or (is_log and own is None):
        return np.where(is_percent, values / 100 / _LN10, values)
    return _share_in_dex(
        cells, name, values * np.where(is_percent, 0.01, (own or factor) / 10 ** logs.clip(*_POSSIBLE))
    )


def _share_in_dex(cells: ColumnParser, name: str, shares: Array) -> Array:
    cause = "is too small for an error in cm^-2; give such errors a column with (dex) or (%) in its header"
    cells.note(name, (shares > 0) & (shares < 1e-5), cause)
    return shares / _LN10


def _marked_sides(cells: ColumnParser) -> NDArray[np.int_]:
    """Read a column of limits, which may answer the question in its header with yes or no."""
    name, texts = cells.headers["limit"].name, cells["limit"].map(plain)
    meanings = dict.fromkeys(MISSING, DETECTION) | SPELLINGS
    wanted = "'upper', 'lower' or empty"
    if "det" in name:
        meanings |= {word: UPPER * (flag == ("non" in name)) for word, flag in FLAGS.items()}
        if "non" not in name:
            # Beside ticks for the detections, a blank would mean the opposite of what it does elsewhere.
            meanings, wanted = {word: side for word, side in meanings.items() if word not in MISSING}, "yes or no"
    elif re.search("up|lower|ul$", name):
        meanings |= {word: flag * (LOWER if "lower" in name else UPPER) for word, flag in FLAGS.items()}
    marked = texts.map(meanings)
    cells.note("limit", marked.isna(), f"is not {wanted}")
    return marked.fillna(DETECTION).to_numpy(int)
