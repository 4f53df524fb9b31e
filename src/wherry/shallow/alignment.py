"""Self-training, and the matrices of the methods that align each class: MEDA, ARTL, JDA and JGSA."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from wherry.base.task import Task
from wherry.numerics.calibration import fit_inverse_temperature, significantly_better
from wherry.numerics.discrepancies import mean_differences
from wherry.numerics.neighbours import nearest
from wherry.runtime.progress import track
from wherry.shallow.stages import Softmax, Stage, Standardise

_MAX_UNMASKED_CLASSES = 10  # Up to here, least squares seldom masks a class.


def source_weight_matrix(task: Task) -> sparse.csr_array:
    """The diagonal matrix A, which holds the source rows' weights and is 0 on the target's."""
    return sparse.diags_array(np.r_[_source_weights(task), np.zeros(len(task.target))]).tocsr()


def one_hot(task: Task) -> sparse.csr_array:
    """(AY)ᵀ, which is zero on target rows."""
    places = (task.y, np.arange(len(task.y)))
    return sparse.csr_array((_source_weights(task), places), shape=(task.n_classes, len(task.X)))


def _source_weights(task: Task) -> np.ndarray:
    if task.weights is None:
        return np.ones(len(task.y))
    return task.weights


def nearest_labels(task: Task, Z: np.ndarray) -> np.ndarray:
    """For each target row of Z, the class of the nearest source row."""
    source, target = np.split(Z, [len(task.y)])
    neighbours = nearest(target, source)[:, 0]
    return np.asarray(task.y[neighbours])


def discrepancy_root(
    task: Task, pseudo_labels: np.ndarray | None, marginal: float, conditional: float = 1.0, *, normalised: bool = True
) -> sparse.csr_array:
    """E, with EᵀE = M = marginal · M₀ + conditional · Σ M_c, which `normalised` divides by its Frobenius norm.

    Without pseudo-labels there is M₀ alone, and without a target M is zero.
    """
    rows = [np.sqrt(marginal) * mean_differences(np.zeros_like(task.y), np.zeros(len(task.target), int), 1)]
    if pseudo_labels is not None:
        rows.append(np.sqrt(conditional) * mean_differences(task.y, pseudo_labels, task.n_classes))
    E = sparse.vstack(rows, format="csr")
    if not normalised:
        return E
    frobenius_norm = np.linalg.norm((E @ E.T).data)
    return E / np.sqrt(frobenius_norm or 1)


def self_train(
    task: Task,
    n_rounds: int,
    pseudo_labels: np.ndarray | None,
    solve: Callable[[np.ndarray | None], np.ndarray],
    relabel: Callable[[np.ndarray], np.ndarray],
) -> np.ndarray:
    """Solve under the target's pseudo-labels and label it anew, until they stay the same. Gives the last solution."""
    with track("Aligning", n_rounds) as advance:
        for remaining in reversed(range(n_rounds)):
            solution = solve(pseudo_labels)
            advance(1)
            if not remaining or not task.has_target:
                break
            previous = pseudo_labels
            pseudo_labels = relabel(solution)
            if previous is not None and np.array_equal(previous, pseudo_labels):
                break
    return solution


def fit_readout(scores: np.ndarray, y: np.ndarray) -> list[Stage]:
    """From the source rows' least-squares scores to probabilities.

    With many classes, least squares masks those near the centre: the others outscore them everywhere. Discriminant
    analysis avoids that by subtracting from each class's score half its mean over the class's own rows. The same is
    done here, if it labels significantly more source rows correctly.
    """
    n_classes = scores.shape[1]
    true_class_scores = scores[np.arange(len(y)), y]
    class_sizes = np.bincount(y, minlength=n_classes).clip(1)
    offsets = np.bincount(y, true_class_scores, n_classes) / class_sizes / 2
    if n_classes > _MAX_UNMASKED_CLASSES and significantly_better(
        (scores - offsets).argmax(1) == y, scores.argmax(1) == y
    ):
        unmask = Standardise(offsets[None], np.ones((1, 1)))
        return [unmask, Softmax(fit_inverse_temperature(unmask.transform(scores), y))]
    return [Softmax(fit_inverse_temperature(scores, y))]
