"""Read astronomers' labels, such as ``H13CN`` or ``c-C3H2``, and compare them with structures."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import islice, product

from sklearn_astrochem.molecules.descriptors import COMPOSITION, composition
from sklearn_astrochem.molecules.formulae import Atoms, element_counts
from sklearn_astrochem.molecules.parsing import ELEMENTS, PERIODIC_TABLE
from sklearn_astrochem.molecules.species import Species

_MAX_LENGTH = 80
_MAX_READINGS = 500
# Past this element, a symbol that the structure lacks is more likely a footnote, as in HCNb.
_KRYPTON = 36
_PREFIX = re.compile(r"^(?:(?:[a-z']{1,7}|[AEZ]|[ag]G[ag]'?|G[ag]'?|\d(?:,\d)*|\([EZRS]\))-(?=[\w(\[^]))+")
# Whatever follows the formula: a state, a symmetry species or a component, as in _v7|1, (v=1), -A or _0.
_SUFFIX = re.compile(r"\s*\(?(?<![A-Z])\d?[vν]t?_?\d*\s*[=|].*|[\s,;:].*|_[A-Za-z].*|-(?:[A-Za-z]\w*)$|\*$")
_ISOTOPE_FORMS = [
    (re.compile(r"[(\[]\^?(\d+)[-^]?([A-Z][a-z]?)[)\]]"), r"<\1>\2"),  # (13^C), [13C]
    (re.compile(r"\^(\d+)(?=[A-Z])"), r"<\1>"),  # ^13C
    (re.compile(r" (\d\d)(?=[CNOS](?![a-hj-km-z]))"), r"<\1>"),  # H2 13CO, as pasted from a paper
    (re.compile(r"([A-Z][a-z]?)-(\d\d)-?"), r"<\2>\1"),  # C-13-
]
_HYDROGENS = {"D": 2, "T": 3}


def compare_label(label: str, species: Species) -> str | None:
    """Return "" if some reading of the label fits, None if it has none, or else what differs."""
    readings = list(islice(_readings(label, species.elements), _MAX_READINGS))
    if (species.atoms, species.charge) in readings:
        rings = composition(species)[COMPOSITION.index("rings")]
        return "shape" if label.startswith("l-" if rings else ("cyclo-", "cyc-")) else ""
    if any(atoms == species.atoms for atoms, _ in readings):
        return "charge"
    if any(element_counts(atoms) == element_counts(species.atoms) for atoms, _ in readings):
        return "isotopes"
    return "formula" if 0 < len(readings) < _MAX_READINGS else None


def _readings(label: str, elements: list[str]) -> Iterator[tuple[Atoms, int]]:
    """Yield each (atoms, charge) that a label could mean: HC13N is a long chain, or HCN with 13N."""
    if len(label) > _MAX_LENGTH:
        return
    text = re.sub(
        r"\\(?:mathrm|rm|text|ce)\b|[${}]", "", unicodedata.normalize("NFKC", label).replace("−", "-")
    ).strip()
    if re.search(r"-d\d?$", text):
        return  # CH3OH-d1 does not say where the deuterium is.
    text = _PREFIX.sub("", text)
    for pattern, replacement in _ISOTOPE_FORMS:
        text = pattern.sub(replacement, text)
    text = _SUFFIX.sub("", text)
    # _2 at the end is a component's number, or a subscript.
    for version in dict.fromkeys([re.sub(r"_\d+$", "", text), text]):
        for body, charge in _charges(version.replace("_", "")):
            yield from ((atoms, charge) for atoms in _formulae(body, [*ELEMENTS[:_KRYPTON], *elements], 0))
            if body.isupper() or body.islower():
                yield from ((atoms, charge) for atoms in _formulae(body, elements, re.IGNORECASE))


def _charges(text: str) -> Iterator[tuple[str, int]]:
    if match := re.fullmatch(r"(.*?)\^?([+-])([1-9])", text):
        yield match[1], int(match[2] + match[3])
        if match[2] == "-":
            yield match[1], 0  # CH3OH-2 is more likely a second component.
    elif match := re.fullmatch(r"(.*?)\^?(\++|-+)", text):
        sign = 1 if match[2][0] == "+" else -1
        yield match[1], sign * len(match[2])
        if double := re.fullmatch(r"(.+?)\^?([23])", match[1]):
            yield double[1], sign * int(double[2])
    else:
        yield text, 0


def _formulae(text: str, elements: list[str], flags: int) -> Iterator[Atoms]:
    symbols = "|".join(sorted([*elements, *_HYDROGENS], key=len, reverse=True))
    token = rf"(\d*)(?:<(\d{{1,3}})>)?({symbols}|[()]|$)"
    tokens = re.findall(token, text, flags)
    if "".join(f"{digits}{mass and f'<{mass}>'}{symbol}" for digits, mass, symbol in tokens) != text:
        return
    options = [list(_splits(digits, mass, symbol.capitalize())) for digits, mass, symbol in tokens]
    for choice in islice(product(*options), _MAX_READINGS):
        if atoms := _count(choice):
            yield atoms


def _splits(digits: str, mass: str, symbol: str) -> Iterator[tuple[int, int, str]]:
    """Split the digits before a symbol into the count of what came before, and this atom's mass number."""
    for cut in range(len(digits), -1, -1):
        count, rest = digits[:cut], digits[cut:]
        is_isotope = not mass and symbol in ELEMENTS and rest[:1] != "0" and len(rest) <= 3
        if rest and not (is_isotope and _is_near_stable(symbol, int(rest))):
            continue
        if count != "1" and count[:1] != "0" and len(count) <= 3:
            yield int(count or 1), int(rest or mass or 0), symbol


def _is_near_stable(element: str, mass: int) -> bool:
    """Whether digits can be a mass number; those before an H are always a count, since D has its own symbol."""
    return element != "H" and abs(mass - PERIODIC_TABLE.GetMostCommonIsotope(element)) <= 6


def _count(tokens: tuple[tuple[int, int, str], ...]) -> Atoms | None:
    groups: list[Atoms] = [Counter()]
    last: Atoms = Counter()
    for count, mass, symbol in tokens:
        if count > 1 and not last:
            return None
        groups[-1].update({atom: n * count for atom, n in last.items()})
        last = Counter()
        if symbol == "(":
            groups.append(Counter())
        elif symbol == ")":
            if len(groups) == 1:
                return None
            last = groups.pop()
        elif symbol in _HYDROGENS:
            last["H", _HYDROGENS[symbol]] = 1
        elif symbol:
            last[symbol, 0 if mass == PERIODIC_TABLE.GetMostCommonIsotope(symbol) else mass] = 1
    return groups[0] if len(groups) == 1 else None
