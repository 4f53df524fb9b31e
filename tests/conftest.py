import os
from pathlib import Path

import pytest
from hypothesis import settings

from wherry.cli.app import main

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WHERRY_CACHE", str(tmp_path / "cache"))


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
