"""Which columns of new rows differ from a reference, and how.

A column has shifted if the difference is beyond chance and also large: among many rows, any difference is beyond
chance. Both limits are the conventional ones, and neither was fitted to data.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from wherry.assess.cells import Cells
from wherry.assess.column_profiles import (
    CategoryProfile,
    ColumnProfile,
    ColumnProfiles,
    NumberProfile,
    common_categories,
    count_categories,
    sorted_numbers,
)
from wherry.assess.linear_change import find_linear_change
from wherry.assess.proportions import Difference, compare_proportions

FALSE_ALARM_RATE = 0.01  # Over all columns together.
MIN_EFFECT = 0.5  # Cohen's medium h: a share going from 50% to 74%, or from 0 to 6%; a mean moving by about 0.6 σ.
MIN_NEW_ROWS = 10
_TESTS_PER_COLUMN = 4  # Missing values; one value only; zeros, or unseen values; the rest of the distribution.
_MIN_RECODED_SHARE = 0.9  # Of a common value's rows: with so many gone, and others in their place, it was renamed.
_SHOWN_VALUES = 3

ShiftKind = Literal[
    "gaps", "stuck", "scale", "offset", "scale-and-offset", "distribution", "recoded", "unseen-values", "shares"
]
Details = dict[str, float | str | list[str]]


@dataclass(frozen=True)
class ColumnShift:
    column: str
    position: int  # Among the `Cells`.
    kind: ShiftKind
    effect: float  # Cohen's h of the share that changed most.
    details: Details = field(default_factory=dict)  # The figures that the kind's sentence needs.
    reliance: float | None = None  # The share of the probability that moves when the column is shuffled.
    rows: tuple[int, int] | None = None  # The first and last row, counted from 1, if only a stretch has shifted.

    def figure(self, name: str) -> float:
        value = self.details[name]
        assert isinstance(value, float)
        return value


@dataclass(frozen=True)
class _Change:
    kind: ShiftKind
    difference: Difference
    details: Details


@dataclass(frozen=True)
class _Limits:
    p_value: float
    effect: float

    def are_passed(self, difference: Difference) -> bool:
        # The effect is the quicker to compute, and settles it for most columns.
        return difference.effect >= self.effect and difference.p_value < self.p_value


def find_shifts(
    reference: ColumnProfiles, cells: Cells, *, rate: float = FALSE_ALARM_RATE, min_effect: float = MIN_EFFECT
) -> list[ColumnShift]:
    """The largest first. If the rows are drawn as the reference's were, any is found with a chance under `rate`."""
    if len(cells) < MIN_NEW_ROWS:
        return []
    limits = _Limits(rate / (cells.width * _TESTS_PER_COLUMN), min_effect)
    shifts = []
    for position, profile in enumerate(reference.columns):
        change = _change(profile, reference.n_rows, cells.column(position), limits)
        if change:
            shifts.append(ColumnShift(profile.name, position, change.kind, change.difference.effect, change.details))
    return sorted(shifts, key=lambda shift: -shift.effect)


def _change(profile: ColumnProfile, n_rows: int, column: np.ndarray, limits: _Limits) -> _Change | None:
    """The larger of the changes in the column's missing values and in its values."""
    n_filled = n_rows - profile.n_missing
    if isinstance(profile, NumberProfile):
        values = sorted_numbers(column)
        n_missing = len(column) - len(values)
        # Dates move on by their nature.
        in_values = None
        if not profile.is_date:
            in_values = _number_change(profile, n_filled, values, limits)
    else:
        counted = count_categories(column)
        n_missing = len(column) - counted.total()
        in_values = _category_change(profile, n_filled, counted, limits)
    missing = compare_proportions(profile.n_missing, n_rows, n_missing, len(column))
    if not limits.are_passed(missing) or (in_values and in_values.difference.effect > missing.effect):
        return in_values
    return _Change("gaps", missing, {"share": n_missing / len(column), "usual_share": profile.n_missing / n_rows})


def _stuck(profile: ColumnProfile, n_filled: int, value: float | str, n_new: int, limits: _Limits) -> _Change | None:
    """For a column with one value only. However small the effect, the column has stopped telling rows apart."""
    # The first row sets the value, so only the others are evidence.
    difference = compare_proportions(profile.n_commonest, n_filled, n_new - 1, n_new - 1)
    if n_new < MIN_NEW_ROWS or difference.p_value >= limits.p_value:
        return None
    return _Change("stuck", difference, {"value": value, "usual_share": profile.n_commonest / n_filled})


def _number_change(profile: NumberProfile, n_filled: int, values: np.ndarray, limits: _Limits) -> _Change | None:
    if not len(values):
        return None
    if values[0] == values[-1]:
        stuck = _stuck(profile, n_filled, float(values[0]), len(values), limits)
        if stuck:
            return stuck
    nonzero = values[values != 0]
    zeros = compare_proportions(profile.n_zeros, n_filled, len(values) - len(nonzero), len(values))
    n_below = np.searchsorted(nonzero, profile.cuts)
    others = compare_proportions(profile.n_below, n_filled - profile.n_zeros, n_below, len(nonzero))
    passed = [difference for difference in (zeros, others) if limits.are_passed(difference)]
    if not passed:
        return None
    largest = max(passed, key=lambda difference: difference.effect)
    usual = profile.stand_ins()
    details: Details = {"mean": float(values.mean()), "usual_mean": float(usual.mean()) if len(usual) else 0.0}
    # While the zeros keep their share, they would only blur the change in the rest.
    if zeros in passed:
        linear = find_linear_change(usual, values)
    else:
        linear = find_linear_change(usual[usual != 0], nonzero)
    if linear is None:
        return _Change("distribution", largest, details)
    details |= {"factor": linear.factor, "offset": linear.offset}
    if linear.offset == 0:
        return _Change("scale", largest, details)
    if linear.factor == 1:
        return _Change("offset", largest, details)
    return _Change("scale-and-offset", largest, details)


def _category_change(profile: CategoryProfile, n_filled: int, counted: Counter[str], limits: _Limits) -> _Change | None:
    n_new = counted.total()
    if len(counted) == 1:
        stuck = _stuck(profile, n_filled, next(iter(counted)), n_new, limits)
        if stuck:
            return stuck
    counts = [counted[value] for value in profile.values]
    n_rare = n_filled - sum(profile.counts)
    n_unseen = n_new - sum(counts)
    unseen = compare_proportions(n_rare, n_filled, n_unseen, n_new)
    shares = compare_proportions(profile.counts, n_filled, counts, n_new)
    if not limits.are_passed(unseen) and not limits.are_passed(shares):
        return None
    before = np.array(profile.counts) / n_filled
    after = np.array(counts) / n_new
    if limits.are_passed(unseen) and n_unseen / n_new > n_rare / n_filled:
        is_gone = after < (1 - _MIN_RECODED_SHARE) * before
        fresh = [value for value in common_categories(counted) if value not in profile.values]
        details: Details = {
            "share": n_unseen / n_new,
            "usual_share": n_rare / n_filled,
            "values": fresh[:_SHOWN_VALUES],
            "gone": [profile.values[index] for index in np.flatnonzero(is_gone)[:_SHOWN_VALUES]],
        }
        # Renaming moves rows from the values that are gone to the unseen ones, and adds no others.
        is_recoded = before[is_gone].sum() > (n_unseen / n_new - n_rare / n_filled) / 2
        return _Change("recoded" if is_recoded else "unseen-values", unseen, details)
    most = int(np.abs(after - before).argmax())
    details = {"value": profile.values[most], "share": float(after[most]), "usual_share": float(before[most])}
    return _Change("shares", max(shares, unseen, key=lambda difference: difference.effect), details)
