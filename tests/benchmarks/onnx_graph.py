"""Writes a workload as the ONNX graph that suits the peers best, which is not what Keras' exporters write.

Shapes are static, images have their channels first and sequences their time first, from the input on. Whatever folds
exactly into a convolution is folded. It knows the layers as the workloads use them, and is no general converter.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np
import onnx
from keras import layers
from onnx import helper, numpy_helper
from workloads import calls

Operand = str | np.ndarray
NO_PADS = (0, 0, 0, 0)


@dataclass(frozen=True)
class Value:
    """An ONNX tensor, and the work on it that is put off so that the next layer can absorb it."""

    name: str
    pads: tuple[int, ...] = NO_PADS  # top, left, bottom, right
    affine: tuple[np.ndarray, np.ndarray] | None = None  # a scale and an offset for each channel, before the padding
    unflattened: tuple[int, ...] | None = None  # height, width and channels, if Keras already sees a vector


def input_axes(model: keras.Model) -> tuple[int, ...]:
    """How to transpose Keras' input into the graph's."""
    if isinstance(model.layers[1], layers.RNN | layers.Bidirectional):
        return (1, 0, 2)
    return image_axes(len(model.input_shape))


def output_axes(model: keras.Model) -> tuple[int, ...]:
    return image_axes(len(model.output_shape))


def image_axes(rank: int) -> tuple[int, ...]:
    return (0, 3, 1, 2) if rank == 4 else tuple(range(rank))


def export(model: keras.Model, batch_size: int) -> onnx.ModelProto:
    def declare(name: str, shape: tuple[int, ...], axes: tuple[int, ...]) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [shape[i] or batch_size for i in axes])

    writer = Writer()
    readers = Counter(id(tensor) for node in calls(model) for tensor in node.input_tensors)
    values = {id(model.inputs[0]): Value("input")}
    for node in calls(model):
        sources = [values[id(tensor)] for tensor in node.input_tensors]
        value = values[id(node.outputs[0])] = writer.convert(node, sources)
        if readers[id(node.outputs[0])] > 1:
            writer.shared.add(value.name)

    output = values[id(model.outputs[0])].name
    nodes, constants = writer.needed_for(output)
    inputs = [declare("input", model.input_shape, input_axes(model))]
    outputs = [declare(output, model.output_shape, output_axes(model))]
    graph = helper.make_graph(nodes, model.name, inputs, outputs, constants)
    opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9)


def window_pads(layer: keras.Layer, window: tuple[int, int], x: Value) -> list[int]:
    if layer.padding == "valid":
        return list(x.pads)
    sizes = layer.input.shape[1:3]
    totals = [
        max(k - (size % stride or stride), 0) for size, k, stride in zip(sizes, window, layer.strides, strict=True)
    ]
    own = [total // 2 for total in totals] + [total - total // 2 for total in totals]
    return [a + b for a, b in zip(own, x.pads, strict=True)]


def bias_of(layer: keras.Layer) -> np.ndarray:
    return layer.bias.numpy() if layer.use_bias else np.zeros(layer.output.shape[-1])


class Writer:
    def __init__(self) -> None:
        self.nodes: dict[str, onnx.NodeProto] = {}
        self.constants: dict[str, np.ndarray] = {}
        self.shared: set[str] = set()  # results with several readers, into which nothing may be folded

    def add(self, op: str, *operands: Operand, skipped_outputs: int = 0, **attributes: Any) -> str:
        name, inputs = f"{op}{len(self.nodes)}", []
        for index, operand in enumerate(operands):
            if isinstance(operand, np.ndarray):
                inputs.append(f"{name}.{index}")
                self.constants[inputs[-1]] = operand
            else:
                inputs.append(operand)
        self.nodes[name] = helper.make_node(op, inputs, [""] * skipped_outputs + [name], name, **attributes)
        return name

    def producer(self, name: str, op: str) -> onnx.NodeProto | None:
        node = self.nodes.get(name)
        return node if node and node.op_type == op else None

    def needed_for(self, output: str) -> tuple[list[onnx.NodeProto], list[onnx.TensorProto]]:
        needed = {output}
        for name, node in reversed(self.nodes.items()):
            if name in needed:
                needed.update(node.input)
        constants = [
            numpy_helper.from_array(array.astype("float32") if array.dtype.kind == "f" else array, name)
            for name, array in self.constants.items()
            if name in needed
        ]
        return [node for name, node in self.nodes.items() if name in needed], constants

    def convert(self, node: Any, sources: list[Value]) -> Value:
        layer, x = node.operation, sources[0]
        shape = node.input_tensors[0].shape[1:]
        match type(layer).__name__:
            case "Dropout":
                return x
            case "ZeroPadding2D":
                (top, bottom), (left, right) = layer.padding
                return replace(x, pads=(top, left, bottom, right))
            case "Rescaling":
                return self.defer_affine(x, np.full(shape[-1], layer.scale), np.full(shape[-1], layer.offset))
            case "Normalization":
                scale = 1 / np.sqrt(np.ravel(layer.variance))
                return self.defer_affine(x, scale, -np.ravel(layer.mean) * scale)
            case "Flatten":
                return replace(x, unflattened=shape)
            case "GlobalAveragePooling2D":
                pooled = self.add("GlobalAveragePool", x.name)
                return Value(pooled, unflattened=None if layer.keepdims else (1, 1, shape[-1]))
            case "Reshape" if layer.target_shape == x.unflattened:
                return Value(x.name)
        return Value(self.compute(node, sources))

    def compute(self, node: Any, sources: list[Value]) -> str:
        layer, x = node.operation, sources[0]
        names = [source.name for source in sources]
        match kind := type(layer).__name__:
            case "Conv2D":
                return self.activate(layer, self.convolve(layer, x, layer.kernel.numpy(), bias_of(layer)))
            case "DepthwiseConv2D":
                return self.activate(layer, self.depthwise(layer, x, layer.kernel.numpy(), bias_of(layer)))
            case "SeparableConv2D":
                depthwise, pointwise = layer.depthwise_kernel.numpy(), layer.pointwise_kernel.numpy()
                y = self.depthwise(layer, x, depthwise, np.zeros(depthwise.shape[2]))
                return self.activate(layer, self.add("Conv", y, pointwise.transpose(3, 2, 0, 1), bias_of(layer)))
            case "Conv2DTranspose":
                kernel = layer.kernel.numpy().transpose(3, 2, 0, 1)
                y = self.add("ConvTranspose", x.name, kernel, bias_of(layer), strides=layer.strides)
                return self.activate(layer, y)
            case "MaxPooling2D" | "AveragePooling2D":
                # ONNX ignores a pool's padding, which is the same as zeros only for a maximum after a ReLU.
                assert x.pads == NO_PADS or (kind == "MaxPooling2D" and self.producer(x.name, "Relu"))
                op, pads = kind.removesuffix("ing2D"), window_pads(layer, layer.pool_size, x)
                return self.add(op, x.name, kernel_shape=layer.pool_size, strides=layer.strides, pads=pads)
            case "BatchNormalization":
                return self.batch_normalize(layer, x.name)
            case "LayerNormalization":
                return self.add("LayerNormalization", x.name, *layer.get_weights(), epsilon=layer.epsilon)
            case "Dense":
                return self.activate(layer, self.dense(layer, x))
            case "Activation" if x.unflattened:
                assert x.unflattened[:2] == (1, 1)  # or the order of the axes would matter
                return self.activate(layer, self.add("Flatten", x.name))
            case "Activation":
                return self.activate(layer, x.name)
            case "ReLU" if layer.max_value is None:
                return self.add("Relu", x.name)
            case "ReLU":
                return self.add("Clip", x.name, np.array(0.0), np.array(float(layer.max_value)))
            case "Add" | "Multiply" if len(sources) == 2:
                return self.add(kind[:3], *names)
            case "Add":
                return self.add("Add", x.name, np.array(node.arguments.args[1]))
            case "Multiply":
                return self.hard_sigmoid(x.name, node.arguments.args[1])
            case "Concatenate":
                return self.add("Concat", *names, axis=1)
            case "LSTM":
                return self.recur("LSTM", [layer], x.name)
            case "Bidirectional":
                return self.recur(
                    type(layer.forward_layer).__name__, [layer.forward_layer, layer.backward_layer], x.name
                )
            case "MultiHeadAttention":
                return self.attend_to_self(layer, x.name)
        raise NotImplementedError(f"no ONNX form for {layer.name}, a {kind}")

    def activate(self, layer: keras.Layer, x: str) -> str:
        match name := layer.activation.__name__:
            case "linear":
                return x
            case "silu":
                return self.add("Mul", x, self.add("Sigmoid", x))
        return self.add({"relu": "Relu", "sigmoid": "Sigmoid", "softmax": "Softmax", "hard_silu": "HardSwish"}[name], x)

    def hard_sigmoid(self, x: str, factor: float) -> str:
        """MobileNetV3 spells it out as relu6(x + 3) / 6."""
        clip = self.producer(x, "Clip")
        shift = clip and self.producer(clip.input[0], "Add")
        assert shift and (self.constants[shift.input[1]], self.constants[clip.input[2]], factor) == (3, 6, 1 / 6)
        return self.add("HardSigmoid", shift.input[0], alpha=1 / 6, beta=0.5)

    def defer_affine(self, x: Value, scale: np.ndarray, offset: np.ndarray) -> Value:
        first_scale, first_offset = x.affine or (1, 0)
        return replace(x, affine=(first_scale * scale, first_offset * scale + offset))

    def convolve(self, layer: keras.Layer, x: Value, kernel: np.ndarray, bias: np.ndarray, groups: int = 1) -> str:
        source, pads = x.name, window_pads(layer, layer.kernel_size, x)
        if x.affine:
            scale, offset = x.affine
            if not any(pads):
                bias = bias + np.einsum("hwio,i->o", kernel, offset)
            elif offset.any():  # in the bias, it would reach the padding too
                source = self.add("Add", source, (offset / scale).reshape(1, -1, 1, 1))
            kernel = kernel * scale[:, None]
        attributes = dict(kernel_shape=layer.kernel_size, strides=layer.strides, pads=pads, group=groups)
        return self.add("Conv", source, kernel.transpose(3, 2, 0, 1), bias, **attributes)

    def depthwise(self, layer: keras.Layer, x: Value, kernel: np.ndarray, bias: np.ndarray) -> str:
        return self.convolve(layer, x, kernel.transpose(0, 1, 3, 2), bias, groups=kernel.shape[2])

    def batch_normalize(self, layer: keras.Layer, x: str) -> str:
        beta, mean, variance = layer.beta.numpy(), layer.moving_mean.numpy(), layer.moving_variance.numpy()
        gamma = layer.gamma.numpy() if layer.scale else np.ones_like(beta)
        convolution = self.producer(x, "Conv")
        if not convolution or x in self.shared:
            return self.add("BatchNormalization", x, gamma, beta, mean, variance, epsilon=layer.epsilon)
        _, kernel, bias = convolution.input
        scale = gamma / np.sqrt(variance + layer.epsilon)
        self.constants[kernel] = self.constants[kernel] * scale.reshape(-1, 1, 1, 1)
        self.constants[bias] = (self.constants[bias] - mean) * scale + beta
        return x

    def dense(self, layer: keras.Layer, x: Value) -> str:
        source, kernel = x.name, layer.kernel.numpy()
        if len(layer.input.shape) > 2:
            return self.project(source, kernel, bias_of(layer))
        if x.unflattened:  # the kernel's rows are reordered, so that the image need not be
            source = self.add("Flatten", source)
            kernel = kernel.reshape(*x.unflattened, -1).transpose(2, 0, 1, 3).reshape(kernel.shape)
        return self.add("Gemm", source, kernel.T, bias_of(layer), transB=1)

    def project(self, x: str, kernel: np.ndarray, bias: np.ndarray) -> str:
        return self.add("Add", self.add("MatMul", x, kernel), bias)

    def recur(self, op: str, directions: list[keras.Layer], x: str) -> str:
        """The last state of each direction."""
        gates = {"LSTM": [0, 3, 1, 2], "GRU": [0, 1, 2]}[op]  # ONNX has an LSTM's output gate second, Keras last
        units, count = directions[0].units, len(directions)

        def stacked(index: int) -> np.ndarray:
            weights = np.stack([np.atleast_2d(layer.get_weights()[index]) for layer in directions])
            return weights.reshape(count, -1, len(gates), units)[:, :, gates].reshape(weights.shape)

        bias = stacked(2).reshape(count, -1)
        attributes = dict(hidden_size=units, direction="forward" if count == 1 else "bidirectional")
        if op == "GRU":
            attributes["linear_before_reset"] = 1
        else:
            bias = np.hstack([bias, np.zeros_like(bias)])
        state = self.add(op, x, stacked(0).mT, stacked(1).mT, bias, skipped_outputs=1, **attributes)
        if count > 1:
            state = self.add("Transpose", state, perm=(1, 0, 2))
        return self.add("Reshape", state, np.array([-1, count * units], "int64"))

    def attend_to_self(self, layer: keras.Layer, x: str) -> str:
        """Both peers run this fused operator faster than the products and the softmax that it stands for."""
        projections = layer.query_dense, layer.key_dense, layer.value_dense
        kernels, biases = zip(*(dense.get_weights() for dense in projections), strict=True)
        kernel, bias = np.hstack(kernels).reshape(len(kernels[0]), -1), np.ravel(biases)
        mixed = self.add("Attention", x, kernel, bias, num_heads=layer.num_heads, domain="com.microsoft")
        kernel, bias = layer.output_dense.get_weights()
        return self.project(mixed, kernel.reshape(-1, len(bias)), bias)
