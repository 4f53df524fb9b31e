"""Transfer Joint Matching (Long, Wang, Ding, Sun and Yu, CVPR 2014)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wherry.base.task import Task
from wherry.core.settings import Count
from wherry.shallow.alignment import discrepancy_root
from wherry.shallow.components import ComponentEmbedder, ComponentProblem


@dataclass(eq=False, repr=False, kw_only=True)
class TJM(ComponentEmbedder):
    """Transfer Joint Matching: minimise tr(AᵀKM₀KA) + λ(‖A_s‖₂,₁ + ‖A_t‖²) subject to AᵀKHKA = I; then 1-NN.

    The row-wise norm of A's source rows drops source samples that are unlike the target. M₀ is divided by its Frobenius
    norm.

    Further parameters, and the fitted attributes, are those of `ComponentEmbedder`.

    Parameters
    ----------
    n_components : int
        The number of features to learn.
    kernel : "linear" or "rbf"
        There is no primal form.
    n_rounds : int
        Rounds of reweighting the source samples. The paper's 10 change little.

    References
    ----------
    Long, Wang, Ding, Sun and Yu. Transfer Joint Matching for Unsupervised Domain Adaptation. CVPR 2014.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import TJM
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = TJM(n_components=4).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "tjm"

    n_components: Count = 20
    kernel: Literal["linear", "rbf"] = "linear"
    n_rounds: Count = 4

    def _components(self, task: Task, problem: ComponentProblem) -> np.ndarray:
        E = discrepancy_root(task, None, 1)
        inverse_weights = np.ones(len(task.X))
        n_source = len(task.y)
        W = problem.solve(E)
        for _ in range(self.n_rounds - 1):
            inverse_weights[:n_source] = 2 * np.linalg.norm(problem.coefficients(W, inverse_weights)[:n_source], axis=1)
            problem.reweigh(inverse_weights)
            W = problem.solve(E)
        return W
