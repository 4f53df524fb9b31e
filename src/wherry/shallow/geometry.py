"""The spaces that methods work in: subspaces, manifold features, rows of unit length and a kernel's features."""

import numpy as np

from wherry.core.errors import InputError
from wherry.core.task import Task
from wherry.numerics.calibration import clearly_better
from wherry.numerics.neighbours import nearest
from wherry.numerics.solvers import nystroem_map
from wherry.numerics.subspaces import geodesic_flow_root, principal_directions
from wherry.shallow.scaling import unit_spread
from wherry.shallow.stages import KernelExpansion, Linear, Stage, UnitRows, run

_PUBLISHED_DIMENSION = 20
_TRIAL_ROWS = 500
RBF_LANDMARKS = 1000
_WIDEST_PROBLEM = 8192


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
    parts = slice(len(task.y)), slice(len(task.y), None)
    source, target = _equally_many(
        *(principal_directions(run(scaling, task.X[p], task.domain[p]), wanted) for p in parts)
    )
    return [Linear(geodesic_flow_root(source, target))] if source.shape[1] >= least else []


def _equally_many(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return source[:, : target.shape[1]], target[:, : source.shape[1]]


def fit_unit_rows(task: Task) -> list[Stage]:
    """Scale rows to unit length, but keep their magnitude where the sources' classes need it.

    They do on narrow data, and wherever keeping it makes a source row's nearest neighbour clearly more often right.
    """
    plain: list[Stage] = [UnitRows()]
    lifted: list[Stage] = [unit_spread(task.X), UnitRows(lift=1.0)]
    if task.X.shape[1] < _PUBLISHED_DIMENSION:
        return lifted
    X, y = task.source[:_TRIAL_ROWS], task.y[:_TRIAL_ROWS]
    right_plain, right_lifted = (
        (y[nearest(Z, Z, 2)] == y[:, None]).all(1) for Z in (run(stages, X, task.domain) for stages in (plain, lifted))
    )
    return lifted if clearly_better(right_lifted, right_plain) else plain


def fit_subspaces(task: Task, dimension: int) -> tuple[np.ndarray, np.ndarray]:
    """Equally many principal directions of the sources and of the target, whose place the sources take if need be."""
    source = principal_directions(task.source, dimension)
    target = principal_directions(task.target, dimension) if len(task.target) > 1 else source
    return _equally_many(source, target) if source.size and target.size else (np.eye(task.X.shape[1], 1),) * 2


def fit_row_space(task: Task) -> list[Stage]:
    """Coordinates within the span of the rows, where they are fewer than the columns. Linear methods lose nothing."""
    if (side := min(task.X.shape)) > _WIDEST_PROBLEM:
        raise InputError(
            f"This method decomposes a matrix as large as the fewer of rows and features, here {side:,}; "
            f"its limit is {_WIDEST_PROBLEM:,}. Reduce the features first, or use meda or auto."
        )
    return (
        [Linear(np.linalg.qr(task.X.T)[0])]
        if 2 * len(task.X) < task.X.shape[1] or side < task.X.shape[1] > _WIDEST_PROBLEM
        else []
    )


def fit_rbf_features(task: Task) -> list[Stage]:
    """Nyström's features of exp(−‖a − b‖² / σ²), with σ² the rows' mean squared distance."""
    spread = unit_spread(task.X)
    landmarks = spread(spaced_rows(task.X, RBF_LANDMARKS), task.domain).astype(np.float32)
    return [spread, KernelExpansion(*nystroem_map(landmarks))]
