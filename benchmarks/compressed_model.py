"""What it costs `auto` to hold no rows, and how fast its model predicts.

    python benchmarks/compressed_model.py cost skewed serving trees size [GROUP or SUITE...]

`serving` unpacks wherry 0.1.0 from this clone's history, as auto_speed.py does.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from auto_tasks import SUITES_BY_GROUP, trials
from measure import ROOT, unpack_release
from synthetic import synthetic

from wherry import AutoAdapt, label
from wherry.auto.ensemble import Ensemble
from wherry.base.task import TARGET
from wherry.data.classes import encode

GROUPS = ("tables", "measurements", "ten")
SEEN_SHARE = 0.75
BATCH_ROWS = 10_000
SERVED_SUITES = ("emg-subjects", "coil20", "pacs-dinov2", "pacs-resnet18")

# Fits, saves and loads a model, and prints the seconds per row of each way to predict.
SERVER = """
import pickle, sys, time, timeit, warnings, wherry
warnings.simplefilter("ignore")
sources, target, batch = pickle.load(open("task.pickle", "rb"))
wherry.label(sources, target).model.save(sys.argv[1])
model = wherry.load(sys.argv[1])
for rows, repeats in ((batch, 5), (batch[:1], 100)):
    for predict in (model.predict, wherry.load(sys.argv[1]).estimator.predict):
        print(min(timeit.repeat(lambda: predict(rows), timer=time.process_time, repeat=repeats, number=1)) / len(rows))
"""
WAYS = ("batch, model", "batch, estimator", "one row, model", "one row, estimator")


def uncompressed():
    """While this is open, `auto` keeps its cluster candidates, and its trees as LightGBM grew them."""
    patches = ExitStack()
    whole = lambda ensemble: (ensemble.uncompressed(), ensemble.votes.mixed(ensemble.evidence))  # noqa: E731
    patches.enter_context(patch.object(Ensemble, "compressed", whole))
    patches.enter_context(patch("wherry.tabular.forest_from_text.MIN_GROUP", 0))
    patches.enter_context(patch("wherry.tabular.forest_from_text._group_means", lambda X, columns, cuts: cuts))
    return patches


def accuracies(trial):
    """On the three quarters of the target that the fit sees, and on the rest."""
    is_seen = np.random.default_rng(0).permutation(len(trial.target)) < SEEN_SHARE * len(trial.target)
    parts = [trial.target.take(is_seen), trial.target.take(~is_seen)]
    model = label(trial.sources, replace(parts[0], y=None)).model
    return [100 * np.mean(model.label(part).codes == encode(np.asarray(part.y), model.classes_)) for part in parts]


def cost():
    print(f"{'':26}  target    cost new rows    cost")
    chosen = chosen_among([suite for group in GROUPS for suite in SUITES_BY_GROUP[group]])
    for group in GROUPS:
        means = []
        for suite in (suite for suite in SUITES_BY_GROUP[group] if suite in chosen):
            tasks = list(trials(suite))
            after = np.mean(list(map(accuracies, tasks)), 0)
            with uncompressed():
                before = np.mean(list(map(accuracies, tasks)), 0)
            means.append(np.column_stack([after, before - after]).ravel())
            show(suite, means[-1])
        if means:
            show(f"Mean of {group}", np.mean(means, 0))


def skewed():
    """The head alone, on one draw of skewed targets, whose rare classes may not fill a group."""
    print(f"{'':26}  target    cost")
    means = []
    for suite in chosen_among(SUITES_BY_GROUP["ten"]):
        means.append(np.mean([cost_of_head(trial.skewed(0)) for trial in trials(suite)], 0))
        show(suite, means[-1])
    show("Mean", np.mean(means, 0))


def cost_of_head(trial):
    with patch.object(Ensemble, "compressed", autospec=True, side_effect=Ensemble.compressed) as compressed:
        result = label(trial.sources, replace(trial.target, y=None))
    estimator = result.model.estimator
    X = estimator.dense(result.model.inputs.rows(trial.target).X)
    y = encode(np.asarray(trial.target.y), result.classes)
    (ensemble,) = compressed.call_args.args
    whole = estimator.predictor().apply(ensemble.uncompressed(), X, np.full(len(X), TARGET))
    after = 100 * np.mean(result.codes == y)
    return after, 100 * np.mean(whole.argmax(1) == y) - after


def chosen_among(suites):
    """Those that the command line names, by themselves or by their group, or else all."""
    named = [suite for word in sys.argv for suite in SUITES_BY_GROUP.get(word, [word])]
    return [suite for suite in suites if suite in named] or suites


def show(title, numbers):
    print(f"{title:26}" + "".join(f"{number:8.2f}" for number in numbers), flush=True)


def serving():
    """By CPU time with one thread, on each suite's first task."""
    with tempfile.TemporaryDirectory() as folder:
        release = unpack_release(folder)
        for suite in chosen_among(SERVED_SUITES):
            trial = next(trials(suite))
            batch = np.resize(trial.target.X, (BATCH_ROWS, trial.target.X.shape[1]))
            task = ([(source.X, source.y) for source in trial.sources], trial.target.X, batch)
            Path(folder, "task.pickle").write_bytes(pickle.dumps(task))
            before, old_size = serve(release, Path(folder, f"{suite}-old.safetensors"))
            now, size = serve(ROOT / "src", Path(folder, f"{suite}.safetensors"))
            print(f"{suite}: {old_size:.2f} MB in 0.1.0, and {size:.2f} MB now")
            for way, old, new in zip(WAYS, before, now, strict=True):
                print(f"  {way:20} 0.1.0: {old:7.1f} µs a row, now: {new:6.1f} µs, {old / new:4.1f} times as fast")


def serve(source, model):
    """The microseconds per row for each of `WAYS`, and the model's megabytes."""
    path = os.pathsep.join([str(source), os.environ.get("PYTHONPATH", "")])
    variables = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    printed = subprocess.check_output([sys.executable, "-c", SERVER, model], cwd=model.parent, env=variables)
    return 1e6 * np.array(printed.split(), float), model.stat().st_size / 1e6


def trees():
    """`auto`'s CPU time over that of `boosted-trees`, on each table's first task."""
    print(f"{'':26}   batch one row, of the estimator and then of the model")
    ratios = []
    for suite in chosen_among(SUITES_BY_GROUP["tables"]):
        trial = next(trials(suite))
        models = [label(trial.sources, trial.target, method=method).model for method in ("auto", "boosted-trees")]
        auto, lightgbm = (prediction_seconds(model, trial.target) for model in models)
        ratios.append(np.divide(auto, lightgbm))
        show(suite, ratios[-1])
    show("Mean", np.mean(ratios, 0))


def prediction_seconds(model, target):
    X = model.inputs.rows(target).X
    first = target.take(np.arange(len(target)) == 0)
    ways = [(model.estimator.predict, X), (model.estimator.predict, X[:1]), (model.predict, target)]
    return [best_seconds(*way) for way in (*ways, (model.predict, first))]


def best_seconds(predict, rows):
    return min(timeit.repeat(lambda: predict(rows), timer=time.process_time, repeat=7, number=1))


def size():
    """With DomainNet's classes and features. Past 20,000 target rows, no part of the model grows."""
    (X, y), (target, _) = synthetic([20_000, 20_000], 384, 345)
    start = time.process_time()
    estimator = AutoAdapt().fit(X, y, X_target=target)
    with tempfile.TemporaryDirectory() as folder:
        estimator.save(path := Path(folder, "model.safetensors"))
        print(f"{path.stat().st_size / 1e6:.1f} MB, after a fit of {time.process_time() - start:.0f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in (cost, skewed, serving, trees, size):
        if part.__name__ in sys.argv:
            part()
