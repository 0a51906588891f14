"""XCLASS's molfit files, in which a line names a molecule and the lines below it are its components."""

import re

from sklearn_astrochem.io.raw import Line

_MOLECULE = re.compile(r"(?P<label>[^%\s].*;\S*)\s+(?P<count>\d+)")
_NUMBER = re.compile(r"[-+]?[\d.]+(?:[eEdD][-+]?\d+)?")
# The last figure is an offset from the source's velocity, and so no v_lsr.
_HEADERS = ["species", "source_size", "t_rot", "N", "line_width", "velocity offset"]


def is_molfit(text: str) -> bool:
    """Whether the first line that is no comment names a molecule and counts its components, and figures follow."""
    first, second, *_ = [*filter(None, map(_content, text[:20_000].splitlines())), "", ""]
    return bool(_MOLECULE.fullmatch(first)) and ";" not in second and len(_NUMBER.findall(second)) >= 4


def split_molfit(text: str) -> list[Line]:
    """Return a header, and a row for each component."""
    lines, label, awaited = [Line(0, _HEADERS)], "", 0
    for number, line in enumerate(text.splitlines(), 1):
        if not (content := _content(line)):
            continue
        if bool(found := _MOLECULE.fullmatch(content)) == bool(awaited):
            raise ValueError(f"Line {number} does not fit the count of components that XCLASS was given for {label}")
        if found:
            label, awaited = found["label"], int(found["count"])
            continue
        figures = list(filter(_NUMBER.fullmatch, content.split()))
        if len(figures) in (12, 15):  # In a fit, each value follows its lower and upper bound.
            figures = figures[2::3]
        if len(figures) not in (4, 5):
            raise ValueError(
                f"Line {number} has XCLASS parameters beyond a size, T, N, a width and an offset. Take those out."
            )
        lines.append(Line(number, [label, *["", *figures][-5:]]))
        awaited -= 1
    if awaited:
        raise ValueError(f"The XCLASS file ends before the last component of {label}")
    return lines


def _content(line: str) -> str:
    return line.partition("%")[0].strip()
