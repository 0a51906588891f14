"""Headings among the rows of a table, which may name a group of molecules or make the rows below them limits."""

import re

from sklearn_astrochem.catalogue.entries import Catalogue, name_key
from sklearn_astrochem.io.numbers import plain, without_marks

# Any heading may change what its rows mean, so it is passed over only if each word is about groups of molecules.
_GROUP_NOUN = (
    r"bearing|containing|species|molecules|compounds|(?:in)?organics|coms|(?:hydro)?carbons|chains|rings|metals|detect(?:ed|ions)"
    r"|isotopolog\w+|isotopes|isomers|neutrals|(?:cat|an)?ions|radicals|aromatics|(?:di|tri|poly)?atom(?:ic)?s"
    r"|nitriles|(?:iso)?cyanides|cyanopolyynes|alcohols|aldehydes|amines|amides|ethers|esters|acids|hydrides"
)
_GROUP_ADJECTIVE = (
    r"[chnospfd]|si|cl|cn|\d+|of|and|with|its|their|other|simple|complex|small|large|long|main|rare|new|only|firm|secure"
    r"|molecular|(?:in)?organic|prebiotic|interstellar|carbon|oxygen|nitrogen|sul(?:ph|f)ur|silicon|phosphorus|metal|chain"
    r"|deuterated|neutral|charged|protonated|cyclic|linear|aromatic|(?:un)?saturated|(?:di|tri|poly)?atomic"
)
_SOURCE_NOUN = r"sources|objects|targets|protostars|ysos|cores|corinos|clumps|disks|galaxies|class|detect(?:ed|ions)"
_SOURCE_ADJECTIVE = (
    r"\d|i+|and|low|intermediate|high|mass|massive|hot|warm|cold|dense|young|starless|p(?:re|roto)stellar"
)
# A heading that says no more than this makes its rows limits.
_LIMIT_HEADING = re.compile(
    r"(?:\d (?:σ|sigma) )?(?:(?P<side>upper|lower) limits?|non ?detections)(?: \d (?:σ|sigma))?"
)
UNSURE = "unsure"


def announced_limits(text: str) -> str:
    """Return "upper" or "lower" for a heading that makes its rows limits, and otherwise an empty string."""
    found = _LIMIT_HEADING.fullmatch(" ".join(_words(text)))
    return found["side"] or "upper" if found else ""


def names_a_group(text: str, *, of_sources: bool) -> bool:
    """Whether a line names a group of molecules, or in a sample one of sources, and says nothing else."""
    words, names = _words(text), Catalogue.of().names
    nouns, adjectives = (_SOURCE_NOUN, _SOURCE_ADJECTIVE) if of_sources else (_GROUP_NOUN, _GROUP_ADJECTIVE)
    is_understood = (re.fullmatch(f"{nouns}|{adjectives}", word) or name_key(word) in names for word in words)
    return any(re.fullmatch(nouns, word) for word in words) and all(is_understood)


def side_after(text: str, side: str) -> str:
    """Say whether rows are still limits below a further heading or comment, which may or may not end them."""
    return "" if not side or _words(text)[:1] in (["detections"], ["detected"]) else UNSURE


def _words(text: str) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", plain(without_marks(text[:200])))
