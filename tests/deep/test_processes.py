"""Two processes under torchrun, each in a folder of its own, as on two machines."""

import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from samples import blobs, image_folder

from wherry import M3SDA, InputError, InputWarning
from wherry.deep.checkpoints import Checkpoint
from wherry.deep.hardware import Hardware

IN_OWN_FOLDER = """
import os, sys
os.chdir(os.path.join(sys.argv[1], os.environ["RANK"]))
os.environ["WHERRY_CACHE"] = os.path.abspath("cache")
from wherry.cli.app import main

def log_calls(owner, name):
    plain = getattr(owner, name)
    def logged(*arguments):
        print(name, file=open("calls.txt", "a"))
        return plain(*arguments)
    setattr(owner, name, logged)
"""


@pytest.fixture
def on_two_machines(tmp_path, torchrun):
    def run(script):
        for rank in "01":
            (tmp_path / rank).mkdir(exist_ok=True)
        (tmp_path / "script.py").write_text(IN_OWN_FOLDER + script)
        torchrun(tmp_path / "script.py", tmp_path)

    return run


def test_a_resumed_benchmark_gives_the_unbroken_one_and_is_written_once(tmp_path, on_two_machines):
    (tmp_path / "domains").mkdir()
    for seed in range(3):
        X, y = blobs(60, spread=1 + seed, shift=3 * seed, seed=seed)
        np.savez(tmp_path / f"domains/{seed}.npz", X=X, y=y)
    on_two_machines("""
command = "bench ../domains --method m3sda --set n_steps=20 --device cpu --out".split()
assert main([*command, "resumed", "--target", "0.npz"]) == 0
assert main([*command, "resumed"]) == main([*command, "unbroken"]) == 0
""")
    assert (tmp_path / "0/resumed/table.csv").read_text() == (tmp_path / "0/unbroken/table.csv").read_text()
    assert not (tmp_path / "1/resumed").exists()


def test_work_that_cannot_be_shared_is_done_once(tmp_path, on_two_machines, tiny_resnet):
    for name in ("source", "target"):
        image_folder(tmp_path / name, 4)
    (tmp_path / "target/red/0.png").write_bytes(b"broken")
    on_two_machines(f"""
import wherry, wherry.workflow.inputs
from wherry.runtime.processes import once_per_machine
log_calls(wherry.MEDA, "_learn")
log_calls(wherry.workflow.inputs, "fault_of")
command = "label ../source --target ../target --backbone {tiny_resnet} --image-size 32 --device cpu --out".split()
assert main([*command, "meda", "--method", "meda"]) == 0
assert main([*command, "bad", "--class-share", "unknown=0.5"]) == 2
assert main([*command, "tuned", "--method", "adabn", "--set", "n_steps=2"]) == 0
once_per_machine(lambda: print("download", file=open("calls.txt", "a")))
""")
    first, second = ((tmp_path / rank / "calls.txt").read_text().split() for rank in "01")
    assert [(first.count(name), second.count(name)) for name in ("_learn", "download")] == [(1, 0), (1, 0)]
    assert first.count("fault_of") == second.count("fault_of") == 12
    assert "0.png" in json.dumps(json.loads((tmp_path / "0/tuned/summary.json").read_text())["notes"])


STOPPED = """
import sys, numpy as np, wherry
from wherry.deep.checkpoints import Checkpoint
save = Checkpoint.save
def save_and_stop(checkpoint, state):
    save(checkpoint, state)
    print("stopped at step", state["done"])
    sys.exit(0)
Checkpoint.save = save_and_stop
X = np.random.default_rng(0).normal(size=(4000, 4))
wherry.AdaBN(device="cpu", checkpoint_seconds=0).fit(X, X[:, 0] > 0, X_target=X[:50])
"""


def test_a_checkpoint_of_another_schedule_is_not_taken_up(tmp_path, torchrun):
    """By default, one process makes 625 steps of 64 rows, and two make 313 of 128."""
    (tmp_path / "script.py").write_text(STOPPED)
    subprocess.run([sys.executable, tmp_path / "script.py"], check=True)
    assert "stopped at step 1" in torchrun(tmp_path / "script.py")


@pytest.mark.parametrize(("first", "second"), [("fp32", "fp16"), ("fp16", "bf16")])
def test_a_run_goes_on_in_another_precision(monkeypatch, first, second):
    X, y = blobs(60)
    saved_steps = []
    save = Checkpoint.save

    def save_and_stop(checkpoint, state):
        save(checkpoint, state)
        saved_steps.append(state["done"])
        if state["done"] == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)
    settings = {"n_steps": 6, "checkpoint_seconds": 0, "device": "cpu"}
    with pytest.raises(KeyboardInterrupt):
        M3SDA(precision=first, **settings).fit(X, y, X_target=X + 1)
    M3SDA(precision=second, **settings).fit(X, y, X_target=X + 1)
    assert saved_steps == [1, 2, 3, 4, 5]


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over(monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice.")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", no_kernel)
    with pytest.warns(InputWarning, match="The CPU is used"):
        assert Hardware.choose("auto").device.type == "cpu"
    with pytest.raises(InputError, match="no kernel image"):
        Hardware.choose("cuda")


def test_running_out_of_gpu_memory_names_the_settings_to_lower(monkeypatch):
    def too_large(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(M3SDA, "step", too_large)
    X, y = blobs(60)
    with pytest.raises(InputError, match="Lower batch_size"):
        M3SDA().fit(X, y, X_target=X)


@pytest.mark.parametrize("is_there", [False, True])
def test_apples_gpu_is_taken_when_asked_for(monkeypatch, is_there):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: is_there)
    if is_there:
        assert Hardware.choose("mps") == Hardware(torch.device("mps"), torch.float32)
    else:
        with pytest.raises(InputError, match="no Apple GPU"):
            Hardware.choose("mps")
