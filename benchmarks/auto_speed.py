"""`auto` beside wherry 0.1.0, on the same tasks in one run.

    python benchmarks/auto_speed.py [tables] [ten] [domainnet]

It unpacks 0.1.0 from this clone's history. That release also needs charset-normalizer and clevercsv.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scale
from auto_tasks import SUITES_BY_GROUP, trials
from measure import ROOT, run_parts, store, unpack_release
from scipy import sparse

from wherry.bench.table_suites import TABLES, task_tables

FOLDER = Path(tempfile.mkdtemp())
SOURCES = {"0.1.0": FOLDER / "src", "now": ROOT / "src"}

# For each file named on standard input, the seconds that `label` takes on its task.
WORKER = """
import pickle, sys, warnings, wherry
from measure import timed
warnings.simplefilter("ignore")
for line in sys.stdin:
    sources, target = pickle.load(open(line.strip(), "rb"))
    print(timed(lambda: wherry.label(sources, target))[1], flush=True)
"""


def compare(title, tasks):
    """The two take turns, task by task, so that both meet the same load. The first task also warms them up."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT / "benchmarks"}
    workers = [
        subprocess.Popen([sys.executable, "-c", WORKER], env=os.environ | {"PYTHONPATH": str(path)}, **options)
        for path in SOURCES.values()
    ]

    def seconds(worker):
        print(FOLDER / "task.pickle", file=worker.stdin, flush=True)
        return float(worker.stdout.readline())

    times = {}
    for suite, task in tasks:
        (FOLDER / "task.pickle").write_bytes(pickle.dumps(task))
        if not times:
            list(map(seconds, workers))
        times.setdefault(suite, []).append(list(map(seconds, workers)))
    for worker in workers:
        worker.communicate()
    totals = {suite: np.sum(own, 0) for suite, own in times.items()}
    for name, (before, now) in (totals | {title: sum(totals.values())}).items():
        print(f"{name:26} 0.1.0: {before:6.1f} s, now: {now:6.1f} s, ratio {now / before:.2f}", flush=True)


def tables():
    def tasks():
        for unopened in TABLES:
            suite, domains = unopened.opened(store())
            for task in suite.tasks:
                yield suite.name, task_tables(domains[task[1]], task)

    compare("The 12 tables", tasks())


def ten():
    def tasks():
        for name in SUITES_BY_GROUP["ten"]:
            for trial in trials(name):
                width = max(domain.X.shape[1] for domain in (*trial.sources, trial.target))
                sources = [(widened(source.X, width), source.y) for source in trial.sources]
                yield name, (sources, widened(trial.target.X, width))

    compare("The ten suites", tasks())


def widened(X, width):
    """svmlight files state no width."""
    return sparse.csr_array((X.data, X.indices, X.indptr), (X.shape[0], width)) if sparse.issparse(X) else X


def domainnet():
    scale.beside_release("auto", SOURCES["0.1.0"])


if __name__ == "__main__":
    try:
        unpack_release(FOLDER)
        run_parts(tables, ten, domainnet)
    finally:
        shutil.rmtree(FOLDER)
        shutil.rmtree(scale.FOLDER)
