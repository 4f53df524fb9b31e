"""Manifold Embedded Distribution Alignment (Wang, Feng, Chen, Yu, Huang and Yu, ACM Multimedia 2018)."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
from scipy import sparse

from wherry.core.progress import step
from wherry.core.settings import Count, Positive, Share, Weight
from wherry.core.task import Task
from wherry.numerics.calibration import fit_sharpness
from wherry.numerics.discrepancies import in_sample_a_distance, mean_differences
from wherry.numerics.neighbours import cosine_graph, laplacian, nearest
from wherry.numerics.solvers import ExactSolver, KernelSolver, LandmarkSolver
from wherry.shallow.base import FeatureAdapter
from wherry.shallow.geometry import fit_manifold, fit_unit_rows
from wherry.shallow.scaling import Scaling, fit_scaling, unit_spread
from wherry.shallow.stages import KernelExpansion, Softmax, Stage, run

_EXACT_ROWS = 6000


@dataclass(eq=False, repr=False, kw_only=True)
class MEDA(FeatureAdapter):
    """Minimise ‖A(Y − Kβ)‖² + η tr(βᵀKβ) + tr(βᵀK(λM + ρL)Kβ) on manifold features, in rounds of pseudo-labels.

    M weighs the marginal discrepancy of the domains by 1 − μ and the classes' by μ; L is the Laplacian of the
    graph of neighbours. Several sources are pooled. `transform` gives the manifold features.

    Parameters
    ----------
    scaling : "none", "shared" or "per-domain"
        z-scores of the columns. `label()` and the command start from "shared".
    manifold : bool
        Whether to use the manifold features.
    n_components : int or None
        d, the dimension of each domain's subspace. None is max(20, 2 x classes).
    n_neighbors : int
        p, the neighbours of each row in the graph.
    alignment_weight, graph_weight : float
        λ and ρ. 0 leaves that part out.
    ridge : float
        η.
    mu : float or None
        A fixed μ from 0 to 1. None estimates it in each round.
    n_rounds : int
        T. The loop ends sooner once the pseudo-labels stay the same.
    formulation : "experiments" or "printed"
        The choices behind the paper's tables, or its equations as printed.
    solver : "auto", "exact" or "landmarks"
        "auto" is exact up to 6,000 rows.
    n_landmarks : int
        The size of the landmark solver.
    random_state : int or None
        Chooses the landmarks.

    Attributes
    ----------
    mu_ : list of float
        μ in each round that ran.
    """

    name = "meda"
    label_defaults: ClassVar[dict[str, Any]] = {"scaling": "shared"}

    scaling: Scaling = "none"
    manifold: bool = True
    n_components: Count | None = None
    n_neighbors: Count = 10
    alignment_weight: Weight = 10.0
    graph_weight: Weight = 1.0
    ridge: Positive = 0.1
    mu: Share | None = None
    n_rounds: Count = 10
    formulation: Literal["experiments", "printed"] = "experiments"
    solver: Literal["auto", "exact", "landmarks"] = "auto"
    n_landmarks: Count = 2048

    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        scaling = fit_scaling(self.scaling, task)
        task = replace(task, X=run(scaling, task.X, task.domain))
        with step("Finding the manifold"):
            manifold = fit_manifold(task, self.n_components) if self.manifold else []
            task = replace(task, X=run(manifold, task.X, task.domain))
        kernel_space = [unit_spread(task.X)] if self._printed else fit_unit_rows(task)
        Z, n = run(kernel_space, task.X, task.domain).astype(np.float32), len(task.y)

        B = sparse.diags_array((np.arange(len(Z)) < n) * 1.0).tocsr()
        if self.graph_weight:
            weights = cosine_graph(task.X if self._printed else Z, self.n_neighbors)
            B += self.graph_weight * laplacian(weights, normalised=not self._printed)
        solver = self._solver(Z, B)
        one_hot = sparse.csr_array((np.ones(n), (task.y, np.arange(n))), shape=(task.n_classes, len(Z)))
        coefficients = solver.solve(one_hot)

        self.mu_: list[float] = []
        if self.alignment_weight and task.has_target:
            coefficients = self._align(task, solver, coefficients, guess=task.y[nearest(Z[n:], Z[:n])[:, 0]])
        softmax = Softmax(fit_sharpness(solver.basis[:n] @ coefficients, task.y))
        return scaling + manifold, [*kernel_space, KernelExpansion(*solver.expansion(coefficients)), softmax]

    def _solver(self, Z: np.ndarray, B: sparse.csr_array) -> KernelSolver:
        if self.solver == "exact" or (self.solver == "auto" and len(Z) <= max(_EXACT_ROWS, self.n_landmarks)):
            return ExactSolver(Z, B, self.ridge)
        # A task's rows are shuffled by content, so evenly spaced ones are a random sample of each domain.
        chosen = np.linspace(0, len(Z) - 1, min(self.n_landmarks, len(Z))).round().astype(int)
        return LandmarkSolver(Z, B, self.ridge, Z[chosen])

    def _align(self, task: Task, solver: KernelSolver, unaligned: np.ndarray, guess: np.ndarray) -> np.ndarray:
        marginal = mean_differences(np.zeros_like(task.y), np.zeros_like(guess), 1)
        marginal_distance = in_sample_a_distance(task.source, task.target) if self.mu is None else 0.0
        with step("Aligning", self.n_rounds) as advance:
            for _ in range(self.n_rounds):
                mu = self._estimate_mu(task, guess, marginal_distance) if self.mu is None else self.mu
                self.mu_.append(float(mu))
                # M = EᵀE, of rank C + 1.
                marginal_weight = (1 - mu) * (1 if self._printed else task.n_classes)
                conditional = mean_differences(task.y, guess, task.n_classes)
                E = sparse.vstack([np.sqrt(marginal_weight) * marginal, np.sqrt(mu) * conditional], format="csr")
                norm = 1 if self._printed else np.linalg.norm((E @ E.T).data)
                coefficients = solver.penalise(unaligned, np.sqrt(self.alignment_weight / norm) * E)
                previous, guess = guess, (solver.basis[len(task.y) :] @ coefficients).argmax(1)
                advance(1)
                if np.array_equal(previous, guess):
                    break
        return coefficients

    def _estimate_mu(self, task: Task, guess: np.ndarray, marginal_distance: float) -> float:
        distances = [in_sample_a_distance(task.source[task.y == c], task.target[guess == c]) for c in np.unique(guess)]
        conditional = sum(distances) / (1 if self._printed else len(distances))
        mu = conditional / total if (total := conditional + marginal_distance) else 0.5
        return mu if self._printed or mu > 0.001 else 0.0

    @property
    def _printed(self) -> bool:
        return self.formulation == "printed"

    def diagnostics(self) -> dict[str, Any]:
        return {"mu": self.mu_}
