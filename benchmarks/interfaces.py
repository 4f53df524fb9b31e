"""Each method as an estimator, and the default through each interface, on a small table and on ten and 100 times it."""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measure import run_parts, timed
from sklearn.datasets import make_classification

from wherry import AutoAdapt, label
from wherry.registry import METHODS, method_class


def task(rows, width=60):
    X, y = make_classification(2 * rows, width, n_informative=20, n_classes=6, class_sep=2, random_state=0)
    return X[:rows], y[:rows], 1.2 * X[rows:] + np.linspace(-1, 1, width)


def estimators():
    for name in METHODS:
        method = method_class(name)
        seconds = [
            timed(lambda X=X, y=y, T=T, method=method: method().fit(X, y, X_target=T).predict(T))[1]
            for X, y, T in map(task, (500, 5000))
        ]
        print(f"{name:20} 500 + 500 rows: {seconds[0]:5.2f} s; 5,000 + 5,000: {seconds[1]:5.2f} s", flush=True)


def interfaces():
    for rows in (500, 5000, 50_000):
        X, y, target = task(rows)
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame(X).add_prefix("f").assign(label=y).to_csv(Path(folder, "a.csv"), index=False)
            pd.DataFrame(target).add_prefix("f").to_csv(Path(folder, "b.csv"), index=False)

            def command(line, folder=folder):
                subprocess.run(
                    [sys.executable, "-m", "wherry", *line.split()], cwd=folder, capture_output=True, check=True
                )

            ways = {
                "estimator": lambda X=X, y=y, T=target: AutoAdapt().fit(X, y, X_target=T).predict(T),
                "label()": lambda X=X, y=y, T=target: label((X, y), T),
                "wherry label": lambda: command("label a.csv --target b.csv --out run"),
                "wherry predict": lambda: command("predict run b.csv --out new.csv"),
            }
            print(
                f"{rows:,} + {rows:,} rows:",
                "; ".join(f"{name} {timed(way)[1]:.2f} s" for name, way in ways.items()),
                flush=True,
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(estimators, interfaces)
