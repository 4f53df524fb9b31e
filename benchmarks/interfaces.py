"""Every estimator, interface and command, from a small input to ten times a usual one."""

import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measure import run_parts, timed
from PIL import Image
from sklearn.datasets import make_classification

import wherry
from wherry.registry import METHODS, method_class

SIZES = 500, 5000, 50_000


def task(rows, width=60):
    X, y = make_classification(2 * rows, width, n_informative=20, n_classes=6, class_sep=2, random_state=0)
    return X[:rows], y[:rows], 1.2 * X[rows:] + np.linspace(-1, 1, width)


def fit_and_predict(method, X, y, target):
    return method().fit(X, y, X_target=target).predict(target)


def command(line):
    return partial(subprocess.run, [sys.executable, "-m", "wherry", *line.split()], capture_output=True, check=True)


def show(title, ways):
    print(f"{title}:", "; ".join(f"{name} {timed(way)[1]:.2f} s" for name, way in ways.items()), flush=True)


def estimators():
    tasks = {f"{rows:,} + {rows:,} rows": task(rows) for rows in SIZES}
    for name in METHODS:
        show(name, {size: partial(fit_and_predict, method_class(name), *data) for size, data in tasks.items()})


def tables():
    for rows, width in (*((rows, 60) for rows in SIZES), (300, 20_000)):
        X, y, target = task(rows, width)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            Path("sites").mkdir()
            for name, part in (("a", X), ("b", target)):
                pd.DataFrame(part).add_prefix("f").assign(label=y).to_csv(f"sites/{name}.csv", index=False)
            ways = {
                "estimator": partial(fit_and_predict, wherry.AutoAdapt, X, y, target),
                "label()": partial(wherry.label, (X, y), target),
                "wherry label": command("label sites/a.csv --target sites/b.csv --out run"),
                "wherry predict": command("predict run sites/b.csv --out new.csv"),
                "wherry bench": command("bench sites --method auto --target b.csv"),
            }
            show(f"{rows:,} + {rows:,} rows of {width:,}", ways)
    show("Without input", {"wherry --help": command("--help"), "wherry demo": command("demo")})


def images():
    rng = np.random.default_rng()  # New pictures, which the cache cannot hold.
    for count in (30, 300, 3000):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for number in range(count):
                path = Path("ab"[number % 2], str(number % 3), f"{number}.jpg")
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(rng.integers(256, size=(12, 16, 3), dtype=np.uint8)).resize((640, 480)).save(path)
            ways = {
                "wherry embed, half of them": command("embed a --out a.npz"),
                "wherry label, half cached": command("label a --target b --out run"),
                "wherry predict, all cached": command("predict run b --out new.csv"),
            }
            show(f"{count:,} images", ways)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(estimators, tables, images)
