"""`auto` on tables, with the faults that real ones have."""

import numpy as np
import pandas as pd
import pytest
from samples import read_rows
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from wherry import AutoAdapt, InputError, label, load

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


def patients(seed, rows=400, shift=0.0, noise=0.3, cut=0.0):
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((rows, 4))
    is_ill = z[:, 1] + 1.5 * z[:, 2] + noise * rng.standard_normal(rows) > cut
    columns = (z + shift * np.array([1, 0, 0, -1])) * [15, 12, 18, 9000] + [50, 75, 110, 40_000]
    frame = pd.DataFrame(columns.round(1), columns=["age", "weight", "glucose", "income"])
    return frame.assign(label=np.where(is_ill, "yes", "no"))


@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize(("value", "every"), [(-999, 33), (9999, 1000), (1e300, 1000)])
def test_sentinels_and_outliers_cost_little_and_are_named(value, every, shift):
    source, target = patients(0), patients(1, shift=shift)
    clean = label(source, target).accuracy
    source.loc[::every, "glucose"] = target.loc[5::every, "glucose"] = value
    result = label(source, target)
    assert result.accuracy >= clean - 0.02
    assert any("count as missing in 'glucose'" in note for note in result.summary["notes"])
    assert "glucose" in result.report()


@pytest.mark.parametrize("shift", [0, 1])
def test_an_irrelevant_category_of_many_values_costs_little(shift):
    source, target = patients(0), patients(1, shift=shift)
    clean = label(source, target).accuracy
    towns = [f"town{number}" for number in np.random.default_rng(0).integers(30, size=800)]
    assert label(source.assign(town=towns[:400]), target.assign(town=towns[400:])).accuracy >= clean - 0.02


@pytest.mark.parametrize("shift", [0, 1])
@pytest.mark.parametrize("form", ["gap", "ward", "word"])
def test_a_class_that_shows_in_a_gap_or_a_code_is_found(form, shift):
    def table(seed, shift):
        frame = patients(seed, shift=shift)
        ward = np.random.default_rng(seed + 9).integers(1, 9, len(frame))
        frame["label"] = np.isin(ward, [2, 5, 7])
        if form == "gap":
            return frame.assign(glucose=frame.glucose.mask(frame.label))
        return frame.assign(ward=ward if form == "ward" else [f"ward {'abcdefghi'[code]}" for code in ward])

    source, target = table(0, 0), table(1, shift)
    assert label(source, target).accuracy >= label(source, target, method="boosted-trees").accuracy - 0.005


def test_a_column_that_one_source_lacks_is_learnt_from_the_other():
    sources = [patients(0), patients(2).assign(glucose=np.nan)]
    assert label(sources, patients(1, shift=1)).accuracy > 0.9


def test_overlapping_classes_keep_the_rarer_one():
    source, target = patients(0, 2000, noise=1.2, cut=1.8), patients(1, 1000, shift=1, noise=1.2, cut=1.8)
    result, plain = label(source, target), label(source, target, method="source-only")
    assert "aligned kernels" not in result.summary["diagnostics"]["votes"]
    found, baseline = (balanced_accuracy_score(target.label, own.labels) for own in (result, plain))
    assert found >= baseline - 0.01


def test_a_column_in_other_units_is_rescaled_where_classes_overlap():
    source, target = patients(0, 2000, noise=1.5, cut=1.5), patients(1, 1000, noise=1.5, cut=1.5)
    target["glucose"] += 25
    result = label(source, target)
    assert "aligned kernels" not in result.summary["diagnostics"]["votes"]
    assert result.accuracy > label(source, target, method="source-only").accuracy + 0.08


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_an_offset_along_the_classes_is_not_taken_for_label_shift(seed):
    X, y = load_iris(return_X_y=True)
    order = np.argsort(y + np.random.default_rng(seed).random(150))
    source, target = order[::2], order[1::2]
    assert label((X[source], y[source]), (X[target] + 0.7 * X.std(0), y[target])).accuracy >= 0.87


def test_the_seed_changes_few_labels():
    X, y = load_breast_cancer(return_X_y=True)
    target = X[1::2] * 1.2 + 0.5 * X.std(0)
    labels = [label((X[::2], y[::2]), target, seed=seed).labels for seed in range(4)]
    assert max(np.mean(first != second) for first in labels for second in labels) <= 0.03


def test_two_hundred_categories_of_a_hundred_values_stay_small():
    codes = np.random.default_rng(0).integers(100, size=(1500, 200))
    codes[:, 0] = 25 * (codes[:, 0] // 25)
    frame = pd.DataFrame(np.char.add("v", codes.astype(str))).add_prefix("c")
    model = AutoAdapt().fit(frame[:1200], codes[:1200, 0] < 50, X_target=frame[1200:])
    assert np.mean(model.predict(frame[1200:]) == (codes[1200:, 0] < 50)) > 0.8
    assert model.vectors(np.zeros((1, 200))).shape[1] <= 2000


@pytest.fixture(scope="module")
def lopsided():
    return patients(0, 2000, noise=1.5, cut=2.5), patients(1, 1500, shift=1, noise=1.5, cut=2.5)


def test_the_balanced_metric_names_the_rare_class_more_often_and_is_saved(lopsided, tmp_path):
    source, target = lopsided
    plain, balanced = label(source, target), label(source, target, metric="balanced-accuracy", out=tmp_path)
    scores = [balanced_accuracy_score(target.label, result.labels) for result in (plain, balanced)]
    assert scores[1] > scores[0] + 0.05
    assert balanced.accuracy == np.mean(balanced.labels == target.label) < plain.accuracy
    assert balanced.confidence.min() < 0.3
    assert balanced.estimated_accuracy < plain.estimated_accuracy
    np.testing.assert_array_equal(load(tmp_path).predict(target), balanced.labels)


def test_known_class_shares_are_met_and_gain(wherry, tmp_path):
    source, target = patients(0, 2000, noise=2), patients(1, 3000, noise=2)
    target = target[(target.label == "no") | (np.arange(3000) % 19 == 0)]
    result = label(source, target, class_shares={"yes": 0.05})
    assert result.probabilities[:, 1].mean() == pytest.approx(0.05, abs=0.002)
    assert result.accuracy > label(source, target).accuracy + 0.03
    assert result.estimated_accuracy == pytest.approx(result.accuracy, abs=0.04)

    source.to_csv(tmp_path / "s.csv", index=False)
    target.to_csv(tmp_path / "t.csv", index=False)
    command = ["label", tmp_path / "s.csv", "--target", tmp_path / "t.csv", "--out", tmp_path / "run", "--details"]
    assert wherry(*command, "--class-share", "YES=5%")[0] == 0
    rows = read_rows(tmp_path / "run/predictions.csv")
    assert list(rows[0]) == ["id", "label", "confidence", "novelty", "p_no", "p_yes"]
    np.testing.assert_allclose([float(row["p_yes"]) for row in rows], result.probabilities[:, 1], atol=1e-4)
    assert wherry("predict", tmp_path / "run", tmp_path / "t.csv", "--out", tmp_path / "p.csv", "--details")[0] == 0
    assert read_rows(tmp_path / "p.csv") == rows


@pytest.mark.parametrize(
    ("shares", "words"),
    [({"maybe": 0.1}, "'maybe'"), ({"yes": 0.5, "no": 0.2}, "sum to 0.7"), ({"yes": 5}, "at most 1")],
)
def test_impossible_class_shares_are_refused(shares, words):
    with pytest.raises(InputError, match=words):
        label(patients(0), patients(1), class_shares=shares)


def test_other_methods_refuse_a_metric():
    with pytest.raises(InputError, match="metric"):
        label(patients(0), patients(1), method="meda", metric="balanced-accuracy")


def test_the_estimator_takes_the_frames_that_label_takes(tmp_path):
    def table(seed, shift):
        frame = patients(seed, shift=shift)
        frame.loc[::7, "weight"] = np.nan
        return frame.assign(patient_id=np.arange(400) + 1000 * seed, smoker=np.where(frame.glucose > 110, "y", "n"))

    source, target = table(0, 0), table(1, 1)
    expected = label(source, target).probabilities
    model = AutoAdapt().fit(source, source.label, X_target=target)
    np.testing.assert_array_equal(model.predict_proba(target.iloc[:, ::-1]), expected)
    assert list(model.feature_names_in_) == ["age", "weight", "glucose", "income", "smoker"]
    model.save(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(load(tmp_path / "model.safetensors").predict_proba(target), expected)


@pytest.mark.parametrize("noise", [0.1, 1.5])
def test_sample_weights_decide_between_rows_that_contradict_each_other(noise):
    source, target = patients(0, 1200, noise=noise), patients(1, shift=1, noise=noise)
    is_flipped = np.arange(1200) % 3 > 0
    y = (source.label == "yes") ^ is_flipped

    def accuracy(weights):
        model = AutoAdapt().fit(source, y, X_target=target, sample_weight=weights)
        return np.mean(model.predict(target) == (target.label == "yes"))

    assert accuracy(None) < 0.4
    assert accuracy(np.where(is_flipped, 0.02, 1)) > 0.72


def test_rows_of_no_weight_are_left_out():
    source, target = patients(0).drop(columns="label").to_numpy(), patients(1, shift=1).drop(columns="label").to_numpy()
    y, is_kept = source[:, 2] > 110, np.arange(400) < 300
    weighted = AutoAdapt().fit(source, np.where(is_kept, y, 7), X_target=target, sample_weight=is_kept)
    plain = AutoAdapt().fit(source[:300], y[:300].astype(int), X_target=target)
    np.testing.assert_allclose(weighted.predict_proba(target), plain.predict_proba(target), atol=1e-3)


def rings(seed):
    X = np.random.default_rng(seed).standard_normal((900, 6))
    return X + seed * np.r_[np.zeros(5), 1], np.linalg.norm(X[:, :5], axis=1) > 2.1


def test_a_classifier_of_ones_own_counts_as_far_as_it_helps():
    source, target = rings(0), rings(1)
    result = label(source, target, method=AutoAdapt(estimators=[SVC(), KNeighborsClassifier(400)]))
    votes = result.summary["diagnostics"]["votes"]
    assert votes["SVC 1"] == max(votes.values()) > 3 * votes.get("KNeighborsClassifier 2", 0)
    assert 1 - result.accuracy < 0.8 * (1 - label(source, target).accuracy)


def test_a_classifier_that_cannot_be_saved_is_refused_before_the_fit(tmp_path):
    with pytest.raises(InputError, match="'RandomForestClassifier' among its estimators cannot be saved"):
        label("missing.csv", "missing too.csv", method=AutoAdapt(estimators=[RandomForestClassifier()]), out=tmp_path)
    model = AutoAdapt(estimators=[SVC()]).fit(*rings(0), X_target=rings(1)[0])
    with pytest.raises(InputError, match="cannot be saved"):
        model.save(tmp_path / "model.safetensors")
    assert not list(tmp_path.iterdir())


def test_a_logistic_regression_of_ones_own_is_saved_as_data(tmp_path):
    source, target = patients(0, noise=1.5), patients(1, noise=1.5)
    result = label(source, target, method=AutoAdapt(estimators=[LogisticRegression(alpha=0.2)]), out=tmp_path)
    assert "LogisticRegression 1" in result.summary["diagnostics"]["votes"]
    np.testing.assert_array_equal(load(tmp_path).predict_proba(target), result.probabilities)
