"""Whether a shift is no more than an offset and a scale for each column, which z-scores per domain undo.

An offset along the line between two classes moves the mean just as label shift does. But after z-scores per domain,
only label shift leaves the target with another shape along that line: fewer modes, and less spread.
"""

import numpy as np
from scipy.spatial.distance import cdist

from wherry.base.task import Task
from wherry.numerics.subspaces import within_class_whitening

_FITTING_ROWS = 2500
_COMPARED_ROWS = 400
# Halves of one data set have an energy distance of just under 0, and spreads within these logs of each other.
_MAX_ENERGY_DISTANCE = 0.0015
_CHANCE_ENERGY_DISTANCE = 3.5  # Over the rows: what chance adds to it in a small domain.
_USUAL_SHRINKAGE = 0.04
_MAX_SHRINKAGE = 0.1


def offset_fit(per_domain: Task) -> float:
    """1 where the domains look the same in the space of the class means, and 0 where they clearly don't."""
    projection = _discriminant_directions(per_domain)
    source = per_domain.source[:_COMPARED_ROWS] @ projection
    target = per_domain.target[:_COMPARED_ROWS] @ projection
    source -= source.mean(0)
    target -= target.mean(0)
    if not source.any() or not target.any():
        return 0.0
    shrinkage = np.log(np.mean(source**2) / np.mean(target**2)) / 2
    same_spread = np.interp(shrinkage, [_USUAL_SHRINKAGE, _MAX_SHRINKAGE], [1, 0])
    chance = _CHANCE_ENERGY_DISTANCE * (1 / min(len(source), len(target)) - 1 / _COMPARED_ROWS)
    excess = energy_distance(source, target) - chance
    same_shape = np.interp(excess, [-_MAX_ENERGY_DISTANCE, _MAX_ENERGY_DISTANCE], [1, 0])
    return float(same_spread * same_shape)


def energy_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Székely's, without bias, and relative to the mean distance between the two sets."""
    between = cdist(first, second).mean()
    within = [cdist(rows, rows).sum() / (len(rows) * (len(rows) - 1)) for rows in (first, second)]
    return float((2 * between - sum(within)) / between)


def _discriminant_directions(task: Task) -> np.ndarray:
    """Those of linear discriminant analysis."""
    y = task.y[: max(_FITTING_ROWS, 10 * task.n_classes)]
    means, whitening = within_class_whitening(task.X[: len(y)], y)
    directions = np.linalg.svd((means - means.mean(0)) @ whitening, full_matrices=False)[2]
    return np.asarray(whitening @ directions[: len(means) - 1].T)
