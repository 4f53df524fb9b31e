"""What the baselines share that learn features and leave the labelling to a plain classifier."""

import warnings
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from wherry.core.settings import Positive
from wherry.core.task import Task
from wherry.numerics.calibration import SHARPNESS_ROWS, fit_sharpness
from wherry.numerics.neighbours import exact_nearest
from wherry.shallow.base import FeatureAdapter
from wherry.shallow.scaling import Scaling, fit_scaling, unit_spread
from wherry.shallow.stages import Linear, NearestLabel, Softmax, Stage, run

_TRIAL_ROWS = 300


def after(stages: list[Stage], task: Task) -> Task:
    return replace(task, X=run(stages, task.X, task.domain))


@dataclass(eq=False, repr=False, kw_only=True)
class Embedder(FeatureAdapter):
    """Learn features, then give each row the class of the nearest source row. Several sources are pooled.

    Parameters
    ----------
    scaling : "none", "shared", "per-domain" or None
        z-scores of the columns, before all else. None is "shared" in `label()` and the command, and else "none".
    """

    label_defaults: ClassVar[dict[str, Any]] = {"scaling": "shared"}

    scaling: Scaling | None = None

    @abstractmethod
    def _embed(self, task: Task) -> list[Stage]: ...

    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        task = task if self.adapts else task.take(np.arange(len(task.y)), 0)
        scaling = fit_scaling(self.scaling, task)
        task = after(scaling, task)
        embedding = self._embed(task)
        return scaling + embedding, self._classify(run(embedding, task.source, task.source_domain), task.y)

    def _classify(self, Z: np.ndarray, y: np.ndarray) -> list[Stage]:
        """Every label gets the same confidence: how often a source row's nearest other row is of its class."""
        spread = unit_spread(Z)  # Far from the origin, inner products would lose the distances in rounding.
        Z = spread(Z, y)
        right = (y[exact_nearest(Z[:_TRIAL_ROWS], Z, 2)] == y[:_TRIAL_ROWS, None]).all(1)
        return [spread, NearestLabel(Z, y, max((right.sum() + 1) / (len(right) + 2), 1.01 / (y.max() + 1)))]


@dataclass(eq=False, repr=False, kw_only=True)
class MarginEmbedder(Embedder):
    """An `Embedder` that labels with a linear SVM.

    Parameters
    ----------
    C : float
        The inverse of the SVM's penalty, for rows centred and brought to a mean squared length of 1.
    """

    C: Positive = 1.0

    def _classify(self, Z: np.ndarray, y: np.ndarray) -> list[Stage]:
        spread = unit_spread(Z)
        Z = spread(Z, y)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            svm = LinearSVC(C=self.C, dual=True, tol=0.1, random_state=0).fit(Z, y)
        signs = np.array([[-1], [1]]) if len(svm.classes_) == 2 else np.ones((1, 1))
        margins = Linear((signs * svm.coef_).T, signs[:, 0] * svm.intercept_)
        return [spread, margins, Softmax(fit_sharpness(margins(Z[:SHARPNESS_ROWS], y), y))]
