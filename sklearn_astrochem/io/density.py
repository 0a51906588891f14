"""The column densities of a table, with their errors and limits."""

import math
import re
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sklearn_astrochem._tables import Array
from sklearn_astrochem.io.cells import ColumnParser, each_distinct
from sklearn_astrochem.io.headers import ABUNDANCE, LINEAR, OTHER_ERROR, unit_factor
from sklearn_astrochem.io.numbers import MISSING, plain
from sklearn_astrochem.io.reference import reference_columns
from sklearn_astrochem.table.columns import COLUMNS, ERROR, TARGET
from sklearn_astrochem.table.limits import DETECTION, LOWER, NAMES, UPPER, is_limit_header, limit_meanings

# No molecule has been measured outside this range of log10 column density, by a wide margin.
_LOWEST_LOG, _HIGHEST_LOG = 6, 26
_LEAST_HYDROGEN = 15
_LN10 = math.log(10)
_SIGNS = {"<", ">", "=", "~"}


class _Values(NamedTuple):
    logs: Array
    errors: Array  # in dex
    sides: NDArray[np.int_]
    is_log: bool
    factor: float


def read_density(cells: ColumnParser, frame: pd.DataFrame, is_hydrogen: NDArray[np.bool_]) -> dict[str, object]:
    """Return the standard columns for the limits and errors, if there are any, and the target."""
    name = next(name for name in (TARGET, LINEAR, ABUNDANCE) if name in cells)
    values, is_empty = _values(cells, name), cells.is_empty(name)
    logs, errors, sides = values.logs, _with_error_columns(cells, name, values), values.sides
    is_relative = np.full(len(logs), name == ABUNDANCE)
    if name == ABUNDANCE:
        # Among abundances, the row for H2 may hold its column density.
        as_written = logs - math.log10(values.factor)
        is_relative &= ~(is_hydrogen & (as_written > _LEAST_HYDROGEN))
        logs = np.where(is_relative, logs, as_written)
    elif ABUNDANCE in cells and (is_relative := is_empty & ~cells.is_empty(ABUNDANCE)).any():
        ratios, is_empty = _values(cells, ABUNDANCE), is_empty & ~is_relative
        logs, errors, sides = np.where(is_relative, ratios[:3], (logs, errors, sides))
    elif cells.reference is not None:
        raise ValueError(f"reference= is for abundances, but {cells.headers[name].text!r} holds column densities.")
    if is_relative.any():
        is_per_hydrogen = cells.headers[ABUNDANCE].denominator in ("h2", "h")
        cells.note(
            ABUNDANCE,
            is_relative & (logs > 0) & is_per_hydrogen,
            "is more than all the hydrogen; put any factor in the header",
        )
        known = np.where(is_relative | (sides != DETECTION), np.nan, logs)
        logs = np.where(is_relative, logs + reference_columns(cells, frame, known), logs)
    for other in {TARGET, LINEAR, ABUNDANCE} - cells.units.keys():
        cells.headers.pop(other, None)
    cells.note(name, is_empty & ~is_hydrogen, "is empty; give a column density or a limit, such as <1e12")
    other = "is linear, set scale='linear'" if values.is_log else "is a logarithm, set scale='log'"
    cells.note(
        name,
        (logs < _LOWEST_LOG) | (logs > _HIGHEST_LOG),
        f"is no column density in cm^-2. Put any factor in the header, as in N (10^14 cm-2); or if the column {other}",
    )
    sides = _with_limit_columns(cells, name, sides.astype(int))
    limits = {"limit": [NAMES[side] for side in sides]} if sides.any() else {}
    return limits | ({ERROR: errors} if np.isfinite(errors).any() else {}) | {TARGET: logs}


def _values(cells: ColumnParser, name: str) -> _Values:
    header, options = cells.headers[name], cells.options
    is_log = (name == TARGET or header.is_logarithm) if options.scale is None else options.scale == "log"
    factor = unit_factor(name, header) or 1
    # Only without a factor in the header is 1.2(13) sure to mean 1.2e13.
    may_be_either = factor > 1 or name == ABUNDANCE
    parentheses = options.parentheses or ("error" if is_log else None if may_be_either else "exponent")
    is_percent = cells[name].str.endswith("%").to_numpy(bool) & (name == ABUNDANCE)
    values, errors, sides = cells.numbers(
        name, parentheses, r"^(.*?)\s*%$" if is_percent.any() else "", geometric=not is_log
    )
    if not is_log:
        cells.note(name, values <= 0, "is not positive; write a non-detection as a limit, such as <1e12")
        values = np.where(values > 0, values, np.nan)
        values, errors = np.log10(values), _share_in_dex(cells, name, errors / values)
    unit = "of the reference" if name == ABUNDANCE else "cm^-2"
    cells.units[name] = f"{'log10 of ' if is_log else ''}{f'{factor:g} ' if factor != 1 else ''}{unit}"
    return _Values(values + np.log10(np.where(is_percent, 0.01, factor)), errors, sides, is_log, factor)


def _with_error_columns(cells: ColumnParser, name: str, values: _Values) -> Array:
    given = [_errors(cells, one, name, values) for one in (ERROR, OTHER_ERROR) if one in cells]
    errors = (
        pd.DataFrame(np.transpose(given)).mean(axis=1).fillna(pd.Series(values.errors)).to_numpy()
        if given
        else values.errors
    )
    cells.note(ERROR if given else name, COLUMNS[ERROR].forbids(errors), "gives an impossible error")
    return errors


def _errors(cells: ColumnParser, name: str, of: str, values: _Values) -> Array:
    """Read a column of errors into dex. One with no unit of its own follows the values."""
    header = cells.headers[name]
    sizes = np.abs(cells.numbers(name, "exponent", strip=r"^±?(.*?)\s*%?$")[0])
    is_percent = cells[name].str.endswith("%").to_numpy(bool) | ("%" in header.text)
    own = None if "%" in header.text else unit_factor(ABUNDANCE if of == ABUNDANCE else ERROR, header)
    if of == ABUNDANCE and values.factor == 0.01:  # Errors of a percentage are in percentage points.
        is_percent = np.zeros_like(is_percent)
    is_dex = header.is_logarithm or (values.is_log and own is None)
    cells.units[name] = "per cent" if is_percent.all() else "dex" if is_dex else "a linear unit"
    if is_dex and values.is_log:  # MADCUBA gives the logarithm of the error in cm^-2.
        sizes = np.where((sizes > _LOWEST_LOG) & ~is_percent, 10 ** (sizes - values.logs).clip(max=9) / _LN10, sizes)
    if is_dex:
        return np.where(is_percent, sizes / 100 / _LN10, sizes)
    shares = sizes * np.where(is_percent, 0.01, (own or values.factor) / 10 ** values.logs.clip(-99, 99))
    return _share_in_dex(cells, name, shares)


def _share_in_dex(cells: ColumnParser, name: str, shares: Array) -> Array:
    cause = "is too small for an error in cm^-2; give such errors a column with (dex) or (%) in its header"
    cells.note(name, (shares > 0) & (shares < 1e-5), cause)
    return shares / _LN10


def _with_limit_columns(cells: ColumnParser, value: str, sides: NDArray[np.int_]) -> NDArray[np.int_]:
    """Add what each column of limits says: one with such a header, or one of signs just before the values."""
    for header in cells.unused() if "limit" not in cells.options.columns else []:
        signs = set(map(plain, cells.raw.cells[header.position].unique())) - MISSING
        is_signs = header.position == cells.headers[value].position - 1 and signs <= _SIGNS and signs & {"<", ">"}
        if header not in cells.ignored and (is_limit_header(header.name) or is_signs):
            cells.headers["limit" if "limit" not in cells else f"limit ({header.position + 1})"] = header
    for name in [name for name in cells.headers if re.match(r"limit\b", name)]:
        meanings, wanted = limit_meanings(cells.headers[name].name)
        marked = each_distinct(cells[name], lambda text: "" if plain(text) in MISSING - {"none"} else plain(text)).map(
            meanings
        )
        cells.note(
            name,
            marked.isna(),
            f"is not {wanted}. If the column marks no limits, set ignore={cells.headers[name].text!r}",
        )
        marked = marked.fillna(DETECTION).to_numpy(int)
        cells.note(name, marked * sides == UPPER * LOWER, "contradicts the row's other limit")
        sides = np.where(marked == DETECTION, sides, marked)
    return sides
