"""The baseline that adaptation has to beat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from wherry.base.task import Task
from wherry.core.settings import Positive
from wherry.numerics.calibration import fit_inverse_temperature, stratified_folds
from wherry.runtime.progress import track
from wherry.shallow.base import ShallowAdapter
from wherry.shallow.logistic import logistic_path
from wherry.shallow.scaling import unit_total_variance, z_scores
from wherry.shallow.stages import Softmax, Stage, UnitRows, run

SourceScaling = Literal["z-scores", "unit-rows", "none"]

_SCALINGS: tuple[SourceScaling, ...] = ("z-scores", "unit-rows", "none")
_PENALTIES = (1.0, 10.0, 100.0, 1000.0)
_FOLDS = 3
# Cross-validation runs on a sample of this size, or of this many rows per class.
_SELECTION_ROWS = 3000
_SELECTION_ROWS_PER_CLASS = 20
_MIN_DUAL_COLUMNS = 2048  # From here on, rows are quicker to fit within their own span.


class _Choice(NamedTuple):
    scaling: SourceScaling
    C: float
    accuracy: float
    held_out_logits: np.ndarray


@dataclass(eq=False, repr=False, kw_only=True)
class SourceOnly(ShallowAdapter):
    """Logistic regression on the pooled sources. The target is never looked at.

    Further parameters and fitted attributes are those of `ShallowAdapter`.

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
    scaling_ : str
        The scaling that was chosen.
    C_ : float
        The C that was chosen.
    accuracy_ : float
        Their cross-validated accuracy on the sources.

    References
    ----------
    Cox. The Regression Analysis of Binary Sequences. Journal of the Royal Statistical Society B, 1958.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from wherry import SourceOnly
    >>> X, y = make_blobs(120, n_features=8, random_state=0)
    >>> X_target = X + 1
    >>> model = SourceOnly().fit(X, y)
    >>> model.predict(X_target[:6])
    array([2, 0, 2, 1, 1, 1])
    """

    name = "source-only"
    adapts = False
    saved_attributes = ("scaling_", "C_", "accuracy_")

    scaling: SourceScaling | None = None
    C: Positive | None = None

    def _learn(self, task: Task) -> tuple[list[Stage], list[Stage]]:
        with track("Cross-validating"):
            self.scaling_, self.C_, inverse_temperature, self.accuracy_ = self._choose(task)
        with track("Fitting logistic regression"):
            scaling, X = _scaled(self.scaling_, task.source)
            return scaling, [*logistic_path(X, task.y, task.n_classes, [self.C_]), Softmax(inverse_temperature)]

    def _choose(self, task: Task) -> tuple[SourceScaling, float, float, float]:
        """The strongest penalty within a standard error of the best accuracy, as that transfers best to a new domain.

        It gives the scaling, C, and the inverse temperature and accuracy of their held-out predictions.
        """
        if self.scaling:
            scalings: Sequence[SourceScaling] = [self.scaling]
        else:
            scalings = _SCALINGS
        if self.C:
            penalties: Sequence[float] = [self.C]
        else:
            penalties = _PENALTIES
        y = task.y[: max(_SELECTION_ROWS, _SELECTION_ROWS_PER_CLASS * task.n_classes)]
        fold = stratified_folds(y, _FOLDS)
        is_tested = fold >= 0
        if not is_tested.any():
            return scalings[0], penalties[-1], 1.0, 1 / task.n_classes
        paths = []
        for scaling in scalings:
            _, X = _scaled(scaling, task.source[: len(y)])
            paths.append(_held_out(X, y, fold, task.n_classes, penalties))
        tried: list[_Choice] = []
        for C, logits in zip(penalties, zip(*paths, strict=True), strict=True):
            accuracies = [float(np.mean(part.argmax(1) == y, where=is_tested)) for part in logits]
            winner = int(np.argmax(accuracies))
            tried.append(_Choice(scalings[winner], C, accuracies[winner], logits[winner]))
            best = max(choice.accuracy for choice in tried)
            standard_error = np.sqrt(best * (1 - best) / is_tested.sum())
            # Weaker penalties are slower to fit, and seldom gain once the accuracy has levelled off.
            if len(tried) > 1 and tried[-1].accuracy <= tried[-2].accuracy + standard_error / 2:
                break
        chosen = next(choice for choice in tried if choice.accuracy >= best - standard_error)
        inverse_temperature = fit_inverse_temperature(chosen.held_out_logits[is_tested], y[is_tested])
        return chosen.scaling, chosen.C, inverse_temperature, chosen.accuracy

    def diagnostics(self) -> dict[str, Any]:
        return {"scaling": self.scaling_, "C": self.C_, "source_accuracy": self.accuracy_}


def _scaled(scaling: SourceScaling, X: np.ndarray) -> tuple[list[Stage], np.ndarray]:
    """One grid of penalties fits every scaling, because each ends with the same total variance."""
    stages: list[Stage] = []
    if scaling == "z-scores":
        stages.append(z_scores(X))
    elif scaling == "unit-rows":
        stages.append(UnitRows())
    X = run(stages, X)
    scaler = unit_total_variance(X)
    return [*stages, scaler], scaler.transform(X).astype(np.float32, copy=False)


def _held_out(
    X: np.ndarray, y: np.ndarray, fold: np.ndarray, n_classes: int, penalties: Sequence[float]
) -> Iterator[np.ndarray]:
    """For each penalty in turn, each row's logits from the model that has not seen it."""
    if X.shape[1] >= max(2 * len(X), _MIN_DUAL_COLUMNS):
        # Coordinates within the rows' span: with the same inner products, the model gives the same logits.
        X = X.astype(float)
        X = np.linalg.cholesky(X @ X.T + 1e-8 * np.eye(len(X))).astype(np.float32)
    paths = [logistic_path(X[fold != k], y[fold != k], n_classes, penalties) for k in range(_FOLDS)]
    for models in zip(*paths, strict=True):
        logits = np.zeros((len(y), n_classes), np.float32)
        for k, model in enumerate(models):
            logits[fold == k] = model.transform(X[fold == k])
        yield logits
