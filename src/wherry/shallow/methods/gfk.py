"""The Geodesic Flow Kernel (Gong, Shi, Sha and Grauman, CVPR 2012)."""

from dataclasses import dataclass

from wherry.base.task import Task
from wherry.core.settings import Count
from wherry.numerics.subspaces import geodesic_flow_root
from wherry.shallow.embedders import Embedder
from wherry.shallow.geometry import fit_subspaces
from wherry.shallow.stages import Linear, Stage


@dataclass(eq=False, repr=False, kw_only=True)
class GFK(Embedder):
    """Geodesic Flow Kernel: 1-NN under the metric G = ∫ Φ(t)Φ(t)ᵀ dt.

    Φ(t) is the geodesic from the sources' principal subspace to the target's.

    Further parameters, and the fitted attributes, are those of `Embedder`.

    Parameters
    ----------
    n_components : int
        The subspaces' dimension. The paper chooses it for each task by its subspace disagreement measure.

    References
    ----------
    Gong, Shi, Sha and Grauman. Geodesic Flow Kernel for Unsupervised Domain Adaptation. CVPR 2012.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import GFK
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = GFK(n_components=3).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "gfk"

    n_components: Count = 20

    def _embed(self, task: Task) -> list[Stage]:
        return [Linear(geodesic_flow_root(*fit_subspaces(task, self.n_components)))]
