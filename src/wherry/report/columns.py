"""The shifted columns, each with a small plot. Of the sources, only shares and common values are shown."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wherry.assess.cells import Cells
from wherry.assess.column_profiles import (
    REFERENCE_ROWS,
    CategoryProfile,
    NumberProfile,
    common_categories,
    count_categories,
    sorted_numbers,
)
from wherry.assess.column_shift import ColumnShift
from wherry.assess.drift_cause import is_fault
from wherry.report.material import ColumnComparison
from wherry.report.shift_sentences import change_phrase, number, reliance_word

_BINS = 24
_AXIS_QUANTILES = (0.02, 0.98)
_PLOTTED_VALUES = 4


@dataclass(frozen=True)
class Histogram:
    source: list[float]  # Each bin's height, with the domain's highest at 1.
    target: list[float]
    low: str
    high: str


@dataclass(frozen=True)
class Share:
    title: str
    source: float
    target: float


def shifted_columns(comparison: ColumnComparison, target: Cells) -> list[dict[str, Any]]:
    """Those whose reliance was measured, the most relied on first."""
    target = target.sample(REFERENCE_ROWS)
    measured = [(shift.reliance, shift) for shift in comparison.shifts if shift.reliance is not None]
    return [
        {
            "name": shift.column,
            "change": change_phrase(shift),
            "is_fault": is_fault(shift),
            "reliance": reliance,
            "reliance_word": reliance_word(reliance),
        }
        | _plot(shift, comparison, target)
        for reliance, shift in sorted(measured, key=lambda pair: -pair[0])
    ]


def _plot(shift: ColumnShift, comparison: ColumnComparison, target: Cells) -> dict[str, Any]:
    if shift.kind == "gaps":
        return {"histogram": None, "shares": [Share("empty", shift.figure("usual_share"), shift.figure("share"))]}
    profile = comparison.reference.columns[shift.position]
    old = comparison.sources.column(shift.position)
    new = target.column(shift.position)
    if isinstance(profile, NumberProfile):
        return {"histogram": _histogram(profile, sorted_numbers(old), sorted_numbers(new)), "shares": []}
    return {"histogram": None, "shares": _shares(profile, old, new)}


def _histogram(profile: NumberProfile, old: np.ndarray, new: np.ndarray) -> Histogram:
    """Values beyond the axis count in its outer bins."""
    ends = np.concatenate(
        [np.quantile(values, _AXIS_QUANTILES) for values in (profile.stand_ins(), new) if len(values)]
    )
    low = ends.min()
    high = ends.max()
    heights = []
    for values in (old, new):
        places = (values.clip(low, high) - low) / (high - low or 1)
        counts = np.histogram(places, _BINS, (0, 1))[0]
        heights.append((counts / counts.max()).tolist())
    return Histogram(heights[0], heights[1], number(low), number(high))


def _shares(profile: CategoryProfile, old: np.ndarray, new: np.ndarray) -> list[Share]:
    """Of the common values whose share has changed most."""
    before = count_categories(old)
    after = count_categories(new)
    values = dict.fromkeys([*profile.values, *common_categories(after)])
    shares = [Share(value, before[value] / before.total(), after[value] / after.total()) for value in values]
    shares.sort(key=lambda share: -abs(share.source - share.target))
    return shares[:_PLOTTED_VALUES]
