"""Nearest neighbours, exact while that is quick, and the graph that they form."""

import numpy as np
import scipy

from wherry.numerics.approximate import approximate_nearest
from wherry.numerics.classes import class_means
from wherry.numerics.inner_products import most_similar
from wherry.numerics.kernels import unit_rows
from wherry.runtime.blocks import row_blocks

EXACT_PAIRS = 25_000**2  # With more pairs of a query and a row, the search is approximate.


def nearest(queries: np.ndarray, rows: np.ndarray, count: int = 1) -> np.ndarray:
    """For each query, the positions of the `count` nearest rows by Euclidean distance, in no order."""
    if len(queries) * len(rows) > EXACT_PAIRS:
        positions = approximate_nearest(queries, rows, count)
        return np.where(positions < 0, positions[:, :1].clip(0), positions)
    return exact_nearest(queries, rows, count)


def exact_nearest(queries: np.ndarray, rows: np.ndarray, count: int = 1) -> np.ndarray:
    """The nearest row r to q is the one with the largest q·r − ‖r‖² / 2, which is one inner product."""
    half_squares = np.einsum("ij,ij->i", rows, rows)[:, None] / 2
    extended_queries = np.hstack([queries, np.ones_like(queries[:, :1])])
    extended_rows = np.hstack([rows, -half_squares])
    return most_similar(extended_queries, extended_rows, count)[0]


def k_means(X: np.ndarray, centres: np.ndarray, n_steps: int) -> tuple[np.ndarray, np.ndarray]:
    """At least one of Lloyd's steps from these centres: the new ones, and each row's. One without rows is dropped."""
    for _ in range(n_steps):
        used, cells = np.unique(exact_nearest(X, centres)[:, 0], return_inverse=True)
        centres = class_means(X, cells, len(used))
    return centres, cells


def cosine_graph(X: np.ndarray, n_neighbors: int) -> scipy.sparse.csr_array:
    """Weights that join two rows, by their cosine, if either is among the other's nearest. The diagonal is 0."""
    unit = unit_rows(X)
    count = min(n_neighbors + 1, len(X))
    if len(X) ** 2 <= EXACT_PAIRS:
        positions, cosines = most_similar(unit, unit, count)
    else:
        positions = nearest(unit, unit, count)
        cosines = np.empty(positions.shape, unit.dtype)
        for block in row_blocks(len(X), 256):
            neighbours = unit[positions[block]]
            cosines[block] = np.einsum("ij,ikj->ik", unit[block], neighbours)
        cosines[:, 1:][positions[:, 1:] == positions[:, :1]] = 0  # Repeats fill the places of neighbours not found.
    cosines[positions == np.arange(len(X))[:, None]] = 0
    starts = np.arange(0, positions.size + 1, count)
    # A negative weight would make the Laplacian reward disagreement.
    weights = scipy.sparse.csr_array((cosines.clip(0).ravel(), positions.ravel(), starts), shape=(len(X), len(X)))
    return weights.maximum(weights.T)


def laplacian(weights: scipy.sparse.csr_array, *, normalised: bool) -> scipy.sparse.csr_array:
    """D − W, or I − D^-½ W D^-½ where each row is also its own neighbour."""
    degrees = weights.sum(1)
    difference = scipy.sparse.diags_array(degrees) - weights
    if not normalised:
        return difference.tocsr()
    scale = scipy.sparse.diags_array((degrees + 1) ** -0.5)
    return (scale @ difference @ scale).tocsr()
