import numpy as np
import pytest
from samples import blobs
from sklearn.datasets import load_digits
from synthetic import synthetic

from wherry import AutoAdapt, DriftWarning, SourceOnly, label, load
from wherry.assess.shift import a_distance
from wherry.numerics.calibration import calibration_error

DIGITS, DIGIT_LABELS = load_digits(return_X_y=True)


@pytest.fixture(scope="module")
def domains():
    return synthetic([500, 500, 600], 48, 5, separation=0.4)


def accuracy(method, sources, X, y):
    return label(sources, (X, y), method=method).accuracy


def test_it_finds_the_scaling_that_undoes_a_change_of_units():
    source, target = (DIGITS[::2], DIGIT_LABELS[::2]), DIGITS[1::2] * np.linspace(0.2, 5, 64) + np.arange(64)
    assert accuracy("source-only", source, target, DIGIT_LABELS[1::2]) < 0.5
    assert accuracy("auto", source, target, DIGIT_LABELS[1::2]) > 0.9


@pytest.mark.parametrize("shares", [[1, 0, 0, 0, 0], [1, 0.3, 0.05, 0, 0], [0.03] * 5])
def test_other_class_shares_and_small_targets_do_no_harm(domains, shares):
    *sources, (X, y) = domains
    kept = np.random.default_rng(0).random(len(y)) < np.array(shares)[y]
    plain, adapted = (accuracy(method, sources, X[kept], y[kept]) for method in ("source-only", "auto"))
    assert adapted >= plain - 0.01


def test_without_shift_the_target_changes_nothing():
    order = np.random.default_rng(0).permutation(len(DIGITS))
    source, target = (DIGITS[order[:900]], DIGIT_LABELS[order[:900]]), DIGITS[order[900:]]
    result = label(source, (target, DIGIT_LABELS[order[900:]]))
    assert result.summary["diagnostics"]["changed_share"] == 0
    assert result.accuracy >= SourceOnly().fit(*source).score(target, DIGIT_LABELS[order[900:]]) - 0.005
    assert result.estimated_accuracy == pytest.approx(result.accuracy, abs=0.03)


def test_the_estimate_is_near_and_confidence_is_calibrated(domains):
    result = label(domains[:2], domains[2])
    low, high = result.summary["estimated_accuracy_interval"]
    # On these Gaussians the estimate is some 9 points low, so the truth lies about the upper end.
    assert low < result.accuracy < high + 0.02 < low + 0.3
    assert result.confidence.mean() == pytest.approx(result.estimated_accuracy, abs=0.01)
    # Confidence has the estimate as its mean, so its error cannot be below the estimate's.
    estimate_error = abs(result.estimated_accuracy - result.accuracy)
    assert calibration_error(result.confidence, result.labels == domains[2][1]) < estimate_error + 0.02 < 0.14


def test_tomorrows_rows_may_be_of_a_class_that_the_target_lacked():
    (Xs, ys), (Xt, yt) = blobs(300), blobs(600, shift=0.7, seed=1)
    assert np.mean(AutoAdapt().fit(Xs, ys, X_target=Xt[yt == 0]).predict(Xt) == yt) > 0.97


@pytest.mark.parametrize("scale", [1, 50])
def test_a_target_of_noise_gets_a_low_bound_and_a_plain_warning(scale):
    noise = scale * np.random.default_rng(0).uniform(0, 16, (400, 64))
    summary = label((DIGITS, DIGIT_LABELS), noise).summary
    assert summary["estimated_accuracy_interval"][0] < 0.15
    assert "unlike every source" in summary["doubts"][0]


def test_sources_with_random_labels_give_an_estimate_near_chance(domains):
    result = label((domains[0][0], domains[1][1]), domains[2][0])
    assert result.estimated_accuracy < 0.3
    assert "within the sources" in result.summary["doubts"][-1]


@pytest.mark.parametrize("kind", ["shuffled", "renamed", "unrelated"])
@pytest.mark.parametrize("n_good", [1, 2])
def test_a_harmful_source_is_left_out_and_named(domains, kind, n_good):
    if kind == "renamed" and n_good == 1:
        pytest.skip("between two sources that contradict each other, nothing says which is right")
    X, y = synthetic([500, 500, 600, 900], 48, 5, separation=0.4)[3]
    bad = {"shuffled": (X, y[::-1]), "renamed": (X, (y + 1) % 5), "unrelated": synthetic([900], 48, 5, seed=1)[0]}[kind]
    good = dict(zip("ab", domains[:n_good], strict=False))
    clean, result = label(good, domains[2]), label(good | {"bad": bad}, domains[2])
    assert [source["name"] for source in result.summary["sources"] if "left_out" in source] == ["bad"]
    assert result.accuracy >= clean.accuracy - 0.01
    assert "The source bad was left out" in result.report()


def test_small_sources_and_those_of_other_classes_are_kept(domains):
    (X1, y1), (X2, y2), target = domains
    sources = [(X1[y1 < 3], y1[y1 < 3]), (X2[y2 >= 3], y2[y2 >= 3]), (X2[:25], y2[:25]), (X1[y1 == 0], y1[y1 == 0])]
    assert not any("left_out" in source for source in label(sources, target).summary["sources"])


def test_the_a_distance_is_near_zero_without_shift_whatever_the_sizes():
    X = np.random.default_rng(0).standard_normal((3000, 100))
    assert a_distance(X[:2700], X[2700:]) < 0.2
    assert a_distance(X[:2700], X[2700:] + 1) > 1.9


def test_a_few_labelled_rows_are_a_spot_check(domains):
    X, y = domains[2]
    result = label(domains[:2], (X, [*y[:40], *[None] * 560]))
    right = np.mean(result.labels[:40] == y[:40])
    centre, half = right + 1.96**2 / 80, 1.96 * np.sqrt(right * (1 - right) / 40 + 1.96**2 / 6400)
    expected = np.array([centre - half, centre + half]) / (1 + 1.96**2 / 40)
    np.testing.assert_allclose(result.summary["accuracy_interval"], expected, atol=1e-4)
    np.testing.assert_array_equal(result.probabilities, label(domains[:2], X).probabilities)


@pytest.mark.filterwarnings("error::wherry.DriftWarning")
def test_predict_warns_of_drift_and_only_then(tmp_path):
    X = DIGITS[np.random.default_rng(0).permutation(len(DIGITS))]
    label((DIGITS, DIGIT_LABELS), X[:600], out=tmp_path, method="source-only")
    model = load(tmp_path)
    for rows in (X[600:], X[600:620], X[600:601]):
        model.predict(rows)
    for rows in (X[600:] + 6, X[600:, ::-1], 30 * X[600:601]):
        with pytest.warns(DriftWarning, match="no longer look like the target"):
            model.predict(rows)
