"""Methods on features beside SKADA's. Every time covers fitting and labelling the target."""

import subprocess
import sys
import warnings

import numpy as np
import skada
from auto_tasks import domains_of
from measure import run_parts, timed
from skada.metrics import CircularValidation
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC

import wherry
from wherry.bench.suites import SUITES
from wherry.workflow.inputs import Inputs


def tasks_of(name, chosen):
    """Each as X, y with −1 on the target, SKADA's domain ids, and the target's classes."""
    domains = domains_of(suite := SUITES[name])
    (inputs := Inputs()).settle(list(domains.values()), wherry.SourceOnly(), wherry.ImageSettings())
    for sources, target in suite.tasks[chosen]:
        parts = [domains[name] for name in (*sources, target)]
        X = np.vstack([X.toarray() if hasattr(X := inputs.rows(part).X, "toarray") else X for part in parts])
        y = np.unique(np.concatenate([part.y for part in parts]), return_inverse=True)[1]
        side = np.repeat([*range(1, len(parts)), -len(parts)], list(map(len, parts)))
        yield X, np.where(side > 0, y, -1), side, y[side < 0]


def labels(model, X, y, side):
    return model.fit(X, y, sample_domain=side).predict(X[side < 0], sample_domain=side[side < 0])


def compare(title, tasks, ours, theirs):
    (found, seconds), (other, their_seconds) = (
        timed(lambda f=f: [f(*task[:3]) for task in tasks]) for f in (ours, theirs)
    )
    accuracy = [np.mean([np.mean(a == task[3]) for a, task in zip(run, tasks, strict=True)]) for run in (found, other)]
    print(
        f"{title}: {seconds:.2f} s against {their_seconds:.1f}, {their_seconds / seconds:.1f}x; "
        f"accuracy {accuracy[0]:.1%} against {accuracy[1]:.1%}",
        flush=True,
    )


def through(adapter, classifier, X, y, side, scale=np.asarray):
    """Without SKADA's pipeline, which does not run on scikit-learn 1.10."""
    Z = scale(adapter.fit_transform(scale(X), y, sample_domain=side))
    return classifier.fit(Z[side > 0], y[side > 0]).predict(Z[side < 0])


def their_tca(X, y, side):
    mu = 1 / (1 / np.sum(side > 0) + 1 / np.sum(side < 0))  # As dividing M by its norm, with a ridge of 1.
    adapter = skada.TransferComponentAnalysisAdapter("linear", 30, mu)
    return through(adapter, KNeighborsClassifier(1), X, y, side, normalize)


def their_tjm(X, y, side):
    adapter = skada.TransferJointMatchingAdapter(n_components=20, tradeoff=1, max_iter=4, kernel="linear")
    return through(adapter, KNeighborsClassifier(1), X, y, side, normalize)


def their_sa(X, y, side):
    return through(skada.SubspaceAlignmentAdapter(n_components=30), KNeighborsClassifier(1), X, y, side)


def their_coral(X, y, side):
    penalties = np.array([0.1, 1, 10, 100]) / X[side > 0].var(0).sum()
    return through(skada.CORALAdapter(), GridSearchCV(SVC(kernel="linear"), {"C": penalties}, cv=3), X, y, side)


def baselines():
    """Both sides have the same kernel, dimension, rounds and kind of classifier, the same rows and the same threads."""
    peers = {wherry.TCA: their_tca, wherry.TJM: their_tjm, wherry.CORAL: their_coral, wherry.SA: their_sa}
    tasks = list(tasks_of("office-caltech-surf", slice(None)))
    for method, peer in peers.items():
        compare(method.name, tasks, lambda *task, method=method: labels(method(), *task), peer)


def circular(X, y, side):
    """Six of SKADA's quicker methods, each fitted once and scored once. Cross-validation would multiply its time."""
    adapters = [
        skada.CORALAdapter(),
        skada.SubspaceAlignmentAdapter(n_components=30),
        skada.LinearOTMappingAdapter(),
        skada.OTMappingAdapter(),
        skada.DiscriminatorReweightAdapter(),
        skada.GaussianReweightAdapter(),
    ]
    side, best = np.where(side > 0, 1, -2), (-np.inf, None)
    for adapter in adapters:
        classifier = LogisticRegression().set_fit_request(sample_weight=True)
        try:
            found = labels(model := skada.make_da_pipeline(StandardScaler(), adapter, classifier), X, y, side)
            best = max(best, (CircularValidation()(model, X, y, sample_domain=side), found), key=lambda pair: pair[0])
        except ValueError as error:
            print(f"{type(adapter).__name__} failed: {str(error)[:80]}")
    return best[1]


def auto():
    for name, chosen in (("gas-drift", slice(None)), ("pacs-dinov2", slice(1))):
        compare(name, list(tasks_of(name, chosen)), lambda *task: labels(wherry.AutoAdapt(), *task), circular)


def large():
    script = """
import sys, wherry; from measure import *; from synthetic import synthetic
(X, y), (target, truth) = synthetic([30_000, 20_000], 512, 10)
found, seconds = timed(lambda: getattr(wherry, sys.argv[1])().fit(X, y, X_target=target).predict(target))
print(f"{sys.argv[1]}, 50,000 x 512: {seconds:.1f} s, {peak_gigabytes():.2f} GB, {(found == truth).mean():.1%} right")
"""
    for name in ("TCA", "JDA", "CORAL", "SA"):
        subprocess.run([sys.executable, "-c", script, name], cwd=sys.path[0], check=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(baselines, auto, large)
