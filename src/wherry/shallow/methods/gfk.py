"""The Geodesic Flow Kernel (Gong, Shi, Sha and Grauman, CVPR 2012)."""

from dataclasses import dataclass

from wherry.core.settings import Count
from wherry.core.task import Task
from wherry.numerics.subspaces import geodesic_flow_root
from wherry.shallow.embedders import Embedder
from wherry.shallow.geometry import fit_subspaces
from wherry.shallow.stages import Linear, Stage


@dataclass(eq=False, repr=False, kw_only=True)
class GFK(Embedder):
    """1-NN under the metric G = ∫ Φ(t)Φ(t)ᵀ dt, along the geodesic between the domains' principal subspaces.

    Their dimension is `n_components`; the paper chooses it for each task by its subspace disagreement measure.
    """

    name = "gfk"

    n_components: Count = 20

    def _embed(self, task: Task) -> list[Stage]:
        return [Linear(geodesic_flow_root(*fit_subspaces(task, self.n_components)))]
