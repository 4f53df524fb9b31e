"""Fit the constants of `auto`, and judge them with each data set left out of the fit.

    python benchmarks/auto_constants.py FOLDER

Every candidate's output on every task is kept in FOLDER, so a second run only fits. Target labels only score.
"""

import sys
import warnings
from collections import Counter
from dataclasses import asdict, fields, replace
from pathlib import Path

import numpy as np
from auto_record import recorded
from auto_tasks import SUITES_BY_GROUP
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize

from wherry.auto.combiner import (
    aligned_gate,
    cluster_gate,
    cluster_share,
    group_weights,
    mean_of,
    stacking_weights,
    vote,
)
from wherry.auto.constants import CombinerConstants, EstimateConstants
from wherry.auto.decision import match_confidence
from wherry.auto.doubts import find_doubts
from wherry.auto.estimate import calibrated, expected_accuracy, interval, read_estimate_signs
from wherry.numerics.calibration import calibration_error

# A suite's weight in the objective, by its group. Each of the few measurement suites stands for more kinds of data.
GROUP_WEIGHTS = {
    "measurements": 2,
    "ten, skewed": 2,
    "evened": 0.5,
    "measurements, skewed": 0.5,
    "small": 0.5,
    "small, skewed": 0.5,
}
ESTIMATE_WEIGHTS = {"measurements": 3, "measurements, skewed": 0.3, "evened": 0.3, "small": 0.3, "small, skewed": 0.2}
MISSED_SHARE = 0.06  # What the interval aims at, so that it holds 9 times in 10 on data that it was not fitted to.
BALANCED_WEIGHT = 0.2  # Of balanced accuracy in the objective; the rest is accuracy's.
START = CombinerConstants(*np.zeros(10), stacking_penalty=0.1, prior_discount=0.1)
# Each gate's bias, and its slopes with their signs.
GATES = {
    "separation_bias": {"separation_slope": "linear_skill"},
    "evenness_bias": {"evenness_slope": "evenness"},
    "aligned_bias": {"aligned_gain": "gain", "aligned_label_shift": "label_shift", "aligned_offset_fit": "offset_fit"},
}
SLOPE_SIGNS = {"aligned_label_shift": -1}
SHRINKAGE = 0.004  # Points of accuracy for each squared slope, on standardised signs.
GRID = np.linspace(0, 1, 11)
SHARES = [{"gaussian_share": free, "refitted_share": refitted} for free in (0.4, 0.6) for refitted in (0, 0.3)]
STACKING_PENALTIES = (0.01, 0.03, 0.1, 0.3)
PRIOR_DISCOUNTS = (0.0, 0.1, 0.2, 0.3)


def scores(probabilities, y_true):
    """Accuracy and balanced accuracy, in percent."""
    is_right = probabilities.argmax(1) == y_true
    counts = np.bincount(y_true - y_true.min())
    return 100 * np.array([is_right.mean(), np.average(is_right, weights=1 / counts[y_true - y_true.min()])])


def worth(probabilities, y_true):
    return scores(probabilities, y_true) @ [1 - BALANCED_WEIGHT, BALANCED_WEIGHT]


def with_harm_counted_twice(worths, run):
    """Harm is what is lost against the best candidate that adapts nothing, past one point."""
    plain = [worth(own, run.y_true) for name, own in run.evidence.inductive.items() if "per domain" not in name]
    return worths - np.maximum(0, max(plain) - 1 - worths)


def predicted(run, constants):
    """As `auto` mixes. A wide task's record lacks the trees, which get no vote there."""
    return vote(run.evidence, constants).mixed(run.evidence)


def run_weights(runs, by_group):
    counts = Counter(run.case for run in runs)
    return np.array([by_group.get(run.case.title, 1) / counts[run.case] for run in runs])


class Search:
    """Each run's worth is tabulated once over the votes, and interpolated from then on."""

    def __init__(self, runs):
        self.runs = runs
        self.weights = run_weights(runs, GROUP_WEIGHTS)
        self.pairs = [(penalty, discount) for penalty in STACKING_PENALTIES for discount in PRIOR_DISCOUNTS]
        self.inductive = np.array([self.inductive_row(run) for run in runs])
        self.is_gated = np.array([run.evidence.signs is not None for run in runs])
        tables = np.array([self.table(run) for run in runs if run.evidence.signs])
        # Accuracy jumps from one vote to the next, and a search needs slopes.
        self.tables = gaussian_filter(tables, 1, mode="nearest", axes=(2, 3))

    @staticmethod
    def without_clusters(run, penalty=START.stacking_penalty, discount=START.prior_discount):
        return predicted(run, replace(START, separation_bias=-1000, stacking_penalty=penalty, prior_discount=discount))

    def inductive_row(self, run):
        worths = np.array([worth(self.without_clusters(run, *pair), run.y_true) for pair in self.pairs])
        return with_harm_counted_twice(worths, run)

    def table(self, run):
        """By the Gaussians' shares, the cluster share and the aligned share."""
        inductive = self.without_clusters(run)
        table = np.empty((len(SHARES), len(GRID), len(GRID)))
        for i, shares in enumerate(SHARES):
            for k, aligned in enumerate(GRID):
                clusters = mean_of(run.evidence.clusters, group_weights(aligned, replace(START, **shares)))
                table[i, :, k] = [worth(share * clusters + (1 - share) * inductive, run.y_true) for share in GRID]
        return with_harm_counted_twice(table, run)

    def fit(self, is_used):
        weights = self.weights * is_used / (self.weights @ is_used)
        evidence = [run.evidence for run in self.runs if run.evidence.signs]
        signs = _stacked([own.signs for own in evidence])
        alignment = _stacked([own.alignment for own in evidence])

        values = asdict(signs) | asdict(alignment)

        def constants_at(steps):
            """From the slopes on standardised signs."""
            steps = iter(steps)
            moved = {}
            for bias, slopes in GATES.items():
                moved[bias] = next(steps)
                for name, sign in slopes.items():
                    moved[name] = next(steps) / values[sign].std()
                    moved[bias] -= moved[name] * values[sign].mean()
            return replace(START, **moved)

        def worths(steps):
            constants = constants_at(steps)
            shares = _hats(cluster_gate(signs, constants))
            aligned = _hats(aligned_gate(alignment, constants))
            return weights[self.is_gated] @ ((self.tables @ aligned[:, None, :, None])[..., 0] * shares[:, None]).sum(2)

        def loss(steps):
            return SHRINKAGE * steps @ steps - worths(steps).max()

        # The loss has several minima, so the search starts from gates that are flat, gentle and steep.
        directions = [[0, *(SLOPE_SIGNS.get(name, 1) for name in slopes)] for slopes in GATES.values()]
        starts = [steepness * np.concatenate(directions) for steepness in (0.0, 1.0, 2.5)]
        searches = [minimize(loss, start, method="BFGS", options={"eps": 0.05, "gtol": 1e-3}) for start in starts]
        steps = min(searches, key=lambda search: search.fun).x
        gates = replace(constants_at(steps), **SHARES[worths(steps).argmax()])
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


def fit_estimate(signs, accuracies, weights):
    """Least absolute error for the estimate. Then the interval score (Gneiting and Raftery 2007) for its interval."""
    names = [field.name for field in fields(EstimateConstants)]
    n_interval = sum(name.endswith("_error") for name in names)

    def error(values):
        misses = expected_accuracy(signs, EstimateConstants(*values, *np.zeros(n_interval))) - accuracies
        return weights @ np.sqrt(misses**2 + 0.02**2) + 2e-5 * values @ values

    centre = minimize(error, [0, 1, 0, 0, 1, 0, 0], method="BFGS").x
    expected = expected_accuracy(signs, EstimateConstants(*centre, *np.zeros(n_interval)))

    def interval_score(logs):
        low, high = interval(expected, signs, EstimateConstants(*centre, *np.exp(logs)))
        beyond = sum(0.005 * np.logaddexp(0, gap / 0.005) for gap in (low - accuracies, accuracies - high))
        return weights @ ((high - low) / 2 + beyond / MISSED_SHARE)

    logs = minimize(interval_score, np.log([0.2, 0.1, 1, 0.1]), method="BFGS").x
    return EstimateConstants(*(float(f"{value:.3g}") for value in (*centre, *np.exp(logs))))


def observed(run, constants):
    """The estimate's signs, the true accuracy, whether there is a doubt, and the two usual estimates."""
    evidence = run.evidence
    votes = vote(evidence, constants)
    shared = [name for name in evidence.inductive if "per domain" not in name]
    unadapted = mean_of(evidence.inductive, stacking_weights(evidence, shared, constants.stacking_penalty))
    signs = read_estimate_signs(evidence, votes, run.transfer, unadapted * votes.class_weights)
    labels = votes.mixed(evidence).argmax(1)
    doubts = list(find_doubts(evidence, votes, run.transfer, signs, labels, np.arange(len(evidence.priors))))
    peers = [calibrated(evidence, votes)[1].max(1).mean(), signs.thresholded]
    return signs, np.mean(labels == run.y_true), bool(doubts), peers


def judge_estimate(runs, combiner, combiners_without):
    """A left-out data set has no part in the combiner's constants either."""
    signs, accuracies, *_ = zip(*(observed(run, combiner) for run in runs), strict=True)
    weights = run_weights(runs, ESTIMATE_WEIGHTS)

    def fit(is_used):
        return fit_estimate(_stacked(signs), np.array(accuracies), weights * is_used / (weights @ is_used))

    print(fit(np.ones(len(runs), bool)))
    rows = []
    for run, own_combiner, constants in zip(runs, combiners_without, left_out(runs, fit), strict=True):
        own, accuracy, has_doubt, peers = observed(run, own_combiner)
        expected = expected_accuracy(own, constants)
        low, high = np.clip(interval(expected, own, constants), 0, 1)
        misleads = accuracy < min(expected - 0.15, low) and not has_doubt
        probabilities = predicted(run, own_combiner)
        confidence = match_confidence(probabilities, expected)(probabilities, None).max(1)
        ece = calibration_error(confidence, probabilities.argmax(1) == run.y_true)
        errors = np.abs(np.array([expected, *peers]) - accuracy)
        rows.append(100 * np.array([*errors, low <= accuracy <= high, high - low, misleads, has_doubt, ece]))
    header = ["off by", "confidence", "thresholded", "holds", "width", "misleads", "doubts", "ECE"]
    print_means("The estimate, with each data set left out", header, runs, rows)
    for title in dict.fromkeys(run.case.title for run in runs):
        own = np.array([row for run, row in zip(runs, rows, strict=True) if run.case.title == title])
        print(f"{title}: of {len(own)} runs, {own[:, 3].mean():.1f}% hold and {own[:, 5].mean():.1f}% mislead")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    all_runs = [run for names in SUITES_BY_GROUP.values() for name in names for run in recorded(folder, name)]
    judge_estimate(all_runs, *judge_combiner(all_runs))
