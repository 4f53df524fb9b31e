"""The forms in which Python callers give samples and labels."""

import os
from typing import Any

import numpy as np
from scipy import sparse

from wherry.core.errors import InputError
from wherry.data.table_typed import is_frame

_ZEROS_AND_ONES = frozenset({"0", "1", "0.0", "1.0", "False", "True"})


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def is_paths(given: Any) -> bool:
    return isinstance(given, list | tuple | np.ndarray) and len(given) > 0 and is_path(given[0])


def has_no_rows(given: Any) -> bool:
    return getattr(given, "shape", ())[:1] == (0,) or (isinstance(given, list) and not given)


def is_pair(given: Any) -> bool:
    """Whether this is (samples, labels), and not two rows, two paths or two sources."""
    if not isinstance(given, tuple | list) or len(given) != 2:
        return False
    samples, labels = given
    if isinstance(samples, tuple) and is_pair(samples):
        return False
    if isinstance(given, list) and is_frame(samples) and getattr(labels, "shape", ())[1:] > (1,):
        return False
    has_rows = isinstance(samples, list | tuple) and all(np.ndim(row) > 0 for row in samples[:1])
    is_matrix = len(getattr(samples, "shape", ())) > 1
    if not (is_path(samples) or is_paths(samples) or is_frame(samples) or is_matrix or has_rows):
        return False
    if isinstance(labels, list | tuple) and all(np.ndim(label) == 0 for label in labels[:2]):
        return not is_frame(labels)
    shape = getattr(labels, "shape", None)
    return labels is None or (shape is not None and shape[1:] in ((), (1,))) or from_one_hot(labels) is not None


def from_one_hot(labels: Any) -> np.ndarray | None:
    """The classes of a matrix with one 1 in each row: its columns' names or positions. None for anything else."""
    is_rows = isinstance(labels, list) and all(isinstance(row, list) for row in labels[:1])
    if not is_rows and len(getattr(labels, "shape", ())) != 2:
        return None
    matrix = labels.toarray() if sparse.issparse(labels) else np.asarray(labels[:1] if not is_rows else labels, object)
    if matrix.ndim != 2 or matrix.shape[1] < 2 or not set(map(str, matrix[0])) <= _ZEROS_AND_ONES:
        return None
    if not sparse.issparse(labels):
        matrix = np.asarray(labels)
    is_one = matrix == 1
    if not ((is_one | (matrix == 0)).all() and (is_one.sum(1) == 1).all()):
        return None
    return np.array(list(getattr(labels, "columns", range(matrix.shape[1]))), object)[is_one.argmax(1)]


def require_same_order(samples: Any, labels: Any, name: str) -> None:
    """Pandas pairs by index and scikit-learn by position. Where those differ, either may be meant."""
    if not (hasattr(samples, "iloc") and hasattr(labels, "iloc")) or len(samples) != len(labels):
        return
    if samples.index.equals(labels.index):
        return
    is_shared = samples.index.isin(labels.index)
    are_both_indexed = not any(np.array_equal(part.index, np.arange(len(part))) for part in (samples, labels))
    if is_shared.all() or (is_shared.any() and are_both_indexed):
        raise InputError(
            f"The rows and the labels of {name} have their index in different orders. "
            "Give y.loc[X.index] to pair them by index, or y.to_numpy() to pair them by position."
        )
