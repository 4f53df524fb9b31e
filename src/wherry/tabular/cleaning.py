"""Sentinels, such as −999 for "not measured", and stray values far from all others. Both become missing values."""

from dataclasses import dataclass

import numpy as np

from wherry.base.task import Task
from wherry.shallow.stages import Stage

_NINES = np.array([10.0**digits - 1 for digits in range(2, 10)])
# How far a value must lie from the rest of its column, in ranges of that rest.
_OUTLIER_DISTANCE = 5.0
_SENTINEL_DISTANCE = 1.0
_MAX_STRAY_VALUES = 3  # At each end of a column. More would be a group of samples.
_MIN_OTHER_VALUES = 5  # A flag or a grade has no range to lie outside of.
_SCREENED_ROWS = 500
LARGEST = 1e100  # Its square is still finite.


@dataclass(eq=False)
class MaskOutliers(Stage, kind="mask_outliers"):
    """In each of `columns`, a value outside its bounds becomes missing."""

    columns: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        if X.dtype == np.float64:
            X = X.clip(-LARGEST, LARGEST)
        elif len(self.columns):
            X = X.copy()
        values = X[:, self.columns]
        if values.size:
            X[:, self.columns] = np.where((values < self.low) | (values > self.high), np.nan, values)
        return X


def fit_outlier_mask(task: Task) -> MaskOutliers:
    """From all domains together, so that a value is judged the same in each."""
    numbers = task.X[:, : task.n_numbers]
    bounds = {}
    for column in _suspect_columns(numbers):
        values, counts = np.unique(numbers[:, column].astype(np.float64), return_counts=True)
        is_number = ~np.isnan(values)
        low, high = _bounds(values[is_number].clip(-LARGEST, LARGEST), counts[is_number])
        if np.isfinite(low) or np.isfinite(high):
            bounds[column] = (low, high)
    lows, highs = np.reshape(list(bounds.values()), (-1, 2)).T
    return MaskOutliers(np.array(list(bounds), np.int64), lows.copy(), highs.copy())


def _suspect_columns(numbers: np.ndarray) -> np.ndarray:
    """A quick screen, since sorting each of thousands of columns would cost more than the fit."""
    lowest = np.fmin.reduce(numbers, 0).astype(np.float64)
    highest = np.fmax.reduce(numbers, 0).astype(np.float64)
    sample = np.sort(numbers[:: max(1, len(numbers) // _SCREENED_ROWS)], axis=0)
    lower, upper = sorted_quantiles(sample, [0.4, 0.6])
    # The middle fifth of a bell curve is a twelfth of its range.
    reach = 12 * (upper - lower)
    is_far = (reach > 0) & ((highest > upper + reach) | (lowest < lower - reach))
    is_huge = np.maximum(highest, -lowest) > 1e6 * np.maximum(np.abs(upper), 1)
    return np.flatnonzero(is_far | is_huge | _is_nines(lowest) | _is_nines(highest))


def sorted_quantiles(ordered: np.ndarray, levels: list[float]) -> np.ndarray:
    """Of columns that are sorted, with their missing values last. NumPy's nanquantile loops over columns."""
    last = np.maximum(np.sum(~np.isnan(ordered), 0) - 1, 0)
    places = np.rint(np.outer(levels, last)).astype(np.intp)
    return np.take_along_axis(ordered, places, 0).astype(np.float64)


def _bounds(values: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """About midway between the usual values and the stray ones, at each end. `values` are distinct and rising."""
    for n_stray in range(2 * _MAX_STRAY_VALUES, 0, -1):
        for n_low in range(max(0, n_stray - _MAX_STRAY_VALUES), min(n_stray, _MAX_STRAY_VALUES) + 1):
            stop = len(values) - (n_stray - n_low)
            if stop - n_low < _MIN_OTHER_VALUES:
                continue
            usual = values[n_low:stop]
            below = values[:n_low]
            above = values[stop:]
            are_few = counts[n_low:stop].sum() > counts.sum() / 2
            if are_few and _are_stray(np.r_[below, above], usual[0], usual[-1]):
                if len(below):
                    low = _round_middle(below[-1], usual[0])
                else:
                    low = -np.inf
                if len(above):
                    high = _round_middle(usual[-1], above[0])
                else:
                    high = np.inf
                return low, high
    return -np.inf, np.inf


def _round_middle(low: float, high: float) -> float:
    """A round number in the middle half. The exact middle would give away one of the two to whoever knows the other."""
    unit = 10 ** np.floor(np.log10((high - low) / 2))
    return float(unit * np.rint((low + high) / 2 / unit))


def _are_stray(values: np.ndarray, lowest: float, highest: float) -> bool:
    distances = np.maximum(lowest - values, values - highest) / (highest - lowest or np.inf)
    is_sentinel = _is_nines(values) & ((distances > _SENTINEL_DISTANCE) | ((values < 0) & (lowest >= 0)))
    return bool(np.all(is_sentinel | (distances > _OUTLIER_DISTANCE)))


def _is_nines(values: np.ndarray) -> np.ndarray:
    """Such as 99, −999 and 9999.9."""
    return np.isin(np.floor(np.abs(values)), _NINES)
