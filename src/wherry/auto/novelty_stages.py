"""The stages that score novelty. Their kinds and fields are part of the model file's format."""

from dataclasses import dataclass

import numpy as np

from wherry.numerics.classes import softmax
from wherry.numerics.kernels import squared_distances, unit_rows
from wherry.shallow.stages import Stage, run

MOST_FLATTENED = 0.98  # Short of 1, so that the classes keep their order.


@dataclass(eq=False)
class CellScores(Stage, kind="cell_scores"):
    """Two columns: the novelty score, and how surely the row lies in a part of the target that is apart."""

    centres: np.ndarray
    values: np.ndarray  # One row per cell.
    bandwidth: float
    reach: float  # A row farther than this from every centre is novel, whatever its nearest cell is.

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        distances = squared_distances(unit_rows(X), unit_rows(self.centres))
        scores = softmax(-distances / self.bandwidth) @ self.values
        nearest = np.sqrt(squared_distances(X, self.centres).min(1))
        outside = np.clip(2 * (nearest / self.reach - 1), 0, 1)
        scores[:, 0] += outside * (1 - scores[:, 0])
        return np.asarray(scores)


@dataclass(eq=False)
class AllowForNewClass(Stage, kind="allow_for_new_class"):
    """The classifier's probabilities, flattened for the rows that lie apart. Their order stays."""

    classifier: list[Stage]
    novelty: list[Stage]

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        probabilities = run(self.classifier, X, domain)
        apart = MOST_FLATTENED * run(self.novelty, X, domain)[:, 1:]
        return np.asarray((1 - apart) * probabilities + apart / probabilities.shape[1])
