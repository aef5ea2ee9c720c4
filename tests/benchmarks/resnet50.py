"""Time ResNet50 in lamina, ONNX Runtime and OpenVINO: float32, batch 1, one thread, interleaved, best of each.

usage: resnet50.py LAMINA [RESNET50.keras]

It needs Keras 3 and the Python packages onnx, onnxruntime and openvino. Without a file, the weights are random.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import keras
import numpy as np
import onnxruntime
import openvino
from onnx import TensorProto, helper, numpy_helper

ROUNDS, SECONDS = 8, 1.0


class OnnxExport:
    """The peers' best graph: channels first, with padding and BatchNormalization folded into the convolutions."""

    def __init__(self, model):
        self.nodes, self.constants = [], {}
        self.values, self.pads = {model.layers[0].name: "image"}, {}
        for layer in model.layers[1:]:
            sources = [tensor._keras_history[0].name for tensor in keras.tree.flatten(layer.input)]
            self.values[layer.name] = self.convert(layer, sources)
        self.output = self.values[model.layers[-1].name]

    def add(self, op, inputs, **attributes):
        output = f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [output], **attributes))
        return output

    def with_weights(self, op, source, kernel, bias, **attributes):
        name = f"{op}{len(self.nodes)}"
        self.constants |= {f"{name}.kernel": kernel, f"{name}.bias": bias}
        return self.add(op, [source, f"{name}.kernel", f"{name}.bias"], **attributes)

    def convert(self, layer, sources):
        x, pads = self.values[sources[0]], [self.pads.get(sources[0], 0)] * 4
        match type(layer).__name__:
            case "ZeroPadding2D":
                self.pads[layer.name] = layer.padding[0][0]
                return x
            case "Conv2D":
                kernel, bias = layer.get_weights()
                pads = [layer.kernel_size[0] // 2] * 4 if layer.padding == "same" else pads
                return self.with_weights(
                    "Conv", x, kernel.transpose(3, 2, 0, 1), bias, strides=layer.strides, pads=pads
                )
            case "BatchNormalization":
                gamma, beta, mean, variance = layer.get_weights()
                scale = gamma / np.sqrt(variance + layer.epsilon)
                self.constants[f"{x}.kernel"] *= scale[:, None, None, None]
                self.constants[f"{x}.bias"] = (self.constants[f"{x}.bias"] - mean) * scale + beta
                return x
            case "Activation":
                return self.add("Relu", [x])
            case "Add":
                return self.add("Add", [self.values[source] for source in sources])
            case "MaxPooling2D":  # it follows a ReLU, so padding with zeros and ignoring the padding are the same
                return self.add("MaxPool", [x], kernel_shape=layer.pool_size, strides=layer.strides, pads=pads)
            case "GlobalAveragePooling2D":
                return self.add("Flatten", [self.add("GlobalAveragePool", [x])])
            case "Dense":
                return self.add("Softmax", [self.with_weights("Gemm", x, *layer.get_weights())])
        raise ValueError(f"ResNet50 has no {type(layer).__name__}")

    def serialize(self):
        graph = helper.make_graph(
            self.nodes,
            "resnet50",
            [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 224, 224])],
            [helper.make_tensor_value_info(self.output, TensorProto.FLOAT, [1, 1000])],
            [numpy_helper.from_array(value.astype("float32"), name) for name, value in self.constants.items()],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9).SerializeToString()


def peers(graph, image):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    core = openvino.Core()
    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(core.read_model(graph), "CPU", settings).create_infer_request()
    return {
        f"ONNX Runtime {onnxruntime.__version__}": lambda: session.run(None, {"image": image})[0],
        f"OpenVINO {openvino.__version__.split('-')[0]}": lambda: request.infer([image], share_inputs=True)[0],
    }


def best_milliseconds(run):
    times, end = [], time.perf_counter() + SECONDS
    while (start := time.perf_counter()) < end:
        run()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def main(lamina, file, folder):
    model = keras.saving.load_model(file) if file else keras.applications.ResNet50(weights=None)
    path = file or folder / "model.keras"
    if not file:
        model.save(path)
    image = np.random.default_rng(0).uniform(0, 1, (1, 224, 224, 3)).astype("float32")
    contenders = peers(OnnxExport(model).serialize(), image.transpose(0, 3, 1, 2).copy())

    np.save(folder / "x.npy", image)
    subprocess.run([lamina, "predict", path, "--input", folder / "x.npy", "--output", folder / "y.npy"], check=True)
    expected = np.asarray(model(image))
    for output in [np.load(folder / "y.npy"), *(run() for run in contenders.values())]:
        np.testing.assert_allclose(output, expected, atol=2e-4 * expected.max())

    best = dict.fromkeys(["lamina", *contenders], float("inf"))
    command = [lamina, "bench", path, "--threads", "1", "--seconds", str(SECONDS), "--json"]
    for _ in range(ROUNDS):
        best["lamina"] = min(best["lamina"], json.loads(subprocess.check_output(command))["min_ms"])
        for name, run in contenders.items():
            best[name] = min(best[name], best_milliseconds(run))
    for name, milliseconds in best.items():
        print(f"{name:24} {milliseconds:7.1f} ms   lamina's speed is {milliseconds / best['lamina']:.2f} times this")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2] if len(sys.argv) == 3 else None, Path(scratch))
