"""Chunked work through joblib, so that any of its backends can run it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs

Result = TypeVar("Result")

# Starting worker processes costs about as much as handling this many molecules.
WORTH_WORKERS = 20_000


def workers_for(n_molecules: int, n_jobs: int | None) -> int:
    """Return how many workers to use, which is 1 unless more would pay."""
    return effective_n_jobs(n_jobs) if n_molecules >= WORTH_WORKERS else 1


def map_chunks(
    function: Callable[..., Result],
    items: Sequence[Any],
    *args: Any,
    n_jobs: int | None = None,
    chunk_size: int = 2_000,
) -> list[Result]:
    """Return `function(chunk, *args)` for each chunk of `items`, in workers if they would pay."""
    chunks = (items[start : start + chunk_size] for start in range(0, len(items), chunk_size))
    if workers_for(len(items), n_jobs) == 1:
        return [function(chunk, *args) for chunk in chunks]
    return Parallel(n_jobs=n_jobs)(delayed(function)(chunk, *args) for chunk in chunks)
