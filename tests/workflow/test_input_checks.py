"""What `label` says of doubtful input, and which rows it scores."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs, image_folder
from scipy import sparse

from wherry import InputError, TableSettings, label, load
from wherry.core.wording import command_line, for_reader
from wherry.data.reader import Reader
from wherry.workflow.gathering import gather

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


def table(seed, rows=120):
    X, y = blobs(rows, 4, seed=seed)
    return pd.DataFrame(X, columns=list("abcd")).assign(label=y)


def run(*domains, **tables):
    return label(*domains, method="source-only", tables=TableSettings(**tables))


def checks(result):
    return [(check["kind"], check["columns"]) for check in result.summary["checks"]]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(["no", "yes"], [0, 1]), ([0, 1], ["no", "yes"]), (["f", "m"], ["female", "male"]), (["no", "yes"], ["no", "y"])],
)
def test_a_category_that_is_coded_otherwise_is_named_with_both_codings(ours, theirs):
    with pytest.warns(UserWarning, match="spell them alike"):
        result = run(table(0).assign(coated=ours * 60), table(1).assign(coated=theirs * 60))
    assert checks(result) == [("category-coding", ["coated"])]
    assert all(f"'{value}'" in result.summary["doubts"][0] for value in (*ours, *theirs))


def test_a_few_new_categories_are_no_other_coding():
    assert checks(run(table(0).assign(town=["a", "b"] * 60), table(1).assign(town=["a", "b"] * 55 + ["c"] * 10))) == []


def test_columns_that_the_target_leaves_empty_are_not_in_the_model():
    source = table(0)
    target = table(1)
    result = run(source, target.assign(a=np.nan, b=None))
    np.testing.assert_array_equal(result.probabilities, run(source, target, ignore_column=["a", "b"]).probabilities)
    assert result.summary["notes"] == ["Left out, since they are empty in the target: 'a', 'b'."]
    np.testing.assert_array_equal(result.model.predict_proba(target), result.probabilities)


@pytest.mark.parametrize(
    "measure", [lambda z: (150_000 + 9000 * z).round(), lambda z: (6 + z).round(1), lambda z: (50 + 12 * z).round()]
)
def test_a_measured_quantity_is_refused_as_regression(measure):
    source = table(0, 300).assign(label=measure(np.random.default_rng(0).normal(size=300)))
    with pytest.raises(InputError, match="regression"):
        run(source, table(1))
    assert len(gather(source.astype({"label": "category"}), table(1), Reader()).classes) == source.label.nunique()
    assert (
        len(gather(source, table(1), Reader(TableSettings(category_column="label"))).classes) == source.label.nunique()
    )


@pytest.mark.parametrize("classes", [np.arange(300) % 150, 1001 + 7 * (np.arange(300) % 30), np.arange(300) % 9 / 2])
def test_many_numbered_classes_are_no_regression(classes):
    assert len(gather(table(0, 300).assign(label=classes), table(1), Reader()).classes) == len(set(classes))


@pytest.mark.parametrize("names", [["1", "10", "1,000", "10,000"], ["1", "10", "1.000", "10.000"]])
def test_thousands_are_classes_of_their_own(names):
    source = table(0).assign(label=names * 30)
    data = gather(source, table(1).assign(label=names * 30), Reader())
    assert data.classes[data.sources[0].y].tolist() == data.classes[data.y_true].tolist() == names * 30


@pytest.mark.parametrize("order", [1, -1])
def test_true_and_one_are_one_class(order):
    first, second, target = (own.assign(label=own.label == 1) for own in map(table, range(3)))
    result = run([first, second.astype({"label": int})][::order], target)
    assert result.labels.tolist() == run([first, second], target).labels.tolist()
    assert result.summary["scored_rows"] == 120


def test_labels_in_another_order_than_their_rows_are_refused():
    source = table(0)
    X = source.drop(columns="label").sort_values("a")
    with pytest.raises(InputError, match=r"y\.loc\[X\.index\]"):
        run((X, source.label), table(1))
    assert run((X, source.label.loc[X.index]), table(1)).accuracy > 0.9


@pytest.mark.parametrize(
    "form", [np.asarray, sparse.csr_array, np.ndarray.tolist, lambda Y: pd.DataFrame(Y, dtype=bool)]
)
def test_one_hot_labels_are_classes(form):
    X, y = blobs()
    target = blobs(seed=1)[0]
    assert run((X, form(np.eye(3)[y])), target).labels.tolist() == run((X, y), target).labels.tolist()


def test_a_model_takes_records_and_no_rows():
    target = table(1).assign(town=["a", "b"] * 60)
    result = run(table(0).assign(town=["a", "b"] * 60), target)
    np.testing.assert_allclose(result.model.predict_proba(target.to_dict("records")), result.probabilities)
    assert result.model.predict(target[:0]).shape == (0,)
    assert result.model.predict_proba([]).shape == (0, 3)


def test_columns_that_look_swapped_against_an_array_are_named():
    source, target = (table(seed) * [1, 10, 100, 1, 1] + [0, 70, 900, 0, 0] for seed in (0, 1))
    pair = source[list("abcd")].to_numpy(), source.label.to_numpy()
    result = run(pair, target[list("acbd")])
    assert checks(result) == [("column-order", ["c", "b"])]
    assert "matched by position" in result.summary["doubts"][0]
    assert checks(run(pair, target)) == []


@pytest.mark.parametrize(
    "change",
    [lambda own: own, lambda own: own.round(3), lambda own: own.astype({"a": np.float32}), lambda own: own[::-1]],
)
@pytest.mark.parametrize("n_copied", [1, 50])
def test_rows_that_a_source_holds_are_not_scored(change, n_copied):
    source = table(0).assign(town=["a", "b", None] * 40)
    source.loc[::7, "b"] = np.nan
    new = table(1, 30).assign(town="a")
    assert run(source, change(pd.concat([source[:n_copied], new]))).summary["scored_rows"] == 30
    assert run(source, change(source[:n_copied])).accuracy is None or n_copied == 1


def test_a_whole_copy_with_gaps_is_left_out_of_the_sources():
    target = table(1)
    target.loc[::3, "a"] = np.nan
    assert len(run([table(0), target[::-1]], target).summary["sources"]) == 1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rows_of_arrays_that_a_source_holds_are_not_scored(form):
    X, y = blobs(90)
    assert run((form(X[:60]), y[:60]), (form(X[40:]), y[40:])).summary["scored_rows"] == 30


def categorical(seed, rows, width):
    rng = np.random.default_rng(seed)
    values = rng.choice(["a", "b", "c"], (rows, width), p=[0.6, 0.3, 0.1])
    return pd.DataFrame(values).add_prefix("c").assign(label=rng.integers(2, size=rows))


@given(st.integers(0, 1000), st.sampled_from([30, 300, 2000]), st.sampled_from([2, 5, 9]))
def test_honest_repeats_are_scored(seed, rows, width):
    assert (gather(categorical(seed, 500, width), categorical(seed + 1, rows, width), Reader()).y_true >= 0).all()


def test_a_part_of_a_categorical_source_is_not_scored():
    source = categorical(0, 600, 9)
    assert gather(source, source[:200], Reader()).y_true is None


def test_copied_images_are_not_scored(tmp_path):
    image_folder(tmp_path / "source", 2)
    image_folder(tmp_path / "target", 2, background=200)
    shutil.copy(tmp_path / "source/red/0.png", tmp_path / "target/red/copy.png")
    assert gather(tmp_path / "source", tmp_path / "target", Reader()).y_true.tolist() == [0, 0, 1, 1, 2, 2, -1]


def test_dummies_of_the_label_are_named_beside_the_accuracy(tmp_path, wherry):
    for seed in (0, 1):
        table(seed).join(pd.get_dummies(table(seed).label, "is")).to_csv(tmp_path / f"{seed}.csv", index=False)
    _, out, _ = wherry(
        "label",
        tmp_path / "0.csv",
        "--target",
        tmp_path / "1.csv",
        "--out",
        tmp_path / "run",
        "--method",
        "source-only",
    )
    assert "labelled samples.\nThat holds only if the label did not go into 'is_0', 'is_1', 'is_2'." in out
    assert "leave them out with --ignore-column" in out
    assert "Columns of kind number: 'a', 'b'" in out
    assert json.loads((tmp_path / "run/summary.json").read_text())["columns"]["is_0"] == "number"


@pytest.mark.parametrize("filler", ["Unknown", "?", "none", "-1"])
def test_a_target_of_placeholders_is_not_scored_even_if_they_are_a_class(filler):
    source = table(0).assign(label=lambda own: np.array(["ash", "elm", filler])[own.label])
    assert run(source, table(1).assign(label=filler)).accuracy is None


@pytest.mark.parametrize("rest", [None, "none"])
@pytest.mark.parametrize("n_remarks", [3, 40])
def test_no_free_text_or_rare_value_is_written(tmp_path, rest, n_remarks):
    def remarks(seed):
        return [f"private remark {seed} {n}" if n < n_remarks else rest for n in range(120)]

    source, target = (table(seed).assign(remark=remarks(seed)) for seed in (0, 1))
    label(source, target, method="source-only", out=tmp_path)
    assert [path.name for path in tmp_path.glob("*.*") if b"private" in path.read_bytes()] == []
    assert len(load(tmp_path).predict(target)) == 120


def test_python_callers_read_of_arguments_and_the_command_of_flags():
    message = "'--out' in a/--out: give --label-column, --no-header, --encoding cp1252 or --target."
    assert str(InputError(message)) == (
        "'--out' in a/--out: give TableSettings(label_column=...), TableSettings(no_header=True), "
        "TableSettings(encoding='cp1252') or `target`."
    )
    with command_line():
        assert str(InputError(message)) == message


@pytest.mark.parametrize("name", TableSettings.__dataclass_fields__)
def test_each_table_option_has_its_argument(name):
    assert for_reader("--" + name.replace("_", "-")).startswith(f"TableSettings({name}=")
