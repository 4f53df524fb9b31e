"""Correlation Alignment (Sun, Feng and Saenko, AAAI 2016)."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from wherry.core.settings import Positive
from wherry.core.task import Task
from wherry.numerics.kernels import unit_rows
from wherry.shallow.embedders import MarginEmbedder, after
from wherry.shallow.geometry import fit_row_space
from wherry.shallow.stages import ByDomain, Linear, Stage


@dataclass(eq=False, repr=False, kw_only=True)
class CORAL(MarginEmbedder):
    """Give the sources the target's covariance, as x (C_s + λI)^-½ (C_t + λI)^½; then a linear SVM.

    λ is `ridge`. The paper takes each domain to be centred, so the sources are moved to the target's mean here.
    It takes the settings of `MarginEmbedder`.
    """

    name = "coral"

    ridge: Positive = 1.0

    def _embed(self, task: Task) -> list[Stage]:
        if len(task.target) < 2:
            return []
        span = fit_row_space(task)
        task = after(span, task)
        recolour = self._covariance_power(task.source, -0.5) @ self._covariance_power(task.target, 0.5)
        return [*span, ByDomain([Linear(recolour, task.target.mean(0) - task.source.mean(0) @ recolour)], [])]

    def _covariance_power(self, X: np.ndarray, power: float) -> np.ndarray:
        X = (X - X.mean(0)) / np.sqrt(self.ridge * (len(X) - 1))
        # float32 is twice as fast, and enough while λ is not lost in the rounding of the largest variance.
        X = X.astype(np.float32 if np.vdot(X, X) < 1e4 else np.float64)
        values, vectors = linalg.eigh(X.T @ X if len(X) >= X.shape[1] else X @ X.T, driver="evd", check_finite=False)
        vectors = vectors if len(X) >= X.shape[1] else unit_rows(vectors.T @ X).T
        change = (vectors * ((values.clip(0) + 1) ** power - 1)) @ vectors.T
        return np.asarray(self.ridge**power * (np.eye(X.shape[1], dtype=X.dtype) + change))
