"""The user's own scikit-learn classifiers as candidates."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.utils.validation import has_fit_parameter

from wherry.auto.candidates import Candidate, Fit, Folds, averaged
from wherry.auto.encodings import Encodings
from wherry.base.task import Task
from wherry.core.errors import InputError
from wherry.shallow.logistic import logits_of
from wherry.shallow.stages import Softmax, Stage


@dataclass(eq=False)
class Foreign(Stage, kind="foreign"):
    """A fitted classifier that is code and not data, so no model file can hold it."""

    classifier: Any
    n_classes: int

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(X), self.n_classes))
        probabilities[:, self.classifier.classes_] = self._own_probabilities(X)
        return probabilities

    def _own_probabilities(self, X: np.ndarray) -> Any:
        if hasattr(self.classifier, "predict_proba"):
            return self.classifier.predict_proba(X)
        if not hasattr(self.classifier, "decision_function"):
            return self.classifier.predict(X)[:, None] == self.classifier.classes_
        scores = self.classifier.decision_function(X)
        if scores.ndim == 1:
            scores = np.column_stack([np.zeros_like(scores), scores])
        return softmax(scores, axis=1)


@dataclass(frozen=True)
class UserClassifier(Candidate):
    """It sees what the linear candidate sees: z-scores without missing values, and one-hot categories."""

    classifier: Any
    seed: int

    def fit(self, encodings: Encodings, folds: Folds) -> Fit:
        view = encodings.dense(self.scaling)
        return averaged([self._fit_fold(part) for part in folds.training_tasks(view.task)], view, folds)

    def _fit_fold(self, task: Task) -> list[Stage]:
        classifier = clone(self.classifier)
        unseeded = [name for name, value in classifier.get_params().items() if _is_unseeded(name, value)]
        classifier.set_params(**dict.fromkeys(unseeded, self.seed))
        if task.weights is None:
            classifier.fit(task.X, task.y)
        elif has_fit_parameter(classifier, "sample_weight"):
            classifier.fit(task.X, task.y, sample_weight=task.weights)
        else:
            raise InputError(f"{self.name} takes no sample_weight. Leave out the weights or this classifier.")
        if is_saveable(classifier):
            return [logits_of(classifier, task.n_classes), Softmax()]
        return [Foreign(classifier, task.n_classes)]


def user_candidates(classifiers: list[Any], seed: int) -> list[Candidate]:
    candidates: list[Candidate] = []
    for number, classifier in enumerate(classifiers, 1):
        if isinstance(classifier, type) or not hasattr(classifier, "__sklearn_tags__") or not is_classifier(classifier):
            raise InputError(f"estimators holds {classifier!r}, which is not a scikit-learn classifier.")
        candidates.append(UserClassifier(f"{type(classifier).__name__} {number}", "shared", classifier, seed))
    return candidates


def is_saveable(classifier: Any) -> bool:
    """A subclass may predict in its own way, so it does not count."""
    return type(classifier) is LogisticRegression


def _is_unseeded(name: str, value: Any) -> bool:
    return name.endswith("random_state") and value is None
