import h5py
import numpy as np
import pytest
from samples import blobs
from scipy.io import savemat
from sklearn.datasets import dump_svmlight_file

from wherry import InputError, label
from wherry.data.reader import Reader

X, y = blobs(9, 4)


def save_mat73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            file.create_dataset(name, data=np.atleast_2d(value).T.astype(float)).attrs["MATLAB_class"] = np.bytes_(
                "double"
            )
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "a.npz": lambda path: np.savez(path, X=X, y=y),
    "a_X.npy": lambda path: (np.save(path, X), np.save(path.with_name("a_y.npy"), y)),
    "a.npy": lambda path: (np.save(path, X), np.save(path.with_name("a_labels.npy"), y)),
    "rows.mat": lambda path: savemat(path, {"fts": X, "labels": y[:, None]}),
    "columns.mat": lambda path: savemat(path, {"fea": X.T, "gnd": y}),
    "v73.mat": lambda path: save_mat73(path, Xs=X, Ys=y),
    "a.svmlight": lambda path: dump_svmlight_file(X, y, str(path), comment="made for a test"),
    "a.dat": lambda path: dump_svmlight_file(X, y, str(path)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_kind_of_file_gives_the_rows_and_labels(tmp_path, name):
    WRITERS[name](tmp_path / name)
    domain = Reader().read(tmp_path / name, name)
    np.testing.assert_allclose(domain.X.toarray() if domain.open_ended else domain.X, X)
    np.testing.assert_array_equal(domain.y.astype(float), y)


def test_a_file_of_several_domains_needs_its_variables_named(tmp_path):
    savemat(tmp_path / "both.mat", {"X_src": X, "Y_src": y, "X_tar": -X, "Y_tar": y[::-1]})
    with pytest.raises(InputError, match=r"both\.mat:FEATURES,LABELS"):
        Reader().read(tmp_path / "both.mat", "")
    domain = Reader().read(f"{tmp_path}/both.mat:X_tar", "")
    np.testing.assert_equal((domain.X, domain.y), (-X, y[::-1]))


def test_svmlight_columns_line_up_whatever_indexes_a_file_uses(tmp_path):
    (tmp_path / "s.svm").write_text("+1 0:1 1:5\n-1 2:5 3:1\n" * 5)
    (tmp_path / "t.svm").write_text("1 1:5\n-1 2:5\n")
    result = label(tmp_path / "s.svm", tmp_path / "t.svm", method="source-only")
    assert (list(result.labels), result.accuracy) == (["+1", "-1"], 1)
    (tmp_path / "wider.svm").write_text("0 2:5 90:1\n")
    assert list(result.model.predict(tmp_path / "wider.svm")) == ["-1"]


def test_faults_name_their_place(tmp_path):
    (tmp_path / "a.svm").write_text("1 1:5\n\n1 2:five\n")
    with pytest.raises(InputError, match=r"a\.svm, line 3"):
        Reader().read(tmp_path / "a.svm", "")
    np.savez(tmp_path / "a.npz", X=np.where(X[5, 2] == X, np.nan, X))
    with pytest.raises(InputError, match=r"a\.npz, row 5, column 2"):
        Reader().read(tmp_path / "a.npz", "")


def test_pickled_objects_are_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", X=X, y=y.astype(object))
    with pytest.raises(InputError, match="objects are not loaded"):
        Reader().read(tmp_path / "a.npz", "")
