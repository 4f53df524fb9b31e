import socket
import subprocess
import sys

import pytest

pytest.importorskip("torch", reason="the extra deep is not installed")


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
