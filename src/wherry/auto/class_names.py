"""The classes' names as a candidate: zero-shot classification, by the cosine to each name's vector.

It is hardly fitted, so unlike the others it has learnt nothing of the sources' style. Stacking on the sources cannot
see that, and so it has a vote of its own beside the whole ensemble.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binom

from wherry.base.task import Task
from wherry.core.errors import InputError, listed
from wherry.numerics.calibration import fit_inverse_temperature
from wherry.numerics.kernels import unit_rows
from wherry.shallow.stages import Linear, Softmax, Stage, UnitRows, run, weighted_sum
from wherry.tabular.dense import only_numbers

NAME = "class names"

_MAX_VOTE = 0.5
_TELLING_SCORES = (0.6, 0.95)  # Adjusted balanced accuracy on the sources, from no vote to the whole.
_MAX_LUCK = 0.01  # The chance that guessing gets as many source rows right.
_TESTED_ROWS = 6000


@dataclass(frozen=True, eq=False)
class ClassNames:
    stages: list[Stage]  # From the task's rows to probabilities.
    target: np.ndarray  # Their probabilities for the target's rows.
    vote: float

    def beside(self, chain: list[Stage]) -> list[Stage]:
        return weighted_sum([chain, self.stages], [1 - self.vote, self.vote])

    def mixed_with(self, target: np.ndarray) -> np.ndarray:
        return (1 - self.vote) * target + self.vote * self.target

    def votes_with(self, others: Mapping[str, float]) -> dict[str, float]:
        return {name: (1 - self.vote) * vote for name, vote in others.items()} | {NAME: self.vote}


def vector_matrix(vectors: Mapping[Any, Any], classes: np.ndarray, width: int) -> np.ndarray:
    """One row per class."""
    by_text = {str(name): vector for name, vector in vectors.items()}
    missing = [name for name in classes.tolist() if str(name) not in by_text]
    if missing:
        raise InputError(f"class_vectors has no vector for {listed(missing)}. Give one for each class.")
    rows = [np.asarray(by_text[str(name)]) for name in classes.tolist()]
    if not all(row.shape == (width,) and row.dtype.kind in "iuf" and np.isfinite(row).all() for row in rows):
        raise InputError(f"Each of class_vectors must be {width:,} finite numbers, one for each feature.")
    return np.array(rows, np.float32)


def fit_class_names(task: Task, vectors: np.ndarray) -> ClassNames | None:
    """None if the names do not predict the sources' labels."""
    to_cosines = [only_numbers(np.zeros(task.n_numbers)), UnitRows(), Linear(unit_rows(vectors).T)]
    y = task.y[:_TESTED_ROWS]
    cosines = run(to_cosines, task.X[: len(y)], task.domain[: len(y)])
    labels = cosines.argmax(1)
    vote = _MAX_VOTE * float(np.interp(_adjusted_balanced_accuracy(labels, y, task.n_classes), _TELLING_SCORES, [0, 1]))
    luck = binom.sf(np.sum(labels == y) - 1, len(y), 1 / task.n_classes)
    if not vote or luck > _MAX_LUCK:
        return None
    stages = [*to_cosines, Softmax(fit_inverse_temperature(cosines, y))]
    return ClassNames(stages, run(stages, task.target, task.domain[len(task.y) :]), vote)


def _adjusted_balanced_accuracy(labels: np.ndarray, y: np.ndarray, n_classes: int) -> float:
    """Balanced accuracy, from 0 at chance to 1."""
    counts = np.bincount(y)
    recalls = np.bincount(y, labels == y)[counts > 0] / counts[counts > 0]
    return float((recalls.mean() - 1 / n_classes) / (1 - 1 / n_classes))
