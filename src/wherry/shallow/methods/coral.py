"""Correlation Alignment (Sun, Feng and Saenko, AAAI 2016)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from wherry.base.task import Task
from wherry.core.settings import Positive
from wherry.numerics.kernels import unit_rows
from wherry.shallow.embedders import Embedder, transform_task
from wherry.shallow.geometry import fit_row_space
from wherry.shallow.scaling import unit_total_variance
from wherry.shallow.stages import ByDomain, Linear, Stage, Standardise, run
from wherry.shallow.svms import best_penalty, fit_one_against_rest, fit_pairwise, suits_kernel_svm

_PENALTIES = (0.1, 1.0, 10.0, 100.0)
_MAX_FLOAT32_VARIANCE = 1e4  # The total variance, in units of λ.


@dataclass(eq=False, repr=False, kw_only=True)
class CORAL(Embedder):
    """Give the sources the target's covariance, as xA with A = (C_s + λI)^-½ (C_t + λI)^½; then an SVM.

    The paper takes each domain to be centred, so the sources are moved to the target's mean here. As in the authors'
    experiments, the SVMs are pairwise and have the kernel xAx′ᵀ. Past 4,000 source rows or 40 classes, a linear SVM
    for each class learns from xA.

    Further parameters, and the fitted attributes, are those of `Embedder`.

    Parameters
    ----------
    ridge : float
        λ.
    C : float or None
        The inverse of the SVMs' penalty, for centred rows of mean squared length 1. None chooses it by
        cross-validation on the sources, and is 1 for the linear SVMs.

    References
    ----------
    Sun, Feng and Saenko. Return of Frustratingly Easy Domain Adaptation. AAAI 2016.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import CORAL
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = CORAL().fit(X, y, X_target=X_target)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "coral"

    ridge: Positive = 1.0
    C: Positive | None = None

    @property
    def holds_rows(self) -> bool:
        """A basis of the rows' span is made from them one by one."""
        return super().holds_rows or any(isinstance(stage, Linear) for stage in self.preprocessing_)

    def _embed(self, task: Task) -> list[Stage]:
        if len(task.target) < 2:
            return []
        span = fit_row_space(task)
        task = transform_task(span, task)
        recolour = self._covariance_power(task.source, -0.5) @ self._covariance_power(task.target, 0.5)
        shift = task.target.mean(0) - task.source.mean(0) @ recolour
        return [*span, ByDomain(source=[Linear(recolour, shift)], target=[])]

    def _classify(self, embedding: list[Stage], task: Task) -> list[Stage]:
        recoloured = run(embedding, task.source, task.source_domain)
        if not suits_kernel_svm(task):
            return fit_one_against_rest(recoloured, task.y, self.C or 1.0)
        # The target's side of the embedding leaves out A.
        plain = run(embedding, task.source).astype(np.float64)
        scaler = unit_total_variance(plain)
        centring = Standardise(recoloured.mean(0, np.float64, keepdims=True), scaler.scale)
        recoloured = centring.transform(recoloured.astype(np.float64))
        kernel = recoloured @ scaler.transform(plain).T
        coefficients, votes = fit_pairwise(kernel, task.y, self.C or best_penalty(kernel, task.y, _PENALTIES))
        return [centring, Linear(recoloured.T @ coefficients), *votes]

    def _covariance_power(self, X: np.ndarray, power: float) -> np.ndarray:
        """(C + λI) to this power, for the covariance C of the rows."""
        X = (X - X.mean(0)) / np.sqrt(self.ridge * (len(X) - 1))
        # float32 is twice as fast, and enough while λ is not lost in the rounding of the largest variance.
        if np.vdot(X, X) < _MAX_FLOAT32_VARIANCE:
            X = X.astype(np.float32)
        else:
            X = X.astype(np.float64)
        if len(X) >= X.shape[1]:
            values, vectors = linalg.eigh(X.T @ X, driver="evd", check_finite=False)
        else:
            values, row_vectors = linalg.eigh(X @ X.T, driver="evd", check_finite=False)
            vectors = unit_rows(row_vectors.T @ X).T
        change = (vectors * ((values.clip(0) + 1) ** power - 1)) @ vectors.T
        return np.asarray(self.ridge**power * (np.eye(X.shape[1], dtype=X.dtype) + change))
