import pytest
from samples import blobs

from wherry import InputError, label, load

WAYS = {
    "run": lambda result, path: result.save(path),
    "labels.csv": lambda result, path: result.to_csv(path),
    "new.csv": lambda result, path: result.model.label_into(path, blobs()[0]),
    "model.safetensors": lambda result, path: result.model.save(path),
    "estimator.safetensors": lambda result, path: result.model.estimator.save(path),
}


@pytest.mark.parametrize("name", WAYS)
def test_a_tilde_is_the_home_folder(name, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    WAYS[name](result := label(blobs(), blobs(seed=1)[0], method="source-only"), f"~/{name}")
    assert (home / name).exists()
    assert not (tmp_path / "~").exists()
    if name.endswith(".csv"):
        (home / name).write_text("my own file")
        with pytest.raises(InputError, match="did not write"):
            WAYS[name](result, f"~/{name}")
    else:
        assert len(load(f"~/{name}").classes_) == 3


@pytest.mark.parametrize("name", [name for name in WAYS if name != "run"])
def test_no_way_of_saving_replaces_a_file_of_the_users(name, tmp_path):
    (path := tmp_path / name).write_text("my own file")
    with pytest.raises(InputError, match="did not write"):
        WAYS[name](label(blobs(), blobs(seed=1)[0], method="source-only"), path)
    assert path.read_text() == "my own file"


@pytest.mark.parametrize(("name", "cause"), [("labels.xlsx", "CSV text"), ("x" * 300 + ".csv", "cannot be written")])
def test_an_unusable_name_is_refused(name, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        label(blobs(), blobs(seed=1)[0], method="source-only").to_csv(tmp_path / name)
