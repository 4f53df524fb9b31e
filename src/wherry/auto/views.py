"""The three scalings that the candidates see the data in. No one of them suits all data."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils.extmath import randomized_svd

from wherry.assess.ridge import held_out_skill
from wherry.core.task import Task
from wherry.shallow.scaling import fit_scaling
from wherry.shallow.stages import Linear, SignedRoot, Stage, UnitRows, run

_LEAST_DIRECTIONS, _MOST_DIRECTIONS = 128, 512
_FITTING_ROWS = 3000


@dataclass(frozen=True, eq=False)
class View:
    stages: list[Stage]
    task: Task  # After the stages.


def fit_root(task: Task) -> list[Stage]:
    """Square roots even out counts, intensities and activations: columns that keep one sign."""

    X = task.source[:_FITTING_ROWS]
    one_signed = np.minimum(np.mean(X < 0, 0), np.mean(X > 0, 0)) < 0.1
    return [SignedRoot()] if one_signed.mean() > 0.5 else []


def fit_views(task: Task) -> dict[str, View]:
    """Rows of unit length, z-scores of all rows as one, and z-scores within each domain."""
    views = {
        "unit": _reduced([UnitRows()], task),
        "shared": _reduced(fit_scaling("shared", task), task),
        "per-domain": _reduced(fit_scaling("per-domain", task), task),
    }
    # Where columns differ in their units, the largest drown the rest in a row of unit length.
    rows = slice(min(len(task.y), max(_FITTING_ROWS, 10 * task.n_classes)))
    unit, shared = (1 - held_out_skill(views[name].task.X[rows], task.y[rows]) for name in ("unit", "shared"))
    return views | {"unit": views["shared"]} if unit > 1.5 * shared + 0.05 else views


def _reduced(stages: list[Stage], task: Task) -> View:
    X = run(stages, task.X, task.domain).astype(np.float32, copy=False)
    count = int(np.clip(2 * task.n_classes, _LEAST_DIRECTIONS, _MOST_DIRECTIONS))
    if X.shape[1] <= count:
        return View(stages, replace(task, X=X))
    sample = X[:: max(1, len(X) // max(_FITTING_ROWS, 10 * count))]
    projection = Linear(randomized_svd(sample, count, n_iter=2, random_state=0)[2].T)
    return View([*stages, projection], replace(task, X=projection(X, task.domain)))
