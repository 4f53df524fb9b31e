"""Numbers as people write them: decimal commas, marks between thousands, and words for a missing value."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wherry.core.errors import InputError
from wherry.data.table import Column, Table, as_floats, is_filled, is_text, matches

MISSING_PATTERN = r"nan|na|#?n/a|<na>|null|\?"
_OTHER_MARK = {".": ",", ",": "."}
_GROUPING = "[ \u00a0\u202f'’]"  # Between thousands, besides the other mark.
_SPELLINGS = {_GROUPING: "", "(?i)^true$": "1", "(?i)^false$": "0", f"(?i)^({MISSING_PATTERN})$": "nan", "−": "-"}
_SCREENED_CELLS = 20


def _pattern(mark: str) -> str:
    point = re.escape(mark)
    whole = rf"(\d+|[1-9]\d{{0,2}}(({re.escape(_OTHER_MARK[mark])}|{_GROUPING})\d{{3}})+)"
    if mark == ".":
        whole = rf"({whole}|[1-9]\d?(,\d\d)+,\d{{3}})"  # India writes 12,34,567.
    return rf"[-+−]?({whole}({point}\d*)?|{point}\d+)(e[-+]?\d+)?|true|false|[-+]?inf(inity)?"


NUMBER = f"{_pattern('.')}|{_pattern(',')}"
is_number = re.compile(NUMBER, re.IGNORECASE).fullmatch
is_number_or_missing = re.compile(f"{NUMBER}|{MISSING_PATTERN}|", re.IGNORECASE).fullmatch


def with_numbers(table: Table, keeps_text: Callable[[str], bool]) -> Table:
    """The table with numbers in place of each text column that holds nothing else, and reads in only one way."""
    columns = list(table.columns)
    fitting: dict[int, str] = {}
    for position, (name, column) in enumerate(zip(table.header, table.columns, strict=True)):
        if not is_text(column) or name in table.declared_categories or keeps_text(name):
            continue
        if not all(is_number_or_missing(cell or "") for cell in column[:_SCREENED_CELLS].to_pylist()):
            continue
        try:
            columns[position] = _plain_numbers(column, table)
        except pa.ArrowInvalid:
            fitting[position] = "".join(mark for mark in table.decimal_marks if not _misfits(column, mark).any())
    shown = {marks for marks in fitting.values() if len(marks) == 1}
    if shown:
        table = replace(table, decimal_marks="".join(sorted(shown, reverse=True)))
    for position in fitting:
        with suppress(InputError):  # The column may turn out to be a category.
            columns[position] = read_numbers(table, position)
    return replace(table, columns=columns)


def _plain_numbers(text: Column, table: Table) -> np.ndarray:
    """The quick way, which fails at a mark that may be for thousands, and at most words."""
    if table.decimal_marks == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "point"), ",", ".")
    elif table.has_semicolons and table.decimal_marks != ".":
        text = pc.replace_substring(text, ".", "point")
    return as_floats(text.cast(pa.float64()))


def read_numbers(table: Table, position: int) -> np.ndarray:
    """A column as floats with NaN in its missing values, or a message that names the cell."""
    column = table.columns[position]
    if not is_text(column):
        return as_floats(column)
    misfits = {mark: _misfits(column, mark) for mark in table.decimal_marks}
    mark = min(misfits, key=lambda mark: misfits[mark].sum())

    def first(where: np.ndarray) -> str:
        row = int(where.argmax())
        return f"{table.place(row, position)} holds {column[row].as_py()[:60]!r}"

    if misfits[mark].any():
        raise InputError(
            f"{first(misfits[mark])}, which is not a number with the decimal mark {mark!r}. Mend such cells. If the "
            "column holds no measurements, name it with --category-column, --id-column or --ignore-column."
        )
    if len(misfits) > 1 and not misfits[_OTHER_MARK[mark]].any():
        # Semicolons come from places that write 1.234 for a thousand and more.
        doubtful = matches(column, ".*[.,].*" if table.has_semicolons else ".*,.*")
        if doubtful.any():
            raise InputError(f"{first(doubtful)}: its mark may be for decimals or thousands. Say which with --decimal.")
    plain = pc.replace_substring(pc.replace_substring(column, _OTHER_MARK[mark], ""), ",", ".")
    for written, meant in _SPELLINGS.items():
        plain = pc.replace_substring_regex(plain, written, meant)
    return as_floats(plain.cast(pa.float64()))


def _misfits(text: Column, mark: str) -> np.ndarray:
    return is_filled(text) & ~matches(text, f"{_pattern(mark)}|{MISSING_PATTERN}")
