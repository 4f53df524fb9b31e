"""The docs' `sh` and `python` examples run, on small files with the names that they use."""

import json
import re
import shlex
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import docs_tables
import numpy as np
import pandas as pd
import pytest
from remarks import reviews, text_folder
from samples import blobs, image_folder

from wherry.registry import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SERVING = ROOT / "docs/serving.md"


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
    for seed, name in enumerate(("books", "kitchen", "garden", "new_reviews")):
        reviews(seed, 40).to_csv(f"{name}.csv", index=False)
    for seed, name in enumerate(("old_mail", "new_mail")):
        text_folder(tmp_path / name, reviews(seed, 40))


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page) and page != SERVING], ids=lambda p: p.name)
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


def test_each_way_of_serving_gives_the_same_labels(files, wherry, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("site_a", "site_b", "site_c", "tomorrow"):  # Gaps, a flag and a category must arrive too.
        table = pd.read_csv(f"{name}.csv")
        soil = pd.cut(table.f0, 3, labels=["clay", "loam", "sand"]).mask(table.index % 9 == 0)
        table = table.assign(f1=table.f1.mask(table.index % 7 == 0), wet=table.f2 > 0, soil=soil)
        table.to_csv(f"{name}.csv", index=False)
    for language, text in examples(SERVING):
        for line in text.splitlines() if language == "sh" else ():
            assert wherry(*shlex.split(line)[1:])[0] == 0, line
    expected = pd.read_csv("tomorrow_labels.csv").label.tolist()
    service, runtime, cluster = (text for language, text in examples(SERVING) if language == "python")

    names = {"__name__": "service"}
    exec(service, names)
    with names["make_server"](port=0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        try:
            with urlopen(address, pd.read_csv("tomorrow.csv").to_json(orient="records").encode()) as response:
                assert json.load(response)["labels"] == expected
            for body in (b'[{"f0": 1}]', b'"tomorrow.csv"', b"{"):
                with pytest.raises(HTTPError, match="400"):
                    urlopen(address, body)
        finally:
            server.shutdown()

    def output_of(script):
        Path("script.py").write_text(script, "utf-8")
        return subprocess.run([sys.executable, "script.py"], stdout=subprocess.PIPE, text=True, check=True).stdout

    without_wherry = "import sys\nsys.modules.update(wherry=None, onnx=None)\n"
    assert output_of(without_wherry + runtime).split() == expected
    output_of(cluster.replace('"64MB"', '"8kB"'))
    assert len(list(Path("labelled").iterdir())) > 1
    assert pd.read_parquet("labelled").label.tolist() == expected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        assert (page.parent / path).exists(), path
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", (page.parent / path).read_text("utf-8"))
            assert anchor in [title.lower().replace(" ", "-") for title in titles], anchor


def test_the_tables_of_results_are_those_of_the_results_files():
    page = docs_tables.PAGE.read_text("utf-8")
    assert docs_tables.updated(page) == page
    assert "`wine-colour`" in page


def test_every_method_is_in_the_manual():
    assert [name for name in METHODS if f"`{name}`" not in (ROOT / "docs/methods.md").read_text("utf-8")] == []
