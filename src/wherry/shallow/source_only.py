"""The baseline that adaptation has to beat."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from wherry.core.progress import step
from wherry.core.settings import Positive
from wherry.core.task import Task
from wherry.shallow.base import ShallowAdapter
from wherry.shallow.logistic import logistic_path
from wherry.shallow.scaling import unit_spread, z_scores
from wherry.shallow.stages import Softmax, Stage, UnitRows, run

Scaling = Literal["z-scores", "unit-rows", "none"]

_SCALINGS: tuple[Scaling, ...] = ("z-scores", "unit-rows", "none")
_PENALTIES = (1.0, 10.0, 100.0, 1000.0)
_FOLDS = 3


@dataclass(eq=False, repr=False, kw_only=True)
class SourceOnly(ShallowAdapter):
    """Logistic regression on the pooled sources. The target is never looked at.

    Parameters
    ----------
    scaling : "z-scores", "unit-rows", "none" or None
        None chooses by cross-validation on the sources.
    C : float or None
        The inverse of the penalty, for rows centred and brought to a mean squared length of 1.
        None chooses by cross-validation on the sources.
    random_state : int or None
        Chooses the folds.

    Attributes
    ----------
    scaling_, C_
        What was chosen.
    """

    name = "source-only"
    adapts = False

    scaling: Scaling | None = None
    C: Positive | None = None

    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        self.scaling_, self.C_ = self._choose(task)
        with step("Fitting logistic regression"):
            scaling, X = _scaled(self.scaling_, task.source)
            return scaling, [*logistic_path(X, task.y, task.n_classes, [self.C_]), Softmax()]

    def _choose(self, task: Task) -> tuple[Scaling, float]:
        scalings, penalties = [self.scaling] if self.scaling else _SCALINGS, [self.C] if self.C else _PENALTIES
        y = task.y[: max(3000, 20 * task.n_classes)]
        # Dealing each class out in turn balances the folds. A class of one row is always trained on.
        fold = np.argsort(np.argsort(y, kind="stable")) % _FOLDS
        fold[np.bincount(y)[y] == 1] = -1
        errors = np.zeros((len(scalings), len(penalties)))
        with step("Cross-validating", len(scalings) * _FOLDS) as advance:
            for row, scaling in enumerate(scalings if errors.size > 1 else []):
                X = _scaled(scaling, task.source[: len(y)])[1]
                for held_out in (fold == k for k in range(_FOLDS)):
                    path = logistic_path(X[~held_out], y[~held_out], task.n_classes, penalties)
                    truth = np.eye(task.n_classes)[y[held_out]]
                    for column, linear in enumerate(path):
                        errors[row, column] += np.square(run([linear, Softmax()], X[held_out], y) - truth).sum()
                    advance(1)
        best_scaling, best_penalty = divmod(int(errors.argmin()), len(penalties))
        return scalings[best_scaling], penalties[best_penalty]

    def diagnostics(self) -> dict[str, Any]:
        return {"scaling": self.scaling_, "C": self.C_}


def _scaled(scaling: Scaling, X: np.ndarray) -> tuple[list[Stage], np.ndarray]:
    """One grid of penalties fits every scaling, because each ends with the same spread."""
    stages: list[Stage] = [] if scaling == "none" else [z_scores(X) if scaling == "z-scores" else UnitRows()]
    domain = np.zeros(len(X), int)
    X = run(stages, X, domain)
    spread = unit_spread(X)
    return [*stages, spread], spread(X, domain).astype(np.float32, copy=False)
