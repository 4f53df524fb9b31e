import hashlib
import zipfile
from contextlib import contextmanager

import pytest

from wherry import InputError
from wherry.bench.store import MissingDataError, Store
from wherry.runtime.progress import shown_on


def test_an_archive_unpacks_only_inside_its_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name in ("set/a.txt", "../../../outside.txt", str(tmp_path / "absolute.txt")):
            archive.writestr(name, "text")
    found = Store(tmp_path).path("set/a.txt")
    assert found.read_text() == "text"
    assert all(path.is_relative_to(found.parents[1]) for path in tmp_path.rglob("*.txt"))


def test_a_download_is_tried_again_and_shows_its_progress(tmp_path, serve, monkeypatch):
    """The file appears during the first pause."""
    (tmp_path / "served").mkdir()
    content = bytes(5000)
    monkeypatch.setattr("time.sleep", lambda _: (tmp_path / "served/a.bin").write_bytes(content))
    shown = []

    @contextmanager
    def display(description, total):
        shown.append((total, amounts := []))
        yield amounts.append

    with shown_on(display):
        Store(None).download({"a.bin": (serve(tmp_path / "served") + "a.bin", hashlib.sha256(content).hexdigest())})
    assert Store(None).path("a.bin").read_bytes() == content
    ((total, amounts),) = shown
    assert total == 5000 <= sum(amounts) < 6100


def test_a_download_is_kept_only_with_the_right_checksum(tmp_path, serve, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    (tmp_path / "served").mkdir()
    (tmp_path / "served/a.txt").write_text("text")
    store, address = Store(None), serve(tmp_path / "served") + "a.txt"
    with pytest.raises(InputError, match="does not match"):
        store.download({"set/a.txt": (address, "0" * 64)})
    with pytest.raises(MissingDataError):
        store.path("set/a.txt")
    store.download({"set/a.txt": (address, hashlib.sha256(b"text").hexdigest())})
    assert store.path("set/a.txt").read_text() == "text"
