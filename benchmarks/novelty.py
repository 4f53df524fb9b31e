"""How well the novelty score finds classes that no source has, and how often the verdict speaks of a new class.

    python benchmarks/novelty.py

A random quarter of the classes is taken out of the sources, twice for each task.
"""

import warnings

import numpy as np
from auto_tasks import SUITES_BY_GROUP, trials
from sklearn.metrics import roc_auc_score

from wherry import label
from wherry.data.classes import encode, find_classes

SUITES = ["pacs-dinov2", "surf-unscaled", "coil20", "gas-drift", *SUITES_BY_GROUP["measurements"]]
DRAWS = 2


def is_announced(result):
    return any(check["kind"] == "new-class" for check in result.summary["checks"])


def with_classes_removed(trial, rng):
    classes = find_classes(trial.sources, [])
    removed = rng.permutation(len(classes))[: round(len(classes) / 4)]
    sources = [source.take(~np.isin(encode(source.y, classes), removed)) for source in trial.sources]
    is_new = np.isin(encode(trial.target.y, classes), removed)
    if is_new.any():
        result = label(sources, trial.target)
        yield roc_auc_score(is_new, result.novelty), roc_auc_score(is_new, -result.confidence), is_announced(result)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(f"{'':20}{'AUROC':>10}{'confidence':>12}{'announced':>12}{'with no new class':>19}")
    rows = []
    for name in SUITES:
        found, false_alarms = [], []
        for number, trial in enumerate(trials(name)):
            for draw in range(DRAWS):
                found += with_classes_removed(trial, np.random.default_rng([7, number, draw]))
            false_alarms.append(is_announced(label(trial.sources, trial.target)))
        rows.append(100 * np.r_[np.mean(found, 0), np.mean(false_alarms)])
        print(f"{name:20}{rows[-1][0]:10.1f}{rows[-1][1]:12.1f}{rows[-1][2]:11.0f}%{rows[-1][3]:18.0f}%", flush=True)
    mean = np.mean(rows, 0)
    print(f"{'Mean':20}{mean[0]:10.1f}{mean[1]:12.1f}{mean[2]:11.0f}%{mean[3]:18.0f}%")
