"""The strongest simple baseline on tables."""

from dataclasses import dataclass

import numpy as np

from wherry.base.task import Task
from wherry.core.settings import Count, Positive
from wherry.runtime.progress import track
from wherry.runtime.threads import blas_threads
from wherry.shallow.stages import Stage
from wherry.tabular.base import TableAdapter
from wherry.tabular.trees import fit_trees


@dataclass(eq=False, repr=False, kw_only=True)
class BoostedTrees(TableAdapter):
    """LightGBM on the pooled sources, with its own defaults. The target is never looked at.

    Missing values and categories reach the trees as they are.

    Further parameters, and the fitted attributes, are those of `TableAdapter`.

    Parameters
    ----------
    n_estimators : int
        Rounds of boosting.
    learning_rate : float
        The factor on each tree's output.
    num_leaves : int
        The most leaves of a tree.
    min_child_samples : int
        The fewest rows in a leaf.

    References
    ----------
    Ke, Meng, Finley, Wang, Chen, Ma, Ye and Liu. LightGBM: A Highly Efficient Gradient Boosting Decision Tree. NeurIPS
    2017.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import BoostedTrees
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = BoostedTrees(n_estimators=20).fit(X, y)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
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
        with track("Fitting boosted trees"):
            return [], [fit_trees(task, np.arange(task.X.shape[1]), settings)]
