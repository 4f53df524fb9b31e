"""`auto` with a few target labels, and three baselines that get the same labels. Only the other rows are scored."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from wherry.auto.estimator import AutoAdapt
from wherry.base.estimator import Adapter
from wherry.bench.columns import ALONE, ASKED, POOLED_LOGISTIC, POOLED_TREES, RANDOM, Column
from wherry.bench.journal import Record
from wherry.bench.trials import Trial, measured
from wherry.data.classes import encode, find_classes
from wherry.data.domain import Domain
from wherry.few_labels.learner import Learner
from wherry.numerics.classes import normalised
from wherry.registry import build_method
from wherry.shallow.logistic import logistic_path
from wherry.shallow.stages import Softmax, run
from wherry.tabular.boosted_trees import BoostedTrees
from wherry.workflow.labelling import label

# Each baseline's best of a few values, for 50 labels on the table and measurement suites.
_ALONE_C = 1.0
_POOLED_C = 0.2
_LOGISTIC_LABEL_WEIGHT = 40.0
_TREES_LABEL_WEIGHT = 5.0

Predictor = Callable[[Any], np.ndarray]


class LabelledTrial:
    """One label-free fit, which all numbers of labels and all baselines start from."""

    def __init__(self, trial: Trial, estimator: Adapter, seed: int) -> None:
        self._trial = trial
        self._seed = seed
        start = time.perf_counter()
        method = build_method(estimator, {"random_state": seed}, {})
        result = label(trial.sources, replace(trial.target, y=None), method=method)
        self._seconds = time.perf_counter() - start
        self._inputs = result.model.inputs
        assert isinstance(result.model.estimator, AutoAdapt)
        self._auto = result.model.estimator
        target_classes = find_classes([trial.target], [])
        self._classes = np.r_[result.classes, target_classes[encode(target_classes, result.classes) < 0]]
        self._X, self._y = self._coded(trial.target)
        self._novelty = result.novelty[result.codes >= 0]
        self._learner = Learner(self._auto, self._X)

    def run(self, column: Column) -> Record:
        start = time.perf_counter()
        count = min(column.n_labels, len(self._y) // 2)  # A small target keeps half its rows for the score.
        if column.use_of_labels == ASKED:
            rows = self._learner.ask(count, self._novelty, self._y >= 0)
        else:
            rows = np.random.default_rng([self._seed, len(self._y)]).permutation(np.flatnonzero(self._y >= 0))[:count]
        if column.use_of_labels in (ASKED, RANDOM):
            record = self._auto_record(rows)
        else:
            baselines = {ALONE: self._alone, POOLED_LOGISTIC: self._pooled_logistic, POOLED_TREES: self._pooled_trees}
            X, y = self._scored(rows)
            probabilities = baselines[column.use_of_labels](rows)(X)
            record = measured(probabilities, probabilities.argmax(1), y)
        if count:
            seconds = time.perf_counter() - start
        else:
            seconds = self._seconds
        return record | {"labels": len(rows), "seconds": round(seconds, 2)}

    def _auto_record(self, rows: np.ndarray) -> Record:
        learnt = self._auto
        if len(rows):
            # The model knows no class of the target that the labels do not show.
            shown = np.union1d(np.arange(len(self._auto.classes_)), self._y[rows])
            learnt = self._learner.learn(rows, np.searchsorted(shown, self._y[rows]), self._classes[shown]).estimator
        X, y = self._scored(rows)
        probabilities = learnt.predict_proba(X)
        codes = encode(learnt.classes_, self._classes)
        labels = codes[learnt.decide(probabilities)]
        record = measured(probabilities @ np.eye(len(self._classes))[codes], labels, y) | {
            "estimated_accuracy": learnt.estimated_accuracy_,
            "estimated_accuracy_interval": learnt.estimated_accuracy_interval_,
            "gain": float(np.mean(labels == y)) - self._accuracy(self._auto, X, y),
        }
        is_new_class = y >= len(self._auto.classes_)
        if is_new_class.any():
            record["new_class_recall"] = float(np.mean(labels[is_new_class] == y[is_new_class]))
        if self._trial.later is not None and len(rows):
            later = self._coded(self._trial.later)
            record["new_rows_gain"] = self._accuracy(learnt, *later) - self._accuracy(self._auto, *later)
        return record

    def _accuracy(self, estimator: AutoAdapt, X: Any, y: np.ndarray) -> float:
        return float(np.mean(encode(estimator.predict(X), self._classes) == y))

    def _scored(self, labelled: np.ndarray) -> tuple[Any, np.ndarray]:
        if self._trial.test is not None:
            return self._coded(self._trial.test)
        others = np.setdiff1d(np.flatnonzero(self._y >= 0), labelled)
        return self._X[others], self._y[others]

    def _coded(self, domain: Domain) -> tuple[np.ndarray, np.ndarray]:
        rows = self._inputs.rows(domain)
        return rows.X, encode(rows.labels, self._classes)

    def _alone(self, rows: np.ndarray) -> Predictor:
        return self._logistic(self._auto.dense(self._X[rows]), self._y[rows], _ALONE_C, None)

    def _pooled_logistic(self, rows: np.ndarray) -> Predictor:
        X, y, weights = self._pooled(rows, _LOGISTIC_LABEL_WEIGHT)
        return self._logistic(X, y, _POOLED_C, weights)

    def _pooled_trees(self, rows: np.ndarray) -> Predictor:
        X, y, weights = self._pooled(rows, _TREES_LABEL_WEIGHT)
        trees = BoostedTrees(random_state=self._seed).fit(X, y, sample_weight=weights, columns=self._auto.columns_)
        placement = np.eye(len(self._classes))[trees.classes_]
        return lambda X: normalised(trees.predict_proba(self._auto.dense(X)) @ placement)

    def _logistic(self, X: np.ndarray, y: np.ndarray, C: float, weights: np.ndarray | None) -> Predictor:
        """On the robust z-scores and one-hot categories that `auto`'s target_classes linear candidate gets."""
        encoder = [*self._auto.preprocessing_, *self._auto.encoder_]
        (logits,) = logistic_path(run(encoder, X), y, len(self._classes), [C], weights)
        return lambda X: run([*encoder, logits, Softmax()], self._auto.dense(X))

    def _pooled(self, rows: np.ndarray, weight: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        X, y = self._sources
        weights = np.r_[np.ones(len(y)), np.full(len(rows), weight)]
        return np.vstack([X, self._auto.dense(self._X[rows])]), np.r_[y, self._y[rows]], weights

    @cached_property
    def _sources(self) -> tuple[np.ndarray, np.ndarray]:
        parts = [self._coded(source) for source in self._trial.sources]
        X = np.vstack([self._auto.dense(X) for X, _ in parts])
        y = np.concatenate([y for _, y in parts])
        return X[y >= 0], y[y >= 0]
