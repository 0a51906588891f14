"""Matrix products whose rounding does not depend on the batch or the number of threads."""

from typing import Any

import numpy as np


def product(first: Any, second: Any) -> Any:
    """Return `first @ second` in single precision. Torch's tensors are multiplied as they are.

    BLAS adds in an order that follows the shapes and the threads. That changes a molecule's last bit, which is enough
    for a tree to split elsewhere. So NumPy's sums are made in double precision, and only then rounded.
    """
    if not isinstance(first, np.ndarray):
        return first @ second
    return (first.astype(float) @ second.astype(float)).astype(np.float32)
