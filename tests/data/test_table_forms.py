"""Encodings, headers, summary rows and kinds of files."""

import gzip

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs, image_folder
from scipy import sparse
from scipy.io import savemat

from wherry import InputError, TableSettings, label
from wherry.core.errors import reading
from wherry.data.reader import Reader
from wherry.data.table_footers import footer_start
from wherry.data.table_typed import from_frame
from wherry.workflow.gathering import gather

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")

X, y = blobs(60, 4)
X = X.round(2)
NAMES = np.array(["ash", "elm", "oak"])[y]
FEATURES = pd.DataFrame(X, columns=list("abcd"))
FRAME = FEATURES.assign(label=NAMES)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, **options):
    with open("t.csv", "wb") as file:
        file.write(content if isinstance(content, bytes) else content.encode())
    return Reader(TableSettings(**options)).read("t.csv", "")


@pytest.mark.parametrize("name", ["HER2−", "猫", "É", "à", "€"])
def test_utf8_is_read_as_utf8(name):
    assert read(f"a,label\n1,{name}\n").y[0] == name


@pytest.mark.parametrize(
    ("name", "encoding"), [("猫", "shift_jis"), ("żółw", "cp1250"), ("é", "mac_roman"), ("é", "cp1252")]
)
def test_another_encoding_is_asked_for(name, encoding):
    content = f"a,label\n1,x\n2,{name}\n".encode(encoding)
    with pytest.raises(InputError, match=r"t\.csv, line 3 .*encoding='cp1252'"):
        read(content)
    assert read(content, encoding=encoding).y[1] == name


def test_a_byte_order_mark_overrules_the_option():
    assert read("a,label\n1,é\n".encode("utf-8-sig"), encoding="cp1252").y[0] == "é"


@pytest.mark.parametrize("empty_row", ["", ",", " "])
def test_an_id_is_the_rows_place_among_empty_rows(empty_row):
    assert read(f"Title\na,b\n1,2\n3,4\n{empty_row}\n5,6\n").row_ids.tolist() == [0, 1, 3]


@pytest.mark.parametrize(
    "statistics",
    [
        ["mean"],
        ["sum"],
        ["sum", "mean"],
        ["min", "max"],
        ["max"],
        ["median"],
        ["var"],
        ["mean", "std", "median"],
        ["count", "mean", "std", "min"],
    ],
)
@pytest.mark.parametrize("has_titles", [True, False])
def test_summary_rows_are_left_out_and_named(statistics, has_titles):
    rows = pd.concat([FEATURES.rename(index="P{}".format), FEATURES.agg(statistics).round(2)])
    rows.to_csv("t.csv", index=has_titles)
    reader = Reader()
    np.testing.assert_array_equal(reader.read("t.csv", "").X, X)
    assert "from row 62 on" in reader.notes[0]
    with pytest.raises(InputError, match="from row 61 on"):
        Reader().read(rows, "a frame")


@pytest.mark.parametrize("title", ["", "Mittelwert"])
def test_a_word_or_gap_in_place_of_a_class_gives_a_summary_away(title):
    rows = FRAME[["a", "b", "label"]].to_csv(index=False)
    assert len(read(f"{rows}{X[:, 0].mean():.2f},{X[:, 1].mean():.2f},{title}\n")) == len(X)


def test_a_subtotal_among_the_ids_is_left_out_but_a_category_is_not():
    rows = FRAME.assign(id=[f"P{n}" for n in range(len(X))], surgery=["Partial", "Total"] * 30)
    rows.loc[[19, 39], "id"] = "Subtotal"
    np.testing.assert_array_equal(read(rows.to_csv(index=False)).X, np.delete(X, [19, 39], axis=0))


@pytest.mark.parametrize("form", ["${:,.2f}", "{:.1f} kg", "{:.1f}%", "USD {:,.2f}"])
def test_amounts_are_no_classes(form):
    prices = FEATURES.assign(label=[form.format(1000 + 100 * value) for value in X[:, 0] + X[:, 1] / 7])
    with pytest.raises(InputError, match="That is regression"):
        gather(prices, FEATURES, Reader())


def test_a_no_break_space_is_a_space():
    rows = FEATURES.assign(
        label=["red\u00a0oak", "elm", *["red oak", "elm"] * 29], soil=["wet\u00a0clay", "wet clay"] * 30
    )
    data = gather(rows, rows.assign(a=rows.a + 1), Reader())
    assert (data.classes.tolist(), set(data.target.categories[:, 0])) == (["elm", "red oak"], {"wet clay"})


def test_a_total_is_no_class():
    assert read("a,b,label\n" + "1,2.5,x\n" * 5 + "5,12.5,Total\n").y.tolist() == ["x"] * 5


@given(
    st.integers(0, 2**32),
    st.sampled_from([6, 12, 50, 300]),
    st.sampled_from([1, 3, 30]),
    st.sampled_from([2, 5, 100]),
    st.booleans(),
)
def test_samples_are_not_taken_for_summaries(seed, n_rows, width, span, is_sorted):
    values = np.random.default_rng(seed).integers(span, size=(n_rows, width))
    frame = pd.DataFrame(np.sort(values, axis=0) if is_sorted else values).assign(
        grade=["good"] * (n_rows - 1) + ["average"]
    )
    assert footer_start(from_frame(frame, "")) == n_rows


@pytest.mark.parametrize("label_column", [None, "1"])
def test_a_file_without_a_header(label_column):
    FRAME[["label", *"abcd"] if label_column else FRAME.columns].to_csv("s.csv", header=False, index=False)
    FEATURES.to_csv("t.csv", header=False, index=False)
    with pytest.raises(InputError, match=r"s\.csv has no header.*no_header=True"):
        label("s.csv", "t.csv")
    tables = TableSettings(no_header=True, label_column=label_column or "label")
    result = label("s.csv", "t.csv", method="1-nn", tables=tables)
    assert result.labels.tolist() == NAMES.tolist()
    for name in ("s.csv", "t.csv"):
        assert result.model.label(name, tables=TableSettings(no_header=True)).labels.tolist() == NAMES.tolist()


def test_wavelengths_are_a_header():
    assert read("400.5,401.5,402.5\n0.3,0.1,0.2\n").X.tolist() == [[0.3, 0.1, 0.2]]


def test_two_header_rows_are_named():
    pd.concat([pd.DataFrame([["kg", "cm", "s", "m", "-"]], columns=FRAME.columns), FRAME]).to_excel(
        "t.xlsx", index=False
    )
    with pytest.raises(InputError, match=r"two header rows.*'kg'"):
        Reader().read("t.xlsx", "")


def write_arff(path):
    attributes = "".join(f"@attribute {name} numeric\n" for name in "abcd") + "@attribute label {ash,elm,oak}\n"
    with open(path, "w") as file:
        file.write(f"% trees\n@relation trees\n{attributes}@data\n{FRAME.to_csv(index=False, header=False)}")


def write_anndata(path, is_sparse):
    with h5py.File(path, "w") as file:
        if is_sparse:
            for part in ("data", "indices", "indptr"):
                file[f"X/{part}"] = getattr(sparse.csr_array(X), part)
            file["X"].attrs["encoding-type"] = "csr_matrix"
        else:
            file["X"] = X
        file["obs/_index"] = [f"cell {n}" for n in range(len(X))]
        file["obs/label/categories"] = ["ash", "elm", "oak"]
        file["obs/label/codes"] = y.astype(np.int8)
        file["obs/cluster"] = y
        file["var/_index"] = list("abcd")
        file["obs"].attrs["_index"] = file["var"].attrs["_index"] = "_index"


WRITERS = {
    "t.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "t.tsv.xz": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "t.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "t.arff": write_arff,
    "dense.h5ad": lambda path: write_anndata(path, False),
    "sparse.h5ad": lambda path: write_anndata(path, True),
    "parts": lambda path: FRAME.to_parquet(path, partition_cols=["label"], index=False),
    "struct.mat": lambda path: savemat(path, {"data": {"X": X, "y": NAMES}}),
    "named.mat:data.fea,data.kind": lambda path: savemat("named.mat", {"data": {"fea": X, "kind": NAMES, "W": X}}),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_kind_of_file_gives_the_rows_and_labels(name):
    WRITERS[name](name)
    domain = Reader().read(name, "")
    assert sorted(zip(domain.X.tolist(), domain.y, strict=True)) == sorted(zip(X.tolist(), NAMES, strict=True))


def test_a_mat_file_without_known_labels_lists_its_variables():
    savemat("t.mat", {"readings": X, "kind": NAMES})
    with pytest.raises(InputError, match=r"'readings', 'kind'.*t\.mat:readings,LABELS"):
        label("t.mat", X)


@pytest.mark.parametrize(
    ("name", "advice"), [("t.dta", r"pandas\.read_stata\('t\.dta'\)"), ("t.rds", "Export it as CSV")]
)
def test_other_files_get_a_line_on_how_to_convert(tmp_path, name, advice):
    (tmp_path / name).write_bytes(b"\1")
    with pytest.raises(InputError, match=advice):
        Reader().read(name, "")


def test_a_cut_archive_is_named(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(FRAME.to_csv().encode())[:-30])
    with pytest.raises(InputError, match=r"t\.csv\.gz cannot be read"):
        Reader().read("t.csv.gz", "")


def test_a_slip_in_wherrys_own_code_is_no_fault_of_the_file(monkeypatch):
    monkeypatch.setattr("wherry.data.table_csv.islice", None)
    with pytest.raises(TypeError, match="not callable"):
        read("a,b\n1,2\n")
    with pytest.raises(InputError, match="cannot be read as a number"), reading("x", "a number"):
        float("x")


def listed_images(folder, **extra):
    paths = sorted(image_folder(folder, 2, background=200 + len(folder.name)).rglob("*.png"))
    names = [path.relative_to(folder).as_posix() for path in paths]
    pd.DataFrame({"image": names, "label": [path.parent.name for path in paths], **extra}).to_csv(
        folder / "labels.csv", index=False
    )
    return folder / "labels.csv", list(map(str, paths))


@pytest.mark.parametrize("extra", [{}, {"camera": ["back", "front"] * 3}, {"width": 32, "height": 32}])
@pytest.mark.parametrize("is_folder", [True, False])
def test_a_table_that_lists_images_gives_the_images(tmp_path, extra, is_folder):
    source, source_paths = listed_images(tmp_path / "source", **extra)
    target, target_paths = listed_images(tmp_path / "new", **extra)
    data = gather(source, target.parent if is_folder else target, Reader())
    assert (data.sources[0].X.tolist(), data.target.X.tolist()) == (source_paths, target_paths)
    assert data.classes.tolist() == ["blue", "green", "red"]


def test_measurements_of_images_stay_a_table_and_say_so(tmp_path):
    reader = Reader()
    assert reader.read(listed_images(tmp_path / "source", area=X[:6, 0])[0], "").X.tolist() == X[:6, :1].tolist()
    assert "'image' are not opened" in reader.notes[0]


@pytest.mark.parametrize("gap", ["NA", "NaN"])
def test_a_row_of_gaps_is_a_sample(gap):
    assert read(f"a,b\n1,2\n{gap},{gap}\n\n3,4\n\n").row_ids.tolist() == [0, 1, 3]
    assert read(f"a,b\n1,2\n{gap},{gap}\n").row_ids.tolist() == [0, 1]


def test_a_measurement_without_a_name_is_a_feature():
    assert read("a,,label\n1,2.5,x\n2,3.5,y\n").X.tolist() == [[1, 2.5], [2, 3.5]]
