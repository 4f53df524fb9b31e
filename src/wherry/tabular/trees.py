"""LightGBM's boosted trees as a stage. The stage holds LightGBM's own text form of the trees, which is data."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wherry.core.task import Task
from wherry.shallow.stages import Stage

# The same trees whatever the number of threads.
_REPRODUCIBLE = {"deterministic": True, "force_col_wise": True, "verbosity": -1}


@dataclass(eq=False)
class Trees(Stage, kind="lightgbm"):
    """Class probabilities from the given `columns`."""

    columns: np.ndarray
    text: np.ndarray  # UTF-8 bytes.

    @classmethod
    def of(cls, booster: Any, columns: np.ndarray) -> "Trees":
        trees, end, _ = booster.model_to_string().partition("end of trees\n")  # Only settings follow.
        stage = cls(columns, np.frombuffer((trees + end).encode(), np.uint8))
        stage._booster = booster.free_dataset()  # It need not be parsed again.
        return stage

    @cached_property
    def _booster(self) -> Any:
        import lightgbm  # Only here and below, so that models without trees start sooner.

        return lightgbm.Booster(model_str=self.text.tobytes().decode() + "\npandas_categorical:null\n")

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        # Callers spread blocks of rows over their own threads.
        probabilities = self._booster.predict(X[:, self.columns], num_threads=1)
        if probabilities.ndim == 1:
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
