"""Adaptation Regularization based Transfer Learning (Long, Wang, Ding, Pan and Yu, IEEE TKDE 2014)."""

from dataclasses import dataclass
from typing import Any, ClassVar

from wherry.base.task import Task
from wherry.core.settings import Count, Positive, Weight
from wherry.shallow.base import ShallowAdapter
from wherry.shallow.methods.meda import MEDA
from wherry.shallow.scaling import Scaling
from wherry.shallow.stages import Stage


@dataclass(eq=False, repr=False, kw_only=True)
class ARTL(ShallowAdapter):
    """Minimise ‖A(Y − Kβ)‖² + σ tr(βᵀKβ) + tr(βᵀK(λM + γL)Kβ) on rows of unit length, with M = M₀ + Σ M_c.

    This is the paper's least-squares form, ARRLS, with an RBF kernel: `MEDA` without manifold features, at μ = 0.5.

    Further parameters, and the fitted attributes, are those of `ShallowAdapter`.

    Parameters
    ----------
    scaling : "none", "shared", "per-domain" or None
        z-scores of the columns. None is "shared" in `label()` and the command, and else "none".
    n_neighbors : int
        The neighbours of each row in the graph whose Laplacian is L.
    alignment_weight : float
        λ.
    graph_weight : float
        γ.
    ridge : float
        σ.
    n_rounds : int
        The most rounds of pseudo-labels. They end sooner once the labels stay the same.

    References
    ----------
    Long, Wang, Ding, Pan and Yu. Adaptation Regularization: A General Framework for Transfer Learning. IEEE TKDE, 2014.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import ARTL
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = ARTL().fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "artl"
    label_defaults: ClassVar[dict[str, Any]] = {"scaling": "shared"}

    scaling: Scaling | None = None
    n_neighbors: Count = 10
    alignment_weight: Weight = 10.0
    graph_weight: Weight = 1.0
    ridge: Positive = 0.1
    n_rounds: Count = 10

    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        solution = MEDA(manifold=False, mu=0.5, **self.get_params()).solve(task)
        return solution.features, [*solution.kernel_space, *solution.aligned]
