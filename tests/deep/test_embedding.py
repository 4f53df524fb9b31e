import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from samples import image_folder, picture, read_rows

from wherry import ImageSettings, InputError, embed, label, load
from wherry.deep.embedding import ImageEncoder

pytestmark = pytest.mark.filterwarnings("ignore::wherry.core.errors.InputWarning")


@pytest.fixture
def settings(tiny_vit):
    return ImageSettings(backbone=tiny_vit, image_size=32, precision="fp32")


@pytest.fixture
def flags(tiny_vit):
    return "--backbone", tiny_vit, "--image-size", "32", "--precision", "fp32"


@pytest.fixture
def embedded(monkeypatch):
    """The sizes of the batches that reach the network."""
    sizes, forward = [], ImageEncoder._forward
    monkeypatch.setattr(
        ImageEncoder, "_forward", lambda self, pixels: sizes.append(len(pixels)) or forward(self, pixels)
    )
    return sizes


def cosines(A, B):
    return (A * B).sum(1) / np.linalg.norm(A, axis=1) / np.linalg.norm(B, axis=1)


@pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
@pytest.mark.parametrize("precision", ["fp32", "auto"])
@pytest.mark.parametrize("backbone", ["tiny_vit", "tiny_resnet"])
def test_features_are_those_of_plain_timm(request, tmp_path, backbone, precision, device):
    folder = request.getfixturevalue(backbone)
    settings = ImageSettings(backbone=folder, image_size=32, precision=precision)
    found = embed(image_folder(tmp_path / "a", 3), settings=settings, device=device)
    network = timm.create_model(f"local-dir:{folder}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    with torch.no_grad():
        expected = network(torch.stack([transform(Image.open(tmp_path / "a" / name)) for name in found.ids])).numpy()
    assert cosines(found.X, expected).min() > (0.9999 if precision == "fp32" else 0.999)


def test_every_form_gives_the_features_of_the_rgb_file_that_looks_the_same(tmp_path, settings):
    colour = picture("red", 1)
    grey, pixels = colour.convert("L"), np.asarray(colour)
    clear = Image.fromarray(np.where((pixels == 255).all(2, keepdims=True), 0, np.asarray(colour.convert("RGBA"))))
    turned = Image.Exif()
    turned[0x0112] = 6
    deep = Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    forms = {
        "a.BMP": (colour, colour, {}),
        "a.Tiff": (colour, colour, {}),
        "a.webp": (colour, colour, {"lossless": True}),
        "grey.png": (grey, grey, {}),
        "palette.png": (colour, colour.quantize(4), {}),
        "alpha.png": (colour, clear, {}),
        "palette with alpha.png": (colour, clear.quantize(4), {}),
        "cmyk.tif": (colour, colour.convert("CMYK"), {}),
        "16.png": (grey, deep, {}),
        "16.tif": (grey, deep, {}),
        "turned.png": (colour, colour.rotate(90, expand=True), {"exif": turned}),
        "turned.JPG": (colour, colour.rotate(90, expand=True), {"exif": turned, "quality": 100, "subsampling": 0}),
        "cmyk.jpeg": (colour, colour.convert("CMYK"), {"quality": 100}),
    }
    for name, (look, image, options) in forms.items():
        image.save(tmp_path / name, **options)
        look.convert("RGB").save(tmp_path / f"{name}.plain.png")
    found, plain = (
        embed([tmp_path / f"{name}{end}" for name in forms], settings=settings).X for end in ("", ".plain.png")
    )
    np.testing.assert_allclose(found[:-2], plain[:-2], atol=1e-4)
    np.testing.assert_allclose(found[-2:], plain[-2:], atol=0.03)  # JPEG rounds.
    assert np.abs(plain[0] - plain[3]).max() > 0.3


def test_only_a_changed_file_is_embedded_anew(tmp_path, settings, embedded):
    folder = image_folder(tmp_path / "a", 3)
    before = embed(folder, settings=settings).X
    picture("red", 50, background=0).save(folder / "blue/1.png")
    embedded.clear()
    after = embed(folder, settings=settings).X
    assert (embedded, np.flatnonzero((before != after).any(1)).tolist()) == ([1], [1])


def test_a_killed_run_goes_on_where_it_stopped(tmp_path, settings, flags, embedded, monkeypatch):
    folder = image_folder(tmp_path / "a", 6)
    script = (
        "import os, sys; from wherry.frozen.cache import FeatureCache as C; from wherry.cli.app import main;"
        "put = C.put; C.put = lambda *a: (put(*a), os.kill(os.getpid(), 9)); main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", script, "embed", folder, "--out", tmp_path / "a.npz", "--device", "cpu", *flags]
    assert subprocess.run(command, check=False).returncode == -9
    resumed = embed(folder, settings=settings, device="cpu").X
    assert 0 < sum(embedded) < 18
    monkeypatch.setenv("WHERRY_CACHE", str(tmp_path / "another"))
    np.testing.assert_allclose(resumed, embed(folder, settings=settings, device="cpu").X, atol=1e-5)


def test_two_processes_give_the_features_of_one(tmp_path, settings, flags, torchrun, monkeypatch):
    folder = image_folder(tmp_path / "a", 5)
    (folder / "blue/1.png").write_bytes(b"broken")
    torchrun("-m", "wherry", "embed", folder, "--out", tmp_path / "a.npz", "--device", "cpu", *flags)
    monkeypatch.setenv("WHERRY_CACHE", str(tmp_path / "another"))
    alone, shared = embed(folder, settings=settings, device="cpu"), np.load(tmp_path / "a.npz")
    np.testing.assert_allclose(shared["X"], alone.X, atol=1e-5)
    np.testing.assert_equal((shared["ids"], shared["y"]), (alone.ids, alone.y))


def test_folders_in_labels_out(tmp_path, wherry, flags):
    first = image_folder(tmp_path / "first", colours=("green", "red"))
    second = image_folder(tmp_path / "second", background=235)
    target = image_folder(tmp_path / "target", 3, background=245)
    (first / ".DS_Store").write_bytes(b"\0")
    (first / "red/notes.txt").write_text("stray")
    (first / "red/cut.png").write_bytes((first / "red/0.png").read_bytes()[:70])
    (target / "blue/1.png").write_bytes(b"")
    assert wherry("label", first, second, "--target", target, "--out", tmp_path / "run", *flags)[0] == 0
    rows, summary = read_rows(tmp_path / "run/predictions.csv"), json.loads((tmp_path / "run/summary.json").read_text())
    assert rows[1] == {"id": "blue/1.png", "label": "", "confidence": ""}
    assert [row["label"] for row in rows[2:]] == ["blue", *3 * ["green"], *3 * ["red"]]
    assert [item["path"].rsplit("/", 1)[1] for item in summary["skipped"]] == ["cut.png", "1.png", "notes.txt"]
    assert (summary["accuracy"], summary["scored_rows"]) == (1, 8)
    assert wherry("predict", tmp_path / "run", target, "--out", tmp_path / "new.csv")[0] == 0
    assert [row["label"] for row in read_rows(tmp_path / "new.csv")] == [row["label"] for row in rows]


def test_lists_and_embedded_files_give_what_folders_give(tmp_path, settings):
    source, target = image_folder(tmp_path / "my photos"), image_folder(tmp_path / "b", 2, background=245)
    lines = [f"my photos/{path.parent.name}/{path.name} {path.parent.name}" for path in source.glob("*/*")]
    (tmp_path / "list.txt").write_text("\r\n".join(lines) + "\r\n\r\n")
    embed(source, out=tmp_path / "a.npz", settings=settings)
    expected = label(source, target, images=settings).probabilities
    for given in ("list.txt", "a.npz"):
        np.testing.assert_array_equal(label(tmp_path / given, target, images=settings).probabilities, expected)


def test_a_model_refuses_other_weights_and_follows_moved_ones(tmp_path, settings, tiny_resnet):
    folder = image_folder(tmp_path / "a")
    result = label(folder, folder, out=tmp_path / "run", images=settings)
    with pytest.raises(InputError, match="not those that the model was made with"):
        load(tmp_path / "run", backbone=tiny_resnet).predict(folder)
    moved = shutil.copytree(settings.backbone, tmp_path / "moved")
    np.testing.assert_array_equal(load(tmp_path / "run", backbone=moved).predict(folder), result.labels)
