"""Parse astronomers' labels, such as ``H13CN``, ``c-C$_3$H$_2$`` or ``HC-13-CCN, v7=1``."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, groupby, islice, product
from typing import NamedTuple

from sklearn_astrochem.molecules.formulae import Atoms, charge_suffix, isotope_name
from sklearn_astrochem.molecules.parsing import ELEMENTS, PERIODIC_TABLE

MAX_LABEL_LENGTH = 120
_MAX_ATOMS = 1_000
_MOST_PLACINGS = 200

_PLAIN = re.compile(r"(?:[A-Za-z\d ,;()'+_-]|=(?![A-Z]))*")
_SUPERSCRIPT_MASS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+(?=[A-Z])")
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹]+[⁺⁻]")
# Markup, and what replaces it, in order. ^13^ marks a mass number from here on.
_SHORTHAND = re.compile(r"nu|Me|Et|\d_|\d\)$")
_MARKUP = [
    (r"[−–‐‑]", "-"),
    (r"[’′]|\^?\{?\\prime\}?", "'"),
    (r"\\nu\b|\\nu(?=_)|(?<![a-z])nu(?=_?\d)|ν|\\upsilon|\\varv", "v"),
    (r"\\Sigma|\\Pi", "Σ"),
    (r"<sup>(.*?)</sup>|\\textsuperscript\{(.*?)\}", r"^{\1\2}"),
    (r"<sub>(.*?)</sub>|\\textsubscript\{(.*?)\}", r"_{\1\2}"),
    (r"(?<=[A-Za-z)])_(\d+)_", r"\1"),  # CDS closes its subscripts and superscripts: CH_3_OH, H^13^CO^+^.
    (r"\^(\d+)\^(?=[A-Z])|\^([+-])\^", r"^\1\2"),
    (r"(?<![A-Za-z])Me(?=[A-Z])", "CH3"),
    (r"(?<![A-Za-z])Et(?=[A-Z])", "C2H5"),
    (r" ?\((?:J ?= ?)?\d+ ?- ?\d+\)$", ""),  # The line that was observed, as in CO (1-0).
    (r"</?(?:[ib]|font)(?: [^<>]*)?>", ""),
    (r"\\(?:math|text)(?:rm|it|bf)\b|\\(?:rm|it|text|ce|ch|chem|emph|mbox|ensuremath)\b|\\[,!;]", ""),
    (r"\\ |~", " "),
    (r"_\{(\d+)\}|\$_(\d+)\$", r"\1\2"),
    (r"[${}]", ""),
    (r"(?<=[A-Z\d)])[=≡](?=[A-Z])", ""),  # Bonds add nothing to a formula such as H2C=CHOH.
]
_MASS_FORMS = [
    (r"[(\[]\^?(\d+)[-^]?([A-Z][a-z]?)[)\]]", r"^\1^\2"),  # (13^C), [13C]
    (r"\^(\d+)(?=[A-Z])", r"^\1^"),  # ^13C
    (r"(?<=[A-Z\d)]) (\d\d)(?=[CNOS](?![a-hj-km-z]))", r"^\1^"),  # H2 13CO, as pasted from a paper
    (r"(?<=\d)-(\d\d)-(?=[A-Z])", r"^\1^"),  # H2-13-CCS
    (r"(?<![A-Za-z\d])Li-([67])-?", r"^\1^Li"),
    (r"([A-Z][a-z]?)-(\d\d)(?:-(?=[A-Z\d()+])|(?![\d^]))", r"^\2^\1"),  # C-13-, as CDMS and JPL write it
]

_ISOMER = r"cyclo|cyc|iso|tert|[clniZ]|\d{1,2}(?:,\d{1,2})*"
# These may also name an isomer, as in o-C6H4 or E-HNCHCN: only the molecule can tell.
_STATE = (
    r"ortho|para|meta|[opm]|AA|AE|EA|EE|E[12]?|A[12+-]?|(?:s-)?(?:trans|cis)|gauche[+-]?|anti|syn|eq|ax|equatorial|axial"
    r"|Trans|Cis|Gauche|Anti|Syn|[aAgGtT]['p]?(?:[aAgGtTc]['p]?){0,4}|c[ct]|s|[OP]"
)
_PREFIX = re.compile(
    rf"\(?(?:(?P<isomer>{_ISOMER}|[CL])|(?P<state>{_STATE}))\)?(?:-\s*| )(?!atom)(?=[A-Za-z(^]|\d+[-A-Z])"
)
_MODE = r"(?:v\s?_?\s?(?:t|\d{1,2}[ab]?)?)"
# A range or list counts as its lowest level; ^2 is a bending mode's angular momentum.
_MORE_LEVELS = r"(?:\s?[-,&/]\s?\d{1,2}(?![\dv])|\^\d)*"
_MODES = rf"{_MODE}(?:\s?[,/+=]\s?{_MODE})*"
# Which line list a catalogue means, or the electronic ground state.
_REMARKS = r"hyp\d?|hfs|HFS|jpl|JPL|cdms|CDMS|LTE|isolated|atom|[abc]-type|gs|ground(?: state)?"
_TERM = r"[Xx]?\s?\^?\d\^?[ΣΠ][+-]?(?:_?\d/2)?"
_SUFFIXES = {
    "levels": rf"(?:-(?=v[t\d])|[\s,;_(/]*){_MODES}\s*[=|]\s*(?P<quanta>\d{{1,2}}){_MORE_LEVELS}\)?",
    "mode": r"(?:[\s,;_(+-]+(?P<quanta>\d)?)?v_?\d{1,2}\)?",
    "state": rf"[\s,;_(-]+(?P<state>{_STATE}|I{{1,3}}|ip|oop)(?:[- ]conformer)?\)?(?![A-Za-z]|-type)",
    "remark": rf"[\s,;_(-]+(?:{_REMARKS}|{_TERM})\)?",
    "component": r"\s?[_#]\d{1,2}|;#\d{1,2}",
    "end": r"[\s,;]+$",
}
_SYMBOL = "|".join(sorted([*ELEMENTS, "D", "T"], key=len, reverse=True))
_TOKEN = re.compile(rf"(?:\^(?P<mass>\d{{1,3}})\^)?(?P<symbol>{_SYMBOL}|[()])(?P<count>\d*)")
_FORMULA = re.compile(rf"\d{{0,3}}(?:{_TOKEN.pattern})+")
_CHARGE = re.compile(
    r"\^(?P<size>[2-9])(?P<sign>[+-])|\^?(?P<signs>\++|-+(?![\w(]))(?P<after>[2-9]\d?)?|(?P<anion>-)(?=v)"
)
_HYDROGENS = {"D": 2, "T": 3}
# Radioactive isotopes that are sought in space. Others have to be marked, since HC13N is a chain.
_RADIOACTIVE = {("C", 14), ("Al", 26), ("Cl", 36), ("Ca", 41), ("Fe", 60)}
_TWO_LETTERS = re.compile("SI|CL|NA|MG|AL|CA|FE|TI|HE|AR|LI|NE|BR|ZN|CR")


class LabelError(ValueError):
    """A label cannot be read. The message continues the sentence "<label> ..."."""


class Token(NamedTuple):
    """An element or a bracket, how often it repeats, and the mass number of a rare isotope."""

    symbol: str
    times: int = 1
    mass: int = 0


class Label(NamedTuple):
    """A parsed label.

    Attributes
    ----------
    tokens : tuple of Token
        The formula as written, with its isotopes.
    charge : int
        The net charge.
    isomer : tuple of str
        Prefixes such as ``c``, ``n`` or ``1``.
    states : tuple of str
        Words for a spin, symmetry or conformer state, such as ``o``, ``E`` or ``aGg'``.
    vibration : int
        Vibrational quanta; 0 if the ground state is included.
    """

    tokens: tuple[Token, ...]
    charge: int = 0
    isomer: tuple[str, ...] = ()
    states: tuple[str, ...] = ()
    vibration: int = 0

    @property
    def atoms(self) -> Atoms:
        """Counts by (element, mass number)."""
        groups: list[Atoms] = [Counter()]
        for symbol, times, mass in self.tokens:
            if symbol == "(":
                groups.append(Counter())
            elif symbol == ")":
                inside = groups.pop()
                groups[-1].update({atom: count * times for atom, count in inside.items()})
            else:
                groups[-1][symbol, mass] += times
        return groups[0]

    @property
    def has_isotopes(self) -> bool:
        """Whether any atom is a rare isotope."""
        return any(token.mass for token in self.tokens)

    @property
    def parent_formula(self) -> str:
        """The formula without isotopes and with like neighbours merged: HC3N for HCC13CN."""
        parts = []
        for symbol, run in groupby(self.tokens, lambda token: token.symbol):
            counts = [token.times for token in run]
            parts += [symbol + _subscript(count) for count in (counts if symbol in "()" else [sum(counts)])]
        return "".join(parts)

    def with_isotopes(self, atoms: Atoms) -> Iterator[Label]:
        """Yield the ways to write the rare isotopes among `atoms` into this label, which has none."""
        singles = [Token(one.symbol) if one.symbol != ")" else one for one in self.tokens for _ in range(_copies(one))]
        rare = [(element, mass, count) for (element, mass), count in atoms.items() if mass]
        # Deuterium is written after hydrogen, as in CH2DOH, so its later places come first.
        places = [
            combinations(
                sorted((at for at, one in enumerate(singles) if one.symbol == element), reverse=element == "H"), count
            )
            for element, _, count in rare
        ]
        for choice in islice(product(*places), _MOST_PLACINGS):
            masses = {at: mass for chosen, (_, mass, _) in zip(choice, rare, strict=True) for at in chosen}
            label = self._replace(tokens=tuple(one._replace(mass=masses.get(at, 0)) for at, one in enumerate(singles)))
            if label.atoms == atoms:
                yield label._replace(tokens=_merged(label.tokens, self.tokens))

    def __str__(self) -> str:
        """Write the label plainly, with its isotopes in square brackets."""
        names = [isotope_name(symbol, mass) for symbol, _, mass in self.tokens]
        formula = "".join(
            (f"[{name}]" if name[0].isdigit() else name) + _subscript(token.times)
            for name, token in zip(names, self.tokens, strict=True)
        )
        return "-".join([*self.isomer, *self.states, formula]) + charge_suffix(self.charge)


def _copies(token: Token) -> int:
    return 1 if token.symbol == ")" else token.times


def _merged(singles: tuple[Token, ...], written: tuple[Token, ...]) -> tuple[Token, ...]:
    """Join atoms into the runs in which they were written, but spell out a run of mixed heavy isotopes."""
    tokens: list[Token] = []
    remaining = iter(singles)
    for token in written:
        run = list(islice(remaining, _copies(token)))
        if token.symbol == ")" or (token.symbol != "H" and len({one.mass for one in run}) > 1):
            tokens += run
        else:
            tokens += [Token(token.symbol, len(list(like)), mass) for mass, like in groupby(run, lambda one: one.mass)]
    return tuple(tokens)


def without_markup(text: str) -> str:
    """Rewrite LaTeX, HTML and Unicode in plain characters."""
    if _PLAIN.fullmatch(text) and not _SHORTHAND.search(text):
        return " ".join(text.split())
    text = _SUPERSCRIPTS.sub(r"^\g<0>", _SUPERSCRIPT_MASS.sub(r"^\g<0>", text))
    text = unicodedata.normalize("NFKC", text).strip()
    for pattern, replacement in _MARKUP:
        text = re.sub(pattern, replacement, text)
    return " ".join(text.split())


def parse_label(text: str, *, bare_masses: bool = True) -> Label:
    """Parse a label, every part of which has to be understood.

    Digits that can be a mass number are one, so HC15N is HCN with 15N, unless `bare_masses` is False.

    Examples
    --------
    >>> label = parse_label("HC-13-CCN, v7=2")
    >>> label.parent_formula, label.has_isotopes, label.vibration
    ('HC3N', True, 2)
    """
    if len(text) > MAX_LABEL_LENGTH:
        raise LabelError(f"is longer than the limit of {MAX_LABEL_LENGTH} characters")
    text = without_markup(text)
    for pattern, replacement in _MASS_FORMS:
        text = re.sub(pattern, replacement, text)
    isomer, states = [], []
    while prefix := _PREFIX.match(text):
        if prefix["isomer"]:
            isomer.append(prefix["isomer"] if prefix["isomer"] == "Z" else prefix["isomer"].lower())
        else:
            states.append(prefix["state"].lower() if prefix["state"] in ("O", "P") else prefix["state"])
        text = text[prefix.end() :]
    formula, rest = _split_formula(_with_subscripts(_recased(text)))
    charge, rest = _read_charge(rest)
    vibration, more_states = read_suffixes(rest)
    label = Label(_tokens(formula, bare_masses), charge, tuple(isomer), (*states, *more_states), vibration)
    if label.atoms.total() > _MAX_ATOMS:
        raise LabelError(f"has more than the limit of {_MAX_ATOMS} atoms")
    return label


def read_suffixes(text: str) -> tuple[int, list[str]]:
    """Return the vibrational quanta and the states in what follows a formula or a name."""
    vibration, states = 0, []
    while text:
        matches = ((kind, re.match(pattern, text)) for kind, pattern in _SUFFIXES.items())
        kind, match = next(((kind, match) for kind, match in matches if match), ("", None))
        if match is None:
            raise LabelError(f"ends in {text.strip()!r}, which is no charge or state that is understood")
        if kind in ("levels", "mode"):
            vibration += int(match["quanta"] or 1)
        elif kind == "state":
            states.append(match["state"])
        text = text[match.end() :]
    return vibration, states


def _recased(text: str) -> str:
    """Give a formula that is all in one case, such as SIO or hcn, its usual case."""
    formula = re.match(r"[^\s,;_v-]*", text)[0]  # type: ignore[index]
    if formula.isupper() or formula.islower():
        return _TWO_LETTERS.sub(lambda match: match[0].capitalize(), formula.upper()) + text[len(formula) :]
    return text


def _with_subscripts(text: str) -> str:
    """Drop the underscores of subscripts. Beside bare digits, as in H2CO_2, a last one numbers a component."""
    formula = re.match(r"(?:[A-Za-uw-z\d()^]|_(?=[2-9]|1\d))*", text)[0]  # type: ignore[index]
    has_bare_digits = re.search(r"(?<![_\d])\d", formula) and not re.search(r"_\d+\D", formula)
    return text if has_bare_digits else formula.replace("_", "") + text[len(formula) :]


def _split_formula(text: str) -> tuple[str, str]:
    """Return the longest leading formula whose brackets are balanced, and the rest."""
    match, depth, end = _FORMULA.match(text), 0, 0
    for position, character in enumerate(match[0] if match else "", 1):
        depth += {"(": 1, ")": -1}.get(character, 0)
        if depth < 0:
            break
        if depth == 0:
            end = position
    # A last bracket such as (A) or (E) holds a state; "()" holds nothing.
    if not re.search("[A-Z]", text[:end]) or "()" in text[:end] or re.match("[a-uw-z]", text[end:]):
        raise LabelError("is neither a formula nor a known name")
    return text[:end], text[end:]


def _read_charge(text: str) -> tuple[int, str]:
    match = _CHARGE.match(text)
    if match is None or match["anion"] or (match["after"] and match["signs"] == "-"):
        return 0, text
    if match["size"]:
        return int(match["sign"] + match["size"]), text[match.end() :]
    size = int(match["after"] or len(match["signs"]))
    return size if match["signs"][0] == "+" else -size, text[match.end() :]


def _tokens(formula: str, bare_masses: bool) -> tuple[Token, ...]:
    tokens: list[Token] = []
    digits = re.match(r"\d*", formula)[0]  # type: ignore[index]
    for match in _TOKEN.finditer(formula, len(digits)):
        symbol, mass = match["symbol"], int(match["mass"] or 0)
        if not mass and (bare_masses or not tokens):
            digits, mass = _split_mass(digits, symbol, is_first=not tokens)
        tokens = _with_count(tokens, digits)
        if symbol in _HYDROGENS:
            symbol, mass = "H", _HYDROGENS[symbol]
        elif mass and (symbol in "()" or not PERIODIC_TABLE.GetMassForIsotope(symbol, mass)):
            raise LabelError(f"has the isotope {mass}{symbol}, which does not exist")
        elif mass and mass == PERIODIC_TABLE.GetMostCommonIsotope(symbol):
            mass = 0
        tokens.append(Token(symbol, 1, mass))
        digits = match["count"]
    return tuple(_with_count(tokens, digits))


def _split_mass(digits: str, symbol: str, *, is_first: bool) -> tuple[str, int]:
    """Split the digits before a symbol into the count of what came before, and this atom's mass number."""
    if not digits or symbol not in ELEMENTS:
        return digits, 0
    if is_first:
        return "", int(digits)
    mass = int(digits[-2:])
    occurs = PERIODIC_TABLE.GetAbundanceForIsotope(symbol, mass) or (symbol, mass) in _RADIOACTIVE
    return (digits[:-2], mass) if mass >= 10 and occurs else (digits, 0)


def _with_count(tokens: list[Token], digits: str) -> list[Token]:
    if not digits:
        return tokens
    if not tokens or tokens[-1].symbol == "(" or digits == "1" or digits[0] == "0" or len(digits) > 3:
        raise LabelError(f"has the number {digits}, which is neither a count nor a mass")
    return [*tokens[:-1], tokens[-1]._replace(times=int(digits))]


def _subscript(count: int) -> str:
    return str(count) if count > 1 else ""
