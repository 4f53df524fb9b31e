"""Each script in examples/ runs, and shows what it says."""

import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a script in an empty folder, and give its output and the accuracies in it."""
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr("sys.argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
        out = capsys.readouterr().out
        assert Path(re.search(r"Report: (.*)", out)[1]).is_file()
        return out, [int(percent) for percent in re.findall(r"Accuracy.*?: (\d+)%", out)]

    return run


def test_table(run):
    out, (unadapted, adapted) = run("table")
    assert adapted > unadapted + 20
    assert "'humidity' is scaled" in out


def test_text(run):
    out, (unadapted, adapted) = run("text")
    assert adapted > unadapted + 5
    assert "bad: The lid" in out
    assert "good: A superb" in out


def test_images(run, request):
    pytest.importorskip("torch", reason="the extra deep is not installed")
    out, _ = run("images", request.getfixturevalue("tiny_resnet"))  # Its weights are random, so it may be wrong.
    assert len(re.findall(r"Least certain: \w+/\d+\.png as (triangle|square|circle)", out)) == 3


def test_fifty_labels(run):
    _, (before, _, after) = run("fifty_labels")
    assert after > before + 25


def test_every_example_has_a_test_and_is_in_the_manual():
    index = (EXAMPLES.parent / "docs/index.md").read_text("utf-8")
    for script in EXAMPLES.glob("*.py"):
        assert f"test_{script.stem}" in globals()
        assert f"examples/{script.name}" in index
