"""The estimate, its doubts, and new classes."""

from dataclasses import fields, replace

import numpy as np
import pytest
from samples import blobs
from scipy.stats import binomtest
from sklearn.metrics import precision_score, recall_score, roc_auc_score
from synthetic import synthetic

from wherry import label, load
from wherry.auto.constants import ESTIMATE
from wherry.auto.estimate import EstimateSigns, interval
from wherry.auto.novelty import _cells
from wherry.report.verdict import checks, outcome

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


def kinds(result):
    return [check["kind"] for check in result.summary["checks"]]


def width(result):
    low, high = result.summary["estimated_accuracy_interval"]
    return high - low


def overlapping(seed, rows=1500, turn=0.0, cuts=(0.8,)):
    """The label follows a direction, which `turn` rotates."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, 5))
    score = 1.5 * (np.cos(turn) * X[:, 0] + np.sin(turn) * X[:, 1]) + rng.standard_normal(rows)
    return X + np.r_[0, 0, 0, 0, seed / 2], np.digitize(score, cuts)


def test_sources_that_differ_widen_the_interval_and_are_a_doubt():
    target = overlapping(5)
    alike = label([overlapping(seed) for seed in range(4)], target)
    unlike = label([overlapping(seed, turn=turn) for seed, turn in enumerate([0, 0, 0, 1.3])], target)
    assert ("sources-differ" in kinds(alike), "sources-differ" in kinds(unlike)) == (False, True)
    assert width(unlike) > width(alike) + 0.1
    assert alike.estimated_accuracy == pytest.approx(alike.accuracy, abs=0.04)


def test_the_interval_is_binomial_without_shift_and_stays_open_below_a_sure_estimate():
    calm = EstimateSigns(*np.zeros(len(fields(EstimateSigns))))
    calm = replace(calm, n_rows=200)
    assert interval(0.95, calm, ESTIMATE)[0] == pytest.approx(
        binomtest(190, 200).proportion_ci(method="wilson").low, 1e-4
    )
    assert interval(1.0, replace(calm, changed_share=0.3), ESTIMATE)[0] < 0.9


def test_the_estimates_by_class_are_near_the_truth():
    sources = [overlapping(seed, 3000, cuts=(-1, 1.5)) for seed in (0, 1)]
    X, y = overlapping(2, 3000, cuts=(-1, 1.5))
    result = label(sources, X)
    found = {
        name: [own[name] for own in result.summary["estimated_classes"]] for name in ("prior", "precision", "recall")
    }
    np.testing.assert_allclose(found["prior"], np.bincount(y) / len(y), atol=0.04)
    np.testing.assert_allclose(found["precision"], precision_score(y, result.labels, average=None), atol=0.07)
    np.testing.assert_allclose(found["recall"], recall_score(y, result.labels, average=None), atol=0.07)
    assert result.summary["estimated_commonest_class"] == {"class": 1, "accuracy": found["prior"][1]}
    assert "No estimate without labels can see" in outcome(result.summary)[-1]


def test_a_class_that_vanishes_is_a_doubt():
    (X, y), source = blobs(300, shift=0.3, seed=1), blobs(300)
    assert "vanishing-class" not in kinds(label(source, X))
    assert any("labelled '2'" in doubt for doubt in label(source, X[y != 2]).summary["doubts"])


def test_adaptation_is_estimated_to_gain_where_it_does():
    source, (X, y) = blobs(300, spread=2), blobs(300, spread=2, shift=9, seed=1)
    summary = label(source, (X, y)).summary
    assert summary["estimated_accuracy"] > summary["estimated_unadapted_accuracy"] + 0.1


@pytest.mark.parametrize(("n_columns", "shift"), [(5, 0), (12, 0.5), (60, 0.5)])
def test_a_new_class_is_announced_and_allowed_for(n_columns, shift, tmp_path):
    (Xs, ys), (X, y) = blobs(400, n_columns, 4), blobs(400, n_columns, 4, shift=shift, seed=1)
    kept = (y != 3) | (np.arange(400) % 2 == 0)
    X, is_new = X[kept], y[kept] == 3
    source = Xs[ys != 3], ys[ys != 3]
    assert "new-class" not in kinds(label(source, X[~is_new]))

    result = label(source, X, out=tmp_path)
    assert "new class" in checks(result.summary)[0]
    assert "new class" in result.report().partition("<h2")[0]
    assert result.summary["estimated_new_class_share"] == pytest.approx(is_new.mean(), abs=0.03)
    assert result.estimated_accuracy == pytest.approx(1 - is_new.mean(), abs=0.05)
    assert roc_auc_score(is_new, result.novelty) > 0.99
    assert result.confidence[is_new].mean() < 0.4 < 0.9 < result.confidence[~is_new].mean()
    np.testing.assert_allclose(load(tmp_path).label(X).novelty, result.novelty)


@pytest.mark.filterwarnings("ignore::wherry.DriftWarning")
def test_a_class_that_first_comes_tomorrow_is_novel():
    (Xs, ys), (X, y) = blobs(400, 12, 4), blobs(800, 12, 4, shift=0.5, seed=1)
    model = label((Xs[ys != 3], ys[ys != 3]), X[:400][y[:400] != 3]).model
    assert roc_auc_score(y[400:] == 3, model.label(X[400:]).novelty) > 0.99


@pytest.mark.parametrize("rows", [10, 35, 500])
def test_no_cell_is_small_enough_to_show_its_rows(rows):
    assert np.bincount(_cells(np.random.default_rng(0).standard_t(2, (rows, 4)))).min() >= 10


def test_the_estimate_holds_with_many_classes():
    *sources, target = synthetic([1500, 1500, 1500], 100, 80, separation=0.55)
    result = label(sources, target)
    assert "aligned kernels" in result.summary["diagnostics"]["votes"]
    assert result.estimated_accuracy == pytest.approx(result.accuracy, abs=0.08)
