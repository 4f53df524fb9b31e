"""What labelling new rows needs of a fitted method."""

from typing import Any, Protocol

import numpy as np


class Predictor(Protocol):
    """Each estimator is one. So is a bare chain of stages, which runs without scikit-learn. Rows are the target's."""

    @property
    def classes_(self) -> np.ndarray: ...

    def predict_proba(self, X: Any) -> np.ndarray: ...

    def decide(self, probabilities: np.ndarray) -> np.ndarray: ...

    def novelty(self, X: Any) -> np.ndarray: ...

    def vectors(self, X: Any) -> np.ndarray: ...
