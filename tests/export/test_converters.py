"""Each converter against the code that it mirrors."""

import pkgutil
from datetime import datetime
from importlib import import_module

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx_agreement import session_of

import wherry
from wherry.auto.head_stage import KernelHead
from wherry.auto.novelty_stages import AllowForNewClass, CellScores
from wherry.base.task import TARGET, Task
from wherry.data.classes import category_key
from wherry.data.table_dates import PARTS, read_dates
from wherry.data.table_typed import from_frame
from wherry.export.graph import Graph, hstack
from wherry.export.stages import REFUSED, convert
from wherry.export.strings import category_codes, date_parts
from wherry.few_labels.stages import Amplitude, Corrected, side_by_side
from wherry.numerics.kernels import unit_rows
from wherry.shallow import stages
from wherry.shallow.stages import Linear, Softmax, Stage
from wherry.tabular.cleaning import MaskOutliers
from wherry.tabular.dense import Dense
from wherry.tabular.forest_from_text import forest_of
from wherry.tabular.scaling import RobustScale
from wherry.tabular.trees import fit_trees

rng = np.random.default_rng(0)
normal = rng.standard_normal
NUMBERS = np.vstack([np.zeros(6), normal((200, 6)), 30 * normal((5, 6))])
SHARES = rng.dirichlet(np.full(6, 0.3), 200)
# Four numbers, and the codes of two categories. The second has more values than fit into one machine word.
TABLE = np.column_stack([normal((900, 4)), rng.integers(5, size=900), rng.integers(70, size=900)])
GAPPY = np.where(rng.random(TABLE.shape) < 0.1, np.nan, TABLE)


def trees(n_classes):
    """They see gaps in some columns only, and meet them in all."""
    y = (TABLE[:, 5] * 7 // 3 + (TABLE[:, 4] == 2) + (TABLE[:, 0] > 0.5) + (TABLE[:, 1] > -0.5)).astype(int)
    X = np.where([True, False, True, False, True, False], GAPPY, TABLE)
    y = np.where(np.isnan(X[:, 2]), 0, y) % n_classes
    task = Task(X, y, np.zeros(len(y), int), n_classes, 1, category_sizes=[5, 70])
    settings = {"num_iterations": 8, "min_data_per_group": 5, "cat_smooth": 1, "num_threads": 1}
    return fit_trees(task, np.array([0, 1, 2, 4, 5]), settings)


def linear(n_outputs):
    return Linear(normal((6, n_outputs)), normal(n_outputs))


shared = linear(6)
cells = CellScores(normal((9, 6)), rng.random((9, 2)), 0.3, 1.5)
stored = normal((40, 6))
CASES = [
    (stages.Standardise(normal((3, 6)), 1 + rng.random((3, 6))), NUMBERS),
    (Linear(normal((6, 2)).astype(np.float32)), NUMBERS),
    (stages.UnitRows(), NUMBERS),
    (stages.UnitRows(2.0), NUMBERS),
    (stages.KernelExpansion(stored, normal((40, 3))), NUMBERS),
    (Softmax(40.0), NUMBERS),
    (stages.Sign(), NUMBERS),
    (stages.SignedRoot(), NUMBERS),
    (stages.TemperatureScaling(0.4), SHARES),
    (stages.ReweighClasses(rng.random(6)), SHARES),
    (stages.NearestLabel(stored, np.arange(40) % 3, 0.8), NUMBERS),
    (stages.NeighbourMean(unit_rows(stored), np.linalg.norm(stored, axis=1), normal((40, 3)), 4, 1.8), NUMBERS[1:]),
    (stages.WeightedSum([[], [shared, Softmax()]], [0.3, 0.7]), NUMBERS),
    (stages.ByDomain([linear(2)], [linear(2)]), NUMBERS),
    (MaskOutliers(np.array([1, 3]), np.array([-1, -np.inf]), np.array([1, 0.5])), GAPPY),
    (RobustScale(normal((2, 4)), 0.1 + rng.random((2, 4))), GAPPY),
    (RobustScale(normal((1, 6)), 0.1 + rng.random((1, 6))), NUMBERS),
    (Dense(normal(4), np.array([0, 2]), [5, 10]), GAPPY),
    (Dense(normal(4), np.empty(0, int), []), GAPPY),
    (Dense(np.empty(0), np.empty(0, int), [0, 3]), GAPPY[:, 4:]),
    (trees(2), GAPPY),
    (trees(3), GAPPY),
    (forest_of([trees(2)], TABLE), GAPPY),
    (forest_of([trees(3), trees(3)], TABLE), GAPPY),
    (KernelHead(stored / 3, 2.5, normal((40, 3)), normal((6, 3)), normal(3)), unit_rows(NUMBERS[1:])),
    (cells, NUMBERS),
    (AllowForNewClass([linear(3), Softmax()], [cells]), NUMBERS),
    (side_by_side([[shared], [stages.WeightedSum([[shared], []], [0.2, 0.8]), Softmax()]]), NUMBERS),
    (Amplitude(3, 0.5, 0.7), SHARES),
    (Corrected(2, np.array([0.6, 0.4]), Amplitude(2, 1.0), [linear(3)]), SHARES),
]


def evaluate(build, rows):
    graph = Graph()
    result = build(graph.input("X", rows.dtype, rows.shape[1:], ""))
    graph.output("result", result, np.float64, ["width"])
    return session_of(graph.to_bytes({})).run(None, {"X": rows})[0]


@pytest.mark.parametrize(("stage", "X"), CASES, ids=[stage.kind for stage, _ in CASES])
def test_a_stage_and_its_graph_agree(stage, X):
    expected = stage(X.copy(), np.full(len(X), TARGET))
    np.testing.assert_allclose(evaluate(lambda rows: convert(stage, rows), X), expected, rtol=1e-6, atol=1e-7)


def test_every_kind_of_stage_is_converted_and_tested_or_else_refused_by_name():
    for module in pkgutil.walk_packages(wherry.__path__, "wherry.", onerror=lambda name: None):
        if module.name.split(".")[1] not in ("deep", "export", "__main__"):
            import_module(module.name)
    kinds = {kind: own for kind, own in Stage.kinds.items() if own.__module__.startswith("wherry.")}
    converted = {kind for kind, own in kinds.items() if own in convert.registry}
    assert set(kinds) - converted == set(REFUSED)
    assert converted == {stage.kind for stage, _ in CASES}


def test_a_category_is_found_however_it_is_spelt():
    known = ["East", "", "São Paulo", "Straße", "ΟΔΟΣ", "Ростов-на-Дону", "7", "1000", "007", "a b", "True"]
    others = ["EAST", "  east ", "SÃO PAULO", "Sa\u0303o Paulo", "οδος", "7.0", "1,000", "a\u00a0b", "a  b", "x", " "]
    keys = [category_key(value) for value in known]
    for written in (known + others, ["", " "], ["x"]):
        expected = [keys.index(key) if key in keys else np.nan for key in map(category_key, written)]
        found = evaluate(lambda text: category_codes(text, keys), np.array(written, object)[:, None])
        np.testing.assert_array_equal(found[:, 0], expected)


def date_features(written):
    def build(text):
        parts = date_parts(text, "seen")
        return hstack([parts[part] for part in PARTS])

    return evaluate(build, np.array(written, object)[:, None])


FORMS = ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%fZ", " %Y-%m-%d %H:%M:%S-05:00", "%Y-%m-%dT%H:%MZ"]


@given(st.lists(st.tuples(st.datetimes(datetime(1800, 1, 1), datetime(2999, 1, 1)), st.sampled_from(FORMS))))
def test_dates_give_the_features_that_the_reader_gives(moments):
    written = [*(moment.strftime(form) for moment, form in moments), "1900-03-01", "2000-02-29", "", "NaT"]
    parts = read_dates(from_frame(pa.table({"seen": written}), "a table"), 0, None)
    np.testing.assert_allclose(date_features(written), np.column_stack([parts[part] for part in PARTS]))


@pytest.mark.parametrize("written", ["31/12/2024", "31-12-2024", "2024-13-01", "soon"])
def test_a_date_in_another_form_stops_the_run_and_names_its_column(written):
    with pytest.raises(Exception, match="The column 'seen' must hold dates such as"):
        date_features(["2024-12-31", written])
