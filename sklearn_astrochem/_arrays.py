"""What the networks and the kernel need beyond NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# SciPy's LAPACK has threads of its own, and changing over from NumPy's pays only for matrices with so many rows.
_WORTH_CHOLESKY = 1_200


def product(first: Any, second: Any) -> Any:
    """Return `first @ second` in single precision, the same in any batch. Torch's tensors are multiplied as they are.

    BLAS adds in an order that follows the shapes and the threads. That changes a molecule's last bit, which is enough
    for a tree to split elsewhere. So NumPy's sums are made in double precision, and only then rounded.
    """
    if not isinstance(first, np.ndarray):
        return first @ second
    return (first.astype(float) @ second.astype(float, copy=False)).astype(np.float32)


def distinct_rows(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Return the distinct rows, and each row's position among them, much sooner than `np.unique` with an axis."""
    packed = np.ascontiguousarray(values).view(f"V{values.itemsize * values.shape[1]}").ravel()
    _, first, position = np.unique(packed, return_index=True, return_inverse=True)
    return values[first], position


def inverse_of_covariance(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    """Invert a symmetric, positive definite matrix."""
    if len(matrix) < _WORTH_CHOLESKY:
        return np.asarray(np.linalg.inv(matrix), float)
    from scipy import linalg

    upper = linalg.lapack.dpotri(linalg.cholesky(matrix.T, check_finite=False), overwrite_c=True)[0]
    inverse = upper + upper.T
    np.fill_diagonal(inverse, upper.diagonal())
    return inverse
