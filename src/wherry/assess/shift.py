"""How far apart two domains lie."""

import numpy as np

from wherry.assess.ridge import cross_validated_score

_ROWS = 1000
_MIN_A_DISTANCE = 0.1


def a_distance(first: np.ndarray, second: np.ndarray) -> float:
    """2(1 − 2ε), with ε the cross-validated error of a linear classifier that tells equally many rows of each apart.

    It is near 0 without shift, and 2 where the domains do not overlap. The rows must be in random order.
    """
    count = min(len(first), len(second), _ROWS)
    X = np.vstack([first[:count], second[:count]])
    return float(np.fmax(0, 2 * cross_validated_score(X, np.repeat([0, 1], count))))


def is_shifted(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether the A-distance is above its threshold by two standard errors."""
    n_rows = 2 * min(len(first), len(second), _ROWS)
    standard_error = 2 / np.sqrt(n_rows)  # At chance.
    return bool(a_distance(first, second) > _MIN_A_DISTANCE + 2 * standard_error)
