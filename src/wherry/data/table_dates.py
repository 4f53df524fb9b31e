"""Dates, and the features that they give."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np
import pyarrow.compute as pc

from wherry.core.errors import InputError
from wherry.data.table import Column, Table, as_floats, as_text, is_filled, matches
from wherry.data.table_numbers import MISSING_PATTERN

PARTS = ("year", "month", "weekday", "hour")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WEEKDAY = r"(mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+"
_TIME = r"[t,: ]+(?P<hour>\d\d?):(?P<minute>\d\d)[\d:.,]* ?(?P<half>[ap]m)? ?(?:z|utc|[a-z]{1,3}t)? ?(?:[-+][\d:]+)?"
_YEAR = r"(1[89]|2\d)\d\d"
_DAY = r"([0-2]?\d|3[01])"  # Or month.
_DATES = (
    rf"{_YEAR}[-/.年](\d\d?|{_MONTH})[-/.月]\d\d?日?",
    rf"\d\d?[-/.]\d\d?[-/.]{_YEAR}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d|{_DAY}-{_DAY}-\d\d",
    rf"{_DAY}[-./ ]*{_MONTH}[-./, ]*\d{{2,4}}|{_MONTH}[. ]+\d\d?[, ]+\d{{4}}",
)
DATE = rf"({_WEEKDAY})?({'|'.join(_DATES)})({_TIME})?"
NO_DATE = rf"{MISSING_PATTERN}|nat|(0000-00-00|0001-01-01|9999-12-31).*"  # Databases write these for "never".
_FORMATS = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
}
_FORMATS_OF_ANY_ORDER = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%Y %b %d")


def fitting_orders(column: Column) -> list[str]:
    """The orders of day and month, dmy and mdy, in which most of the column's dates can be read."""
    days = [day for day in pc.unique(_days(column)).to_pylist() if day and re.fullmatch(r"\d\d?\D\d\d?\D\d+", day)]
    if not days:
        return []
    counts = {order: sum(_parse(day, order) is not None for day in days) for order in _FORMATS}
    orders = [order for order, count in counts.items() if count == max(counts.values())]
    # Between points, the day comes first if it can.
    if not all("." in day for day in days):
        return orders
    return orders[:1]


def read_dates(table: Table, position: int, usual_order: str | None) -> dict[str, np.ndarray]:
    """Each of `PARTS`, with NaN for missing values. `usual_order` counts where the dates themselves leave it open."""
    text = as_text(table.columns[position])
    orders = fitting_orders(text) or ["dmy"]
    if len(orders) > 1 and usual_order is None:
        raise InputError(
            f"The dates of {table.name}, column {table.header[position]!r} may have the day or the month first. "
            "Say which with --date-order."
        )
    if usual_order in orders:
        order = usual_order
    else:
        order = orders[0]
    text = pc.if_else(matches(text, NO_DATE), None, text)
    days = _days(text).fill_null("").dictionary_encode()
    dates = [_parse(day, order) for day in days.dictionary.to_pylist()]
    parts = np.array([(date.year, date.month, date.isoweekday()) if date else (np.nan,) * 3 for date in dates], float)
    year, month, weekday = parts[days.indices.to_numpy()].T
    unread = np.isnan(year) & is_filled(text)
    if unread.any():
        row = int(unread.argmax())
        raise InputError(
            f"{table.place(row, position)} holds {text[row].as_py()[:60]!r}, which is not a date. Write it as "
            "2024-12-31, or name the column with --category-column or --ignore-column."
        )
    return {"year": year, "month": month, "weekday": weekday, "hour": np.where(np.isnan(year), np.nan, _hours(text))}


def _days(column: Column) -> Column:
    return pc.replace_substring_regex(as_text(column), f"(?i)^{_WEEKDAY}|{_TIME}$", "")


def _parse(day: str, order: str) -> datetime | None:
    spaced = " ".join(field[:3] if field.isalpha() else field for field in re.findall(r"\d+|[A-Za-z]+", day))
    for form in (*_FORMATS[order], *_FORMATS_OF_ANY_ORDER):
        with suppress(ValueError):
            return datetime.strptime(spaced, form)
    return None


def _hours(text: Column) -> np.ndarray:
    """The time of day on the clock that was written down; 0 without one."""
    time = pc.extract_regex(text, f"(?i){_TIME}$")
    hours = np.nan_to_num(as_floats(pc.struct_field(time, "hour")))
    half = pc.struct_field(time, "half")
    hours = np.where(matches(half, "[ap]m"), hours % 12 + 12 * matches(half, "pm"), hours)
    return hours + np.nan_to_num(as_floats(pc.struct_field(time, "minute"))) / 60
