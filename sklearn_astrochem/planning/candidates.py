"""The molecules that a search considers, if it is given none."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from sklearn_astrochem.atlas.store import Atlas
from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.molecules import Molecules, Species, quiet_rdkit, read_molecules
from sklearn_astrochem.molecules.descriptors import count_of
from sklearn_astrochem.molecules.editing.draft import Draft
from sklearn_astrochem.planning.neighbours import close_neighbours, plausible_results
from sklearn_astrochem.planning.rules import Relatives

MAX_CANDIDATES = 5_000
# The largest number of families that are edited, smallest first, and the size of the largest ring system that gets
# another ring.
_MOST_BASES, _LARGEST_GROWN = 250, 14

Rule = Callable[[Relatives], Iterator[Draft]]


def default_candidates(inventory: Sequence[Species], atlas: Atlas) -> Molecules:
    """Return what an atlas lists, then the relatives of an inventory's molecules, then their neighbours."""
    listed = [one.smiles for one in atlas.listings]
    found = dict(zip(read_molecules(listed).per_row(), listed, strict=True))
    known = [species for species, one in zip(found, atlas.listings, strict=True) if one.year]
    bases = sorted(dict.fromkeys(one.flat for one in inventory), key=lambda one: one.size)[:_MOST_BASES]
    taken = {one.flat for one in found}

    def propose(rule: Rule, parents: Iterable[Species]) -> list[Species]:
        """Add what a rule makes of some molecules, and return all of that."""
        made = dict(plausible_results(draft for one in dict.fromkeys(parents) for draft in rule(Relatives(one))))
        found.update({one: smiles for one, smiles in made.items() if one not in taken})
        taken.update(made)
        return list(made)

    with quiet_rdkit():
        chains = [one for one in bases if not count_of(one, "rings")]
        homologues, swapped = propose(Relatives.homologues, bases), propose(Relatives.swaps, bases)
        for rule in (Relatives.ions, Relatives.radicals, Relatives.derivatives):
            propose(rule, chains)
        propose(Relatives.homologues, swapped)
        propose(Relatives.ions, [one for one in homologues if one.atoms["H", 0] <= 1])

        rings = [one for one in bases if count_of(one, "rings")]
        rings += propose(Relatives.bare_rings, rings)
        if rings:  # An inventory with no ring gives no reason to seek large ones.
            rings += [one for one in known if count_of(one, "rings") and one.size <= _LARGEST_GROWN]
        larger = propose(Relatives.larger_rings, rings)
        larger += propose(Relatives.larger_rings, [one for one in larger if one.size <= _LARGEST_GROWN])
        propose(Relatives.derivatives, [one for one in dict.fromkeys(rings + larger) if _is_bare_ring(one)])
    if len(found) < MAX_CANDIDATES:
        found |= {one: smiles for one, smiles in close_neighbours(bases).items() if one.flat not in taken}
    entries = Catalogue.of().entries
    species = list(found)[:MAX_CANDIDATES]
    smiles = pd.Series([entries[one].smiles if one in entries else found[one] for one in species], dtype=object)
    return Molecules(smiles, "smiles", species, np.arange(len(species)), {})


def _is_bare_ring(species: Species) -> bool:
    return all(atom.IsInRing() for atom in species.graph().GetAtoms())
