"""A run's part in the loop of asking for target labels and learning from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from wherry.auto.estimator import AutoAdapt
from wherry.base.estimator import Adapter
from wherry.core.errors import InputError, listed
from wherry.data.classes import encode
from wherry.few_labels.learner import Learner, Learnt
from wherry.runtime.progress import track
from wherry.workflow.given_labels import GivenLabels
from wherry.workflow.input_checks import Check
from wherry.workflow.inputs import Rows
from wherry.workflow.predictions import Predictions
from wherry.workflow.to_label import Worksheet

MAX_QUESTIONS = 1000
_MIN_LABELS_TO_JUDGE = 10  # Fewer may all be of one kind by chance.


def require_auto(estimator: Adapter, option: str) -> AutoAdapt:
    if not isinstance(estimator, AutoAdapt):
        raise InputError(
            f"{option} needs the method auto, not {estimator.name}. "
            "Leave out --method, or give labelled target samples as one more source."
        )
    return estimator


def require_count(count: Any) -> None:
    if isinstance(count, bool) or not isinstance(count, Integral) or not 1 <= int(count) <= MAX_QUESTIONS:
        raise InputError(f"The number of samples to ask for must be from 1 to {MAX_QUESTIONS:,}, not {count!r}.")


@dataclass(eq=False)
class Loop:
    label_free: Adapter
    target: Rows
    given: GivenLabels | None
    worksheet: Worksheet

    @cached_property
    def _learner(self) -> Learner:
        return Learner(require_auto(self.label_free, "Asking for labels"), self.target.X)

    @cached_property
    def _learnt(self) -> Learnt | None:
        if self.given is None:
            return None
        readable = self.target.readable
        is_usable = readable[self.given.rows]
        if not is_usable.any():
            raise InputError("No image that has a label in --labels can be read.")
        # A class of the sources is new to the estimator too, if none of its images could be read.
        known = self.label_free.classes_
        is_new = (encode(self.given.classes, known) < 0) & np.isin(np.arange(len(self.given.classes)), self.given.codes)
        classes = np.r_[known, self.given.classes[is_new]]
        y = encode(self.given.classes, classes)[self.given.codes]
        positions = np.cumsum(readable)[self.given.rows] - 1
        with track("Learning from the target labels"):
            return self._learner.learn(positions[is_usable], y[is_usable], classes)

    def estimator(self) -> Adapter:
        """After learning, if there are labels."""
        if self._learnt:
            return self._learnt.estimator
        return self.label_free

    def with_given(self, found: Predictions) -> Predictions:
        """Given labels come out as given."""
        if self.given is None:
            return found
        codes = found.codes.copy()
        codes[self.given.rows] = encode(self.given.classes, found.classes)[self.given.codes]
        probabilities = found.probabilities.copy()
        probabilities[self.given.rows] = codes[self.given.rows, None] == np.arange(len(found.classes))
        return replace(found, codes=codes, probabilities=probabilities)

    def ask(self, count: int, novelty: np.ndarray) -> np.ndarray:
        """Positions in the target."""
        is_eligible = self.worksheet.index.askable()
        is_eligible[list(self.worksheet.filled)] = False
        readable = self.target.readable
        with track("Choosing the samples to label"):
            chosen = self._learner.ask(count, novelty[readable], is_eligible[readable], self._learnt)
        return np.flatnonzero(readable)[chosen]

    def summary(self) -> dict[str, Any]:
        if self._learnt is None:
            return {}
        learnt = self._learnt
        own = {
            "rows": len(learnt.rows),
            "foreseen": learnt.n_foreseen,
            "changed_share": learnt.changed_share,
            "new_classes": learnt.estimator.classes_[len(self.label_free.classes_) :].tolist(),
        }
        return {"target_labels": own}

    def checks(self) -> list[Check]:
        """Signs that the samples were picked by their labels, which misleads both the model and the estimate."""
        if self.given is None or self._learnt is None or len(self._learnt.rows) < _MIN_LABELS_TO_JUDGE:
            return []
        if len(set(self.given.codes)) == 1:
            finding = f"All target labels are {listed([self.given.classes[self.given.codes[0]]])}."
        elif not self._learnt.n_foreseen:
            finding = "Every target label differs from what the model would have said."
        else:
            return []
        advice = "If the samples were picked for that, the model and the estimate are biased. Label all that are asked."
        return [Check("one-sided-labels", [], f"{finding} {advice}")]
