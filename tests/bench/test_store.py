import hashlib
import zipfile

import pytest

from wherry import InputError
from wherry.bench.store import MissingDataError, Store


def test_an_archive_unpacks_only_inside_its_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        for name in ("set/a.txt", "../../../outside.txt", str(tmp_path / "absolute.txt")):
            archive.writestr(name, "text")
    found = Store(tmp_path).path("set/a.txt")
    assert found.read_text() == "text"
    assert all(path.is_relative_to(found.parents[1]) for path in tmp_path.rglob("*.txt"))


def test_a_download_is_kept_only_with_the_right_checksum(tmp_path, serve):
    (tmp_path / "served").mkdir()
    (tmp_path / "served/a.txt").write_text("text")
    store, address = Store(None), serve(tmp_path / "served") + "a.txt"
    with pytest.raises(InputError, match="does not match"):
        store.download({"set/a.txt": (address, "0" * 64)})
    with pytest.raises(MissingDataError):
        store.path("set/a.txt")
    store.download({"set/a.txt": (address, hashlib.sha256(b"text").hexdigest())})
    assert store.path("set/a.txt").read_text() == "text"
