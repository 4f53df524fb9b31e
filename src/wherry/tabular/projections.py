"""A column of texts or images as a few numbers, so that it neither drowns a table's other columns nor is drowned.

A column has one or more views, such as n-grams and a sentence encoder's vectors. Each view gives *scores*, the logits
of a logistic regression. As in target encoding, the rows that it learnt from get theirs out of fold. The last view also
gives *components*, its main directions, in which new classes and drift show.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from wherry.numerics.calibration import stratified_folds
from wherry.numerics.classes import class_means, class_priors, softmax
from wherry.shallow.logistic import logistic_path
from wherry.shallow.stages import Linear
from wherry.storage.model_file import MIN_GROUP

_FOLDS = 3
_SPARSE_PENALTY = 10.0  # Inverse, for rows of mean squared length 1.
_DENSE_PENALTY = 5.0
_SELF_TRAINING_ROUNDS = 3
_COMPONENT_COLUMNS = 2000  # Of a sparse view, whose commonest columns come first.
_MIN_TARGET_ROWS = 16


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that a column's projections are learnt from: the sources' and then the target's."""

    views: list[Any]
    y: np.ndarray  # Class codes from 0, for the sources' rows alone.
    domain: np.ndarray  # Of those rows.

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1


class Scoring:
    """Scores from each view of a sample."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._sources = [view[: len(sample.y)] for view in sample.views]
        self._plain = [fit_scores(source, sample.y, sample.n_classes) for source in self._sources]
        self.held_out = list(map(self._held_out, self._sources, self._plain, strict=True))

    def _held_out(self, source: Any, plain: Linear) -> np.ndarray:
        y = self._sample.y
        fold = stratified_folds(y, _FOLDS)
        scores = plain.transform(source)  # A class's only row cannot be held out.
        for k in np.unique(fold[fold >= 0]):
            model = fit_scores(source[fold != k], y[fold != k], self._sample.n_classes)
            scores[fold == k] = model.transform(source[fold == k])
        return scores

    def evidence(self) -> float:
        """By how many standard errors the held-out scores favour the right class, within each source."""
        sample = self._sample
        scores = np.sum(self.held_out, 0)
        one_hot = np.eye(sample.n_classes)[sample.y][:, -scores.shape[1] :]
        n_sources = sample.domain.max() + 1
        scores = scores - class_means(scores, sample.domain, n_sources)[sample.domain]
        one_hot -= class_means(one_hot, sample.domain, n_sources)[sample.domain]
        agreement = np.sum(scores * one_hot, 1)
        return float(agreement.sum() / (np.linalg.norm(agreement) or 1))

    def projections(self) -> list[Linear]:
        """After self-training on the target, in which the n-grams learn its own words from the words beside them.

        Each view teaches only itself, so that one that travels badly cannot spoil another.
        """
        return list(map(self._self_trained, self._sample.views, self._plain, strict=True))

    def _self_trained(self, view: Any, plain: Linear) -> Linear:
        sample = self._sample
        n_source = len(sample.y)
        target = view[n_source:]
        if target.shape[0] < _MIN_TARGET_ROWS:
            return plain
        share = min(1, n_source / target.shape[0])  # The target must not outweigh the sources.
        model = plain
        for _ in range(_SELF_TRAINING_ROUNDS):
            probabilities = _probabilities(model.transform(target))
            second, first = np.sort(probabilities, 1)[:, -2:].T
            y = np.r_[sample.y, probabilities.argmax(1)]
            model = fit_scores(view, y, sample.n_classes, np.r_[np.ones(n_source), share * (first - second)])
        # A model is too sure of the labels that it was taught, so its scores get their earlier spread back.
        factor = min(1, _spread(plain.transform(target)) / _spread(model.transform(target)))
        return Linear(factor * model.weights, factor * model.bias)


def fit_scores(X: Any, y: np.ndarray, n_classes: int, row_weights: np.ndarray | None = None) -> Linear:
    """Logits that sum to 0 for each row. Two classes have only the second's."""
    if sparse.issparse(X):
        centre = np.zeros(X.shape[1], np.float32)
        scales = _naive_bayes_scales(X, y, n_classes, row_weights)
        rows = X @ sparse.diags_array(scales)
        length = np.linalg.norm(rows.data) / np.sqrt(len(y)) or 1
        penalty = _SPARSE_PENALTY
    else:
        centre = X.mean(0)
        scales = np.ones(X.shape[1], np.float32)
        rows = X - centre
        length = _spread(X)
        penalty = _DENSE_PENALTY
    (logits,) = logistic_path(rows / np.float32(length), y, n_classes, [penalty], row_weights)
    centring = np.eye(n_classes) - 1 / n_classes
    if n_classes == 2:
        centring = centring[:, 1:]
    weights = scales[:, None] / length * logits.weights @ centring
    return Linear(weights.astype(np.float32), np.asarray(logits.bias) @ centring - centre @ weights)


def fit_components(X: Any, count: int) -> Linear:
    """The main directions of the first columns. They are too few to span the rows, and so to give them away."""
    X = X[:, :_COMPONENT_COLUMNS]
    count = min(count, X.shape[0] // MIN_GROUP, X.shape[1])
    if not count:
        return Linear(np.empty((X.shape[1], 0), np.float32), np.empty(0))
    mean = X.mean(0)
    if sparse.issparse(X):
        centred = X
    else:
        centred = X - mean
    directions = randomized_svd(centred, count, n_iter=2, random_state=0)[2].T
    return Linear(directions.astype(np.float32), -mean @ directions)


def _naive_bayes_scales(X: Any, y: np.ndarray, n_classes: int, row_weights: np.ndarray | None) -> np.ndarray:
    """Larger for a column whose frequency differs between the classes, as in NBSVM (Wang and Manning, 2012)."""
    if row_weights is None:
        row_weights = np.ones(len(y))
    members = sparse.csr_array((row_weights, (y, np.arange(len(y)))), (n_classes, len(y)))
    counts = (members @ X.sign()).toarray()
    priors = class_priors(y, n_classes, row_weights)
    # Smoothed in proportion to the classes' sizes, or every n-gram that a small class lacks would seem to favour it.
    counts += n_classes * priors[:, None] + 1e-9
    logs = np.log(counts / counts.sum(1, keepdims=True))
    variances = priors @ (logs - priors @ logs) ** 2
    return np.asarray(variances**0.25, np.float32)


def _probabilities(scores: np.ndarray) -> np.ndarray:
    if scores.shape[1] == 1:
        scores = np.hstack([-scores, scores])
    return softmax(scores)


def _spread(X: np.ndarray) -> float:
    """The root mean square distance of the rows from their mean; 1 if they are all the same."""
    return float(np.sqrt(X.var(0).sum())) or 1.0
