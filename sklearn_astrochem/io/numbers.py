"""Numbers as astronomers write them."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from sklearn_astrochem.table.limits import DETECTION, LOWER, UPPER

MISSING = frozenset(
    ["", "-", "--", "---", "...", "nan", "na", "n/a", "#n/a", "null", "none", "?", "\\nodata", "\\ldots", "\\dots"]
)

_SUPERSCRIPTS = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_SYMBOLS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\?cdots|\. \. \.", "..."), (r"\\textsuperscript", "^"),
        (r"[−–—]", "-"), (r"\+/?-|\+or-|\\pm", "±"), (r"\*\*", "^"), (r"[×·⋅*]|\\times|\\cdot", "x"),
        (r"[≤≲⩽]|<=|<~|\\(?:lesssim|lsim|leqslant|leq?|la|lt|textless)(?![a-z])", "<"),
        (r"[≥≳⩾]|>=|>~|\\(?:gtrsim|gsim|geqslant|geq?|ga|gt|textgreater)(?![a-z])", ">"),
        (r"\\(?:simeq|sim|approx)|[∼≈≃]", "~"),
        (r"\\(?:mathrm|mathbf|mathit|textrm|text|rm|bf|ce)(?![a-z]) ?", ""),
        # A thin space may stand for the multiplication, and text from a PDF has lost the height of its exponents.
        (r"(?<=[\d)])\\[,;](?=10\^)", "x"), (r"(x ?|\((?=10\d\d ?cm))10([12]\d)(?![\d.])", r"\g<1>10^\2"),
        (r"[${}]|\\[,;!]", ""), (r"\\ ", " "),
    ]
]  # fmt: skip
# A mark from a LaTeX command is written ^{#2}, so that it cannot be taken for a power.
_MARKS = re.compile(
    r"\$?\^\{?(?:\\(?:rm|mathrm|it) ?)?\{?\(?"
    r"(?P<letters>#[^{}]*|[a-z](?:, ?[a-z])*|\\d?dag(?:ger)?|\\star|\\ast|[*†‡])\)?\}?\}?\$?(?![\w\\}])"
    r"|(?P<signs>[†‡§ᵃᵇᶜᵈᵉᶠᵍ]+)"
)
_FIXED = re.compile(r"\s*(?:\((?:fixed|fix|f|assumed|\$?\d ?\$?(?:σ|\\?sigma)\$?)\)|fixed|\*)$", re.IGNORECASE)
_SIGMAS = re.compile(r"(?:σ|sigma)\$?\)$", re.IGNORECASE)
_BRACKETED = re.compile(r"\[(?P<square>[^\[\]]*)\]|\((?P<round>[^()]*)\)")
_DECIMAL = r"(?:\d+\.?\d*|\.\d+)"
_PLAIN_NUMBER = re.compile(r"(?:\d+|\d+\.(?!\d{3}$)\d*)(?:[eE][+-]?\d{1,2})?")


def _power(name: str) -> str:
    return rf"(?:(?:[ed]|x10\^)(?P<{name}>[+-]?\d{{1,3}}))?"


_NUMBER = re.compile(
    rf"(?P<side>[<>])?[~=]?(?P<open>\()?(?P<value>[+-]?{_DECIMAL}){_power('own_power')}"
    rf"(?:±(?P<error>{_DECIMAL})|\^?\+(?P<plus>{_DECIMAL})[_/]?-(?P<minus>{_DECIMAL}))?"
    rf"(?(open)\))(?:\(±?(?P<brackets>[+-]?{_DECIMAL})\))?{_power('last_power')}"
)
_RANGE = re.compile(
    rf"~?(?P<open>\()?(?P<low>-?{_DECIMAL}){_power('low_power')}(?:-{{1,2}}|to)(?P<high>-?{_DECIMAL})"
    rf"(?(open)\)){_power('high_power')}"
)
_COMMA_DECIMAL = re.compile(r"\d,(?!\d{3}(?![\ded]))\d|(?<![\d.,])0,\d|\d{4},\d|\.\d{3}\.\d")
_POINT_DECIMAL = re.compile(r"\d\.(?!\d{3}(?![\ded]))\d|(?<![\d.,])0\.\d|\d{4}\.\d|,\d{3},\d")
_IN_THOUSANDS = re.compile(r"(?<![\d.])\d{1,3}(?:[ '’_]\d{3})+(?!\d)")


class NumberError(ValueError):
    """A cell is not a number. The message continues the sentence "<cell> ..."."""


class Number(NamedTuple):
    """A value, its error (NaN if it has none), and its side if it is a limit."""

    value: float
    error: float = math.nan
    side: int = DETECTION


def plain(text: str) -> str:
    """Rewrite typeset and LaTeX signs in a plain, lower-case form."""
    text = unicodedata.normalize("NFKC", _SUPERSCRIPTS.sub(r"^\g<0>", text)).lower().strip()
    if not re.fullmatch(r"[\d.e]*", text):
        for pattern, replacement in _SYMBOLS:
            text = pattern.sub(replacement, text)
    return text.strip()


def without_marks(text: str) -> str:
    """Take the footnote marks off a header, a label or a number."""
    # A mark may open or close the mathematics that it stands in, and what is left of that is harmless.
    return _MARKS.sub("", text).strip()


def marks_of(text: str) -> set[str]:
    """Return a cell's footnote marks."""
    letters = [mark.strip("# ") for one in _MARKS.finditer(text) for mark in (one["letters"] or "").split(",")]
    signs = unicodedata.normalize("NFKC", "".join(one["signs"] or "" for one in _MARKS.finditer(text)))
    return {*letters, *signs, *("*" if text.endswith("*") else "")} - {""}


def with_marks(text: str, marks: Iterable[str]) -> str:
    """Add footnote marks to a cell."""
    return text + "".join(f"^{{#{mark}}}" for mark in marks)


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, in any reading."""
    try:
        return not math.isnan(read_number(cell, decimal_mark([cell]) or ".", "error").value)
    except NumberError:
        return False


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Return the decimal mark that a table's unambiguous numbers use, or None if they do not settle it."""
    text = " ".join(cells).lower()
    comma, point = bool(_COMMA_DECIMAL.search(text)), bool(_POINT_DECIMAL.search(text))
    return None if comma == point else "," if comma else "."


def read_number(
    cell: str, decimal: str | None = ".", parentheses: str | None = None, *, geometric: bool = False
) -> Number:
    """Read one cell, which is NaN if it is empty.

    `parentheses` says whether ``1.2(13)`` holds an "exponent" or an "error" in the last digits. A range gives
    its middle, which may be the `geometric` mean, and half its width.

    Examples
    --------
    >>> read_number("(3.2±0.4)×10¹³")
    Number(value=32000000000000.0, error=4000000000000.0, side=0)
    """
    if len(cell) > 100:
        raise NumberError("is not a number")
    if _PLAIN_NUMBER.fullmatch(cell):
        return Number(float(cell))
    text = plain(_FIXED.sub("", without_marks(cell))).removeprefix("'")
    if _SIGMAS.search(without_marks(cell)) and not re.search(r"[<>±]|\d\(|\^\+", text):
        raise NumberError("has a σ but no error, so it may be a limit; write that as <1e12")
    if held_fixed := _BRACKETED.fullmatch(text):
        text = held_fixed["square"] or held_fixed["round"] or ""
    if text in MISSING:
        return Number(math.nan)
    text = _IN_THOUSANDS.sub(lambda number: re.sub(r"\D", "", number[0]), text)
    if re.search(r"\d\s+\d", re.sub(r"(?<=\d)\s+(?=10\^)", "x", text)):
        raise NumberError("holds more than one number")
    text = re.sub(r"(?<=[\d)])\s+(?=10\^)", "x", text).replace(" ", "")
    text = re.sub(
        r"^([<>~]*)10\^", r"\g<1>1e", re.sub(r"[\d.,]*[.,][\d.,]*[ed]?", lambda m: _with_point(m[0], decimal), text)
    )
    text = re.sub(r"\^\(([+-]?\d+)\)", r"^\1", text)
    text = re.sub(rf"_(-{_DECIMAL})\^(\+{_DECIMAL})", r"^\2_\1", text)  # The upper error comes first.
    if match := _NUMBER.fullmatch(text):
        return _number(match, parentheses)
    if match := _RANGE.fullmatch(text):
        return _middle(match, geometric)
    raise NumberError("is not a number")


def _middle(match: re.Match[str], geometric: bool) -> Number:
    low = float(f"{match['low']}e{match['low_power'] or match['high_power'] or 0}")
    high = float(f"{match['high']}e{match['high_power'] or 0}")
    # Old programs print 1.2e-13 as 1.2-13.
    may_be_exponent = geometric and "." in match["low"] and match["high"].isdigit() and not match["high_power"]
    if not low < high < math.inf or may_be_exponent or (geometric and low <= 0):
        raise NumberError("is neither a number nor a plain range")
    if not geometric:
        return Number((low + high) / 2, (high - low) / 2)
    middle = math.sqrt(low) * math.sqrt(high)
    return Number(middle, middle * math.log(high / low) / 2)


def _number(match: re.Match[str], parentheses: str | None) -> Number:
    own_power, last_power, brackets = match["own_power"], match["last_power"], match["brackets"]
    errors = [float(match[name]) for name in ("error", "plus", "minus") if match[name]]
    if brackets:
        is_error = "." in brackets or "(±" in match[0] or bool(own_power or last_power)
        reading = "error" if is_error else "exponent" if errors or brackets[0] in "+-" else parentheses
        if reading is None:
            raise NumberError("may hold an exponent or an error in brackets; set parentheses='exponent' or 'error'")
        if reading == "exponent":
            last_power = brackets
        else:
            places = 0 if "." in brackets else len(match["value"].partition(".")[2])
            errors = [abs(float(f"{brackets}e{int(own_power or 0) - places}"))]
    if own_power and last_power and (not errors or match["open"]):
        raise NumberError("has two exponents")
    # 3.2±0.4e13 shares one exponent, while 3.2e13±4e12 gives each its own.
    value = float(f"{match['value']}e{own_power or last_power or 0}")
    error = float(f"{sum(errors) / len(errors):.20f}e{last_power or 0}") if errors else math.nan
    if math.isinf(value) or math.isinf(error):
        raise NumberError("is too large")
    return Number(value, error, {"<": UPPER, ">": LOWER}.get(match["side"], DETECTION))


def _with_point(digits: str, decimal: str | None) -> str:
    """Take out the thousands separators, and write the decimal mark as a point."""
    decimal = decimal_mark([digits]) or (digits.rstrip("0123456789ed")[-1] if {*",."} <= {*digits} else decimal)
    if decimal is None and "," in digits:
        raise NumberError("may have a decimal comma or a thousands separator; set decimal=',' or '.'")
    point, separator = (",", ".") if decimal == "," else (".", ",")
    if separator in digits and not re.fullmatch(rf"\d{{1,3}}(\{separator}\d{{3}})+(\{point}\d*)?", digits):
        raise NumberError("is not a number")
    return digits.replace(separator, "").replace(point, ".")
