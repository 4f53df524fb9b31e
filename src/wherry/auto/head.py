"""One small model in place of the cluster candidates, which hold rows and are slow.

Rows are projected on a few directions and scaled to unit length. The logits are linear in those coordinates and in
their RBF similarities to centres, each the mean of at least `MIN_GROUP` rows. They are fitted to the candidates'
probabilities (distillation; Hinton et al. 2015), on the target and on some of the sources' rows, which show the
classes and regions that the target lacks.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize

from wherry.auto.head_stage import KernelHead
from wherry.auto.views import View
from wherry.numerics.classes import normalised, softmax
from wherry.numerics.groups import group_means
from wherry.numerics.kernels import squared_distances
from wherry.runtime.threads import only_numpy_threads
from wherry.shallow.stages import Linear, Softmax, Stage, Standardise, UnitRows, run
from wherry.storage.model_file import MIN_GROUP

_PRINCIPAL_DIRECTIONS = 32
_DIRECTION_RIDGE = 0.3  # In rows of mean squared length.
_LABELLED_ROWS = 2000
# At most the larger of the two.
_TARGET_CENTRES = 200
_TARGET_CENTRES_PER_CLASS = 3
_SOURCE_CENTRES = 60
_BANDWIDTH_RANK = 2  # A row's third nearest centre has a similarity of 1 / e, as a rule.
_SOURCE_WEIGHT = 0.5
_POWER = 1.5  # Fitting sharper probabilities spends more of the model on their order, and so on the labels.
_PENALTY = 0.01
_CURVATURE = 0.1  # Of the cross-entropy in a logit, roughly.
_FIRST_STEPS = 20
_LATER_STEPS = 10
_CORRECTIONS = 2
_CORRECTION_WEIGHT = 2.0
_CORRECTION_PULL = 0.1
_MIN_PROBABILITY = 0.01  # Of an even share. A member's logits need not follow its probabilities below this.


@dataclass(frozen=True, eq=False)
class Lesson:
    """What the head is to reproduce. The last two arrays are for the target's rows."""

    target: np.ndarray  # The cluster candidates' probabilities for the target's rows,
    source_rows: np.ndarray  # and for these rows of the sources, in the head's view,
    source: np.ndarray  # as if they were the target's.
    others: np.ndarray  # The other candidates' probabilities, times their vote over that of the cluster candidates.
    labels: np.ndarray  # Of the whole ensemble.


class Head:
    """`view` holds z-scores per domain. The target must have at least `MIN_GROUP` rows."""

    def __init__(self, view: View, lesson: Lesson) -> None:
        self._lesson = lesson
        n_classes = view.task.n_classes
        to_sphere = [Linear(_directions(view, lesson)), UnitRows(lift=1.0)]
        target = run(to_sphere, view.task.target).astype(np.float32)
        source = run(to_sphere, lesson.source_rows).astype(np.float32)
        target_centres = _centres(target, lesson.labels, max(_TARGET_CENTRES, _TARGET_CENTRES_PER_CLASS * n_classes))
        source_centres = _centres(source, lesson.source.argmax(1), max(_SOURCE_CENTRES, n_classes))
        self._gamma = _gamma(target, target_centres)
        self._centres = np.vstack([target_centres, source_centres])
        self._to_sphere = _folded([*view.stages, *to_sphere])

        points = np.vstack([target, source])
        features = np.hstack([np.exp(-self._gamma * squared_distances(points, self._centres)), points])
        self._row_weights = np.repeat(np.array([[1], [_SOURCE_WEIGHT]], np.float32), [len(target), len(source)], 0)
        self._regression = _Regression(features, self._row_weights)

    def distilled(self) -> tuple[list[Stage], np.ndarray]:
        """The chain, and its probabilities for the target's rows."""
        lesson = self._lesson
        n_rows = len(lesson.target)
        wanted = normalised(np.vstack([lesson.target, lesson.source]) ** _POWER + 1e-12).astype(np.float32)
        weights = self._row_weights.copy()
        coefficients = self._regression.cross_entropy(wanted, weights, None, _FIRST_STEPS)
        for corrections_left in range(_CORRECTIONS, -1, -1):
            probabilities = softmax(self._regression.logits(coefficients)[:n_rows].astype(np.float64) / _POWER)
            wrong = np.flatnonzero((probabilities + lesson.others).argmax(1) != lesson.labels)
            if not corrections_left or not len(wrong):
                break
            # Rows that would change their label count for more, and are drawn towards that label.
            weights[wrong] *= _CORRECTION_WEIGHT
            wanted[wrong] *= 1 - _CORRECTION_PULL
            wanted[wrong, lesson.labels[wrong]] += _CORRECTION_PULL
            coefficients = self._regression.cross_entropy(wanted, weights, coefficients, _LATER_STEPS)
        return self._chain(coefficients / _POWER), probabilities

    def imitation(self, probabilities: np.ndarray) -> list[Stage]:
        """A quick and rougher chain for other probabilities of the target's rows."""
        stacked = np.vstack([probabilities, self._lesson.source])
        logits = np.log(stacked + _MIN_PROBABILITY / stacked.shape[1]).astype(np.float32)
        return self._chain(self._regression.least_squares(logits))

    def _chain(self, coefficients: np.ndarray) -> list[Stage]:
        weights, bias = self._regression.unwhitened(coefficients)
        of_centres, of_coordinates = np.split(weights.astype(np.float32), [len(self._centres)])
        return [*self._to_sphere, KernelHead(self._centres, self._gamma, of_centres, of_coordinates, bias), Softmax()]


class _Regression:
    """With a ridge penalty, on features that are whitened so that a few steps of L-BFGS are enough."""

    def __init__(self, features: np.ndarray, row_weights: np.ndarray) -> None:
        self._row_weights = row_weights
        self._mean = np.average(features, 0, row_weights[:, 0])
        centred = features - self._mean
        weighted = np.sqrt(_CURVATURE * row_weights, dtype=np.float64) * centred
        identity = np.eye(features.shape[1])
        root = np.linalg.cholesky(weighted.T @ weighted + _PENALTY * identity)
        self._whitening = solve_triangular(root, identity, lower=True).T.astype(np.float32)
        self._constant = float(_CURVATURE * row_weights.sum()) ** -0.5
        self._features = np.hstack([centred @ self._whitening, np.full_like(row_weights, self._constant)])

    def logits(self, coefficients: np.ndarray) -> np.ndarray:
        return np.asarray(self._features @ coefficients)

    def unwhitened(self, coefficients: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weights and the bias for the features as they were given."""
        weights = self._whitening @ coefficients[:-1]
        return weights, self._constant * coefficients[-1] - self._mean @ weights

    def least_squares(self, logits: np.ndarray) -> np.ndarray:
        return np.asarray(self._features.T @ (_CURVATURE * self._row_weights * logits))

    def cross_entropy(
        self, wanted: np.ndarray, row_weights: np.ndarray, start: np.ndarray | None, n_steps: int
    ) -> np.ndarray:
        shape = (self._features.shape[1], wanted.shape[1])

        def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients = flat.reshape(shape).astype(np.float32)
            weights = self._whitening @ coefficients[:-1]
            probabilities = softmax(self.logits(coefficients))
            loss = -np.sum(row_weights * wanted * np.log(probabilities + 1e-30), dtype=np.float64)
            gradient = self._features.T @ (row_weights * (probabilities - wanted))
            gradient[:-1] += _PENALTY * self._whitening.T @ weights
            return float(loss + _PENALTY / 2 * np.sum(weights**2)), gradient.ravel().astype(np.float64)

        if start is None:
            first = np.zeros(shape)
        else:
            first = start
        with only_numpy_threads():
            options = {"maxiter": n_steps, "maxcor": 5}
            found = minimize(loss_and_gradient, first.ravel(), jac=True, method="L-BFGS-B", options=options)
        return np.asarray(found.x.reshape(shape), np.float32)


def _directions(view: View, lesson: Lesson) -> np.ndarray:
    """The target's principal directions, and those of a ridge regression on the classes. Both count the same."""
    task = view.task
    target = task.target.astype(np.float64)
    scatter = target.T @ target
    principal = np.linalg.eigh(scatter)[1][:, -_PRINCIPAL_DIRECTIONS:]

    y = task.y[:_LABELLED_ROWS]
    labelled = task.X[: len(y)].astype(np.float64)
    pairs = [(target, lesson.target), (labelled, np.eye(task.n_classes)[y])]
    products = sum(rows.T @ (wanted - wanted.mean(0)) for rows, wanted in pairs)
    both = scatter + labelled.T @ labelled
    ridge = _DIRECTION_RIDGE * np.trace(both) / (len(target) + len(y)) or 1
    discriminant = np.linalg.solve(both + ridge * np.eye(len(both)), products)
    discriminant = np.linalg.qr(discriminant.T).R.T  # The same distances, in no more columns than the view has.

    def of_unit_length(directions: np.ndarray) -> np.ndarray:
        length = np.sqrt(np.sum(directions * (scatter @ directions)).clip(0) / len(target))
        return np.asarray(directions / max(length, 1e-3 * np.linalg.norm(directions), 1e-12))

    return np.hstack([of_unit_length(principal), of_unit_length(discriminant)])


def _centres(points: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    return group_means(points, labels, max(MIN_GROUP, -(-len(points) // most)))


def _gamma(points: np.ndarray, centres: np.ndarray) -> float:
    distances = np.sort(squared_distances(points[:_LABELLED_ROWS], centres), 1)
    typical = np.median(distances[:, min(_BANDWIDTH_RANK, len(centres) - 1)])
    return float(1 / max(typical, 1e-3))


def _folded(stages: list[Stage]) -> list[Stage]:
    """The same chain with fewer passes over wide rows: a product takes in the products and scalings before it."""
    folded: list[Stage] = []
    for stage in stages:
        while folded and isinstance(stage, Linear) and isinstance(folded[-1], Linear | Standardise):
            stage = _composed(folded.pop(), stage)
        folded.append(stage)
    return folded


def _composed(first: Stage, second: Linear) -> Linear:
    if isinstance(first, Linear):
        bias = np.broadcast_to(first.bias, len(second.weights))
        return Linear(first.weights @ second.weights, bias @ second.weights + second.bias)
    assert isinstance(first, Standardise)
    weights = second.weights / first.scale[-1][:, None]
    return Linear(weights, second.bias - first.offset[-1] @ weights)
