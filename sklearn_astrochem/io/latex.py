"""Split LaTeX tables into cells. Astropy's readers lose the rows of units and the notes, so they do not serve."""

import re
from collections.abc import Iterator
from typing import Any

from pylatexenc import latexwalker, macrospec

from sklearn_astrochem.io.raw import Line, Skipped

# Each kind of markup, with its arguments as pylatexenc spells them: { is required, [ optional and * a star.
_TABLES = {"tabular": "[{", "tabular*": "{[{", "tabularx": "{[{", "longtable": "[{", "longtable*": "[{"}
_TABLES |= dict.fromkeys(["deluxetable", "deluxetable*", "planotable"], "{[")
_NOTES = {"caption": "*[{", "tablecaption": "[{", "tablecomments": "{", "tablerefs": "{", "tablenotetext": "{{"}
_LAYOUT = {
    **dict.fromkeys("hline tableline enddata endhead endfirsthead endfoot endlastfoot colnumbers decimals".split(), ""),
    **dict.fromkeys("rotate centering phn phd phs".split(), ""),
    **dict.fromkeys("label tabletypesize tablewidth tablecolumns tablenum noalign cline cmidrule".split(), "[{"),
    **dict.fromkeys("vspace hspace phantom vphantom hphantom".split(), "*{"),
    "rule": "[{{",
    **dict.fromkeys("addlinespace toprule midrule bottomrule".split(), "["),
}
_ROW_ENDS = dict.fromkeys(["\\", "startdata", "tabularnewline", "cr"], "")
_WHOLE_ROWS = dict.fromkeys(["tablehead", "cutinhead", "sidehead"], "{")
_MARKS = {"tablenotemark": "{", "tablefootmark": "{", "tnote": "{", "footnotemark": "["}
# The last argument of each of these is its text.
_WRAPPERS = dict.fromkeys("colhead textbf textit emph mbox texttt num makecell shortstack".split(), "[{")
_WRAPPERS |= {"multicolumn": "{{{", "multirow": "{[{[{"}
_MOST_SPANNED = 99
_GROUP = r"(?:[^{}]|\{[^{}]*\})*"
_REPEATED = re.compile(rf"\*\{{(?P<count>\d+)\}}\{{(?P<columns>{_GROUP})\}}")
_LAYOUT_PIECE = re.compile(rf"@\{{(?P<between>{_GROUP})\}}|\{{{_GROUP}\}}|\[.*?\]|(?P<column>[A-Za-z])")
# Such a unit holds for each column that it spans.
_UNIT_OF_AREA = re.compile(r"\$?[(\[].*m[^,;A-Za-z]*-2\W*[)\]]\$?")

_OPENING = re.compile(rf"\\begin\{{(?:{'|'.join(map(re.escape, _TABLES))})\}}")
# Comments, and the two arguments that pylatexenc cannot tell from text: \cmidrule(lr) and \\[2pt].
_IGNORED = re.compile(r"(?<!\\)%.*|(?<=\\cmidrule)\(\w*\)|(?<=\\\\)\*?(?:\[-?[\d.]+ ?\w\w\])?")
# Where a footnote starts, with its mark.
_FOOTNOTE = re.compile(
    r"\\(?:tablenotetext|tablefoottext)\{([^{}]*)\}|\\item\[([^\]]*)\]|(?<![\w}$])\$\^\{?\(?([a-z*]|\\d?dagger|\\ast|\\star)\)?\}?\$"
)


def is_latex(text: str) -> bool:
    """Whether a text holds a LaTeX table."""
    return bool(_OPENING.search(text))


def split_latex(text: str) -> dict[str, tuple[list[Line], list[Skipped]]]:
    """Return each table's lines, with its captions and notes."""
    text, tables, end = _IGNORED.sub("", text.replace("\r\n", "\n")), {}, 0
    walker = latexwalker.LatexWalker(text, _context(), tolerant_parsing=False)
    while opening := _OPENING.search(text, end):
        number = walker.pos_to_lineno_colno(opening.start())[0]
        try:
            table, start, length = walker.get_latex_environment(opening.start())
        except latexwalker.LatexWalkerError as error:
            raise ValueError(f"The table that begins in line {number} has no end, or is broken: {error}") from None
        end = start + length
        # Notes lie in the table environment round this one, or if there is none, anywhere in the file.
        before, after = text[:start].rpartition(r"\begin{table")[2], text[end:].partition(r"\end{table}")[0]
        within = [node.latex_verbatim() for node in table.nodelist if _macro(node) in _NOTES]
        tables[f"line {number}"] = (
            list(_joined(_lines(table.nodelist, walker), _argument(table, -1))),
            list(_notes([before, *within, after], number)),
        )
    if not tables:
        raise ValueError("The only LaTeX table is commented out.")
    return tables


def _context() -> macrospec.LatexContextDb:
    macros = _NOTES | _LAYOUT | _ROW_ENDS | _WHOLE_ROWS | _MARKS | _WRAPPERS
    context = macrospec.LatexContextDb()
    context.add_context_category(
        "tables",
        [macrospec.MacroSpec(*item) for item in macros.items()],
        [macrospec.EnvironmentSpec(*item) for item in _TABLES.items()],
        [macrospec.SpecialsSpec("&")],
    )
    return context


def _notes(texts: list[str], number: int) -> Iterator[Skipped]:
    for text in texts:
        marked = _FOOTNOTE.sub(lambda one: f"\0^{''.join(filter(None, one.groups())).strip('$^')} ", text)
        for piece in marked.split("\0"):
            words = " ".join(re.sub(r"\\(?:table\w+|caption|centering|(?:begin|end|label)\{.*?\})", " ", piece).split())
            if re.search(r"[A-Za-z]{3}", words):
                yield Skipped(number, words, "note" if words.startswith("^") else "caption")


def _rows(nodes: list[Any]) -> Iterator[list[list[Any]]]:
    """Yield each row as the nodes of each of its cells."""
    cells: list[list[Any]] = [[]]
    for node in nodes:
        if _macro(node) in _WHOLE_ROWS:
            yield from _rows(getattr(node.nodeargd.argnlist[-1], "nodelist", []))
        elif _macro(node) in _ROW_ENDS:
            yield cells
            cells = [[]]
        elif isinstance(node, latexwalker.LatexSpecialsNode):
            cells.append([])
        else:
            cells[-1].append(node)
    yield cells


def _lines(nodes: list[Any], walker: latexwalker.LatexWalker) -> Iterator[Line]:
    continued: dict[int, list[str]] = {}  # For each column, what a \multirow still has to fill.
    for row in _rows(nodes):
        first = next((node for cell in row for node in cell if _text(node).strip()), None)
        cells: list[str] = []
        for cell in row if first or len(row) > 1 else []:
            text = " ".join("".join(map(_text, cell)).split())
            if (height := _span(cell, "multirow")) > 1:
                continued[len(cells)] = [text] * (height - 1)
            elif waiting := continued.get(len(cells)):
                above = waiting.pop()
                text = text or above
            cells += [text, *[text if _UNIT_OF_AREA.fullmatch(text) else ""] * (_span(cell, "multicolumn") - 1)]
        if first:
            indent = len(first.latex_verbatim()) - len(first.latex_verbatim().lstrip())
            yield Line(walker.pos_to_lineno_colno(first.pos + indent)[0], cells)


def _joined(lines: Iterator[Line], layout: str) -> Iterator[Line]:
    """Join the cells of a number that is split over two columns, as in r@{.}l, with what is set between them."""
    layout = _REPEATED.sub(lambda one: one["columns"] * min(int(one["count"]), _MOST_SPANNED), layout)
    joints, column = {}, 0
    for piece in _LAYOUT_PIECE.finditer(layout):
        column += bool(piece["column"])
        if re.search(
            r"[.,±×]|\\pm|\\times", re.sub(r"\\[,;]|\\h\w+\*?\{.*?\}|\\extracolsep.*", "", piece["between"] or "")
        ):
            joints[column] = piece["between"]
    for number, cells in lines:
        for column in sorted(joints, reverse=True):
            if 0 < column < len(cells):
                second = cells.pop(column)
                cells[column - 1] += second and joints[column] + second
        yield Line(number, cells)


def _span(cell: list[Any], macro: str) -> int:
    """Return how many rows or columns a cell covers."""
    counts = [_argument(node, 0).strip() for node in cell if _macro(node) == macro]
    return min(int(counts[0]), _MOST_SPANNED) if counts and counts[0].isdecimal() else 1


def _text(node: Any) -> str:
    """Write a node without its layout. Mathematics and unknown macros stay, for the readers of labels and numbers."""
    name = _macro(node)
    if name in _LAYOUT or name in _NOTES:
        return ""
    if name in _ROW_ENDS:
        return " "
    if name in _MARKS:
        return "^{#" + _argument(node, -1).strip("$^") + "}"
    if name in _WRAPPERS:
        return _argument(node, -1)
    if hasattr(node, "nodelist"):
        left, right = getattr(node, "delimiters", ("", ""))
        return left + "".join(map(_text, node.nodelist)) + right
    return name if name in ("&", "%", "#", "_") else node.latex_verbatim().replace("~", " ")


def _argument(node: Any, position: int) -> str:
    argument = node.nodeargd.argnlist[position]
    return "" if argument is None else "".join(map(_text, getattr(argument, "nodelist", [argument])))


def _macro(node: Any) -> str:
    return getattr(node, "macroname", "")
