"""Class Gaussians with one covariance, refitted on the target by EM with free priors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from wherry.auto.neighbourhood import NeighbourGraph
from wherry.base.task import Task
from wherry.numerics.classes import class_means
from wherry.shallow.stages import Linear, Softmax, Stage

_PRIOR_ROWS = 0.03  # Added to each class, as a part of an average class's rows.
_RIDGE = 0.02  # Of the covariance's mean variance.


@dataclass(frozen=True)
class Anchoring:
    """How firmly EM is tied to the sources and to its start."""

    rounds: int
    mean_rows: float  # The sources' mean of a class counts as this part of an average class's target rows,
    mean_weight: float  # and then once more with this weight.
    covariance_weight: float  # Of the sources' covariance.
    temperature: float  # Above 1, two classes that share a cluster merge, and the better fitting one takes it.
    start_weight: float  # The power of the starting probabilities, which keeps overlapping classes from merging too.


# For label shift, where the sources must say which class a cluster is.
FIRM = Anchoring(rounds=24, mean_rows=0.2, mean_weight=0.25, covariance_weight=0.5, temperature=1.5, start_weight=1.1)
# For labels that are mostly right already, whose borders only need to move to the gaps between clusters.
LOOSE = Anchoring(rounds=8, mean_rows=0.05, mean_weight=0.0, covariance_weight=0.25, temperature=1.0, start_weight=0.0)


def fit_gaussians(task: Task, start: np.ndarray, graph: NeighbourGraph, anchoring: Anchoring) -> list[Stage]:
    """From the target's probabilities `start`. Gives the stages from the task's rows to probabilities.

    Alignment makes the domains' means equal, so under label shift it splits a common class among absent ones. Here
    the sources' class means are moved by the offset that remains under the estimated priors, and anchor the target's.
    """
    n_rows = len(task.target)
    average_class = n_rows / task.n_classes
    anchor_rows = anchoring.mean_rows * average_class
    centre = task.target.mean(0)
    X = task.target - centre
    total = (X.T @ X).astype(np.float64) / n_rows
    source_means = class_means(task.source, task.y, task.n_classes, task.weights)
    residuals = task.source - source_means[task.y]
    source_within = (residuals.T @ residuals).astype(np.float64) / len(residuals)
    start_logits = anchoring.start_weight * np.log(start + 1e-4).astype(np.float32)

    probabilities = start.astype(np.float32)
    for _ in range(anchoring.rounds):
        counts = probabilities.sum(0, dtype=np.float64)[:, None] + 1e-6
        sums = probabilities.T @ X
        anchors = source_means - counts.T @ source_means / n_rows
        means = (sums + anchor_rows * anchors) / (counts + anchor_rows)
        means += anchoring.mean_weight * (anchors - means)
        within = total - (sums / counts).T @ (sums / n_rows)
        within += anchoring.covariance_weight * (source_within - within)
        weights = np.linalg.solve(_with_ridge(within, total), means.T) / anchoring.temperature
        log_priors = np.log(counts[:, 0] + _PRIOR_ROWS * average_class)
        logits = Linear(weights, log_priors - np.sum(means.T * weights, 0) / 2)
        probabilities = softmax(logits(X, task.domain) + start_logits, axis=1)
        probabilities = (probabilities + graph.mean_of_neighbours(probabilities)) / 2
    return [Linear(logits.weights, logits.bias - centre @ logits.weights), Softmax()]


def _with_ridge(within: np.ndarray, total: np.ndarray) -> np.ndarray:
    """The total variance keeps it above 0 for classes without spread."""
    ridge = (_RIDGE * np.trace(within) + 1e-4 * np.trace(total)) / len(within)
    if ridge <= 0:
        ridge = 1
    return np.asarray(within + ridge * np.eye(len(within)))
