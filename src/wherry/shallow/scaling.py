"""Fitting the scalings of columns."""

from typing import Literal

import numpy as np
from sklearn.utils import gen_batches

from wherry.base.task import TARGET, Task
from wherry.shallow.stages import Stage, Standardise

Scaling = Literal["none", "shared", "per-domain"]

_BLOCK_CELLS = 2**18


def fit_scaling(scaling: Scaling | None, task: Task) -> list[Stage]:
    if scaling in (None, "none"):
        return []
    shared = z_scores(task.X)
    if scaling == "shared":
        return [shared]
    fitted = []
    for domain in (*range(task.n_sources), TARGET):
        X = task.X[task.domain == domain]
        if len(X) > 1:
            fitted.append(z_scores(X, shared.scale[0]))
        else:
            fitted.append(shared)
    return [Standardise(np.vstack([part.offset for part in fitted]), np.vstack([part.scale for part in fitted]))]


def z_scores(X: np.ndarray, constant_scale: np.ndarray | None = None) -> Standardise:
    """A column that is constant, but for rounding, is divided by `constant_scale`, or else by its size."""
    mean, std = _mean_and_std(X)
    rounding_error = max(4 * np.finfo(X.dtype).eps, len(X) * np.finfo(float).eps) * np.abs(mean)
    if constant_scale is None:
        constant_scale = np.maximum(np.abs(mean), 1)
    return Standardise(mean[None], np.where(std > rounding_error, std, constant_scale)[None])


def unit_total_variance(X: np.ndarray) -> Standardise:
    """Centre the rows and give them a mean squared length of 1, with one scale for all columns."""
    mean, std = _mean_and_std(X)
    return Standardise(mean[None], np.full((1, 1), np.linalg.norm(std) or 1))


def _mean_and_std(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In float64, a block at a time: NumPy's own would copy the whole of X."""
    mean = X.mean(0, dtype=np.float64)
    squares = np.zeros(X.shape[1])
    for rows in gen_batches(len(X), max(1, _BLOCK_CELLS // X.shape[1])):
        centred = X[rows] - mean
        squares += np.einsum("ij,ij->j", centred, centred)
    return mean, np.sqrt(squares / len(X))
