"""Joint Distribution Adaptation (Long, Wang, Ding, Sun and Yu, ICCV 2013)."""

from dataclasses import dataclass

import numpy as np

from wherry.base.task import Task
from wherry.core.settings import Count
from wherry.shallow.alignment import discrepancy_root, nearest_labels, self_train
from wherry.shallow.components import ComponentEmbedder, ComponentProblem
from wherry.shallow.stages import run


@dataclass(eq=False, repr=False, kw_only=True)
class JDA(ComponentEmbedder):
    """Joint Distribution Adaptation: `TCA` with M = M₀ + Σ M_c, in rounds of 1-NN pseudo-labels.

    M_c measures the distance of the domains' means within class c. As in the authors' experiments, M₀ counts once per
    class, and M is divided by its Frobenius norm.

    Further parameters, and the fitted attributes, are those of `ComponentEmbedder`.

    Parameters
    ----------
    n_rounds : int
        The most rounds of pseudo-labels. They end sooner once the labels stay the same.

    References
    ----------
    Long, Wang, Ding, Sun and Yu. Transfer Feature Learning with Joint Distribution Adaptation. ICCV 2013.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import JDA
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = JDA(n_components=4).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "jda"

    n_rounds: Count = 10

    def _components(self, task: Task, problem: ComponentProblem) -> np.ndarray:
        def solve(pseudo_labels: np.ndarray | None) -> np.ndarray:
            return problem.solve(discrepancy_root(task, pseudo_labels, task.n_classes))

        def relabel(W: np.ndarray) -> np.ndarray:
            return nearest_labels(task, run(self._projection(W), problem.features))

        return self_train(task, self.n_rounds, None, solve, relabel)
