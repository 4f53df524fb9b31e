"""Adaptation Regularization based Transfer Learning (Long, Wang, Ding, Pan and Yu, IEEE TKDE 2014)."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from wherry.core.settings import Count, Positive, Weight
from wherry.core.task import Task
from wherry.numerics.calibration import SHARPNESS_ROWS, fit_sharpness
from wherry.numerics.neighbours import cosine_graph, laplacian
from wherry.numerics.solvers import FeatureSolver
from wherry.shallow.alignment import discrepancy_root, nearest_labels, one_hot, source_rows, until_settled
from wherry.shallow.base import ShallowAdapter
from wherry.shallow.embedders import after
from wherry.shallow.geometry import fit_row_space, fit_unit_rows
from wherry.shallow.scaling import Scaling, fit_scaling
from wherry.shallow.stages import Linear, Softmax, Stage


@dataclass(eq=False, repr=False, kw_only=True)
class ARTL(ShallowAdapter):
    """Minimise ‖A(Y − Xw)‖² + σ‖w‖² + tr(wᵀXᵀ(λM + γL)Xw) on rows of unit length, with M = M₀ + Σ M_c.

    This is the paper's least-squares form, ARRLS, with its linear kernel. The first pseudo-labels are 1-NN's. As in
    the authors' experiments, M₀ counts once per class and M is divided by its Frobenius norm. The settings are named
    as MEDA's: `ridge` is σ, `alignment_weight` λ and `graph_weight` γ.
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
        stages: list[Stage] = []
        for fit in (partial(fit_scaling, self.scaling), fit_unit_rows, fit_row_space):
            task = after(fitted := fit(task), task)
            stages += fitted
        X = task.X.astype(np.float32, copy=False)
        graph = laplacian(cosine_graph(X, self.n_neighbors), normalised=True)
        solver = FeatureSolver(X, source_rows(task) + self.graph_weight * graph, self.ridge)
        unaligned, weight = solver.solve(one_hot(task)), np.sqrt(self.alignment_weight)
        w = until_settled(
            task,
            self.n_rounds,
            nearest_labels(task, X) if task.has_target else None,
            lambda guess: solver.penalise(unaligned, weight * discrepancy_root(task, guess, task.n_classes)),
            partial(solver.labels, first_row=len(task.y)),
        )
        return stages, [Linear(w), Softmax(fit_sharpness(task.source[:SHARPNESS_ROWS] @ w, task.y))]
