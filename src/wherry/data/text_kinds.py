"""The kind of a column that holds text, from its values in all domains."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wherry.data.schema import Kind
from wherry.data.table import Column, as_text, is_text, matches
from wherry.data.table_dates import DATE
from wherry.data.table_numbers import GAP, NUMBER, is_number_or_gap

_FEW_VALUES = 10  # So few lose little as categories, even if they are numbers.
_MIN_COUNT = 3  # A word among numbers that comes less often is a slip.
_MIN_WORD_SHARE = 0.02
_MOSTLY = 0.8
_MAX_ID_WORDS = 4
_SCREENED_DATES = 1000
_DIGITS = r"[-+−]?\d[\d.,' ]*"
_CURRENCY = r"[-$€£¥₹₩₽₺₪฿<>≤≥~≈( ]{1,3}|(usd|eur|gbp|chf|jpy|cny|inr|cad|aud|brl|sek|nok|dkk|pln|rs|kr|r\$|us\$)\.? ?"
_UNIT = r"[^\d\s.,:_-]\D{0,20}[23]?"
_QUANTITY = rf"({_CURRENCY})?{_DIGITS}({_UNIT})?"
_QUANTITY_WITH_DECIMALS = rf"({_CURRENCY}|[a-z]{{1,6}} )?{_DIGITS}[.,]\d+ ?({_UNIT})?"


def kind_of_text(columns: Sequence[Column]) -> Kind:
    """A measurement with a unit or a stray word is a number, so that reading it ends in a message and not in chance."""
    counted = pc.value_counts(pa.chunked_array(map(as_text, columns)).drop_null())
    if len(counted) <= _FEW_VALUES and _are_words(counted.field("values").to_pylist()):
        return Kind.CATEGORY  # Most categories end here, at little cost.
    counted = counted.filter(~matches(counted.field("values"), GAP))
    values = counted.field("values")
    counts = counted.field("counts").to_numpy()
    n_cells = counts.sum()
    is_number = matches(values, NUMBER)
    if is_number.all():
        return Kind.NUMBER
    if matches(values, DATE).any() and any(map(_holds_dates, filter(is_text, columns))):
        return Kind.DATE
    if _are_measurements(values, counts, is_number):
        return Kind.NUMBER
    recurring_share = counts[counts >= _MIN_COUNT].sum() / n_cells
    if len(values) <= max(_FEW_VALUES, n_cells / 2) or recurring_share > 1 - _MOSTLY:
        return Kind.CATEGORY
    n_words = pc.mean(pc.count_substring(values, " ")).as_py() + 1
    is_in_most_rows = n_cells > _MOSTLY * sum(map(len, columns))
    return Kind.ID if is_in_most_rows and n_words <= _MAX_ID_WORDS else Kind.TEXT


def _are_words(values: list[str]) -> bool:
    return not any(map(str.isdigit, "".join(values))) and not all(map(is_number_or_gap, values))


def _holds_dates(text: Column) -> bool:
    filled = text.filter(~matches(text, GAP)).drop_null()[:_SCREENED_DATES]
    return bool(matches(filled, DATE).sum() > _MOSTLY * len(filled))


def _are_measurements(values: Column, counts: np.ndarray, is_number: np.ndarray) -> bool:
    n_words = counts[~is_number].sum()
    has_decimals = matches(values, _QUANTITY_WITH_DECIMALS)
    if n_words <= counts.sum() / 2 and (n_words < max(_MIN_COUNT, _MIN_WORD_SHARE * counts.sum())):
        return True
    if n_words <= counts.sum() / 2 and (has_decimals & is_number).any():
        return True
    # One word for "not detected" may fill most of a column of measurements.
    if (is_number | has_decimals).sum() > max(_FEW_VALUES, len(values) / 2):
        return True
    quantities = values.filter(matches(values, _QUANTITY) & ~matches(values, r"\d+(st|nd|rd|th)\b.*"))
    if len(quantities) <= _FEW_VALUES:
        return False
    units = pc.value_counts(pc.replace_substring_regex(quantities, _DIGITS, "")).field("counts").to_numpy()
    has_spaced_units = matches(quantities, rf"{_DIGITS} [a-z]+").sum() > max(
        _MOSTLY * len(values), _FEW_VALUES * len(units)
    )
    return bool(units.max() > _MOSTLY * len(values) or has_spaced_units)
