"""A table as named columns of numbers or text, whatever it was read from."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wherry.core.errors import InputError, listed

# Numbers are a NumPy vector, with NaN where a value is missing. Text, and typed whole numbers with missing values,
# are an Arrow array with nulls.
Column = Any
_FEW_BYTES = 1000
_TEXT_TYPES = (pa.StringArray, pa.LargeStringArray)


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    header: list[str]  # A data frame's index has the empty name, as in the CSV that pandas writes.
    columns: list[Column]
    rows: np.ndarray  # Each row's number as its owner sees it.
    first_row: int = 1  # The number of the row below the header.
    declared_categories: frozenset[str] = frozenset()
    decimal_marks: str = ".,"  # Those that its numbers may be written with.
    has_semicolons: bool = False
    declared_text: str | None = None  # The column of texts, if the table was made from a folder or a list of them.

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.header):
            positions.setdefault(name_key(name), []).append(position)
        return positions

    def find(self, name: str | None) -> int | None:
        """A column's position, by the exact name, or else by the only one that differs in case or spacing."""
        found = None
        if name:
            found = self._positions.get(name_key(name))
        if not found:
            return None
        if len(found) > 1:
            found = [position for position in found if self.header[position] == name] or found
        if len(found) > 1:
            raise InputError(f"{self.name} has {len(found)} columns called {name!r}. Give each a name of its own.")
        return found[0]

    def require(self, name: str | None, option: str) -> int:
        position = self.find(name)
        if position is None:
            raise InputError(
                f"{self.name} has no column {name!r}. Its header: {listed(self.header)}. "
                f"Name another with {option}, or give --no-header if that is a row of data."
            )
        return position

    def take(self, kept: np.ndarray) -> Table:
        """The rows where `kept` is true."""
        columns = [column[kept] if isinstance(column, np.ndarray) else column.filter(kept) for column in self.columns]
        return replace(self, columns=columns, rows=self.rows[kept])

    def place(self, row: int, position: int) -> str:
        return f"{self.name}, row {self.rows[row]}, column {self.header[position]!r}"


@lru_cache(2**17)
def name_key(name: str) -> str:
    """What is left of a column's name without letter case and spacing."""
    return "".join(name.replace("_", "").split()).casefold()


def is_text(column: Column) -> bool:
    return type(column) in _TEXT_TYPES


def is_filled(column: Column) -> np.ndarray:
    if isinstance(column, np.ndarray):
        return column == column
    return column.is_valid().to_numpy(zero_copy_only=False)


def is_empty(column: Column) -> bool:
    if isinstance(column, np.ndarray):
        return bool(column[0] != column[0] and np.isnan(column).all())
    return bool(column.null_count == len(column))


def trimmed(text: Column) -> Column:
    """Without outer spaces, and with null for an empty cell."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.equal(text, ""), None, text)


def matches(text: Column, pattern: str) -> np.ndarray:
    """Which cells match as a whole, in any letter case."""
    if text.nbytes <= _FEW_BYTES:  # Arrow compiles the pattern anew each time, which adds up over many columns.
        match = re.compile(pattern, re.IGNORECASE | re.ASCII).fullmatch
        return np.array([cell is not None and bool(match(cell)) for cell in text.to_pylist()], bool)
    found = pc.match_substring_regex(text, f"(?i)^(?:{pattern})$")
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def as_arrow(column: Column) -> Column:
    if not isinstance(column, np.ndarray):
        return column
    return pa.array(column, from_pandas=True)


def as_text(column: Column) -> Column:
    return as_arrow(column).cast(pa.large_string())


def as_floats(column: Column) -> np.ndarray:
    if isinstance(column, np.ndarray):
        if column.dtype.kind == "f":
            return column
        return column.astype(float)
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def cells(column: Column) -> np.ndarray:
    """Python values, with whole floats as integers: a workbook stores every number as a float."""
    if is_text(column):
        return column.to_numpy(zero_copy_only=False)
    values = [whole_as_int(value) for value in as_arrow(column).to_pylist()]
    return np.fromiter(values, object, len(values))


def whole_as_int(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def distinct_share(column: Column) -> float:
    return float(pc.count_distinct(as_arrow(column)).as_py() / len(column))
