"""Many small trees as arrays. All rows go through all trees together, a few times faster than one by one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wherry.runtime.blocks import row_blocks
from wherry.shallow.stages import Stage

_BLOCK_CELLS = 2**17  # Trees times rows. Several arrays of so many bytes fit in a core's cache.
_MIN_BLOCK_ROWS = 256
_FEW_CELLS = 2000


@dataclass(eq=False)
class Forest(Stage, kind="forest"):
    """Each of `n_scores` columns is the sum of its trees' leaves. Tree t adds to column t mod `n_scores`.

    A tree starts as leaf 0. Its split k moves the rows of leaf `split_leaves[k]` that pass test `split_tests[k]` to
    leaf k + 1. Tests are counted through those on numbers, and then through those on categories.
    """

    n_scores: int
    split_leaves: np.ndarray  # Of the shape (splits, trees),
    split_tests: np.ndarray  # as this.
    leaf_values: np.ndarray  # Of the shape (trees, splits + 1).
    # A number passes if it is above the threshold, which may be infinite.
    number_columns: np.ndarray
    thresholds: np.ndarray
    missing_passes: np.ndarray
    # A category passes unless its code is in the test's row of `failing_codes`. A missing value passes.
    category_columns: np.ndarray
    failing_codes: np.ndarray  # Packed by `np.packbits`, lowest bit first.

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        n_trees, n_leaves = self.leaf_values.shape
        first_leaves = n_leaves * np.arange(n_trees)[:, None]
        scores = np.empty((len(X), self.n_scores))
        for rows in row_blocks(len(X), max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // n_trees)):
            values = self.leaf_values.take(first_leaves + self._leaves(X[rows]))
            scores[rows] = values.reshape(-1, self.n_scores, values.shape[1]).sum(0).T
        return scores

    def _leaves(self, X: np.ndarray) -> np.ndarray:
        """Of the shape (trees, rows)."""
        passes = self._passes(X)
        leaves = np.zeros((len(self.leaf_values), len(X)), np.uint8)
        if leaves.size <= _FEW_CELLS:
            # Here the number of calls counts, and not their work. No row is in the leaf 255 before the last split.
            moving = np.where(passes.take(self.split_tests, 0), self.split_leaves[..., None], np.uint8(255))
            for split, moving_leaves in enumerate(moving):
                leaves[leaves == moving_leaves] = split + 1
            return leaves
        for split, (split_leaves, tests) in enumerate(zip(self.split_leaves, self.split_tests, strict=True)):
            moves = leaves == split_leaves[:, None]
            moves &= passes.take(tests, 0)
            # The new leaf has the highest number so far. This is several times faster than a masked assignment.
            np.maximum(leaves, moves.view(np.uint8) * np.uint8(split + 1), out=leaves)
        return leaves

    def _passes(self, X: np.ndarray) -> np.ndarray:
        """Of the shape (tests, rows)."""
        columns = np.ascontiguousarray(X.T)
        is_missing = np.isnan(columns)
        passes = np.empty((len(self.thresholds) + len(self.category_columns), len(X)), bool)
        on_numbers = passes[: len(self.thresholds)]
        for column, tests in self._number_tests:
            np.greater(columns[column], self.thresholds[tests, None], out=on_numbers[tests])
        if is_missing.any():
            on_numbers |= is_missing[self.number_columns] & self.missing_passes[:, None]
        on_categories = passes[len(self.thresholds) :]
        for column, tests, passing_codes in self._category_tests:
            other = passing_codes.shape[1] - 1
            codes = np.where((columns[column] >= 0) & (columns[column] < other), columns[column], other)
            on_categories[tests] = passing_codes.take(codes.astype(np.intp), 1)
        return passes

    @cached_property
    def _number_tests(self) -> list[tuple[int, slice]]:
        return _runs(self.number_columns)

    @cached_property
    def _category_tests(self) -> list[tuple[int, slice, np.ndarray]]:
        """With a last code that stands for all others."""
        fails = np.unpackbits(np.pad(self.failing_codes, [(0, 0), (0, 1)]), 1, bitorder="little")
        return [(column, tests, fails[tests] == 0) for column, tests in _runs(self.category_columns)]


def _runs(columns: np.ndarray) -> list[tuple[int, slice]]:
    """Each column with the range of its tests. `columns` are sorted."""
    distinct, starts, counts = np.unique(columns, return_index=True, return_counts=True)
    return [
        (column, slice(start, start + count)) for column, start, count in zip(distinct, starts, counts, strict=True)
    ]
