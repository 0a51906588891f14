"""Work through joblib, so that any of its backends can run it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from joblib import Parallel, delayed

# Starting worker processes costs about as much as handling this many molecules.
WORTH_WORKERS = 20_000


def map_parts[Result](
    function: Callable[..., Result], parts: Iterable[Any], *args: Any, n_molecules: int, n_jobs: int | None
) -> list[Result]:
    """Return `function(part, *args)` for each part, in workers if there are enough molecules for them to pay."""
    if n_molecules < WORTH_WORKERS:
        return [function(part, *args) for part in parts]
    return Parallel(n_jobs)(delayed(function)(part, *args) for part in parts)


def map_chunks[Result](
    function: Callable[..., Result],
    items: Sequence[Any],
    *args: Any,
    n_jobs: int | None = None,
    chunk_size: int = 2_000,
) -> list[Result]:
    """Split molecules into chunks for `map_parts`."""
    chunks = (items[start : start + chunk_size] for start in range(0, len(items), chunk_size))
    return map_parts(function, chunks, *args, n_molecules=len(items), n_jobs=n_jobs)
