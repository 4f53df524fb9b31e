"""The spaces that methods work in: subspaces, manifold features, rows of unit length and a kernel's features."""

import numpy as np

from wherry.base.task import Task
from wherry.core.errors import InputError
from wherry.numerics.calibration import significantly_better
from wherry.numerics.neighbours import nearest
from wherry.numerics.solvers import nystroem_map
from wherry.numerics.subspaces import geodesic_flow_root, principal_directions
from wherry.shallow.scaling import unit_total_variance
from wherry.shallow.stages import KernelExpansion, Linear, Stage, UnitRows, run

_PUBLISHED_DIMENSION = 20  # Of the subspaces in the MEDA paper.
_LEAVE_ONE_OUT_ROWS = 500
RBF_LANDMARKS = 1000
_MAX_MATRIX_SIDE = 8192


def spaced_rows(X: np.ndarray, count: int) -> np.ndarray:
    """A task's rows are shuffled by content, so evenly spaced ones are a random sample of each domain."""
    return np.asarray(X[np.linspace(0, len(X) - 1, min(count, len(X))).round().astype(int)])


def fit_manifold(task: Task, dimension: int | None, scaling: list[Stage]) -> list[Stage]:
    """The map to z = √G x, or no stage where the width or a domain's rank is too small for it.

    Without a `dimension`, it is max(20, 2C). The ranks may cap that, down to max(20, C).
    """
    wanted = dimension or max(_PUBLISHED_DIMENSION, 2 * task.n_classes)
    least = dimension or max(_PUBLISHED_DIMENSION, task.n_classes)
    wanted = min(wanted, task.X.shape[1] // 2, len(task.source) - 1, len(task.target) - 1)
    if wanted < least:
        return []
    source = principal_directions(run(scaling, task.source, task.source_domain), wanted)
    target = principal_directions(run(scaling, task.target), wanted)
    source, target = _same_dimension(source, target)
    if source.shape[1] >= least:
        return [Linear(geodesic_flow_root(source, target))]
    return []


def _same_dimension(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return source[:, : target.shape[1]], target[:, : source.shape[1]]


def fit_unit_rows(task: Task) -> list[Stage]:
    """Scale rows to unit length, but keep their magnitude where the sources' classes need it.

    They do on narrow data, and wherever keeping it significantly raises the leave-one-out accuracy of 1-NN.
    """
    plain: list[Stage] = [UnitRows()]
    lifted: list[Stage] = [unit_total_variance(task.X), UnitRows(lift=1.0)]
    if task.X.shape[1] < _PUBLISHED_DIMENSION:
        return lifted
    X = task.source[:_LEAVE_ONE_OUT_ROWS]
    y = task.y[:_LEAVE_ONE_OUT_ROWS]

    def is_correct(stages: list[Stage]) -> np.ndarray:
        Z = run(stages, X)
        return np.asarray((y[nearest(Z, Z, 2)] == y[:, None]).all(1))

    if significantly_better(is_correct(lifted), is_correct(plain)):
        return lifted
    return plain


def fit_subspaces(task: Task, dimension: int) -> tuple[np.ndarray, np.ndarray]:
    """Equally many principal directions of the sources and of the target. Without a target, the sources' twice."""
    source = principal_directions(task.source, dimension)
    if len(task.target) > 1:
        target = principal_directions(task.target, dimension)
    else:
        target = source
    if not source.size or not target.size:  # All of a domain's rows are the same.
        first_axis = np.eye(task.X.shape[1], 1)
        return first_axis, first_axis
    return _same_dimension(source, target)


def fit_row_space(task: Task) -> list[Stage]:
    """Coordinates within the span of the rows, where they are fewer than the columns. Linear methods lose nothing."""
    n_rows, n_columns = task.X.shape
    side = min(n_rows, n_columns)
    if side > _MAX_MATRIX_SIDE:
        raise InputError(
            f"This method decomposes a matrix as large as the fewer of rows and features, here {side:,}; "
            f"its limit is {_MAX_MATRIX_SIDE:,}. Reduce the features first, or use meda or auto."
        )
    if n_columns > 2 * n_rows or n_columns > _MAX_MATRIX_SIDE:
        return [Linear(np.linalg.qr(task.X.T)[0])]
    return []


def fit_rbf_features(task: Task) -> list[Stage]:
    """Nyström's features of exp(−‖a − b‖² / σ²), with σ² the rows' mean squared distance."""
    scaler = unit_total_variance(task.X)
    landmarks = scaler.transform(spaced_rows(task.X, RBF_LANDMARKS)).astype(np.float32)
    return [scaler, KernelExpansion(*nystroem_map(landmarks))]
