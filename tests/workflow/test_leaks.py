"""Mistakes that would give the fit the target's labels, or let it learn from ids."""

import numpy as np
import pandas as pd
import pytest
from samples import image_folder

from wherry import ImageSettings, InputError, TableSettings, embed, label, load
from wherry.data.reader import Reader
from wherry.workflow.gathering import gather

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


def noise(seed, rows=90):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, 4)), columns=list("abcd")).assign(label=rng.integers(3, size=rows))


def run(*domains, **tables):
    return label(*domains, method="1-nn", tables=TableSettings(**tables))


def noted(result, words):
    return any(words in note for note in result.summary["notes"])


@pytest.mark.parametrize("twin", ["c.csv", "./c.csv", "copy.csv"])
def test_a_target_among_the_sources_is_left_out_of_them(tmp_path, monkeypatch, twin):
    monkeypatch.chdir(tmp_path)
    for name, frame in {"a.csv": noise(0), "c.csv": noise(1), "copy.csv": noise(1)[::-1]}.items():
        frame.to_csv(name, index=False)
    result = run(["a.csv", twin], "c.csv")
    np.testing.assert_array_equal(result.labels, run("a.csv", "c.csv").labels)
    assert noted(result, "left out")


def test_a_table_that_is_its_own_source_gets_its_gaps_labelled_but_no_accuracy(tmp_path):
    frame = noise(0).assign(site=np.arange(90) % 2)
    frame.assign(label=frame.label.mask(frame.index > 70)).to_csv(path := tmp_path / "all.csv", index=False)
    result = run(path, path, domain_column="site")
    assert (len(result), result.accuracy) == (90, None)
    assert noted(result, "only source")


def test_rows_of_an_oversampled_source_are_not_scored():
    result = run(pd.concat([noise(0)] * 2, ignore_index=True), noise(0)[:40])
    assert result.accuracy is None
    assert noted(result, "left out of the score: 40")


@pytest.mark.parametrize("names", [[1, 2, 3], ["u", "v", "w"], [1, None, None]])
def test_a_copy_of_the_label_is_named_despite_gaps(names):
    source, target = (
        own.assign(code=own.label.map(dict(enumerate(names))).mask(own.index % 9 == 0)) for own in map(noise, (0, 1))
    )
    assert [check.columns for check in gather(source, target, Reader()).checks] == [["code"]]


def test_a_target_folder_within_a_source_is_no_class(tmp_path):
    (image_folder(tmp_path) / "red").rename(tmp_path / "new")
    assert gather(tmp_path, tmp_path / "new", Reader()).classes.tolist() == ["blue", "green"]


def test_train_and_val_are_no_classes(tmp_path):
    for part in ("set/train", "set/val", "new"):
        image_folder(tmp_path / part, 1)
    with pytest.raises(InputError, match="parts of a data set"):
        gather(tmp_path / "set", tmp_path / "new", Reader())


SHUFFLED = np.random.default_rng(0).permutation(90)
SPARSE = 1000 + 7919 * SHUFFLED


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *(("e", values) for values in (SHUFFLED, np.arange(90)[::-1], 1.0 * SHUFFLED)),
        *((name, SPARSE) for name in ("PATIENTID", "ID_patient", "Sample No", "customer_number", "Serial")),
    ],
)
def test_ids_in_any_order_are_no_features(name, values):
    result = run(noise(0).assign(**{name: values}), noise(1).assign(**{name: values + 90}))
    assert (result.summary["features"], result.ids.tolist()) == (4, list(values + 90))


@pytest.mark.parametrize("form", ["{}.0", "{},00", " {}"])
def test_row_numbers_in_any_spelling_are_no_features(form):
    assert Reader().read(noise(0).assign(e=list(map(form.format, SHUFFLED))), "rows").X.shape[1] == 4


@pytest.mark.parametrize("rows", [12, 30, 90, 1000])
@pytest.mark.parametrize("span", [2, 50, 300, 5000])
def test_whole_measurements_stay_features(rows, span):
    counts = pd.DataFrame(np.random.default_rng(0).integers(span, size=(rows, 200))).add_prefix("count ")
    assert Reader().read(counts.assign(lipid=SHUFFLED[0]), "counts").X.shape[1] == 201


def test_whole_numbers_that_never_repeat_are_named():
    assert noted(run(noise(0).assign(price=SPARSE), noise(1).assign(price=SPARSE)), "'price'")


@pytest.mark.parametrize("option", [{"id_column": "Patinet"}, {"ignore_column": ["a", "Patinet"]}])
def test_a_misspelt_column_is_refused(option):
    with pytest.raises(InputError, match="No table has the column 'Patinet'"):
        run(noise(0), noise(1), **option)


@pytest.mark.parametrize("names", [[7, 8, 9], ["x", "y", "z"]])
def test_a_copy_of_the_label_is_named(names):
    frames = [frame.assign(twin=np.array(names)[frame.label]) for frame in (noise(0), noise(1))]
    assert "one value for each class: 'twin'" in run(*frames).summary["doubts"][0]


def test_labels_taken_from_a_frame_are_not_its_feature():
    source, target = (noise(seed).rename(columns={"label": "y"}) for seed in (0, 1))
    assert run((source, source.y), target).summary["features"] == 4


@pytest.mark.parametrize(
    ("change", "ids"),
    [
        (lambda frame: frame.iloc[20:], range(20, 90)),
        (lambda frame: frame.assign(site_id=7), range(90)),
        (lambda frame: frame.assign(batch_id=np.arange(90) // 5, sample_id=SPARSE), SPARSE),
        (lambda frame: frame.set_index([np.arange(90) // 30, SPARSE]), SPARSE),
    ],
)
def test_the_ids_are_those_that_tell_the_rows_apart(change, ids):
    assert run(noise(0), change(noise(1))).ids.tolist() == list(ids)


def test_sources_that_spell_their_classes_differently():
    first, second = noise(0), noise(1)
    points, commas = first.assign(label=first.label + 0.5), second.assign(label=second.label.astype(str) + ",5")
    assert len(run([points, commas], noise(2)).classes) == 3
    assert noted(run([first, second.assign(label="0" + second.label.astype(str))], noise(2)), "shares none")
    assert noted(run(first.assign(label=np.array(["a", "b", "?"])[first.label]), noise(2)), "Taken as classes: '?'")


def test_features_that_were_made_differently_are_refused(tmp_path, request):
    pytest.importorskip("torch")
    backbone, folder = request.getfixturevalue("tiny_resnet"), image_folder(tmp_path / "images")
    for size in (32, 48):
        embed(folder, out=tmp_path / f"{size}.npz", settings=ImageSettings(backbone=backbone, image_size=size))
    new, settings = image_folder(tmp_path / "new", background=200), ImageSettings(backbone=backbone, image_size=32)
    label(tmp_path / "32.npz", new, images=settings, method="1-nn").model.save(tmp_path / "model")
    for attempt in (
        lambda: label(tmp_path / "48.npz", new, images=settings),
        lambda: label(tmp_path / "32.npz", tmp_path / "48.npz"),
        lambda: load(tmp_path / "model").predict(tmp_path / "48.npz"),
    ):
        with pytest.raises(InputError, match="48 px"):
            attempt()
