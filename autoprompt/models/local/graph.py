"""Writes an ONNX graph, streaming its weights to a file, with matrix products in 8-bit integers.

Integer products with one scale a row are three times as fast as the block-wise ones, but a few huge channels
would take up a row's whole range. So inputs and weights are first turned by one orthogonal map. That leaves their
product as it was, and spreads those channels over all the others.
"""

import math
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

PAGE = 4096
WEIGHT_RANGE = 63  # AVX2 adds two products in 16 bits, which full 8-bit weights would overflow
INPUT_RANGE = 127
ROWS_AT_ONCE = 64  # few enough to stay in the processor's cache


class Graph:
    def __init__(self, weights: BinaryIO) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str, outputs: tuple[str, ...] = (), **attributes: Any) -> str:
        """Add a node, and name its first output."""
        outputs = outputs or (f"value{len(self._nodes)}",)
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs[0]

    def constant(self, values: Any) -> str:
        array, name = np.asarray(values, order="C"), f"constant{len(self._constants)}"
        if array.nbytes < PAGE:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        self._weights.write(bytes(-self._weights.tell() % PAGE))  # aligned, so that it can be mapped
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        place = {"location": Path(self._weights.name).name, "offset": self._weights.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._weights.write(array.data)
        self._constants.append(tensor)
        return name

    def linear(self, x: str, *weights: NDArray[Any], gain: NDArray[Any] | None = None) -> list[str]:
        """`(x * gain) @ weight.T` for each weight, where `x` has a row for each token."""
        width = weights[0].shape[1]
        side = max(n for n in range(1, math.isqrt(width) + 1) if width % n == 0)
        left, right = _spreading(side), _spreading(width // side).T
        x = self.op("Reshape", x, self.constant([-1, side, width // side]))
        x = self.op("MatMul", self.constant(left), self.op("MatMul", x, self.constant(right)))
        x = self.op("Reshape", x, self.constant([-1, width]))
        peak = self.op("ReduceMax", self.op("Abs", x), self.constant([1]))
        peak = self.op("Add", peak, self.constant(np.float32(1e-20)))
        step, zero = self.constant(np.float32(1 / INPUT_RANGE)), self.constant(np.uint8(128))
        x = self.op("QuantizeLinear", self.op("Div", x, peak), step, zero)
        products = []
        for weight in weights:
            integers, scales = map(self.constant, _quantized(weight, gain, left, right))
            product = self.op("MatMulIntegerToFloat", x, integers, step, scales, zero, domain="com.microsoft")
            products.append(self.op("Mul", product, peak))
        return products

    def save(self, path: Path, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]) -> None:
        graph = helper.make_graph(self._nodes, "llama", inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        path.write_bytes(helper.make_model(graph, opset_imports=operators, ir_version=10).SerializeToString())


def _spreading(size: int) -> NDArray[np.float32]:
    """An orthogonal matrix of any size with no large entry: Hartley's, with fixed random signs."""
    angles = 2 * np.pi * np.outer(np.arange(size), np.arange(size)) / size
    signs = np.random.RandomState(size).choice((-1, 1), size)
    return np.asarray((np.cos(angles) + np.sin(angles)) * signs / math.sqrt(size), np.float32)


def _quantized(
    weight: NDArray[Any], gain: NDArray[Any] | None, left: NDArray[np.float32], right: NDArray[np.float32]
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    integers, scales = np.empty(weight.shape[::-1], np.int8), np.empty(len(weight), np.float32)
    for start in range(0, len(weight), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        rows = weight[part].astype(np.float32)
        if gain is not None:
            rows *= gain
        turned = (rows.reshape(-1, len(right)) @ right).reshape(len(rows), len(left), len(right))
        rows = (left @ turned).reshape(rows.shape)
        scales[part] = np.maximum(np.abs(rows).max(axis=1), 1e-20) / WEIGHT_RANGE
        integers[:, part] = np.rint(rows / scales[part, None]).astype(np.int8).T
    return integers, scales
