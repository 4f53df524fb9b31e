"""How well labels travel from place to place: among the sources, each left out in turn, and to the target."""

from dataclasses import dataclass

import numpy as np

from wherry.assess.profile import PROFILE_ROWS, outlier_scores_to_all
from wherry.auto.screening import Screening
from wherry.base.task import Task
from wherry.shallow.logistic import logistic_path
from wherry.shallow.scaling import unit_total_variance
from wherry.shallow.stages import Softmax

_ROWS = 3000
_ROWS_PER_CLASS = 20
_MAX_FOLDS = 6  # Past so many sources, several are left out at a time.
_MIN_FOLD_ROWS = 20
_PENALTY = 10.0


@dataclass(frozen=True)
class Transfer:
    """The lists have one entry for each source that could be left out, and are empty for a single source."""

    accuracies: list[float]  # Of a linear model that was fitted on the other sources.
    confidences: list[float]  # Its mean confidence.
    sizes: list[int]
    outside_share: float  # Of the target's rows, those that lie outside the range of every source.
    is_shifted: bool = True  # Also where the target is too small to tell.

    @property
    def spread(self) -> float:
        """The standard deviation, over the sources, of by how much the confidence overstates the accuracy."""
        if not self.sizes:
            return 0.0
        return float(np.std(np.subtract(self.confidences, self.accuracies)))


def measure_transfer(screening: Screening) -> Transfer:
    task = screening.encodings.compact("shared")
    sources = [task.source[task.source_domain == source] for source in np.unique(task.source_domain)]
    outside_share = float(np.mean(outlier_scores_to_all(sources, task.target[:PROFILE_ROWS]) > 1))
    return Transfer(*_left_out(task), outside_share, is_shifted=screening.reason_not_to_adapt != "no-shift")


def _left_out(task: Task) -> tuple[list[float], list[float], list[int]]:
    sample = task.take(np.arange(min(len(task.y), max(_ROWS, _ROWS_PER_CLASS * task.n_classes))), 0)
    X = unit_total_variance(sample.X).transform(sample.X).astype(np.float32, copy=False)
    fold = np.unique(sample.domain, return_inverse=True)[1] % _MAX_FOLDS
    accuracies = []
    confidences = []
    sizes = []
    for k in np.unique(fold):
        is_known = fold != k
        # A class that only this source has says nothing of how labels travel.
        is_tested = ~is_known & np.isin(sample.y, sample.y[is_known])
        if min(is_known.sum(), is_tested.sum()) < _MIN_FOLD_ROWS:
            continue
        (logits,) = logistic_path(X[is_known], sample.y[is_known], task.n_classes, [_PENALTY], rough=True)
        probabilities = Softmax()(logits(X[is_tested], fold), fold)
        accuracies.append(float(np.mean(probabilities.argmax(1) == sample.y[is_tested])))
        confidences.append(float(probabilities.max(1).mean()))
        sizes.append(int(is_tested.sum()))
    return accuracies, confidences, sizes
