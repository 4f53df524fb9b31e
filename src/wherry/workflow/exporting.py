"""A model as one ONNX file: its inputs, its chain of stages or its network, and its decision."""

import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from wherry.assess.column_profiles import NumberProfile
from wherry.base.estimator import Adapter
from wherry.core.errors import InputError, InputWarning, listed
from wherry.export.columns import table_rows
from wherry.export.graph import Graph, Value, look_up
from wherry.export.stages import convert, run
from wherry.runtime.progress import track
from wherry.shallow.chain import Chain
from wherry.storage.files import replacing
from wherry.storage.outputs import require_replaceable
from wherry.tabular.dense import Dense
from wherry.workflow.baseline import Baseline
from wherry.workflow.inputs import Inputs

_MIN_FLOAT32_STEPS = 10_000  # Across a column's range. With fewer, rounding may move one label in a thousand.


def export(estimator: Adapter, inputs: Inputs, baseline: Baseline, path: Path, *, float64: bool) -> None:
    if path.suffix.lower() != ".onnx":
        raise InputError(f"{path} would hold an ONNX model. Give it the suffix .onnx.")
    require_replaceable([path])
    predictor = estimator.predictor()
    graph = Graph()
    dtype: type[np.floating] = np.float32
    if float64:
        dtype = np.float64
    with track("Exporting"):
        if isinstance(predictor, Chain):
            X = _reduced(_rows(graph, inputs, estimator.n_features_in_, dtype), predictor.reduction)
            probabilities = run([*predictor.preprocessing, *predictor.classifier], X)
            class_weights = predictor.class_weights
        else:
            probabilities = _network(graph, predictor, inputs, dtype)
            class_weights = None
        classes = np.array(predictor.classes_.tolist())
        if class_weights is None:
            scores = probabilities
        else:
            scores = probabilities * class_weights
        graph.output("label", look_up(classes, scores.apply("ArgMax", axis=1, keepdims=0)), classes.dtype, [])
        graph.output("probabilities", probabilities.astype(np.float32), np.float32, [len(classes)])
        content = graph.to_bytes({"classes": json.dumps(classes.tolist())})
    with replacing(path) as (draft,):
        draft.write_bytes(content)
    coarse = []
    if not float64:
        coarse = _too_fine_for_float32(baseline)
    if coarse:
        message = f"float32 rounds the values of {listed(coarse)} enough to change labels. Export with --float64."
        warnings.warn(message, InputWarning, stacklevel=3)


def _rows(graph: Graph, inputs: Inputs, n_features: int, dtype: DTypeLike) -> Value:
    """As `Inputs.rows` gives them."""
    if inputs.media:
        meaning = "What wherry's Model.features gives for a table with texts or images."
        return graph.input("X", dtype, [n_features], meaning).astype(np.float64)
    if inputs.schema is None or inputs.images:
        if inputs.recipe:
            meaning = f"Frozen features, made with {inputs.recipe}."
        else:
            meaning = "One row of features per sample."
        return graph.input("X", dtype, [n_features], meaning).astype(np.float64)
    encoder = inputs.vocabulary or inputs.imputer
    X = table_rows(graph, inputs.schema, encoder.categories if encoder else [], dtype)
    if inputs.imputer and not inputs.vocabulary:
        sizes = [len(values) for values in inputs.imputer.categories]
        return convert(Dense(inputs.imputer.means, np.empty(0, np.int64), sizes), X)
    return X


def _reduced(X: Value, reduction: dict[str, np.ndarray] | None) -> Value:
    if reduction is None:
        return X
    return X.take(reduction["columns"]) @ reduction["directions"]


def _network(graph: Graph, estimator: Any, inputs: Inputs, dtype: DTypeLike) -> Value:
    if not hasattr(estimator, "target_network"):
        raise InputError(f"{type(estimator).__name__} cannot be exported: it is neither stages nor a network.")
    from wherry.export.network import network_probabilities, pixel_input

    samples = pixel_input(graph, estimator)
    if samples is None and inputs.keeps_images:  # A module of the user's, on arrays of any shape.
        samples = graph.input("X", dtype, estimator.blueprint_.sample_shape, "The samples.")
    if samples is None:
        samples = _reduced(_rows(graph, inputs, estimator.n_features_in_, dtype), estimator.reduction_)
    return network_probabilities(estimator, samples)


def _too_fine_for_float32(baseline: Baseline) -> list[str]:
    """The columns whose values lie close together and far from 0, as timestamps do."""
    profiles = []
    if baseline.columns:
        profiles = baseline.columns.columns
    coarse = []
    for profile in profiles:
        if not isinstance(profile, NumberProfile) or profile.is_date or not profile.means:
            continue
        # The means of equal values may differ in their last digits.
        is_constant = np.allclose(profile.means, profile.means[0], rtol=1e-13, atol=0)
        float32_step = np.finfo(np.float32).eps * np.abs(profile.means).max()
        if not is_constant and np.ptp(profile.means) < _MIN_FLOAT32_STEPS * float32_step:
            coarse.append(profile.name)
    return coarse
