"""The drift check: `Model.check`, the warning, and `predict --checks --on-drift`."""

import json
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs, read_rows
from weather import weather

from wherry import DriftWarning, InputWarning, SourceOnly, label, load
from wherry.assess.cells import Cells
from wherry.assess.column_profiles import ColumnProfiles, NumberProfile
from wherry.assess.column_scan import ColumnScan
from wherry.assess.column_shift import find_shifts

pytestmark = pytest.mark.filterwarnings("ignore::wherry.InputWarning")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    label(weather(600, 0, labelled=True), weather(1000, 1), out=folder)
    return folder


@pytest.fixture(scope="module")
def model(run):
    return load(run)


def changed(table, column, change):
    return table.assign(**{column: change(table[column])})


def numbers(X):
    return Cells(X, np.empty((len(X), 0), object), is_table=False)


@pytest.mark.parametrize(
    ("column", "change", "kind", "words"),
    [
        ("humidity", lambda values: values / 100, "scale", "is scaled by about 0.01"),
        ("snow", lambda values: -values, "scale", "is scaled by about -"),
        ("snow", lambda values: values * 1000, "scale", "is scaled by about"),
        ("celsius", lambda values: values + 273.15, "offset", "is offset by about 270"),
        ("celsius", lambda values: values * 1.8 + 32, "scale-and-offset", "times the spread"),
        ("celsius", lambda values: 15.0, "stuck", "is stuck at 15"),
        ("snow", lambda values: 0.0, "stuck", "is stuck at 0"),
        ("pressure", lambda values: np.nan, "gaps", "is empty in 100% of the rows"),
        ("wind", lambda values: "north", "stuck", "is stuck at 'north'"),
        ("wind", lambda values: values.str[0], "recoded", "such as 'n', 'w', 's'"),
        ("wind", lambda values: values.replace("west", "w"), "recoded", "has lost 'west'"),
        ("wind", lambda values: values.where(values.index % 2 == 0), "gaps", "is empty in 50%"),
    ],
)
def test_a_broken_column_is_named_and_refitting_is_advised_against(model, column, change, kind, words):
    drift = model.check(changed(weather(200, 2), column, change))
    assert (drift.columns, drift.shifts[0].kind, drift.cause) == ([column], kind, "feed")
    assert words in drift.message
    assert "do not refit" in drift.message


def test_many_modest_changes_are_a_new_population(model):
    table = weather(400, 2)
    table[["humidity", "celsius", "pressure"]] += [15, -7, 8]
    table["wind"] = np.resize(["south", "south", "south", "west", "north", "east"], 400)
    drift = model.check(table)
    assert (sorted(drift.columns), drift.cause) == (["celsius", "humidity", "pressure", "wind"], "population")
    assert "Run label again" in drift.message
    both = model.check(table.assign(noise=0.0))
    assert (both.columns[0], both.cause) == ("noise", "feed-and-population")


@pytest.mark.parametrize("rows", [1, 12, 200, 5000])
def test_fresh_rows_raise_no_alarm(model, rows):
    assert not any(model.check(weather(rows, seed)).drifted for seed in range(2, 12))


def test_a_small_shift_among_many_rows_is_no_drift(model):
    assert not model.check(changed(weather(20_000, 2), "celsius", lambda values: values + 1.5)).drifted


@pytest.mark.parametrize("method", ["auto", "boosted-trees", "meda"])
def test_reliance_tells_a_used_column_from_an_idle_one_even_when_stuck(method):
    model = label(weather(600, 0, labelled=True), weather(300, 1), method=method).model
    reliance = {
        shift.column: shift.reliance for shift in model.check(weather(200, 2).assign(humidity=0, noise=0)).shifts
    }
    assert reliance["humidity"] > max(0.1, 3 * reliance["noise"])


@pytest.mark.parametrize("change", [lambda values: values / 100, lambda values: 60.0, lambda values: np.nan])
def test_drift_that_begins_late_in_a_streamed_file_is_placed(model, tmp_path, monkeypatch, change):
    monkeypatch.setattr("wherry.data.streams.BLOCK_BYTES", 2**16)
    table = pd.concat([weather(40_000, 2), changed(weather(2000, 3), "humidity", change)])
    table.to_csv(tmp_path / "new.csv", index=False)
    drift = model.check(tmp_path / "new.csv")
    assert (drift.columns, drift.cause) == (["humidity"], "feed")
    assert 38_500 < drift.shifts[0].rows[0] < 41_000
    assert drift.shifts[0].rows[1] == 42_000


@pytest.mark.parametrize("column", ["wind", "pressure", "snow"])
def test_a_sorted_file_is_no_drift(model, column):
    assert not model.check(weather(20_000, 2).sort_values(column)).drifted


def test_a_scan_needs_no_more_memory_for_more_rows():
    rng = np.random.default_rng(0)
    scan = ColumnScan(ColumnProfiles.of(numbers(rng.normal(size=(500, 5))), None))
    held = []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(20):
            scan.add(numbers(rng.normal(size=(2000, 5))))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] < 1.2 * held[0]


def test_dates_may_move_on():
    def dated(rows, seed, start, **options):
        return weather(rows, seed, **options).assign(day=pd.date_range(start, periods=rows, freq="D"))

    model = label(dated(800, 0, "2020-01-01", labelled=True), dated(400, 1, "2021-01-01"), method="boosted-trees").model
    assert model.inputs.schema.dates
    assert model.check(dated(25, 2, "2022-03-01")).columns == []


def test_wide_rows_are_checked_as_wholes():
    model = label(blobs(200, 300), blobs(200, 300, seed=1)[0], method="source-only").model
    assert not model.check(blobs(100, 300, seed=2)[0]).drifted
    drift = model.check(blobs(100, 300, shift=5, seed=2)[0])
    assert (drift.drifted, drift.n_columns, drift.cause) == (True, 0, None)


def test_a_model_of_format_1_still_warns():
    folder = Path(__file__).parents[1] / "formats/1"
    model = load(folder / "auto.safetensors")
    width = model.inputs.width
    with pytest.warns(DriftWarning, match="outside the target's usual range"):
        model.predict(np.full((50, width), 1e4))


def test_the_command_writes_its_checks_and_can_fail(run, tmp_path, wherry):
    changed(weather(200, 2), "humidity", lambda values: values / 100).to_csv(tmp_path / "bad.csv", index=False)
    weather(200, 2).to_csv(tmp_path / "good.csv", index=False)
    checks = tmp_path / "checks.json"
    outputs = "--out", tmp_path / "out.csv", "--checks", checks

    status, _, error = wherry("predict", run, tmp_path / "bad.csv", *outputs, "--on-drift", "fail")
    assert (status, "'humidity' is scaled" in error, len(read_rows(tmp_path / "out.csv"))) == (3, True, 200)
    found = json.loads(checks.read_text())
    assert (found["drifted"], found["cause"], found["checks"][0]["columns"]) == (True, "feed", ["humidity"])
    assert found["checks"][0]["factor"] == pytest.approx(0.01, rel=0.1)

    with warnings.catch_warnings(action="always", category=DriftWarning):
        status, _, error = wherry("predict", run, tmp_path / "bad.csv", *outputs)
    assert (status, error.count("'humidity' is scaled")) == (0, 1)
    assert wherry("predict", run, tmp_path / "good.csv", *outputs, "--on-drift", "fail")[0] == 0
    assert json.loads(checks.read_text())["checks"] == []


@pytest.mark.parametrize("name", ["summary.json", "model.safetensors", "checks.txt"])
def test_checks_replace_no_other_file(run, tmp_path, wherry, name):
    weather(20, 2).to_csv(tmp_path / "new.csv", index=False)
    before = {path: path.read_bytes() for path in run.iterdir()}
    status, _, error = wherry(
        "predict", run, tmp_path / "new.csv", "--out", tmp_path / "out.csv", "--checks", run / name
    )
    assert (status, name in error) == (2, True)
    assert {path: path.read_bytes() for path in run.iterdir()} == before


def test_a_model_that_cannot_check_says_so_when_asked_to(tmp_path):
    X, y = blobs()
    SourceOnly().fit(X, y).save(tmp_path / "model.safetensors")
    model = load(tmp_path / "model.safetensors")
    with pytest.warns(InputWarning, match="Drift was not checked"):
        model.label_into(tmp_path / "out.csv", X, on_drift="fail")
    with warnings.catch_warnings(action="error"):
        model.predict(X)


def test_the_baseline_holds_no_rare_category_and_no_extreme():
    target = weather(300, 1)
    target.loc[:8, "wind"] = "whirlwind"
    target.loc[0, "noise"] = 60
    baseline = label(weather(300, 0, labelled=True), target, method="source-only").model.baseline
    assert "whirlwind" not in str(baseline.to_state())
    assert max(baseline.columns.numbers[4].cuts) < 10
    assert not np.isclose(baseline.profile.mean + 8 * baseline.profile.scale, 60, rtol=0.02).any()


@given(st.integers(0, 400), st.integers(0, 10**6))
def test_a_profile_keeps_only_means_of_ten_or_more_different_rows(rows, seed):
    column = np.random.default_rng(seed).lognormal(size=rows)
    profile = NumberProfile.of("x", column, is_date=False)
    assert all(size >= 10 for size in profile.sizes)
    assert not np.isin([*profile.means, *profile.cuts], column).any()
    if profile.sizes:
        assert np.dot(profile.means, profile.sizes) == pytest.approx(column.sum())


@given(st.sampled_from([1e-9, 0.1, 1, 1e9]), st.sampled_from([2, 7, 10**6]), st.integers(0, 10**6))
def test_rows_have_not_shifted_from_themselves_in_any_order_or_precision(unit, n_values, seed):
    X = unit * np.random.default_rng(seed).integers(n_values, size=(300, 3))
    assert find_shifts(ColumnProfiles.of(numbers(X), None), numbers(X[::-1].astype(np.float32))) == []


@given(st.sampled_from([1e-3, 0.1, 10, 1e6]), st.integers(0, 4), st.integers(0, 10**6))
def test_a_change_of_unit_is_found_with_its_factor(factor, column, seed):
    old, new = np.random.default_rng(seed).gamma(3, size=(2, 400, 5))
    new[:, column] *= factor
    shift = find_shifts(ColumnProfiles.of(numbers(old), None), numbers(new))[0]
    assert (shift.position, shift.kind) == (column, "scale")
    assert shift.figure("factor") == pytest.approx(factor, rel=0.25)
