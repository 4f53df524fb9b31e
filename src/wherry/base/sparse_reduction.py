"""Sparse rows that are too many or too wide to be made dense are projected on their main directions first."""

from typing import Any

import numpy as np
import scipy  # Its parts load on first use, so dense rows never pay for scipy.sparse.

from wherry.runtime.limits import require_memory
from wherry.runtime.progress import track

_DENSE_WIDTH = 10_000
_DENSE_CELLS = 2**28
_KEPT_COLUMNS = 50_000
_DIRECTIONS = 300


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def fit_reduction(X: Any) -> dict[str, np.ndarray] | None:
    """The most used columns and their top singular vectors; None where X can simply be made dense."""
    from sklearn.utils.extmath import randomized_svd

    if not is_sparse(X) or X.shape[1] <= 2 * _DIRECTIONS:
        return None
    if X.shape[1] <= _DENSE_WIDTH and X.shape[0] * X.shape[1] <= _DENSE_CELLS:
        return None
    used, counts = np.unique(np.r_[0, X.indices], return_counts=True)
    columns = np.sort(used[np.argsort(-counts, kind="stable")[:_KEPT_COLUMNS]])
    with track("Reducing sparse features"):
        directions = randomized_svd(_select(X, columns), _DIRECTIONS, n_iter=4, transpose=False, random_state=0)[2]
    return {"columns": columns, "directions": np.ascontiguousarray(directions.T, np.float32)}


def dense_rows(X: Any, reduction: dict[str, np.ndarray] | None) -> np.ndarray:
    if reduction is not None:
        return reduce_rows(X, reduction)
    if is_sparse(X):
        job = f"Working on {X.shape[0]:,} sparse rows of {X.shape[1]:,} features"
        require_memory(4 * X.dtype.itemsize * X.shape[0] * X.shape[1], job, "Give fewer rows at a time.")
        return np.asarray(X.toarray())
    return np.asarray(X)


def reduce_rows(X: Any, reduction: dict[str, np.ndarray]) -> np.ndarray:
    return np.asarray(_select(scipy.sparse.csr_array(X), reduction["columns"]) @ reduction["directions"])


def _select(X: Any, columns: np.ndarray) -> Any:
    """X[:, columns], which SciPy would give only with an array as long as X is wide."""
    places = np.searchsorted(columns, X.indices).clip(max=len(columns) - 1)
    values = np.where(columns[places] == X.indices, X.data, 0).astype(np.float32)
    selected = scipy.sparse.csr_array((values, places, X.indptr.copy()), shape=(X.shape[0], len(columns)))
    selected.eliminate_zeros()
    return selected
