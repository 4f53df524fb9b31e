"""The stage that stands in for the cluster candidates. Its kind and fields are part of the model file's format."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wherry.shallow.stages import Stage


@dataclass(eq=False)
class KernelHead(Stage, kind="kernel_head"):
    """Logits that are linear in a row of unit length, and in exp(−γ ‖row − centre‖²) for each centre."""

    centres: np.ndarray
    gamma: float
    kernel_weights: np.ndarray
    linear_weights: np.ndarray
    bias: np.ndarray

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        slopes, intercepts, kernel_weights = self._in_float64
        exponents = X @ slopes
        exponents += intercepts
        similarities = np.exp(exponents, out=exponents)
        return np.asarray(similarities @ kernel_weights + X @ self.linear_weights + self.bias)

    @cached_property
    def _in_float64(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Since ‖row‖ is 1, the kernel's exponent is linear in the row."""
        centres = self.centres.astype(np.float64)
        intercepts = -self.gamma * (1 + np.sum(centres**2, 1))
        return 2 * self.gamma * centres.T, intercepts, self.kernel_weights.astype(np.float64)
