"""The spaces that kernel methods work in: manifold features, and rows of unit length."""

import numpy as np

from wherry.core.task import Task
from wherry.numerics.neighbours import nearest
from wherry.numerics.subspaces import geodesic_flow_root, principal_directions
from wherry.shallow.scaling import unit_spread
from wherry.shallow.stages import Linear, Stage, UnitRows, run

_PUBLISHED_DIMENSION = 20
_TRIAL_ROWS = 500


def fit_manifold(task: Task, dimension: int | None) -> list[Stage]:
    """The map to z = √G x, or no stage where the width or a domain's rank is too small for it.

    Without a `dimension`, it is max(20, 2C). The ranks may cap that, down to max(20, C).
    """
    wanted = dimension or max(_PUBLISHED_DIMENSION, 2 * task.n_classes)
    least = dimension or max(_PUBLISHED_DIMENSION, task.n_classes)
    wanted = min(wanted, task.X.shape[1] // 2, len(task.source) - 1, len(task.target) - 1)
    if wanted < least:
        return []
    source, target = (principal_directions(X, wanted) for X in (task.source, task.target))
    rank = min(source.shape[1], target.shape[1])
    return [Linear(geodesic_flow_root(source[:, :rank], target[:, :rank]))] if rank >= least else []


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
    gained, lost = np.sum(right_lifted & ~right_plain), np.sum(right_plain & ~right_lifted)
    return lifted if gained - lost > 2 * np.sqrt(gained + lost) else plain
