import numpy as np
import pytest
from safetensors.numpy import save_file

from wherry import InputError
from wherry.storage.model_file import model_bytes, read_model

TREE = {"members": [{"weights": np.arange(12.0).reshape(3, 4).T[::2], "name": "é"}], "none": None}


def test_a_tree_comes_back_whatever_the_layout_of_its_arrays(tmp_path):
    (tmp_path / "m").write_bytes(model_bytes(TREE))
    tree = read_model(tmp_path / "m")
    np.testing.assert_equal({key: tree[key] for key in TREE}, TREE)


def test_any_changed_byte_is_noticed_or_harmless(tmp_path):
    whole = model_bytes(TREE)
    refused = 0
    for position in range(len(whole)):
        (tmp_path / "m").write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        try:
            np.testing.assert_equal(read_model(tmp_path / "m")["members"], TREE["members"])
        except InputError:
            refused += 1
    assert refused > 0.95 * len(whole)


@pytest.mark.parametrize(("metadata", "message"), [({"wherry_format": "3"}, "Upgrade"), (None, "not that of a wherry")])
def test_other_files_are_refused(tmp_path, metadata, message):
    save_file({"a": np.zeros(1)}, tmp_path / "m", metadata)
    with pytest.raises(InputError, match=message):
        read_model(tmp_path / "m")
