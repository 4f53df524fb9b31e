"""From scores to probabilities, and the folds that give honest scores."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

SHARPNESS_ROWS = 2000


def stratified_folds(y: np.ndarray, count: int) -> np.ndarray:
    """Each row's fold, dealt out class by class. A class of one row is in no fold, so that it is always trained on."""
    return np.where(np.bincount(y)[y] > 1, np.argsort(np.argsort(y, kind="stable")) % count, -1)


def fit_sharpness(scores: np.ndarray, y: np.ndarray) -> float:
    """The factor s for which softmax(s · scores) best predicts `y`, from the first rows.

    As in Platt's scaling, each label is doubted by 1 / (n + 2), so that perfect scores give a finite factor.
    """
    if not len(scores):
        return 1.0
    scores, y = scores[:SHARPNESS_ROWS].astype(np.float64), y[:SHARPNESS_ROWS]
    spread, doubt = scores.std(1).mean() or 1, 1 / (len(y) + 2)

    def loss(log_factor: float) -> float:
        logs = log_softmax(np.exp(log_factor) / spread * scores, axis=1)
        return float(-(1 - doubt) * logs[np.arange(len(y)), y].mean() - doubt * logs.mean())

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 5), options={"xatol": 0.02}).x) / spread)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten equal ranges of confidence."""
    return float(np.abs(np.bincount((confidence * 10).astype(int).clip(max=9), confidence - right)).sum() / len(right))


def clearly_better(right: np.ndarray, right_before: np.ndarray) -> bool:
    """Whether more rows were gained than lost, by two standard errors."""
    gained, lost = np.sum(right & ~right_before), np.sum(right_before & ~right)
    return bool(gained - lost > 2 * np.sqrt(gained + lost))
