"""Rows of totals, averages or extremes in a table. They are no samples."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wherry.data.table import Column, Table, as_floats, distinct_share, is_text
from wherry.data.text_kinds import MAX_ID_WORDS, mean_words

_MAX_ROWS = 8
_MIN_BODY_ROWS = 4
_TOTALS = ("total", "totals", "subtotal", "grand total")
_SPELLED_TOTALS = pa.array([spell(word) for word in _TOTALS for spell in (str.capitalize, str.title, str.upper)])
_is_total = re.compile(rf"(?i)({'|'.join(_TOTALS)})\W*").fullmatch
_is_statistic = re.compile(r"(?i)(sum|average|avg|mean|median|std|st\.? ?dev|sd|count|minimum|maximum)\W*").fullmatch
_ID_SHARE = 0.9  # A column with so many different values names the rows.
# How likely a sample may be to equal the statistic in all its cells, for the row to count as a summary.
_MAX_CHANCE = 1e-5
_MAX_CHANCE_BELOW_EMPTY_ROW = 1e-3
_SMALL_COUNT = 50  # A whole number up to this can equal a sum by chance.


def summary_rows(table: Table) -> np.ndarray:
    """Which rows are summaries: the last ones, and subtotals that say so in place of an id."""
    found = np.arange(len(table)) >= footer_start(table)
    for column in filter(is_text, table.columns):
        is_total = pc.is_in(column, _SPELLED_TOTALS).to_numpy(zero_copy_only=False)
        if is_total.any() and _names_rows(column.filter(~is_total)):
            found |= is_total
    return found


@np.errstate(all="ignore")
def footer_start(table: Table) -> int:
    """The position of the first summary row at the end, or the table's length."""
    end = len(table)
    first = max(_MIN_BODY_ROWS, end - _MAX_ROWS)
    while end > first and _is_titled(table, end - 1):
        end -= 1
    numbers = [column for column in table.columns if isinstance(column, np.ndarray)]
    for row in range(first, end):
        is_set_apart = table.rows[row] > table.rows[row - 1] + 1
        if is_set_apart:
            limit = _MAX_CHANCE_BELOW_EMPTY_ROW
        else:
            limit = _MAX_CHANCE
        if _holds_one_statistic(numbers, row) and _chance(numbers, row) * _chance_of_text(table, row) < limit:
            return row
    return end


def _names_rows(column: Column) -> bool:
    """Free text differs from row to row too, but a review may well say "Average"."""
    return len(column) > 2 * _MAX_ROWS and distinct_share(column) > _ID_SHARE and mean_words(column) <= MAX_ID_WORDS


def _is_titled(table: Table, row: int) -> bool:
    """Whether a cell says what the row is. "Average" may be a category, so it counts only among ids."""
    for column in filter(is_text, table.columns):
        cell = column[row].as_py() or ""
        if (_is_total(cell) or _is_statistic(cell)) and pc.sum(pc.equal(column, cell)).as_py() == 1:
            return bool(_is_total(cell)) or _names_rows(column)
    return False


def _holds_one_statistic(numbers: list[np.ndarray], row: int) -> bool:
    """Whether each filled cell is the same statistic of the cells above it."""
    agrees: np.ndarray = np.array(True)
    for column in map(as_floats, numbers):
        if not np.isnan(column[row]):
            agrees = agrees & _equals_statistics(float(column[row]), column[:row])
        if not agrees.any():
            return False
    return bool(agrees.ndim)


def _equals_statistics(value: float, above: np.ndarray) -> np.ndarray:
    """Whether the value is the sum, mean, variance, either standard deviation, count, minimum, maximum or median."""
    above = above[above == above].astype(float, copy=False)
    count = np.float64(len(above))
    total = above.sum()
    squares = above @ above - total**2 / count
    rounded = np.array([total, total / count, squares / (count - 1), *np.sqrt(squares / [count - 1, count])])
    exact = np.array([count, above.min(initial=np.inf), above.max(initial=-np.inf)])
    slack = 1e-9 * abs(value)
    tolerance = _half_unit(value) + slack
    # Counting is quicker than sorting.
    is_median = (
        max(np.count_nonzero(above < value - tolerance), np.count_nonzero(above > value + tolerance)) <= count / 2
    )
    return np.array([*(abs(rounded - value) <= tolerance), *(abs(exact - value) <= slack), is_median])


def _half_unit(value: float) -> float:
    """By how much it may have been rounded, going by its last digit."""
    return next((0.5001 / 10**digits for digits in range(7) if round(value, digits) == value), 0.0)


def _chance(numbers: list[np.ndarray], row: int) -> float:
    """How likely a sample is to hold this row's numbers, going by the rows above it. Infinite if one of those does."""
    chance = 1.0
    twins = np.ones(row, bool)
    for column in map(as_floats, numbers):
        value = float(column[row])
        if not np.isfinite(value):
            continue
        above = column[:row]
        if abs(value) > 2 * np.fmax.reduce(np.abs(above)) and (abs(value) > _SMALL_COUNT or value % 1):
            return 0.0
        twins &= above == value
        share = (np.sum(above == value) + 1) / (row + 1)
        if value not in above:  # Few samples say little, but hitting so many digits is unlikely too.
            share = np.fmin(share, 2 * _half_unit(value) / np.nanstd(above))
        chance *= share
    if not twins.any():
        return chance
    return np.inf


def _chance_of_text(table: Table, row: int) -> float:
    """How likely a sample is to hold a new word or a first empty cell, as "Mittelwert" or nothing for a class.

    By Good and Turing, that is the share of the cells that come once.
    """
    chance = 1.0
    for column in filter(is_text, table.columns):
        counted = pc.value_counts(column[:row])
        if column[row].as_py() not in counted.field("values").to_pylist():
            chance = min(chance, (np.sum(counted.field("counts").to_numpy() == 1) + 1) / (row + 1))
    return chance
