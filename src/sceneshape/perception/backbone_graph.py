"""DINOv2's weights as an ONNX graph of ONNX Runtime's fused operators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from sceneshape.core.arrays import Array

DEPTH = 12  # blocks
HEADS = 6
NORM_EPSILON = 1e-6
PIXEL_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
PIXEL_STD = 255 * np.array([0.229, 0.224, 0.225], np.float32)
WEIGHT_LIMIT = 63  # 7 bits: processors without VNNI would saturate on 8
FUSED = "com.microsoft"
# In these blocks one hidden unit of the class token is far larger than all others. It is damped,
# or it would set the step of the whole layer's int8 values.
MASSIVE_UNITS, DAMPING = {3: 852, 8: 297}, 4.0


class _Graph:
    """Collects nodes. An input is a value's name or a constant array."""

    def __init__(self, quantized: bool, width: int) -> None:
        self.quantized, self.width = quantized, width
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: str | Array, name: str = "", **attributes: Any) -> str:
        name = name or f"value{len(self.nodes)}"
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, array: Array) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def linear(self, x: str, weight: Array, bias: Array) -> str:
        """``x @ weight.T + bias``, in int8 with a scale for each output if `quantized`."""
        if not self.quantized:
            return self.add("Add", self.add("MatMul", x, weight.T), bias)
        scale = np.maximum(abs(weight).max(axis=1), 1e-12) / WEIGHT_LIMIT
        steps = np.rint(weight.T / scale).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", x, steps, scale, "", bias, domain=FUSED)

    def norm(self, x: str) -> str:
        ones = np.ones(self.width, np.float32)
        return self.add("LayerNormalization", x, ones, 0 * ones, epsilon=NORM_EPSILON)

    def means(self, x: str, groups: str) -> str:
        """The means (1, M, D) of the tokens (1, N, D) that an input (M, n) lists."""
        return self.add("ReduceMean", self.add("Gather", x, groups, axis=1), axes=[2], keepdims=0)


def build_graph(
    weights: Mapping[str, Array], blocks: Sequence[int], quantized: bool, context: bool
) -> bytes:
    """A graph that stops after the last of `blocks` (counted from 1) and returns their outputs.

    Its inputs are ``patches`` (1, N, 14 * 14 * 3) uint8, and ``rows`` (R, 37) and ``columns``
    (C, 37), which interpolate the position embedding. Its output is (1, N, 384 * len(blocks)).
    With `context` it also takes the inputs of `token_layout`. It attends within their windows, goes
    on to the last block with the means of the tokens in ``groups``, and returns those too.
    """
    graph = _Graph(quantized, weights["embeddings.cls_token"].shape[-1])
    x = _embed(graph, weights)
    outputs = {}
    for number in range(1, max(blocks) + 1):
        x = _block(graph, x, weights, number, windowed=context)
        if number in blocks:
            outputs[number] = graph.norm(x)
    joined = graph.add("Concat", *(outputs[number] for number in blocks), axis=2)
    graph.add("Slice", joined, np.array([1]), np.array([1 << 30]), np.array([1]), name="features")

    value = helper.make_tensor_value_info
    inputs = [
        value("patches", TensorProto.UINT8, [1, "N", None]),
        value("rows", TensorProto.FLOAT, ["R", None]),
        value("columns", TensorProto.FLOAT, ["C", None]),
    ]
    results = [value("features", TensorProto.FLOAT, [1, "N", None])]
    if context:
        x = graph.means(x, "groups")
        for number in range(max(blocks) + 1, DEPTH + 1):
            x = _block(graph, x, weights, number, windowed=False)
        x = graph.norm(x)
        lists = ("groups", "cells", "queries", "keys", "answers")
        inputs += [value(name, TensorProto.INT64, [None, None]) for name in lists]
        inputs.append(value("key_weights", TensorProto.FLOAT, [None, 1, 1, None]))
        results.append(value(x, TensorProto.FLOAT, [1, "M", None]))
    whole = helper.make_graph(graph.nodes, "backbone", inputs, results, graph.constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
    return bytes(helper.make_model(whole, opset_imports=opsets, ir_version=8).SerializeToString())


def _embed(graph: _Graph, weights: Mapping[str, Array]) -> str:
    """The class token and the patches' tokens, with the pixels' normalisation folded in."""
    kernel = weights["embeddings.patch_embeddings.projection.weight"].transpose(0, 2, 3, 1)
    kernel = kernel / PIXEL_STD
    bias = weights["embeddings.patch_embeddings.projection.bias"]
    bias = bias - (kernel * PIXEL_MEAN).sum(axis=(1, 2, 3))
    width = len(kernel)
    table = weights["embeddings.position_embeddings"]
    side = round((table.shape[1] - 1) ** 0.5)

    places = graph.add("MatMul", "rows", (table[0, 1:] + bias).reshape(side, -1))
    places = graph.add("Reshape", places, np.array([-1, side, width]))
    places = graph.add("Reshape", graph.add("MatMul", "columns", places), np.array([1, -1, width]))
    pixels = graph.add("Cast", "patches", to=TensorProto.FLOAT)
    tokens = graph.add("Add", graph.add("MatMul", pixels, kernel.reshape(width, -1).T), places)
    return graph.add("Concat", weights["embeddings.cls_token"] + table[:, :1], tokens, axis=1)


def _block(graph: _Graph, x: str, weights: Mapping[str, Array], number: int, windowed: bool) -> str:
    prefix = f"encoder.layer.{number - 1}"

    def layer(name: str) -> tuple[Array, Array]:
        return weights[f"{prefix}.{name}.weight"], weights[f"{prefix}.{name}.bias"]

    def after(norm: str, name: str) -> tuple[Array, Array]:
        """With the norm's scale and shift folded in, which leaves its inputs evenly sized."""
        (weight, bias), (scale, shift) = layer(name), layer(norm)
        return weight * scale, bias + weight @ shift

    def scaled(name: str, scale: str) -> tuple[Array, Array]:
        (weight, bias), factor = layer(name), weights[f"{prefix}.{scale}.lambda1"]
        return weight * factor[:, None], bias * factor

    qkv = [after("norm1", f"attention.attention.{name}") for name in ("query", "key", "value")]
    y = (_window_attention if windowed else _attention)(graph, graph.norm(x), qkv)
    x = graph.add("Add", x, graph.linear(y, *scaled("attention.output.dense", "layer_scale1")))
    y = graph.add("Gelu", graph.linear(graph.norm(x), *after("norm2", "mlp.fc1")), domain=FUSED)
    weight, bias = scaled("mlp.fc2", "layer_scale2")
    if number in MASSIVE_UNITS:
        factors = np.where(np.arange(weight.shape[1]) == MASSIVE_UNITS[number], DAMPING, 1)
        y, weight = graph.add("Mul", y, 1 / factors.astype("f4")), weight * factors.astype("f4")
    return graph.add("Add", x, graph.linear(y, weight, bias))


def _attention(graph: _Graph, x: str, layers: Sequence[tuple[Array, Array]]) -> str:
    qkv = [graph.linear(x, *layer) for layer in layers]
    return graph.add("MultiHeadAttention", *qkv, num_heads=HEADS, domain=FUSED)


def _window_attention(graph: _Graph, x: str, layers: Sequence[tuple[Array, Array]]) -> str:
    """Each window's tokens attend to those in and around it, and to the cells' means elsewhere.

    It is spelled out, since the fused operator would copy its inputs again to part the heads.
    """
    size = graph.width // HEADS
    both = graph.add("Concat", x, graph.means(x, "cells"), axis=1)
    qkv = graph.linear(both, *map(np.concatenate, zip(*layers, strict=True)))
    qkv = graph.add("Reshape", qkv, np.array([-1, size]))

    def heads(tokens: str, part: int) -> str:
        """(W, HEADS, n, size) the queries, keys or values of the tokens (W, n)."""
        firsts = graph.add(
            "Mul", graph.add("Unsqueeze", tokens, np.array([1])), np.array(3 * HEADS)
        )
        rows = graph.add("Add", firsts, part * HEADS + np.arange(HEADS)[:, None])
        return graph.add("Gather", qkv, rows)

    queries, keys, values = heads("queries", 0), heads("keys", 1), heads("keys", 2)
    odds = graph.add("FusedMatMul", queries, keys, alpha=size**-0.5, transB=1, domain=FUSED)
    y = graph.add("MatMul", graph.add("Softmax", graph.add("Add", odds, "key_weights")), values)
    y = graph.add("Transpose", y, perm=[0, 2, 1, 3])
    return graph.add("Gather", graph.add("Reshape", y, np.array([-1, graph.width])), "answers")
