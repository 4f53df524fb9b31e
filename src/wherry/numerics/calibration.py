"""From scores to probabilities, and the folds that give held-out scores."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

TEMPERATURE_ROWS = 2000
_LOG_FACTOR_BOUNDS = (-4, 5)  # For scores with a standard deviation of 1.
_CONFIDENCE_BINS = 10


def stratified_folds(y: np.ndarray, count: int) -> np.ndarray:
    """Each row's fold, dealt out class by class. A class of one row gets −1, so that it is always trained on.

    scikit-learn's StratifiedKFold would hold that row out, and fails if every class has under `count` rows.
    """
    rank_by_class = np.argsort(np.argsort(y, kind="stable"))
    is_alone = np.bincount(y)[y] == 1
    return np.where(is_alone, -1, rank_by_class % count)


def fit_inverse_temperature(scores: np.ndarray, y: np.ndarray) -> float:
    """Temperature scaling: the factor s for which softmax(s · scores) best predicts `y`, from the first rows.

    As in Platt's scaling, the labels are smoothed by 1 / (n + 2), so that perfect scores give a finite factor.
    """
    if not len(scores):
        return 1.0
    scores = scores[:TEMPERATURE_ROWS].astype(np.float64)
    y = y[:TEMPERATURE_ROWS]
    scale = scores.std(1).mean() or 1
    smoothing = 1 / (len(y) + 2)

    def loss(log_factor: float) -> float:
        log_probabilities = log_softmax(np.exp(log_factor) / scale * scores, axis=1)
        return float(
            -(1 - smoothing) * log_probabilities[np.arange(len(y)), y].mean() - smoothing * log_probabilities.mean()
        )

    log_factor = minimize_scalar(loss, bounds=_LOG_FACTOR_BOUNDS, options={"xatol": 0.02}).x
    return float(np.exp(log_factor) / scale)


def calibration_error(confidence: np.ndarray, is_correct: np.ndarray) -> float:
    """The expected calibration error: the mean distance of confidence from accuracy, over bins of equal width."""
    bins = (confidence * _CONFIDENCE_BINS).astype(int).clip(max=_CONFIDENCE_BINS - 1)
    overconfidence = np.bincount(bins, confidence - is_correct)
    return float(np.abs(overconfidence).sum() / len(is_correct))


def significantly_better(is_correct: np.ndarray, was_correct: np.ndarray) -> bool:
    """McNemar's test: whether more rows were gained than lost, by two standard errors."""
    gained = np.sum(is_correct & ~was_correct)
    lost = np.sum(was_correct & ~is_correct)
    return bool(gained - lost > 2 * np.sqrt(gained + lost))
