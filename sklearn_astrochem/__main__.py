"""The command line as a program of its own: ``sklearn-astrochem``, or ``python -m sklearn_astrochem``."""

import gc
import os
import sys

from sklearn_astrochem.cli import main

# Imports make many objects and free none, so looking for garbage as often as Python does is time lost.
_OBJECTS_BETWEEN_COLLECTIONS = 500_000
# NumPy and SciPy each have BLAS threads, which compete for the cores while they wait. This limits the wait to 2^16
# cycles.
_IDLE_SPIN = "16"


def program() -> None:
    """Run a command and exit."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", _IDLE_SPIN)
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    status = main()
    gc.freeze()  # Spares one more search for garbage on the way out.
    sys.exit(status)


if __name__ == "__main__":
    program()
