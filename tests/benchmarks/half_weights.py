"""Times `lamina predict` on one model whose weights Keras saved in float32 and in float16: half_weights.py LAMINA."""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

WIDTH = 4096


def seconds_for(lamina, folder, dtype):
    os.environ["KERAS_BACKEND"] = "numpy"
    import keras

    stack = [keras.layers.Dense(WIDTH, dtype=dtype) for _ in range(3)]
    keras.Sequential([keras.Input((WIDTH,)), *stack]).save(folder / "model.keras")
    np.save(folder / "x.npy", np.ones((1, WIDTH), "float32"))
    command = [lamina, "predict", "model.keras", "x.npy", "--output", "y.npy"]
    return min(timeit.repeat(lambda: subprocess.run(command, cwd=folder, check=True), number=1, repeat=5))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        single, half = (seconds_for(Path(sys.argv[1]).resolve(), Path(scratch), f"float{bits}") for bits in (32, 16))
    print(f"float32: {single:.3f} s, float16: {half:.3f} s, which is {half / single:.2f} times as long")
