"""Manifold Embedded Distribution Alignment (Wang, Feng, Chen, Yu, Huang and Yu, ACM Multimedia 2018)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, ClassVar, Literal

import numpy as np

from wherry.base.task import Task
from wherry.core.settings import Count, Positive, Share, Weight
from wherry.numerics.calibration import TEMPERATURE_ROWS
from wherry.numerics.discrepancies import in_sample_a_distance
from wherry.numerics.neighbours import EXACT_PAIRS, cosine_graph, k_means, laplacian
from wherry.numerics.solvers import ExactSolver, KernelSolver, LandmarkSolver
from wherry.runtime.limits import require_memory
from wherry.runtime.progress import track
from wherry.shallow.alignment import (
    discrepancy_root,
    fit_readout,
    nearest_labels,
    one_hot,
    self_train,
    source_weight_matrix,
)
from wherry.shallow.base import FeatureAdapter
from wherry.shallow.embedders import transform_task
from wherry.shallow.geometry import fit_manifold, fit_unit_rows, spaced_rows
from wherry.shallow.scaling import Scaling, fit_scaling, unit_total_variance
from wherry.shallow.stages import KernelExpansion, Stage, run

_EXACT_ROWS = 6000
_LANDMARKS = 1024
_READOUT_ROWS_PER_CLASS = 200
_K_MEANS_STEPS = 2
_ROWS_PER_LANDMARK = 20  # The size of the sample that k-means runs on.
# μ matters little, so a large task estimates it from a part.
_MU_ROWS = 20_000
_MU_CLASSES = 32
_MIN_MU = 0.001  # The authors' code rounds a smaller μ to 0.
# The paper's η and λ. They hold up to so many classes, and grow beyond by empirical rules.
_PUBLISHED_RIDGE = 0.1
_PUBLISHED_ALIGNMENT_WEIGHT = 10
_FEW_CLASSES = 20
_ROW_CLASSES_PER_RIDGE = 600_000  # η is at least rows x further classes, divided by this.
_RELIABLE_MEANS_ROWS = 7000  # λ grows only on tasks with more rows.


@dataclass(frozen=True, eq=False)
class Solution:
    """Stages, each list following the one before."""

    features: list[Stage]  # To the manifold features.
    kernel_space: list[Stage]
    aligned: list[Stage]  # To probabilities.
    unaligned: Callable[[], list[Stage]]  # The same without M, from the same factorisation.


@dataclass(eq=False, repr=False, kw_only=True)
class MEDA(FeatureAdapter):
    """Minimise ‖A(Y − Kβ)‖² + η tr(βᵀKβ) + tr(βᵀK(λM + ρL)Kβ) on manifold features, in rounds of pseudo-labels.

    M weighs the marginal discrepancy of the domains by 1 − μ and the classes' by μ; L is the Laplacian of the
    graph of neighbours. Several sources are pooled. `transform` gives the manifold features.

    Further parameters and fitted attributes are those of `ShallowAdapter`.

    Parameters
    ----------
    scaling : "none", "shared", "per-domain" or None
        z-scores of the columns. None is "shared" in `label()` and the command, and else "none".
    manifold : bool
        Whether to use the manifold features.
    n_components : int or None
        d, the dimension of each domain's subspace. None is max(20, 2 x classes).
    n_neighbors : int
        p, the neighbours of each row in the graph.
    alignment_weight : float or None
        λ; 0 leaves the alignment out. None is the paper's 10, and more past 20 classes.
    graph_weight : float
        ρ; 0 leaves the graph out.
    ridge : float or None
        η. None is the paper's 0.1, and more past 20 classes.
    mu : float or None
        A fixed μ from 0 to 1. None estimates it in each round.
    n_rounds : int
        T. The loop ends sooner once the pseudo-labels stay the same.
    formulation : "experiments" or "printed"
        The choices behind the paper's tables, or its equations as printed.
    solver : "auto", "exact" or "landmarks"
        "auto" is exact up to 6,000 rows.
    n_landmarks : int or None
        The size of the landmark solver. None is 1,024.
    device : "auto", "cpu", "cuda" or "cuda:N"
        Where the kernel's products run. "auto" is the CPU.
    random_state : int or None
        Chooses the landmarks.

    Attributes
    ----------
    mu_ : list of float
        μ in each round that ran.

    References
    ----------
    Wang, Feng, Chen, Yu, Huang and Yu. Visual Domain Adaptation with Manifold Embedded Distribution Alignment. ACM
    Multimedia 2018.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import MEDA
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = MEDA().fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "meda"
    saved_attributes = ("mu_",)
    label_defaults: ClassVar[dict[str, Any]] = {"scaling": "shared"}

    scaling: Scaling | None = None
    manifold: bool = True
    n_components: Count | None = None
    n_neighbors: Count = 10
    alignment_weight: Weight | None = None
    graph_weight: Weight = 1.0
    ridge: Positive | None = None
    mu: Share | None = None
    n_rounds: Count = 10
    formulation: Literal["experiments", "printed"] = "experiments"
    solver: Literal["auto", "exact", "landmarks"] = "auto"
    n_landmarks: Count | None = None

    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        solution = self.solve(task)
        return solution.features, [*solution.kernel_space, *solution.aligned]

    def solve(self, task: Task) -> Solution:
        n_landmarks = self._choose_landmark_count(task)
        features = fit_scaling(self.scaling, task)
        manifold: list[Stage] = []
        if self.manifold:
            with track("Finding the manifold"):
                manifold = fit_manifold(task, self.n_components, features)
        features += manifold
        in_manifold = transform_task(features, task)
        mu_sample = task
        if self.mu is None:
            mu_sample = in_manifold.sample(_MU_ROWS)
        kernel_space: list[Stage]
        if self._printed:
            kernel_space = [unit_total_variance(in_manifold.X)]
        else:
            kernel_space = fit_unit_rows(in_manifold)
        Z = run(kernel_space, in_manifold.X, task.domain).astype(np.float32, copy=False)
        # Z is made again, block by block, so that it need not be held beside the solver's far larger basis.
        if manifold:
            z_inputs = in_manifold
            to_z = kernel_space
        else:
            z_inputs = task
            to_z = features + kernel_space
        if self._printed:
            graph_rows = in_manifold.X
        else:
            graph_rows = Z
        del in_manifold

        B = source_weight_matrix(task)
        if self.graph_weight:
            B += self.graph_weight * laplacian(cosine_graph(graph_rows, self.n_neighbors), normalised=not self._printed)
        aligns = self.alignment_weight != 0 and task.has_target
        pseudo_labels = None
        if aligns and len(task.y) * len(task.target) <= EXACT_PAIRS:
            pseudo_labels = nearest_labels(task, Z)

        ridge = self.ridge or _default_ridge(task)
        solver: KernelSolver
        if n_landmarks:
            landmarks = spaced_rows(Z, n_landmarks)
            if manifold:
                # Here k-means centres do as well as twice as many rows. Among raw, noisy features they do worse.
                landmarks = k_means(spaced_rows(Z, _ROWS_PER_LANDMARK * n_landmarks), landmarks, _K_MEANS_STEPS)[0]
            del Z, graph_rows
            solver = LandmarkSolver(
                lambda rows: run(to_z, z_inputs.X[rows], z_inputs.domain[rows]), B, ridge, landmarks
            )
        else:
            solver = ExactSolver(Z, B, ridge)
        unaligned = aligned = solver.solve(one_hot(task))
        self.mu_: list[float] = []
        if aligns:
            if pseudo_labels is None:
                pseudo_labels = solver.labels(unaligned, first_row=len(task.y))
            aligned = self._align(task, mu_sample, solver, unaligned, pseudo_labels)
        return Solution(
            features, kernel_space, _classifier(task, solver, aligned), partial(_classifier, task, solver, unaligned)
        )

    def _choose_landmark_count(self, task: Task) -> int:
        """The number of landmarks, or 0 for the exact solver. What cannot fit in memory is refused now."""
        N = len(task.X)
        copies = 3 * task.X.nbytes
        landmarks = self.n_landmarks or _LANDMARKS
        if self.solver == "exact" or (self.solver == "auto" and max(_EXACT_ROWS, landmarks) >= N):
            require_memory(copies + 9 * N**2, f"The exact solver on {N:,} rows", "Set solver=landmarks.")
            return 0
        landmarks = min(landmarks, N)
        job = f"MEDA on {N:,} rows with {landmarks:,} landmarks"
        require_memory(copies + 4 * landmarks * (N + 8 * landmarks), job, "Lower n_landmarks.")
        return landmarks

    def _align(
        self, task: Task, sample: Task, solver: KernelSolver, unaligned: np.ndarray, pseudo_labels: np.ndarray
    ) -> np.ndarray:
        marginal_distance = cache(partial(in_sample_a_distance, sample.source, sample.target))
        weight = self.alignment_weight or _default_alignment_weight(task)

        def solve(pseudo_labels: Any) -> np.ndarray:
            mu = self.mu
            if mu is None:
                mu = self._estimate_mu(sample, pseudo_labels, marginal_distance())
            self.mu_.append(float(mu))
            marginal = 1 - mu
            if not self._printed:
                marginal *= task.n_classes
            E = discrepancy_root(task, pseudo_labels, marginal, mu, normalised=not self._printed)
            return solver.penalise(unaligned, np.sqrt(weight) * E)

        return self_train(task, self.n_rounds, pseudo_labels, solve, partial(solver.labels, first_row=len(task.y)))

    def _estimate_mu(self, sample: Task, pseudo_labels: np.ndarray, marginal_distance: float) -> float:
        pseudo_labels = pseudo_labels[: len(sample.target)]
        classes = np.intersect1d(pseudo_labels, sample.y)
        distances = [
            in_sample_a_distance(sample.source[sample.y == c], sample.target[pseudo_labels == c])
            for c in spaced_rows(classes, _MU_CLASSES)
        ]
        conditional_distance = np.mean(distances or [0])
        if self._printed:  # The equation sums over the classes.
            conditional_distance *= len(classes)
        total = conditional_distance + marginal_distance
        if not total:
            return 0.5
        mu = float(conditional_distance / total)
        if self._printed or mu > _MIN_MU:
            return mu
        return 0.0

    @property
    def _printed(self) -> bool:
        return self.formulation == "printed"

    def diagnostics(self) -> dict[str, Any]:
        return {"mu": self.mu_}


def _default_ridge(task: Task) -> float:
    """The more classes share the rows, the more of the fit is noise, so η grows with them."""
    by_classes = (task.n_classes / _FEW_CLASSES) ** 2 / 10
    by_rows = len(task.X) * (task.n_classes - _FEW_CLASSES) / _ROW_CLASSES_PER_RIDGE
    return max(_PUBLISHED_RIDGE, by_classes, by_rows)


def _default_alignment_weight(task: Task) -> float:
    """M has a fixed norm, so with many classes each is aligned less.

    λ grows to compensate, but only as far as there are enough rows for the classes' means to be reliable.
    """
    by_classes = (task.n_classes / _FEW_CLASSES) ** 1.5
    by_rows = (len(task.X) / _RELIABLE_MEANS_ROWS) ** 2
    return _PUBLISHED_ALIGNMENT_WEIGHT * max(1, min(by_classes, by_rows))


def _classifier(task: Task, solver: KernelSolver, coefficients: np.ndarray) -> list[Stage]:
    n_rows = min(len(task.y), max(TEMPERATURE_ROWS, _READOUT_ROWS_PER_CLASS * task.n_classes))
    scores = solver.basis[:n_rows] @ coefficients
    return [KernelExpansion(*solver.expansion(coefficients)), *fit_readout(scores, task.y[:n_rows])]
