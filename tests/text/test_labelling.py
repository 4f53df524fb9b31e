"""Free text from files to labels, with n-grams alone."""

import numpy as np
import pandas as pd
import pytest
from remarks import OPINIONS, reviews, sentence, text_folder
from samples import read_rows

from wherry import AutoAdapt, InputError, InputWarning, TableSettings, label, load
from wherry.bench.runner import Benchmark
from wherry.data.reader import Reader

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


def measured(seed, n_rows=200):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=n_rows)
    return pd.DataFrame({"x": x, "label": np.where(x + rng.normal(size=n_rows) > 0, "good", "bad")})


def idle_remarks(seed, n_rows=200):
    rng = np.random.default_rng(seed)
    return [sentence(rng, ["confidential"]) for _ in range(n_rows)]


@pytest.mark.parametrize(
    ("name", "make", "kind"),
    [
        ("x", lambda n: f"the parcel number {n} came on time", "text"),
        ("x", lambda n: "no comment" if n % 3 == 0 else f"the parcel number {n} came on time", "text"),
        ("x", lambda n: f"这个商品的质量非常好{chr(0x4E00 + n)}下次还会再来", "text"),
        ("x", lambda n: f"rather long name of the ward {n % 5}", "category"),
        ("x", lambda n: f"Ann Smith{n}", "id"),
        ("search_query", lambda n: f"red shoes{n}", "text"),
        ("x", lambda n: f"coupon{n}x" if n % 2 else None, "ignored"),
    ],
)
def test_the_schema_tells_free_text_from_ids_and_categories(name, make, kind):
    reader = Reader()
    reader.read(pd.DataFrame({"y": np.linspace(0, 1, 90), name: list(map(make, range(90)))}), "")
    assert reader.schema.kinds[name] == kind


def test_short_phrases_are_text_once_named():
    source, target = (pd.DataFrame({"x": [f"{'ab'[n % 2] * 4} k{n}q" for n in range(s, s + 60)]}) for s in (0, 60))
    labels = np.resize(["a", "b"], 60)
    with pytest.raises(InputError, match="text_column"):
        label((source, labels), target)
    assert label((source, labels), (target, labels), tables=TableSettings(text_column="x")).accuracy == 1


def test_a_csv_of_texts_goes_from_label_to_predict(wherry, tmp_path):
    classes = tuple(OPINIONS)
    reviews(0, classes=classes).to_csv(tmp_path / "source.csv", index=False)
    target = reviews(1, classes=classes)
    target.loc[0, "words"] += '; <b>"quoted", and on\ntwo lines'
    target.loc[149, "words"] = "Average."
    target[["words"]].to_csv(tmp_path / "target.csv", index=False)
    run = tmp_path / "run"
    status, out, _ = wherry("label", tmp_path / "source.csv", "--target", tmp_path / "target.csv", "--out", run)
    assert (status, "Columns of kind text: 'words'" in out) == (0, True)
    assert np.mean(pd.read_csv(run / "predictions.csv").label == target.label) > 0.97
    assert "Average." in (run / "report.html").read_text("utf-8")  # It is among the least certain.

    assert wherry("predict", run, tmp_path / "target.csv", "--out", tmp_path / "again.csv")[0] == 0
    assert read_rows(tmp_path / "again.csv") == read_rows(run / "predictions.csv")
    with pytest.raises(InputError, match="lacks the texts"):
        load(run).predict(np.zeros((3, 33)))


@pytest.mark.parametrize("form", [list, np.array, pd.Series])
def test_texts_may_come_as_a_list(form):
    source, target = reviews(0), reviews(1)
    result = label((form(source.words), source.label), (form(target.words), target.label), method="source-only")
    assert result.accuracy > 0.97
    assert result.model.predict(form(["lovely", None, "awful"]))[::2].tolist() == ["good", "bad"]


def test_folders_of_texts_work_as_image_folders_do(tmp_path):
    source = text_folder(tmp_path / "source", reviews(0))
    (source / "good" / "empty.txt").touch()
    (source / "notes.md").write_text("Not a sample.")
    result = label(source, text_folder(tmp_path / "target", reviews(1)))
    assert result.accuracy > 0.97
    assert all(id_.startswith(("good/", "bad/")) for id_ in result.ids)
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "007.txt").write_text("Awful and broken", "utf-16")
    found = result.model.label(tmp_path / "new")
    assert (found.ids.tolist(), found.labels.tolist()) == (["007.txt"], ["bad"])
    assert label(reviews(0), reviews(1), method="source-only").model.predict(tmp_path / "new").tolist() == ["bad"]


@pytest.mark.parametrize("method", ["auto", "source-only", "meda"])
def test_text_numbers_and_categories_all_count(method):
    def table(seed):
        """The class is good if two of the three say so."""
        rng = np.random.default_rng(seed)
        frame = reviews(seed, 300).assign(x=rng.choice([-1, 1], 300) + rng.normal(0, 0.1, 300))
        frame["shop"] = rng.choice(["east", "west"], 300)
        votes = np.sum([frame.label == "good", frame.x > 0, frame.shop == "east"], 0)
        return frame.assign(label=np.where(votes > 1, "good", "bad"))

    assert label(table(0), table(3), method=method).accuracy > (0.8 if method == "meda" else 0.95)


def test_remarks_that_say_nothing_change_nothing(tmp_path):
    source, target = (measured(seed).assign(remark=idle_remarks(seed)) for seed in (0, 1))
    result = label(source, target, out=tmp_path)
    assert np.array_equal(result.probabilities, label(measured(0), measured(1)).probabilities)
    assert any("says nothing of the sources' classes: 'remark'" in note for note in result.summary["notes"])
    assert [path.name for path in tmp_path.glob("*.*") if b"confidential" in path.read_bytes()] == []
    assert np.array_equal(load(tmp_path).predict(measured(1)), result.labels)
    assert len(label(source, measured(1), method="source-only")) == 200


def test_the_sources_scores_are_out_of_fold():
    """A model that had seen their labels would seem to read them from idle remarks."""
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefgh"), 5)) for _ in range(200)]
    source, target = (
        measured(seed).drop(columns="x").assign(remark=[" ".join(rng.choice(words, 20)) for _ in range(200)])
        for seed in (0, 1)
    )
    assert label(source, target).summary["diagnostics"]["source_accuracy"] < 0.65


def test_self_training_learns_words_that_only_the_target_has():
    target = reviews(1)
    target["words"] += np.where(target.label == "good", " zzyx", " qqvk")
    new = pd.DataFrame({"words": [f"the box was {word} again" for word in ("zzyx", "qqvk")]})
    adapted = label(reviews(0), target).model.inputs
    plain = label(reviews(0), target, method="source-only").model.inputs
    gaps = [-np.diff(own.rows(Reader(schema=own.schema).read(new, "")).X[:, 0])[0] for own in (adapted, plain)]
    assert gaps[0] > 1
    assert abs(gaps[1]) < 0.1


def test_a_source_that_auto_leaves_out_does_not_teach_the_ngrams():
    shuffled = reviews(2).assign(label=reviews(5).label)
    result = label([reviews(0), reviews(3), shuffled], reviews(1))
    assert [source["value"] for source in result.summary["sources"]] == ["helps", "helps", "harms"]
    clean = label([reviews(0), reviews(3)], reviews(1))
    ours, theirs = (own.model.inputs.media.columns[0].scores[0].weights for own in (result, clean))
    assert np.array_equal(ours, theirs)


def test_the_order_of_the_rows_changes_nothing():
    first = label(reviews(0), reviews(1))
    second = label(reviews(0)[::-1].reset_index(drop=True), reviews(1)[::-1].reset_index(drop=True))
    np.testing.assert_allclose(first.probabilities, second.probabilities[::-1], atol=1e-6)


def test_the_model_holds_no_text(tmp_path):
    source = reviews(0)
    source.loc[0, "words"] += " Zzyxwvuz"
    label(source, reviews(1), out=tmp_path)
    for name in ("model.safetensors", "summary.json"):
        content = (tmp_path / name).read_bytes().lower()
        assert [word for word in (b"zzyxwvuz", b"flimsy", b"kettle") if word in content] == []
    assert load(tmp_path).inputs.media.columns[0].ngrams.encode(["Zzyxwvuz"]).nnz == 0


def test_a_long_text_is_cut_and_a_note_says_so():
    model = label(reviews(0), reviews(1), method="source-only").model
    new = pd.DataFrame({"words": [f"{'the ' * 1250}{last}" for last in ("great", "awful")]})
    with pytest.warns(InputWarning, match="cut after 5,000 characters: 2"):
        probabilities = model.predict_proba(new)
    assert np.array_equal(probabilities[0], probabilities[1])


def test_rows_beyond_the_budget_are_scored_in_chunks(monkeypatch):
    monkeypatch.setattr("wherry.workflow.media_fitting._SOURCE_COST", 10_000)
    whole = label(reviews(0), reviews(1), method="source-only")
    monkeypatch.setattr("wherry.workflow.media_encoder._CHUNK_COST", 3000)
    chunked = label(reviews(0), reviews(1), method="source-only")
    assert len(next(iter(chunked.model.inputs.media.held_out.values()))[0]) < 80
    assert chunked.accuracy > 0.95
    np.testing.assert_allclose(chunked.probabilities, whole.probabilities)


def test_asked_texts_are_shown_and_their_labels_teach_a_new_class(tmp_path):
    target = reviews(1, 240, tuple(OPINIONS))
    label(reviews(0), target[["words"]], out=tmp_path, ask=30)
    sheet = pd.read_csv(tmp_path / "to_label.csv")
    assert sheet.words.tolist() == target.words[sheet.id].tolist()
    result = label(reviews(0), target[["words"]], target_labels=target.label[sheet.id].to_dict())
    assert np.mean(result.model.predict(target[["words"]]) == target.label) > 0.85


def test_drift_names_a_column_of_texts_that_has_emptied_or_been_cut():
    model = label(reviews(0), reviews(1, 400)).model
    usual = reviews(4, 400)
    assert not model.check(usual).drifted
    emptied = model.check(usual.assign(words=usual.words.where(usual.index % 2 == 0))).to_dict()["checks"][0]
    assert (emptied["kind"], emptied["columns"]) == ("gaps", ["words (length)"])
    assert emptied["reliance"] > 0.1
    assert model.check(usual.assign(words=usual.words.str[:20])).columns == ["words (length)"]
    assert model.check(usual.assign(words=usual.words.str[::-1])).overall


def test_texts_that_a_source_holds_too_are_not_scored():
    target = pd.concat([reviews(0)[:60], reviews(1)], ignore_index=True)
    assert label(reviews(0), target, method="source-only").summary["scored_rows"] == 150


def test_an_estimator_says_that_it_leaves_text_unread():
    source = measured(0).assign(remark=idle_remarks(0))
    with pytest.warns(InputWarning, match="which only wherry.label reads: 'remark'"):
        AutoAdapt().fit(source, source.label, X_target=source)


def test_ngrams_alone_label_real_sentences(real_data):
    (scores,) = Benchmark(methods=["auto"]).run("text-sentences", real_data)
    assert scores.accuracies["auto"].mean() > 76
