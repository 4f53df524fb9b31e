"""Whether events are as frequent in new rows as in a reference."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

_TINY = 1e-300


@dataclass(frozen=True, eq=False)
class Difference:
    """Between each event's share of the reference's rows, and of the new ones."""

    before: np.ndarray
    after: np.ndarray
    n_reference: int
    n_new: int

    @cached_property
    def effect(self) -> float:
        """The largest Cohen's h among the events, from 0 to π."""
        return 2 * float(np.abs(np.arcsin(np.sqrt(self.after)) - np.arcsin(np.sqrt(self.before))).max())

    @cached_property
    def p_value(self) -> float:
        """An upper bound, for any of the events.

        Each event gets a two-sample likelihood-ratio test. Its p-value is Chernoff's bound exp(−G/2), which unlike the
        χ² approximation does not flatter small counts. Bonferroni's correction covers the number of events.
        """
        pooled = (self.n_reference * self.before + self.n_new * self.after) / (self.n_reference + self.n_new)
        log_ratio = self.n_reference * _divergence(self.before, pooled) + self.n_new * _divergence(self.after, pooled)
        return min(1.0, float(log_ratio.size * np.exp(-log_ratio.max())))


_NO_DIFFERENCE = Difference(np.zeros(1), np.zeros(1), 1, 1)


def compare_proportions(reference: ArrayLike, n_reference: int, new: ArrayLike, n_new: int) -> Difference:
    """From each event's count among the `n_reference` and the `n_new` rows."""
    counts = np.asarray(new)
    is_absent = not counts.ndim and not new and not reference  # As missing values and zeros are in most columns.
    if is_absent or not n_reference or not n_new or not counts.size:
        return _NO_DIFFERENCE
    return Difference(np.asarray(reference) / n_reference, counts / n_new, n_reference, n_new)


def _divergence(share: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Kullback and Leibler's, between two Bernoulli distributions."""
    return np.asarray(_relative_entropy(share, other) + _relative_entropy(1 - share, 1 - other))


def _relative_entropy(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """p log(p / q), which is 0 where p is. q is a mean that includes p, so only rounding could make it 0 elsewhere."""
    return np.asarray(p * np.log(np.maximum(p, _TINY) / np.maximum(q, _TINY)))
