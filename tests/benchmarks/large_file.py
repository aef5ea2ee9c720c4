"""Has Keras save a .keras file of over 4 GiB, and measures what loading it takes: large_file.py LAMINA."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROWS, COLUMNS = 4_400_000, 256


def prepare(folder):
    os.environ["KERAS_BACKEND"] = "numpy"
    import keras

    table = keras.layers.Embedding(ROWS, COLUMNS, embeddings_initializer="zeros")
    model = keras.Sequential([keras.Input((3,), dtype="int32"), table, keras.layers.Dense(2)])
    table.embeddings.assign(np.random.default_rng(0).random((ROWS, COLUMNS), dtype="float32"))
    model.save(folder / "large.keras")
    ids = np.array([[0, ROWS // 2, ROWS - 1]], "int32")
    np.save(folder / "ids.npy", ids)
    np.save(folder / "expected.npy", model(ids))


def measure(lamina, folder):
    subprocess.run([sys.executable, __file__, "--prepare", folder], check=True)
    start = time.perf_counter()
    process = subprocess.Popen([lamina, "predict", "large.keras", "ids.npy", "--output", "got.npy"], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit("lamina failed")
    np.testing.assert_allclose(np.load(folder / "got.npy"), np.load(folder / "expected.npy"), atol=1e-4)
    size, peak = (folder / "large.keras").stat().st_size, usage.ru_maxrss * 1024
    print(f"{size / 2**30:.2f} GiB load and run in {seconds:.1f} s, with a peak of {peak / size:.2f} times that size")


if __name__ == "__main__":
    if sys.argv[1] == "--prepare":
        prepare(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(sys.argv[1]).resolve(), Path(scratch))
