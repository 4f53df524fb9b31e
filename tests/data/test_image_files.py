import subprocess
import sys

import pytest
from samples import image_folder

from wherry import InputError, label
from wherry.data.reader import Reader


def test_a_folder_is_read_in_natural_order_without_hidden_files_or_link_loops(tmp_path):
    for name in ("10.JPG", "2.png", "._2.png", "cat/deep/1.webp", "__MACOSX/3.jpg", "Thumbs.db", "notes.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "cat/loop").symlink_to(tmp_path)
    domain = (reader := Reader()).read(tmp_path, "")
    assert (list(domain.ids), list(domain.y)) == (["2.png", "10.JPG", "cat/deep/1.webp"], [None, None, "cat"])
    assert reader.stray_files == [tmp_path / "notes.txt"]


def test_a_list_may_have_spaces_tabs_backslashes_and_missing_labels(tmp_path):
    (tmp_path / "a b").mkdir()
    (tmp_path / "a b/1.jpg").touch()
    (tmp_path / "list.txt").write_text("path label\na b/1.jpg alarm clock\n\na b\\2.PNG\t7\na b/3.jpg\n")
    domain = Reader().read(tmp_path / "list.txt", "")
    assert list(domain.X) == [str(tmp_path / "a b" / name) for name in ("1.jpg", "2.PNG", "3.jpg")]
    assert list(domain.y) == ["alarm clock", "7", None]


def test_a_flat_folder_is_no_source(tmp_path):
    with pytest.raises(InputError, match="one subfolder per class"):
        label(image_folder(tmp_path) / "red", tmp_path)


def test_without_torch_the_error_gives_the_install_command(tmp_path):
    script = (
        "import importlib.util as u, sys; find = u.find_spec; u.find_spec = lambda n: None if n == 'timm' else find(n);"
        "from wherry.cli.app import main; sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", script, "embed", image_folder(tmp_path), "--out", tmp_path / "a.npz"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, 'pip install ".[deep]"' in done.stderr, "Traceback" in done.stderr) == (2, True, False)
