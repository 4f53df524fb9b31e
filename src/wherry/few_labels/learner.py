"""The late step at which target labels enter: a fitted `auto` goes in, and one with a longer chain comes out."""

from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from wherry.auto.decision import balancing_weights, known_priors, match_confidence, match_priors
from wherry.auto.estimator import AutoAdapt
from wherry.base.task import row_hashes
from wherry.core.errors import InputError, listed
from wherry.few_labels.asking import choose, importance_of
from wherry.few_labels.constants import CONSTANTS, Constants
from wherry.few_labels.estimate import estimate_accuracy
from wherry.few_labels.kernels import Layout
from wherry.few_labels.process import Process
from wherry.few_labels.stages import SideBySide, side_by_side
from wherry.shallow.chain import run_in_blocks
from wherry.shallow.stages import ByDomain, Linear, Stage, run

_SAMPLE_ROWS = 2000
_POOL_ROWS_PER_QUESTION = 4
_ENOUGH_LABELS = 20  # From here on the labels settle the label-free estimate's doubts, but for these:
_LASTING_DOUBTS = ("weak-features",)


@dataclass(frozen=True, eq=False)
class Learnt:
    estimator: AutoAdapt
    rows: np.ndarray  # The positions of the labelled rows.
    n_foreseen: int  # So many of their labels the label-free model gave too.
    changed_share: float  # Of the other rows' labels.
    head: list[Stage]  # From the candidates' outputs to probabilities.


@dataclass(eq=False)
class Learner:
    """Asks for and learns from labels of `X`, the target that `estimator` was fitted for.

    All but the labelled rows' part is done on a sample, so time and memory hardly grow with the target.
    """

    estimator: AutoAdapt
    X: Any
    constants: Constants = field(default=CONSTANTS)

    def learn(self, rows: np.ndarray, y: np.ndarray, classes: np.ndarray) -> Learnt:
        """`y` holds the labels of these rows as positions in `classes`: the estimator's, and then any new ones."""
        order = np.lexsort([y, self._hashes[rows]])
        rows = rows[order]
        y = y[order]
        labelled = self._outputs(rows)
        posterior = self._process.fit(labelled, y, len(classes))
        is_other = ~np.isin(self._order[:_SAMPLE_ROWS], rows)
        # With every row labelled, the estimate is for new rows like them.
        if is_other.any():
            others = self._sample[is_other]
        else:
            others = self._sample
        n_others = (len(self._order) - len(rows)) or len(rows)

        whole = posterior.stage.transform(self._sample)
        calibration = self._to_known_priors(whole, classes)
        learnt = copy(self.estimator)
        learnt.classes_ = classes
        learnt.class_weights_ = np.ones(len(classes))
        if learnt.metric == "balanced-accuracy":
            learnt.class_weights_ = balancing_weights(run(calibration, whole))

        probabilities = run([posterior.stage, *calibration], others)
        labels = learnt.decide(probabilities)
        left_out = run(calibration, posterior.left_out)
        predicted = learnt.decide(left_out)
        assessment = self.estimator.assessment_
        assert assessment.estimate is not None
        estimate = estimate_accuracy(
            _picked(probabilities, labels), n_others, _picked(left_out, predicted), predicted == y, assessment.estimate
        )
        if learnt.metric == "accuracy" and not calibration:
            calibration.append(match_confidence(probabilities, estimate.accuracy))
        doubts = [doubt for doubt in assessment.doubts if len(y) < _ENOUGH_LABELS or doubt.kind in _LASTING_DOUBTS]
        learnt.assessment_ = replace(assessment, estimate=estimate, doubts=doubts)
        head = [posterior.stage, *calibration]
        learnt.classifier_ = [ByDomain(self._source_chain(len(classes)), [self._candidates, *head])]

        n_foreseen = int(np.sum(self._label_free(labelled) == y))
        changed_share = float(np.mean(self._label_free(others) != labels))
        return Learnt(learnt, rows, n_foreseen, changed_share, head)

    def ask(self, count: int, novelty: np.ndarray, is_eligible: np.ndarray, learnt: Learnt | None = None) -> np.ndarray:
        """The positions of up to `count` rows without a label, the most useful first. Both arrays are by row."""
        is_open = is_eligible.copy()
        if learnt:
            labelled = learnt.rows
        else:
            labelled = np.empty(0, np.intp)
        is_open[labelled] = False
        open_rows = self._order[is_open[self._order]]
        pool = open_rows[: max(_SAMPLE_ROWS, _POOL_ROWS_PER_QUESTION * count)]
        if not len(pool):
            return pool
        rows = np.r_[pool, labelled]
        outputs = self._outputs(rows)
        if learnt:
            scores = run(learnt.head, outputs) * learnt.estimator.class_weights_
        else:
            scores = self._layout.predictions(outputs)[:, 0] * self.estimator.class_weights_
        importance = importance_of(scores, novelty[rows], self.constants)
        features = np.sqrt(importance)[:, None] * self._process.asking_features(outputs)
        size = len(pool)
        chosen = choose(features[:size], features[size:], importance[:size], min(count, size))
        return np.asarray(pool[chosen])

    def _to_known_priors(self, probabilities: np.ndarray, classes: np.ndarray) -> list[Stage]:
        if not self.estimator.class_shares:
            return []
        priors = known_priors(self.estimator.class_shares, self.estimator.classes_)
        new = classes[len(priors) :]
        if len(new) and np.isclose(np.nansum(priors), 1):
            raise InputError(
                f"The shares of --class-share sum to 1, which leaves none for {listed(new)} of --labels. "
                "Leave out the share of one class."
            )
        return [match_priors(probabilities, np.r_[priors, np.full(len(new), np.nan)])]

    def _source_chain(self, n_classes: int) -> list[Stage]:
        """The target's labels say nothing about the sources' rows."""
        chain: list[Stage] = []
        for stage in self.estimator.classifier_:
            if isinstance(stage, ByDomain):
                chain += stage.source
            else:
                chain.append(stage)
        if n_classes > self._layout.n_classes:
            chain.append(Linear(np.eye(self._layout.n_classes, n_classes)))
        return chain

    def _label_free(self, outputs: np.ndarray) -> np.ndarray:
        return self.estimator.decide(self._layout.predictions(outputs)[:, 0])

    def _outputs(self, rows: np.ndarray) -> np.ndarray:
        """As `Layout` describes them."""
        ranks = self._ranks[rows]
        is_sampled = ranks < _SAMPLE_ROWS
        outputs = self._sample[np.where(is_sampled, ranks, 0)]
        if not is_sampled.all():
            outputs[~is_sampled] = self._run(rows[~is_sampled])
        return np.asarray(outputs)

    def _run(self, rows: np.ndarray) -> np.ndarray:
        X = self.estimator.dense(self.X[rows])
        return run_in_blocks([*self.estimator.preprocessing_, self._candidates], X)

    @cached_property
    def _candidates(self) -> SideBySide:
        estimator = self.estimator
        return side_by_side([estimator.classifier_, *estimator.members_.values(), estimator.encoder_])

    @cached_property
    def _layout(self) -> Layout:
        estimator = self.estimator
        n_numbers = estimator.dense(self.X[:1]).shape[1] - len(estimator.category_sizes)
        return Layout(len(estimator.classes_), len(estimator.members_), n_numbers)

    @cached_property
    def _hashes(self) -> np.ndarray:
        return row_hashes(self.estimator.dense(self.X), self.estimator.random_state or 0)

    @cached_property
    def _order(self) -> np.ndarray:
        """A random order that depends on the rows' content alone."""
        return np.argsort(self._hashes, kind="stable")

    @cached_property
    def _ranks(self) -> np.ndarray:
        return np.argsort(self._order)

    @cached_property
    def _sample(self) -> np.ndarray:
        return self._run(self._order[:_SAMPLE_ROWS])

    @cached_property
    def _process(self) -> Process:
        return Process(self._sample, self._layout, self.constants)


def _picked(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.asarray(probabilities[np.arange(len(labels)), labels])
