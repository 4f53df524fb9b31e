"""The strongest simple baseline on tables."""

from dataclasses import dataclass

import numpy as np

from wherry.core.progress import step
from wherry.core.settings import Count, Positive
from wherry.core.task import Task
from wherry.numerics.threads import blas_threads
from wherry.shallow.stages import Stage
from wherry.tabular.base import TableAdapter
from wherry.tabular.trees import fit_trees


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedTrees(TableAdapter):
    """LightGBM (Ke et al., NeurIPS 2017) on the pooled sources, with its own defaults. The target is never looked at.

    Gaps and categories reach the trees as they are.

    Parameters
    ----------
    n_estimators : int
        Rounds of boosting.
    learning_rate : float
    num_leaves : int
        Of each tree, at most.
    min_child_samples : int
        The fewest rows in a leaf.
    """

    name = "boosted-trees"
    adapts = False

    n_estimators: Count = 100
    learning_rate: Positive = 0.1
    num_leaves: Count = 31
    min_child_samples: Count = 20

    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        settings = {
            "num_iterations": self.n_estimators,
            "learning_rate": self.learning_rate,
            "num_leaves": max(2, self.num_leaves),
            "min_data_in_leaf": self.min_child_samples,
            "num_threads": blas_threads(),
        }
        with step("Fitting boosted trees"):
            return [], [fit_trees(task, np.arange(task.X.shape[1]), settings)]
