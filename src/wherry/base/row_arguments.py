"""An estimator's arguments with one value per row: `y`, `sample_domain` and `sample_weight`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wherry.base.sparse_reduction import is_sparse
from wherry.core.errors import InputError, listed


@dataclass(frozen=True, eq=False)
class Sources:
    """The rows to learn from. A source's row of weight 0 is not among them."""

    is_included: np.ndarray  # For each row of X. The arrays below are for these rows alone.
    classes: np.ndarray
    y: np.ndarray  # Positions in `classes`.
    ids: np.ndarray  # The distinct values of `sample_domain`.
    domain: np.ndarray  # Positions in `ids`.
    weights: np.ndarray | None


def find_sources(y: Any, ids: np.ndarray, sample_weight: Any) -> Sources:
    """`ids` are those of `domain_ids`."""
    is_included = ids >= 0
    if not is_included.any():
        raise InputError("Every sample_domain is negative, so there is no source. Give sources ids from 0 up.")
    weights = None
    if sample_weight is not None:
        weights = _row_weights(sample_weight, is_included)
        is_included = weights > 0
        weights = weights[is_included]
    classes, codes = np.unique(source_labels(y, is_included), return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"The sources hold only one class, {listed(classes)}. Give labelled rows of at least two.")
    source_ids, domain = np.unique(ids[is_included], return_inverse=True)
    return Sources(is_included, classes, codes, source_ids, domain, weights)


def domain_ids(sample_domain: Any, n_rows: int) -> np.ndarray:
    """Each row's domain. Without `sample_domain`, all rows are one source."""
    if sample_domain is None:
        return np.zeros(n_rows, np.int64)
    ids = np.asarray(sample_domain)
    if ids.ndim == 0:
        ids = np.full(n_rows, ids)
    if ids.shape != (n_rows,):
        raise InputError(f"sample_domain has shape {ids.shape}, but X has {n_rows} rows. Give one id per row.")
    if ids.dtype.kind not in "iuf" or not np.isfinite(ids).all() or (ids % 1).any():
        raise InputError("sample_domain must hold whole numbers: 0 or more for a source, negative for the target.")
    return ids.astype(np.int64)


def _row_weights(sample_weight: Any, is_source: np.ndarray) -> np.ndarray:
    """One weight per row, and 0 on the target's rows."""
    weights = np.asarray(sample_weight, float)
    if weights.shape != is_source.shape:
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {len(is_source)} rows. Give one per row.")
    weights = np.where(is_source, weights, 0)
    if not np.isfinite(weights).all() or weights.min() < 0 or not weights.any():
        raise InputError("sample_weight must be finite and not negative on the sources' rows, and not all zero.")
    return weights


def require_same_order(X: Any, **per_row: Any) -> None:
    """Refuse pandas objects that hold X's rows in another order.

    Aligning them would be a guess: after `reset_index` on one side only, the positions are right and the index wrong.
    """
    if not hasattr(X, "loc"):
        return
    for name, values in per_row.items():
        if not hasattr(values, "loc") or X.index.equals(values.index):
            continue
        if set(X.index) == set(values.index):
            raise InputError(
                f"X and {name} have the same index in different orders. "
                f"To pair them by index, pass {name}.loc[X.index]; to pair them by position, pass {name}.to_numpy()."
            )


def source_labels(y: Any, is_source: np.ndarray) -> np.ndarray:
    """The labels of the source rows. What stands on target rows has no say, not even in the type."""
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import assert_all_finite, column_or_1d

    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if is_sparse(y):
        y = y.toarray()
    if isinstance(y, list | tuple):
        labels = np.array(y, object)
    else:
        labels = np.asarray(y)
    is_one_hot = labels.ndim == 2 and labels.shape[-1] > 1
    if not is_one_hot:
        labels = column_or_1d(labels, warn=True)
    if len(labels) != len(is_source):
        raise InputError(f"X has {len(is_source)} rows, but y has {len(labels)}. Give one label per row of X.")
    labels = labels[is_source]
    if is_one_hot:
        labels = _from_one_hot(labels, getattr(y, "columns", range(labels.shape[1])))
    if labels.dtype == object:
        kinds = {isinstance(label, str) for label in labels}
        if len(kinds) == 1:
            labels = np.array(labels.tolist())
        if labels.dtype == object:
            raise InputError(
                "Unknown label type: the source rows' labels must be all text or all numbers, none missing."
            )
    if labels.dtype.kind == "f":
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
    return labels


def _from_one_hot(indicators: np.ndarray, classes: Iterable[Any]) -> np.ndarray:
    is_set = indicators == 1
    is_valid = (is_set.sum(1) == 1) & (is_set | (indicators == 0)).all(1)
    if not is_valid.all():
        raise InputError(
            f"y has {indicators.shape[1]} columns, but is not one-hot in {np.sum(~is_valid):,} of the sources' rows. "
            "Give each row one class: a label, or a single 1 among zeros."
        )
    return np.array(list(classes), object)[is_set.argmax(1)]
