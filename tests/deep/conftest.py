import json
import socket
import subprocess
import sys

import pytest

torch = pytest.importorskip("torch", reason="the extra deep is not installed")


def _saved(folder, architecture):
    import timm
    from safetensors.torch import save_file

    torch.manual_seed(0)
    options = {"img_size": 32} if "vit" in architecture else {}
    network = timm.create_model(architecture, num_classes=0, **options)
    save_file(network.state_dict(), folder / "model.safetensors")
    config = {**network.pretrained_cfg, "input_size": [3, 32, 32], "num_classes": 0}
    (folder / "config.json").write_text(
        json.dumps({"architecture": architecture, "num_classes": 0, "pretrained_cfg": config})
    )
    return str(folder)


@pytest.fixture(scope="session")
def tiny_resnet(tmp_path_factory):
    """A backbone folder with random weights, so that no test needs a download."""
    return _saved(tmp_path_factory.mktemp("resnet"), "test_resnet")


@pytest.fixture(scope="session")
def tiny_vit(tmp_path_factory):
    return _saved(tmp_path_factory.mktemp("vit"), "test_vit")


@pytest.fixture
def torchrun():
    """Run Python's arguments in two processes on loopback."""

    def run(*arguments):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        launcher = [
            "-m",
            "torch.distributed.run",
            "--nproc-per-node=2",
            "--master-addr=127.0.0.1",
            f"--master-port={port}",
        ]
        done = subprocess.run(
            [sys.executable, *launcher, *map(str, arguments)], capture_output=True, text=True, timeout=300, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
