"""The layers of a BERT as an ONNX graph with 8-bit products, made from its published weights.

Each token's activations get a scale of their own. The usual dynamic quantisation has one scale for the whole batch,
which more than doubles the error, and makes a text's vector depend on the other texts.

A few channels after each LayerNorm are far larger than the rest, and would leave those only a few levels. As in
SmoothQuant (Xiao et al., 2023), they are divided by factors that the weights take over.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from wherry.text.sentences.calibration import channel_sizes

INPUT = "embeddings"

_FUSED = "com.microsoft"  # The domain of onnxruntime's own operators.
_SIGNED_ZERO_POINT = 128
# GELU is never below −0.17, so nearly all of the 256 levels go to its positive side.
_GELU_ZERO_POINT = 16
_GELU_MINIMUM = 0.17
_TINY = 1e-12
_LEAST_SIZE = 1e-3  # Keeps the factor of an unused channel finite.


class _Quantised(NamedTuple):
    """Activations that equal (levels − zero_point) · scale · factors, with a scale by token and factors by channel."""

    levels: str
    zero_point: str
    scale: str
    factors: np.ndarray | float = 1.0


def bert_graph(weights: Mapping[str, np.ndarray], config: Mapping[str, Any], sample: np.ndarray) -> bytes:
    """From the tokens' summed embeddings to their last hidden states. All texts of a batch have the same length.

    `sample` holds the embeddings of one ordinary text.
    """
    graph = _Builder(weights, config, channel_sizes(weights, config, sample))
    hidden = graph.layer_norm(INPUT, "embeddings.LayerNorm")
    for layer in range(config["num_hidden_layers"]):
        hidden = graph.attention(hidden, f"encoder.layer.{layer}.attention")
        hidden = graph.feed_forward(hidden, f"encoder.layer.{layer}")
    return graph.serialised(hidden)


def quantise_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Levels of int8, and a scale for each row.

    Without VNNI, x86 adds each two neighbouring products in 16 bits. So their sum has to fit in 8 bits too.
    """
    pairs = weights[:, ::2] + weights[:, 1::2]
    largest = np.maximum(np.abs(weights).max(1), np.abs(pairs).max(1))
    scale = np.maximum(largest / 127, _TINY).astype(np.float32)
    return np.rint(weights / scale[:, None]).astype(np.int8), scale


class _Builder:
    """Its methods add nodes, and take and give the names of values."""

    def __init__(
        self, weights: Mapping[str, np.ndarray], config: Mapping[str, Any], sizes: Mapping[str, np.ndarray]
    ) -> None:
        self._weights = weights
        self._config = config
        self._sizes = sizes
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def attention(self, hidden: str, name: str) -> str:
        parts = [f"{name}.self.{part}" for part in ("query", "key", "value")]
        inputs = self._smoothed(hidden, parts)
        projections = [self._product(inputs, part) for part in parts]
        biases = self._constant(np.concatenate([self._weights[f"{part}.bias"] for part in parts]))
        heads = self._config["num_attention_heads"]
        context = self._node("MultiHeadAttention", *projections, biases, domain=_FUSED, num_heads=heads)
        return self._residual(hidden, self._signed(context), f"{name}.output")

    def feed_forward(self, hidden: str, name: str) -> str:
        widening = f"{name}.intermediate.dense"
        wide = self._product(self._smoothed(hidden, [widening]), widening)
        active = self._node("BiasGelu", wide, self._weight(f"{widening}.bias"), domain=_FUSED)
        quantised = self._quantised(active, active, _GELU_ZERO_POINT, _GELU_MINIMUM / _GELU_ZERO_POINT)
        return self._residual(hidden, quantised, f"{name}.output")

    def layer_norm(self, values: str, name: str) -> str:
        affine = [self._weight(f"{name}.{part}") for part in ("weight", "bias")]
        return self._node("LayerNormalization", values, *affine, epsilon=self._config["layer_norm_eps"])

    def serialised(self, output: str) -> bytes:
        shape = ["texts", "tokens", self._config["hidden_size"]]
        ends = [[helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)] for name in (INPUT, output)]
        graph = helper.make_graph(self._nodes, "bert", ends[0], ends[1], self._constants)
        operator_sets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        return bytes(helper.make_model(graph, opset_imports=operator_sets, ir_version=8).SerializeToString())

    def _residual(self, skipped: str, inputs: _Quantised, name: str) -> str:
        update = self._node("Add", self._product(inputs, f"{name}.dense"), self._weight(f"{name}.dense.bias"))
        return self.layer_norm(self._node("Add", update, skipped), f"{name}.LayerNorm")

    def _smoothed(self, values: str, readers: list[str]) -> _Quantised:
        """`readers` are the linear layers that take these values."""
        largest_weights = np.max([np.abs(self._weights[f"{name}.weight"]).max(0) for name in readers], 0)
        factors = np.sqrt((self._sizes[readers[0]] + _LEAST_SIZE) / (largest_weights + _LEAST_SIZE))
        return self._signed(self._node("Mul", values, self._constant(1 / factors)))._replace(factors=factors)

    def _signed(self, values: str) -> _Quantised:
        return self._quantised(values, self._node("Abs", values), _SIGNED_ZERO_POINT, _TINY)

    def _quantised(self, values: str, sizes: str, zero_point: int, least_scale: float) -> _Quantised:
        largest = self._node("ReduceMax", sizes, axes=[-1])
        scale = self._node("Div", largest, self._constant(np.float32(255 - zero_point)))
        scale = self._node("Max", scale, self._constant(np.float32(least_scale)))
        zero = self._constant(np.uint8(zero_point))
        levels = self._node("QuantizeLinear", self._node("Div", values, scale), self._constant(np.float32(1)), zero)
        return _Quantised(levels, zero, scale)

    def _product(self, inputs: _Quantised, name: str) -> str:
        """A linear layer without its bias."""
        levels, scale = quantise_weights(self._weights[f"{name}.weight"] * inputs.factors)
        operands = [inputs.levels, self._constant(levels.T), self._constant(np.float32(1)), self._constant(scale)]
        product = self._node("MatMulIntegerToFloat", *operands, inputs.zero_point, domain=_FUSED)
        return self._node("Mul", product, inputs.scale)

    def _weight(self, name: str) -> str:
        return self._constant(self._weights[name])

    def _constant(self, values: Any) -> str:
        self._constants.append(numpy_helper.from_array(np.asarray(values), f"constant {len(self._constants)}"))
        return str(self._constants[-1].name)

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"value {len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output
