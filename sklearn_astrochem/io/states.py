"""What a label says beyond its molecule: a vibrational state, or a part such as an ortho state or a conformer."""

import re

from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.resolving import resolve
from sklearn_astrochem.molecules.labels import LabelError, parse_label, without_markup

VIBRATION = r"(?<![A-Za-z])[vν]t?_?\d*\s*[=|]\s*(\d+)"
_SYNONYMS = {"t": "trans", "c": "cis", "g": "gauche", "a": "anti"}
_BARE = re.compile(r"[A-Z\d]*[+-]?")


def vibration_of(label: str) -> int:
    """Count the vibrational quanta in a label, even one whose molecule is not known."""
    if not re.search("[vν]|nu|upsilon", label):
        return 0
    try:
        return parse_label(label).vibration
    except LabelError:
        return sum(map(int, re.findall(VIBRATION, without_markup(label[:120]))))


def part_of(label: str, catalogue: Catalogue) -> str:
    """Name the part of its species that a label stands for; empty if it stands for all."""
    try:
        part = "" if _BARE.fullmatch(label) else resolve(label, catalogue).part
    except LabelError:
        return ""
    return _SYNONYMS.get(part, part)


def is_understood(label: str) -> bool:
    """Whether the catalogue makes sense of all of a label, or its vibrational state is plain."""
    try:
        resolve(label, Catalogue.of())
    except LabelError:
        return vibration_of(label) > 0 or bool(re.match("(?:ortho|para)-[a-z]{4}", label.lower()))
    return True
