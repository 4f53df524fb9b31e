"""Fit the constants of `auto`, and judge them with each data set left out of the fit.

    python benchmarks/auto_constants.py FOLDER

Every candidate's output on every task is kept in FOLDER, so a second run only fits. Target labels only score.
"""

import sys
import warnings
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from auto_record import recorded
from auto_tasks import SUITES_BY_GROUP
from scipy.optimize import minimize

from wherry.auto.clusters import ALIGNED, FREE_PRIORS, UNALIGNED
from wherry.auto.combiner import aligned_gate, cluster_gate, cluster_share, vote
from wherry.auto.constants import CombinerConstants

# A suite's weight in the objective, by its group. Each of the few measurement suites stands for more kinds of data.
GROUP_WEIGHTS = {"measurements": 2, "measurements, skewed": 0.5, "small": 0.5, "small, skewed": 0.5}
BALANCED_WEIGHT = 0.2  # Of balanced accuracy in the objective; the rest is accuracy's.
# The gates' constants are sought in steps of these sizes, and drawn towards START.
START = CombinerConstants(-14, 8, -2, 10, 1, 20, -6, 0.5, stacking_penalty=0.1, prior_discount=0.1)
STEPS = {
    "cluster_bias": 2,
    "cluster_skill": 4,
    "cluster_tree_gain": 2,
    "cluster_evenness": 8,
    "aligned_bias": 1,
    "aligned_gain": 10,
    "aligned_label_shift": 5,
}
SHRINKAGE = 0.01  # Points of accuracy for each squared step.
GRID = np.linspace(0, 1, 11)
GAUSSIAN_SHARES = (0.2, 0.4, 0.6, 0.8)
STACKING_PENALTIES = (0.03, 0.1, 0.3, 1.0)
PRIOR_DISCOUNTS = (0.0, 0.1, 0.2, 0.3)


def scores(probabilities, y_true):
    """Accuracy and balanced accuracy, in percent."""
    is_right = probabilities.argmax(1) == y_true
    counts = np.bincount(y_true - y_true.min())
    return 100 * np.array([is_right.mean(), np.average(is_right, weights=1 / counts[y_true - y_true.min()])])


def worth(probabilities, y_true):
    return scores(probabilities, y_true) @ [1 - BALANCED_WEIGHT, BALANCED_WEIGHT]


def predicted(run, constants):
    """As `auto` mixes. A wide task's record lacks the trees, which get no vote there."""
    return vote(run.evidence, constants).mixed(run.evidence)


def run_weights(runs):
    counts = Counter(run.case for run in runs)
    return np.array([GROUP_WEIGHTS.get(run.case.title, 1) / counts[run.case] for run in runs])


class Search:
    """Each run's worth is tabulated once over the votes, and interpolated from then on."""

    def __init__(self, runs):
        self.runs = runs
        self.weights = run_weights(runs)
        self.pairs = [(penalty, discount) for penalty in STACKING_PENALTIES for discount in PRIOR_DISCOUNTS]
        self.inductive = np.array([[worth(self.without_clusters(r, *p), r.y_true) for p in self.pairs] for r in runs])
        self.is_gated = np.array([run.evidence.signs is not None for run in runs])
        self.tables = np.array([self.table(run) for run in runs if run.evidence.signs])

    @staticmethod
    def without_clusters(run, penalty=START.stacking_penalty, discount=START.prior_discount):
        return predicted(run, replace(START, cluster_bias=-1000, stacking_penalty=penalty, prior_discount=discount))

    def table(self, run):
        """By the Gaussians' share, the cluster share and the aligned share."""
        inductive = self.without_clusters(run)
        groups = run.evidence.clusters
        table = np.empty((len(GAUSSIAN_SHARES), len(GRID), len(GRID)))
        for i, gaussians in enumerate(GAUSSIAN_SHARES):
            rest = gaussians * groups[FREE_PRIORS] + (1 - gaussians) * groups[UNALIGNED]
            for k, aligned in enumerate(GRID):
                clusters = aligned * groups[ALIGNED] + (1 - aligned) * rest
                table[i, :, k] = [worth(share * clusters + (1 - share) * inductive, run.y_true) for share in GRID]
        return table

    def fit(self, is_used):
        weights = self.weights * is_used / (self.weights @ is_used)
        evidence = [run.evidence for run in self.runs if run.evidence.signs]
        signs = _stacked([own.signs for own in evidence])
        alignment = _stacked([own.alignment for own in evidence])

        def constants_at(steps):
            moved = {name: getattr(START, name) + step * STEPS[name] for name, step in zip(STEPS, steps, strict=True)}
            # The bias moves against the slopes, so that a step turns the gate about the usual values of its signs.
            moved["cluster_bias"] -= 0.6 * (moved["cluster_skill"] - START.cluster_skill)
            moved["cluster_bias"] -= 0.9 * (moved["cluster_evenness"] - START.cluster_evenness)
            return replace(START, **moved)

        def worths(steps):
            constants = constants_at(steps)
            shares = _hats(cluster_gate(signs, constants))
            aligned = _hats(aligned_gate(alignment, constants))
            return weights[self.is_gated] @ ((self.tables @ aligned[:, None, :, None])[..., 0] * shares[:, None]).sum(2)

        def loss(steps):
            return SHRINKAGE * steps @ steps - worths(steps).max()

        simplex = np.vstack([np.zeros(len(STEPS)), np.eye(len(STEPS))])
        steps = minimize(loss, simplex[0], method="Nelder-Mead", tol=0.005, options={"initial_simplex": simplex}).x
        gates = replace(constants_at(steps), gaussian_share=GAUSSIAN_SHARES[worths(steps).argmax()])
        # The inductive candidates' constants count as far as those candidates have the vote.
        votes = np.array([1 - cluster_share(run.evidence.signs, gates) for run in self.runs])
        penalty, discount = self.pairs[np.argmax((weights * votes) @ self.inductive)]
        return _rounded(replace(gates, stacking_penalty=penalty, prior_discount=discount))


def _stacked(signs):
    """One dataclass of arrays from many of numbers."""
    return type(signs[0])(*np.array([list(asdict(own).values()) for own in signs]).T)


def _hats(values):
    """The weights of linear interpolation on GRID."""
    return np.clip(1 - np.abs(values[:, None] - GRID) / GRID[1], 0, 1)


def _rounded(constants):
    return replace(constants, **{name: round(float(value), 2) for name, value in asdict(constants).items()})


def left_out(runs, fit):
    """For each run, the constants that were fitted without its data set."""
    data_sets = np.array([run.case.data_set for run in runs])
    fitted = {name: fit(data_sets != name) for name in dict.fromkeys(data_sets)}
    return [fitted[name] for name in data_sets]


def print_means(title, header, runs, rows):
    """By suite, and then by group."""
    print(f"\n{title}\n{'':34}", *(f"{name:>11}" for name in header))
    rows = np.array(rows, float)
    by_case = {case: rows[[run.case == case for run in runs]].mean(0) for case in dict.fromkeys(r.case for r in runs)}
    for group in dict.fromkeys(case.title for case in by_case):
        members = {case.suite: row for case, row in by_case.items() if case.title == group}
        for name, row in [*members.items(), (f"MEAN of {group}", np.mean(list(members.values()), 0))]:
            print(f"{name:34}", *(f"{value:11.2f}" for value in row))


def judge_combiner(runs):
    search = Search(runs)
    constants = search.fit(np.ones(len(runs), bool))
    print(constants)
    without = left_out(runs, search.fit)
    rows = []
    for run, own in zip(runs, without, strict=True):
        fitted, unseen = (scores(predicted(run, used), run.y_true) for used in (constants, own))
        rows.append([*fitted, *unseen, cluster_share(run.evidence.signs, constants)])
    print_means("The combiner", ["accuracy", "balanced", "left out", "balanced", "clusters"], runs, rows)
    return constants, without


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    all_runs = [run for names in SUITES_BY_GROUP.values() for name in names for run in recorded(folder, name)]
    judge_combiner(all_runs)
