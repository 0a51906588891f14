"""Candidates for an inventory that has no list of its own."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from rdkit import Chem

from sklearn_astrochem.molecules import Species, quiet_rdkit
from sklearn_astrochem.molecules.descriptors import count_of
from sklearn_astrochem.molecules.editing.alphabet import Alphabet
from sklearn_astrochem.molecules.editing.draft import Draft
from sklearn_astrochem.molecules.editing.edits import Editor
from sklearn_astrochem.molecules.editing.plausibility import is_plausible
from sklearn_astrochem.molecules.identity import identify_all

_MOST_BASES, _MOST_EDITS = 100, 300
_ENOUGH = 100


def close_neighbours(detected: Sequence[Species]) -> dict[Species, str]:
    """Return the molecules one small edit from a detected family, made only of kinds of atom and bond already seen.

    If there are plenty, those next to a single detected family are left out.
    """
    families = list(dict.fromkeys(one.family for one in detected))
    alphabet = Alphabet.from_species(families, isotopes=False)
    parts = set().union(*(_parts(one.graph()) for one in families))
    kinds = {(one.charge, count_of(one, "radical")) for one in families}
    drafts, support = dict[Any, Draft](), Counter[Any]()
    with quiet_rdkit():
        for base in sorted(families, key=lambda one: one.size)[:_MOST_BASES]:
            made = {edit.draft.sketch(): edit.draft for edit in islice(Editor(base, alphabet).edits(), _MOST_EDITS)}
            drafts |= made
            support.update(filter(None, made))
        for least in (2, 1):
            chosen = (drafts[key] for key, count in support.items() if count >= least)
            finished = plausible_results(draft for draft in chosen if _parts(draft.graph) <= parts)
            found = {one: smiles for one, smiles in finished if (one.charge, count_of(one, "radical")) in kinds}
            if len(found) >= _ENOUGH:
                break
    return {one: smiles for one, smiles in found.items() if one not in families}


def plausible_results(drafts: Iterable[Draft]) -> Iterator[tuple[Species, str]]:
    """Finish each distinct draft, and yield those that could be molecules, with their SMILES."""
    texts = [draft.finish() or "" for draft in {draft.sketch(): draft for draft in drafts}.values()]
    for species, smiles in zip(identify_all(texts), texts, strict=True):
        if isinstance(species, Species) and is_plausible(species):
            yield species, smiles


def _parts(graph: Chem.Mol) -> set[Any]:
    """Return the kinds of atom, and each bonded pair of elements."""
    Chem.GetSSSR(graph)
    ring_size = graph.GetRingInfo().MinAtomRingSize
    atoms = [graph.GetAtomWithIdx(index) for index in range(graph.GetNumAtoms())]
    kinds = {(atom.GetSymbol(), atom.GetDegree(), atom.GetNumExplicitHs(), ring_size(atom.GetIdx())) for atom in atoms}
    return kinds | {(atom.GetSymbol(), other.GetSymbol()) for atom in atoms for other in atom.GetNeighbors()}
