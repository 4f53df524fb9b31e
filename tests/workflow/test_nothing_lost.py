"""No run loses a person's file or edit, and every command can be run twice."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from samples import blobs, image_folder, write_table

from wherry import InputError, label
from wherry.storage.files import replacing

LABEL = ("label", "domains/a.csv", "--target", "domains/b.csv", "--method", "source-only", "--out")
PREDICT = ("predict", "run", "domains/b.csv", "--out", "out/labels.csv")
BENCH = ("bench", "domains", "--method", "source-only", "--out", "out")
RUN_FILES = ("predictions.csv", "summary.json", "model.safetensors", "report.html")
OUTPUTS = [
    *((name, (*LABEL, "out")) for name in RUN_FILES),
    ("labels.csv", PREDICT),
    *((f"table.{suffix}", BENCH) for suffix in ("csv", "md", "tex")),
    ("features.npz", ("embed", "images", "--out", "out/features.npz", "--image-size", 32, "--backbone")),
]


@pytest.fixture(autouse=True)
def _domains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("domains").mkdir()
    for seed, name in enumerate("ab"):
        write_table(f"domains/{name}.csv", *blobs(30, 4, seed=seed))


@pytest.fixture(params=OUTPUTS, ids=lambda output: output[0])
def output(request, wherry):
    """A file that a command has written, and a function that runs the command again."""
    name, command = request.param
    if command[0] == "predict":
        wherry(*LABEL, "run")
    if command[0] == "embed":
        pytest.importorskip("torch")
        image_folder(Path("images"), 1)
        command = (*command, request.getfixturevalue("tiny_resnet"))
    assert wherry(*command)[0] == 0
    return Path("out", name), lambda: wherry(*command)


def contents(folder="out"):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def forget(folder="out"):
    """Leave the folder as wherry 0.1.0 does, or a copy of its visible files."""
    for receipt in Path(folder).glob(".*"):
        receipt.unlink()


def test_a_second_run_replaces_the_file_and_keeps_its_permissions(output):
    path, run = output
    path.chmod(0o640)
    names = contents().keys()
    inode = path.stat().st_ino
    assert run()[0] == 0
    assert path.stat().st_ino != inode
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert contents().keys() == names


def test_an_edit_anywhere_in_the_file_stops_the_run(output):
    path, run = output
    content = bytearray(path.read_bytes())
    content[-3] ^= 1
    path.write_bytes(content)
    before = contents()
    status, _, error = run()
    assert (status, f"{path.name} was changed since" in error) == (2, True)
    assert contents() == before
    path.unlink()
    assert run()[0] == 0


def test_output_without_a_receipt_is_kept_once(output):
    path, run = output
    forget()
    earlier = path.read_bytes()
    write_table("domains/b.csv", *blobs(33, 4, spread=9, seed=5))
    write_table("domains/a.csv", *blobs(33, 4, seed=6))
    shutil.rmtree("images", ignore_errors=True)
    image_folder(Path("images"), 2)
    assert run()[0] == 0
    assert path.read_bytes() != earlier
    assert path.with_stem(f"{path.stem}.earlier-1").read_bytes() == earlier
    names = contents().keys()
    assert run()[0] == 0
    assert contents().keys() == names


@pytest.mark.filterwarnings("default::wherry.InputWarning")
def test_a_correction_in_a_folder_without_receipts_is_kept_and_named(wherry):
    wherry(*LABEL, "out")
    forget()
    Path("out/predictions.earlier-1.csv").write_text("mine")
    corrected = Path("out/predictions.csv").read_text().replace("\n0,0,", "\n0,2,")
    Path("out/predictions.csv").write_text(corrected)
    status, _, error = wherry(*LABEL, "out")
    assert (status, "predictions.earlier-2.csv" in error) == (0, True)
    assert Path("out/predictions.earlier-2.csv").read_text() == corrected
    assert Path("out/predictions.earlier-1.csv").read_text() == "mine"


def test_a_file_that_comes_out_the_same_needs_no_copy(wherry):
    wherry(*LABEL, "run")
    wherry(*PREDICT)
    forget()
    assert wherry(*PREDICT)[0] == 0
    assert list(Path("out").glob("*earlier*")) == []


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_a_copied_or_moved_folder_is_known_on_any_machine(wherry, monkeypatch, carry):
    wherry(*LABEL, "run")
    Path("run/to_label.csv").write_text("id,label\n3,oak\n")
    carry("run", "out")
    monkeypatch.setenv("WHERRY_CACHE", "other-cache")
    names = contents().keys()
    assert wherry(*LABEL, "out")[0] == 0
    assert contents().keys() == names
    assert Path("out/to_label.csv").read_text() == "id,label\n3,oak\n"


@pytest.mark.parametrize(
    ("name", "text", "command"),
    [
        ("labels.csv", "id,label,confidence\n1,oak,0.9\n", PREDICT),
        ("predictions.csv", "id,label,confidence\n1,oak,sure\n", (*LABEL, "out")),
        ("summary.json", '{"wherry_version": "ask Ann"}', (*LABEL, "out")),
        ("report.html", "<p>wherry_notes</p>", (*LABEL, "out")),
        ("model.safetensors", "wherry_format", (*LABEL, "out")),
        ("results.jsonl", '{"wherry_runs": 3}\n', BENCH),
        ("table.md", "| Task | wherry_ |\n", BENCH),
    ],
)
def test_a_file_that_only_looks_like_an_output_stays(wherry, name, text, command):
    wherry(*LABEL, "run")
    Path("out").mkdir()
    Path("out", name).write_text(text)
    status, _, error = wherry(*command)
    assert (status, "did not write" in error) == (2, True)
    assert contents() == {name: text.encode()}


@pytest.mark.parametrize("way", ["to_csv", "model.save", "model.estimator.save"])
def test_python_saves_twice_but_not_over_an_edit(way):
    save = label(blobs(), blobs(seed=1)[0], method="source-only")
    for name in way.split("."):
        save = getattr(save, name)
    save("file")
    save("file")
    edited = Path("file").read_bytes() + b"checked\n"
    Path("file").write_bytes(edited)
    with pytest.raises(InputError, match="was changed since"):
        save("file")
    assert Path("file").read_bytes() == edited


def test_an_edit_made_while_the_run_works_stays():
    def write(during):
        with replacing("a.csv", "b.csv") as drafts:
            for draft in drafts:
                draft.write_text(during.__name__)
            during()

    def first():
        pass

    def second():
        Path("b.csv").write_text("edit")

    write(first)
    with pytest.raises(InputError, match="was changed since"):
        write(second)
    assert [Path(name).read_text() for name in ("a.csv", "b.csv")] == ["first", "edit"]


def test_the_draft_of_a_private_file_is_private():
    Path("a.csv").touch(0o600)
    with replacing("a.csv") as (draft,):
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600


def test_notes_and_a_torn_line_in_the_journal_stay(wherry):
    wherry(*BENCH, "--target", "a.csv")
    journal = Path("out/results.jsonl")
    edited = f'# my note\n{journal.read_text()}{{"wherry_ver'
    journal.write_text(edited)
    assert wherry(*BENCH)[0] == 0
    extended = journal.read_text()
    assert extended.startswith(f"{edited}\n")
    assert len(extended.splitlines()) == 4
    assert wherry(*BENCH)[0] == 0
    assert journal.read_text() == extended


def test_drafts_are_cleared_once_their_run_is_dead(wherry):
    script = (
        "from wherry.storage.files import replacing\n"
        "with replacing('out/predictions.csv') as (draft,): print(draft, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        draft = Path(os.fsdecode(writer.stdout.readline().strip()))
        assert wherry(*LABEL, "out")[0] == 0
        assert draft.exists()
        writer.kill()
    assert draft.exists()
    Path("out/.wherry-draft-notes").touch()
    assert wherry(*LABEL, "out")[0] == 0
    assert [path.name for path in Path("out").glob(".wherry-draft-*")] == [".wherry-draft-notes"]


def test_another_machines_draft_is_cleared_only_when_old(wherry):
    Path("out").mkdir()
    fresh, old = (Path(f"out/.wherry-draft-00000000-999999999-{digit * 32}.csv") for digit in "01")
    fresh.touch()
    old.touch()
    os.utime(old, (0, 0))
    wherry(*LABEL, "out")
    assert (fresh.exists(), old.exists()) == (True, False)
