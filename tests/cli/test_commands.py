import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from samples import blobs, read_rows, write_table

NAMES = np.array(["cat", "=cmd()", "-1"])
(Xs, ys), (Xt, yt) = blobs(60, 4, spread=0.4), blobs(30, 4, spread=0.4, seed=1)
LABEL = ("label", "source.csv", "--target", "target.csv", "--out", "run")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table("source.csv", Xs, NAMES[ys])
    write_table("target.csv", Xt, NAMES[yt])
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_label_then_predict(wherry, folder):
    status, out, _ = wherry(*LABEL, "--method", "meda", "--set", "n_rounds=4", "--seed", 3)
    assert (status, "100.0%" in out) == (0, True)
    rows, summary = read_rows("run/predictions.csv"), json.loads((folder / "run/summary.json").read_text())
    assert [row["label"] for row in rows] == list(np.array(["cat", "'=cmd()", "-1"])[yt])
    assert [row["id"] for row in rows] == [str(number) for number in range(30)]
    assert (summary["accuracy"], summary["seed"], summary["settings"]["n_rounds"]) == (1, 3, 4)
    assert (summary["settings"]["scaling"], len(summary["diagnostics"]["mu"]) > 0) == ("shared", True)
    pd.read_csv("target.csv").iloc[:, ::-1].to_excel("new.xlsx", index=False)
    write_table("new.tsv", Xt[:, ::-1], names=["F3", "F2", "F1", "F0"], delimiter="\t")
    for new in ("new.xlsx", "new.tsv"):
        assert wherry("predict", "run/model.safetensors", new, "--out", "new.csv")[0] == 0
        assert read_rows("new.csv") == rows


def test_the_targets_labels_change_nothing_but_the_score(wherry, folder):
    wherry(*LABEL)
    before = read_rows("run/predictions.csv")
    write_table("target.csv", Xt, ["cat"] * 10 + [""] * 20)
    wherry(*LABEL)
    summary = json.loads((folder / "run/summary.json").read_text())
    assert read_rows("run/predictions.csv") == before
    assert (summary["scored_rows"], summary["accuracy"]) == (10, np.mean(yt[:10] == 0))


def test_one_table_can_hold_all_domains(wherry, folder):
    table = pd.DataFrame(np.vstack([Xs, Xt])).assign(Kind=[*ys, *[None] * 30], site=list("AC" * 30 + "B" * 30))
    table.assign(code=[f"s{n}" for n in range(90)]).to_csv("all.csv", index=False)
    options = ["--label-column", "kind", "--id-column", "code", "--domain-column", "Site", "--target-domain", "b"]
    assert wherry("label", "all.csv", "--out", "run", *options)[0] == 0
    rows = read_rows("run/predictions.csv")
    assert (rows[0]["id"], [float(row["label"]) for row in rows]) == ("s60", list(yt))
    assert [source["name"] for source in json.loads((folder / "run/summary.json").read_text())["sources"]] == ["A", "C"]
    assert wherry("predict", "run", "all.csv", "--out", "again.csv")[0] == 0
    assert read_rows("again.csv")[60:] == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("f0,f1,f2,f3\n1,2,3,4\n1,inf,3,4\n", "row 3, column 'f1'"),
        ("f0,f1,f2,f3\n1,2,3,4\n1,2,3,high\n", "row 3, column 'f3' holds 'high'"),
        ("f0,f1,f2,g\n1,2,3,4\n", "lacks 'f3' and adds 'g'"),
        ("", "is empty"),
    ],
)
def test_bad_input_is_named_and_leaves_earlier_output_whole(wherry, folder, content, message):
    wherry(*LABEL)
    (folder / "target.csv").write_text(content)
    before = contents(folder)
    for command in (LABEL, ("predict", "run", "target.csv", "--out", "new.csv")):
        status, _, error = wherry(*command)
        assert (status, "target.csv" in error, message in error) == (2, True, True)
    assert contents(folder) == before


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b[:-9] + bytes(9), lambda b: b"", lambda b: b"text"])
def test_a_damaged_model_is_named(wherry, folder, damage):
    wherry(*LABEL)
    model = folder / "run/model.safetensors"
    model.write_bytes(damage(model.read_bytes()))
    status, _, error = wherry("predict", "run/model.safetensors", "target.csv", "--out", "new.csv")
    assert (status, "model.safetensors" in error, (folder / "new.csv").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("--method magic", "source-only"),
        ("--set speed=9", "Its settings"),
        ("--set mu", "NAME=VALUE"),
        ("--device tpu", "cuda"),
        ("--oops", "--oops"),
    ],
)
def test_bad_options_exit_with_two(wherry, extra, message):
    status, _, error = wherry(*LABEL, *extra.split())
    assert (status, message in error) == (2, True)


def test_out_never_overwrites_inputs_or_others_files(wherry, folder):
    wherry(*LABEL)
    (folder / "mine").mkdir()
    (folder / "mine/summary.json").write_text("{}")
    before = contents(folder)
    for out in ("mine", "source.csv"):
        assert wherry(*LABEL[:-1], out)[0] == 2
    for out in ("target.csv", "source.csv", "run/model.safetensors", "run/summary.json"):
        assert wherry("predict", "run", "target.csv", "--out", out)[0] == 2
    assert contents(folder) == before


def test_a_full_disk_leaves_earlier_output_whole(wherry, folder, monkeypatch):
    wherry(*LABEL)
    before = contents(folder)

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", full)
    status, _, error = wherry(*LABEL, "--seed", 1)
    assert (status, "No space left" in error, contents(folder)) == (2, True, before)


@pytest.mark.parametrize(
    ("arguments", "absent"), [(["--help"], "numpy"), (["label", "--help"], "numpy"), (list(LABEL), "torch")]
)
def test_commands_import_only_what_they_need(arguments, absent):
    script = f"import sys; from wherry.cli.app import main; sys.exit(main({arguments}) or {absent!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False, capture_output=True).returncode == 0
