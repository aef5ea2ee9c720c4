"""Train one epoch in lamina and the next in Keras, and compare the weights with those of Keras alone.

usage: resume.py LAMINA
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parent.parent / "fixtures"))
import generate_training as fixtures
import keras


def check(lamina, index, model, kinds, settings):
    rng = fixtures.generator(f"resume {index}")
    fixtures.randomize(model, rng)
    # Not Adam, with which Keras' back ends disagree on an Embedding.
    model.compile(**{"optimizer": keras.optimizers.SGD(0.02, 0.8), "loss": "mse", **settings})
    model.save("start.keras")
    x, targets, y = fixtures.draw_samples(rng, model, kinds)
    np.save("x.npy", x)
    command = [lamina, "fit", "start.keras", "--input", "x.npy", "--batch-size", "4", "--no-shuffle"]
    for number, target in enumerate(targets):
        np.save(f"y{number}.npy", target)
        command += ["--target", f"y{number}.npy"]
    subprocess.run([*command, "--output", "half.keras"], check=True, capture_output=True)

    # Keras cannot load the label weights that it has saved.
    weighs_labels = any(getattr(one, "label_weights", None) is not None for one in settings.get("weighted_metrics", []))
    alone, resumed = (
        model if weighs_labels else keras.saving.load_model("start.keras"),
        keras.saving.load_model("half.keras"),
    )
    alone.run_eagerly = resumed.run_eagerly = model.run_eagerly
    epoch = {**fixtures.FIT, "epochs": 1}
    alone.fit(x, y, **epoch)  # on its own, since a moving average takes the weights' place at the end of each fit
    expected, got = (fixtures.by_element(one.fit(x, y, **epoch).history) for one in (alone, resumed))
    np.testing.assert_allclose([got[name] for name in expected], list(expected.values()), 1e-3)
    for left, right in zip(resumed.get_weights(), alone.get_weights(), strict=True):
        np.testing.assert_allclose(left, right, atol=1e-3)


def main(lamina):
    rows, failures = list(fixtures.rows()), 0
    for index, (model, kinds, settings, _) in enumerate(rows):
        try:
            check(lamina, index, model, kinds, settings)
        except Exception as error:
            failures += 1
            print(f"row {index}: {' '.join(str(error).split())[:300]}", flush=True)
    print(f"{len(rows) - failures} of {len(rows)} agree")
    return int(failures > 0)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    executable = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        sys.exit(main(executable))
