"""How far apart sets of rows lie."""

import numpy as np
from array_api_compat import array_namespace
from scipy import linalg, sparse

from wherry.numerics.kernels import Array

_RELATIVE_RIDGE = 1e-3  # Of the mean variance.


def in_sample_a_distance(first: np.ndarray, second: np.ndarray) -> float:
    """2(1 − 2ε), floored at 0, with ε the training error of a lightly penalised linear classifier of the two sets.

    It mostly reflects the sets' sizes. That serves to weigh MEDA's terms, but is not fit to be shown as a distance.
    """
    X = np.vstack([first, second], dtype=np.float64)
    X -= X.mean(0)
    side = np.where(np.arange(len(X)) < len(first), 1.0, -1.0)
    centred_side = side - side.mean()

    def solve(gram: np.ndarray, right_side: np.ndarray) -> np.ndarray:
        gram.flat[:: len(gram) + 1] += _RELATIVE_RIDGE * np.trace(gram) / X.size or 1
        factor = linalg.cho_factor(gram, overwrite_a=True, check_finite=False)
        return np.asarray(linalg.cho_solve(factor, right_side, check_finite=False))

    if X.shape[0] >= X.shape[1]:
        coefficients = solve(X.T @ X, X.T @ centred_side)
    else:
        coefficients = X.T @ solve(X @ X.T, centred_side)
    predicted = X @ coefficients + side.mean()
    error = float(np.mean((predicted > 0) != (side > 0)))
    return max(0.0, 2 * (1 - 2 * error))


def mean_differences(source_groups: np.ndarray, target_groups: np.ndarray, n_groups: int) -> sparse.csr_array:
    """One row e per group: 1/count on its source rows and −1/count on its target rows, so eᵀKe is its squared MMD.

    A group that one side lacks has no discrepancy, and its row is zero.
    """
    source_counts = np.bincount(source_groups, minlength=n_groups)
    target_counts = np.bincount(target_groups, minlength=n_groups)
    groups = np.r_[source_groups, target_groups]
    values = np.r_[1 / source_counts[source_groups], -1 / target_counts[target_groups]]
    values *= (source_counts * target_counts > 0)[groups]
    return sparse.csr_array((values, (groups, np.arange(len(groups)))), shape=(n_groups, len(groups)))


def squared_mmd(kernel: Array, n_first: int) -> Array:
    """Between the first rows of a kernel matrix and the rest."""
    xp = array_namespace(kernel)
    n = n_first
    return xp.mean(kernel[:n, :n]) + xp.mean(kernel[n:, n:]) - 2 * xp.mean(kernel[:n, n:])


def covariance_distance(first: Array, second: Array) -> Array:
    """‖C₁ − C₂‖² / 4d²."""
    xp = array_namespace(first, second)
    A, B = ((X - xp.mean(X, axis=0)) / (X.shape[0] - 1) ** 0.5 for X in (first, second))
    return xp.mean((A.T @ A - B.T @ B) ** 2) / 4
