import json

import numpy as np
import pytest
from samples import blobs, read_rows

from wherry.bench.protocol import Protocol
from wherry.bench.runner import Benchmark, Scores
from wherry.bench.tables import as_text
from wherry.bench.trials import Trial
from wherry.data.domain import Domain

NAMES = ["=a_1 & 50%.npz", "b.npz", "c.npz"]


@pytest.fixture
def domains(tmp_path):
    (folder := tmp_path / "domains").mkdir()
    for seed, name in enumerate(NAMES):
        X, y = blobs(60, spread=5, shift=1, seed=seed)
        np.savez(folder / name, X=X, y=y)
    return folder


def scores(domains, **protocol):
    return Benchmark(methods=["meda"], protocol=Protocol(**protocol)).run(str(domains), None)[0]


def test_single_best_is_the_best_of_all_pairs_and_an_oracle(domains):
    pairs, best = scores(domains, pairing="all-pairs"), scores(domains, pairing="single-best")
    to_c = [row for row, task in enumerate(pairs.tasks) if task.endswith("> c.npz")]
    assert (len(pairs.tasks), list(best.accuracies)) == (6, ["meda (oracle)"])
    assert best.accuracies["meda (oracle)"][best.tasks.index("best > c.npz")] == pairs.accuracies["meda"][to_c].max()


def test_combining_the_sources_changes_nothing_for_a_method_that_pools_them(domains):
    np.testing.assert_array_equal(*(scores(domains, pairing=p).accuracies["meda"] for p in (None, "source-combine")))


def test_sweeps_ablations_and_seeds_are_columns(domains):
    found = scores(domains, sweep="mu=0,1", classes=[2], seeds=2, target=["b.npz"]).accuracies
    assert {title: values.shape for title, values in found.items()} == {
        "meda mu=0 2 classes": (1, 2),
        "meda mu=1 2 classes": (1, 2),
    }
    assert "meda graph_weight=0" in scores(domains, ablation=True, target=["b.npz"]).accuracies


def test_a_second_run_goes_on_from_the_first(domains, tmp_path, wherry, monkeypatch):
    command = "bench", domains, "--method", "meda", "--out", tmp_path / "out"
    assert wherry(*command, "--target", "b.npz")[0] == 0
    ran, run = [], Trial.run
    monkeypatch.setattr(Trial, "run", lambda trial, *rest: ran.append(trial.target.name) or run(trial, *rest))
    assert wherry(*command)[0] == 0
    assert ran == [NAMES[0], "c.npz"]
    assert len(list(map(json.loads, (tmp_path / "out/results.jsonl").read_text().splitlines()))) == 3


def test_a_changed_file_is_run_again(domains, tmp_path, wherry):
    command = "bench", domains, "--method", "meda", "--out", tmp_path / "out"
    before = wherry(*command)[1]
    X, y = blobs(60, spread=5, seed=1)
    np.savez(domains / "b.npz", X=X, y=y[::-1])
    assert wherry(*command)[1] != before


def test_names_stay_text_in_every_table(domains, tmp_path, wherry):
    assert wherry("bench", domains, "--method", "meda", "--out", tmp_path / "out")[0] == 0
    assert r"=a\_1 \& 50\%.npz+b.npz $>$ c.npz" in (tmp_path / "out/table.tex").read_text()
    assert r"=a\_1 \& 50%.npz" in (tmp_path / "out/table.md").read_text()
    assert read_rows(tmp_path / "out/table.csv")[2]["Task"].startswith("'=a_1")


def test_skew_removes_a_third_of_the_classes_and_thins_the_rest():
    target = Domain("t", *blobs(600, classes=6))
    counts = np.bincount(Trial([], target, None).skewed(3).target.y, minlength=6)
    assert sorted(counts) == [0, 0, 5, 14, 37, 100]


@pytest.mark.parametrize(("backbone", "is_said"), [("resnet18.tv_in1k", True), ("resnet101.tv_in1k", False)])
def test_a_published_figure_for_another_backbone_is_marked(backbone, is_said):
    found = Scores("office-caltech-images", ["a"], {"meda": np.ones((1, 1))}, True, "", backbones={"meda": backbone})
    assert ("for the backbone resnet101, and these for resnet18" in as_text([found])) == is_said


def test_results_of_other_code_are_not_taken_up(domains, tmp_path, monkeypatch):
    benchmark = Benchmark(methods=["1-nn"], protocol=Protocol(target=["b.npz"]))
    for digest in ("old", "old", "new"):
        monkeypatch.setattr("wherry.bench.runner.code_digest", lambda digest=digest: digest)
        benchmark.run(str(domains), None, tmp_path / "out")
    assert len((tmp_path / "out/results.jsonl").read_text().splitlines()) == 2
