"""The README's "No adaptation": each suite's best baseline, picked with target labels.

The baselines are those in benchmarks/results. On the ten suites, whose rows are plain vectors, 1-NN is also run by
cosine, as the papers on USPS and MNIST run it.
"""

import numpy as np
from auto_tasks import SUITES_BY_GROUP, trials
from docs_tables import BASELINES, read
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier


def cosine_accuracy(trial):
    stack = sparse.vstack if sparse.issparse(trial.target.X) else np.vstack
    X = stack([source.X for source in trial.sources])
    y = np.concatenate([source.y for source in trial.sources])
    return 100 * KNeighborsClassifier(1, metric="cosine").fit(X, y).score(trial.target.X, trial.target.y)


def baselines(results, group, suite):
    accuracies = {name: float(results[group, suite, name]["accuracy"]) for name in BASELINES}
    if group == "ten":
        accuracies["1-nn by cosine"] = np.mean([cosine_accuracy(trial) for trial in trials(suite)])
    return accuracies


if __name__ == "__main__":
    results = read("tables") | read("ten")
    for group in ("tables", "measurements", "ten"):
        best_accuracies = []
        for suite in SUITES_BY_GROUP[group]:
            accuracies = baselines(results, group, suite)
            best = max(accuracies, key=accuracies.get)
            best_accuracies.append(accuracies[best])
            print(f"{suite}: {accuracies[best]:.1f}, by {best}", flush=True)
        print(f"The mean of {group}: {np.mean(best_accuracies):.1f}")
