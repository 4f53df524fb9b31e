"""What the baselines share that learn features and leave the labelling to a plain classifier."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from wherry.base.task import Task
from wherry.numerics.neighbours import exact_nearest
from wherry.shallow.base import FeatureAdapter
from wherry.shallow.scaling import Scaling, fit_scaling, unit_total_variance
from wherry.shallow.stages import NearestLabel, Stage, run

_LEAVE_ONE_OUT_ROWS = 300


def transform_task(stages: list[Stage], task: Task) -> Task:
    """The task with its rows passed through these stages."""
    return replace(task, X=run(stages, task.X, task.domain))


@dataclass(eq=False, repr=False, kw_only=True)
class Embedder(FeatureAdapter):
    """Learn features, then give each row the class of the nearest source row. Several sources are pooled.

    Further parameters, and the fitted attributes, are those of `ShallowAdapter`.

    Parameters
    ----------
    scaling : "none", "shared", "per-domain" or None
        z-scores of the columns, before all else. None is "shared" in `label()` and the command, and else "none".
    """

    label_defaults: ClassVar[dict[str, Any]] = {"scaling": "shared"}

    scaling: Scaling | None = None

    @abstractmethod
    def _embed(self, task: Task) -> list[Stage]: ...

    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        if not self.adapts:
            task = task.take(np.arange(len(task.y)), 0)
        scaling = fit_scaling(self.scaling, task)
        task = transform_task(scaling, task)
        embedding = self._embed(task)
        return scaling + embedding, self._classify(embedding, task)

    def _classify(self, embedding: list[Stage], task: Task) -> list[Stage]:
        """Every label gets the same confidence: the leave-one-out accuracy of 1-NN on the sources."""
        y = task.y
        Z = run(embedding, task.source, task.source_domain)
        scaler = unit_total_variance(Z)  # Far from the origin, inner products would lose the distances in rounding.
        Z = scaler.transform(Z)
        itself_and_neighbour = exact_nearest(Z[:_LEAVE_ONE_OUT_ROWS], Z, 2)
        is_correct = (y[itself_and_neighbour] == y[:_LEAVE_ONE_OUT_ROWS, None]).all(1)
        accuracy = (is_correct.sum() + 1) / (len(is_correct) + 2)  # Laplace's rule of succession.
        above_chance = 1.01 / (y.max() + 1)
        return [scaler, NearestLabel(Z, y, max(accuracy, above_chance))]
