"""From LightGBM's text form to a `Forest` that gives away no rare value.

LightGBM estimates a leaf's rows from their Hessians, so that late trees have leaves of a single row whatever its
`min_data_in_leaf`. And its thresholds lie midway between two rows' values. Here such leaves are dropped, and each
threshold becomes the mean of the `MIN_GROUP` values around it. Counts, gains and the columns' ranges are left behind.
"""

import re
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from wherry.storage.model_file import MIN_GROUP
from wherry.tabular.forest import Forest
from wherry.tabular.trees import Trees

MAX_LEAVES = 256  # A leaf's number is one byte.

# The bits of LightGBM's `decision_type`.
_IS_CATEGORY = 1
_MISSING_GOES_LEFT = 2
_HAS_SEEN_MISSING = 8
_EMPTY_TREE = "\nnum_leaves=1\nleaf_value=0\nleaf_count=0\n"


def forest_of(models: Sequence[Trees], X: np.ndarray) -> Forest:
    """The models' raw scores side by side.

    They take the same columns, and were grown on rows of `X` with a `min_data_in_leaf` of at least `MIN_GROUP`.
    """
    n_scores, trees = _interleaved(models)
    text = _Text(trees)
    left = text.by_split("left_child", int, -1)
    right = text.by_split("right_child", int, -1)
    decisions = text.by_split("decision_type", int)
    columns = models[0].columns[text.by_split("split_feature", int)]
    thresholds = text.by_split("threshold", float)

    # LightGBM splits only where it has twice its least number of rows, so a small child is a leaf beside a large one.
    is_small = text.by_leaf("leaf_count", int) < MIN_GROUP
    all_pass = text.is_split & _is_among(left, is_small)
    none_pass = ~text.is_split | _is_among(right, is_small)
    is_category = (decisions & _IS_CATEGORY > 0) & ~all_pass & ~none_pass
    is_number = ~is_category & ~all_pass & ~none_pass
    leaf_values = np.where(is_small & text.is_split[:, :1], 0, text.by_leaf("leaf_value", float))

    # Trees that saw no missing value in a column read one as 0.
    missing_passes = np.where(decisions & _HAS_SEEN_MISSING, decisions & _MISSING_GOES_LEFT == 0, thresholds < 0)
    number_tests = np.stack([columns, thresholds, missing_passes], -1)
    number_tests[is_number, 1] = _group_means(X, columns[is_number], thresholds[is_number])
    number_tests[all_pass] = (0, -np.inf, True)
    number_tests[none_pass] = (0, np.inf, False)
    category_tests = np.column_stack([columns[is_category], text.code_sets(is_category, thresholds)])

    split_tests = np.empty(left.shape, np.int32)
    number_tests, split_tests[~is_category] = _distinct(number_tests[~is_category])
    category_tests, positions = _distinct(category_tests)
    split_tests[is_category] = len(number_tests) + positions
    return Forest(
        n_scores=n_scores,
        split_leaves=np.ascontiguousarray(_leftmost_leaves(left).T, np.uint8),
        split_tests=np.ascontiguousarray(split_tests.T),
        leaf_values=leaf_values,
        number_columns=number_tests[:, 0].astype(np.int32),
        thresholds=number_tests[:, 1].copy(),
        missing_passes=number_tests[:, 2] > 0,
        category_columns=category_tests[:, 0].astype(np.int32),
        failing_codes=category_tests[:, 1:].astype("<u4", order="C").view(np.uint8),
    )


def _interleaved(models: Sequence[Trees]) -> tuple[int, list[str]]:
    """The number of scores, and the trees round by round. A model that stopped early is filled up with empty trees."""
    rounds = []
    for model in models:
        header, *trees = model.text.tobytes().decode().split("\nTree=")
        width = int(_field(header, "num_tree_per_iteration"))
        rounds.append([trees[start : start + width] for start in range(0, len(trees), width)])
    together = zip_longest(*rounds, fillvalue=[_EMPTY_TREE] * width)
    return width * len(models), [tree for one_round in together for own in one_round for tree in own]


def _field(text: str, name: str) -> str:
    return text.partition(f"\n{name}=")[2].partition("\n")[0]


class _Text:
    """Reads one field of all trees at once, into a row for each tree."""

    def __init__(self, trees: list[str]) -> None:
        self._trees = trees
        self._text = "\n".join(trees)
        n_leaves = self._numbers("num_leaves", int)
        self._is_leaf = np.arange(max(2, n_leaves.max())) < n_leaves[:, None]
        self.is_split = self._is_leaf[:, 1:]

    def by_split(self, name: str, dtype: type, filler: int = 0) -> np.ndarray:
        values: np.ndarray = np.full(self.is_split.shape, filler, dtype)
        values[self.is_split] = self._numbers(name, dtype)
        return values

    def by_leaf(self, name: str, dtype: type) -> np.ndarray:
        values: np.ndarray = np.zeros(self._is_leaf.shape, dtype)
        values[self._is_leaf] = self._numbers(name, dtype)
        return values

    def code_sets(self, is_chosen: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """Of the chosen splits, as rows of 32-bit words. Such a split's threshold is the number of its tree's set."""
        sets = []
        for tree in np.flatnonzero(is_chosen.any(1)):
            bounds = list(map(int, _field(self._trees[tree], "cat_boundaries").split()))
            words = list(map(int, _field(self._trees[tree], "cat_threshold").split()))
            sets += [words[bounds[index] : bounds[index + 1]] for index in map(int, thresholds[tree, is_chosen[tree]])]
        width = max(map(len, sets), default=1)
        return np.array([own + [0] * (width - len(own)) for own in sets], np.int64).reshape(-1, width)

    def _numbers(self, name: str, dtype: type) -> np.ndarray:
        lines = " ".join(re.findall(f"\n{name}=(.+)", self._text))
        return np.fromstring(lines, dtype, sep=" ")


def _is_among(children: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Whether each child is one of these leaves. LightGBM writes leaf i as ~i."""
    return np.asarray((children < 0) & np.take_along_axis(leaves, np.maximum(~children, 0), 1))


def _leftmost_leaves(left: np.ndarray) -> np.ndarray:
    """The leaf that each split divided: LightGBM keeps its number for the left child."""
    while (left >= 0).any():
        left = np.where(left < 0, left, np.take_along_axis(left, np.maximum(left, 0), 1))
    return ~left


def _group_means(X: np.ndarray, columns: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """For each threshold, the mean of the `MIN_GROUP` values of its column that lie around it."""
    means = np.empty(len(thresholds))
    for column in np.unique(columns):
        values = np.sort(X[:, column]).astype(np.float64)
        values = values[~np.isnan(values)]
        n_below = np.searchsorted(values, thresholds[columns == column], "right")
        starts = np.clip(n_below - MIN_GROUP // 2, 0, len(values) - MIN_GROUP)
        around = values[starts[:, None] + np.arange(MIN_GROUP)].mean(1)
        # A split with all values on one side only parts them from the missing values.
        means[columns == column] = np.select([n_below == 0, n_below == len(values)], [-np.inf, np.inf], around)
    return means


def _distinct(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct rows in order, and each row's position among them. `np.unique` takes ten times as long."""
    order = np.lexsort(rows.T[::-1])
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (rows[order[1:]] != rows[order[:-1]]).any(1)
    positions = np.empty(len(rows), np.int32)
    positions[order] = np.cumsum(is_first) - 1
    return rows[order[is_first]], positions
