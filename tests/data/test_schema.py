"""Each column's kind, from all domains together."""

import uuid
from decimal import Decimal
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wherry import InputError, TableSettings
from wherry.data.frames import read_frame, read_frames
from wherry.data.reader import Reader
from wherry.data.schema import Schema

ROWS = 120


def frame(seed=0, rows=ROWS, **columns):
    return pd.DataFrame({"x": np.random.default_rng(seed).normal(size=rows), **columns})


def drawn(values, rows=ROWS, seed=0):
    return np.random.default_rng(seed).choice(np.array(values, object), rows)


@pytest.fixture
def read(tmp_path):
    """Save frames as CSV files, the last being the target, and give the reader, the sources and the target."""

    def read_files(*frames, **options):
        paths = [tmp_path / f"{number}.csv" for number in range(len(frames))]
        for own, path in zip(frames, paths, strict=True):
            own.assign(label=np.arange(len(own)) % 2).to_csv(path, index=False)
        reader = Reader(TableSettings(**options))
        return reader, *reader.read_together([("", path) for path in paths[:-1]], paths[-1])

    return read_files


@pytest.mark.parametrize(
    "values",
    [
        ["1st", "2nd", "3rd"],
        [f"{n}th" for n in range(4, 20)],
        ["1 Series", "X5", "320d"],
        [*(f"{n} Series" for n in range(1, 9)), *(f"X{n}" for n in range(1, 8)), "320d", "520d", "M3", "i8", "330i"],
        ["2WD", "4WD"],
        ["1.2.3", "1.10.0", "2.4", "2.1"],
        [f"LOT {n}" for n in range(25)],
        ["18-24", "25-34", "65+"],
        [f"{n}-{n + 4}" for n in range(0, 80, 5)],
        ["0", "1", "2", "3+"],
        ["2", "4", "more"],
        ["36 months", "60 months"],
        [f"Ward {n}" for n in range(25)],
        [f"E{n}.{n % 3}" for n in range(25)],
        [f"{n}{letter}" for n in range(1, 7) for letter in "abc"],
    ],
)
def test_values_with_digits_can_be_categories(read, values):
    column = drawn(values)
    reader, _, target = read(frame(0, a=drawn(values, seed=1)), frame(1, a=column))
    assert reader.schema.categories == ["a"]
    assert target.categories[:, 0].tolist() == [value.lower() for value in column]


@pytest.mark.parametrize(
    "form",
    [
        "USD {:,.2f}",
        "${:,.0f}",
        "{:.0f} €",
        "{:.1f} kg",
        "{:.0f}mm",
        "{:.0f}%",
        "Rs. {:,.0f}",
        "ZAR {:.2f}",
        "{:,.2f} EUR",
        "({:.2f})",
        "ZAR {:.0f}",
        "HK${:,.0f}",
        "Rp{:,.0f}",
        "€ {:.0f},-",
        "{:.0f}-",
        "{:.1f} ± 0.2",
        "{:.0f} x10^9/L",
    ],
)
def test_an_amount_is_no_id(read, form):
    amounts = [form.format(value) for value in np.random.default_rng(0).uniform(1000, 90_000, 2 * ROWS)]
    with pytest.raises(InputError, match="row 2, column 'amount' holds"):
        read(frame(0, amount=amounts[:ROWS]), frame(1, amount=amounts[ROWS:]))


@pytest.mark.parametrize("form", ["+49 30 {0}", "10.{1}.83.{2}", "INV-{0}", "{2}{1} Oak Ave {2}", "P{0}"])
def test_text_with_digits_that_names_rows_is_an_id(read, form):
    names = [form.format(1_000_003 + 7919 * n, n, n % 7 + 1) for n in range(2 * ROWS)]
    reader, _, target = read(frame(0, a=names[:ROWS]), frame(1, a=names[ROWS:]))
    assert (reader.schema.numbers, target.ids.tolist()) == (["x"], names[ROWS:])


@pytest.mark.parametrize(("name", "n_values"), [("paid", 10**7), ("uric acid", 10**7), ("NO", 50)])
def test_a_measurement_whose_name_resembles_an_id_is_a_feature(read, name, n_values):
    frames = [frame(seed, **{name: np.random.default_rng(seed).integers(n_values, size=ROWS)}) for seed in (0, 1)]
    assert read(*frames)[0].schema.numbers == ["x", name]


@pytest.mark.parametrize(
    ("name", "source", "target"),
    [
        ("t", np.arange(20, 140), np.arange(20, 140)),
        ("t", np.arange(140, 20, -1), np.arange(25, 145)),
        ("t", np.arange(-60, 60), np.arange(-60, 60)),
        ("t", np.arange(0, 600, 5), np.arange(0, 600, 5)),
        ("temperature", np.arange(120), np.arange(120)),
        ("T (K)", np.arange(1, 121), np.arange(1, 121)),
    ],
)
def test_a_quantity_that_is_stepped_through_is_a_feature(read, name, source, target):
    _, _, domain = read(frame(0, **{name: source}), frame(1, **{name: target}))
    assert domain.X[:, 1].tolist() == list(target)


@pytest.mark.parametrize("starts", [(0, 0), (1, 1), (1001, 1121)])
def test_row_numbers_are_ids_unless_called_numbers(read, starts):
    frames = [frame(seed, n=np.arange(ROWS) + start) for seed, start in enumerate(starts)]
    reader, _, target = read(*frames)
    assert (reader.schema.kinds["n"], target.ids[0]) == ("id", starts[1])
    assert "--number-column): 'n'" in reader.notes[0]
    assert read(*frames, number_column="N")[0].schema.numbers == ["x", "n"]


@given(st.permutations(range(3)), st.integers(2, 40))
def test_the_order_of_the_sources_changes_nothing(order, n_values):
    towns = [f"town {n}" for n in range(n_values)]
    sources = [
        frame(0, 24, town=np.resize(towns, 24), size=np.nan, code=drawn([1, 2], 24)),
        frame(1, 600, town=drawn(towns, 600), size=drawn(["S", "M"], 600), code=drawn(["1", "2", "other"], 600)),
        frame(2, 50, town=drawn(towns, 50), size=drawn(["S", "M"], 50), code=drawn([1, 2], 50)),
    ]
    schema, domains = read_frames([*(sources[index] for index in order), sources[2]])
    assert (schema.numbers, schema.categories) == (["x"], ["town", "size", "code"])
    assert set(domains[order.index(0)].categories[:, 1]) == {""}


@pytest.mark.parametrize("values", [[10115, 20095, 80331], ["2WD", "4WD"], [0.5, 1.5], ["01", "1"], list(range(ROWS))])
def test_a_declared_category_is_believed(tmp_path, values):
    declared = frame(a=pd.Categorical(np.resize(values, ROWS)))
    declared.assign(a=declared.a.cat.rename_categories(str)).to_parquet(tmp_path / "a.parquet")
    schema, (domain,) = read_frames([declared])
    assert schema.categories == ["a"]
    assert domain.categories[: len(values), 0].tolist() == [str(value).lower() for value in values]
    assert Reader().read(tmp_path / "a.parquet", "").categories.tolist() == domain.categories.tolist()
    declared.to_csv(tmp_path / "a.csv", index=False)
    assert Reader(schema=schema).read(tmp_path / "a.csv", "").categories.tolist() == domain.categories.tolist()


def test_digits_typed_as_text_are_codes_unless_all_is_text():
    typed = frame(postcode=drawn(["01067", "10115"]), count=drawn(["1", "2", "?"]))
    assert read_frames([typed])[0].categories == ["postcode"]
    assert read_frames([typed.astype(str)])[0].categories == []


def test_categories_of_thousands_stay_apart():
    domain = read_frames([frame(a=pd.Categorical(np.resize(["1", "1,000", "1000"], ROWS)))])[1][0]
    assert domain.categories[:3, 0].tolist() == ["1", "1000", "1000"]


DAYS = pd.Series(pd.date_range("2023-11-05 14:30", periods=ROWS, freq="29h"))


@pytest.mark.parametrize(
    ("column", "kinds", "first"),
    [
        (pd.cut(np.arange(ROWS), [-1, 50, 200]), {"a": "category"}, ["(-1, 50]"]),
        (DAYS.dt.to_period("M"), {"a": "date"}, [2023, 11]),
        (DAYS.dt.tz_localize("Asia/Tokyo"), {"a": "date"}, [2023, 11, 7, 14.5]),
        (DAYS.dt.date, {"a": "date"}, [2023, 11, 7]),
        (DAYS.diff().bfill(), {"a": "number"}, [29 * 3600]),
        ([uuid.UUID(int=7919 * n + 2**100) for n in range(ROWS)], {"a": "id"}, []),
        ([[n / 2 + 0.25, 1.5] for n in range(ROWS)], {"a[0]": "number", "a[1]": "number"}, [0.25, 1.5]),
        ([["red", "big"][: 1 + n % 2] for n in range(ROWS)], {"a": "category"}, ["['red']"]),
        ([{"u": 0.5, "v": {"w": "red"}}, None] * 60, {"a.u": "number", "a.v.w": "category"}, [0.5, "red"]),
        ([Decimal("1.25")] * ROWS, {"a": "number"}, [1.25]),
        (pd.array([3, None] * 60, "Int64"), {"a": "number"}, [3]),
        (pd.array([True, None] * 60, "boolean"), {"a": "number"}, [1]),
        (["low", 2] * 60, {"a": "category"}, ["low"]),
        (pd.arrays.SparseArray([2.5, 0] * 60, fill_value=0), {"a": "number"}, [2.5]),
        (pd.array(["u", "v"] * 60, pd.ArrowDtype(pa.string_view())), {"a": "category"}, ["u"]),
    ],
)
def test_every_type_of_column_is_read(column, kinds, first):
    schema, (domain,) = read_frames([frame(a=column)])
    assert schema.kinds == {"x": "number", **kinds}
    assert [*domain.X[0, 1:], *domain.categories[0]][: len(first)] == first


def test_an_arrow_column_gives_the_labels():
    table = pa.table(frame(kind=["u", "v"] * 60))
    assert Reader().read((table.select(["x"]), table["kind"]), "").y.tolist() == ["u", "v"] * 60


def test_a_lazy_frame_is_told_to_collect():
    with pytest.raises(InputError, match=r"lazy frame.*collect\(\)"):
        Reader().read(SimpleNamespace(columns=["x"], collect=frame), "the target")


@pytest.mark.filterwarnings("error")
def test_a_target_without_any_date_has_gaps():
    _, (_, target) = read_frames([frame(day=DAYS), frame(day="9999-12-31")])
    assert np.isnan(target.X[:, 1:]).sum() == 4 * ROWS


def test_the_strings_and_categories_of_polars_are_read():
    """Polars hands over its text as Arrow's string views."""
    words = pa.array(["u", "v"] * 60, pa.string_view())
    coded = pa.DictionaryArray.from_arrays(pa.array([1, 0] * 60, pa.uint32()), words[:2])
    domain = read_frames([pa.table({"a": words, "b": coded})])[1][0]
    assert domain.categories[:2].tolist() == [["u", "v"], ["v", "u"]]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%SZ",
        "%d.%m.%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d/%m/%y %H:%M",
        "%d-%b-%Y %H:%M",
        "%B %d, %Y %H:%M",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%Y-%m-%d %H:%M:%S CET",
        "%d-%m-%y %H:%M",
        "%m.%d.%Y %H:%M",
        "%d%b%Y:%H:%M:%S",
        "%Y-%b-%d %H:%M",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_dates_give_the_same_features_however_they_are_written(read, form):
    written = frame(day=DAYS.dt.strftime(form).mask(DAYS.index == 5))
    reader, _, target = read(written, written)
    assert reader.schema.numbers == ["x", "day (year)", "day (month)", "day (weekday)", "day (hour)"]
    expected = np.c_[DAYS.dt.year, DAYS.dt.month, DAYS.dt.day_of_week + 1, DAYS.dt.hour + 0.5]
    expected[5] = np.nan
    np.testing.assert_array_equal(target.X[:, 1:], expected)


@pytest.mark.parametrize("never", ["0000-00-00", "9999-12-31 23:59:59", "NaT"])
def test_a_date_that_stands_for_never_is_a_gap(read, never):
    written = frame(day=DAYS.dt.strftime("%Y-%m-%d").mask(DAYS.index % 2 == 1, never))
    np.testing.assert_array_equal(read(written, written)[2].X[:2, 1:], [[2023, 11, 7], [np.nan] * 3])


def test_a_year_beyond_the_sources_is_no_feature():
    schema, _ = read_frames([frame(day=DAYS), frame(day=DAYS + pd.Timedelta(days=800))])
    assert schema.dates["day"].parts == ["month", "weekday", "hour"]


def test_dates_that_read_both_ways_are_unused_until_their_order_is_given(read):
    written = frame(day=["01/02/2024", "03/04/2024"] * 60)
    reader, _, target = read(written, written)
    assert (target.X.shape[1], "--date-order): 'day'" in reader.notes[0]) == (1, True)
    assert [read(written, written, date_order=order)[2].X[0, 1] for order in ("dmy", "mdy")] == [2, 1]


def test_the_order_of_dates_is_kept_for_a_single_new_row():
    schema, _ = read_frames([frame(day=DAYS.dt.strftime("%m/%d/%Y"))])
    stored = Schema.from_state(schema.to_state())
    assert stored == schema
    assert read_frame(frame(rows=1, day=["01/02/2024"]), stored).X[0, 1:].tolist() == [2024, 1, 2]


def test_digits_are_dates_when_named(read):
    written = frame(day=DAYS.dt.strftime("%Y%m%d"))
    assert read(written, written, date_column="day")[2].X[0, 1:].tolist() == [2023, 11, 7]


def test_a_cell_that_is_no_date_is_named(read):
    written = frame(day=DAYS.dt.strftime("%Y-%m-%d"))
    with pytest.raises(InputError, match=r"1\.csv, row 2, column 'day' holds '45000', which is not a date"):
        read(written, written.assign(day=45000))


@pytest.mark.parametrize("values", [["Nice", "Lyon"], [1.5, 2.5]])
@pytest.mark.parametrize(("empty", "where"), [({0}, None), ({0, 1}, "the sources"), ({2}, "the target")])
def test_an_empty_column_is_left_out_only_if_it_cannot_be_used(read, values, empty, where):
    reader, _, target = read(*(frame(n, city=None if n in empty else drawn(values)) for n in range(3)))
    assert target.X.shape[1] + target.categories.shape[1] == (1 if where else 2)
    assert (f"Left out, since they are empty in {where}: 'city'." in reader.notes) == bool(where)


def test_shared_columns_are_used_when_asked_for(read):
    frames = frame(0, a=0.5, b=1.5), frame(1, b=2.5, c=3.5)
    with pytest.raises(InputError, match=r"lacks 'a' and adds 'c'.*shared_columns=True"):
        read(*frames)
    reader, _, target = read(*frames, shared_columns=True)
    assert (reader.schema.numbers, target.X[0, 1]) == (["x", "b"], 2.5)


def test_a_column_that_only_new_samples_have_is_left_out_and_named(read):
    reader, _, target = read(frame(0), frame(1, remark=drawn(["late", None])))
    assert (target.X.shape[1], reader.notes) == (1, ["Left out, since the sources lack them: 'remark'."])
    assert reader.read(frame(2, price=0.5), "").X.tolist() == frame(2).to_numpy().tolist()
    assert reader.notes[-1] == "Left out, since the sources lack them: 'price'."


def test_without_a_header_a_further_column_is_refused(read):
    source, target = frame(0), frame(1, a=0.5, b=0.5)
    with pytest.raises(InputError, match="do not match"):
        read(source, target, no_header=True)


@pytest.mark.parametrize("option", ["number_column", "category_column", "date_column"])
def test_a_misspelt_column_is_refused(read, option):
    with pytest.raises(InputError, match="No table has the column 'y'"):
        read(frame(0), frame(1), **{option: "y"})


def test_an_id_that_is_declared_a_category_is_one_if_its_values_recur():
    columns = {"store_id": pd.Categorical(np.arange(ROWS) % 3), "order_id": pd.Categorical(np.arange(ROWS))}
    assert read_frames([frame(**columns)])[0].kinds == {"x": "number", "store_id": "category", "order_id": "id"}
