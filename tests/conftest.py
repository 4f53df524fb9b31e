import json
import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

from wherry.cli.app import main

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Else onnxruntime reports its use over the network.
settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WHERRY_CACHE", str(tmp_path / "cache"))


@pytest.fixture(autouse=True)
def _no_sentence_encoder(monkeypatch):
    """So that a test downloads one only if it names it."""
    monkeypatch.setattr("wherry.text.choice.DEFAULT_ENCODER", "none")


@pytest.fixture(autouse=True)
def _no_large_download(monkeypatch):
    """A test that falls back on the default backbone fails at once, and does not fetch 813 MB."""
    monkeypatch.setattr("wherry.core.image_settings.DEFAULT_BACKBONE", "tests must name a small backbone")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("WHERRY_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("WHERRY_DATA does not name the folder of real data sets")
    return Path(folder)


@pytest.fixture
def wherry(capsys):
    """Run the command in this process, and give its exit status, stdout and stderr."""

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def serve(monkeypatch):
    """Serve a folder on loopback, and give its address."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(folder):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def _saved(folder, architecture):
    import timm
    import torch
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
