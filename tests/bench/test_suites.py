import re

import numpy as np
import pytest

from wherry.bench.runner import run_suite


@pytest.mark.parametrize(
    ("name", "tolerance"), [("office-caltech-surf", 1.5), ("office-caltech-decaf6", 1), ("usps-mnist", 2)]
)
def test_meda_gives_the_published_accuracies(real_data, name, tolerance):
    scores = run_suite(name, real_data, ["meda"])
    np.testing.assert_allclose(scores.accuracies["meda"], scores.suite.published["meda"], atol=tolerance)
    assert name != "office-caltech-surf" or np.mean(scores.accuracies["meda"]) >= 52.5


def test_the_table_shows_ours_beside_the_published(real_data, wherry):
    status, out, _ = wherry("bench", "usps-mnist", "--data", real_data, "--method", "meda")
    assert status == 0
    assert re.search(r"U > M +\d\d\.\d +72\.1", out)


def test_missing_data_is_named(wherry, tmp_path):
    status, _, error = wherry("bench", "usps-mnist", "--data", tmp_path)
    assert (status, "USPS_vs_MNIST.mat" in error) == (2, True)


def test_the_demo_gains_from_adaptation(wherry):
    status, out, _ = wherry("demo")
    plain, adapted = map(float, re.findall(r"([\d.]+)%", out)[:2])
    assert status == 0
    assert adapted > plain + 8
