"""What a method learns from: labelled source rows and unlabelled target rows, in an order set by their content."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wherry.base.sparse_reduction import is_sparse
from wherry.core.errors import InputError
from wherry.runtime.blocks import row_blocks
from wherry.runtime.limits import require_memory

TARGET = -1


@dataclass(frozen=True, eq=False)
class Task:
    """Sources' rows first, then the target's. Each part is shuffled, so its first rows are a random sample."""

    X: np.ndarray
    y: np.ndarray  # Class codes from 0, for the source rows alone: a task has no room for target labels.
    domain: np.ndarray  # Source codes from 0, and TARGET.
    n_classes: int
    n_sources: int
    weights: np.ndarray | None = None  # Of the source rows: positive, with a mean of 1.
    category_sizes: Sequence[int] = ()  # So many last columns of X hold codes of categories, each with its count.

    @property
    def n_numbers(self) -> int:
        return int(self.X.shape[1]) - len(self.category_sizes)

    @property
    def source(self) -> np.ndarray:
        return self.X[: len(self.y)]

    @property
    def target(self) -> np.ndarray:
        return self.X[len(self.y) :]

    @property
    def has_target(self) -> bool:
        return len(self.X) > len(self.y)

    @property
    def source_domain(self) -> np.ndarray:
        return self.domain[: len(self.y)]

    def take(self, source: np.ndarray, n_target: int) -> Task:
        """These source rows, and the target's first rows."""
        rows = np.r_[source, len(self.y) + np.arange(min(n_target, len(self.target)))]
        if len(rows) == len(self.X):
            return self
        weights = None
        if self.weights is not None:
            weights = self.weights[source]
        return replace(self, X=self.X[rows], y=self.y[source], domain=self.domain[rows], weights=weights)

    def sample(self, n_rows: int) -> Task:
        """About this many rows, with the same share from the sources and from the target."""
        share = min(1, n_rows / len(self.X))
        return self.take(np.arange(math.ceil(share * len(self.y))), math.ceil(share * len(self.target)))


def arrange(
    source: np.ndarray,
    y: np.ndarray,
    domain: np.ndarray,
    target: np.ndarray,
    seed: int,
    weights: np.ndarray | None = None,
) -> Task:
    """Order the rows by a hash of their content, so that no result can depend on the order in which they came."""
    if source.shape[1:] != target.shape[1:]:
        raise InputError(f"The sources' samples have the shape {source.shape[1:]}, the target's {target.shape[1:]}.")
    dtype = np.result_type(source, target)
    source = source.astype(dtype, copy=False)
    target = target.astype(dtype, copy=False)
    needed = 3 * dtype.itemsize * (source.size + target.size)
    require_memory(needed, f"Working on {len(source) + len(target):,} samples", "Give fewer, or give them as float32.")
    if weights is None:
        ties = [domain, y]
    else:
        ties = [weights, domain, y]
    order = np.lexsort([*ties, row_hashes(source, seed)])
    X = np.empty((len(source) + len(target), *source.shape[1:]), dtype)
    # Any mode but "raise" writes straight into `out`, with no copy between.
    np.take(source, order, 0, X[: len(source)], mode="clip")
    np.take(target, np.argsort(row_hashes(target, seed)), 0, X[len(source) :], mode="clip")
    if weights is not None:
        weights = weights[order] / weights.mean()
    domains = np.r_[domain[order], np.full(len(target), TARGET)]
    return Task(X, y[order], domains, int(y.max()) + 1, int(domain.max()) + 1, weights)


def row_hashes(X: np.ndarray, seed: int) -> np.ndarray:
    hashes = np.empty(len(X), np.uint64)
    if not len(X):
        return hashes
    word = np.dtype(np.uint32 if X[:1].nbytes % 4 == 0 else np.uint8)
    factors = np.random.default_rng(seed).integers(2**63, size=X[:1].nbytes // word.itemsize, dtype=np.uint64) * 2 + 1
    for rows in row_blocks(len(X), max(1, 2**16 // len(factors))):
        block = np.ascontiguousarray(X[rows])
        hashes[rows] = np.einsum("ij,j->i", block.reshape(len(block), -1).view(word).astype(np.uint64), factors)
    # A linear hash alone would order narrow rows along a lattice.
    return (hashes ^ (hashes >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)


def domain_ids(sample_domain: Any, n_rows: int) -> np.ndarray:
    ids = np.asarray(sample_domain)
    if ids.ndim == 0:
        ids = np.full(n_rows, ids)
    if ids.shape != (n_rows,):
        raise InputError(f"sample_domain has shape {ids.shape}, but X has {n_rows} rows. Give one id per row.")
    if ids.dtype.kind not in "iuf" or not np.isfinite(ids).all() or (ids % 1).any():
        raise InputError("sample_domain must hold whole numbers: 0 or more for a source, negative for the target.")
    return ids.astype(np.int64)


def row_weights(sample_weight: Any, is_source: np.ndarray) -> np.ndarray:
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
