"""Three ways to get candidates: small edits, STONED, and the user's own list."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rdkit import Chem

from sklearn_astrochem.catalogue.entries import Catalogue
from sklearn_astrochem.catalogue.names import naming_columns
from sklearn_astrochem.explain.bridge import mutate_selfies
from sklearn_astrochem.explain.explanation import could_exist
from sklearn_astrochem.molecules import Species, parse
from sklearn_astrochem.molecules.editing.alphabet import Alphabet
from sklearn_astrochem.molecules.editing.edits import Editor
from sklearn_astrochem.molecules.formulae import format_formula
from sklearn_astrochem.molecules.identity import identify_all
from sklearn_astrochem.molecules.selfies_rules import decode_selfies, encode_selfies
from sklearn_astrochem.molecules.spelling import random_spelling, to_smiles

# The search handles at most this many heavy atoms for each candidate allowed, which bounds its time on large molecules.
_WORK = 40


class Proposal(NamedTuple):
    """A structure that may be invalid or a repeat; `kind` and `words` are empty if no edit is known."""

    smiles: str | None
    kind: str = ""
    words: str = ""


def edit_proposals(base: Species, alphabet: Alphabet) -> Iterator[Proposal]:
    """Yield the result of each small edit."""
    return (Proposal(edit.draft.finish(), edit.kind, edit.words) for edit in Editor(base, alphabet).edits())


def stoned_proposals(base: Species, alphabet: Alphabet, count: int, seed: int) -> Iterator[Proposal]:
    """Yield exmol's mutations, of one or two SELFIES symbols, on random spellings of the base."""
    rng, mol = np.random.default_rng(seed), parse(to_smiles(base))
    count = max(2, min(count, count * _WORK // (4 * base.size)))
    spellings = [encode_selfies(random_spelling(mol, rng, kekuleSmiles=True)) for _ in range(count // 2)]
    for mutant in mutate_selfies(spellings, alphabet.selfies(), seed):
        mol = Chem.MolFromSmiles(decode_selfies(mutant))
        yield Proposal(Chem.MolToSmiles(mol) if mol else None)


def collect(
    proposals: Iterable[Proposal], base: Species, keep: Callable[[Species], Any], most: int | None
) -> tuple[dict[Species, Proposal], bool]:
    """Return the distinct valid species other than the base, and whether the search was cut short."""
    found, seen = dict[Species, Proposal](), {base}
    for attempt, proposal in enumerate(proposals):
        (outcome,) = identify_all([proposal.smiles or ""])
        species = outcome if isinstance(outcome, Species) else base
        if most is not None and (attempt - 50) * base.size * max(1, abs(base.charge)) > most * _WORK:
            return found, True
        if species not in seen and keep(species):
            if len(found) == most:
                return found, True
            found[species] = proposal if proposal.kind else _described(proposal, base, species)
        seen.add(species)
    return found, False


def candidate_table(
    found: Mapping[Species, Proposal], scores: Mapping[str, Any], detected: Collection[Species]
) -> pd.DataFrame:
    """Return each candidate's names, its edit, the columns in `scores`, and whether it is known or could exist."""
    species, entries = list(found), Catalogue.of().entries
    in_space = np.array([one in detected or bool(one in entries and entries[one].year) for one in species], bool)
    return pd.DataFrame(
        {
            "smiles": pd.array([proposal.smiles for proposal in found.values()], dtype="str"),
            **naming_columns(species),
            "edit": [proposal.words for proposal in found.values()],
            "kind": [proposal.kind for proposal in found.values()],
            **scores,
            "in_inventory": np.array([one in detected for one in species], bool),
            "known_in_space": in_space,
            "could_exist": in_space | could_exist(species),
        }
    )


def _described(proposal: Proposal, base: Species, species: Species) -> Proposal:
    """Describe a change that no edit made, by its formula."""
    gained, lost = species.atoms - base.atoms, base.atoms - species.atoms
    parts = [f"{verb} {format_formula(atoms, 0)}" for verb, atoms in [("gains", gained), ("loses", lost)] if atoms]
    if species.charge != base.charge:
        parts.append(f"charge {species.charge:+d}" if species.charge else "neutral")
    kind = (
        "replace" if gained and lost else "add" if gained else "remove" if lost else "charge" if parts else "rearrange"
    )
    return Proposal(proposal.smiles, kind, ", ".join(parts) or "isomer")
