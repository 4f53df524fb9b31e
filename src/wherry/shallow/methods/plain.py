"""The baselines that do not align the domains."""

from dataclasses import dataclass

import numpy as np

from wherry.core.settings import Count
from wherry.core.task import Task
from wherry.numerics.subspaces import principal_directions
from wherry.shallow.embedders import Embedder, MarginEmbedder
from wherry.shallow.stages import Linear, Stage


@dataclass(eq=False, repr=False, kw_only=True)
class NearestNeighbour(Embedder):
    """Give each row the class of the nearest source row. The target is never looked at."""

    name = "1-nn"
    adapts = False

    def _embed(self, task: Task) -> list[Stage]:
        return []


@dataclass(eq=False, repr=False, kw_only=True)
class SVM(MarginEmbedder):
    """A linear SVM for each class against the rest, with the squared hinge. The target is never looked at."""

    name = "svm"
    adapts = False

    def _embed(self, task: Task) -> list[Stage]:
        return []


@dataclass(eq=False, repr=False, kw_only=True)
class PCA(Embedder):
    """Maximise the variance of sources and target together in `n_components` orthonormal directions; then 1-NN."""

    name = "pca"

    n_components: Count = 30

    def _embed(self, task: Task) -> list[Stage]:
        directions = principal_directions(task.X, self.n_components)
        return [Linear(directions if directions.size else np.eye(task.X.shape[1], 1))]
