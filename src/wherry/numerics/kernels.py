"""Dense kernel blocks, for NumPy arrays and torch tensors alike."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace

Array = Any


def unit_rows(X: np.ndarray) -> np.ndarray:
    """Rows scaled to length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", X, X))[:, None]
    return np.asarray(X / np.where(lengths > 0, lengths, 1))


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    squares = np.einsum("ij,ij->i", A, A)[:, None] + np.einsum("ij,ij->i", B, B)
    return np.asarray(np.maximum(squares - 2 * A @ B.T, 0))


def rbf_kernel(A: Array, B: Array) -> Array:
    """exp(−‖a − b‖² / 2) for each row a of A and b of B."""
    xp = array_namespace(A, B)
    a, b = (xp.sum(X * X, axis=1, keepdims=True) / -2 for X in (A, B))
    # Two more columns put the squared lengths into the product, which saves two passes over the large result.
    exponent = xp.concat([A, a, xp.ones_like(a)], axis=1) @ xp.concat([B, xp.ones_like(b), b], axis=1).T
    if isinstance(exponent, np.ndarray):
        return np.exp(exponent, out=exponent)
    return xp.exp(exponent)


def gaussian_mixture(inner_products: Array) -> Array:
    """The mean of five Gaussian kernels, whose widths are ¼ to 4 times the rows' mean squared distance."""
    xp = array_namespace(inner_products)
    squares = xp.linalg.diagonal(inner_products)
    distances = xp.clip(squares[:, None] + squares - 2 * inner_products, min=0.0)
    # As a plain number the width has no gradient. It stays above rounding noise, for rows that are all the same.
    width = (xp.mean(distances) + 1e-5 * xp.mean(squares)).item() or 1
    kernel = total = xp.exp(distances / (-4 * width))
    for _ in range(4):  # Squaring a Gaussian halves its width.
        kernel = kernel * kernel
        total = total + kernel
    return total / 5
