"""Whether events are as frequent in new rows as in a reference."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_TINY = 1e-300


@dataclass(frozen=True)
class Difference:
    p_value: float = 1.0  # An upper bound, for any of the events.
    effect: float = 0.0  # The largest Cohen's h among them, from 0 to π.


def compare_shares(reference: ArrayLike, n_reference: int, new: ArrayLike, n_new: int) -> Difference:
    """From each event's count among the `n_reference` and the `n_new` rows.

    Each event gets a two-sample likelihood-ratio test. Its p-value is Chernoff's bound exp(−G/2), which unlike the
    χ² approximation does not flatter small counts. Bonferroni's correction covers the number of events.
    """
    if not n_reference or not n_new or not np.size(new):
        return Difference()
    before = np.asarray(reference) / n_reference
    after = np.asarray(new) / n_new
    pooled = (n_reference * before + n_new * after) / (n_reference + n_new)
    log_ratio = n_reference * _divergence(before, pooled) + n_new * _divergence(after, pooled)
    cohens_h = 2 * np.abs(np.arcsin(np.sqrt(after)) - np.arcsin(np.sqrt(before)))
    p_value = log_ratio.size * np.exp(-log_ratio.max())
    return Difference(min(1.0, float(p_value)), float(cohens_h.max()))


def _divergence(share: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Kullback and Leibler's, between two Bernoulli distributions."""
    return np.asarray(_relative_entropy(share, other) + _relative_entropy(1 - share, 1 - other))


def _relative_entropy(p: np.ndarray, q: np.ndarray) -> np.ndarray:
    """p log(p / q), which is 0 where p is. q is a mean that includes p, so only rounding could make it 0 elsewhere."""
    return np.asarray(p * np.log(np.maximum(p, _TINY) / np.maximum(q, _TINY)))
