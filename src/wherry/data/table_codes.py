"""A table's categories as codes beside its numbers, for methods that take categories and missing values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wherry.data.domain import Domain
from wherry.data.schema import Schema
from wherry.data.table_imputer import common_values, unknown_categories_note

_MAX_VALUES = 1000


@dataclass(frozen=True)
class Columns:
    """What a coded matrix holds: numbers first, and then categories."""

    names: list[str]
    category_sizes: list[int]  # The number of codes of each category.
    has_scores: bool = False  # Whether some numbers are a classifier's scores, as those of a text are.


@dataclass(frozen=True, eq=False)
class Vocabulary:
    n_numbers: int
    categories: list[list[str]]  # Of each category column: the values that have a code, the commonest first.

    @classmethod
    def of(cls, tables: Sequence[Domain]) -> Vocabulary:
        columns = np.vstack([table.categories for table in tables if table.categories is not None]).T
        return cls(tables[0].X.shape[1], [common_values(column)[:_MAX_VALUES] for column in columns])

    @property
    def width(self) -> int:
        return self.n_numbers + len(self.categories)

    def columns(self, schema: Schema | None) -> Columns:
        names = []
        if schema:
            names = [*schema.numbers, *schema.categories]
        return Columns(names, [len(values) for values in self.categories])

    def encode(self, table: Domain, schema: Schema | None, notes: list[str]) -> np.ndarray:
        """NaN stands for a missing value among the numbers, and for a category's value that has no code."""
        if not self.categories or table.categories is None:
            return np.asarray(table.X)
        codes = np.empty(table.categories.shape, table.X.dtype)
        for index, known in enumerate(self.categories):
            code_of = {value: code for code, value in enumerate(known)}
            codes[:, index] = [code_of.get(value, np.nan) for value in table.categories[:, index]]
        n_unknown = np.sum(np.isnan(codes) & (table.categories != ""), 0)
        notes += unknown_categories_note(table, schema, n_unknown)
        return np.hstack([table.X, codes])
