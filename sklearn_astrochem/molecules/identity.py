"""Identify many molecules at once, remembering the latest."""

from collections.abc import Callable, Sequence
from typing import Any

from sklearn_astrochem._memory import Memory
from sklearn_astrochem._parallel import map_chunks
from sklearn_astrochem.molecules.parsing import NOTATIONS, RUN, MoleculeError, parse, quiet_rdkit
from sklearn_astrochem.molecules.species import Species, species_using_up

# The species of a string, or the reason why it has none.
_identified = {notation: Memory[str, Species | str]() for notation in NOTATIONS}


def identify_all(items: Sequence[Any], notation: str = "smiles", n_jobs: int | None = None) -> list[Species | str]:
    """Return each item's species, or the reason why it has none."""

    def work(new: Sequence[Any]) -> list[Species | str]:
        return [outcome for chunk in map_chunks(_identify_chunk, new, notation, n_jobs=n_jobs) for outcome in chunk]

    # Only text is safe to hash, and so to remember.
    texts = list(dict.fromkeys(item for item in items if isinstance(item, str)))
    of_text = dict(zip(texts, _identified[notation].recall(texts, work), strict=True))
    others = iter(work([item for item in items if not isinstance(item, str)]))
    return [of_text[item] if isinstance(item, str) else next(others) for item in items]


def _identify_chunk(items: Sequence[Any], notation: str) -> list[Species | str]:
    outcomes: list[Species | str] = []
    with quiet_rdkit():
        for start in range(0, len(items), RUN):
            parsed = [_or_cause(parse, item, notation) for item in items[start : start + RUN]]
            outcomes += [mol if isinstance(mol, str) else _or_cause(species_using_up, mol) for mol in parsed]
    return outcomes


def _or_cause(step: Callable[..., Any], *args: Any) -> Any:
    try:
        return step(*args)
    except MoleculeError as error:
        return str(error)
