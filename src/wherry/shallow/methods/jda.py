"""Joint Distribution Adaptation (Long, Wang, Ding, Sun and Yu, ICCV 2013)."""

from dataclasses import dataclass

import numpy as np

from wherry.core.settings import Count
from wherry.core.task import Task
from wherry.shallow.alignment import discrepancy_root, nearest_labels, until_settled
from wherry.shallow.components import ComponentEmbedder, ComponentProblem
from wherry.shallow.stages import run


@dataclass(eq=False, repr=False, kw_only=True)
class JDA(ComponentEmbedder):
    """TCA with M = M₀ + Σ M_c, in up to `n_rounds` of 1-NN pseudo-labels. It takes the settings of `ComponentEmbedder`.

    As in the authors' experiments, M₀ counts once per class, and M is divided by its Frobenius norm.
    """

    name = "jda"

    n_rounds: Count = 10

    def _components(self, task: Task, problem: ComponentProblem) -> np.ndarray:
        return until_settled(
            task,
            self.n_rounds,
            None,
            lambda guess: problem.solve(discrepancy_root(task, guess, task.n_classes)),
            lambda W: nearest_labels(task, run(self._projection(W), problem.features, task.domain)),
        )
