"""The stages that target labels add to a model. Their kinds and fields are part of the model file's format."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wherry.numerics.classes import normalised
from wherry.shallow.stages import ByDomain, Stage, WeightedSum, run

_Sum = tuple[tuple[int, float], ...]  # Pairs of a value's position and its weight.

IMPURITY_FLOOR = 0.15  # A row that the model is sure of can still be corrected.
# A corrected probability is at least this part of the label-free one, so that unlikely classes keep their order.
KEPT_PART = 0.02
MIN_PROBABILITY = 1e-5


@dataclass(eq=False)
class SideBySide(Stage, kind="side_by_side"):
    """The outputs of several chains as one row. A stage that they share is stored and run once.

    Value 0 is the input, and value k + 1 is what step k gives. Entry k of `terms` and `weights` is the weighted sum of
    values that step k takes. The entries after the last step's are the outputs.
    """

    steps: list[Stage]
    terms: list[list[int]]
    weights: list[list[float]]

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        values = [X]
        for position, step in enumerate(self.steps):
            values.append(step(self._sum(position, values), domain))
        return np.hstack([self._sum(position, values) for position in range(len(self.steps), len(self.terms))])

    def _sum(self, position: int, values: list[np.ndarray]) -> np.ndarray:
        terms = self.terms[position]
        weights = self.weights[position]
        if weights == [1.0]:
            return values[terms[0]]
        return np.asarray(sum(weight * values[term] for term, weight in zip(terms, weights, strict=True)))


def side_by_side(chains: Sequence[Sequence[Stage]]) -> SideBySide:
    """For rows of the target."""
    steps: list[Stage] = []
    sums: list[_Sum] = []
    value_of: dict[tuple[int, _Sum], int] = {}

    def follow(chain: Sequence[Stage], current: _Sum) -> _Sum:
        for stage in chain:
            if isinstance(stage, ByDomain):
                current = follow(stage.target, current)
            elif isinstance(stage, WeightedSum):
                current = _merged([follow(branch, current) for branch in stage.branches], stage.weights)
            else:
                key = (id(stage), current)
                if key not in value_of:
                    steps.append(stage)
                    sums.append(current)
                    value_of[key] = len(steps)
                current = ((value_of[key], 1.0),)
        return current

    outputs = [follow(chain, ((0, 1.0),)) for chain in chains]
    sums += outputs
    terms = [[term for term, _ in pairs] for pairs in sums]
    return SideBySide(steps, terms, [[weight for _, weight in pairs] for pairs in sums])


def _merged(sums: Sequence[_Sum], weights: Sequence[float]) -> _Sum:
    total: dict[int, float] = defaultdict(float)
    for pairs, outer in zip(sums, weights, strict=True):
        for term, inner in pairs:
            total[term] += float(outer * inner)
    return tuple(total.items())


@dataclass(eq=False)
class Amplitude(Stage, kind="amplitude"):
    """One factor per row, which grows with the Gini impurity of the probabilities in the first columns."""

    n_classes: int
    power: float
    unit: float = 1.0

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        impurity = 1 - np.sum(X[:, : self.n_classes] ** 2, 1, keepdims=True)
        return np.asarray((IMPURITY_FLOOR + impurity) ** self.power / self.unit)


@dataclass(eq=False)
class Corrected(Stage, kind="corrected"):
    """Σₘ mixing[m] · Pₘ + amplitude · residual, as probabilities.

    A row starts with P₀, the label-free probabilities of the sources' `n_classes`, and then the candidates'.
    The residual has a further column for each new class.
    """

    n_classes: int
    mixing: np.ndarray
    amplitude: Stage
    residual: list[Stage]

    def __call__(self, X: np.ndarray, domain: np.ndarray) -> np.ndarray:
        predictions = X[:, : len(self.mixing) * self.n_classes].reshape(len(X), -1, self.n_classes)
        scores = self.amplitude(X, domain) * run(self.residual, X, domain)
        scores[:, : self.n_classes] += self.mixing @ predictions
        return as_probabilities(scores, predictions[:, 0])


def as_probabilities(scores: np.ndarray, label_free: np.ndarray) -> np.ndarray:
    """Scores sum to about 1, but may be negative."""
    floor = np.full(scores.shape, MIN_PROBABILITY)
    floor[:, : label_free.shape[1]] += KEPT_PART * label_free
    return normalised(np.maximum(scores, floor))
