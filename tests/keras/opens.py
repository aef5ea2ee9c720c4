"""Check that stock Keras 3 opens files that lamina saved, and gives lamina's numbers.

usage: opens.py LAMINA FILE.keras...

Each model runs on random inputs, twice, with other sizes in the place of None.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import keras
import numpy as np


def draw(rng, tensor, size):
    shape = [own or (size + 4 * axis if axis else 3) for axis, own in enumerate(tensor.shape)]
    if tensor.dtype == "string":
        return rng.choice(["a fine film", "dull and slow", "the"], shape)
    return (
        rng.uniform(-1, 1, shape).astype("float32")
        if "float" in tensor.dtype
        else rng.integers(0, 5, shape).astype(tensor.dtype)
    )


def lamina_outputs(lamina, path, inputs, count):
    with tempfile.TemporaryDirectory() as folder:
        command = [lamina, "predict", path]
        for index, array in enumerate(inputs):
            np.save(Path(folder, f"x{index}.npy"), array)
            command += ["--input", Path(folder, f"x{index}.npy")]
        outputs = [Path(folder, f"y{index}.npy") for index in range(count)]
        subprocess.run(command + [part for output in outputs for part in ("--output", output)], check=True)
        return [np.load(output) for output in outputs]


def odd_shape(tensor):
    return ",".join(str(own or 27 + 4 * axis) for axis, own in enumerate(tensor.shape) if axis)


def check(lamina, path):
    model = keras.saving.load_model(path)
    shapes = [option for x in model.inputs for option in ("--input-shape", odd_shape(x))]
    takes_odd = subprocess.run([lamina, "summary", path, *shapes], capture_output=True).returncode == 0
    for size in (4, 27 if takes_odd else 28):
        rng = np.random.default_rng(size)
        inputs = [draw(rng, tensor, size) for tensor in model.inputs]
        tensors = [keras.ops.convert_to_tensor(array) for array in inputs]
        theirs = keras.tree.flatten(model(tensors if len(tensors) > 1 else tensors[0], training=False))
        for index, ours in enumerate(lamina_outputs(lamina, path, inputs, len(theirs))):
            expected = np.asarray(theirs[index], "float64")
            tolerance = 1e-4 * max(np.abs(expected).max(initial=0), 1e-3)
            if ours.shape != expected.shape or not np.allclose(ours, expected, 0, tolerance):
                raise ValueError(f"output {index} differs")


def main():
    failures = 0
    for path in sys.argv[2:]:
        try:
            check(sys.argv[1], path)
        except Exception as error:
            failures += 1
            print(f"{path}: {type(error).__name__}: {error}")
    print(f"{len(sys.argv) - 2 - failures} of {len(sys.argv) - 2} agree")
    return failures != 0


if __name__ == "__main__":
    sys.exit(main())
