"""What the model takes from judgement, and not from a fit. The isotope ratios are in dilution.py."""

from typing import NamedTuple

# A table of up to the first number of families is a selection of molecules, and one of the second is a complete line
# survey.
SELECTION, INVENTORY = 15, 60
# The sensitivity of a table is measured at this quantile of its detections' line strengths.
FAINT_QUANTILE = 0.1
# In dex: without a laboratory spectrum, lines must be three times brighter before anybody assigns them.
UNASSIGNED_MARGIN = 0.5
# In dex: no column density is known better than a telescope's calibration.
CALIBRATION = 0.05
# In dex: how far a source's excitation temperature lies from that of its kind.
TEMPERATURE_SCATTER = 0.3
# A term's size in the atlas counts for as much as this many independent values in the user's table.
PRIOR_WEIGHT = 4
# In dex: where a size starts if the atlas cannot tell it, as for velocity components, which it does not have.
UNFITTED_SIZE = 0.15
# The terms that the sources of one table share start at this fraction of the size of each source's own.
SHARED_IN_TABLE = 0.5


class Kind(NamedTuple):
    """A kind of source: the group whose chemistry it shares, and what it is like where a table does not say."""

    group: str
    t_ex: float  # K
    line_width: float  # km/s
    source_size: float | None  # arcsec; None fills any beam
    receiver: str
    aliases: tuple[str, ...] = ()


KINDS = {
    "cold core": Kind("cold", 8, 0.6, None, "yebes-q", ("dark cloud", "prestellar core", "starless core")),
    "dense clump": Kind("cold", 25, 4, None, "iram-3mm"),
    "Galactic-centre cloud": Kind("cold", 10, 20, None, "yebes-q", ("Galactic center cloud",)),
    "galaxy": Kind("cold", 12, 150, 5, "alma-3"),
    "hot core": Kind("hot", 150, 5, 1, "alma-3", ("hot molecular core",)),
    "hot corino": Kind("hot", 125, 2, 0.5, "alma-6"),
    "carbon star": Kind("stellar", 25, 29, 30, "yebes-q", ("carbon-rich star",)),
    "diffuse cloud": Kind("diffuse", 5, 2, None, "iram-3mm"),
    "photodissociation region": Kind("diffuse", 20, 1, None, "iram-3mm", ("PDR",)),
}
NEW_KIND = "a new kind"
_MIDDLING = Kind("", 30, 2, None, "iram-3mm")


def typical(kind: str) -> Kind:
    """Return what a kind of source is like. Any other than those listed is a group of its own."""
    return KINDS.get(kind) or _MIDDLING._replace(group=kind)
