"""The baseline that adaptation has to beat."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from wherry.core.progress import step
from wherry.core.settings import Positive
from wherry.core.task import Task
from wherry.numerics.calibration import fit_sharpness, stratified_folds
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
        self.scaling_, self.C_, sharpness = self._choose(task)
        with step("Fitting logistic regression"):
            scaling, X = _scaled(self.scaling_, task.source)
            return scaling, [*logistic_path(X, task.y, task.n_classes, [self.C_]), Softmax(sharpness)]

    def _choose(self, task: Task) -> tuple[Scaling, float, float]:
        """The strongest penalty within a standard error of the best accuracy, as that travels best to a new place."""
        scalings, penalties = [self.scaling] if self.scaling else _SCALINGS, [self.C] if self.C else _PENALTIES
        y = task.y[: max(3000, 20 * task.n_classes)]
        fold = stratified_folds(y, _FOLDS)
        logits = np.zeros((len(penalties), len(scalings), len(y), task.n_classes), np.float32)
        with step("Cross-validating", len(scalings) * _FOLDS) as advance:
            for column, scaling in enumerate(scalings):
                X = _scaled(scaling, task.source[: len(y)])[1]
                for held_out in (fold == k for k in range(_FOLDS)):
                    for row, linear in enumerate(logistic_path(X[~held_out], y[~held_out], task.n_classes, penalties)):
                        logits[row, column, held_out] = linear(X[held_out], y)
                    advance(1)
        if not (tested := fold >= 0).any():
            return scalings[0], penalties[-1], 1.0
        accuracy = (logits.argmax(-1) == y)[..., tested].mean(-1)
        best = accuracy.max()
        row = int(np.argmax(accuracy.max(1) >= best - np.sqrt(best * (1 - best) / tested.sum())))
        column = int(accuracy[row].argmax())
        return scalings[column], penalties[row], fit_sharpness(logits[row, column, tested], y[tested])

    def diagnostics(self) -> dict[str, Any]:
        return {"scaling": self.scaling_, "C": self.C_}


def _scaled(scaling: Scaling, X: np.ndarray) -> tuple[list[Stage], np.ndarray]:
    """One grid of penalties fits every scaling, because each ends with the same spread."""
    stages: list[Stage] = [] if scaling == "none" else [z_scores(X) if scaling == "z-scores" else UnitRows()]
    domain = np.zeros(len(X), int)
    X = run(stages, X, domain)
    spread = unit_spread(X)
    return [*stages, spread], spread(X, domain).astype(np.float32, copy=False)
