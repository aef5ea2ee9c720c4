"""One peer in a process of its own, which loads a case once and then runs it whenever it is its turn.

usage: peers.py PEER THREADS OUTPUT.npy CACHE WORKLOAD BATCH_SIZE PRECISION

It saves the model's output and prints "ready". For each line of input, a number of seconds, it then runs the model for
that long and prints the shortest time in milliseconds. Frameworks are imported late, so that a process holds only one.
"""

import ctypes
import importlib.metadata
import math
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from cases import Case

# A call that runs the model with as little Python as possible, and the output of one such run.
Loaded = tuple[Callable[[], object], np.ndarray]


def load_openvino(case: Case, threads: int) -> Loaded:
    """Through the C API, because on a tiny model the Python API takes longer than the inference."""
    file = next(file for file in importlib.metadata.files("openvino") if file.name.startswith("libopenvino_c."))
    library = ctypes.CDLL(str(file.locate()))
    library.ov_get_last_err_msg.restype = ctypes.c_char_p

    def check(status: int) -> None:
        if status != 0:
            raise RuntimeError(library.ov_get_last_err_msg().decode())

    def get(function: Any, *before: object, after: tuple[bytes, ...] = ()) -> ctypes.c_void_p:
        result = ctypes.c_void_p()
        check(function(*before, ctypes.byref(result), *after))
        return result

    def view(tensor: ctypes.c_void_p, like: np.ndarray) -> np.ndarray:
        data = ctypes.cast(get(library.ov_tensor_data, tensor), ctypes.POINTER(ctypes.c_float))
        return np.ctypeslib.as_array(data, like.shape)

    hint = "bf16" if case.precision == "bfloat16" else "f32"
    settings = {"INFERENCE_PRECISION_HINT": hint, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": str(threads)}
    words = tuple(word.encode() for setting in settings.items() for word in setting)
    core, path, count = get(library.ov_core_create), bytes(case.onnx), ctypes.c_size_t(len(words))
    model = get(library.ov_core_compile_model_from_file, core, path, b"CPU", count, after=words)
    request = get(library.ov_compiled_model_create_infer_request, model)

    x = np.load(case.input("onnx"))
    view(get(library.ov_infer_request_get_input_tensor, request), x)[:] = x
    run = partial(library.ov_infer_request_infer, request)
    check(run())
    return run, view(get(library.ov_infer_request_get_output_tensor, request), np.load(case.expected("onnx")))


def load_onnxruntime(case: Case, threads: int) -> Loaded:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(case.onnx, options, providers=["CPUExecutionProvider"])

    x, y = np.load(case.input("onnx")), np.zeros_like(np.load(case.expected("onnx")))
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(array) for array in (x, y)]
    binding = session.io_binding()
    binding.bind_ortvalue_input("input", values[0])
    binding.bind_ortvalue_output(session.get_outputs()[0].name, values[1])
    run = partial(session._sess.run_with_iobinding, binding._iobinding, onnxruntime.RunOptions())
    run.keep_alive = session, values  # the binding does not own the arrays
    run()
    return run, y


def load_litert(case: Case, threads: int) -> Loaded:
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(str(case.tflite), num_threads=threads)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.load(case.input("keras")))
    interpreter.invoke()
    return interpreter.invoke, interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def load_jax(case: Case, threads: int) -> Loaded:
    """XLA has no option for the threads: it starts one for each core that the process may use."""
    os.environ |= {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu", "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false"}
    import jax
    import keras

    model, x = keras.saving.load_model(case.keras), jax.device_put(np.load(case.input("keras")))
    compiled = jax.jit(model.__call__).lower(x).compile()
    return lambda: compiled(x).block_until_ready(), np.asarray(compiled(x))


def load_tensorflow(case: Case, threads: int) -> Loaded:
    os.environ |= {"KERAS_BACKEND": "tensorflow", "TF_ENABLE_ONEDNN_OPTS": "1"}
    os.environ |= {"TF_NUM_INTRAOP_THREADS": str(threads), "TF_NUM_INTEROP_THREADS": "1"}
    import keras
    import tensorflow as tf

    model, x = keras.saving.load_model(case.keras), tf.constant(np.load(case.input("keras")))
    run = partial(tf.function(model, autograph=False).get_concrete_function(x), x)
    return run, run().numpy()


@dataclass(frozen=True)
class Peer:
    title: str
    layout: str
    load: Callable[[Case, int], Loaded]
    precisions: tuple[str, ...] = ("float32",)


# The keys are the names of the Python packages.
PEERS = {
    "openvino": Peer("OpenVINO", "onnx", load_openvino, ("float32", "bfloat16", "int8")),
    "onnxruntime": Peer("ONNX Runtime", "onnx", load_onnxruntime, ("float32", "int8")),
    "ai-edge-litert": Peer("LiteRT", "keras", load_litert),
    "jax": Peer("Keras, JAX", "keras", load_jax),
    "tensorflow": Peer("Keras, TensorFlow", "keras", load_tensorflow),
}


def shortest_milliseconds(run: Callable[[], object], seconds: float) -> float:
    """Times single runs, at least one, as `lamina bench` does."""
    clock, shortest = time.perf_counter_ns, math.inf
    deadline = clock() + 1e9 * seconds
    while True:
        start = clock()
        run()
        end = clock()
        shortest = min(shortest, end - start)
        if end >= deadline:
            return shortest / 1e6


def wait_until_idle() -> None:
    """Thread pools spin for a while after their last task, which would slow the next contender."""
    interval = 0.02
    for _ in range(500):
        before = time.process_time()
        time.sleep(interval)
        if time.process_time() - before < interval / 20:
            return
    sys.exit("the peer's threads keep running between its turns")


def serve(peer: str, threads: str, output: str, *case: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a framework prints must not pass for a reply

    def reply(message: object) -> None:
        wait_until_idle()
        print(message, file=replies, flush=True)

    run, y = PEERS[peer].load(Case.parse(*case), int(threads))
    np.save(output, y)
    reply("ready")
    for seconds in sys.stdin:
        reply(shortest_milliseconds(run, float(seconds)))


if __name__ == "__main__":
    serve(*sys.argv[1:])
