"""`wherry predict` on a CSV file of 500 rows, from start to exit, beside wherry 0.1.0.

    python benchmarks/predict_start.py [SUITE ...]

Each version labels with its own default model of the suite's first task. They take turns, and both are compiled to
bytecode first, as an installed package is. 0.1.0 also needs charset-normalizer and clevercsv.
"""

import compileall
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measure import ROOT, store, unpack_release
from pyarrow.csv import write_csv

from wherry.bench.table_suites import MEASUREMENTS, TABLES, task_tables

SUITES = ("adult-workclass", "rain-stations", "emg-subjects")
ROWS = 500
REPEATS = 5


def command(source, folder, *arguments):
    """Its seconds of CPU and on the clock."""
    variables = os.environ | {"PYTHONPATH": str(source)}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "wherry", *arguments], cwd=folder, env=variables, check=True, capture_output=True
    )
    clock = time.perf_counter() - start
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, clock


def write_task(unopened, folder):
    """Gives the names of the sources' files."""
    suite, tables = unopened.opened(store())
    task = suite.tasks[0]
    sources, target = task_tables(tables[task[1]], task)
    target = target.drop_columns("label")
    files = {f"source-{index}.csv": table for index, table in enumerate(sources.values()) if len(table)}
    for name, table in (files | {"target.csv": target, "new.csv": target.take(np.arange(ROWS) % len(target))}).items():
        write_csv(table, folder / name)
    return list(files)


def compare(unopened, versions, folder):
    sources = write_task(unopened, folder)
    for name, source in versions.items():
        command(source, folder, "label", *sources, "--target", "target.csv", "--out", name)
    seconds = [
        [
            command(source, folder, "predict", name, "new.csv", "--out", f"{name}.csv")
            for name, source in versions.items()
        ]
        for _ in range(REPEATS)
    ]
    for measure, (before, now) in zip(("CPU", "clock"), np.median(seconds, 0).T, strict=True):
        print(f"{unopened.name:18}{measure:6} 0.1.0: {before:.2f} s, now: {now:.2f} s, ratio {now / before:.2f}")


def main():
    suites = {suite.name: suite for suite in [*TABLES, *MEASUREMENTS]}
    with tempfile.TemporaryDirectory() as folder:
        versions = {"before": unpack_release(folder), "now": shutil.copytree(ROOT / "src", Path(folder, "now"))}
        for source in versions.values():
            compileall.compile_dir(source, quiet=1)
        for name in sys.argv[1:] or SUITES:
            Path(folder, name).mkdir()
            compare(suites[name], versions, Path(folder, name))


if __name__ == "__main__":
    main()
