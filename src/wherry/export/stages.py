"""One converter for each kind of stage. An exported model labels rows of the target, so only their branch is kept."""

from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from wherry.auto import head_stage, novelty_stages
from wherry.base.task import TARGET
from wherry.core.errors import InputError
from wherry.export import rows
from wherry.export.graph import Value, hstack, look_up, where
from wherry.export.trees import forest_scores, tree_probabilities
from wherry.few_labels import stages as label_stages
from wherry.numerics.kernels import unit_rows
from wherry.shallow import stages
from wherry.shallow.stages import Stage
from wherry.tabular import cleaning, dense, forest, scaling, trees

# The kinds that have no converter, and why.
REFUSED = {
    "foreign": "it holds a scikit-learn classifier from `estimators`, which is code. Leave that out, and fit again",
}


def run(chain: Sequence[Stage], X: Value) -> Value:
    for stage in chain:
        X = convert(stage, X)
    return X


@singledispatch
def convert(stage: Stage, X: Value) -> Value:
    reason = REFUSED.get(stage.kind, f"wherry has no ONNX form of its stage {type(stage).__name__}")
    raise InputError(f"This model cannot be exported: {reason}.")


@convert.register
def _by_domain(stage: stages.ByDomain, X: Value) -> Value:
    return run(stage.target, X)


@convert.register
def _weighted_sum(stage: stages.WeightedSum, X: Value) -> Value:
    return rows.weighted_sum([run(branch, X) for branch in stage.branches], stage.weights)


@convert.register
def _standardise(stage: stages.Standardise, X: Value) -> Value:
    return (X - stage.offset[TARGET]) / stage.scale[TARGET]


@convert.register
def _linear(stage: stages.Linear, X: Value) -> Value:
    return X @ stage.weights + stage.bias


@convert.register
def _unit_rows(stage: stages.UnitRows, X: Value) -> Value:
    if stage.lift:
        X = hstack([X, rows.constant_column(X, stage.lift)])
    return rows.unit_rows(X)


@convert.register
def _kernel_expansion(stage: stages.KernelExpansion, X: Value) -> Value:
    return (-0.5 * rows.squared_distances(X, stage.centres)).apply("Exp") @ stage.weights


@convert.register
def _softmax(stage: stages.Softmax, X: Value) -> Value:
    return rows.softmax(stage.inverse_temperature * X)


@convert.register
def _sign(stage: stages.Sign, X: Value) -> Value:
    return X.apply("Sign")


@convert.register
def _signed_root(stage: stages.SignedRoot, X: Value) -> Value:
    return X.apply("Sign") * X.apply("Abs").apply("Sqrt")


@convert.register
def _temperature_scaling(stage: stages.TemperatureScaling, X: Value) -> Value:
    return rows.softmax(stage.power * (X + 1e-12).apply("Log"))


@convert.register
def _reweigh_classes(stage: stages.ReweighClasses, X: Value) -> Value:
    return rows.normalised((X + 1e-12) * stage.weights)


@convert.register
def _nearest_label(stage: stages.NearestLabel, X: Value) -> Value:
    n_classes = stage.labels.max() + 1
    by_class = np.where(np.eye(n_classes), stage.confidence, (1 - stage.confidence) / (n_classes - 1))
    nearest = rows.squared_distances(X, stage.rows).apply("ArgMin", axis=1, keepdims=0)
    return look_up(by_class, look_up(stage.labels.astype(np.int64), nearest))


@convert.register
def _neighbour_mean(stage: stages.NeighbourMean, X: Value) -> Value:
    cosines, positions = X.graph.apply_many("TopK", 2, rows.unit_rows(X) @ stage.rows.T, [stage.count])
    own = rows.lengths(X)
    others = look_up(stage.lengths, positions)
    distances = (own * own + others * others - 2 * own * others * cosines).apply("Relu").apply("Sqrt")
    weights = (5 - 4 * distances / (stage.reach or np.inf)).clip(0, 1)
    votes = weights.apply("Unsqueeze", [2]) * look_up(stage.values, positions)
    return votes.apply("ReduceSum", [1], keepdims=0) / stage.count


@convert.register
def _mask_outliers(stage: cleaning.MaskOutliers, X: Value) -> Value:
    X = X.clip(-cleaning.LARGEST, cleaning.LARGEST)
    if not len(stage.columns):
        return X
    width = int(stage.columns.max()) + 1
    low = np.full(width, -np.inf)
    high = np.full(width, np.inf)
    low[stage.columns] = stage.low
    high[stage.columns] = stage.high
    head = X.columns(0, width)
    return hstack([where((head < low).apply("Or", head > high), np.nan, head), X.columns(width)])


@convert.register
def _robust_scale(stage: scaling.RobustScale, X: Value) -> Value:
    n_numbers = stage.offset.shape[1]
    if not n_numbers:
        return X
    z = ((X.columns(0, n_numbers) - stage.offset[TARGET]) / stage.scale[TARGET]).clip(-1e6, 1e6)
    squashed = z / (1 + z * z / scaling.SQUASH_LIMIT**2).apply("Sqrt")
    return hstack([squashed, X.columns(n_numbers)])


@convert.register
def _dense(stage: dense.Dense, X: Value) -> Value:
    n_numbers = len(stage.fill)
    parts = []
    if n_numbers:
        numbers = X.columns(0, n_numbers)
        parts.append(where(numbers.apply("IsNaN"), stage.fill, numbers))
    if len(stage.indicated):
        parts.append(X.take(stage.indicated).apply("IsNaN").astype(np.float64))
    if any(stage.sizes):
        codes = X.take(n_numbers + np.repeat(np.arange(len(stage.sizes)), stage.sizes))
        wanted = np.concatenate([np.arange(size, dtype=np.float64) for size in stage.sizes])
        parts.append(codes.apply("Equal", wanted).astype(np.float64))
    return hstack(parts or [X.columns(0, 0)])


@convert.register
def _trees(stage: trees.Trees, X: Value) -> Value:
    return tree_probabilities(stage.text.tobytes().decode(), X.take(stage.columns))


@convert.register
def _forest(stage: forest.Forest, X: Value) -> Value:
    return forest_scores(stage, X)


@convert.register
def _kernel_head(stage: head_stage.KernelHead, X: Value) -> Value:
    similarities = (-stage.gamma * rows.squared_distances(X, stage.centres)).apply("Exp")
    return similarities @ stage.kernel_weights + X @ stage.linear_weights + stage.bias


@convert.register
def _cell_scores(stage: novelty_stages.CellScores, X: Value) -> Value:
    distances = rows.squared_distances(rows.unit_rows(X), unit_rows(stage.centres))
    scores = rows.softmax(distances / -stage.bandwidth) @ stage.values
    nearest = rows.squared_distances(X, stage.centres).apply("ReduceMin", [1]).apply("Sqrt")
    outside = (2 * (nearest / stage.reach - 1)).clip(0, 1)
    novelty = scores.columns(0, 1)
    return hstack([novelty + outside * (1 - novelty), scores.columns(1)])


@convert.register
def _allow_for_new_class(stage: novelty_stages.AllowForNewClass, X: Value) -> Value:
    probabilities = run(stage.classifier, X)
    apart = novelty_stages.MOST_FLATTENED * run(stage.novelty, X).columns(1)
    n_classes = probabilities.apply("Shape", start=1).astype(np.float64)
    return (1 - apart) * probabilities + apart / n_classes


@convert.register
def _side_by_side(stage: label_stages.SideBySide, X: Value) -> Value:
    values = [X]

    def entry(position: int) -> Value:
        return rows.weighted_sum([values[term] for term in stage.terms[position]], stage.weights[position])

    for position, step in enumerate(stage.steps):
        values.append(convert(step, entry(position)))
    return hstack([entry(position) for position in range(len(stage.steps), len(stage.terms))])


@convert.register
def _amplitude(stage: label_stages.Amplitude, X: Value) -> Value:
    probabilities = X.columns(0, stage.n_classes)
    impurity = 1 - (probabilities * probabilities).row_sums()
    return (label_stages.IMPURITY_FLOOR + impurity).apply("Pow", float(stage.power)) / stage.unit


@convert.register
def _corrected(stage: label_stages.Corrected, X: Value) -> Value:
    n_classes = stage.n_classes
    predictions = [X.columns(index * n_classes, (index + 1) * n_classes) for index in range(len(stage.mixing))]
    correction = convert(stage.amplitude, X) * run(stage.residual, X)
    known = correction.columns(0, n_classes) + rows.weighted_sum(predictions, stage.mixing.tolist())
    floor = label_stages.MIN_PROBABILITY + label_stages.KEPT_PART * predictions[0]
    scores = hstack([known.apply("Max", floor), correction.columns(n_classes)])
    return rows.normalised(scores.clip(label_stages.MIN_PROBABILITY))
