"""The forest against LightGBM, which grew its trees."""

from unittest.mock import patch

import lightgbm
import numpy as np
import pytest

from wherry.base.task import Task
from wherry.storage.model_file import MIN_GROUP
from wherry.tabular.forest_from_text import forest_of
from wherry.tabular.trees import fit_trees

rng = np.random.default_rng(0)
# Four numbers, and the codes of two categories. The second has more values than fit into one machine word.
TABLE = np.column_stack([rng.standard_normal((900, 4)), rng.integers(5, size=900), rng.integers(70, size=900)])
GAPPY = np.where(rng.random(TABLE.shape) < 0.1, np.nan, TABLE)
SEEN = np.where([True, False, True, False, True, False], GAPPY, TABLE)  # With gaps in some columns only.
COLUMNS = np.array([0, 1, 2, 4, 5])
NO_DOMAIN = np.empty(0)


def grown(n_classes, rounds):
    y = (TABLE[:, 5] * 7 // 3 + (TABLE[:, 4] == 2) + (TABLE[:, 0] > 0.5) + (TABLE[:, 1] > -0.5)).astype(int)
    y = np.where(np.isnan(SEEN[:, 2]), 0, y) % n_classes
    task = Task(SEEN, y, np.zeros(len(y), int), n_classes, 1, category_sizes=[5, 70])
    settings = {"min_data_in_leaf": MIN_GROUP, "min_data_per_group": 5, "cat_smooth": 1, "learning_rate": 0.3}
    return fit_trees(task, COLUMNS, settings | {"num_iterations": rounds, "num_threads": 1})


def booster_of(trees):
    return lightgbm.Booster(model_str=trees.text.tobytes().decode() + "\npandas_categorical:null\n")


@pytest.mark.parametrize("n_classes", [2, 3])
def test_with_nothing_hidden_it_gives_lightgbms_scores(n_classes):
    models = [grown(n_classes, rounds) for rounds in (8, 5)]
    with (
        patch("wherry.tabular.forest_from_text.MIN_GROUP", 0),
        patch("wherry.tabular.forest_from_text._group_means", lambda X, columns, cuts: cuts),
    ):
        forest = forest_of(models, SEEN)
    rows = np.vstack([GAPPY, [0, 0, 0, 0, 9, 500]])
    expected = np.column_stack([booster_of(model).predict(rows[:, COLUMNS], raw_score=True) for model in models])
    # Many rows and few take different ways.
    np.testing.assert_allclose(forest(rows, NO_DOMAIN), expected, atol=1e-12)
    np.testing.assert_allclose(forest(rows[-40:], NO_DOMAIN), expected[-40:], atol=1e-12)


def test_leaves_of_few_rows_are_dropped():
    model = grown(2, 40)
    booster = booster_of(model)
    leaves = booster.predict(SEEN[:, COLUMNS], pred_leaf=True).T
    small = [
        booster.get_leaf_output(tree, int(leaf))
        for tree, own in enumerate(leaves)
        for leaf in np.flatnonzero(np.bincount(own) < MIN_GROUP)
    ]
    assert small
    assert not np.isin(small, forest_of([model], SEEN).leaf_values).any()


def test_each_threshold_is_the_mean_of_ten_values():
    forest = forest_of([grown(3, 8)], SEEN)
    is_finite = np.isfinite(forest.thresholds)
    assert is_finite.sum() > 50
    for column, threshold in zip(forest.number_columns[is_finite], forest.thresholds[is_finite], strict=True):
        means = np.convolve(np.sort(SEEN[:, column]), np.full(MIN_GROUP, 1 / MIN_GROUP), "valid")
        assert np.nanmin(np.abs(means - threshold)) < 1e-12
