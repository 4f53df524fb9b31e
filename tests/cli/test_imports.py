"""`wherry predict` on a table imports no more than it uses."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from samples import blobs, read_rows

import wherry

UNUSED = {
    *("sklearn", "lightgbm", "pandas", "joblib", "matplotlib", "faiss", "jinja2", "h5py", "torch", "onnx"),
    *("onnxruntime", "scipy.sparse", "scipy.special", "scipy.linalg", "scipy.optimize", "scipy.stats"),
}
COMMAND = """
import atexit, sys
from wherry.cli.app import start
atexit.register(lambda: print(*sys.modules))
start()
"""


def table(seed):
    """Its classes overlap and need trees, and it has gaps and a category."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 4))
    frame = pd.DataFrame(X + 0.2 * seed).add_prefix("f").assign(ward=rng.choice(["east", "west"], len(X)))
    frame.loc[::7, "f3"] = np.nan
    return frame.assign(label=np.where(X[:, 0] * X[:, 1] > 0, "yes", "no"))


def clusters(seed):
    X, y = blobs(150, shift=seed, seed=seed)
    return pd.DataFrame(X).add_prefix("f").assign(label=y)


@pytest.mark.filterwarnings("ignore::wherry.InputWarning")
@pytest.mark.parametrize(
    ("make", "method", "n_labels"), [(table, "auto", 0), (clusters, "auto", 10), (table, "meda", 0)]
)
def test_predict_imports_nothing_that_only_a_fit_needs(make, method, n_labels, tmp_path):
    target = make(1)
    given = target.pop("label")[:n_labels].to_dict()
    result = wherry.label(make(0), target, method=method, target_labels=given or None)
    result.model.save(tmp_path / "model.safetensors")
    target.assign(f2=target.f2 * 100).to_csv(tmp_path / "new.csv", index=False)  # The drift check has work too.

    arguments = ["predict", tmp_path, tmp_path / "new.csv", "--out", tmp_path / "found.csv", "--details"]
    done = subprocess.run([sys.executable, "-c", COMMAND, *arguments], capture_output=True, text=True, check=True)

    assert UNUSED.intersection(done.stdout.split()) == set()
    assert "f2" in done.stderr
    expected = result.model.predict(tmp_path / "new.csv")
    assert [row["label"] for row in read_rows(tmp_path / "found.csv")] == list(map(str, expected))


def test_a_run_with_torch_ends_without_reports_of_leaks(tmp_path):
    X, y = blobs(60, 4)
    np.savez(tmp_path / "source.npz", X=X, y=y)
    np.save(tmp_path / "target.npy", X + 1)
    arguments = ["label", "source.npz", "--target", "target.npy", "--out", "run", "--method", "adabn"]
    done = subprocess.run(
        [sys.executable, "-m", "wherry", *arguments], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "leaked" not in done.stderr
