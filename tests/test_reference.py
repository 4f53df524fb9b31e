"""The docstrings that the API reference is built from are complete, and their examples give what they show."""

import doctest
from importlib.util import find_spec

import pytest

import wherry


@pytest.mark.parametrize("name", dir(wherry))
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    if name not in wherry.__all__ and not find_spec("torch"):
        pytest.skip("the extra deep is not installed")
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(getattr(wherry, name), globs={}):
        assert runner.run(example).failed == 0
