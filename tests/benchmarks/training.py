"""Time one Adam step of a small CNN at batch 128, in lamina and in Keras on TensorFlow with oneDNN, on one core.

usage: training.py LAMINA

Each contender runs in a process of its own, in turn. lamina's time is that of its whole process, with loading,
compiling and saving. Keras' is that of a `fit` that follows another, which has traced the model.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROUNDS, STEPS, BATCH = 3, 60, 128


def prepare():
    import keras
    from keras import layers

    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((28, 28, 1))])
    for filters in (32, 64):
        model.add(layers.Conv2D(filters, 3, activation="relu"))
        model.add(layers.MaxPooling2D())
    model.add(layers.Flatten())
    model.add(layers.Dense(10, activation="softmax"))
    model.compile("adam", "sparse_categorical_crossentropy")
    model.save("model.keras")
    rng = np.random.default_rng(0)
    np.save("x.npy", rng.random((STEPS * BATCH, 28, 28, 1), "float32"))
    np.save("y.npy", rng.integers(0, 10, STEPS * BATCH))


def fit_in_keras():
    import keras

    model, x, y = keras.saving.load_model("model.keras"), np.load("x.npy"), np.load("y.npy")
    history = model.fit(x, y, BATCH, shuffle=False, verbose=0).history
    start = time.perf_counter()
    model.fit(x, y, BATCH, shuffle=False, verbose=0)
    print(json.dumps({"history": history, "seconds": time.perf_counter() - start}))


def measure(command):
    """The first epoch's loss, milliseconds for each step, and the peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        report = json.loads(process.stdout.read())
        usage = os.wait4(process.pid, 0)[2]
    seconds = report.get("seconds", time.perf_counter() - start)
    return report["history"]["loss"][0], 1000 * seconds / STEPS, usage.ru_maxrss / 1024


def main(lamina):
    os.environ |= {"KERAS_BACKEND": "tensorflow", "TF_ENABLE_ONEDNN_OPTS": "1"}
    os.environ |= {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"}
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    subprocess.run([sys.executable, __file__, "--prepare"], check=True)
    flags = f"--input x.npy --target y.npy --batch-size {BATCH} --no-shuffle --threads 1 --output out.keras --json"
    commands = {"lamina": [lamina, "fit", "model.keras", *flags.split()], "Keras": [sys.executable, __file__, "--fit"]}
    runs = np.array([[measure(command) for command in commands.values()] for _ in range(ROUNDS)])
    np.testing.assert_allclose(runs[:, 0, 0], runs[:, 1, 0], rtol=1e-3)
    best = runs.min(axis=0)
    for name, (_, milliseconds, megabytes) in zip(commands, best, strict=True):
        print(f"{name:8} {milliseconds:6.1f} ms for each step, {megabytes:5.0f} MB")
    print(f"lamina's speed is {best[1, 1] / best[0, 1]:.2f} times that of Keras")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    if part := {"--prepare": prepare, "--fit": fit_in_keras}.get(sys.argv[1]):
        sys.exit(part())
    executable = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(executable)
