"""Rounds of pseudo-labels under a kernel solver, as MEDA and ARTL run them."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from wherry.core.progress import step
from wherry.core.task import Task
from wherry.numerics.calibration import clearly_better, fit_sharpness
from wherry.numerics.discrepancies import mean_differences
from wherry.numerics.neighbours import nearest
from wherry.shallow.stages import Softmax, Stage, Standardise

_FEW_CLASSES = 10


def source_rows(task: Task) -> sparse.csr_array:
    """The diagonal matrix A, which holds the source rows' weights and is 0 on the target's."""
    return sparse.diags_array(np.r_[_source_weights(task), np.zeros(len(task.target))]).tocsr()


def one_hot(task: Task) -> sparse.csr_array:
    """(AY)ᵀ, which is zero on target rows."""
    places = (task.y, np.arange(len(task.y)))
    return sparse.csr_array((_source_weights(task), places), shape=(task.n_classes, len(task.X)))


def _source_weights(task: Task) -> np.ndarray:
    return np.ones(len(task.y)) if task.weights is None else task.weights


def nearest_labels(task: Task, Z: np.ndarray) -> np.ndarray:
    """For each target row of Z, the class of the nearest source row."""
    return np.asarray(task.y[nearest(Z[len(task.y) :], Z[: len(task.y)])[:, 0]])


def discrepancy_root(
    task: Task, guess: np.ndarray | None, marginal: float, conditional: float = 1.0, *, normalised: bool = True
) -> sparse.csr_array:
    """E, with EᵀE = M = marginal · M₀ + conditional · Σ M_c, which `normalised` divides by its Frobenius norm.

    Without pseudo-labels there is M₀ alone, and without a target M is zero.
    """
    rows = [np.sqrt(marginal) * mean_differences(np.zeros_like(task.y), np.zeros(len(task.target), int), 1)]
    if guess is not None:
        rows.append(np.sqrt(conditional) * mean_differences(task.y, guess, task.n_classes))
    E = sparse.vstack(rows, format="csr")
    return E / np.sqrt(np.linalg.norm((E @ E.T).data) or 1) if normalised else E


def until_settled(
    task: Task,
    n_rounds: int,
    guess: np.ndarray | None,
    solve: Callable[[np.ndarray | None], np.ndarray],
    relabel: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Solve under the target's pseudo-labels and label it anew, until they stay the same. Gives the last solution."""
    with step("Aligning", n_rounds) as advance:
        for remaining in reversed(range(n_rounds)):
            solution = solve(guess)
            advance(1)
            if not remaining or not task.has_target or np.array_equal(guess, guess := relabel(solution)):  # type: ignore[arg-type]
                break
    return solution


def fit_readout(scores: np.ndarray, y: np.ndarray) -> list[Stage]:
    """From the source rows' least-squares scores to probabilities.

    Among many classes, least squares lets those near the centre be outscored by the others. Taking half its own rows'
    mean score from each class, as discriminant analysis does, mends that. It is done where the sources clearly gain.
    """
    n_classes = scores.shape[1]
    own = np.bincount(y, scores[np.arange(len(y)), y], n_classes) / np.bincount(y, minlength=n_classes).clip(1)
    offset = Standardise(own[None] / 2, np.ones((1, 1)))
    if n_classes > _FEW_CLASSES and clearly_better((scores - own / 2).argmax(1) == y, scores.argmax(1) == y):
        return [offset, Softmax(fit_sharpness(offset(scores, y), y))]
    return [Softmax(fit_sharpness(scores, y))]
