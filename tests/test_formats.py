"""Model files of every released format give the labels that they gave when they were written."""

from importlib.util import find_spec
from pathlib import Path

import pytest
from samples import read_rows

MODELS = sorted(Path(__file__).with_name("formats").glob("*/*.safetensors"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_an_old_model_still_gives_its_labels(model, wherry, tmp_path):
    if "m3sda" in model.stem and not find_spec("torch"):
        pytest.skip("the extra deep is not installed")
    assert wherry("predict", model, model.with_name("samples.csv"), "--out", tmp_path / "found.csv")[0] == 0
    found, expected = read_rows(tmp_path / "found.csv"), read_rows(model.with_suffix(".csv"))
    assert [(row["id"], row["label"]) for row in found] == [(row["id"], row["label"]) for row in expected]
    assert [float(row["confidence"]) for row in found] == pytest.approx(
        [float(row["confidence"]) for row in expected], abs=2e-3
    )
