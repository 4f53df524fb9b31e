"""Kernels on the target, as explicit features. They hold landmarks, which are means of many rows, and no rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from sklearn.utils.extmath import randomized_svd

from wherry.few_labels.constants import Constants
from wherry.numerics.kernels import rbf_kernel, unit_rows
from wherry.numerics.neighbours import exact_nearest, k_means
from wherry.shallow.stages import KernelExpansion, Linear, Softmax, Stage
from wherry.storage.model_file import MIN_GROUP

_MAX_LANDMARKS = 100
_K_MEANS_ROUNDS = 6
_DIRECTIONS = 48
_MIN_DEVIATION = 0.2  # Of a z-score. A column that hardly varies in the target is not blown up.
_RELEVANCE_FLOOR = 0.02
_SCALE = 1.3  # Of rows with a mean squared length of 1, under the kernel exp(−‖a − b‖² / 2).
_MIN_EIGENVALUE = 1e-3
_NEIGHBOURS = 11  # With the row itself.
_DIFFUSION = 0.93
_ASSIGNMENT_WIDTH = 0.3  # Of the mean squared distance to the nearest landmark.


@dataclass(frozen=True)
class Layout:
    """A row holds the label-free probabilities, then each candidate's, then the encoded columns, numbers first."""

    n_classes: int
    n_candidates: int
    n_numbers: int

    def predictions(self, rows: np.ndarray) -> np.ndarray:
        """Of the shape (rows, 1 + candidates, classes)."""
        return rows[:, : self._width].reshape(len(rows), 1 + self.n_candidates, self.n_classes)

    def encoded(self, rows: np.ndarray) -> np.ndarray:
        return rows[:, self._width :]

    @property
    def _width(self) -> int:
        return (1 + self.n_candidates) * self.n_classes


@dataclass(frozen=True, eq=False)
class Kernel:
    """k(a, b) is the inner product of the features that `stages` and then `head` give."""

    stages: list[Stage]
    head: Linear | KernelExpansion
    prior_weight: float  # The median.
    asking_weight: float

    @property
    def features(self) -> list[Stage]:
        return [*self.stages, self.head]

    def times(self, coefficients: np.ndarray) -> list[Stage]:
        """The chain that gives features @ coefficients."""
        head = replace(self.head, weights=self.head.weights @ coefficients)
        if isinstance(head, Linear) and np.ndim(head.bias):
            head.bias = np.asarray(head.bias) @ coefficients
        return [*self.stages, head]


def fit_kernels(rows: np.ndarray, layout: Layout, constants: Constants) -> list[Kernel]:
    """The kernels for a sample of `rows` in random order.

    One is constant. One is linear in the label-free probabilities, and so learns which classes are taken for which.
    Then come a smooth and a graph kernel in each of two views.

    Both views hold the candidates' probabilities. In one all columns count the same; in the other, those count most
    that go with the label-free probabilities.
    """
    one = Linear(np.zeros((rows.shape[1], 1)), np.ones(1))
    label_free = Linear(np.eye(rows.shape[1], layout.n_classes))
    kernels = [
        Kernel([], one, constants.constant_weight, constants.constant_weight),
        Kernel([], label_free, constants.confusion_weight, constants.confusion_weight),
    ]
    smooth_for_asking = constants.smooth_factor_for_asking * constants.smooth_weight
    mean = rows.mean(0)
    centred = rows - mean
    predictions = layout.predictions(centred)
    encoded = layout.encoded(centred)
    directions = _directions(predictions.reshape(len(rows), -1), max(_DIRECTIONS, layout.n_classes))
    from_predictions = directions / np.sqrt(1 + layout.n_candidates)
    scales = np.ones(encoded.shape[1])
    scales[: layout.n_numbers] /= np.maximum(encoded[:, : layout.n_numbers].std(0), _MIN_DEVIATION)
    relevance = _relevance(encoded * scales, predictions[:, 0])
    for column_weights in (scales, scales * np.sqrt(relevance + _RELEVANCE_FLOOR)):
        projection = _SCALE * block_diag(from_predictions, _unit_projection(encoded, column_weights))
        view = Linear(projection, -mean @ projection)
        points = centred @ projection
        landmarks = fit_landmarks(points)
        smooth = _nystroem(landmarks, holds_rows=len(points) < MIN_GROUP)
        kernels.append(Kernel([view], smooth, constants.smooth_weight, smooth_for_asking))
        assignment, diffusion = _graph(points, landmarks)
        kernels.append(Kernel([view, *assignment], diffusion, constants.graph_weight, constants.graph_weight))
    return kernels


def _directions(centred: np.ndarray, count: int) -> np.ndarray:
    if centred.shape[1] <= count:
        return np.eye(centred.shape[1])
    return np.asarray(randomized_svd(centred.astype(np.float32), count, n_iter=1, random_state=0)[2].T)


def _unit_projection(centred: np.ndarray, column_weights: np.ndarray) -> np.ndarray:
    """To the weighted columns' top directions, where rows have a mean squared length of 1."""
    projection = column_weights[:, None] * _directions(centred * column_weights, _DIRECTIONS)
    length = np.sqrt(np.sum((centred @ projection) ** 2) / len(centred))
    return np.asarray(projection / max(length, 1e-6))


def _relevance(columns: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The share of the probabilities' variance that each column of z-scores explains. Both are centred."""
    explained = np.sum((columns.T @ probabilities) ** 2, 1) / len(columns)
    return np.asarray(explained / max(np.sum(probabilities**2), 1e-12))


def fit_landmarks(points: np.ndarray) -> np.ndarray:
    """k-means from the first points. The centre of too small a cluster gives way to the mean of the points near it."""
    count = int(np.clip(len(points) // MIN_GROUP, 1, _MAX_LANDMARKS))
    centres, cluster = k_means(points, points[:count], _K_MEANS_ROUNDS)
    is_small = np.bincount(cluster) < MIN_GROUP
    if is_small.any():
        centres[is_small] = points[exact_nearest(centres[is_small], points, min(MIN_GROUP, len(points)))].mean(1)
    return centres


def _nystroem(landmarks: np.ndarray, *, holds_rows: bool) -> KernelExpansion:
    eigenvalues, eigenvectors = np.linalg.eigh(rbf_kernel(landmarks, landmarks))
    kept = eigenvalues > _MIN_EIGENVALUE
    return KernelExpansion(landmarks, eigenvectors[:, kept] / np.sqrt(eigenvalues[kept]), holds_rows)


def _graph(points: np.ndarray, landmarks: np.ndarray) -> tuple[list[Stage], Linear]:
    """A row's soft assignment to the landmarks, and the features of the diffusion kernel (I − α S)⁻² among those.

    S is the normalised graph that links two landmarks as often as their rows are neighbours.
    """
    cluster = exact_nearest(points, landmarks)[:, 0]
    single = points.astype(np.float32)
    neighbours = exact_nearest(single, single, min(_NEIGHBOURS, len(points)))
    links = 1e-6 * np.eye(len(landmarks))
    np.add.at(links, (cluster[:, None], cluster[neighbours]), 1)
    links += links.T.copy()
    root_degrees = np.sqrt(links.sum(1))
    diffusion = np.linalg.inv(np.eye(len(landmarks)) - _DIFFUSION * links / np.outer(root_degrees, root_degrees))

    # The softmax of −‖x − c‖² needs no ‖x‖², so its logits are linear.
    closeness = Linear(2 * landmarks.T, -np.sum(landmarks**2, 1))
    width = _ASSIGNMENT_WIDTH * np.mean(np.sum((points - landmarks[cluster]) ** 2, 1))
    return [closeness, Softmax(1 / max(float(width), 1e-6))], Linear(unit_rows(diffusion))
