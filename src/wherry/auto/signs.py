"""What the sources show of whether their classes are clusters, as in embeddings, or overlap, as in most tables."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import entropy

from wherry.auto.candidates import telling_columns
from wherry.base.task import Task
from wherry.numerics.calibration import fit_inverse_temperature, stratified_folds
from wherry.numerics.classes import brier_score, class_priors
from wherry.shallow.logistic import logistic_path
from wherry.shallow.scaling import unit_total_variance
from wherry.shallow.stages import Softmax
from wherry.tabular.trees import fit_trees

_TRIAL_ROWS = 2000
_TRIAL_CLASSES = 8
_TRIAL_COLUMNS = 40
_ENOUGH_TESTED_ROWS = 300
_TRIAL_FOLDS = 3
_TRIAL_PENALTY = 30.0
_TRIAL_TREES = {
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
    """The linear model here sees only the numbers, as the cluster candidates do. The trees see all columns."""

    linear_skill: float  # 1 − the linear model's Brier score over that of the class priors.
    tree_gain: float  # The log of the linear model's Brier score over that of the trees.
    evenness: float  # The entropy of the class priors, from 0 to 1.


def read_signs(scaled: Task) -> ClusterSigns:
    """From a small trial on z-scores, since boosting on everything is dear where it will get no vote."""
    evenness = float(entropy(class_priors(scaled.y, scaled.n_classes, scaled.weights), base=scaled.n_classes))
    task = _trial_sample(scaled)
    fold = stratified_folds(task.y, _TRIAL_FOLDS)
    if task.n_classes < 2 or not task.n_numbers or np.sum(fold >= 0) < 2 * _TRIAL_FOLDS:
        return ClusterSigns(0.0, 0.0, evenness)
    numbers = np.nan_to_num(task.X[:, : task.n_numbers])
    numbers = unit_total_variance(numbers).transform(numbers).astype(np.float32, copy=False)
    columns = telling_columns(task, _TRIAL_COLUMNS)
    linear_logits = []
    tree_logits = []
    labels = []
    for k in range(_TRIAL_FOLDS):
        is_tested = fold == k
        train = task.take(np.flatnonzero(~is_tested), 0)
        (linear,) = logistic_path(numbers[~is_tested], train.y, task.n_classes, [_TRIAL_PENALTY], rough=True)
        trees = fit_trees(train, columns, _TRIAL_TREES)
        linear_logits.append(linear(numbers[is_tested], task.domain))
        tree_logits.append(np.log(trees(task.X[is_tested], task.domain) + 1e-6))
        labels.append(task.y[is_tested])
        if sum(map(len, labels)) >= _ENOUGH_TESTED_ROWS:
            break

    y = np.concatenate(labels)
    linear_brier = _calibrated_brier(np.vstack(linear_logits), y)
    tree_brier = _calibrated_brier(np.vstack(tree_logits), y)
    priors = class_priors(y, task.n_classes)
    skill = 1 - linear_brier / max(1 - float(priors @ priors), 1e-9)
    tree_gain = float(np.log((linear_brier + _BRIER_FLOOR) / (tree_brier + _BRIER_FLOOR)))
    return ClusterSigns(skill, tree_gain, evenness)


def _trial_sample(task: Task) -> Task:
    """The first source rows of the commonest classes."""
    commonest = np.argsort(-np.bincount(task.y), kind="stable")[:_TRIAL_CLASSES]
    sample = task.take(np.flatnonzero(np.isin(task.y, commonest))[:_TRIAL_ROWS], 0)
    classes, y = np.unique(sample.y, return_inverse=True)
    return replace(sample, y=y, n_classes=len(classes))


def _calibrated_brier(logits: np.ndarray, y: np.ndarray) -> float:
    softmax = Softmax(fit_inverse_temperature(logits, y))
    return brier_score(softmax.transform(logits), y)
