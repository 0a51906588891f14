"""What it takes to establish a molecule that is new to space, after Snyder et al. 2005 (ApJ 619, 914)."""

import numpy as np

from sklearn_astrochem._tables import Array

# A first detection needs this many lines at the threshold, or a stack at this multiple of it, which is 5σ for 3σ lines.
LEAST_LINES, STACK_FACTOR = 3, 5 / 3


def discovery_columns(limits: Array, may_stack: bool = True) -> Array:
    """Return the log10 column that a discovery takes, from that at which each line is seen, along the second axis.

    A stack leaves the best line out, lest that one alone carry it. It means nothing in a crowded spectrum.
    """
    ordered = np.sort(limits, axis=1)
    if not may_stack:
        return ordered[:, LEAST_LINES - 1]
    with np.errstate(divide="ignore"):
        stacked = np.log10(STACK_FACTOR) - np.log10((100.0 ** -ordered[:, 1:]).sum(axis=1)) / 2
    return np.minimum(ordered[:, LEAST_LINES - 1], stacked)
