"""Transfer Component Analysis (Pan, Tsang, Kwok and Yang, IEEE Transactions on Neural Networks 2011)."""

from dataclasses import dataclass

import numpy as np

from wherry.core.task import Task
from wherry.shallow.alignment import discrepancy_root
from wherry.shallow.components import ComponentEmbedder, ComponentProblem


@dataclass(eq=False, repr=False, kw_only=True)
class TCA(ComponentEmbedder):
    """Minimise tr(AᵀKM₀KA) + λ‖A‖² subject to AᵀKHKA = I; then 1-NN. It takes the settings of `ComponentEmbedder`.

    As in Long et al.'s experiments, from which the published figures come, M₀ is divided by its Frobenius norm.
    """

    name = "tca"

    def _components(self, task: Task, problem: ComponentProblem) -> np.ndarray:
        return problem.solve(discrepancy_root(task, None, 1))
