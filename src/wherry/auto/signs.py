"""What the sources show of whether their classes are clusters, as in embeddings, or overlap, as in most tables."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import entropy

from wherry.auto.candidates import Fit, telling_columns
from wherry.auto.encodings import Encodings
from wherry.core.task import Task
from wherry.numerics.calibration import fit_sharpness
from wherry.numerics.classes import brier_score
from wherry.shallow.logistic import logistic_path
from wherry.shallow.scaling import unit_spread
from wherry.shallow.stages import Softmax
from wherry.tabular.trees import fit_trees

_PROBE_ROWS, _PROBE_CLASSES, _PROBE_COLUMNS = 2000, 8, 40
_MIN_PROBE_ROWS = 30
_PROBE_TREES = {
    "num_iterations": 20,
    "learning_rate": 0.3,
    "num_leaves": 8,
    "min_data_in_leaf": 5,
    "min_data_per_group": 10,
    "lambda_l2": 1,
    "feature_fraction": 0.6,
    "max_bin": 31,
    "num_threads": 1,
}
_BRIER_FLOOR = 0.02  # So that two nearly perfect scores have a ratio near 1.


@dataclass(frozen=True)
class ClusterSigns:
    linear_skill: float  # 1 − the linear candidate's Brier score over that of the class priors.
    tree_gain: float  # The log of a linear model's Brier score on the numbers, over that of trees on all columns.
    evenness: float  # The entropy of the class priors, from 0 to 1.


def read_signs(priors: np.ndarray, y: np.ndarray, linear: Fit, gain: float) -> ClusterSigns:
    """`y` holds the labels of the linear candidate's held-out rows."""
    skill = 0.0
    if len(y):
        skill = 1 - brier_score(linear.held_out, y) / max(1 - float(priors @ priors), 1e-9)
    return ClusterSigns(skill, gain, float(entropy(priors, base=len(priors))))


def tree_gain(encodings: Encodings) -> float:
    """From a small trial, since boosting on all rows, columns and classes is dear where it will get no vote."""
    table = _probe_sample(encodings.scaled("shared").task)
    if len(table.y) < _MIN_PROBE_ROWS or table.n_classes < 2 or not table.n_numbers:
        return 0.0
    n_train = len(table.y) * 3 // 5
    train = table.take(np.arange(n_train), 0)
    y = table.y[n_train:]
    trees = fit_trees(train, telling_columns(train, _PROBE_COLUMNS), _PROBE_TREES)
    tree_logits = np.log(trees(table.X[n_train:], y) + 1e-6)

    numbers = np.nan_to_num(table.X[:, : table.n_numbers])
    numbers = unit_spread(numbers)(numbers, table.domain).astype(np.float32, copy=False)
    (linear,) = logistic_path(numbers[:n_train], train.y, table.n_classes, [30.0])
    linear_logits = linear(numbers[n_train:], y)
    return float(np.log(_calibrated_brier(linear_logits, y) / _calibrated_brier(tree_logits, y)))


def _probe_sample(task: Task) -> Task:
    """The first source rows of the commonest classes."""
    commonest = np.argsort(-np.bincount(task.y), kind="stable")[:_PROBE_CLASSES]
    sample = task.take(np.flatnonzero(np.isin(task.y, commonest))[:_PROBE_ROWS], 0)
    classes, y = np.unique(sample.y, return_inverse=True)
    return replace(sample, y=y, n_classes=len(classes))


def _calibrated_brier(logits: np.ndarray, y: np.ndarray) -> float:
    return brier_score(Softmax(fit_sharpness(logits, y))(logits, y), y) + _BRIER_FLOOR
