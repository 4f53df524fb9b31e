"""Columns that only name or count a table's rows. A model that learnt from them would be sure and wrong."""

import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wherry.data.table_files import Table, is_text, name_key

_INDEX_NAME = re.compile(r"(?i)|unnamed:? ?\d+(\.\d+)?|index|level_0|row([ _.]?(no|num|number|names?))?|no\.?|#")
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid)|(image|img|file)?[\W_]?(name|path)|file|image)|.*[a-z](Id|ID)")
# These also fit `lipid` or `cell number`, so they count only where no whole number comes twice.
_LOOSE_ID_NAME = re.compile(
    r"(?i).*id|id[\W_].*|(.*[\W_])?(no|nr|num|number|key|serial|code)\.?|patient|subject|sample"
)
_FRACTION = r"^\s*-?\d*[.,]\d*[1-9]\d*\s*$"
_HEAD = 200


def id_columns(table: Table, positions: list[int], known: Collection[str] = ()) -> list[int]:
    """The most telling first: those that tell the rows apart, and among them names before indexes."""
    names, indexes = [], []
    for position in positions:
        name, column = table.header[position], table.columns[position]
        is_index = _INDEX_NAME.fullmatch(name) and is_distinct(column) and not _has_fractions(column)
        if (_ID_NAME.fullmatch(name) and not _has_fractions(column)) or (
            _LOOSE_ID_NAME.fullmatch(name) and _never_repeats(column)
        ):
            names.append(position)
        elif is_index or not name or name_key(name) in known or _counts_rows(column):
            indexes.append(position)
    return sorted(names + indexes, key=lambda position: -min(_distinct_share(table.columns[position]), 0.9))


def may_be_ids(X: np.ndarray) -> np.ndarray:
    """Which features are whole numbers that never repeat, as amounts of money are too."""
    found = np.asarray((X[:_HEAD] % 1 == 0).all(0) & (len(X) >= 50))
    found[found] = (np.diff(np.sort(X[:, found], 0), axis=0) > 0).all(0)
    return found


def names_rows(column: pa.ChunkedArray) -> bool:
    return bool(pc.count_distinct(column).as_py() > max(10, len(column) / 2))


def is_distinct(column: pa.ChunkedArray) -> bool:
    """Nearly: tables that were joined repeat some of their row numbers."""
    return _distinct_share(column) > 0.1


def _distinct_share(column: pa.ChunkedArray) -> float:
    return 0.0 if column.null_count == len(column) else float(pc.count_distinct(column).as_py() / len(column))


def _has_fractions(column: pa.ChunkedArray) -> bool:
    """A measurement can be called ID or index too."""
    if not (is_text(column) or pa.types.is_floating(column.type)):
        return False
    return bool(pc.any(pc.match_substring_regex(column.cast(pa.string()), _FRACTION)).as_py())


def _whole_numbers(column: pa.ChunkedArray) -> np.ndarray:
    """Empty unless all filled cells are whole numbers."""
    if is_text(column):
        if re.match(_FRACTION, column[0].as_py() or ""):  # Most features end here, at little cost.
            return np.empty(0, int)
        column = pc.replace_substring_regex(column, r"^ +|([.,]0+)? *$", "")
    try:
        return np.asarray(column.drop_null().cast(pa.int64()).to_numpy())
    except pa.ArrowException:
        return np.empty(0, int)


def _never_repeats(column: pa.ChunkedArray) -> bool:
    return len(np.unique(numbers := _whole_numbers(column))) == len(numbers) >= 30


def _counts_rows(column: pa.ChunkedArray) -> bool:
    """In the file's order; or, since rows get sorted and filtered, without the repeats that measurements would have."""
    if len(numbers := _whole_numbers(column)) < 10:
        return False
    if np.mean(np.diff(numbers[:_HEAD]) == 1) >= 0.9:
        return True
    pairs_by_chance = len(numbers) ** 2 / 2 / (float(numbers.max()) - float(numbers.min()) + 1)
    repeats = len(numbers) - len(np.unique(numbers))
    return bool(pairs_by_chance >= 12 and repeats <= min(pairs_by_chance, len(numbers)) / 20)
