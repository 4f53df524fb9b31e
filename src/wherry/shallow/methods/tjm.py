"""Transfer Joint Matching (Long, Wang, Ding, Sun and Yu, CVPR 2014)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wherry.core.settings import Count
from wherry.core.task import Task
from wherry.shallow.alignment import discrepancy_root
from wherry.shallow.components import ComponentEmbedder, ComponentProblem


@dataclass(eq=False, repr=False, kw_only=True)
class TJM(ComponentEmbedder):
    """Minimise tr(AᵀKM₀KA) + λ(‖A_s‖₂,₁ + ‖A_t‖²) subject to AᵀKHKA = I; then 1-NN.

    The row-wise norm of A's source rows lets unlike source samples drop out. It is reached in `n_rounds` of
    reweighting; the paper's 10 change little. M₀ is divided by its Frobenius norm.
    It takes the settings of `ComponentEmbedder`.
    """

    name = "tjm"

    n_components: Count = 20
    kernel: Literal["linear", "rbf"] = "linear"
    n_rounds: Count = 4

    def _components(self, task: Task, problem: ComponentProblem) -> np.ndarray:
        E, inverse_weights, n = discrepancy_root(task, None, 1), np.ones(len(task.X)), len(task.y)
        W = problem.solve(E)
        for _ in range(self.n_rounds - 1):
            inverse_weights[:n] = 2 * np.linalg.norm(problem.coefficients(W, inverse_weights)[:n], axis=1)
            problem.reweigh(inverse_weights)
            W = problem.solve(E)
        return W
