"""A cache for work that is done on many items at once."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence

from cachetools import LRUCache

# How many molecules each step of the work remembers.
REMEMBERED = 65_536


class Memory[Key: Hashable, Value]:
    """The latest results of one step, for the whole process."""

    def __init__(self) -> None:
        self._latest: LRUCache[Key, Value] = LRUCache(REMEMBERED)
        self._lock = threading.Lock()

    def recall(self, keys: Sequence[Key], work: Callable[[list[Key]], Iterable[Value]]) -> list[Value]:
        """Return the result for each key. `work` gets the distinct new keys, and gives theirs in order."""
        with self._lock:
            found = {key: self._latest[key] for key in keys if key in self._latest}
        if new := [key for key in dict.fromkeys(keys) if key not in found]:
            made = list(zip(new, work(new), strict=True))
            found.update(made)
            with self._lock:
                self._latest.update(made[-REMEMBERED:])
        return [found[key] for key in keys]
