"""Split LaTeX tables into cells. Astropy's readers lose the rows of units and the notes, so they do not serve."""

import re
from collections.abc import Iterator

from sklearn_astrochem.io.raw import Line, Skipped

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\})*\}"
_OPTION = r"(?:\[[^\]\n]*\])?"
_OPENING = re.compile(r"\\begin\{(?P<kind>(?:tabular|deluxetable|longtable|planotable)[x*]?)\}")
_ARGUMENTS = re.compile(rf"\s*{_OPTION}(?:{_GROUP})?{_OPTION}(?:{_GROUP})?")
_COMMENT = re.compile(r"(?<!\\)%.*")
_NOTE = re.compile(
    rf"\\(?:tablecaption|caption|tablecomments|tablerefs|tablenotetext\{{[^{{}}]*\}}){_OPTION}\s*{_GROUP}"
)
# Where a footnote starts, with its mark.
_FOOTNOTE = re.compile(
    r"\\(?:tablenotetext|tablefoottext)\{([^{}]*)\}|\\item\[([^\]]*)\]|(?<![\w}$])\$\^\{?\(?([a-z*]|\\d?dagger)\)?\}?\$"
)
_HEADING = re.compile(rf"\\(?:cutinhead|sidehead)\s*(?P<braced>{_GROUP})")
_LAYOUT = re.compile(
    rf"\\(?:label|tabletypesize|tablewidth|tablecolumns|tablenum|noalign|cline|[vh]space\*?|[vh]?phantom)\s*{_GROUP}"
    rf"|\\cmidrule(?:\(\w*\))?{_GROUP}|\\(?:addlinespace|(?:top|mid|bottom)rule){_OPTION}"
    r"|\\(?:hline|tableline|enddata|end(?:first)?head|end(?:last)?foot|colnumbers|decimals|rotate|centering|ph[nds])\b"
)
_ROW_END = re.compile(r"\\\\\*?(?:\[-?[\d.]+ ?\w\w\])?|\\(?:startdata|tabularnewline|cr)\b")
_SPAN = re.compile(rf"\\(?P<kind>multicolumn|multirow)\{{(?P<count>\d{{1,2}})\}}(?:{_GROUP}|\*)(?P<cell>{_GROUP})")
_MARK = re.compile(r"\\(?:tablenotemark|tablefootmark|tnote|footnotemark)[{\[](?P<mark>[^\]{}]*)[\]}]")
_WRAPPER = re.compile(rf"\\(?:colhead|textbf|textit|emph|mbox|texttt|num)(?P<braced>{_GROUP})")
_HEAD = re.compile(rf"\\tablehead\s*(?P<braced>{_GROUP})")


def is_latex(text: str) -> bool:
    """Whether a text holds a LaTeX table."""
    return bool(_OPENING.search(text))


def split_latex(text: str) -> dict[str, tuple[list[Line], list[Skipped]]]:
    """Return each table's lines, with its captions and notes."""
    text, tables = _COMMENT.sub("", text.replace("\r\n", "\n")), {}
    for opening in _OPENING.finditer(text):
        number, end = text.count("\n", 0, opening.start()) + 1, text.find(rf"\end{{{opening['kind']}}}", opening.end())
        if end < 0:
            raise ValueError(f"The {opening['kind']} that begins in line {number} has no end.")
        body = _ARGUMENTS.sub(_line_breaks, text[opening.end() : end], count=1)
        # Notes lie in the table environment round this one, or if there is none, anywhere in the file.
        before, after = text[: opening.start()].rpartition(r"\begin{table")[2], text[end:].partition(r"\end{table}")[0]
        notes = list(_notes([before, *(one[0] for one in _NOTE.finditer(body)), after.partition("}")[2]], number))
        body = _LAYOUT.sub(_line_breaks, _NOTE.sub(_line_breaks, body))
        body = _HEADING.sub(lambda heading: rf"{_unbraced(heading)} \\", body)
        tables[f"line {number}"] = list(_lines(_HEAD.sub(_unbraced, body), number)), notes
    if not tables:
        raise ValueError("The only LaTeX table is commented out.")
    return tables


def _notes(texts: list[str], number: int) -> Iterator[Skipped]:
    for text in texts:
        marked = _FOOTNOTE.sub(lambda one: f"\0^{''.join(filter(None, one.groups())).strip('$^')} ", text)
        for piece in marked.split("\0"):
            words = " ".join(re.sub(r"\\(?:table\w+|caption|centering|(?:begin|end|label)\{.*?\})", " ", piece).split())
            if re.search(r"[A-Za-z]{3}", words):
                yield Skipped(number, words, "note" if words.startswith("^") else "caption")


def _line_breaks(found: re.Match[str]) -> str:
    """Remove markup, but keep the count of lines."""
    return "\n" * found[0].count("\n")


def _unbraced(found: re.Match[str]) -> str:
    return found["braced"][1:-1]


def _lines(body: str, number: int) -> Iterator[Line]:
    continued: dict[int, list[str]] = {}  # For each column, what a \multirow still has to fill.
    for row in _ROW_END.split(body):
        cells: list[str] = []
        for cell in re.split(r"(?<!\\)&", row) if row.strip() else []:
            span, waiting = _SPAN.fullmatch(cell.strip()), continued.get(len(cells))
            text = _cell_text(span["cell"][1:-1] if span else cell)
            if span and span["kind"] == "multirow":
                continued[len(cells)] = [text] * (int(span["count"]) - 1)
            elif waiting:
                above = waiting.pop()
                text = text or above
            cells += [text, *[""] * (int(span["count"]) - 1)] if span and span["kind"] == "multicolumn" else [text]
        yield Line(number + row[: len(row) - len(row.lstrip())].count("\n"), cells)
        number += row.count("\n")


def _cell_text(cell: str) -> str:
    cell = _MARK.sub(lambda found: "^{#" + found["mark"].strip("$^") + "}", cell)
    cell = _WRAPPER.sub(_unbraced, cell)
    return " ".join(re.sub(r"\\([&%#_])", r"\1", cell.replace("~", " ")).split())
