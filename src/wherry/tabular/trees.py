"""LightGBM's boosted trees as a stage. The stage holds LightGBM's own text form of the trees, which is data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wherry.base.task import Task
from wherry.shallow.stages import Stage
from wherry.tabular.lightgbm_library import Booster

# The same trees whatever the number of threads.
_REPRODUCIBLE = {"deterministic": True, "force_col_wise": True, "verbosity": -1}


@dataclass(eq=False)
class Trees(Stage, kind="lightgbm"):
    """Class probabilities from the given `columns`."""

    columns: np.ndarray
    text: np.ndarray  # UTF-8 bytes.

    @classmethod
    def of(cls, booster: Any, columns: np.ndarray) -> Trees:
        trees, end, _ = booster.model_to_string().partition("end of trees\n")  # Only settings follow.
        return cls(columns, np.frombuffer((trees + end).encode(), np.uint8))

    @cached_property
    def _booster(self) -> Booster:
        return Booster(self.text.tobytes())

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        probabilities = self._booster.predict(X[:, self.columns])
        if probabilities.shape[1] == 1:
            return np.column_stack([1 - probabilities, probabilities])
        return np.asarray(probabilities)


def fit_trees(task: Task, columns: np.ndarray, settings: Mapping[str, Any]) -> Trees:
    """On the task's source rows. `settings` are LightGBM's parameters."""
    import lightgbm

    objective: dict[str, Any] = {"objective": "binary"}
    if task.n_classes > 2:
        objective = {"objective": "multiclass", "num_class": task.n_classes}
    categories = np.flatnonzero(columns >= task.n_numbers).tolist()
    data = lightgbm.Dataset(task.source[:, columns], task.y, weight=task.weights, categorical_feature=categories)
    booster = lightgbm.train({**objective, **_REPRODUCIBLE, **settings}, data, keep_training_booster=True)
    return Trees.of(booster, columns)
