"""Writes the files of one case: the model for Keras, for ONNX and for LiteRT, an input, and Keras' output.

usage: prepare.py CACHE WORKLOAD BATCH_SIZE PRECISION
"""

import sys
from dataclasses import replace

import keras
import numpy as np
import onnx
import onnx_graph
import tensorflow as tf
import workloads
from cases import TOLERANCE, Case
from onnxruntime import quantization
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def require_telling_outputs(model: keras.Model) -> None:
    """Agreement means little if the output hardly depends on the input, or is all zeros and ones."""
    y = np.asarray(model(workloads.samples(model, 4, np.random.default_rng(2))))
    largest = np.abs(y).max()
    if not np.ptp(y, axis=0).max() > 100 * TOLERANCE * largest:
        sys.exit(f"{model.name} gives nearly the same output for different inputs")
    if not np.median(np.abs(y)) > 10 * TOLERANCE * largest:
        sys.exit(f"the output of {model.name} is saturated")


def write_tflite(model: keras.Model, x: np.ndarray, case: Case) -> None:
    """From a frozen function, which lets the converter fold all that it can."""
    function = tf.function(model, autograph=False).get_concrete_function(tf.TensorSpec(x.shape))
    frozen = convert_variables_to_constants_v2(function, lower_control_flow=False)
    case.tflite.write_bytes(tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert())


def quantize(case: Case) -> None:
    """Per channel, on the samples that lamina is calibrated on, and with any softmax left in float."""
    model = keras.saving.load_model(case.keras)
    samples = workloads.samples(model, 16, np.random.default_rng(3))
    np.save(case.samples, samples)
    ordered = samples.transpose(onnx_graph.input_axes(model))
    batches = ({"input": np.repeat(sample[None], case.batch_size, 0)} for sample in ordered)

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(batches, None)

    graph = onnx.load(replace(case, precision="float32").onnx)
    kinds = sorted({node.op_type for node in graph.graph.node} - {"Softmax"})
    unfinished = case.onnx.with_stem("unfinished")
    quantization.quantize_static(
        graph,
        unfinished,
        Reader(),
        op_types_to_quantize=kinds,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    unfinished.rename(case.onnx)


def prepare(case: Case) -> None:
    if case.precision == "int8":
        if not (plain := replace(case, precision="float32")).onnx.exists():
            prepare(plain)
        return quantize(case)
    case.folder.mkdir(parents=True, exist_ok=True)
    if not case.keras.exists():
        model = workloads.build(case.name)
        require_telling_outputs(model)
        unfinished = case.keras.with_stem("unfinished")
        model.save(unfinished)
        unfinished.rename(case.keras)
    model = keras.saving.load_model(case.keras)

    x = workloads.samples(model, case.batch_size, np.random.default_rng(1))
    y = np.asarray(model(x))
    np.save(case.input("keras"), x)
    np.save(case.expected("keras"), y)
    np.save(case.input("onnx"), x.transpose(onnx_graph.input_axes(model)).copy())
    np.save(case.expected("onnx"), y.transpose(onnx_graph.output_axes(model)).copy())

    write_tflite(model, x, case)

    # The graph comes last, because it marks the case as complete.
    unfinished = case.onnx.with_stem("unfinished")
    onnx.save(onnx_graph.export(model, case.batch_size), unfinished)
    unfinished.rename(case.onnx)


if __name__ == "__main__":
    prepare(Case.parse(*sys.argv[1:]))
