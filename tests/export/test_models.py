"""Whole models, exported and then run by onnxruntime."""

import json
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx_agreement import run_onnx, session_of
from samples import blobs
from sklearn.datasets import load_svmlight_file
from sklearn.naive_bayes import GaussianNB

from wherry import AutoAdapt, InputError, InputWarning, RowsWarning, TableSettings, label, load

FORMAT_1 = Path(__file__).parents[1] / "formats/1"

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


def patients(seed, n_rows=400):
    """Each column bears on the label: numbers with gaps and a sentinel, categories, and a date."""
    rng = np.random.default_rng(seed)
    seen = pd.Series(pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(10**6, size=n_rows), "min"))
    frame = pd.DataFrame(
        {
            "id": [f"p{seed}-{row}" for row in range(n_rows)],
            "ward": rng.choice(["East", "West", "Süd", None], n_rows),
            "dose (mg)": rng.normal(seed / 4, 1, n_rows).round(2),
            "seen": seen.dt.strftime("%Y-%m-%d %H:%M").mask(rng.random(n_rows) < 0.05),
            "age": rng.normal(50, 10, n_rows),
        }
    )
    risk = frame["dose (mg)"] * (frame.age - 50) / 8 + (frame.ward == "Süd") + (seen.dt.day_of_week > 4)
    frame.loc[::9, "age"] = np.nan
    frame.loc[5::60, "dose (mg)"] = -999
    return frame.assign(label=np.array(["low", "médium", "high"])[np.digitize(risk, [0.2, 1.4])])


def assert_agrees(model, samples, folder, given=None):
    """`given` is what the graph takes for the samples."""
    model.export(folder / "model.onnx")
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    labels, probabilities = run_onnx(folder / "model.onnx", samples if given is None else given)
    expected = model.label(samples)
    assert labels.tolist() == expected.labels.tolist()
    # Rounding to float32 may take a row to the other side of one split.
    assert np.quantile(np.abs(probabilities - expected.probabilities), 0.98) < 1e-4


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metric": "balanced-accuracy", "class_shares": {"high": 0.05}},
        {"target_labels": dict(zip(patients(1).id[:30], [*patients(1).label[:27], *["other"] * 3], strict=True))},
        {"method": "meda"},
        {"method": "source-only"},
        {"method": "boosted-trees"},
    ],
    ids=lambda options: options.get("method", "-".join(["auto", *options])),
)
def test_a_table_gets_the_same_labels(options, tmp_path):
    model = label(patients(0), patients(1).drop(columns="label"), **options).model
    new = patients(2).drop(columns="label")
    new.loc[::11, "ward"] = "North"
    assert_agrees(model, new, tmp_path)


def test_an_array_of_clusters_gets_the_same_labels(tmp_path):
    model = label(blobs(300, spread=2), blobs(300, spread=2, shift=2, seed=1)[0]).model
    assert_agrees(model, blobs(300, spread=4, shift=2, seed=1)[0], tmp_path)


def test_the_command_writes_one_input_for_each_column(wherry, tmp_path):
    label(patients(0), patients(1), method="source-only").model.save(tmp_path / "model.safetensors")
    assert wherry("export", tmp_path, "--out", tmp_path / "model.onnx")[0] == 0
    session = session_of(tmp_path / "model.onnx")
    assert [(own.name, own.type, own.shape) for own in [*session.get_inputs(), *session.get_outputs()]] == [
        ("ward", "tensor(string)", ["rows", 1]),
        ("dose (mg)", "tensor(float)", ["rows", 1]),
        ("seen", "tensor(string)", ["rows", 1]),
        ("age", "tensor(float)", ["rows", 1]),
        ("label", "tensor(string)", ["rows"]),
        ("probabilities", "tensor(float)", ["rows", 3]),
    ]
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["high", "low", "médium"]

    (tmp_path / "theirs.onnx").write_text("someone's work")
    for name, reason in (("theirs.onnx", "wherry did not write it"), ("model.safetensors", "suffix .onnx")):
        status, _, error = wherry("export", tmp_path, "--out", tmp_path / name)
        assert (status, reason in error) == (2, True)


def test_values_that_float32_would_round_are_named_and_float64_keeps_them(tmp_path):
    X, y = blobs(300, 2, spread=2)
    frame = pd.DataFrame({"stamp": 1.7e9 + X[:, 0], "other": X[:, 1]})
    model = label(frame.assign(label=y), frame, method="boosted-trees").model
    with pytest.warns(InputWarning, match="rounds the values of 'stamp' enough .* `float64=True`"):
        model.export(tmp_path / "model.onnx")
    assert (run_onnx(tmp_path / "model.onnx", frame)[0] != model.predict(frame)).any()
    model.export(tmp_path / "model.onnx", float64=True)
    assert (run_onnx(tmp_path / "model.onnx", frame)[0] == model.predict(frame)).all()


def test_a_file_that_holds_rows_comes_with_a_warning(tmp_path, recwarn):
    for method, holds_rows in (("auto", False), ("1-nn", True)):
        label(blobs(), blobs(seed=1)[0], method=method).model.export(tmp_path / "model.onnx")
        assert any(warning.category is RowsWarning for warning in recwarn) == holds_rows


def test_what_cannot_be_exported_is_refused_by_name(tmp_path):
    frame = patients(0).drop(columns="seen")
    with pytest.raises(InputError, match=r"cannot be exported: .* `estimators`"):
        label(blobs(), blobs(seed=1)[0], method=AutoAdapt(estimators=[GaussianNB()])).model.export(tmp_path / "a.onnx")
    frame = frame.rename(columns={"label": "risk", "age": "label"})
    model = label(frame, frame, method="source-only", tables=TableSettings(label_column="risk")).model
    with pytest.raises(InputError, match="The column 'label' has the name of an ONNX output"):
        model.export(tmp_path / "a.onnx")
    assert not (tmp_path / "a.onnx").exists()


@pytest.mark.parametrize(
    "path",
    [
        path
        for folder in ("arrays", "counts", "frames", "roles", "sparse", "tables")
        for path in sorted((FORMAT_1 / folder).glob("*.safetensors"))
    ],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_a_model_of_format_1_is_exported(path, tmp_path):
    model = load(path)
    (samples,) = path.parent.glob("samples*")
    if samples.suffix == ".svmlight":
        given = load_svmlight_file(samples, zero_based=True)[0]
        given.resize(given.shape[0], model.inputs.width)
        given = given.toarray()
    else:
        given = np.load(samples) if samples.suffix == ".npy" else pd.read_csv(samples)
    assert_agrees(model, samples, tmp_path, given)


def test_frozen_images_are_exported_as_their_head(tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="the extra deep is not installed")
    monkeypatch.chdir(FORMAT_1 / "images")
    model = load("frozen-vit-auto.safetensors", device="cpu")
    assert_agrees(model, np.random.default_rng(0).normal(size=(20, model.inputs.width)), tmp_path)
    assert model.inputs.recipe in onnx.load(tmp_path / "model.onnx").graph.input[0].doc_string


def test_texts_are_exported_as_their_head(tmp_path):
    folder = FORMAT_1.with_name("2") / "text"
    model = load(folder / "auto.safetensors")
    table = pd.read_csv(folder / "samples.csv")
    assert_agrees(model, table, tmp_path, model.features(table).astype(np.float32))
    assert "Model.features" in onnx.load(tmp_path / "model.onnx").graph.input[0].doc_string


@pytest.mark.parametrize("name", ["m3sda-beta", "images/tuned-resnet-m3sda"])
def test_a_network_gets_the_same_labels(name, tmp_path):
    pytest.importorskip("torch", reason="the extra deep is not installed")
    model = load(FORMAT_1 / f"{name}.safetensors", device="cpu")
    model.estimator.precision = "fp32"
    image_format = model.estimator.blueprint_.format
    if image_format is None:
        assert_agrees(model, pd.read_csv(FORMAT_1 / "samples.csv"), tmp_path)
        return
    from PIL import Image

    images = np.random.default_rng(0).integers(256, size=(5, 5, 6, 3), dtype=np.uint8).repeat(10, 1).repeat(10, 2)
    cropped = np.stack([image_format.crop(Image.fromarray(image)) for image in images])
    assert_agrees(model, images, tmp_path, cropped)
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()
