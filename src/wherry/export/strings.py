"""Columns that come as strings: categories as their codes, and dates as their features."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import islice, product

import numpy as np

from wherry.data.table_dates import NO_DATE
from wherry.export.graph import ML, Value, hstack, look_up, where

_MAX_CASINGS = 81  # Three ways to write each of four words.
_ISO_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]\d\d:\d\d.*)?"
_MONTH_OFFSETS = np.array([0, 0, 3, 2, 5, 0, 3, 5, 1, 4, 6, 2, 4], np.float64)  # Of Sakamoto's rule for weekdays.


def category_codes(text: Value, keys: Sequence[str]) -> Value:
    """Each cell's position among the `keys`, which `category_key` made, or NaN."""
    codes = {spelling: code for code, key in enumerate(keys) for spelling in _spellings(key)}
    codes |= {key: code for code, key in enumerate(keys)}
    # The locale C is the only one that every machine has. It lowers just the letters A to Z.
    cells = _trimmed(text).apply("StringNormalizer", case_change_action="LOWER", is_case_sensitive=1, locale="C")
    table = codes or {"": -1}  # The operator takes no empty table.
    found = cells.apply("LabelEncoder", domain=ML, keys_strings=list(table), values_int64s=list(table.values()))
    found = found.astype(np.float64).apply("Unsqueeze", [1])
    return where(found < 0, np.nan, found)


def _spellings(key: str) -> list[str]:
    """The usual ways to write a category that are not its key already, once the letters A to Z are lowered."""
    if re.fullmatch(r"-?(0|[1-9]\d*)", key, re.ASCII):
        return [f"{key}.0", f"{int(key):,}"]
    # Folding the case has also turned ß into ss, and ς into σ.
    words = [
        dict.fromkeys(map(_lower_ascii, (word.upper().lower(), word.capitalize(), word.upper())))
        for word in re.split(r"(\W+)", key)
    ]
    cased = ["".join(choice) for choice in islice(product(*words), _MAX_CASINGS)]
    written = [*cased, *(own.replace("ss", "ß") for own in cased), *(own.replace(" ", "\u00a0") for own in cased)]
    return [*written, *(_lower_ascii(unicodedata.normalize("NFD", own)) for own in written)]


def _lower_ascii(text: str) -> str:
    return text.encode().lower().decode()


def date_parts(text: Value, column: str) -> dict[str, Value]:
    """As `read_dates` gives them, for dates in ISO 8601. Any other text stops the run."""
    text = _trimmed(text)
    is_missing = text.apply("RegexFullMatch", pattern=f"(?i)(?:{NO_DATE})?")
    text = where(is_missing, "2000-01-01", text)
    # ONNX has no assertions, but an index out of range is an error, which gives the node's name.
    is_wrong = text.apply("RegexFullMatch", pattern=_ISO_DATE).apply("Not").astype(np.int64)
    complaint = f"The column {column!r} must hold dates such as 2024-12-31 or 2024-12-31 13:45"
    text = text.apply("StringConcat", text.graph.apply("Gather", [""], is_wrong, name=complaint))

    # What is appended makes sure of each field that is then taken.
    date, time = _fields(text.apply("StringConcat", "T"), "T", 2)
    date, time = _fields(_joined(date, " ", time, " 0:0"), "", 2)
    year, month, day = (field.astype(np.float64) for field in _fields(date, "-", 3))
    hour, minute = (field.astype(np.float64) for field in _fields(time, ":", 2))
    parts = {"year": year, "month": month, "weekday": _weekday(year, month, day), "hour": hour + minute / 60}
    return {name: where(is_missing, np.nan, part).apply("Unsqueeze", [1]) for name, part in parts.items()}


def _weekday(year: Value, month: Value, day: Value) -> Value:
    """From 1 for Monday to 7."""
    year = year - (month < 3).astype(np.float64)
    # Half a year keeps the quotients clear of rounding.
    fourths, hundredths, four_hundredths = (((year + 0.5) / period).apply("Floor") for period in (4, 100, 400))
    days = year + fourths - hundredths + four_hundredths + look_up(_MONTH_OFFSETS, month.astype(np.int64)) + day
    return (days + 6).apply("Mod", 7.0, fmod=1) + 1


def _trimmed(column: Value) -> Value:
    """A column as a vector of its cells, without their outer spaces."""
    cells = column.apply("Squeeze", [1])
    # A split at white space that may make no cut only trims. If all cells are blank, it gives no column at all.
    words, _ = column.graph.apply_many("StringSplit", 2, cells, maxsplit=0)
    blank = column.graph.apply("Expand", "", column.apply("Shape"))
    return hstack([words, blank]).take(0)


def _fields(text: Value, delimiter: str, count: int) -> list[Value]:
    """The first fields of each cell. An empty delimiter is any white space."""
    fields, _ = text.graph.apply_many("StringSplit", 2, text, delimiter=delimiter)
    return [fields.take(index) for index in range(count)]


def _joined(first: Value, *others: Value | str) -> Value:
    for other in others:
        first = first.apply("StringConcat", other)
    return first
