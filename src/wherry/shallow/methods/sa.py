"""Subspace Alignment (Fernando, Habrard, Sebban and Tuytelaars, ICCV 2013)."""

from dataclasses import dataclass

from wherry.core.settings import Count
from wherry.core.task import Task
from wherry.shallow.embedders import Embedder
from wherry.shallow.geometry import fit_subspaces
from wherry.shallow.stages import ByDomain, Linear, Stage


@dataclass(eq=False, repr=False, kw_only=True)
class SA(Embedder):
    """Minimise ‖P_s M − P_t‖ over M, for the domains' principal directions; then 1-NN from x P_s M to x P_t.

    Their number is `n_components`; the paper chooses it for each task. Each domain is centred on its own mean.
    """

    name = "sa"

    n_components: Count = 30

    def _embed(self, task: Task) -> list[Stage]:
        source, target = fit_subspaces(task, self.n_components)
        aligned, rows = source @ (source.T @ target), task.target if task.has_target else task.source
        return [ByDomain([Linear(aligned, -task.source.mean(0) @ aligned)], [Linear(target, -rows.mean(0) @ target)])]
