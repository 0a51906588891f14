"""A plan or a table of upper limits as CSV, ECSV or a LaTeX table, in which users' text stays text."""

import io
import os
import re
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

from sklearn_astrochem._files import write_whole
from sklearn_astrochem._tables import inert_csv, rounded
from sklearn_astrochem.catalogue.names import typeset
from sklearn_astrochem.io.typed import import_astropy
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.planning.plan import LISTS
from sklearn_astrochem.properties.record import LEARNED
from sklearn_astrochem.spectra.linelist import COMPUTED

_SUFFIXES = (".csv", ".ecsv", ".tex")
_ROUGH_FREQUENCY = r"A frequency marked $\sim$ is computed, and is not good enough for tuning."
LATEX_ROWS = 20
_UNITS = {
    "dipole": "D",
    "isomer_gap": "kJ / mol",
    "frequency": "GHz",
    "second_frequency": "GHz",
    "third_frequency": "GHz",
    "e_upper": "K",
    "peak": "K",
    "hours": "h",
    "t_rot": "K",
}
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻₀₁₂₃₄₅₆₇₈₉", "0123456789+-0123456789")
_ROWS_A_TABLE = 12
# The file compiles as a document of its own, and gives only its tables when another document inputs it.
_OPENING = r"""\makeatletter
\ifx\@nodocument\relax \def\endofplan{}\else \def\endofplan{\end{document}}
\documentclass{article}\textwidth=18cm \oddsidemargin=-1cm \begin{document}\fi
\makeatother"""


def write_plan(plan: pd.DataFrame, path: str | os.PathLike[str], *, top: int | None = None) -> None:
    r"""Save a plan from `plan_search` in the format that the file's suffix names.

    Parameters
    ----------
    plan : DataFrame
        As from `plan_search`, or some of its rows.
    path : str or path
        Ends in ``.csv``, ``.ecsv`` (with units and notes; needs the ``astro`` extra) or ``.tex``.
        The LaTeX file compiles alone, and can be ``\input`` into a proposal.
    top : int, optional
        How many rows to write. By default all. LaTeX has a table for each list, by default of 20 rows.
    """
    rows = plan if checked_suffix(path) == ".tex" else plan.head(top or len(plan))
    _write(rows, path, partial(_plan_as_latex, top=top or LATEX_ROWS))


def write_limits(limits: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Save a table from `upper_limits` as ``.csv``, ``.ecsv`` or ``.tex``, which `read_inventory` reads as limits.

    A molecule with no line to be seen has no limit. It is left out of the rows, and named in a warning.
    """
    rows, note = finite_limits(limits)
    _write(rows, path, _limits_as_latex)
    if note:
        warnings.warn(note, stacklevel=2)


def finite_limits(limits: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Return the rows of `upper_limits` that have a limit, and a sentence that names the others, if there are any."""
    is_finite = np.isfinite(limits["log_column_density"])
    hidden = ", ".join(limits["label"][~is_finite])
    note = f"No line of these could be seen at any column, so they are left out: {hidden}." if hidden else ""
    return limits[is_finite], note


def checked_suffix(path: str | os.PathLike[str]) -> str:
    """Return the suffix of a file that can be written."""
    if (suffix := Path(path).suffix.lower()) not in _SUFFIXES:
        raise ValueError(f"Cannot write {Path(path).name}: the file's name has to end in one of {list(_SUFFIXES)}.")
    return suffix


def _write(table: pd.DataFrame, path: str | os.PathLike[str], as_latex: Callable[[pd.DataFrame], str]) -> None:
    text = {".csv": inert_csv, ".ecsv": _ecsv, ".tex": as_latex}[checked_suffix(path)](table)
    write_whole(Path(path).expanduser(), text.encode())


def _ecsv(rows: pd.DataFrame) -> str:
    import_astropy("ECSV")
    from astropy.table import Table

    table, text = Table.from_pandas(rows.astype(dict.fromkeys(rows.select_dtypes("Int64"), float))), io.StringIO()
    for name in _UNITS.keys() & set(rows):
        table[name].unit = _UNITS[name]
    table.meta = {"notes": rows.attrs.get("notes", []), "columns": "Column densities are log10 of N in cm^-2."}
    table.write(text, format="ascii.ecsv")
    return text.getvalue()


def _plan_as_latex(plan: pd.DataFrame, top: int) -> str:
    places = [name for name in ("source", "environment") if name in plan and plan[name].nunique() > 1]
    headers = {
        "Molecule": "", "Name": "", **dict.fromkeys(map(str.capitalize, places), ""), r"$\log N$": "(cm$^{-2}$)",
        "Limit": "", r"$\mu$": "(D)", r"$\nu$": "(GHz)", "Peak": "(mK)", "$p$": "", "$t_{50}$": "(h)",
    }  # fmt: skip
    legend = (
        r"Intervals hold 90\%, $p$ is the chance of a detection in this time, and $t_{50}$ the time for an even "
        "chance. A limit is from an earlier search. A dipole in brackets is a learned estimate."
    )
    caption = f"{_escaped(' '.join(plan.attrs.get('notes', [])))} {legend} {_ROUGH_FREQUENCY}"
    layout = "l" * (2 + len(places)) + "rrrrrrr"
    tables: list[str] = []
    for name, heading in LISTS.items():
        if len(own := plan[plan["list"] == name].head(top)):
            rows = [_plan_row(row, places) for row in own.to_dict("records")]
            tables += _tables(heading, "As in the table before." if tables else caption, layout, headers, rows)
    return _document(tables or _tables("Search plan", caption, layout, headers, []))


def _limits_as_latex(limits: pd.DataFrame) -> str:
    headers = {
        "Molecule": "", "SMILES": "", "$N$": "(cm$^{-2}$)", r"$T_{\rm rot}$": "(K)", "Frequency": "(GHz)",
        "Transition": "", "$E_u$": "(K)", "$Q$": "", "Lines": "",
    }  # fmt: skip
    rows = []
    for row in limits.to_dict("records"):
        digits, power = f"{10 ** row['log_column_density']:.2e}".split("e")
        cells = [_formula(row["smiles"]), _typewritten(row["smiles"]), rf"$<{digits}\times10^{{{int(power)}}}$"]
        cells += [f"{row['t_rot']:g}", _frequency(row), _escaped(row["transition"].replace("->", "→"))]
        cells += [
            f"{row['e_upper']:.1f}",
            f"{row['partition_function']:.5g}",
            _escaped(row["line_reference"].split(",")[0]),
        ]
        rows.append(cells)
    caption = f"{_escaped(' '.join(limits.attrs.get('notes', [])))} {_ROUGH_FREQUENCY}"
    # The limits go into a single table, so that read_inventory can read them back.
    return _document(_tables("Upper limits", caption, "llrrrlrrl", headers, rows, max(1, len(rows))))


def _document(tables: list[str]) -> str:
    return "\n".join([_OPENING, *tables, r"\endofplan", ""])


def _tables(
    title: str, caption: str, layout: str, headers: dict[str, str], rows: list[list[str]], size: int = _ROWS_A_TABLE
) -> list[str]:
    """Set some rows as tables of up to `size` rows each."""
    # The braces keep a first cell such as [13C] from being read as an option of the line break before it.
    lines = ["{}" + " & ".join(cells) + r" \\[2pt]" for cells in rows]
    parts = []
    for start in range(0, max(1, len(rows)), size):
        parts += [
            r"\begin{table}[htp]\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption[{title}]{{{f'{title}, continued.' if start else f'{title}. {caption}'}}}",
            rf"\begin{{tabular}}{{{layout}}}\hline",
            *(" & ".join(cells) + r" \\" for cells in (headers, headers.values())),
            r"\hline",
            *lines[start : start + size],
            r"\hline\end{tabular}\end{table}" + (r"\clearpage" if len(rows) > size else ""),
        ]
    return parts


def _plan_row(row: dict[str, Any], places: list[str]) -> list[str]:
    mean = row["prediction"]
    return [
        _formula(row["smiles"]),
        _escaped(row["name"]) or _typewritten(row["smiles"]),
        *(_escaped(row[name]) for name in places),
        f"${mean:.1f}^{{{row['high'] - mean:+.1f}}}_{{{row['low'] - mean:+.1f}}}$",
        "" if np.isnan(row["earlier_limit"]) else f"$<{row['earlier_limit']:.1f}$",
        f"({row['dipole']:.1f})" if row["dipole_origin"] == LEARNED else f"{row['dipole']:.1f}",
        r"\shortstack[r]{" + r"\\".join(_frequency(row, name) for name in _lines_shown(row)) + "}",
        _escaped(rounded(1e3 * row["peak"])),
        f"{row['p_detect']:.2f}",
        _escaped(rounded(row["hours"])) if np.isfinite(row["hours"]) else "--",
    ]


def _lines_shown(row: dict[str, Any]) -> list[str]:
    """Name the columns of a row's lines: a molecule that is new to space needs its best three."""
    others = [name for name in ("second_frequency", "third_frequency") if np.isfinite(row[name])]
    return ["frequency"] if row["list"] == "known" else ["frequency", *others]


def _frequency(row: dict[str, Any], name: str = "frequency") -> str:
    if np.isnan(frequency := row[name]):
        return "--"
    return rf"$\sim${frequency:.3g}" if row["line_origin"] == COMPUTED else f"{frequency:.4f}"


def _typewritten(smiles: str) -> str:
    return rf"\texttt{{{_escaped(smiles)}}}"


def _formula(smiles: str) -> str:
    """Write a molecule's label with its superscripts and subscripts as mathematics."""
    label = typeset(Species.from_smiles(smiles))
    pieces = []
    for raised, lowered, plain in re.findall("([⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻]+)|([₀-₉]+)|(.)", label):
        digits = (raised or lowered).translate(_RAISED)
        pieces.append(f"$^{{{digits}}}$" if raised else f"$_{{{digits}}}$" if lowered else _escaped(plain))
    return "".join(pieces).replace("$$", "{}")


def _escaped(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return unicode_to_latex(printable, unknown_char_policy="replace", unknown_char_warning=False)
