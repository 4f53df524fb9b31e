"""What a few target labels gain and cost.

python benchmarks/few_labels.py curves FOLDER    after `wherry bench ... --labels N --out FOLDER`
python benchmarks/few_labels.py new_classes cost
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from auto_tasks import trials
from measure import run_parts, store
from pyarrow.parquet import read_table

from wherry import AutoAdapt
from wherry.bench.columns import ASKED, RANDOM, Column
from wherry.bench.few_labels import LabelledTrial

N_LABELS = 50
TARGET_ROWS = 1000
ONE_RUN = """
import json, sys, time, warnings
import wherry.report.page, wherry.workflow.labelling, lightgbm
from measure import peak_gigabytes
warnings.simplefilter("ignore")
start = time.process_time()
wherry.label("source.csv", "target.csv", **json.loads(sys.argv[1]))
print(time.process_time() - start, peak_gigabytes())
"""


def by_suite(records, measure):
    values = defaultdict(list)
    for record in records:
        values[record["suite"]].append(measure(record))
    return 100 * np.array([np.mean(values[suite]) for suite in sorted(values)])


def holds(record):
    low, high = record["estimated_accuracy_interval"]
    return low <= record["accuracy"] <= high


def curves():
    """Means over tasks and then suites. The gains are those of the tasks that have new rows."""
    columns = defaultdict(list)
    for line in Path(sys.argv[sys.argv.index("curves") + 1], "results.jsonl").read_text().splitlines():
        record = json.loads(line)
        columns[record["column"]].append(record)
    label_free = by_suite(columns["auto"], lambda record: record["accuracy"])
    print(f"{'':24}accuracy balanced  worst suite  estimate off  holds  width  gain  on new rows")
    for title, records in columns.items():
        accuracy = by_suite(records, lambda record: record["accuracy"])
        balanced = by_suite(records, lambda record: record["balanced_accuracy"])
        line = f"{title:24}{accuracy.mean():8.2f}{balanced.mean():9.2f}{np.min(accuracy - label_free):+13.2f}"
        if title.startswith("auto"):
            error = by_suite(records, lambda record: abs(record["estimated_accuracy"] - record["accuracy"]))
            width = by_suite(records, lambda record: np.ptp(record["estimated_accuracy_interval"]))
            line += f"{error.mean():14.1f}{np.mean(list(map(holds, records))):7.0%}{width.mean():7.1f}"
        with_new_rows = [record for record in records if "new_rows_gain" in record]
        if with_new_rows:
            line += f"{by_suite(with_new_rows, lambda record: record['gain']).mean():6.2f}"
            line += f"{by_suite(with_new_rows, lambda record: record['new_rows_gain']).mean():13.2f}"
        print(line)


def new_classes():
    """Each class in turn is taken from the sources, for each target."""
    for suite in ("emg-subjects", "pacs-dinov2"):
        recalls = defaultdict(list)
        for trial in trials(suite):
            is_kept = np.random.default_rng(0).permutation(len(trial.target)) < TARGET_ROWS
            target = trial.target.take(is_kept)
            for name in np.unique(target.y):
                sources = [source.take(source.y != name) for source in trial.sources]
                fitted = LabelledTrial(replace(trial, sources=sources, target=target), AutoAdapt(), 0)
                for use in (ASKED, RANDOM):
                    record = fitted.run(Column(use, AutoAdapt(), 0, False, use, N_LABELS))
                    recalls[use].append(record["new_class_recall"])
        for use, values in recalls.items():
            found = np.array(values)
            print(
                f"{suite}, {N_LABELS} {use}: recall {found.mean():.1%}. Of {len(found)} runs, "
                f"{np.sum(found > 0)} learn the class and {np.sum(found >= 0.7)} reach 70%."
            )


def cost():
    """CPU time of `label` with its files, without imports. The targets are a real one, repeated with jitter."""
    for suite in ("adult_workclass", "emg_subjects"):
        table = read_table(store().path(f"suites/{suite}.parquet"))
        domain = np.array(table["domain"].to_pylist())
        is_target = domain == domain[0]
        table = table.drop_columns("domain")
        for n_rows in (2000, 200_000):
            rng = np.random.default_rng(0)
            source = table.take(rng.permutation(np.flatnonzero(~is_target))[:4000])
            target = jittered(table.take(rng.choice(np.flatnonzero(is_target), n_rows)), rng)
            labels = dict(enumerate(target["label"][:N_LABELS].to_pylist()))
            with tempfile.TemporaryDirectory() as folder:
                pyarrow.csv.write_csv(source, f"{folder}/source.csv")
                pyarrow.csv.write_csv(target.drop_columns("label"), f"{folder}/target.csv")
                plain = one_run(folder, out="plain")
                loop = one_run(folder, out="loop", target_labels=labels, ask=N_LABELS)
            print(
                f"{suite}, {n_rows:,} rows: {plain[0]:.2f} s and {plain[1]:.2f} GB; with learning and asking "
                f"{loop[0]:.2f} s ({loop[0] / plain[0] - 1:+.0%}) and {loop[1]:.2f} GB"
            )


def jittered(table, rng):
    for position, field in enumerate(table.schema):
        if field.name != "label" and (pa.types.is_floating(field.type) or pa.types.is_integer(field.type)):
            values = table[position].to_numpy()
            noisy = values + 0.02 * np.nanstd(values) * rng.standard_normal(len(values))
            table = table.set_column(position, field.name, pa.array(noisy.round(4)))
    return table


def one_run(folder, **arguments):
    code = f"import sys; sys.path.append({str(Path(__file__).parent.resolve())!r})\n{ONE_RUN}"
    command = [sys.executable, "-c", code, json.dumps(arguments)]
    return list(map(float, subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout.split()))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(curves, new_classes, cost)
