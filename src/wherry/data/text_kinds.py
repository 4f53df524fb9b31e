"""The kind of a column that holds text, from its values in all domains."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wherry.data.schema import Kind
from wherry.data.table import Column, as_text, is_text, matches
from wherry.data.table_dates import DATE, NO_DATE
from wherry.data.table_numbers import MISSING_PATTERN, NUMBER, is_number_or_missing

_FEW_VALUES = 10  # So few lose little as categories, even if they are numbers.
_MIN_COUNT = 3  # A word among numbers that comes less often is a slip.
_MIN_WORD_SHARE = 0.02
_MOSTLY = 0.8
MAX_ID_WORDS = 4
_MAX_CODE_WORDS = 1.5
_SCREENED_VALUES = 1000
_TEXT_NAME = re.compile(
    r"(?i)(.*[\W_])?(text|review|comment|message|sentence|description|title|subject|query|tweet|body|remark|note)s?"
)
# Scripts without spaces have about two characters to a word.
_UNSPACED_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{2}"
_DIGITS = r"\d+([.,' ]\d+)*"
_SIGN = r"-?[a-z]{0,3}[$€£¥₹₩₽₺₪฿₦₫₱₴<>≤≥~≈(]{1,2} ?"
_UNIT = r"[^\d\s.,:_/-]\D{0,20}[23]?|,?-| ?[±x×] ?\d.*"
_QUANTITY = rf"({_SIGN})?({NUMBER}) ?({_UNIT})?"
# Letters before a number may be a currency. They may be a code too, as in LOT 12 or E11.9, but codes recur.
_AMOUNT = rf"({_SIGN}|((?-i:[A-Z]{{3}})|r[sp]?|kr)\.? )({NUMBER}) ?({_UNIT})?|[a-z]{{1,3}}\.?\d+(,\d{{3}})+(\.\d+)?"


def kind_of_text(name: str, columns: Sequence[Column]) -> Kind:
    """A measurement with a unit or a stray word is a number, so that reading it ends in a message and not in chance."""
    counted = pc.value_counts(pa.chunked_array(map(as_text, columns)).drop_null())
    if len(counted) <= _FEW_VALUES and _are_words(counted.field("values").to_pylist()):
        return Kind.CATEGORY  # Most categories end here, at little cost.
    counted = counted.filter(~matches(counted.field("values"), MISSING_PATTERN))
    values = counted.field("values")
    counts = counted.field("counts").to_numpy()
    n_cells = counts.sum()
    if matches(values, DATE).any() and any(map(_holds_dates, filter(is_text, columns))):
        return Kind.DATE
    if _are_measurements(values, counts):
        return Kind.NUMBER
    recurring_share = counts[counts >= _MIN_COUNT].sum() / n_cells
    n_words = mean_words(values.filter(counts < _MIN_COUNT))
    # Free text has its stock phrases too, such as "no comment".
    if len(values) > _FEW_VALUES and recurring_share < 0.5 and n_words > MAX_ID_WORDS:
        return Kind.TEXT
    if len(values) <= max(_FEW_VALUES, n_cells / 2) or recurring_share > 1 - _MOSTLY:
        return Kind.CATEGORY
    if matches(values, _AMOUNT).mean() > _MOSTLY:
        return Kind.NUMBER
    if n_words > _MAX_CODE_WORDS and _TEXT_NAME.fullmatch(name):
        return Kind.TEXT
    is_in_most_rows = n_cells > _MOSTLY * sum(map(len, columns))
    if is_in_most_rows:
        return Kind.ID
    if n_words > _MAX_CODE_WORDS:
        return Kind.TEXT
    return Kind.IGNORED


def mean_words(text: Column) -> float:
    """Per filled cell; 0 if there is none."""
    n_breaks = pc.mean(pc.count_substring_regex(text, rf"\s+|{_UNSPACED_WORD}")).as_py()
    if n_breaks is None:
        return 0.0
    return float(n_breaks + 1)


def _are_words(values: list[str]) -> bool:
    return not any(map(str.isdigit, "".join(values))) and not all(map(is_number_or_missing, values))


def _holds_dates(text: Column) -> bool:
    filled = text.filter(~matches(text, NO_DATE)).drop_null()[:_SCREENED_VALUES]
    return bool(matches(filled, DATE).sum() > _MOSTLY * len(filled))


def _are_measurements(values: Column, counts: np.ndarray) -> bool:
    is_number = matches(values, NUMBER)
    n_words = counts[~is_number].sum()
    if n_words <= counts.sum() / 2 and n_words < max(_MIN_COUNT, _MIN_WORD_SHARE * counts.sum()):
        return True
    if len(values) <= _FEW_VALUES:
        return False
    has_decimals = matches(values, rf"({_SIGN}|[a-z]{{1,6}} )?[-+−]?[\d,' ]+[.,]\d+ ?({_UNIT})?")
    if n_words <= counts.sum() / 2 and (has_decimals & is_number).any():
        return True
    # One word for "not detected" may fill most of a column of measurements.
    if (is_number | has_decimals).sum() > max(_FEW_VALUES, len(values) / 2):
        return True
    quantities = values.filter(matches(values, _QUANTITY) & ~matches(values, r"\d+(st|nd|rd|th)\b.*"))
    units = pc.value_counts(pc.replace_substring_regex(quantities, _DIGITS, "")).field("counts").to_numpy()
    n_spaced = matches(quantities, rf"{_DIGITS} [a-z]+").sum()  # Units may be mixed if they are words; 3a is a code.
    most = _MOSTLY * len(values)
    return bool(units.max(initial=0) > max(most, _FEW_VALUES) or n_spaced > max(most, _FEW_VALUES * len(units)))
