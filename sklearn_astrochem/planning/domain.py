"""The chemistry that an inventory covers, outside which a prediction is an extrapolation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.table.sightings import Sightings

# A molecule may be this much larger than the largest detected one and still count as inside.
_SIZE_MARGIN = 1.25


@dataclass(frozen=True)
class Domain:
    """The elements, charges and largest size in an inventory."""

    elements: list[str]
    charges: list[int]
    largest: int

    @classmethod
    def of(cls, species: Sequence[Species]) -> "Domain":
        """Summarise an inventory."""
        elements = {"H"}.union(*(one.elements for one in species))
        return cls(sorted(elements), sorted({one.charge for one in species}), max(one.size for one in species))

    @classmethod
    def by_source(cls, sightings: Sightings) -> list["Domain"]:
        """Return the domain of each source's detections, and last that of all, which stands for a new source."""
        everywhere, source, domains = list(sightings.detections()), sightings.source, []
        for code in range(len(sightings.sites.sources)):
            own = np.unique(sightings.codes[sightings.detected & (source == code)])
            domains.append(cls.of([sightings.species[at] for at in own] or everywhere))
        return [*domains, cls.of(everywhere)]

    def departures(self, species: Species) -> dict[str, float]:
        """Say in words how a species lies outside, with the variance that each way adds, in dex²."""
        found = {f"no detection has {element}": 1.0 for element in species.elements if element not in self.elements}
        if species.charge not in self.charges:
            found[f"no detection has charge {species.charge:+d}"] = 0.5 * max(1, abs(species.charge))
        if (excess := species.size / (_SIZE_MARGIN * self.largest)) > 1:
            found[f"{species.size} heavy atoms, where detections have up to {self.largest}"] = 2 * math.log(excess)
        if "." in species.skeleton:
            found["not a single molecule"] = 1.0
        return found

    def doubt(self, species: Species) -> float:
        """Return the variance to add for a species, which is zero inside the domain."""
        return sum(self.departures(species).values())
