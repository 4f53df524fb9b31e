"""A table's empty cells and categories as numbers, by what the sources hold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from wherry.core.errors import listed
from wherry.data.domain import Domain

_MOST_CATEGORIES = 100


@dataclass(frozen=True, eq=False)
class Completion:
    means: np.ndarray  # Of each numeric column.
    categories: list[list[str]]  # Of each category column: the values that get a column of their own.

    @classmethod
    def of(cls, tables: Sequence[Domain]) -> "Completion":
        numbers = np.vstack([table.X for table in tables])
        imputer = SimpleImputer(keep_empty_features=True, copy=False)
        columns = np.vstack([table.categories for table in tables if table.categories is not None]).T
        commonest = [sorted(Counter[str](column).items(), key=lambda item: (-item[1], item[0])) for column in columns]
        return cls(
            imputer.fit(numbers).statistics_.astype(float) if numbers.size else np.empty(0),
            [sorted(value for value, _ in counted[:_MOST_CATEGORIES]) for counted in commonest],
        )

    @property
    def width(self) -> int:
        return len(self.means) + sum(map(len, self.categories))

    def complete(self, table: Domain, notes: list[str]) -> np.ndarray:
        X = table.X
        if gaps := np.isnan(X).sum():
            notes.append(f"Empty cells of {table.name}, filled with the sources' mean of their column: {gaps:,}.")
            X = SimpleImputer().fit(self.means[None]).transform(X)
        if not self.categories or table.categories is None:
            return np.asarray(X)
        columns = zip(table.categories.T, self.categories, strict=True)
        if unknown := sorted({value for column, known in columns for value in set(column) - set(known)}):
            notes.append(f"Categories of {table.name} that are new or rare, and count as none: {listed(unknown)}.")
        encoder = OneHotEncoder(categories=self.categories, handle_unknown="ignore", sparse_output=False, dtype=X.dtype)
        return np.hstack([X, encoder.fit_transform(table.categories)])
