"""What a model file gives away of the rows that it was made from. Each search also runs where it must succeed."""

import json
import re
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from samples import blobs

from wherry import RowsWarning, label, load
from wherry.base.task import TARGET
from wherry.numerics.kernels import squared_distances
from wherry.shallow.stages import Stage, UnitRows
from wherry.storage.model_file import read_model

OLD = Path(__file__).parents[1] / "formats/1/own-target"


def tensors_of(path):
    with safe_open(path, "numpy") as file:
        return [file.get_tensor(name) for name in file.keys()]  # noqa: SIM118 (not a dict)


def text_of(path):
    with safe_open(path, "numpy") as file:
        return file.metadata()["tree"]


def numbers_of(path):
    """All that the file holds: in tensors, in its JSON, and as text within tensors."""
    numbers = []
    json.loads(text_of(path), parse_float=lambda text: numbers.append(float(text)))
    for tensor in tensors_of(path):
        if tensor.dtype.kind == "f":
            numbers += tensor.ravel().tolist()
        elif tensor.dtype == np.uint8:
            numbers += map(float, re.findall(rb"-?\d+\.\d+", tensor.tobytes()))
    return np.array(numbers)


def share_found(path, X, monkeypatch, domain=TARGET):
    """The share of these rows that a tensor holds, as they are or in any form that a stage of the model gives them."""
    forms = [X]

    def recording(call):
        def recorded(stage, rows, domains):
            forms.append(call(stage, rows, domains))
            return forms[-1]

        return recorded

    estimator = load(path).estimator
    with monkeypatch.context() as patches:
        for kind in Stage.kinds.values():
            patches.setattr(kind, "__call__", recording(kind.__call__))
        estimator.predict(X, sample_domain=domain)
        estimator.novelty(X)
    matrices = [np.atleast_2d(tensor) for tensor in tensors_of(path) if tensor.dtype.kind == "f" and tensor.size]
    is_found = np.zeros(len(X), bool)
    # Narrower forms are probabilities, or could match by chance.
    for form in (form for form in forms if form.shape[1] > len(estimator.classes_)):
        for stored in (side for matrix in matrices for side in (matrix, matrix.T) if side.shape[1] == form.shape[1]):
            directions = [UnitRows()(np.nan_to_num(rows.astype(float)), None) for rows in (form, stored)]
            is_found |= squared_distances(*directions).min(1) < 1e-8
    return float(is_found.mean())


def clusters(n_rows, seed):
    return blobs(n_rows, spread=2.5, shift=2 * seed, seed=seed)


def saved(folder, *arguments, **options):
    path = folder / "model.safetensors"
    path.unlink(missing_ok=True)
    label(*arguments, **options).model.save(path)
    return path


@pytest.mark.parametrize("n_labels", [0, 30])
def test_the_default_model_holds_no_row(n_labels, tmp_path, monkeypatch):
    source = clusters(300, 0)
    X, y = clusters(300, 1)
    path = saved(tmp_path, source, X, target_labels=dict(enumerate(y[:n_labels])) or None)
    assert "kernel_head" in text_of(path)
    assert share_found(path, X, monkeypatch) == 0
    assert share_found(path, source[0], monkeypatch) == 0
    assert share_found(path, source[0], monkeypatch, domain=0) == 0
    assert max(map(len, tensors_of(path))) <= (300 + 300) / 10


@pytest.mark.parametrize("n_rows", [1, 2, 17])
def test_a_tiny_target_or_source_is_not_kept_as_its_mean(n_rows, tmp_path, monkeypatch):
    X = clusters(n_rows, 1)[0]
    path = saved(tmp_path, clusters(300, 0), X)
    assert share_found(path, X, monkeypatch) == 0
    assert share_found(path, X[:9].mean(0, keepdims=True), monkeypatch) == 0

    few = clusters(min(n_rows, 9), 2)
    path = saved(tmp_path, [clusters(300, 0), few], clusters(300, 1)[0])
    assert all(len(stage["offset"]) == 1 for stage in states_with("offset", read_model(path)))


def states_with(field, tree):
    if isinstance(tree, dict) and field in tree:
        yield tree
    elif isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            yield from states_with(field, branch)


def test_the_same_search_finds_the_rows_in_a_file_of_0_1_0(monkeypatch):
    """It was made from the same source and target as above."""
    X = np.load(OLD / "samples.npy")
    assert share_found(OLD / "auto.safetensors", X, monkeypatch) == 1


def patients(n_rows, seed):
    """With a skewed column, a sentinel, and a disease that only nine have."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.standard_normal((n_rows, 3)) + seed, columns=["a", "b", "c"])
    table["income"] = np.exp(rng.normal(10, 0.5, n_rows))
    table["label"] = np.where((table.a - seed) * (table.b - seed) + 0.3 * rng.standard_normal(n_rows) > 0, "yes", "no")
    table["weight"] = np.where(rng.random(n_rows) < 0.05, -999, rng.normal(80, 10, n_rows))
    table["disease"] = rng.choice(["flu", "gout"], n_rows)
    table.loc[:8, "disease"] = f"rare-{seed}"
    return table


@pytest.mark.parametrize(("method", "has_extremes"), [("auto", False), ("boosted-trees", True)])
def test_the_default_model_holds_no_rare_value(method, has_extremes, tmp_path):
    source = patients(600, 0)
    target = patients(400, 1)
    path = saved(tmp_path, source, target, method=method)
    assert "gout" in text_of(path)
    assert "rare-" not in text_of(path)

    both = pd.concat([source, target])
    lightest = both.weight[both.weight > 0].min()
    secrets = [*both.select_dtypes("number").to_numpy().ravel(), (lightest - 999) / 2]
    secrets = np.setdiff1d(secrets, [-999])
    is_held = np.isclose(secrets[:, None], np.unique(numbers_of(path)), rtol=1e-11, atol=0).any(1)
    assert is_held.any() == has_extremes
    assert has_extremes or "forest" in text_of(path)


def test_no_tensor_grows_with_the_rows(tmp_path):
    """Once there are enough of them to fill all groups."""
    sizes = []
    for n_rows in (3000, 6000):
        path = saved(tmp_path, clusters(600, 0), clusters(n_rows, 1)[0])
        assert max(map(len, tensors_of(path))) <= 300
        sizes.append(path.stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]


@pytest.mark.parametrize("method", ["auto", "source-only", "meda", "1-nn"])
def test_a_model_with_rows_says_so_when_it_is_saved(method, tmp_path, monkeypatch):
    source = clusters(90, 0)
    model = label(source, clusters(90, 1)[0], method=method).model
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RowsWarning)
        model.save(tmp_path / "model.safetensors")
    has_rows = share_found(tmp_path / "model.safetensors", source[0], monkeypatch, domain=0) > 0
    assert has_rows == (method in ("meda", "1-nn"))
    assert [warning.category for warning in caught] == [RowsWarning] * has_rows


def test_the_command_says_so_too(wherry, tmp_path):
    np.savez(tmp_path / "a.npz", X=blobs()[0], y=blobs()[1])
    status, *printed = wherry(
        "label", tmp_path / "a.npz", "--target", tmp_path / "a.npz", "--method", "meda", "--out", tmp_path / "run"
    )
    assert status == 0
    assert "This meda model holds training rows" in "".join(printed)


def test_so_does_an_old_default_model_and_one_that_learnt_from_a_tiny_target(tmp_path):
    with pytest.warns(RowsWarning):
        load(OLD / "auto.safetensors").save(tmp_path / "old.safetensors")
    with pytest.warns(RowsWarning):
        saved(tmp_path, blobs(), blobs(4, seed=1)[0], target_labels={0: 1})
