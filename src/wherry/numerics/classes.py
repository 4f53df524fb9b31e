"""Statistics by class, and scores of class probabilities."""

import numpy as np
import scipy


def class_priors(y: np.ndarray, n_classes: int, weights: np.ndarray | None = None) -> np.ndarray:
    counts = np.bincount(y, weights, n_classes)
    return np.asarray(counts / counts.sum())


def class_means(X: np.ndarray, y: np.ndarray, n_classes: int, weights: np.ndarray | None = None) -> np.ndarray:
    """One row per class; zeros for a class without rows."""
    if weights is None:
        weights = np.ones(len(y))
    weights_in_class = weights / np.bincount(y, weights)[y]
    members = scipy.sparse.csr_array(
        (weights_in_class.astype(X.dtype), (y, np.arange(len(y)))), shape=(n_classes, len(y))
    )
    return np.asarray(members @ X)


def total_variation(first: np.ndarray, second: np.ndarray) -> float:
    """Between two sets of class priors: the share of the rows that would have to change their class."""
    return float(np.abs(first - second).sum() / 2)


def brier_score(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The mean squared distance to the one-hot labels, from 0 to 2. A negative label is a class with no column."""
    true_class = np.where(y >= 0, probabilities[np.arange(len(y)), y.clip(0)], 0)
    return float(np.average(np.einsum("ij,ij->i", probabilities, probabilities) - 2 * true_class + 1, weights=weights))


def softmax(scores: np.ndarray) -> np.ndarray:
    """Of each row. Stages use this one, since SciPy's takes longer to import than a table takes to label."""
    return normalised(np.exp(scores - scores.max(1, keepdims=True)))


def normalised(scores: np.ndarray) -> np.ndarray:
    """Rows of weights as probabilities."""
    return np.asarray(scores / scores.sum(1, keepdims=True))
