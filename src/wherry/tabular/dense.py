"""Encoders for the models that take only finite numbers."""

from dataclasses import dataclass, replace

import numpy as np

from wherry.base.task import Task
from wherry.shallow.stages import Stage
from wherry.tabular.scaling import fit_shared_scale

_MIN_MISSING = 5  # Fewer show nothing about what a missing value means.
_MAX_ONE_HOT_COLUMNS = 2000  # Of all categories together. Each keeps its commonest values.
_MIN_ONE_HOT_VALUES = 10
_MAX_ONE_HOT_VALUES = 100


@dataclass(eq=False)
class Dense(Stage, kind="dense"):
    """The numbers with `fill` where missing, a missing indicator for each of `indicated`, and one-hot categories.

    The categories are the last columns, and of each only the first `sizes` values get a column.
    """

    fill: np.ndarray
    indicated: np.ndarray
    sizes: list[int]

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        n_numbers = len(self.fill)
        numbers = X[:, :n_numbers]
        is_missing = np.isnan(numbers)
        if is_missing.any():
            numbers = np.where(is_missing, self.fill.astype(X.dtype), numbers)
        if not len(self.indicated) and not self.sizes:
            return numbers
        one_hot = [X[:, [n_numbers + index]] == np.arange(size) for index, size in enumerate(self.sizes)]
        return np.hstack([numbers, is_missing[:, self.indicated], *one_hot], dtype=X.dtype)


def fit_dense(task: Task) -> Dense:
    """For numbers that are z-scores already, so that a missing value is filled with the mean."""
    n_missing = np.isnan(task.source[:, : task.n_numbers]).sum(0)
    budget = _MAX_ONE_HOT_COLUMNS // max(1, len(task.category_sizes))
    most = int(np.clip(budget, _MIN_ONE_HOT_VALUES, _MAX_ONE_HOT_VALUES))
    sizes = [min(size, most) for size in task.category_sizes]
    return Dense(np.zeros(task.n_numbers), np.flatnonzero(n_missing >= _MIN_MISSING), sizes)


def fit_vectors(task: Task) -> list[Stage]:
    """The numbers in their own units with the sources' mean in their missing values, and one-hot categories."""
    means = fit_shared_scale(task).offset[0]
    return [replace(fit_dense(task), fill=means, indicated=np.empty(0, np.int64))]


def only_numbers(means: np.ndarray) -> Dense:
    """Drop the categories, and fill the numbers' missing values with their means."""
    return Dense(means, np.empty(0, np.int64), [])
