"""Which sources help, and which would only mislead. Scores here are adjusted balanced accuracies: 0 is chance."""

from itertools import product

import numpy as np

from wherry.assess.ridge import adjusted_balanced_accuracy, cross_validated_score, ridge_labels
from wherry.base.task import Task
from wherry.core.findings import Harm
from wherry.numerics.neighbours import nearest

_ROWS = 2000
_MIN_ROWS = 20
_TESTED_SOURCES = 6  # For each source's classifier, so that the time grows with the sources and not with their pairs.
_MAX_WEAK_SCORE = 0.35  # Relative to the best source's.
_ROWS_PER_CLASS = 20
_MIN_NEARNESS_ROWS = 200


def find_harmful(aligned: Task, shared: Task) -> dict[int, Harm]:
    """The sources to leave out, and why. The same rows come scaled per domain and scaled as one."""
    members = _members(aligned)
    if len(members) < 2:
        return {}
    scores = np.fmax(_transfer_scores(aligned, members), _transfer_scores(shared, members))
    standard_errors = np.array([_standard_error(aligned.y[rows]) for rows in members])
    learnable = np.fmax.reduce(scores, 0)
    best = np.fmax.reduce(learnable - 2 * standard_errors)

    def at_chance(score: np.ndarray) -> list[int]:
        """Those that are far below the best source, and hardly above guessing."""
        is_far_below_best = score + 2 * standard_errors < _MAX_WEAK_SCORE * best
        is_near_chance = score < 3 * standard_errors + best / 10
        return np.flatnonzero(is_far_below_best & is_near_chance).tolist()

    harmful: dict[int, Harm] = dict.fromkeys(at_chance(learnable), "random-labels")
    np.fill_diagonal(scores, np.nan)
    scores[list(harmful)] = scores[:, list(harmful)] = np.nan
    agreement = np.fmax.reduce(np.fmax(scores, scores.T), 0)
    # A source that stands alone may still be the one that the target resembles.
    if np.fmax.reduce(agreement) > best / 2:
        needed = 2 / 3
    else:
        needed = 1 / 3
    alone = at_chance(agreement)
    if alone:
        nearness = _nearness(shared, members)
        harmful |= {source: "unrelated" for source in alone if nearness[source] < needed}
    if len(harmful) < len(members):
        return harmful
    return {}


def _standard_error(y: np.ndarray) -> float:
    """Of the score of random predictions. Each class counts the same, so a rare one makes it large."""
    counts = np.unique(y, return_counts=True)[1]
    if len(counts) < 2:
        return 1.0
    return float(np.sqrt(np.sum(1 / counts) / (len(counts) - 1)) / len(counts))


def _transfer_scores(task: Task, members: list[np.ndarray]) -> np.ndarray:
    """Trained on the row's source and tested on the column's, in the classes that they share; NaN for too few rows."""
    scores = np.full((len(members), len(members)), np.nan)
    for i, ahead in product(range(len(members)), range(min(len(members), _TESTED_SOURCES))):
        j = (i + ahead) % len(members)
        y_train = task.y[members[i]]
        y_test = task.y[members[j]]
        train = members[i][np.isin(y_train, y_test)]
        test = members[j][np.isin(y_test, y_train)]
        if min(len(train), len(test)) < _MIN_ROWS:
            continue
        if i == j:
            scores[i, j] = cross_validated_score(task.X[train], task.y[train])
        else:
            predicted = ridge_labels(task.X[train], task.y[train], task.X[test])
            scores[i, j] = adjusted_balanced_accuracy(predicted, task.y[test])
    return scores


def agreements(aligned: Task, labels: np.ndarray) -> dict[int, float]:
    """For each source, the share of the target's `labels` that it would give on its own."""
    return {
        source: float(np.mean(ridge_labels(aligned.X[rows], aligned.y[rows], aligned.target) == labels))
        for source, rows in enumerate(_members(aligned))
        if len(rows)
    }


def _members(task: Task) -> list[np.ndarray]:
    count = max(_ROWS, _ROWS_PER_CLASS * task.n_classes)
    return [np.flatnonzero(task.source_domain == source)[:count] for source in range(task.n_sources)]


def _nearness(task: Task, members: list[np.ndarray]) -> np.ndarray:
    """For each source, the share of target rows whose nearest source row is one of its own."""
    if not task.has_target:
        return np.ones(len(members))
    count = max(_MIN_NEARNESS_ROWS, min(map(len, members)))  # Or the largest source would seem the nearest.
    rows = np.concatenate([own[:count] for own in members])
    neighbours = nearest(task.target[:_ROWS], task.X[rows])
    neighbour_rows = rows[neighbours[:, 0]]
    found = task.domain[neighbour_rows]
    return np.bincount(found, minlength=len(members)) / len(found)
