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
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

import wherry
from wherry.core.image_settings import DEFAULT_BACKBONE
from wherry.registry import METHODS, method_class

SIZES = 500, 5000, 50_000


def task(rows, width=60):
    X, y = make_classification(2 * rows, width, n_informative=20, n_classes=6, class_sep=2, random_state=0)
    return X[:rows], y[:rows], 1.2 * X[rows:] + np.linspace(-1, 1, width), y[rows:]


def fit_and_predict(method, X, y, target):
    return method().fit(X, y, X_target=target).predict(target)


def command(line):
    return partial(subprocess.run, [sys.executable, "-m", "wherry", *line.split()], capture_output=True, check=True)


def show(title, ways):
    print(f"{title}:", "; ".join(f"{name} {timed(way)[1]:.2f} s" for name, way in ways.items()), flush=True)


def estimators():
    tasks = {f"{rows:,} + {rows:,} rows": task(rows)[:3] for rows in SIZES}
    for name in METHODS:
        show(name, {size: partial(fit_and_predict, method_class(name), *data) for size, data in tasks.items()})


def tables():
    for rows, width in (*((rows, 60) for rows in SIZES), (300, 20_000)):
        X, y, target, y_target = task(rows, width)
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            Path("sites").mkdir()
            for name, part, labels in (("a", X, y), ("b", target, y_target)):
                pd.DataFrame(part).add_prefix("f").assign(label=labels).to_csv(f"sites/{name}.csv", index=False)
            pd.DataFrame({"id": range(50), "label": y_target[:50]}).to_csv("known.csv", index=False)
            ways = {
                "estimator": partial(fit_and_predict, wherry.AutoAdapt, X, y, target),
                "label()": partial(wherry.label, (X, y), target),
                "wherry label": command("label sites/a.csv --target sites/b.csv --out run"),
                "with --ask": command("label sites/a.csv --target sites/b.csv --out asked --ask 50"),
                "with --labels": command("label sites/a.csv --target sites/b.csv --out learnt --labels known.csv"),
                "wherry predict": command("predict run sites/b.csv --out new.csv"),
                "wherry export": command("export run --out model.onnx"),
                "wherry bench": command("bench sites --method auto --target b.csv"),
            }
            show(f"{rows:,} + {rows:,} rows of {width:,}", ways)
    show("Without input", {"wherry --help": command("--help"), "wherry demo": command("demo")})


def texts():
    rng = np.random.default_rng()  # New texts, which the cache cannot hold.
    words = np.array(sorted(ENGLISH_STOP_WORDS))
    for rows in (200, 5000):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for name in "ab":
                y = rng.integers(3, size=rows)
                sentences = [" ".join(rng.choice(words[40 * code :], 15)) for code in y]
                pd.DataFrame({"text": sentences, "label": y}).to_csv(f"{name}.csv", index=False)
            ways = {
                "wherry label, n-grams alone": command("label a.csv --target b.csv --out core --text-encoder none"),
                "wherry label": command("label a.csv --target b.csv --out run"),
                "wherry predict, all cached": command("predict run b.csv --out new.csv"),
            }
            show(f"{rows:,} + {rows:,} texts", ways)


def images():
    rng = np.random.default_rng()  # New pictures, which the cache cannot hold.
    for count, backbone in ((30, DEFAULT_BACKBONE), (600, "resnet18.a1_in1k")):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for number in range(count):
                path = Path("ab"[number % 2], str(number % 3), f"{number}.jpg")
                path.parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(rng.integers(256, size=(12, 16, 3), dtype=np.uint8)).resize((640, 480)).save(path)
            ways = {
                "wherry embed, half of them": command(f"embed a --out a.npz --backbone {backbone}"),
                "wherry label, half cached": command(f"label a --target b --out run --backbone {backbone}"),
                "wherry predict, all cached": command("predict run b --out new.csv"),
            }
            show(f"{count:,} images, {backbone}", ways)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run_parts(estimators, tables, texts, images)
