"""Candidates for an inventory that has no list of its own."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from rdkit import Chem

from sklearn_astrochem.explain.alphabet import Alphabet
from sklearn_astrochem.explain.candidates import collect, edit_proposals
from sklearn_astrochem.explain.plausibility import is_plausible
from sklearn_astrochem.molecules import Species, quiet_rdkit
from sklearn_astrochem.molecules.descriptors import count_of

_MOST_BASES = 100
_MOST_EDITS = 250
_ENOUGH = 100


def close_neighbours(detected: Sequence[Species]) -> list[str]:
    """Return SMILES one small edit from a detected family, made only of kinds of atom and bond already seen.

    If there are plenty, those next to a single detected family are left out.
    """
    families = list(dict.fromkeys(one.family for one in detected))
    alphabet = Alphabet.from_species(families, isotopes=False)
    seen = set().union(*map(_parts, families))
    verdicts = dict.fromkeys(families, False)

    def keep(one: Species) -> bool:
        if one not in verdicts:
            verdicts[one] = _parts(one) <= seen and is_plausible(one)
        return verdicts[one]

    smiles, support = {}, Counter[Species]()
    with quiet_rdkit():
        for base in sorted(families, key=lambda one: one.size)[:_MOST_BASES]:
            found = collect(edit_proposals(base, alphabet), base, keep, _MOST_EDITS)[0]
            smiles.update({one: str(proposal.smiles) for one, proposal in found.items()})
            support.update(found.keys())
    least = 2 if sum(count > 1 for count in support.values()) >= _ENOUGH else 1
    return [smiles[one] for one, count in support.items() if count >= least]


def _parts(species: Species) -> set[Any]:
    """Return the kind of ion or radical, the kinds of atom, and each bonded pair of elements."""
    graph = species.graph()
    Chem.GetSSSR(graph)
    ring_size = graph.GetRingInfo().MinAtomRingSize
    atoms = {
        (atom.GetSymbol(), atom.GetDegree(), atom.GetNumExplicitHs(), ring_size(atom.GetIdx()))
        for atom in graph.GetAtoms()
    }
    bonds = {frozenset([bond.GetBeginAtom().GetSymbol(), bond.GetEndAtom().GetSymbol()]) for bond in graph.GetBonds()}
    return {(species.charge, count_of(species, "radical")), *atoms, *bonds}
