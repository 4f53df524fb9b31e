"""Adaptation under label shift: class Gaussians with one covariance, refitted on the target with free priors."""

import numpy as np
from scipy.special import softmax

from wherry.auto.neighbourhood import NeighbourGraph
from wherry.core.task import Task
from wherry.numerics.classes import class_means
from wherry.shallow.stages import Linear, Softmax, Stage

# These were chosen together, on the ten suites as they are and skewed.
_ROUNDS = 24
_ANCHOR_ROWS = 0.2  # The sources' mean of a class counts as this part of an average class's target rows,
_ANCHOR_WEIGHT = 0.25  # and then once more with this weight.
_TEMPERATURE = 1.5  # Above 1, two classes that share a cluster merge, and the better fitting one takes it.
_START_WEIGHT = 1.1  # The power of the starting probabilities, which keeps overlapping classes from merging too.
_PRIOR_ROWS = 0.03  # Added to each class, as a part of an average class's rows.
_RIDGE = 0.02  # Of the covariance's mean variance.


def fit_gaussians(task: Task, start: np.ndarray, graph: NeighbourGraph) -> list[Stage]:
    """EM from the target's probabilities `start`. Gives the stages from the task's rows to probabilities.

    Alignment makes the domains' means equal, so under label shift it splits a common class among absent ones. Here
    the sources' class means are moved by the offset that remains under the estimated priors, and anchor the target's.
    """
    n_rows = len(task.target)
    average_class = n_rows / task.n_classes
    centre = task.target.mean(0)
    X = task.target - centre
    total = (X.T @ X).astype(np.float64) / n_rows
    source_means = class_means(task.source, task.y, task.n_classes, task.weights)
    residuals = task.source - source_means[task.y]
    source_within = (residuals.T @ residuals).astype(np.float64) / len(residuals)
    log_start = np.log(start + 1e-4).astype(np.float32)

    probabilities = start.astype(np.float32)
    for _ in range(_ROUNDS):
        counts = probabilities.sum(0, dtype=np.float64)[:, None] + 1e-6
        priors = counts / n_rows
        sums = probabilities.T @ X
        anchors = source_means - priors.T @ source_means
        means = (sums + _ANCHOR_ROWS * average_class * anchors) / (counts + _ANCHOR_ROWS * average_class)
        means = (1 - _ANCHOR_WEIGHT) * means + _ANCHOR_WEIGHT * anchors
        target_within = total - (sums / counts).T @ (sums / n_rows)
        log_priors = np.log(counts[:, 0] + _PRIOR_ROWS * average_class)
        discriminant = _discriminant(means, (source_within + target_within) / 2, log_priors, np.trace(total))
        probabilities = softmax(discriminant(X, task.domain) + _START_WEIGHT * log_start, axis=1)
        probabilities = (probabilities + graph.mean_of_neighbours(probabilities)) / 2
    return [Linear(discriminant.weights, discriminant.bias - centre @ discriminant.weights), Softmax()]


def _discriminant(means: np.ndarray, covariance: np.ndarray, log_priors: np.ndarray, variance: float) -> Linear:
    """The tempered log-likelihoods plus the log-priors. The total `variance` keeps the ridge above 0."""
    ridge = (_RIDGE * np.trace(covariance) + 1e-4 * variance) / len(covariance)
    weights = np.linalg.solve(covariance + (ridge or 1) * np.eye(len(covariance)), means.T) / _TEMPERATURE
    return Linear(weights, log_priors - np.sum(means.T * weights, 0) / 2)
