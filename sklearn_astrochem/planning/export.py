"""A plan or a table of upper limits as CSV, ECSV or a LaTeX table, in which users' text stays text."""

import io
import os
import re
import warnings
from collections.abc import Callable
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
from sklearn_astrochem.properties.record import LEARNED
from sklearn_astrochem.spectra.linelist import COMPUTED

_SUFFIXES = (".csv", ".ecsv", ".tex")
_ROUGH_FREQUENCY = r"A frequency marked $\sim$ is computed, and is not good enough for tuning."
LATEX_ROWS = 20
_UNITS = {
    "dipole": "D",
    "isomer_gap": "kJ / mol",
    "frequency": "GHz",
    "e_upper": "K",
    "peak": "K",
    "hours": "h",
    "t_rot": "K",
}
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻₀₁₂₃₄₅₆₇₈₉", "0123456789+-0123456789")
_ROWS_A_TABLE = 30
# On its own the file is a document, and after \begin{document} it is only its tables.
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
        How many rows to write. By default all, but 20 in LaTeX.
    """
    is_latex = checked_suffix(path) == ".tex"
    _write(plan.head(top or (LATEX_ROWS if is_latex else len(plan))), path, _plan_as_latex)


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
    return limits[
        is_finite
    ], hidden and f"No line of these could be seen at any column, so they are left out: {hidden}."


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


def _plan_as_latex(plan: pd.DataFrame) -> str:
    places = [name for name in ("source", "environment") if name in plan and plan[name].nunique() > 1]
    headers = {
        "Molecule": "", "Name": "", **dict.fromkeys(map(str.capitalize, places), ""), r"$\log N$": "(cm$^{-2}$)",
        r"$\mu$": "(D)", r"$\nu$": "(GHz)", r"$E_u$": "(K)", "Peak": "(mK)", "S/N": "", "Time": "(h)",
        "$p$": "", "Lab.": "",
    }  # fmt: skip
    legend = r"Intervals hold 90\%, and $p$ is the chance of a detection. A dipole in brackets is a learned estimate."
    rows = [_plan_row(row, places) for row in plan.to_dict("records")]
    caption = f"{_escaped(' '.join(plan.attrs.get('notes', [])))} {legend} {_ROUGH_FREQUENCY}"
    return _document("Search plan", caption, "l" * (2 + len(places)) + "rrrrrrrrc", headers, rows)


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
    # One table, since that is what the reader takes.
    return _document("Upper limits", caption, "llrrrlrrl", headers, rows, max(1, len(rows)))


def _document(
    title: str, caption: str, layout: str, headers: dict[str, str], rows: list[list[str]], size: int = _ROWS_A_TABLE
) -> str:
    """Set some rows as tables of up to `size` rows each."""
    # The braces keep a first cell such as [13C] from being read as an option of the line break before it.
    lines = ["{}" + " & ".join(cells) + r" \\[2pt]" for cells in rows]
    parts = [_OPENING]
    for start in range(0, max(1, len(rows)), size):
        parts += [
            r"\begin{table}[htp]\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption[{title}]{{{f'{title}, continued.' if start else f'{title}. {caption}'}}}",
            rf"\begin{{tabular}}{{{layout}}}\hline",
            *(" & ".join(cells) + r" \\" for cells in (headers, headers.values())),
            r"\hline",
            *lines[start : start + size],
            r"\hline\end{tabular}\end{table}" + (r"\clearpage" if start + size < len(rows) else ""),
        ]
    return "\n".join([*parts, r"\endofplan", ""])


def _plan_row(row: dict[str, Any], places: list[str]) -> list[str]:
    mean = row["prediction"]
    return [
        _formula(row["smiles"]),
        _escaped(row["name"]) or _typewritten(row["smiles"]),
        *(_escaped(row[name]) for name in places),
        f"${mean:.1f}^{{{row['high'] - mean:+.1f}}}_{{{row['low'] - mean:+.1f}}}$",
        f"({row['dipole']:.1f})" if row["dipole_origin"] == LEARNED else f"{row['dipole']:.1f}",
        _frequency(row),
        *(_escaped(rounded(value)) for value in (row["e_upper"], 1e3 * row["peak"], row["snr"], row["hours"])),
        f"{row['p_detect']:.2f}",
        "yes" if row["has_laboratory_spectrum"] else "no",
    ]


def _frequency(row: dict[str, Any]) -> str:
    if np.isnan(frequency := row["frequency"]):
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
