import json

import numpy as np
import pytest
from samples import blobs

from wherry import label


@pytest.fixture
def domains(tmp_path):
    """In c, two classes have changed places."""
    (folder := tmp_path / "domains").mkdir()
    X, y = blobs(150, spread=4, seed=1)
    np.savez(folder / "c.npz", X=X, y=np.array([1, 0, 2])[y])
    X, y = blobs(150, spread=4)
    np.savez(folder / "a.npz", X=X, y=y)
    return folder


def test_a_learning_curve_is_what_label_gives_beside_the_baselines(domains, tmp_path, wherry):
    out = tmp_path / "out"
    options = "--target", "c.npz", "--labels", 10, "--labels", 30, "--target-rows", 100, "--out", out
    status, output, _ = wherry("bench", domains, *options)
    assert status == 0
    assert output.splitlines()[0].split() == ["Target", "labels", "0", "10", "30"]
    records = {record["column"]: record for record in map(json.loads, (out / "results.jsonl").read_text().splitlines())}
    assert records["auto"]["accuracy"] < 0.45
    for baseline in ("labels alone", "pooled logistic", "pooled LightGBM"):
        assert records[f"{baseline}, 30"]["accuracy"] > records["auto"]["accuracy"] + 0.03
    asked = records["auto, 30 asked for"]
    assert min(asked["gain"], asked["new_rows_gain"]) > 0.3
    assert (out / "learning_curves.png").read_bytes().startswith(b"\x89PNG")

    with np.load(domains / "c.npz") as file:
        X, y = file["X"][:100], file["y"][:100]
    labels = {row: y[row] for row in label(domains / "a.npz", X).ask(30)}
    result = label(domains / "a.npz", (X, y), target_labels=labels)
    assert (asked["accuracy"], asked["estimated_accuracy"]) == pytest.approx(
        (result.accuracy, result.estimated_accuracy)
    )


def test_a_learning_curve_needs_auto(domains, wherry):
    status, _, error = wherry("bench", domains, "--labels", 10, "--method", "meda")
    assert (status, "needs the method auto" in error) == (2, True)
