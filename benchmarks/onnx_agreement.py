"""How often onnxruntime gives wherry's label, on every task of the table and measurement suites.

    python benchmarks/onnx_agreement.py [--method auto] [--tasks N] [SUITE ...]

Each model is fitted as `wherry bench` fits it. All rows of the target's domain are compared, also those that the fit
never saw. wherry reads them in the file's own types, and onnxruntime gets float32.
"""

import argparse
import os
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from measure import store

import wherry
from wherry.bench.table_suites import MEASUREMENTS, TABLES, task_tables

TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(uint8)": np.uint8}


def session_of(model):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Else it reports its use over the network.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options)


def run_onnx(path, samples):
    """Labels and probabilities for an array, a data frame or an Arrow table."""
    session = session_of(path)
    if isinstance(samples, np.ndarray):
        return session.run(None, {"X": samples.astype(TYPES[session.get_inputs()[0].type])})
    table = pa.table(samples)
    return session.run(None, {own.name: cells(table[own.name], own.type) for own in session.get_inputs()})


def cells(column, kind):
    if kind == "tensor(string)":
        return column.cast(pa.string()).fill_null("").to_numpy()[:, None]
    return column.cast(pa.float64(), safe=False).to_numpy().astype(TYPES[kind])[:, None]


def compare(table, task, method, path):
    """The number of rows, and of those with another label."""
    sources, target = task_tables(table, task)
    model = wherry.label(sources, target.drop_columns("label"), method=method).model
    model.export(path)
    rows = table.filter(pc.equal(table["domain"], task[1])).drop_columns(["domain", "label"])
    return len(rows), int(np.sum(run_onnx(path, rows)[0] != model.predict(rows)))


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("suites", nargs="*")
    parser.add_argument("--method", default="auto")
    parser.add_argument("--tasks", type=int, help="of each suite; all, unless given")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", wherry.InputWarning)
    print(f"{'suite':22}{'tasks':>6}{'rows':>9}{'differ':>8}{'same, %':>9}{'worst task':>12}")
    for unopened in [*TABLES, *MEASUREMENTS]:
        if arguments.suites and unopened.name not in arguments.suites:
            continue
        suite, tables = unopened.opened(store())
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            counts = [compare(tables[task[1]], task, arguments.method, path) for task in suite.tasks[: arguments.tasks]]
        rows, differing = np.transpose(counts)
        same = 100 * (1 - differing.sum() / rows.sum())
        worst = 100 * (1 - np.max(differing / rows))
        print(f"{suite.name:22}{len(rows):6}{rows.sum():9,}{differing.sum():8}{same:9.3f}{worst:12.3f}", flush=True)


if __name__ == "__main__":
    main()
