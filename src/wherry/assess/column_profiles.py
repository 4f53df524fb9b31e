"""Each column's distribution in a reference domain, as aggregates that a model file may hold.

Every value that is kept is the mean of at least `MIN_GROUP` rows, or is shared by so many.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from wherry.assess.cells import Cells, date_features
from wherry.assess.profile import MIN_PROFILE_ROWS
from wherry.data.schema import Schema
from wherry.storage.model_file import MIN_GROUP

REFERENCE_ROWS = 5000
_INNER_GROUPS = 20
_MAX_CATEGORY_VALUES = 100
_ROUNDING = 1e-6  # Relative. A value must fall on the same side of a cut in float32 and in float64.


@dataclass(frozen=True)
class NumberProfile:
    """Zeros are counted apart: where most values are zero, only the others can show a change of unit."""

    name: str
    is_date: bool
    n_missing: int
    n_zeros: int
    n_commonest: int  # Rows that share the commonest value.
    means: list[float]  # Of consecutive groups of the sorted values that are not zero.
    sizes: list[int]  # Of those groups.
    cuts: list[float]
    n_below: list[int]  # Values that are not zero, below each cut.

    @classmethod
    def of(cls, name: str, column: np.ndarray, *, is_date: bool) -> NumberProfile:
        values = sorted_numbers(column)
        nonzero = values[values != 0]
        bounds = _group_bounds(len(nonzero))
        sizes = np.diff(bounds)
        means = np.add.reduceat(nonzero, bounds[:-1]) / sizes
        cuts = _cuts(nonzero, means)
        return cls(
            name=name,
            is_date=is_date,
            n_missing=len(column) - len(values),
            n_zeros=len(values) - len(nonzero),
            n_commonest=int(np.unique_counts(values).counts.max(initial=0)),
            means=means.tolist(),
            sizes=sizes.tolist(),
            cuts=cuts.tolist(),
            n_below=np.searchsorted(nonzero, cuts).tolist(),
        )

    def stand_ins(self) -> np.ndarray:
        """A column with about this distribution and no missing values, sorted."""
        return np.sort(np.repeat([0.0, *self.means], [self.n_zeros, *self.sizes]))


@dataclass(frozen=True)
class CategoryProfile:
    name: str
    n_missing: int
    n_commonest: int
    values: list[str]  # The common ones, the commonest first.
    counts: list[int]

    @classmethod
    def of(cls, name: str, column: np.ndarray) -> CategoryProfile:
        counted = count_categories(column)
        common = common_categories(counted)[:_MAX_CATEGORY_VALUES]
        return cls(
            name=name,
            n_missing=len(column) - counted.total(),
            n_commonest=max(counted.values(), default=0),
            values=common,
            counts=[counted[value] for value in common],
        )

    def stand_ins(self) -> np.ndarray:
        """A column of the common values in their shares."""
        return np.repeat(np.array(self.values, object), self.counts)


ColumnProfile = NumberProfile | CategoryProfile


@dataclass(frozen=True)
class ColumnProfiles:
    n_rows: int
    numbers: list[NumberProfile]
    categories: list[CategoryProfile]

    @classmethod
    def of(cls, cells: Cells, schema: Schema | None) -> ColumnProfiles | None:
        """None if the rows are too few."""
        if len(cells) < MIN_PROFILE_ROWS:
            return None
        cells = cells.sample(REFERENCE_ROWS)
        names = cells.names(schema)
        dates = date_features(schema)
        n_numbers, _ = cells.layout
        numbers = zip(names[:n_numbers], cells.numbers.T, strict=True)
        categories = zip(names[n_numbers:], cells.categories.T, strict=True)
        return cls(
            len(cells),
            [NumberProfile.of(name, column, is_date=name in dates) for name, column in numbers],
            [CategoryProfile.of(name, column) for name, column in categories],
        )

    @property
    def columns(self) -> list[ColumnProfile]:
        return [*self.numbers, *self.categories]

    def describes(self, cells: Cells) -> bool:
        return cells.layout == (len(self.numbers), len(self.categories))


def sorted_numbers(column: np.ndarray) -> np.ndarray:
    """Without the missing values."""
    values = column.astype(np.float64)
    return np.sort(values[np.isfinite(values)])


def count_categories(column: np.ndarray) -> Counter[str]:
    """Without the missing values."""
    counted = Counter[str](column.tolist())
    del counted[""]
    return counted


def common_categories(counted: Counter[str]) -> list[str]:
    """The values that may be stored and shown, the commonest first."""
    common = [value for value, count in counted.items() if count >= MIN_GROUP]
    return sorted(common, key=lambda value: (-counted[value], value))


def _group_bounds(n_values: int) -> np.ndarray:
    """The outer groups are as small as they may be, since a fault shows first in the tails."""
    n_groups = n_values // MIN_GROUP
    if n_groups < 3:
        return np.linspace(0, n_values, n_groups + 1).astype(int)
    n_inner = min(_INNER_GROUPS, n_groups - 2)
    inner = MIN_GROUP + np.arange(n_inner + 1) * (n_values - 2 * MIN_GROUP) // n_inner
    return np.concatenate([[0], inner, [n_values]])


def _cuts(values: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Just below each mean, and also just above one that many rows hold."""
    below = means - _ROUNDING * np.abs(means)
    above = means + _ROUNDING * np.abs(means)
    is_common = np.searchsorted(values, above) - np.searchsorted(values, below) >= MIN_GROUP
    return np.union1d(below, above[is_common])
