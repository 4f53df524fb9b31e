"""What target labels do to the result and to the saved model."""

import numpy as np
import pytest
from samples import blobs, image_folder, read_rows
from scipy import sparse

import wherry
from wherry.report.verdict import outcome
from wherry.storage.model_file import model_bytes

NAMES = np.array(["ash", "elm", "oak", "pine"])


def swapped(rows=300, seed=1):
    """A target in which two classes have changed places, which no method can see without labels."""
    X, y = blobs(rows, seed=seed)
    return X, NAMES[np.array([1, 0, 2])[y]]


def overlapping(rows, seed, share=0.15):
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < share).astype(int)
    return rng.standard_normal((rows, 4)) + 0.6 * y[:, None], y


@pytest.fixture(scope="module")
def source():
    X, y = blobs(300)
    return X, NAMES[y]


@pytest.fixture(scope="module")
def before(source):
    return wherry.label(source, swapped())


@pytest.fixture(scope="module")
def labels(before):
    return {id_: swapped()[1][id_] for id_ in before.ask(24)}


@pytest.fixture(scope="module")
def after(source, labels):
    return wherry.label(source, swapped(), target_labels=labels)


def test_labels_mend_a_changed_concept_for_the_saved_model_too(before, after, tmp_path):
    assert before.accuracy < 0.4
    assert after.accuracy > 0.95
    after.save(tmp_path)
    X, y = swapped(seed=2)
    saved = wherry.load(tmp_path)
    assert np.mean(saved.predict(X) == y) > 0.95
    np.testing.assert_allclose(saved.predict_proba(X), after.model.predict_proba(X))


def test_the_estimate_rests_on_the_labels_and_the_verdict_says_so(before, after):
    low, high = after.summary["estimated_accuracy_interval"]
    assert low <= after.accuracy <= high
    assert after.summary["target_labels"]["changed_share"] == pytest.approx(2 / 3, abs=0.1)
    assert "24 target labels" in outcome(after.summary)[0]
    assert "without target labels" not in " ".join(outcome(after.summary))
    assert sum("`target_labels`" in line for line in outcome(before.summary)) == 1


def test_labels_that_are_noise_lower_the_estimate(source, before):
    noise = dict(enumerate(np.random.default_rng(0).choice(NAMES[:3], 60)))
    assert before.estimated_accuracy > 0.8
    assert wherry.label(source, swapped()[0], target_labels=noise).summary["estimated_accuracy_interval"][1] < 0.65


def test_learnt_rows_are_not_scored_and_the_targets_own_labels_teach_nothing(source, labels, after):
    assert after.summary["scored_rows"] == 300 - 24
    blind = wherry.label(source, swapped()[0], target_labels=labels)
    np.testing.assert_array_equal(blind.probabilities, after.probabilities)


def test_a_given_label_comes_out_as_given_even_against_all_others(source, labels):
    odd = next(row for row, name in enumerate(swapped()[1]) if name == "oak" and row not in labels)
    result = wherry.label(source, swapped()[0], target_labels=labels | {odd: "Ash "})
    assert (result.labels[odd], result.confidence[odd]) == ("ash", 1)
    assert result.model.predict(swapped()[0][[odd]]) == ["oak"]


def test_the_order_of_rows_and_labels_changes_nothing(source, before, labels, after):
    X = swapped()[0][::-1]
    assert (299 - wherry.label(source, X).ask(24)).tolist() == list(labels)
    turned = wherry.label(source, X, target_labels={299 - row: labels[row] for row in reversed(labels)})
    np.testing.assert_allclose(turned.probabilities[::-1], after.probabilities, atol=1e-6)


def test_a_later_round_asks_for_other_rows(labels, after):
    assert not set(after.ask(200)) & set(labels)
    with pytest.warns(wherry.InputWarning, match="Only 276 samples"):
        assert len(after.ask(1000)) == 276


def test_questions_go_to_uncertain_rows():
    result = wherry.label(overlapping(600, 0), overlapping(600, 1)[0])
    assert result.confidence[result.ask(20)].mean() < result.confidence.mean() - 0.08


@pytest.mark.parametrize("name", ["beech", 7])
def test_a_new_class_is_found_learnt_and_said(name, tmp_path):
    X, y = blobs(400, classes=4)
    X_target, y_target = blobs(400, classes=4, seed=1)
    source = X[y < 3], y[y < 3]
    names = np.array([0, 1, 2, name], object)[y_target]
    labels = {row: names[row] for row in wherry.label(source, X_target).ask(20)}
    result = wherry.label(source, (X_target, names), target_labels=labels, out=tmp_path)
    assert result.summary["target_labels"]["new_classes"] == [name]
    assert result.accuracy > 0.95
    assert f"learnt: '{name}'" in " ".join(outcome(result.summary))
    assert np.mean(wherry.load(tmp_path).predict(X[y == 3]) == name) > 0.9
    assert result.model.estimator.predict_proba(X[:2], 0)[:, 3].tolist() == [0, 0]


def test_the_metric_and_known_shares_keep_their_meaning():
    source = overlapping(600, 0)
    X, y = overlapping(600, 1)
    labels = dict(enumerate(y[:40]))
    plain, balanced = (wherry.label(source, X, target_labels=labels, metric=m) for m in (None, "balanced-accuracy"))
    assert balanced.labels[y == 1].mean() > plain.labels[y == 1].mean() + 0.2
    known = wherry.label(source, X, target_labels=labels, class_shares={1: 0.4})
    assert known.model.predict_proba(X)[:, 1].mean() == pytest.approx(0.4, abs=0.005)
    with pytest.raises(wherry.InputError, match="leaves none for '2'"):
        wherry.label(source, X, target_labels=labels | {50: 2}, class_shares={0: 0.6, 1: 0.4})


def test_labels_of_one_class_only_are_doubted(source):
    X, y = swapped()
    with pytest.warns(wherry.CheckWarning, match="All target labels are 'oak'"):
        result = wherry.label(source, X, target_labels=dict.fromkeys(np.flatnonzero(y == "oak")[:12], "oak"))
    assert "one-sided-labels" in [check["kind"] for check in result.summary["checks"]]


@pytest.mark.parametrize("rows", [1, 3, 30])
def test_a_tiny_target_may_be_labelled_in_full(source, rows):
    X, y = swapped(rows)
    result = wherry.label(source, (X, y), target_labels=dict(enumerate(y)))
    assert result.labels.tolist() == y.tolist()
    assert result.accuracy is None
    assert np.isfinite(result.model.predict_proba(X)).all()


def test_a_large_sparse_target_learns_from_rows_outside_the_sample(source):
    X, y = swapped(2600)
    sources = sparse.csr_array(source[0]), source[1]
    assert wherry.label(sources, (sparse.csr_array(X), y), target_labels=dict(enumerate(y[:40]))).accuracy > 0.95


def test_the_model_holds_no_labelled_row(source, after):
    """Its size is the same for any number of labels."""
    more = wherry.label(source, swapped()[0], target_labels=dict(enumerate(swapped()[1][:200])))
    sizes = [len(model_bytes(result.model.to_state())) for result in (after, more)]
    assert abs(sizes[0] - sizes[1]) < 500


def test_other_methods_refuse(source):
    with pytest.raises(wherry.InputError, match="`target_labels` needs the method auto"):
        wherry.label(source, swapped()[0], method="meda", target_labels={0: "oak"})
    with pytest.raises(wherry.InputError, match="needs the method auto"):
        wherry.label(source, swapped()[0], method="1-nn").ask(5)


def test_images_are_shown_by_path_and_an_unreadable_one_is_not_asked_for(tmp_path, request):
    pytest.importorskip("torch")
    images = wherry.ImageSettings(backbone=request.getfixturevalue("tiny_resnet"))
    source = image_folder(tmp_path / "photos", colours=("blue", "green"))
    target = image_folder(tmp_path / "sketches", background=200)
    (target / "blue/0.png").write_bytes(b"broken")
    wherry.label(source, target, images=images, ask=17, out=tmp_path / "run")
    rows = read_rows(tmp_path / "run/to_label.csv")
    assert {row["path"] for row in rows} == {str(path) for path in target.glob("*/*.png")} - {
        str(target / "blue/0.png")
    }
    labels = {row["id"]: row["id"].split("/")[0] for row in rows[:12]} | {"blue/0.png": "blue"}
    result = wherry.label(source, target, images=images, target_labels=labels, out=tmp_path / "run")
    assert labels.items() <= dict(zip(result.ids, result.labels, strict=True)).items()
    assert result.summary["target_labels"]["new_classes"] == ["red"]
    assert result.summary["scored_rows"] == 5
