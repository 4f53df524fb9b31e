"""What a method learns from: labelled source rows and unlabelled target rows, in an order set by their content."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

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
