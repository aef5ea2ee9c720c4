"""Writes the files of one case: the model for Keras and for ONNX, an input, and Keras' output.

usage: prepare.py CACHE WORKLOAD BATCH_SIZE
"""

import sys

import keras
import numpy as np
import onnx
import onnx_graph
import workloads
from cases import TOLERANCE, Case


def require_telling_outputs(model: keras.Model) -> None:
    """Agreement means little if the output hardly depends on the input, or is all zeros and ones."""
    y = np.asarray(model(workloads.samples(model, 4, np.random.default_rng(2))))
    largest = np.abs(y).max()
    if not np.ptp(y, axis=0).max() > 100 * TOLERANCE * largest:
        sys.exit(f"{model.name} gives nearly the same output for different inputs")
    if not np.median(np.abs(y)) > 10 * TOLERANCE * largest:
        sys.exit(f"the output of {model.name} is saturated")


def prepare(case: Case) -> None:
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

    # The graph comes last, because it marks the case as complete.
    unfinished = case.onnx.with_stem("unfinished")
    onnx.save(onnx_graph.export(model, case.batch_size), unfinished)
    unfinished.rename(case.onnx)


if __name__ == "__main__":
    prepare(Case.parse(*sys.argv[1:]))
