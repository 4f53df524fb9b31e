"""Sparse rows that are too many or too wide to be made dense are projected on their main directions first."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from wherry.core.progress import step

_DENSE_WIDTH, _DENSE_CELLS = 10_000, 2**28
_KEPT_COLUMNS, _DIRECTIONS = 50_000, 300


def fit_reduction(X: Any) -> dict[str, np.ndarray] | None:
    """The most used columns and their top singular vectors; None where X can simply be made dense."""
    if not sparse.issparse(X) or X.shape[1] <= 2 * _DIRECTIONS:
        return None
    if X.shape[1] <= _DENSE_WIDTH and X.shape[0] * X.shape[1] <= _DENSE_CELLS:
        return None
    used, counts = np.unique(np.r_[0, X.indices], return_counts=True)
    columns = np.sort(used[np.argsort(-counts, kind="stable")[:_KEPT_COLUMNS]])
    with step("Reducing sparse features"):
        directions = randomized_svd(_select(X, columns), _DIRECTIONS, n_iter=4, transpose=False, random_state=0)[2]
    return {"columns": columns, "directions": np.ascontiguousarray(directions.T, np.float32)}


def reduce_rows(X: Any, reduction: dict[str, np.ndarray]) -> np.ndarray:
    return np.asarray(_select(sparse.csr_array(X), reduction["columns"]) @ reduction["directions"])


def _select(X: Any, columns: np.ndarray) -> sparse.csr_array:
    """X[:, columns], which SciPy would give only with an array as long as X is wide."""
    places = np.searchsorted(columns, X.indices).clip(max=len(columns) - 1)
    values = np.where(columns[places] == X.indices, X.data, 0).astype(np.float32)
    selected = sparse.csr_array((values, places, X.indptr.copy()), shape=(X.shape[0], len(columns)))
    selected.eliminate_zeros()
    return selected
