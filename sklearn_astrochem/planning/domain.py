"""The chemistry that an inventory covers, outside which a prediction is an extrapolation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sklearn_astrochem.molecules import Species
from sklearn_astrochem.table.inventory import Inventory

# A molecule may be this much larger than the largest detected one and still count as inside.
_SIZE_MARGIN = 1.25


@dataclass(frozen=True)
class Domain:
    """The elements, charges and largest size in an inventory."""

    elements: list[str]
    charges: list[int]
    largest: int

    @classmethod
    def of(cls, species: Sequence[Species]) -> Domain:
        """Summarise an inventory."""
        elements = {"H"}.union(*(one.elements for one in species))
        return cls(sorted(elements), sorted({one.charge for one in species}), max(one.size for one in species))

    @classmethod
    def by_source(cls, inventory: Inventory) -> list[Domain]:
        """Return the domain of each source's detections, and last that of all, which stands for a new source."""
        everywhere, source, domains = list(inventory.detections()), inventory.source, []
        for code in range(len(inventory.sites.sources)):
            own = np.unique(inventory.codes[inventory.detected & (source == code)])
            domains.append(cls.of([inventory.species[at] for at in own] or everywhere))
        return [*domains, cls.of(everywhere)]

    def departures(self, species: Species) -> list[str]:
        """Say in words how a species lies outside."""
        found = [f"no detection has {element}" for element in species.elements if element not in self.elements]
        if species.charge not in self.charges:
            found.append(f"no detection has charge {species.charge:+d}")
        if species.size > _SIZE_MARGIN * self.largest:
            found.append(f"{species.size} heavy atoms, where detections have up to {self.largest}")
        if "." in species.skeleton:
            found.append("not a single molecule")
        return found
