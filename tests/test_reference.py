"""The API reference is complete, its examples give what they show, and it builds into pages that work offline."""

import doctest
import inspect
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import griffe
import numpy as np
import pandas as pd
import pytest
from samples import blobs

import wherry
from wherry.registry import METHODS

ROOT = Path(__file__).parents[1]
NEEDS_TORCH = pytest.mark.skipif(not find_spec("torch"), reason="the extra deep is not installed")
ESTIMATORS = [home.split(":")[1] for home in METHODS.values()]
FUNCTIONS = ["label", "load", "embed", "register_method", "moment_distance", "cross_moment_divergence"]
SETTINGS = ["TableSettings", "ImageSettings"]


def cases(names):
    """Deep methods are the names that `__all__` leaves out."""
    without_torch = set(wherry.__all__) - {"embed"}
    return [pytest.param(name, marks=() if name in without_torch else NEEDS_TORCH) for name in names]


def described(documented, section):
    """The names that have a description in that section, of its own docstring or of a base class's."""
    owners = getattr(documented, "__mro__", [documented])
    names = set()
    for owner in (owner for owner in owners if owner.__module__.startswith("wherry.")):
        for part in griffe.Docstring(owner.__doc__ or "").parse("numpy", warnings=False):
            if part.kind.value == section:
                names |= {entry.name for entry in part.value if entry.description}
    return names


@pytest.mark.parametrize("name", cases([*ESTIMATORS, *FUNCTIONS, *SETTINGS]))
def test_every_parameter_is_described(name):
    documented = getattr(wherry, name)
    assert described(documented, "parameters") == set(inspect.signature(documented).parameters)


@pytest.mark.parametrize("name", cases(ESTIMATORS))
def test_every_estimator_names_its_paper(name):
    assert re.search(r"References\n-+\n\w", getattr(wherry, name).__doc__)


@pytest.mark.parametrize("name", cases(name for name in dir(wherry) if not name.endswith(("Error", "Warning"))))
def test_the_example_gives_what_it_shows(name, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("wherry.registry._registered", {})
    if name == "embed":
        monkeypatch.setattr("wherry.core.image_settings.DEFAULT_BACKBONE", request.getfixturevalue("tiny_resnet"))
    example = doctest.DocTestParser().get_doctest(getattr(wherry, name).__doc__, {"__name__": "example"}, name, "", 0)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted > 0
    assert outcome.failed == 0


def test_the_manual_builds_strictly_and_loads_nothing_from_the_network(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    build = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert build.returncode == 0, build.stderr
    text = "".join(path.read_text("utf-8") for kind in ("html", "css") for path in tmp_path.rglob(f"*.{kind}"))
    assert [name for name in dir(wherry) if f'id="wherry.{name}"' not in text] == []
    assert re.findall(r"""(?:src=|<link[^>]*href=|url\(|@import )["']?(?:https?:)?//[^"')]*""", text) == []


def key_paths(summary, objects):
    """Each key as `a`, or as `a.b` within the named objects and lists of objects."""
    paths = set(summary)
    for name in objects & paths:
        entries = summary[name] if isinstance(summary[name], list) else [summary[name]]
        paths |= {f"{name}.{key}" for entry in entries for key in entry}
    return paths


@NEEDS_TORCH
@pytest.mark.filterwarnings("ignore::wherry.InputWarning")
def test_the_page_on_the_summary_has_the_keys_of_real_summaries():
    page = (ROOT / "docs/summary.md").read_text("utf-8")
    documented = set(re.findall(r"`([\w.]+)`", "".join(re.findall(r"(?m)^\| [^|]*", page))))
    objects = {key.split(".")[0] for key in documented if "." in key}

    def table(seed):
        X, y = blobs(shift=1, seed=seed)
        return pd.DataFrame(X).add_prefix("f").assign(label=y)

    sources = [table(0), table(1)]
    target = table(2)
    harmful = table(3).assign(label=np.random.default_rng(0).integers(3, size=90))
    with_copy = [frame.assign(copy=frame.label) for frame in (*sources, target)]
    results = [
        wherry.label([*sources, harmful], target, target_labels=target.label[:12].to_dict()),
        wherry.label(with_copy[:2], with_copy[2], method="source-only"),
        wherry.label(sources, target, method="meda"),
        wherry.label(sources, target, method="m3sda", settings={"n_steps": 2}),
    ]
    assert set().union(*(key_paths(result.summary, objects) for result in results)) == documented | objects
