"""The three scalings that the kernel candidates see the numbers in. No one of them suits all data."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from wherry.assess.ridge import cross_validated_score
from wherry.base.task import TARGET, Task
from wherry.shallow.embedders import transform_task
from wherry.shallow.scaling import fit_scaling
from wherry.shallow.stages import Linear, SignedRoot, Stage, Standardise, UnitRows, run
from wherry.tabular.scaling import RobustScale

_MIN_DIRECTIONS = 128
_MAX_DIRECTIONS = 512
_FITTING_ROWS = 3000


@dataclass(frozen=True, eq=False)
class View:
    stages: list[Stage]  # For the target's rows, where each domain has a scale of its own.
    task: Task  # After the stages.


def for_target(stages: list[Stage]) -> list[Stage]:
    """Without the sources' own scales. The target's rows need none, and that of a tiny source would show its rows."""
    kept = []
    for stage in stages:
        if isinstance(stage, Standardise | RobustScale):
            stage = replace(stage, offset=stage.offset[[TARGET]], scale=stage.scale[[TARGET]])
        kept.append(stage)
    return kept


def fit_views(task: Task, earlier: list[Stage]) -> dict[str, View]:
    """Rows of unit length, z-scores of all rows as one, and z-scores within each domain.

    `earlier` are the stages that the task has been through.
    """
    root = _fit_root(task)
    task = transform_task(root, task)
    scalings: dict[str, list[Stage]] = {
        "unit": [UnitRows()],
        "shared": fit_scaling("shared", task),
        "per-domain": fit_scaling("per-domain", task),
    }
    views = {}
    for name, scaling in scalings.items():
        view = reduced(scaling, task)
        views[name] = View([*earlier, *root, *for_target(view.stages)], view.task)
    # Where columns differ in their units, the largest drown the rest in a row of unit length.
    if _held_out_error(views["unit"].task) > 1.5 * _held_out_error(views["shared"].task) + 0.05:
        views["unit"] = views["shared"]
    return views


def reduced(stages: list[Stage], task: Task) -> View:
    """The stages, and then the top singular directions if the rows are wide."""
    X = run(stages, task.X, task.domain).astype(np.float32, copy=False)
    count = int(np.clip(2 * task.n_classes, _MIN_DIRECTIONS, _MAX_DIRECTIONS))
    if X.shape[1] <= count:
        return View(stages, replace(task, X=X))
    sample = X[:: max(1, len(X) // max(_FITTING_ROWS, 10 * count))]
    projection = Linear(randomized_svd(sample, count, n_iter=2, random_state=0)[2].T)
    return View([*stages, projection], replace(task, X=projection(X, task.domain)))


def reduced_view(view: View) -> View:
    narrow = reduced([], view.task)
    return View([*view.stages, *narrow.stages], narrow.task)


def _fit_root(task: Task) -> list[Stage]:
    """Square roots even out counts, intensities and activations: columns that keep one sign."""
    X = task.source[:_FITTING_ROWS]
    is_one_signed = np.minimum(np.mean(X < 0, 0), np.mean(X > 0, 0)) < 0.1
    if is_one_signed.mean() > 0.5:
        return [SignedRoot()]
    return []


def _held_out_error(task: Task) -> float:
    n_rows = min(len(task.y), max(_FITTING_ROWS, 10 * task.n_classes))
    return 1 - cross_validated_score(task.X[:n_rows], task.y[:n_rows])
