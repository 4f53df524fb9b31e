"""The eigenproblem of TCA and its relatives, in the features φ of a kernel K = φφᵀ, so that nothing is N x N."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import linalg, sparse

from wherry.base.task import Task
from wherry.core.settings import Count, Positive
from wherry.numerics.subspaces import scatter, top_generalised
from wherry.shallow.embedders import Embedder, transform_task
from wherry.shallow.geometry import fit_rbf_features, fit_row_space, fit_unit_rows
from wherry.shallow.stages import Linear, Stage, UnitRows

_MIN_NORMALISED_COMPONENTS = 20  # With fewer, a row's length carries too much of its class to be dropped.
_PUBLISHED_ROWS = 4000  # The papers' λ was set on tasks of up to this size.


class ComponentProblem:
    """Minimise tr(AᵀKMKA) + λ tr(AᵀGA) subject to AᵀKHKA = I, for a diagonal G. Solutions are W = φᵀA.

    The least tr(AᵀGA) that gives a W is tr(Wᵀ(φᵀG⁻¹φ)⁻¹W). With LLᵀ = φᵀG⁻¹φ and W = LV, that is ‖V‖².
    In the primal form, φ stands in K's place and L is the identity.
    """

    def __init__(self, features: np.ndarray, ridge: float, count: int, *, primal: bool) -> None:
        self.features = features
        self._ridge = ridge
        self._count = count
        self._scatter = self._transformed_scatter = scatter(features)  # The latter is LᵀSL.
        self._root = np.eye(features.shape[1], dtype=features.dtype)
        if not primal:
            mean = features.mean(0)
            self._factor(self._scatter + len(features) * np.outer(mean, mean))

    def _factor(self, gram: np.ndarray) -> None:
        jitter = 100 * np.finfo(gram.dtype).eps * np.trace(gram) / np.sqrt(len(gram))
        gram.flat[:: len(gram) + 1] += jitter or 1
        self._root = linalg.cholesky(gram, lower=True, overwrite_a=True, check_finite=False)
        triangular_product = linalg.get_blas_funcs("trmm", [self._root])
        right_product = triangular_product(1, self._root, self._scatter, lower=1, side=1)
        self._transformed_scatter = triangular_product(1, self._root, right_product, lower=1, trans_a=1)

    def reweigh(self, inverse_weights: np.ndarray) -> None:
        """Set the diagonal of G⁻¹."""
        weighted = self.features * np.sqrt(inverse_weights, dtype=self.features.dtype)[:, None]
        self._factor(weighted.T @ weighted)

    def solve(self, E: sparse.csr_array) -> np.ndarray:
        """W, for M = EᵀE."""
        D = (E.astype(self.features.dtype) @ self.features).astype(np.float64) @ self._root
        # The cost is λI + DᵀD. Formed as a sum, λ would be lost in rounding when D is large.
        _, singular_values, directions = np.linalg.svd(D, full_matrices=False)
        shrinkage = (1 + singular_values**2 / self._ridge) ** -0.5 - 1

        def whitened(A: np.ndarray) -> np.ndarray:
            """cost^-½ A."""
            return np.asarray((A + directions.T @ (shrinkage[:, None] * (directions @ A))) / np.sqrt(self._ridge))

        gain = whitened(whitened(self._transformed_scatter).T).astype(self.features.dtype)
        vectors = top_generalised(gain, None, self._count)[1]
        return np.asarray(self._root @ whitened(vectors).astype(self.features.dtype))

    def coefficients(self, W: np.ndarray, inverse_weights: np.ndarray) -> np.ndarray:
        """A."""
        return np.asarray(inverse_weights[:, None] * (self.features @ linalg.cho_solve((self._root, True), W)))


@dataclass(eq=False, repr=False, kw_only=True)
class ComponentEmbedder(Embedder):
    """What TCA, JDA and TJM share: components from one generalised eigenproblem.

    As in Long et al.'s experiments, rows have unit length going in and coming out. Each component is scaled to a cost
    of 1, and not to the variance of 1 that the constraint asks for, since that gives the published accuracies.

    Further parameters, and the fitted attributes, are those of `Embedder`.

    Parameters
    ----------
    n_components : int
        The number of features to learn.
    ridge : float or None
        λ. None is the papers' 1, and past 4,000 rows grows as the other terms do.
    kernel : "primal", "linear" or "rbf"
        "rbf" has the rows' mean squared distance as its width, and works on up to 1,000 landmarks.
    """

    n_components: Count = 30
    ridge: Positive | None = None
    kernel: Literal["primal", "linear", "rbf"] = "linear"

    @abstractmethod
    def _components(self, task: Task, problem: ComponentProblem) -> np.ndarray: ...

    @staticmethod
    def _projection(W: np.ndarray) -> list[Stage]:
        if W.shape[1] < _MIN_NORMALISED_COMPONENTS:
            return [Linear(W)]
        return [Linear(W), UnitRows()]

    def _embed(self, task: Task) -> list[Stage]:
        stages = fit_unit_rows(task)
        task = transform_task(stages, task)
        if self.kernel == "rbf":
            features = fit_rbf_features(task)
        else:
            features = fit_row_space(task)
        task = transform_task(features, task)
        is_primal = self.kernel == "primal"
        # With a kernel, the scatter and the discrepancy grow with the square of the rows.
        default_ridge = max(1, len(task.X) / _PUBLISHED_ROWS)
        if not is_primal:
            default_ridge **= 2
        ridge = self.ridge or default_ridge
        problem = ComponentProblem(task.X.astype(np.float32), ridge, self.n_components, primal=is_primal)
        return stages + features + self._projection(self._components(task, problem))
