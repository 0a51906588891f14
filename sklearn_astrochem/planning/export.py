"""A plan as CSV, ECSV or a LaTeX table, in which users' text stays text."""

import io
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

from sklearn_astrochem._files import write_whole
from sklearn_astrochem._tables import inert_csv
from sklearn_astrochem.catalogue.names import typeset
from sklearn_astrochem.io.typed import import_astropy
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.properties.record import LEARNED
from sklearn_astrochem.rendering import rounded
from sklearn_astrochem.spectra.lines import COMPUTED

SUFFIXES = (".csv", ".ecsv", ".tex")
LATEX_ROWS = 20
_UNITS = {"dipole": "D", "isomer_gap": "kJ / mol", "frequency": "GHz", "e_upper": "K", "peak": "K", "hours": "h"}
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
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise ValueError(f"Cannot write {path.name}: a plan's file ends in one of {list(SUFFIXES)}.")
    rows = plan.head(top or (LATEX_ROWS if suffix == ".tex" else len(plan)))
    write_whole(path, {".csv": inert_csv, ".ecsv": _ecsv, ".tex": _latex}[suffix](rows).encode())


def _ecsv(plan: pd.DataFrame) -> str:
    import_astropy("ECSV")
    from astropy.table import Table

    table, text = Table.from_pandas(plan.astype({"j_upper": float})), io.StringIO()
    for name, unit in _UNITS.items():
        table[name].unit = unit
    table.meta = {"notes": plan.attrs.get("notes", []), "columns": "Column densities are log10 of N in cm^-2."}
    table.write(text, format="ascii.ecsv")
    return text.getvalue()


def _latex(plan: pd.DataFrame) -> str:
    places = [name for name in ("source", "environment") if name in plan and plan[name].nunique() > 1]
    headers = {
        "Molecule": "", "Name": "", **dict.fromkeys(map(str.capitalize, places), ""), r"$\log N$": "(cm$^{-2}$)",
        r"$\mu$": "(D)", r"$\nu$": "(GHz)", r"$E_u$": "(K)", "Peak": "(mK)", "S/N": "", "Time": "(h)",
        "$p$": "", "Lab.": "",
    }  # fmt: skip
    caption = " ".join(
        [
            _escaped(" ".join(plan.attrs.get("notes", []))),
            r"Intervals hold 90\%, and $p$ is the chance of a detection. A dipole in brackets is a learned estimate.",
            r"A frequency marked $\sim$ is computed, and only good to a few per cent.",
        ]
    )
    rows = [_latex_row(row, places) for row in plan.to_dict("records")]
    tables = [
        "\n".join(
            [
                r"\begin{table}[htp]\centering\footnotesize\setlength{\tabcolsep}{4pt}",
                rf"\caption[Search plan]{{{'Search plan, continued.' if start else f'Search plan. {caption}'}}}",
                rf"\begin{{tabular}}{{{'l' * (2 + len(places))}rrrrrrrrc}}\hline",
                *(" & ".join(cells) + r" \\" for cells in (headers, headers.values())),
                r"\hline",
                *rows[start : start + _ROWS_A_TABLE],
                r"\hline\end{tabular}\end{table}" + (r"\clearpage" if start + _ROWS_A_TABLE < len(rows) else ""),
            ]
        )
        for start in range(0, max(1, len(rows)), _ROWS_A_TABLE)
    ]
    return "\n".join([_OPENING, *tables, r"\endofplan", ""])


def _latex_row(row: dict, places: list[str]) -> str:
    is_computed, mean, frequency = row["line_origin"] == COMPUTED, row["prediction"], row["frequency"]
    cells = [
        _formula(typeset(Species.from_smiles(row["smiles"]))),
        _escaped(row["name"]) or rf"\texttt{{{_escaped(row['smiles'])}}}",
        *(_escaped(row[name]) for name in places),
        f"${mean:.1f}^{{{row['high'] - mean:+.1f}}}_{{{row['low'] - mean:+.1f}}}$",
        f"({row['dipole']:.1f})" if row["dipole_origin"] == LEARNED else f"{row['dipole']:.1f}",
        "--" if np.isnan(frequency) else rf"$\sim${frequency:.3g}" if is_computed else f"{frequency:.4f}",
        *(_escaped(rounded(value)) for value in (row["e_upper"], 1e3 * row["peak"], row["snr"], row["hours"])),
        f"{row['p_detect']:.2f}",
        "yes" if row["has_laboratory_spectrum"] else "no",
    ]
    # The braces keep a first cell such as [13C] from being read as an option of the line break before it.
    return "{}" + " & ".join(cells) + r" \\[2pt]"


def _formula(label: str) -> str:
    """Write a label's Unicode superscripts and subscripts as mathematics."""
    pieces = []
    for raised, lowered, plain in re.findall("([⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻]+)|([₀-₉]+)|(.)", label):
        digits = (raised or lowered).translate(_RAISED)
        pieces.append(f"$^{{{digits}}}$" if raised else f"$_{{{digits}}}$" if lowered else _escaped(plain))
    return "".join(pieces).replace("$$", "{}")


def _escaped(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return unicode_to_latex(printable, unknown_char_policy="replace", unknown_char_warning=False)
