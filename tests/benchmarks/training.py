"""Times one Adam step in lamina and in Keras on its three back ends, on one core, after checking that the losses agree.

usage: training.py LAMINA [WORKLOAD...]

Each contender has a process of its own. They take turns, and the shortest step of each counts.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from peers import shortest_milliseconds, wait_until_idle

BATCH_SIZES = {"mnist-cnn": 128, "MobileNetV2": 8, "transformer": 8, "lstm": 32}
BACKENDS = ["tensorflow", "jax", "torch"]
ROUNDS, SECONDS = 3, 0.6


def prepare(name: str) -> None:
    import keras
    import workloads

    model, rng = workloads.build(name), np.random.default_rng(0)
    count, classifies = BATCH_SIZES[name], name in ("mnist-cnn", "MobileNetV2")
    model.compile(keras.optimizers.Adam(1e-5), "sparse_categorical_crossentropy" if classifies else "mse")
    model.save("model.keras")
    np.save("x.npy", workloads.samples(model, count, rng))
    np.save(
        "y.npy", rng.integers(0, 10, count) if classifies else rng.random((count, *model.output_shape[1:]), "float32")
    )


def serve() -> None:
    """Prints the loss of the second step, and then the shortest step for each line that it reads."""
    import keras

    model, x, y = keras.saving.load_model("model.keras"), np.load("x.npy"), np.load("y.npy")
    reply = model.fit(x, y, len(x), epochs=2, shuffle=False, verbose=0).history["loss"][1]
    while True:
        wait_until_idle()
        print(reply, flush=True)
        if not sys.stdin.readline():
            return
        reply = shortest_milliseconds(lambda: model.train_on_batch(x, y), SECONDS)


def race(lamina: Path, name: str) -> np.ndarray:
    def ours(command: str, flags: str) -> dict:
        common = f"model.keras --batch-size {BATCH_SIZES[name]} --threads 1 --json"
        return json.loads(
            subprocess.check_output([lamina, command, *f"{common} {flags}".split()], stderr=subprocess.DEVNULL)
        )

    def turn(worker: subprocess.Popen) -> float:
        print(file=worker.stdin, flush=True)
        return float(worker.stdout.readline())

    subprocess.run([sys.executable, "-B", __file__, "--prepare", name], check=True, capture_output=True)
    loss = ours("fit", "--input x.npy --target y.npy --epochs 2 --no-shuffle --output out.keras")["history"]["loss"][1]
    with ExitStack() as stack:
        workers = []
        for backend in BACKENDS:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
            command, environment = [sys.executable, "-B", __file__, "--serve"], os.environ | {"KERAS_BACKEND": backend}
            workers.append(stack.enter_context(subprocess.Popen(command, env=environment, **pipes)))
            np.testing.assert_allclose(loss, float(workers[-1].stdout.readline()), rtol=2e-3)
        rounds = [[ours("bench", f"--train --seconds {SECONDS}")["min_ms"], *map(turn, workers)] for _ in range(ROUNDS)]
    return np.min(rounds, axis=0)


def main(lamina: Path, names: list[str]) -> None:
    os.environ |= {"KERAS_BACKEND": "tensorflow", "TF_ENABLE_ONEDNN_OPTS": "1", "CUDA_VISIBLE_DEVICES": ""}
    os.environ |= {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1", "OMP_NUM_THREADS": "1"}
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| ms | Batch | lamina | TensorFlow | JAX | PyTorch | Fastest peer / lamina |\n| --- |" + " --: |" * 6)
    for name in names:
        times = race(lamina, name)
        cells = [name, BATCH_SIZES[name], *(f"{time:.3g}" for time in times), f"{times[1:].min() / times[0]:.2f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--prepare", workload]:
            prepare(workload)
        case ["--serve"]:
            serve()
        case [executable, *chosen] if set(chosen) <= set(BATCH_SIZES):
            path = Path(executable).resolve()
            with tempfile.TemporaryDirectory() as scratch:
                os.chdir(scratch)
                main(path, chosen or list(BATCH_SIZES))
        case _:
            sys.exit(__doc__)
