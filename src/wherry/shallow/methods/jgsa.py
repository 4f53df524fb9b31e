"""Joint Geometrical and Statistical Alignment (Zhang, Li and Ogunbona, CVPR 2017)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from wherry.base.task import Task
from wherry.core.settings import Count, Positive
from wherry.numerics.subspaces import class_scatters, scatter, top_generalised
from wherry.shallow.alignment import discrepancy_root, nearest_labels, self_train
from wherry.shallow.embedders import Embedder, transform_task
from wherry.shallow.geometry import fit_row_space, fit_unit_rows
from wherry.shallow.stages import ByDomain, Linear, Stage, run


@dataclass(eq=False, repr=False, kw_only=True)
class JGSA(Embedder):
    """Find a projection A for the sources and B for the target, in rounds of pseudo-labels; then 1-NN.

    On rows of unit length, they maximise

        (β between-class scatter + μ target's scatter) / (discrepancy + λ‖A − B‖² + β within-class scatter + μ‖B‖²),

    with `JDA`'s discrepancy. This is the paper's primal form. As in the authors' experiments, the discrepancy is
    divided by the norm of its marginal term alone.

    Further parameters, and the fitted attributes, are those of `Embedder`.

    Parameters
    ----------
    n_components : int
        The number of features to learn.
    between_weight : float
        β.
    variance_weight : float
        μ.
    coupling : float
        λ.
    n_rounds : int
        The most rounds of pseudo-labels. They end sooner once the labels stay the same.

    References
    ----------
    Zhang, Li and Ogunbona. Joint Geometrical and Statistical Alignment for Visual Domain Adaptation. CVPR 2017.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import JGSA
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = JGSA(n_components=4).fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "jgsa"

    n_components: Count = 30
    between_weight: Positive = 0.1
    variance_weight: Positive = 1.0
    coupling: Positive = 1.0
    n_rounds: Count = 10

    def _embed(self, task: Task) -> list[Stage]:
        unit = fit_unit_rows(task)
        task = transform_task(unit, task)
        span = fit_row_space(task)
        task = transform_task(span, task)
        X = task.X.astype(np.float32)
        n_source = len(task.y)
        width = task.X.shape[1]
        between, within = class_scatters(X[:n_source], task.y)
        if task.has_target:
            target = X[n_source:]
        else:
            target = X
        variance = scatter(target)
        identity = np.eye(width, dtype=X.dtype)
        gain = linalg.block_diag(self.between_weight * between, self.variance_weight * variance)
        fixed_cost = linalg.block_diag(self.between_weight * within, self.variance_weight * identity)
        fixed_cost += self.coupling * np.block([[identity, -identity], [-identity, identity]])
        marginal_norm = np.linalg.norm(discrepancy_root(task, None, task.n_classes, normalised=False).data) or 1

        def solve(pseudo_labels: np.ndarray | None) -> np.ndarray:
            E = (discrepancy_root(task, pseudo_labels, task.n_classes, normalised=False) / marginal_norm).astype(
                X.dtype
            )
            differences = np.hstack([E[:, :n_source] @ X[:n_source], E[:, n_source:] @ X[n_source:]])
            return top_generalised(gain, fixed_cost + differences.T @ differences, min(self.n_components, width))[1]

        def projection(W: np.ndarray) -> list[Stage]:
            if not task.has_target:
                return [Linear(W[width:])]
            return [ByDomain(source=[Linear(W[:width])], target=[Linear(W[width:])])]

        def relabel(W: np.ndarray) -> np.ndarray:
            return nearest_labels(task, run(projection(W), X, task.domain))

        pseudo_labels = None
        if task.has_target:
            pseudo_labels = nearest_labels(task, X)
        W = self_train(task, self.n_rounds, pseudo_labels, solve, relabel)
        return unit + span + projection(W)
