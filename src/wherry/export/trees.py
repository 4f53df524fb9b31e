"""LightGBM's trees, and a `Forest`, as ONNX's tree ensemble.

Thresholds stay float64. The operator is that of ai.onnx.ml 3, which more runtimes have than its successor.
"""

from typing import Any, NamedTuple

import lightgbm
import numpy as np

from wherry.export import rows
from wherry.export.graph import ML, Value, as_tensor, hstack
from wherry.tabular.forest import Forest


class _Node(NamedTuple):
    mode: str
    feature: int = 0
    value: float = 0.0  # The threshold, the category or the leaf's score.
    if_true: int = 0
    if_false: int = 0
    is_missing_true: bool = False


def tree_probabilities(text: str, X: Value) -> Value:
    """`text` is LightGBM's text form of a classifier."""
    dump = lightgbm.Booster(model_str=f"{text}\npandas_categorical:null\n").dump_model()
    n_scores = dump["num_tree_per_iteration"]
    scores = _scores([tree["tree_structure"] for tree in dump["tree_info"]], n_scores, X)
    if n_scores == 1:  # The log-odds of the second class.
        scores = hstack([0 * scores, scores])
    return rows.softmax(scores)


def forest_scores(forest: Forest, X: Value) -> Value:
    return _scores([_nested(forest, tree) for tree in range(len(forest.leaf_values))], forest.n_scores, X)


def _nested(forest: Forest, tree: int) -> dict[str, Any]:
    """One tree in the form of LightGBM's dump. Its splits are undone from the last, each joining two branches."""
    branches: list[dict[str, Any]] = [{"leaf_value": value} for value in forest.leaf_values[tree].tolist()]
    for split in reversed(range(len(forest.split_leaves))):
        leaf = forest.split_leaves[split, tree]
        test = _test(forest, forest.split_tests[split, tree])
        is_filler = test["threshold"] == np.inf and test["default_left"]  # No row passes it.
        if not is_filler:
            branches[leaf] = test | {"left_child": branches[leaf], "right_child": branches[split + 1]}
    return branches[0]


def _test(forest: Forest, index: int) -> dict[str, Any]:
    """A row that fails it goes left."""
    if index < len(forest.thresholds):
        return {
            "decision_type": "<=",
            "split_feature": int(forest.number_columns[index]),
            "threshold": forest.thresholds[index],
            "missing_type": "NaN",
            "default_left": not forest.missing_passes[index],
        }
    index -= len(forest.thresholds)
    codes = np.flatnonzero(np.unpackbits(forest.failing_codes[index], bitorder="little"))
    column = int(forest.category_columns[index])
    return {"decision_type": "==", "split_feature": column, "threshold": "||".join(map(str, codes))}


def _scores(trees: list[dict[str, Any]], n_scores: int, X: Value) -> Value:
    """Tree t adds to column t mod `n_scores`."""
    nodes = [(tree, position, node) for tree, own in enumerate(trees) for position, node in enumerate(_flattened(own))]
    leaves = [(tree, position, node) for tree, position, node in nodes if node.mode == "LEAF"]
    return X.apply(
        "TreeEnsembleRegressor",
        domain=ML,
        n_targets=n_scores,
        nodes_treeids=[tree for tree, _, _ in nodes],
        nodes_nodeids=[position for _, position, _ in nodes],
        nodes_modes=[node.mode for _, _, node in nodes],
        nodes_featureids=[node.feature for _, _, node in nodes],
        nodes_values_as_tensor=as_tensor(np.array([node.value for _, _, node in nodes], np.float64)),
        nodes_truenodeids=[node.if_true for _, _, node in nodes],
        nodes_falsenodeids=[node.if_false for _, _, node in nodes],
        nodes_missing_value_tracks_true=[int(node.is_missing_true) for _, _, node in nodes],
        target_treeids=[tree for tree, _, _ in leaves],
        target_nodeids=[position for _, position, _ in leaves],
        target_ids=[tree % n_scores for tree, _, _ in leaves],
        target_weights_as_tensor=as_tensor(np.array([node.value for _, _, node in leaves], np.float64)),
    ).astype(np.float64)


def _flattened(tree: dict[str, Any], first: int = 0) -> list[_Node]:
    """A tree's nodes, numbered from `first`: its own tests, and then its right and its left branch."""
    if "leaf_value" in tree:
        return [_Node("LEAF", value=tree["leaf_value"])]
    if tree["decision_type"] == "==":  # A set of categories is a row of tests, which share their true branch.
        mode = "BRANCH_EQ"
        values = [float(code) for code in str(tree["threshold"]).split("||")]
        gaps_go_left = False
    else:
        mode = "BRANCH_LEQ"
        values = [float(tree["threshold"])]
        # Trees that saw no missing value in a column read one as 0.
        if tree["missing_type"] == "NaN":
            gaps_go_left = tree["default_left"]
        else:
            gaps_go_left = values[0] >= 0
    right = _flattened(tree["right_child"], first + len(values))
    left_start = first + len(values) + len(right)
    tests = [
        _Node(mode, tree["split_feature"], value, left_start, first + index + 1, gaps_go_left)
        for index, value in enumerate(values)
    ]
    return [*tests, *right, *_flattened(tree["left_child"], left_start)]
