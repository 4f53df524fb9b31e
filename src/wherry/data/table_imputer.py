"""A table's empty cells and categories as numbers, by what the sources hold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wherry.core.errors import listed
from wherry.data.domain import Domain
from wherry.data.schema import Schema
from wherry.storage.model_file import MIN_GROUP

_MAX_CATEGORIES = 100
# A value of fewer than `MIN_GROUP` rows may be personal, so it is never stored or shown. Tiny tables go by the share.
_MIN_SHARE = 0.1


def min_count(n_rows: int) -> float:
    """In how many rows a value must be, not to be rare."""
    return max(2, min(MIN_GROUP, _MIN_SHARE * n_rows))


def common_values(column: np.ndarray) -> list[str]:
    """The values of a category that are not rare, the commonest first."""
    least = min_count(len(column))
    counted = sorted(Counter[str](column).items(), key=lambda item: (-item[1], item[0]))
    return [value for value, count in counted if count >= least]


@dataclass(frozen=True, eq=False)
class ImputingEncoder:
    means: np.ndarray  # Of each numeric column.
    categories: list[list[str]]  # Of each category column: the values that get a column of their own.

    @classmethod
    def of(cls, tables: Sequence[Domain]) -> ImputingEncoder:
        from sklearn.impute import SimpleImputer

        numbers = np.vstack([table.X for table in tables])
        imputer = SimpleImputer(keep_empty_features=True, copy=False)
        columns = np.vstack([table.categories for table in tables if table.categories is not None]).T
        means = np.empty(0)
        if numbers.size:
            means = imputer.fit(numbers).statistics_.astype(float)
        return cls(means, [sorted(common_values(column)[:_MAX_CATEGORIES]) for column in columns])

    @property
    def width(self) -> int:
        return len(self.means) + sum(map(len, self.categories))

    def encode(self, table: Domain, schema: Schema | None, notes: list[str]) -> np.ndarray:
        X = table.X
        is_missing = np.isnan(X)
        if is_missing.any():
            counts = _by_column(is_missing.sum(0), schema.numbers if schema else None)
            notes.append(f"Empty cells of {table.name}, filled with the sources' mean of their column: {counts}.")
            X = np.where(is_missing, self.means.astype(X.dtype), X)
        if not self.categories or table.categories is None:
            return np.asarray(X)
        completed = np.zeros((len(X), self.width), X.dtype)
        start = X.shape[1]
        completed[:, :start] = X
        n_unknown = []
        for column, known in zip(table.categories.T, self.categories, strict=True):
            places = {value: start + offset for offset, value in enumerate(known)}
            hot = np.array([places.get(value, -1) for value in column])
            completed[hot >= 0, hot[hot >= 0]] = 1
            n_unknown.append(np.sum((hot < 0) & (column != "")))
            start += len(known)
        notes += unknown_categories_note(table, schema, np.array(n_unknown))
        return completed


def unknown_categories_note(table: Domain, schema: Schema | None, n_unknown: np.ndarray) -> list[str]:
    if not n_unknown.any():
        return []
    counts = _by_column(n_unknown, schema.categories if schema else None)
    return [f"Categories of {table.name} that are new or rare, and count as none: {counts}."]


def _by_column(counts: np.ndarray, names: list[str] | None) -> str:
    """Such as: 12 in 'age', 'weight'. The column with the most comes first."""
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return f"{counts.sum():,} in {listed(names[index] if names else f'column {index}' for index in order)}"
