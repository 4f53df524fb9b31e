"""to_label.csv on its way to a person and back."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs, read_rows

from wherry import InputError, label
from wherry.core.table_settings import TableSettings
from wherry.data.domain import Domain
from wherry.storage.outputs import write_csv
from wherry.workflow import given_labels
from wherry.workflow.label_files import Entry, entries_of, open_labels
from wherry.workflow.new_classes import with_new_classes
from wherry.workflow.row_ids import IdIndex

LABEL = "label", "a.csv", "--target", "c.csv", "--out", "run"
SHEET = Path("run/to_label.csv")
NAMES = np.array(["ash", "elm", "-oak"])


def frame(seed):
    X, y = blobs(60, width=3, seed=seed)
    return pd.DataFrame(X.round(3)).add_prefix("f").assign(label=NAMES[y])


@pytest.fixture
def truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame(0).to_csv("a.csv", index=False)
    target = frame(1).assign(id=[f"{row:03}" for row in range(60)], note='=1+1, "zwölf"\nand more')
    target.rename(columns={"note": "=note"}).to_csv("c.csv", index=False)
    return dict(zip(target.id, target.label, strict=True))


def fill_in(truth, count):
    rows = read_rows(SHEET)
    for row in [row for row in rows if not row["label"]][:count]:
        row["label"] = truth[row["id"]]
    pd.DataFrame(rows).to_csv(SHEET, index=False)
    return SHEET.read_bytes()


def learnt_rows():
    return json.loads(Path("run/summary.json").read_text())["target_labels"]["rows"]


def test_the_sheet_shows_each_sample_as_it_is_and_no_label(truth, wherry):
    assert "--labels run/to_label.csv" in wherry(*LABEL, "--ask", 5)[1]
    rows = read_rows(SHEET)
    assert list(rows[0]) == ["id", "label", "f0", "f1", "f2", "column =note"]
    assert [row["label"] for row in rows] == [""] * 5
    assert float(rows[0]["f1"]) == frame(1).f1[int(rows[0]["id"])]
    assert rows[0]["column =note"] == '\'=1+1, "zwölf"\nand more'


def test_rounds_add_up_and_each_filled_file_is_kept(truth, wherry):
    assert wherry(*LABEL, "--ask", 10)[0] == 0
    for round_, total in enumerate((4, 8, 12), 1):
        filled = fill_in(truth, 4)
        assert wherry(*LABEL, "--labels", SHEET, "--ask", 5)[0] == 0
        assert learnt_rows() == total
        assert Path(f"run/to_label.round-{round_}.csv").read_bytes() == filled
        rows = read_rows(SHEET)
        assert [bool(row["label"]) for row in rows] == [False] * 5 + [True] * total
        assert len({row["id"] for row in rows}) == len(rows)
    unchanged = SHEET.read_bytes()
    assert wherry(*LABEL, "--labels", SHEET, "--ask", 5)[0] == 0
    assert (SHEET.read_bytes(), learnt_rows()) == (unchanged, 12)


@pytest.mark.parametrize("is_carried_over", [False, True])
def test_a_run_that_would_drop_labels_is_refused(truth, wherry, is_carried_over):
    wherry(*LABEL, "--ask", 5)
    fill_in(truth, 2)
    if is_carried_over:
        wherry(*LABEL, "--labels", SHEET, "--ask", 5)
    before = SHEET.read_bytes()
    status, _, error = wherry(*LABEL, "--ask", 5)
    assert (status, SHEET.read_bytes()) == (2, before)
    assert "--labels" in error


def test_every_way_to_save_the_labels_gives_the_same_result(truth):
    ids = list(truth)[1:13]
    plain = pd.DataFrame({"id": ids, "label": [truth[id_] for id_ in ids], "note": "zwölf"})
    blank = pd.DataFrame({"id": ["020", None], "label": [None, None]})
    forms = {"semicolons.csv": {"sep": ";", "encoding": "cp1252"}, "unicode.txt": {"sep": "\t", "encoding": "utf-16"}}
    for name, options in forms.items():
        pd.concat([blank, plain, blank]).to_csv(name, index=False, **options)
    plain.assign(id=plain.id.astype(float)).to_csv("floats.csv", index=False)
    plain.assign(id="'" + plain.id, label=plain.label.str.upper()).to_csv("marks.csv", quoting=csv.QUOTE_ALL)
    plain.assign(id=plain.id.astype(int)).rename(columns=str.title).to_excel("book.xlsx", index=False)
    mapping = dict(zip(plain.id, plain.label, strict=True))
    parts = [plain[:8], plain[6:].set_index("id").label]
    expected = label("a.csv", "c.csv", target_labels=mapping)
    assert expected.summary["target_labels"]["rows"] == 12
    for labels in (*forms, "floats.csv", "marks.csv", "book.xlsx", parts):
        np.testing.assert_array_equal(
            label("a.csv", "c.csv", target_labels=labels).probabilities, expected.probabilities
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,label\n001,ash\n999,elm", "no sample with the id '999' (l.csv, row 3)"),
        ("id,label\n1.23E+15,ash", "rounds long numbers"),
        ("id,label\n001,ash\n,elm", "row 3 has the label 'elm', but no id"),
        ("id,label\n001,ash\n1,elm", "two labels: 'ash' (l.csv, row 2) and 'elm' (l.csv, row 3)"),
        ("id,label\n001,ash\n002,eml", "row 3: did you mean 'elm' by 'eml'?"),
        ("id,label\n001,yes\n002,no", "Use the sources' names"),
        ("id,label\n001,\n002,?", "holds no label"),
        ("id,class\n001,ash", "no column 'label'"),
        ("id,label,confidence\n001,ash,0.9000", "wherry's own predictions"),
    ],
)
def test_a_fault_in_the_labels_is_named(truth, wherry, text, message):
    Path("l.csv").write_text(text)
    status, _, error = wherry(*LABEL, "--labels", "l.csv")
    assert (status, message in error) == (2, True), error
    assert not Path("run").exists()


def test_a_name_like_a_slip_can_be_confirmed_and_a_question_mark_is_not_asked_again(truth, wherry):
    Path("l.csv").write_text("id,label\n001,ash\n002,eml\n003,?")
    status, output, _ = wherry(*LABEL, "--labels", "l.csv", "--new-class", "eml", "--ask", 60)
    assert (status, "learnt: 'eml'" in output) == (0, True)
    assert [row["label"] for row in read_rows(SHEET) if row["id"] == "003"] == ["?"]


@pytest.mark.parametrize(
    ("typed", "is_slip"),
    [("y", True), ("noo", True), ("type_2", True), ("brich", True), ("type 3", False), ("maybe", False), ("C", False)],
)
def test_slips_are_told_from_new_classes(typed, is_slip):
    classes = np.array(["B", "no", "type 2", "yes"])
    entries = [Entry(0, name, "here") for name in ("no", "birch", "birch", typed)]
    if is_slip:
        with pytest.raises(InputError, match="did you mean"):
            with_new_classes(classes, entries, [])
    else:
        assert set(with_new_classes(classes, entries, [])[4:]) == {"birch", typed}


def test_labels_do_not_go_to_other_rows_when_the_target_was_sorted(truth, wherry):
    frame(1).to_csv("c.csv", index=False)
    wherry(*LABEL, "--ask", 10)
    fill_in({str(row): name for row, name in enumerate(frame(1).label)}, 10)
    frame(1).sort_values("f0").to_csv("c.csv", index=False)
    status, _, error = wherry(*LABEL, "--labels", SHEET)
    assert (status, "shows other values" in error) == (2, True)


def test_a_partly_labelled_target_can_be_its_own_labels(truth, wherry):
    frame(1).assign(label=frame(1).label[:9]).to_csv("c.csv", index=False)
    status, output, _ = wherry(*LABEL, "--labels", "c.csv")
    assert (status, learnt_rows(), "Measured" in output) == (0, 9, False)


def test_repeated_ids_and_too_many_labels_are_refused(truth, wherry, monkeypatch):
    assert "from 1 to 1,000" in wherry(*LABEL, "--ask", 1001)[2]
    monkeypatch.setattr(given_labels, "MAX_LABELS", 59)
    assert "holds 60 labels" in wherry(*LABEL, "--labels", "c.csv")[2]
    frame(1).assign(id=np.arange(60) // 2).to_csv("c.csv", index=False)
    assert "share their id" in wherry(*LABEL, "--ask", 5)[2]
    with pytest.raises(InputError, match="fits several samples"):
        label("a.csv", "c.csv", target_labels={3: "ash"})


@given(st.lists(st.text("ab07=+-@,;\"'é", min_size=1, max_size=5), min_size=1, max_size=6, unique=True))
def test_any_id_finds_its_row_again(tmp_path_factory, names):
    ids = [name for name in names if name[1:] not in names]  # An escaped id must not be another one.
    path = tmp_path_factory.mktemp("ids") / "l.csv"
    write_csv(path, ["id", "label", "f0"], [(id_, "oak", 0.5) for id_ in ids])
    entries = entries_of(open_labels(path, TableSettings(), []), TableSettings())
    index = IdIndex(Domain("target", np.zeros((len(ids), 1)), ids=np.array(ids, object)))
    assert index.rows_of(entries) == list(range(len(ids)))
