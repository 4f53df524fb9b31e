"""Support vector machines as stages. The papers use LIBSVM's, whose time grows with the square of the rows."""

import math
import warnings
from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC

from wherry.base.task import Task
from wherry.numerics.calibration import TEMPERATURE_ROWS, fit_inverse_temperature, stratified_folds
from wherry.runtime.threads import only_numpy_threads
from wherry.shallow.scaling import unit_total_variance
from wherry.shallow.stages import Linear, Sign, Softmax, Stage, Standardise, run

_MAX_KERNEL_ROWS = 4000
_MAX_PAIRWISE_CLASSES = 40
_ITERATIONS_PER_ROW = 100  # LIBSVM need not converge on a kernel that is not symmetric.
_N_FOLDS = 3
_HINGE_SEARCH = {"ftol": 3e-5, "maxiter": 500}  # The loss then lies within 1% of its minimum.


def suits_kernel_svm(task: Task) -> bool:
    return len(task.y) <= _MAX_KERNEL_ROWS and task.n_classes <= _MAX_PAIRWISE_CLASSES


def fit_pairwise(kernel: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, list[Stage]]:
    """One SVM for each pair of classes.

    It gives the dual coefficients, by source row and pair, and stages from `kernel @ coefficients` to probabilities.
    """
    svm = _fit_kernel_svm(kernel, y, C)
    n_classes = len(svm.classes_)
    pairs = list(combinations(range(n_classes), 2))
    coefficients = np.zeros((len(y), len(pairs)))
    wins = np.zeros((len(pairs), n_classes))
    for pair, (first, second) in enumerate(pairs):
        # LIBSVM's layout: a support vector has one coefficient for each class other than its own.
        for own, index in ((first, second - 1), (second, first)):
            is_own = y[svm.support_] == own
            coefficients[svm.support_[is_own], pair] = svm.dual_coef_[index, is_own]
        wins[pair, [first, second]] = 1, -1
    if n_classes == 2:
        wins = -wins  # With two classes, scikit-learn's margin is positive for the second.
    votes: list[Stage] = [Standardise(-svm.intercept_[None], np.ones((1, 1)))]
    if n_classes > 2:
        votes.append(Sign())
    votes.append(Linear(wins))
    return coefficients, [*votes, Softmax(fit_inverse_temperature(run(votes, kernel @ coefficients), y))]


def best_penalty(kernel: np.ndarray, y: np.ndarray, choices: Sequence[float]) -> float:
    """The C with the best cross-validated accuracy on the sources; of equals, the first."""
    fold = stratified_folds(y, _N_FOLDS)
    n_correct = np.zeros(len(choices))
    for k in np.unique(fold[fold >= 0]):
        training = kernel[np.ix_(fold != k, fold != k)]
        held_out = kernel[np.ix_(fold != k, fold == k)].T
        for index, C in enumerate(choices):
            svm = _fit_kernel_svm(training, y[fold != k], C)
            n_correct[index] += np.sum(svm.predict(held_out) == y[fold == k])
    return choices[int(n_correct.argmax())]


def fit_one_against_rest(Z: np.ndarray, y: np.ndarray, C: float) -> list[Stage]:
    """A linear SVM for each class, with the squared hinge, on centred rows of mean squared length 1."""
    scaler = unit_total_variance(Z)
    Z = scaler.transform(Z).astype(np.float32, copy=False)
    margins = _minimise_squared_hinge(Z, y, C)
    return [scaler, margins, Softmax(fit_inverse_temperature(margins.transform(Z[:TEMPERATURE_ROWS]), y))]


def _minimise_squared_hinge(Z: np.ndarray, y: np.ndarray, C: float) -> Linear:
    """½ (‖W‖² + ‖b‖²) + C Σ max(0, 1 − ±(z W + b))², as in `LinearSVC`.

    With dense products for all classes at once, L-BFGS takes under half of that one's time.
    """
    signs = np.where(y[:, None] == np.unique(y), np.float32(1), np.float32(-1))
    shape = (Z.shape[1] + 1, signs.shape[1])
    # The search measures the biases, in the last row, in smaller units: they curve the loss far more than a weight.
    units = np.ones((shape[0], 1))
    units[-1] = Z.shape[1] ** -0.5

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = units * flat.reshape(shape)
        rounded = coefficients.astype(np.float32)
        slacks = np.maximum(0, 1 - signs * (Z @ rounded[:-1] + rounded[-1]))
        pulls = -2 * C * signs * slacks
        gradient = coefficients + np.vstack([(pulls.T @ Z).T, pulls.sum(0)])
        loss = np.sum(coefficients**2) / 2 + C * np.sum(slacks**2, dtype=np.float64)
        return float(loss), (units * gradient).ravel()

    start = np.zeros(math.prod(shape))
    with only_numpy_threads():
        found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=_HINGE_SEARCH)
    coefficients = units * found.x.reshape(shape)
    return Linear(coefficients[:-1], coefficients[-1])


def _fit_kernel_svm(kernel: np.ndarray, y: np.ndarray, C: float) -> SVC:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return SVC(C=C, kernel="precomputed", max_iter=_ITERATIONS_PER_ROW * len(y), random_state=0).fit(kernel, y)
