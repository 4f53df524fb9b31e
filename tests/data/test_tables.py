import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from wherry import InputError, TableSettings
from wherry.data.reader import Reader

CLEAN = "size,weight,label\n1.5,20,café\n-0.25,3000,NA\n7,0.001,001\n"
X, LABELS = [[1.5, 20], [-0.25, 3000], [7, 0.001]], ["café", "NA", "001"]


def read(tmp_path, content, name="table.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Reader(TableSettings(**options)).read(tmp_path / name, name)


def each_line(change):
    return "".join(change(number, line) + "\n" for number, line in enumerate(CLEAN.splitlines()))


FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace(",", ";").replace(".", ",").replace("3000", "3.000"),
    "quoted thousands": CLEAN.replace("3000", '"3,000"'),
    "spaced thousands": CLEAN.replace(",", ";").replace(".", ",").replace("3000", "3\u00a0000"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "title": "Readings, May\n\n" + CLEAN,
    "padded title": "Readings,,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("NA\n", "NA\n\n,,\n  \n") + ",,\n\n",
    "header case": CLEAN.replace("label", " LABEL "),
    "spaces": CLEAN.replace(",", ", "),
    "all quoted": each_line(lambda _, line: '"' + line.replace(",", '","') + '"'),
    "trailing separator": each_line(lambda _, line: line + ","),
    "trailing separator below the header": each_line(lambda n, line: line + "," * bool(n)),
    "pandas index": each_line(lambda n, line: f"{n - 1 if n else ''},{line}"),
    "R row names": each_line(lambda n, line: f"r{n},{line}" if n else line),
    "id column": each_line(lambda n, line: f"{n * 37 if n else 'Sample ID'},{line}"),
    "file names": each_line(lambda n, line: f"{f'{n}.jpg' if n else 'filename'},{line}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, form):
    domain = read(tmp_path, FORMS[form])
    np.testing.assert_array_equal(domain.X, X)
    assert [label.strip() for label in domain.y] == LABELS


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(*2 * [st.floats(-1e12, 1e12)], st.text('ab ,;"\n=é', min_size=1).filter(str.strip)),
        min_size=1,
        max_size=8,
    ),
    st.sampled_from(",;\t"),
)
def test_what_a_csv_writer_wrote_comes_back(tmp_path, rows, separator):
    with open(tmp_path / "t.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([("a", "b", "label"), *rows])
    domain = Reader(TableSettings(separator=separator)).read(tmp_path / "t.csv", "t")
    assert domain.X.tolist() == [list(row[:2]) for row in rows]
    assert [label.strip() for label in domain.y] == [row[2].strip() for row in rows]


def test_ids_stay_text_and_a_row_counter_is_no_feature(tmp_path):
    domain = read(tmp_path, "id,sample,x,label\n" + "".join(f"00{n},{n + 1},{n % 3}.5,a\n" for n in range(12)))
    assert domain.X.shape == (12, 1)
    assert domain.ids[1] == "001"


def test_a_measurement_called_id_is_a_feature(tmp_path):
    assert read(tmp_path, "ID,OD,label\n1.5,2,a\n2.25,3,b\n").X.shape == (2, 2)


def test_columns_match_by_name_in_any_case_and_spacing(tmp_path):
    (tmp_path / "a.csv").write_text("Leaf width,height,label\n1,2,x\n")
    (tmp_path / "b.csv").write_text(" HEIGHT,leaf_width\n4,3\n")
    reader = Reader()
    assert [reader.read(tmp_path / name, name).X.tolist() for name in ("a.csv", "b.csv")] == [[[1, 2]], [[3, 4]]]


def test_numbers_that_read_both_ways_need_the_decimal_mark(tmp_path):
    text = "a;b;label\n1,234;5;x\n2,500;6;y\n"
    with pytest.raises(InputError, match=r"row 2, column 'a' holds '1,234'.*decimal="):
        read(tmp_path, text)
    assert [read(tmp_path, text, decimal=mark).X[0, 0] for mark in ",."] == [1.234, 1234]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\na,b,label\n1,2,x\n\n3,oops,y\n", "row 6, column 'b' holds 'oops'"),
        ("a,b,label\n1,2,x\n3,4,y\0z\n", "line 3 holds a zero byte"),
        ("a,b,label\n1,2,x\n3,inf,y\n", "row 3, column 'b' holds an infinite"),
        ("a,b,label\n1,2,x\n\n3,4,y\n5,6\n", "row 5 has 2 cells"),
        ("a,a,label\n1,2,x\n", "2 columns called 'a'"),
        ("a,b,label\n", "no rows of data"),
        ("\n\n", "is empty"),
    ],
)
def test_faults_name_their_place(tmp_path, text, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        read(tmp_path, text)


def test_another_encoding_is_read_when_named(tmp_path):
    assert read(tmp_path, "a,label\n1,猫\n".encode("shift_jis"), encoding="shift_jis").y[0] == "猫"


def test_workbooks(tmp_path):
    book = Workbook()
    for row in [["Readings"], [], ["size", "weight", "Label"], [*X[0], "café"], [], [*X[1], 1], [*X[2], "001"]]:
        book.active.append(row)
    book.create_sheet("empty")
    book.save(tmp_path / "t.xlsx")
    domain = Reader().read(tmp_path / "t.xlsx", "t")
    assert (domain.X.tolist(), list(domain.y)) == (X, ["café", "1", "001"])
    book.create_sheet("notes").append(["text"])
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="sheet="):
        Reader().read(tmp_path / "t.xlsx", "t")
    assert Reader(TableSettings(sheet="sheet")).read(tmp_path / "t.xlsx", "t").X.tolist() == X


def test_a_frame_keeps_its_index_as_ids_also_through_parquet(tmp_path):
    frame = pd.DataFrame(X, index=pd.Index([30, 10, 20], name="plot")).assign(label=pd.Categorical(LABELS))
    frame.rename(columns=str).to_parquet(tmp_path / "t.parquet")
    for given_as in (frame, tmp_path / "t.parquet"):
        domain = Reader().read(given_as, "t")
        assert (domain.X.tolist(), list(domain.y), list(domain.ids)) == (X, LABELS, [30, 10, 20])


@pytest.mark.parametrize("later", ["plain", '"small'])
def test_a_stray_quote_swallows_no_rows(tmp_path, later):
    rows = ["a,b,label", "1,2,x", '3,4,"big', "5,6,y", f"7,8,{later}", "9,1,x"]
    with pytest.raises(InputError, match="row 3 has a quote"):
        read(tmp_path, "\n".join(rows), separator=",")


def test_indian_grouping_is_read(tmp_path):
    assert read(tmp_path, 'a,b\n"12,34,567",1\n"8,250.5",2\n').X[:, 0].tolist() == [1234567, 8250.5]


def test_points_between_semicolons_may_mark_thousands(tmp_path):
    with pytest.raises(InputError, match="decimals or thousands"):
        read(tmp_path, text := "a;b\n5.123;7\n12.000;8\n")
    assert read(tmp_path, text, decimal=",").X[:, 0].tolist() == [5123, 12000]


@pytest.mark.parametrize("cell", ["{}.5 kilograms", "{}.1 m2", "EUR {}.6", None])
def test_measurements_with_words_become_neither_ids_nor_categories(tmp_path, cell):
    cells = [cell.format(n) if cell else "n.d." if n % 3 else f"{n}.5" for n in range(60)]
    with pytest.raises(InputError, match="not a number"):
        read(tmp_path, "a,b\n" + "".join(f"0.5,{cell}\n" for cell in cells))


def test_a_small_count_that_equals_a_sum_is_no_total(tmp_path):
    assert len(read(tmp_path, "a,b\n" + "".join(f"{a},0\n" for a in (1, 0, 1, 1, 0, 3)))) == 6


def test_a_sheet_can_follow_the_files_name(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for rows, name in enumerate(("Spring", "Autumn, late"), 2):
            pd.DataFrame({"a": np.linspace(0, 1, rows), "b": 0.5}).to_excel(book, sheet_name=name, index=False)
    assert len(Reader().read(f"{tmp_path}/book.xlsx:autumn, late", "book")) == 3
