"""What the networks and the kernel need beyond NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def product(first: Any, second: Any) -> Any:
    """Return `first @ second` in single precision, the same in any batch. Torch's tensors are multiplied as they are.

    BLAS adds in an order that follows the shapes and the threads. That changes a molecule's last bit, which is enough
    for a tree to split elsewhere. So NumPy's sums are made in double precision, and only then rounded.
    """
    if not isinstance(first, np.ndarray):
        return first @ second
    return (first.astype(float) @ second.astype(float)).astype(np.float32)


def distinct_rows(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the distinct rows, and each row's position among them, much sooner than `np.unique` with an axis."""
    packed = np.ascontiguousarray(values).view(f"V{values[0].nbytes}").ravel()
    _, first, position = np.unique(packed, return_index=True, return_inverse=True)
    return values[first], position
