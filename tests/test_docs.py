"""The docs' `sh` and `python` examples run, on small files with the names that they use."""

import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import blobs, image_folder

from wherry.registry import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text("utf-8"))


def fill_in(path):
    """As the person does between two commands."""
    sheet = pd.read_csv(path)
    sheet.assign(label=pd.read_csv("site_c.csv").label[sheet.id].to_numpy()).to_csv(path, index=False)


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my_domains").mkdir()
    tables = {}
    for seed, site in enumerate("ABC"):
        X, y = blobs(shift=0.5, seed=seed)
        tables[site] = pd.DataFrame(X).add_prefix("f").assign(label=np.array(["oak", "elm", "ash"])[y])
        for folder in (".", "my_domains"):
            tables[site].to_csv(f"{folder}/site_{site.lower()}.csv", index=False)
    tables["C"].drop(columns="label").to_csv("tomorrow.csv", index=False)
    pd.concat(table.assign(site=site) for site, table in tables.items()).to_csv("all_sites.csv", index=False)
    for name, shade in (("photos", 255), ("paintings", 200), ("sketches", 150), ("new_sketches", 151)):
        image_folder(tmp_path / name, background=shade)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, files, wherry, request, monkeypatch):
    if re.search("photos|torch|wherry.deep", str(examples(page))):
        if not find_spec("torch"):
            pytest.skip("the extra deep is not installed")
        for name in ("core.image_settings.DEFAULT_BACKBONE", "deep.extractors.TUNED_BACKBONE"):
            monkeypatch.setattr(f"wherry.{name}", request.getfixturevalue("tiny_resnet"))
    names = {"__name__": "__main__"}
    for language, text in examples(page):
        if language == "python":
            exec(text, names)
        for line in text.splitlines() if language == "sh" else ():
            status, _, error = wherry(
                *shlex.split(line, comments=True)[1:], *["--set", "n_steps=2"] * ("m3sda" in line)
            )
            assert status == 0, f"{line}\n{error}"
            if "--ask" in line:
                fill_in(Path(line.split("--out ")[1].split()[0], "to_label.csv"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        assert (page.parent / path).exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", (page.parent / path).read_text("utf-8"))
            assert anchor in [title.lower().replace(" ", "-") for title in titles], anchor


def test_every_method_is_in_the_manual():
    assert [name for name in METHODS if f"`{name}`" not in (ROOT / "docs/methods.md").read_text("utf-8")] == []
