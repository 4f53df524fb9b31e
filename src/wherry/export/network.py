"""A trained network as ONNX, by torch's own exporter."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import numpy as np
import torch
from torch import Tensor, nn

from wherry.core.errors import InputError, MissingExtraError
from wherry.deep.base import DeepAdapter
from wherry.export.graph import OPSET, ROWS, Graph, Value
from wherry.export.rows import normalised

_CHATTY_LOGGERS = ("torch.onnx", "onnxscript", "onnx_ir")


class _Classifier(nn.Module):
    def __init__(self, estimator: DeepAdapter) -> None:
        super().__init__()
        self.parts, self._probabilities = estimator.target_network()

    def forward(self, samples: Tensor) -> Tensor:
        return self._probabilities(samples)


def pixel_input(graph: Graph, estimator: DeepAdapter) -> Value | None:
    """None unless the network takes images."""
    image_format = estimator.blueprint_.format
    if image_format is None:
        return None
    size = image_format.size
    meaning = f"RGB images, channels last: {image_format.instructions}."
    return graph.input("X", np.uint8, [size, size, 3], meaning)


def network_probabilities(estimator: DeepAdapter, samples: Value) -> Value:
    """`samples` are what `pixel_input` gave, or else rows."""
    if not find_spec("onnxscript"):
        raise MissingExtraError(
            'Exporting a network needs onnxscript. Install it from wherry\'s folder with: pip install ".[onnx]"'
        )
    blueprint = estimator.blueprint_
    # With one row, torch would fix the number of rows.
    if blueprint.format:
        example = torch.zeros(2, blueprint.format.size, blueprint.format.size, 3, dtype=torch.uint8)
    else:
        example = torch.zeros(2, *blueprint.sample_shape)
        samples = samples.astype(np.float32).apply("Reshape", [-1, *blueprint.sample_shape])
    try:
        with _quiet():
            program = torch.onnx.export(
                _Classifier(estimator).eval(),
                (example,),
                dynamic_shapes=({0: ROWS},),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise InputError(f"torch cannot export the backbone {estimator.settings()['backbone']}: {cause}") from error
    assert program is not None
    model = program.model_proto
    if not model.graph.input[0].type.tensor_type.shape.dim[0].dim_param:
        raise InputError(f"torch can export the backbone {estimator.settings()['backbone']} for a fixed batch only.")
    for part in [*model.graph.node, *model.graph.initializer]:
        del part.metadata_props[:]  # They hold tracebacks, with this machine's paths.
    return normalised(samples.graph.include(model, samples).astype(np.float64))


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter reports on its own workings, none of which a user can act on."""
    loggers = {logger: logger.level for logger in map(logging.getLogger, _CHATTY_LOGGERS)}
    try:
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in loggers.items():
            logger.setLevel(level)
