"""Take one step of SGD on random models, in lamina and in Keras 3, and compare how far each weight moved.

usage: gradients.py LAMINA images|sequences FIRST_SEED LAST_SEED
"""

import collections
import random
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import keras
import numpy as np
from compositions import Composer

sys.path.insert(0, str(Path(__file__).parent.parent / "fixtures"))
import generate


def prepare(family, seed, folder):
    """Saves a model and a batch, and gives the command's flags, and the weights before and after Keras' step."""
    model, rng = getattr(Composer(keras, random.Random(seed)), family)(), generate.generator(f"{family} {seed}")
    for layer in model._flatten_layers():
        if type(layer).__name__.startswith("Random"):
            raise ValueError("the two draw different numbers")
        for option in {"rate", "dropout", "_dropout", "recurrent_dropout"} & vars(layer).keys():
            setattr(layer, option, 0.0)
    generate.randomize(model, rng)
    inputs = [generate.draw_input(rng, tensor) for tensor in model.inputs]
    targets = [generate.draw(rng, output.shape) for output in generate.predict(model, inputs)]
    model.compile(keras.optimizers.SGD(1.0), ["mse"] * len(targets), run_eagerly=True)
    model.save(folder / "before.keras")
    flags = []
    for flag, arrays in {"input": inputs, "target": targets}.items():
        for index, array in enumerate(arrays):
            np.save(folder / f"{flag}{index}.npy", array)
            flags += [f"--{flag}", folder / f"{flag}{index}.npy"]
    before = model.get_weights()
    loss = model.train_on_batch(*(arrays if len(arrays) > 1 else arrays[0] for arrays in (inputs, targets)))
    if not np.isfinite(loss).all() or all(map(np.array_equal, before, model.get_weights())):
        raise ValueError("there is nothing to learn, which lamina refuses")
    return flags, before, model.get_weights()


def check(lamina, family, seed, folder):
    try:
        flags, before, expected = prepare(family, seed, folder)
    except Exception:  # Keras cannot train it, so there is nothing to compare
        return "skipped"
    command = [lamina, "fit", folder / "before.keras", *flags, "--no-shuffle", "--output", folder / "after.keras"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        return f"refused: {done.stderr.strip()}"
    got = keras.saving.load_model(folder / "after.keras").get_weights()
    moved = max(np.abs(new - old).max() for new, old in zip(expected, before, strict=True))
    error = max(np.abs(left - right).max() for left, right in zip(got, expected, strict=True))
    return "agree" if error <= 1e-3 * moved + 1e-6 else f"differs: by {error:.3g}, where a weight moved by {moved:.3g}"


def main(lamina, family, first, last):
    warnings.simplefilter("ignore")
    counts = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(first), int(last) + 1):
            verdict = check(lamina, family, seed, Path(folder))
            counts[verdict.partition(":")[0]] += 1
            if ":" in verdict:
                print(f"{family} {seed}: {verdict}", flush=True)
            keras.backend.clear_session()
    print(dict(counts))
    return int(bool(counts.keys() - {"agree", "skipped"}))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) == 5 else __doc__)
