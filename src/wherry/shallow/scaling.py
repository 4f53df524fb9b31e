"""Fitting the scalings of columns."""

from typing import Literal

import numpy as np
from sklearn.utils import gen_batches

from wherry.core.task import TARGET, Task
from wherry.shallow.stages import Stage, Standardise

Scaling = Literal["none", "shared", "per-domain"]


def fit_scaling(scaling: Scaling | None, task: Task) -> list[Stage]:
    if scaling in (None, "none"):
        return []
    shared = z_scores(task.X)
    if scaling == "shared":
        return [shared]
    parts = (task.X[task.domain == domain] for domain in (*range(task.n_sources), TARGET))
    fitted = [z_scores(part, shared.scale[0]) if len(part) > 1 else shared for part in parts]
    return [Standardise(np.vstack([part.offset for part in fitted]), np.vstack([part.scale for part in fitted]))]


def z_scores(X: np.ndarray, constant_scale: np.ndarray | None = None) -> Standardise:
    """A column that is constant, but for rounding, is divided by `constant_scale`, or else by its size."""
    mean, spread = _mean_and_spread(X)
    varies = spread > max(4 * np.finfo(X.dtype).eps, len(X) * np.finfo(float).eps) * np.abs(mean)
    fallback = np.maximum(np.abs(mean), 1) if constant_scale is None else constant_scale
    return Standardise(mean[None], np.where(varies, spread, fallback)[None])


def unit_spread(X: np.ndarray) -> Standardise:
    """Centre the rows and give them a mean squared length of 1, with one scale for all columns."""
    mean, spread = _mean_and_spread(X)
    return Standardise(mean[None], np.full((1, 1), np.linalg.norm(spread) or 1))


def _mean_and_spread(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In float64, a block at a time: NumPy's own would copy the whole of X."""
    mean, squares = X.mean(0, dtype=np.float64), np.zeros(X.shape[1])
    for rows in gen_batches(len(X), max(1, 2**18 // X.shape[1])):
        centred = X[rows] - mean
        squares += np.einsum("ij,ij->j", centred, centred)
    return mean, np.sqrt(squares / len(X))
