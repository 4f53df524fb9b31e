"""Writing an ONNX graph as arithmetic on its values, so that a converter reads like the stage that it mirrors."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from wherry.core.errors import InputError
from wherry.core.version import __version__

OPSET = 20  # The first with the operators on text that categories and dates need.
ML = "ai.onnx.ml"
ROWS = "rows"
_ML_OPSET = 3
_MAX_BYTES = 2**31 - 2**24  # Protocol buffers end at 2 GB.
_END = np.iinfo(np.int64).max


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[str, onnx.TensorProto] = {}
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int], meaning: str) -> Value:
        """`shape` is that of one row."""
        self._inputs.append(helper.make_tensor_value_info(name, _onnx_type(dtype), [ROWS, *shape], meaning))
        return Value(self, name)

    def output(self, name: str, value: Value, dtype: DTypeLike, shape: Sequence[int]) -> None:
        if any(own.name == name for own in self._inputs):
            raise InputError(f"The column {name!r} has the name of an ONNX output. Rename it, and label again.")
        self._nodes.append(helper.make_node("Identity", [value.name], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, _onnx_type(dtype), [ROWS, *shape]))

    def constant(self, values: Any) -> Value:
        """Equal arrays are stored once. Fractions are used as float64, but float32 is stored as it is."""
        array = np.asarray(values)
        tensor = as_tensor(array)
        tensor.name = f"wherry/{hashlib.sha256(tensor.SerializeToString()).hexdigest()[:16]}"
        self._constants[tensor.name] = tensor
        value = Value(self, tensor.name)
        if array.dtype not in (np.float16, np.float32):
            return value
        return value.astype(np.float64)

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> Value:
        """An operand that is no `Value` becomes a constant."""
        return self.apply_many(operator, 1, *operands, **attributes)[0]

    def apply_many(self, operator: str, n_outputs: int, *operands: Any, **attributes: Any) -> list[Value]:
        inputs = [(own if isinstance(own, Value) else self.constant(own)).name for own in operands]
        outputs = [f"wherry/{len(self._nodes)}.{index}" for index in range(n_outputs)]
        self._nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return [Value(self, name) for name in outputs]

    def include(self, model: onnx.ModelProto, operand: Value) -> Value:
        """Another graph of the same opset, with one input and one output."""
        other = onnx.compose.add_prefix(model, f"wherry/{len(self._nodes)}/").graph
        self._nodes += [helper.make_node("Identity", [operand.name], [other.input[0].name]), *other.node]
        self._constants |= {tensor.name: tensor for tensor in other.initializer}
        return Value(self, other.output[0].name)

    def to_bytes(self, metadata: Mapping[str, str]) -> bytes:
        constants = list(self._constants.values())
        size = sum(tensor.ByteSize() for tensor in constants) + sum(node.ByteSize() for node in self._nodes)
        if size > _MAX_BYTES:
            raise InputError(f"This model would take {size / 1e9:.1f} GB, and an ONNX file holds at most 2.")
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(ML, _ML_OPSET)]
        model = helper.make_model(
            helper.make_graph(self._nodes, "wherry", self._inputs, self._outputs, constants),
            opset_imports=opsets,
            ir_version=helper.find_min_ir_version_for(opsets),  # The newest would shut out older runtimes.
            producer_name="wherry",
            producer_version=__version__,
        )
        helper.set_model_props(model, dict(metadata))
        return bytes(model.SerializeToString())


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. Unless a converter says otherwise, it is a matrix of float64 with one row per sample."""

    graph: Graph
    name: str

    __array_ufunc__ = None  # So that an array on the left leaves the arithmetic to the methods below.

    def apply(self, operator: str, *operands: Any, **attributes: Any) -> Value:
        return self.graph.apply(operator, self, *operands, **attributes)

    def __add__(self, other: Any) -> Value:
        return self.apply("Add", _real(other))

    def __sub__(self, other: Any) -> Value:
        return self.apply("Sub", _real(other))

    def __rsub__(self, other: Any) -> Value:
        return self.graph.apply("Sub", _real(other), self)

    def __mul__(self, other: Any) -> Value:
        return self.apply("Mul", _real(other))

    def __truediv__(self, other: Any) -> Value:
        return self.apply("Div", _real(other))

    def __matmul__(self, other: Any) -> Value:
        return self.apply("MatMul", _real(other))

    def __lt__(self, other: Any) -> Value:
        return self.apply("Less", _real(other))

    def __gt__(self, other: Any) -> Value:
        return self.apply("Greater", _real(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def astype(self, dtype: DTypeLike) -> Value:
        return self.apply("Cast", to=_onnx_type(dtype))

    def clip(self, low: float = -np.inf, high: float = np.inf) -> Value:
        """NaN stays, which `Clip` leaves to each runtime."""
        return where(self < low, float(low), where(self > high, float(high), self))

    def columns(self, start: int, stop: int = _END) -> Value:
        return self.apply("Slice", [start], [stop], [1])

    def take(self, columns: Any) -> Value:
        return self.apply("Gather", np.asarray(columns, np.int64), axis=1)

    def row_sums(self) -> Value:
        return self.apply("ReduceSum", [1])


def where(condition: Value, chosen: Any, other: Any) -> Value:
    return condition.apply("Where", chosen, other)


def hstack(values: Sequence[Value]) -> Value:
    return values[0].apply("Concat", *values[1:], axis=1)


def look_up(table: np.ndarray, positions: Value) -> Value:
    return positions.graph.apply("Gather", table, positions)


def as_tensor(array: np.ndarray) -> onnx.TensorProto:
    if array.dtype.kind == "U":
        array = array.astype(object)
    return numpy_helper.from_array(array)


def _real(operand: Any) -> Any:
    if isinstance(operand, Value):
        return operand
    array = np.asarray(operand)
    if array.dtype.kind == "f":
        return array
    return array.astype(np.float64)


def _onnx_type(dtype: DTypeLike) -> int:
    is_text = np.dtype(dtype).kind in "UO"
    if is_text:
        return int(onnx.TensorProto.STRING)
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
