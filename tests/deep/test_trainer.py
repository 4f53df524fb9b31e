import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from samples import blobs, image_folder, read_rows

from wherry import M3SDA, ImageSettings, InputError, M3SDABeta, label, load
from wherry.core.errors import DivergenceError
from wherry.deep.trainer import Trainer
from wherry.registry import METHODS
from wherry.storage.model_file import read_model

DEEP = [name for name, home in METHODS.items() if ".deep." in home]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
(Xs, ys), (Xt, yt) = blobs(65), blobs(33, seed=1)


@pytest.fixture
def folders(tmp_path):
    return [image_folder(tmp_path / str(background), 4, background=background) for background in (255, 225, 240)]


def weights(path):
    return read_model(path)["method"]["fitted"]["weights"]


WITHOUT_BATCH_NORM = """
import os, sys, numpy as np, torch, wherry
rng = np.random.default_rng(0)
X, y, domain = rng.normal(size=(90, 5)), rng.integers(3, size=90), np.arange(90) % 3 - 1
for name in sys.argv[2:]:
    torch.manual_seed(int(os.environ.get("RANK", 0)))
    G = torch.nn.Sequential(torch.nn.Linear(5, 8), torch.nn.Tanh())
    model = wherry.registry.method_class(name)(backbone=G, n_steps=6, batch_size=8, device="cpu").fit(X, y, domain)
    model.save(f"{sys.argv[1]}/{name}-{os.environ.get('RANK')}-of-{os.environ.get('WORLD_SIZE')}")
"""


def test_two_processes_give_the_weights_of_one(tmp_path, torchrun):
    (script := tmp_path / "train.py").write_text(WITHOUT_BATCH_NORM)
    subprocess.run([sys.executable, script, tmp_path, *DEEP], check=True)
    torchrun(script, tmp_path, *DEEP)
    for name in DEEP:
        alone = weights(tmp_path / f"{name}-None-of-None")
        for rank in (0, 1):
            for key, shared in weights(tmp_path / f"{name}-{rank}-of-2").items():
                np.testing.assert_allclose(shared, alone[key], atol=1e-5, err_msg=f"{name} {key}")


def test_the_command_trains_on_images_under_two_processes(tmp_path, folders, tiny_resnet, torchrun):
    options = [
        "--method",
        "m3sda-beta",
        "--image-size",
        "32",
        "--device",
        "cpu",
        "--set",
        "n_steps=2",
        "--set",
        "batch_size=4",
    ]
    torchrun(
        "-m",
        "wherry",
        "label",
        *folders[:2],
        "--target",
        folders[2],
        "--out",
        tmp_path / "run",
        "--backbone",
        tiny_resnet,
        *options,
    )
    assert len(read_rows(tmp_path / "run/predictions.csv")) == 12


def test_a_killed_run_that_is_resumed_equals_an_unbroken_one(tmp_path, folders, tiny_resnet, wherry, monkeypatch):
    options = (
        "--method m3sda-beta --image-size 32 --device cpu --set n_steps=6 --set batch_size=4 --set checkpoint_seconds=0"
    )
    command = ["label", *folders[:2], "--target", folders[2], "--backbone", tiny_resnet, *options.split(), "--out"]
    script = (
        "import os, sys; from wherry.deep.checkpoints import Checkpoint as C; from wherry.cli.app import main;"
        "save = C.save;"
        "C.save = lambda c, state: (save(c, state), state['done'] == 4 and os.kill(os.getpid(), 9)); main(sys.argv[1:])"
    )
    assert subprocess.run([sys.executable, "-c", script, *command, tmp_path / "resumed"], check=False).returncode == -9
    steps, set_rates = [], Trainer._set_learning_rates
    monkeypatch.setattr(Trainer, "_set_learning_rates", lambda self, n: steps.append(self._done) or set_rates(self, n))
    assert wherry(*command, tmp_path / "resumed")[0] == wherry(*command, tmp_path / "unbroken")[0] == 0
    assert steps == [4, 5, 0, 1, 2, 3, 4, 5]
    np.testing.assert_equal(*(weights(tmp_path / run / "model.safetensors") for run in ("resumed", "unbroken")))


@pytest.mark.parametrize("method", DEEP)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_fine_tuning_on_folders_gives_a_model_that_needs_no_backbone_files(
    tmp_path, folders, tiny_resnet, method, device
):
    (folders[2] / "red/0.png").write_bytes(b"broken")
    images, settings = ImageSettings(backbone=tiny_resnet, image_size=32), {"n_steps": 3, "batch_size": 4}
    with pytest.warns(UserWarning, match="0.png"):
        result = label(
            folders[:2],
            folders[2],
            out=tmp_path / "run",
            method=method,
            settings=settings,
            images=images,
            device=device,
        )
    assert json.loads((tmp_path / "run/summary.json").read_text())["images"] is None
    assert np.isfinite(result.confidence).tolist() == [True] * 8 + [False] + [True] * 3
    again = load(tmp_path / "run", device=device, backbone="gone").predict_proba(folders[2] / "blue")
    np.testing.assert_allclose(again, result.probabilities[:4], atol=0.02)


def test_a_frozen_backbone_trains_the_small_network(folders, tiny_vit):
    settings = {"frozen": True, "backbone": tiny_vit, "image_size": 32, "n_steps": 60}
    result = label(folders[:2], folders[2], method="m3sda", settings=settings)
    assert (result.model.estimator.blueprint_.kind, result.accuracy) == ("vector", 1)


def test_small_images_in_an_array_get_the_digit_network():
    images = np.random.default_rng(0).integers(256, size=(12, 16, 16), dtype=np.uint8)
    result = label((images, np.arange(12) % 2), images[:3], method="m3sda", settings={"n_steps": 1, "batch_size": 2})
    assert result.model.estimator.transform(images[:1]).shape == (1, 2048)


def test_an_own_module_is_left_as_it_is_and_handed_to_load(tmp_path):
    module = torch.nn.Linear(12, 7)
    before = module.weight.clone()
    model = M3SDA(backbone=module, n_steps=20).fit(Xs, ys, X_target=Xt)
    model.save(tmp_path / "m")
    assert torch.equal(module.weight, before)
    np.testing.assert_array_equal(load(tmp_path / "m", backbone=torch.nn.Linear(12, 7)).predict(Xt), model.predict(Xt))
    with pytest.raises(InputError, match="backbone=module"):
        load(tmp_path / "m")


@pytest.mark.parametrize(
    ("X", "domain", "target"),
    [(Xs, 0, Xt), (Xs, 0, Xs), (Xs, np.arange(65) // 64, Xt[:1]), (Xs * 0, np.arange(65) % 2, Xt * 0)],
    ids=["one more than a batch", "identical domains", "domains of one row", "constant rows"],
)
@pytest.mark.parametrize("method", DEEP)
def test_degenerate_domains_give_no_crash_and_no_nan(method, X, domain, target):
    from wherry.registry import method_class

    model = method_class(method)(n_steps=8, batch_size=64).fit(X, ys, domain, X_target=target)
    assert np.isfinite(model.predict_proba(target)).all()


def test_a_diverging_loss_stops_the_run():
    with pytest.raises(DivergenceError, match="Lower learning_rate"):
        M3SDABeta(learning_rate=1e30).fit(Xs, ys, X_target=Xt)


@needs_gpu
def test_a_gpu_that_runs_out_of_memory_gives_a_message(folders):
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(2**28 / torch.cuda.mem_get_info()[1])
    settings = {"backbone": "digits", "batch_size": 4096, "n_steps": 1}
    try:
        with pytest.raises(InputError, match="Lower batch_size"):
            label(folders[:2], folders[2], method="m3sda", settings=settings, device="cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


@needs_gpu
def test_two_processes_train_on_cuda(tmp_path, folders, tiny_resnet, torchrun):
    options = f"--method m3sda-beta --image-size 32 --device cuda --set n_steps=4 --backbone {tiny_resnet}"
    torchrun("-m", "wherry", "label", *folders[:2], "--target", folders[2], "--out", tmp_path / "run", *options.split())
    assert len(read_rows(tmp_path / "run/predictions.csv")) == 12


@needs_gpu
@pytest.mark.parametrize("precision", ["fp32", "bf16", "fp16"])
def test_cuda_learns_in_every_precision(precision):
    assert M3SDABeta(device="cuda", precision=precision, n_steps=60).fit(Xs, ys, X_target=Xt).score(Xt, yt) > 0.95
