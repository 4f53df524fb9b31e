"""A linear classifier in closed form, and its score.

scikit-learn's give the same results several times slower, and a run makes many of these small fits.
"""

import numpy as np
from scipy import linalg

from wherry.numerics.calibration import stratified_folds

_FOLDS = 4


def ridge_labels(X: np.ndarray, y: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Least squares on one-hot labels, with every class counting the same however many rows it has."""
    classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    weights = 1 / (counts[codes] * len(classes))
    mean = weights @ X
    centred = X - mean
    scatter = (centred.T * weights) @ centred
    # Fewer rows per column call for a stronger penalty.
    scatter.flat[:: len(scatter) + 1] += np.trace(scatter) * (1 / len(X) + 1e-3 / len(scatter)) or 1
    class_means = ((codes == np.arange(len(classes))[:, None]) * weights) @ centred
    return np.asarray(classes[((queries - mean) @ linalg.solve(scatter, class_means.T, assume_a="pos")).argmax(1)])


def cross_validated_score(X: np.ndarray, y: np.ndarray) -> float:
    """The `adjusted_balanced_accuracy` of the ridge classifier on held-out rows; NaN where that cannot be measured."""
    fold = stratified_folds(y, _FOLDS)
    predicted = np.empty_like(y)
    for held_out in (fold == k for k in np.unique(fold[fold >= 0])):
        predicted[held_out] = ridge_labels(X[~held_out], y[~held_out], X[held_out])
    return adjusted_balanced_accuracy(predicted[fold >= 0], y[fold >= 0])


def adjusted_balanced_accuracy(predicted: np.ndarray, y: np.ndarray) -> float:
    """Accuracy with equal weight for each class of `y`, scaled so that chance is 0 and all right is 1."""
    counts = np.bincount(y)
    n_classes = np.count_nonzero(counts)
    if n_classes < 2:
        return np.nan
    return float((np.sum((predicted == y) / counts[y]) - 1) / (n_classes - 1))
