"""Whether a column's new values are its old ones times a factor, plus an offset."""

from dataclasses import dataclass

import numpy as np

_LEVELS = np.linspace(0.025, 0.975, 20)
_MAX_MISFIT = 0.25  # Undoing the change must take away three quarters of the difference.
_MAX_SPREAD_RATIO = 1.5  # A factor or an offset alone will do if it gets the spread so nearly right.


@dataclass(frozen=True)
class LinearChange:
    factor: float = 1.0
    offset: float = 0.0


def find_linear_change(old: np.ndarray, new: np.ndarray) -> LinearChange | None:
    """A factor or an offset that explains the difference, or else both; None if they do not."""
    if not len(old) or not len(new) or not np.ptp(old):
        return None
    old_quantiles = np.quantile(old, _LEVELS, method="inverted_cdf")
    new_quantiles = np.quantile(new, _LEVELS, method="inverted_cdf")
    values, counts = np.unique(old, return_counts=True)
    mid_ranks = (np.cumsum(counts) - counts / 2) / len(old)
    # Beyond the old values, the ranks run on to 0 and 1 within one standard deviation.
    values = np.concatenate([[values[0] - old.std()], values, [values[-1] + old.std()]])
    mid_ranks = np.concatenate([[0], mid_ranks, [1]])
    old_ranks = np.interp(old_quantiles, values, mid_ranks)

    def misfit(change: LinearChange) -> float:
        """In ranks, so that a heavy tail has no more say than the rest."""
        undone = np.sort((new_quantiles - change.offset) / change.factor)
        ranks = np.interp(undone, values, mid_ranks)
        return float(np.mean(np.abs(ranks - old_ranks)))

    limit = _MAX_MISFIT * misfit(LinearChange())
    simple = min([*_factors(old_quantiles, new_quantiles), _offset(old_quantiles, new_quantiles, 1.0)], key=misfit)
    both = _factor_with_offset(old_quantiles, new_quantiles)
    if both is None or misfit(both) >= limit:
        if misfit(simple) < limit:
            return simple
        return None
    explains_spread = 1 / _MAX_SPREAD_RATIO < abs(simple.factor) / both.factor < _MAX_SPREAD_RATIO
    is_enough = misfit(simple) < limit and (explains_spread or misfit(simple) < 2 * misfit(both))
    if is_enough:
        return simple
    return both


def _factors(old: np.ndarray, new: np.ndarray) -> list[LinearChange]:
    if not old.any() or not new.any():
        return []
    factor = float(np.median(np.abs(new[new != 0])) / np.median(np.abs(old[old != 0])))
    has_changed_sign = (old.min() >= 0 >= new.max()) or (new.min() >= 0 >= old.max())
    if has_changed_sign:
        factor = -factor
    return [LinearChange(factor)]


def _offset(old: np.ndarray, new: np.ndarray, factor: float) -> LinearChange:
    return LinearChange(factor, float(np.median(new - factor * old)))


def _factor_with_offset(old: np.ndarray, new: np.ndarray) -> LinearChange | None:
    old_spread = np.mean(np.abs(old - np.median(old)))
    new_spread = np.mean(np.abs(new - np.median(new)))
    if not old_spread or not new_spread:
        return None
    return _offset(old, new, float(new_spread / old_spread))
