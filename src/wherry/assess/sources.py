"""Which sources teach something, and which would only mislead."""

from itertools import product

import numpy as np

from wherry.assess.ridge import held_out_skill, ridge_labels, skill
from wherry.base.task import Task
from wherry.core.findings import Harm
from wherry.numerics.neighbours import nearest

_ROWS = 2000
_LEAST_ROWS = 20
_PUPILS = 6  # Per source, so that the time grows with the sources and not with their pairs.
_FAINT = 0.35  # Of the skill that the best source shows.


def find_harmful(aligned: Task, shared: Task) -> dict[int, Harm]:
    """The sources to leave out, and why. The same rows come scaled per domain and scaled as one."""
    members = _members(aligned)
    if len(members) < 2:
        return {}
    skills = np.fmax(_skills(aligned, members), _skills(shared, members))
    errors = np.array([_standard_error(aligned.y[rows]) for rows in members])
    learnable = np.fmax.reduce(skills, 0)
    best = np.fmax.reduce(learnable - 2 * errors)

    def at_chance(skill: np.ndarray) -> list[int]:
        """Those that are far below the best source, and hardly above guessing."""
        return np.flatnonzero((skill + 2 * errors < _FAINT * best) & (skill < 3 * errors + best / 10)).tolist()

    harmful: dict[int, Harm] = dict.fromkeys(at_chance(learnable), "random-labels")
    np.fill_diagonal(skills, np.nan)
    skills[list(harmful)] = skills[:, list(harmful)] = np.nan
    agreement = np.fmax.reduce(np.fmax(skills, skills.T), 0)
    # A source that stands alone may still be the one that the target resembles.
    needed = 2 / 3 if np.fmax.reduce(agreement) > best / 2 else 1 / 3
    if alone := at_chance(agreement):
        nearness = _nearness(shared, members)
        harmful |= {source: "unrelated" for source in alone if nearness[source] < needed}
    return harmful if len(harmful) < len(members) else {}


def _standard_error(y: np.ndarray) -> float:
    """Of the skill of guessing. Each class counts the same, so a rare one makes it large."""
    counts = np.unique(y, return_counts=True)[1]
    if len(counts) < 2:
        return 1.0
    return float(np.sqrt(np.sum(1 / counts) / (len(counts) - 1)) / len(counts))


def _skills(task: Task, members: list[np.ndarray]) -> np.ndarray:
    """From the row's source to the column's, on the classes that they share; NaN where that cannot be measured."""
    skills = np.full((len(members), len(members)), np.nan)
    for i, ahead in product(range(len(members)), range(min(len(members), _PUPILS))):
        j = (i + ahead) % len(members)
        teacher, pupil = (members[a][np.isin(task.y[members[a]], task.y[members[b]])] for a, b in ((i, j), (j, i)))
        if min(len(teacher), len(pupil)) >= _LEAST_ROWS:
            X, y = task.X[teacher], task.y[teacher]
            skills[i, j] = held_out_skill(X, y) if i == j else skill(ridge_labels(X, y, task.X[pupil]), task.y[pupil])
    return skills


def agreements(aligned: Task, labels: np.ndarray) -> dict[int, float]:
    """For each source, the share of the target's `labels` that it would give on its own."""
    return {
        source: float(np.mean(ridge_labels(aligned.X[rows], aligned.y[rows], aligned.target) == labels))
        for source, rows in enumerate(_members(aligned))
        if len(rows)
    }


def _members(task: Task) -> list[np.ndarray]:
    count = max(_ROWS, 20 * task.n_classes)
    return [np.flatnonzero(task.source_domain == source)[:count] for source in range(task.n_sources)]


def _nearness(task: Task, members: list[np.ndarray]) -> np.ndarray:
    """For each source, the share of target rows whose nearest source row is one of its own."""
    if not task.has_target:
        return np.ones(len(members))
    count = max(200, min(map(len, members)))  # Or the largest source would seem the nearest.
    rows = np.concatenate([own[:count] for own in members])
    found = task.domain[rows[nearest(task.target[:_ROWS], task.X[rows])[:, 0]]]
    return np.bincount(found, minlength=len(members)) / len(found)
