"""Run quantum calculations, keeping each result on disk."""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from joblib import Parallel, delayed
from tqdm import tqdm

from sklearn_astrochem._files import cache_folder, write_whole
from sklearn_astrochem.molecules import Species
from sklearn_astrochem.properties.calculation import DFT, XTB, Calculation, CalculationError

# Part of each file's name. Raise it when a change to the calculation alters its results.
_RECIPE = 2
# In heavy atoms. DFT takes about a minute at its limit.
_LARGEST_FOR_DFT, MAX_CALCULATED = 10, 70


def method_for(species: Species) -> str:
    """Choose the method that a molecule's size allows."""
    if species.size > MAX_CALCULATED:
        raise ValueError(
            f"{species.formula} is larger than the limit of {MAX_CALCULATED} heavy atoms for a calculation."
        )
    return DFT if species.size <= _LARGEST_FOR_DFT else XTB


def calculate_all(
    jobs: Sequence[tuple[str, str]],
    *,
    cache: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: bool = False,
) -> list[Calculation | str]:
    """Return the calculation for each (SMILES, method), or the reason why there is none."""
    if not (find_spec("tblite") and find_spec("pyscf")):
        raise ImportError("Calculations need tblite and pyscf: install this package with its 'quantum' extra.")
    folder = cache_folder() / "calculations" if cache is None else Path(cache).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    running = Parallel(n_jobs, return_as="generator", batch_size=1)(delayed(_cached)(*job, folder) for job in jobs)
    return list(tqdm(running, "Calculating", len(jobs), disable=not progress, delay=1, mininterval=1))


def _cached(smiles: str, method: str, folder: Path) -> Calculation | str:
    path = folder / f"{hashlib.sha256(f'{smiles} {method} {_RECIPE}'.encode()).hexdigest()[:24]}.json"
    # A file that is missing, emptied or damaged is calculated again.
    with suppress(FileNotFoundError, ValueError, TypeError):
        stored = json.loads(path.read_bytes())
        return stored if isinstance(stored, str) else Calculation(*stored)
    from sklearn_astrochem.properties.quantum import calculate

    try:
        outcome: Calculation | str = calculate(smiles, method)
    except CalculationError as error:
        outcome = str(error)
    write_whole(path, json.dumps(outcome).encode())
    return outcome
