import re

import numpy as np
import pytest

from wherry.bench.runner import Benchmark
from wherry.bench.tables import grid


@pytest.mark.parametrize(
    ("name", "tolerance"), [("office-caltech-surf", 1.5), ("office-caltech-decaf6", 1), ("usps-mnist", 2)]
)
def test_meda_gives_the_published_accuracies(real_data, name, tolerance):
    header, *rows = grid(Benchmark(methods=["meda"]).run(name, real_data))
    ours, published = np.array([row[1:] for row in rows], float).T
    assert header == ["Task", "meda", "published"]
    np.testing.assert_allclose(ours, published, atol=tolerance)
    assert name != "office-caltech-surf" or ours[-1] >= 52.5


def test_a_suite_with_files_missing_is_labelled_as_partial(real_data, wherry):
    status, out, _ = wherry("bench", "office-caltech-decaf6", "--data", real_data, "--method", "meda")
    assert status == 0
    assert re.search(r"D > W +\d\d\.\d +97\.6", out)
    assert re.search(r"Partial: .* lacks 'C', 'A'.*github", out)


def test_missing_data_is_named(wherry, tmp_path):
    status, _, error = wherry("bench", "usps-mnist", "--data", tmp_path)
    assert (status, "USPS_vs_MNIST.mat" in error) == (2, True)


def test_the_demo_gains_from_adaptation_and_says_where_its_report_is(wherry, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for _ in range(2):  # The second run replaces the first's files.
        status, out, _ = wherry("demo")
        assert status == 0
    unadapted, adapted = map(float, re.findall(r"([\d.]+)%", out)[:2])
    assert adapted > unadapted + 8
    assert "swapped whole classes" in out  # It takes most nines for threes, and its estimate is too high.
    report = tmp_path / "wherry-demo" / "report.html"
    assert report.as_uri() in out
    assert f"{adapted}%" in report.read_text("utf-8")
