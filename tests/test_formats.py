"""Model files of every released format give the labels that they gave when they were written."""

import lzma
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from samples import read_rows

from wherry import load
from wherry.storage.model_file import FORMAT_VERSION

FORMATS = Path(__file__).with_name("formats")
MODELS = sorted(path for path in FORMATS.rglob("*.safetensors") if "backbones" not in path.parts)
NETWORK_FOLDERS = ("networks", "own-module", "images", "digits")

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


def name_of(path):
    return "-".join(path.relative_to(FORMATS).with_suffix("").parts)


@pytest.fixture
def opened(monkeypatch):
    """Load a stored model as it was made: beside its backbone's folder, and in full precision."""

    def open_model(path, folder):
        monkeypatch.chdir(folder)
        if folder.name not in NETWORK_FOLDERS and "m3sda" not in path.stem:
            return load(path)
        torch = pytest.importorskip("torch", reason="the extra deep is not installed")
        monkeypatch.setattr("wherry.deep.hardware._fastest_dtype", lambda device: torch.float32)
        if folder.name != "own-module":
            return load(path, device="cpu")
        return load(path, device="cpu", backbone=torch.nn.Sequential(torch.nn.Linear(5, 8), torch.nn.BatchNorm1d(8)))

    return open_model


def assert_same_predictions(found_path, expected_path):
    found = read_rows(found_path)
    expected = read_rows(expected_path)
    assert [(row["id"], row["label"]) for row in found] == [(row["id"], row["label"]) for row in expected]
    assert [float(row["confidence"]) for row in found] == pytest.approx(
        [float(row["confidence"]) for row in expected], abs=2e-3
    )


def samples_in(folder):
    (samples,) = folder.glob("samples*")
    return samples


@pytest.mark.parametrize("path", MODELS, ids=name_of)
def test_an_old_model_gives_its_labels_also_once_saved_in_todays_format(path, opened, tmp_path):
    model = opened(path, path.parent)
    model.label_into(tmp_path / "old.csv", samples_in(path.parent))
    assert_same_predictions(tmp_path / "old.csv", path.with_suffix(".csv"))

    again = tmp_path / path.name
    model.save(again)
    with safe_open(again, "numpy") as file:
        assert file.metadata()["wherry_format"] == str(FORMAT_VERSION)
    opened(again, path.parent).label_into(tmp_path / "new.csv", samples_in(path.parent))
    assert_same_predictions(tmp_path / "new.csv", path.with_suffix(".csv"))


@pytest.mark.parametrize("path", [path for path in MODELS if path.with_suffix(".npy").exists()], ids=name_of)
def test_an_old_estimator_gives_its_probabilities_in_every_domain(path, opened):
    X = np.load(samples_in(path.parent))
    found = opened(path, path.parent).estimator.predict_proba(X, sample_domain=np.arange(len(X)) % 3 - 1)
    np.testing.assert_allclose(found, np.load(path.with_suffix(".npy")), atol=1e-4)


def test_an_old_network_for_digits_gives_its_labels(opened, tmp_path):
    folder = FORMATS / "1/digits"
    path = tmp_path / "adabn.safetensors"
    path.write_bytes(lzma.decompress((folder / "adabn.safetensors.xz").read_bytes()))
    opened(path, folder).label_into(tmp_path / "found.csv", samples_in(folder))
    path.unlink()
    assert_same_predictions(tmp_path / "found.csv", folder / "adabn.csv")


def test_the_command_predicts_with_an_old_model(wherry, tmp_path):
    folder = FORMATS / "1"
    assert wherry("predict", folder / "auto.safetensors", samples_in(folder), "--out", tmp_path / "found.csv")[0] == 0
    assert_same_predictions(tmp_path / "found.csv", folder / "auto.csv")
