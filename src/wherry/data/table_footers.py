"""Rows of totals, averages or extremes below a table. They are no samples."""

import re

import numpy as np
import pyarrow.compute as pc

from wherry.data.table import Table, as_floats, distinct_share, is_text

_MAX_ROWS = 8
_MIN_BODY_ROWS = 4
_is_total = re.compile(r"(?i)(grand |sub)?totals?\W*").fullmatch
_is_statistic = re.compile(r"(?i)(sum|average|avg|mean|median|std|st\.? ?dev|sd|count|minimum|maximum)\W*").fullmatch
# How likely a sample may be to equal the statistic in all its cells, for the row to count as a summary.
_MAX_CHANCE = 1e-5
_MAX_CHANCE_BELOW_EMPTY_ROW = 1e-3
_IS_ROUNDED = np.array([True, True, True, False, False, False])  # For each of `_running_statistics`.
_SMALL_COUNT = 50  # A whole number up to this can equal a sum by chance.


@np.errstate(all="ignore")
def footer_start(table: Table) -> int:
    """The position of the first summary row, or the table's length."""
    end = len(table)
    first = max(_MIN_BODY_ROWS, end - _MAX_ROWS)
    while end > first and _is_titled(table, end - 1):
        end -= 1
    if end <= first:
        return end
    columns = [column for column in table.columns if isinstance(column, np.ndarray)]
    # For each statistic and each last row: whether it equals that of the rows above, in every column so far.
    agrees = np.ones((len(_IS_ROUNDED), end - first), bool)
    for column in columns:
        tail = as_floats(column[first:end])
        tolerance = _half_unit(tail) * _IS_ROUNDED[:, None] + 1e-9 * np.abs(tail)
        agrees &= np.isnan(tail) | (np.abs(tail - _running_statistics(as_floats(column[:end]), first)) <= tolerance)
        if not agrees.any():
            return end
    for offset, which in np.argwhere(agrees.T):
        row = first + int(offset)
        is_set_apart = table.rows[row] > table.rows[row - 1] + 1
        limit = _MAX_CHANCE_BELOW_EMPTY_ROW if is_set_apart else _MAX_CHANCE
        if _chance(columns, row, is_sum=which == 0) < limit:
            return row
    return end


def _is_titled(table: Table, row: int) -> bool:
    """Whether a cell says what the row is. "Average" may be a category, so it counts only among ids."""
    for column in filter(is_text, table.columns):
        cell = column[row].as_py() or ""
        if (_is_total(cell) or _is_statistic(cell)) and pc.sum(pc.equal(column, cell)).as_py() == 1:
            return bool(_is_total(cell) or (len(table) > 2 * _MAX_ROWS and distinct_share(column) > 0.9))
    return False


def _running_statistics(values: np.ndarray, first: int) -> np.ndarray:
    """The sum, mean, standard deviation, count, minimum and maximum of the values above each row from `first` on."""
    body = values[:first]
    body = body[body == body].astype(float, copy=False)
    tail = values[first:-1]
    counts = np.cumsum([len(body), *(tail == tail)])
    sums = np.nancumsum([body.sum(), *tail])
    squares = np.nancumsum([body @ body, *tail**2])
    deviations = np.sqrt((squares - sums**2 / counts) / (counts - 1))
    extremes = [pick.accumulate([pick.reduce(body, initial=np.nan), *tail]) for pick in (np.fmin, np.fmax)]
    return np.array([sums, sums / counts, deviations, counts, *extremes])


def _half_unit(cells: np.ndarray) -> np.ndarray:
    """By how much each may have been rounded, going by its last digit."""
    scales = 10.0 ** np.arange(7)[:, None]
    is_rounded = np.abs(np.round(cells * scales) / scales - cells) <= 1e-12 * np.abs(cells)
    return np.asarray(np.where(is_rounded, 0.5001 / scales, 0).max(0))


def _chance(columns: list[np.ndarray], row: int, is_sum: bool) -> float:
    """How likely a sample is to hold this row's values, going by the rows above it."""
    chance = 1.0
    twins = np.ones(row, bool)
    for column in map(as_floats, columns):
        value = column[row]
        if not np.isfinite(value):
            continue
        body = column[:row]
        is_beyond = abs(value) > 2 * np.fmax.reduce(np.abs(body))
        if is_sum and is_beyond and (abs(value) > _SMALL_COUNT or value % 1):
            return 0.0
        twins &= body == value
        share = (np.sum(body == value) + 1) / (row + 1)
        if value not in body:  # Few samples say little, but hitting so many digits is unlikely too.
            share = np.fmin(share, 2 * _half_unit(column[row : row + 1])[0] / np.nanstd(body))
        chance *= share
    return 1.0 if twins.any() else chance
