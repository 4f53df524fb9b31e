"""Columns that only name or count a table's rows. A model that learnt from them would be sure and wrong."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wherry.data.table import Column, as_floats, distinct_share, is_text, matches

_INDEX_NAME = re.compile(r"(?i)|unnamed:? ?\d+(\.\d+)?|index|level_0|row([ _.]?(no|num|number|names?))?|no\.|#")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)|(image|img|file)?[\W_]?(name|path)|file|image)|.*[a-z](Id|ID)")
# These also fit `humid` or `cell number`, so they count only where no whole number comes twice.
_LOOSE_ID_NAME = re.compile(
    r"(?i)(?!(.*[\W_])?(aid|paid|bid|acid|lipid|fluid|liquid|solid)$).*id|id[\W_].*"
    r"|(.*[\W_])?(no|nr|num|number|key|serial|code)\.?|patient|subject|sample"
)
# What experiments step through: 0, 1, 2 under such a name, or with a unit in brackets, is no row number.
_QUANTITY_NAME = re.compile(
    r"(?i)(.*[\W_])?(temp(erature)?|age|angle|dose|depth|distance|freq(uency)?|pressure|speed|volt(age|s)?|load"
    r"|wavelength|concentration|humidity|percent|height|length|weight|price)([\W_].*)?|.*[(\[].+[)\]]"
)
MIN_DISTINCT_SHARE = 0.1  # Tables that were joined repeat some of their row numbers.
_MIN_ROWS = 10
_MIN_ROWS_FOR_LOOSE_NAME = 30
_MIN_PAIRS_BY_CHANCE = 12  # Measurements with so many expected repeats have none once in 160,000 columns.


@lru_cache(2**17)
def has_id_name(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (_INDEX_NAME, _ID_NAME, _LOOSE_ID_NAME))


def is_index_name(name: str) -> bool:
    return bool(_INDEX_NAME.fullmatch(name))


def is_named_id(name: str, columns: Sequence[Column]) -> bool:
    """Whether the name says so, and the values in each table agree: a measurement can be called ID or index too."""
    if not has_id_name(name) or any(map(_has_fractions, columns)):
        return not name
    if not name or _ID_NAME.fullmatch(name):
        return True
    if is_index_name(name):
        return all(distinct_share(column) > MIN_DISTINCT_SHARE for column in columns)
    return never_repeats(columns, _MIN_ROWS_FOR_LOOSE_NAME) or counts_rows(max(columns, key=len))


def is_row_number(name: str, columns: Sequence[Column]) -> bool:
    """Whether the column counts from the start in each domain, or counts on from one domain to the next.

    A count that starts elsewhere, and comes again in another domain, is a quantity that was stepped through.
    """
    if not counts_rows(max(columns, key=len)) or _QUANTITY_NAME.fullmatch(name):
        return False
    parts = [_whole_numbers(column) for column in columns]
    values = np.unique(np.concatenate(parts))
    if len(parts) > 1 and len(values) == sum(len(np.unique(part)) for part in parts):
        return True
    steps = np.diff(values)
    return bool(steps.min() == 1 and 0 <= values[0] <= 2 * steps.mean())


def never_repeats(columns: Sequence[Column], min_rows: int) -> bool:
    """Whether each table has whole numbers that all differ, as amounts of money do too."""
    if sum(map(len, columns)) < min_rows:
        return False
    return all(0 < len(numbers) == len(np.unique(numbers)) for numbers in map(_whole_numbers, columns))


def counts_rows(column: Column) -> bool:
    """In the file's order; or, since rows get sorted and filtered, without the repeats that measurements would have."""
    numbers = _whole_numbers(column)
    if len(numbers) < _MIN_ROWS:
        return False
    if np.mean(np.diff(numbers[:200]) == 1) >= 0.9:
        return True
    pairs_by_chance = len(numbers) ** 2 / 2 / (np.ptp(numbers) + 1)
    repeats = len(numbers) - len(np.unique(numbers))
    return bool(pairs_by_chance >= _MIN_PAIRS_BY_CHANCE and repeats <= min(pairs_by_chance, len(numbers)) / 20)


def may_count(column: Column) -> bool:
    """A quick look at the first cells, which spares most columns the tests above."""
    if not isinstance(column, np.ndarray):
        return True
    if column.item(0) % 1 > 0:
        return False
    head = column[:_MIN_ROWS].tolist()
    return len(set(head)) > len(head) * 0.7


def _has_fractions(column: Column) -> bool:
    if is_text(column):
        return bool(matches(column, r"-?\d*[.,]\d*[1-9]\d*").any())
    values = as_floats(column)
    return bool((values > np.floor(values)).any())


def _whole_numbers(column: Column) -> np.ndarray:
    """The filled cells, or none unless all are whole numbers."""
    try:
        plain = column
        if is_text(column):
            plain = pc.replace_substring_regex(column, ",0+$", "")
        numbers = as_floats(plain)
    except pa.ArrowInvalid:
        return np.empty(0)
    numbers = numbers[np.isfinite(numbers)].astype(float)
    if (numbers == np.floor(numbers)).all():
        return numbers
    return np.empty(0)
