"""Subspace Alignment (Fernando, Habrard, Sebban and Tuytelaars, ICCV 2013)."""

from dataclasses import dataclass

from wherry.base.task import Task
from wherry.core.settings import Count
from wherry.shallow.embedders import Embedder
from wherry.shallow.geometry import fit_subspaces
from wherry.shallow.stages import ByDomain, Linear, Stage


@dataclass(eq=False, repr=False, kw_only=True)
class SA(Embedder):
    """Subspace Alignment: minimise ‖P_s M − P_t‖ over M; then 1-NN from x P_s M to x P_t.

    P_s and P_t are the domains' principal directions. Each domain is centred on its own mean.

    Further parameters, and the fitted attributes, are those of `Embedder`.

    Parameters
    ----------
    n_components : int
        The number of directions. The paper chooses it for each task.

    References
    ----------
    Fernando, Habrard, Sebban and Tuytelaars. Unsupervised Visual Domain Adaptation Using Subspace Alignment. ICCV 2013.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import SA
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = SA(n_components=3).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    >>> model.transform(X_target).shape
    (120, 3)
    """

    name = "sa"

    n_components: Count = 30

    def _embed(self, task: Task) -> list[Stage]:
        source_basis, target_basis = fit_subspaces(task, self.n_components)
        aligned_basis = source_basis @ (source_basis.T @ target_basis)
        if task.has_target:
            target = task.target
        else:
            target = task.source
        project_source = Linear(aligned_basis, -task.source.mean(0) @ aligned_basis)
        project_target = Linear(target_basis, -target.mean(0) @ target_basis)
        return [ByDomain(source=[project_source], target=[project_target])]
