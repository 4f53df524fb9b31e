"""Each constant for target labels, lowered and raised. Then each suite gets the variant that is best on the others."""

import warnings
from dataclasses import replace

import numpy as np
from auto_tasks import trials

from wherry import label
from wherry.bench.table_suites import MEASUREMENTS, TABLES
from wherry.bench.trials import measured
from wherry.data.classes import encode
from wherry.few_labels.constants import CONSTANTS
from wherry.few_labels.learner import Learner
from wherry.shallow.stages import run

TARGET_ROWS = 1000
GROUPS = [
    ("constant_weight", "smooth_weight", "graph_weight"),
    ("confusion_weight",),
    ("mixing_variance",),
    ("amplitude_power",),
    ("smooth_factor_for_asking",),
    ("uncertainty_floor",),
    ("novelty_weight",),
]
VARIANTS = {"as they are": CONSTANTS} | {
    f"{', '.join(names)} x {factor}": replace(CONSTANTS, **{name: factor * getattr(CONSTANTS, name) for name in names})
    for names in GROUPS
    for factor in (0.5, 2)
}


def scores(trial):
    """By variant, and for 10 asked for, 50 asked for and 50 at random: the accuracy and the balanced accuracy."""
    result = label(trial.sources, replace(trial.target, y=None))
    X = result.model.inputs.rows(trial.target).X
    y = encode(np.asarray(trial.target.y), result.classes)
    known = np.flatnonzero(y >= 0)
    first = Learner(result.model.estimator, X)
    outputs = first._outputs(np.arange(len(y)))
    found = []
    for constants in VARIANTS.values():
        learner = replace(first, constants=constants)
        learner._sample = first._sample  # The candidates need not run again.
        asked = learner.ask(50, result.novelty, y >= 0)
        found.append([])
        for rows in (asked[:10], asked, np.random.default_rng(len(y)).permutation(known)[:50]):
            others = np.setdiff1d(known, rows)
            probabilities = run(learner.learn(rows, y[rows], result.classes).head, outputs[others], np.empty(0))
            record = measured(probabilities, probabilities.argmax(1), y[others])
            found[-1].append([record["accuracy"], record["balanced_accuracy"]])
    return 100 * np.array(found)


def show(title, means):
    print(f"{title:52}", *(f"{accuracy:8.2f} / {balanced:.2f}" for accuracy, balanced in means))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    suites = [[trial.with_first_rows(TARGET_ROWS) for trial in trials(suite.name)] for suite in TABLES + MEASUREMENTS]
    by_suite = np.array([np.mean(list(map(scores, suite)), 0) for suite in suites])
    print(f"{'Accuracy / balanced accuracy':52}{'10 asked for':>17}{'50 asked for':>17}{'50 at random':>17}")
    for title, means in zip(VARIANTS, by_suite.mean(0), strict=True):
        show(title, means)
    best = [np.delete(by_suite, suite, 0).mean((0, 2, 3)).argmax() for suite in range(len(by_suite))]
    show("the best on the other suites", by_suite[np.arange(len(best)), best].mean(0))
