"""Compare lamina with real Keras in both directions. It needs what tests/fixtures/generate.py needs.

For each model, lamina must give Keras' numbers from Keras' file, and Keras 3 must give them from the .keras and the .h5
that lamina converts it to. The output has a line for each model where either does not.

usage: compare.py LAMINA fixtures
       compare.py LAMINA {images,sequences,text} FIRST_SEED LAST_SEED
"""

import json
import logging
import os
import random
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from compositions import Composer

FIXTURES = Path(__file__).parent.parent / "fixtures"
sys.path.append(str(FIXTURES))

import generate  # noqa: E402


class Mismatch(Exception):
    pass


def expect_close(got, wanted, what):
    if len(got) != len(wanted):
        raise Mismatch(f"{what}: {len(got)} outputs for {len(wanted)}")
    for index, (a, b) in enumerate(zip(got, wanted, strict=True)):
        if a.shape != b.shape:
            raise Mismatch(f"{what}: output {index} has the shape {a.shape}, not {b.shape}")
        if b.dtype.kind in "OU":
            close = generate.encode([a])[0]["values"] == generate.encode([b])[0]["values"]
        else:
            scale = np.abs(b[np.isfinite(b)].astype("float64")).max(initial=0)
            close = np.allclose(a.astype("float64"), b, rtol=0, atol=2e-4 * scale + 1e-6, equal_nan=True)
        if not close:
            raise Mismatch(f"{what}: output {index} differs")


class Comparison:
    def __init__(self, lamina, keras, folder):
        self.lamina, self.keras, self.folder, self.counts = lamina, keras, folder, Counter()

    def run(self, *words):
        done = subprocess.run([self.lamina, *map(str, words)], capture_output=True, text=True, check=False)
        if done.returncode:
            raise Mismatch(f"lamina refuses: {done.stderr.strip()[:300]}")

    def predict(self, source, inputs, count):
        flags, outputs = [], [self.folder / f"y{index}.npy" for index in range(count)]
        for index, array in enumerate(inputs):
            np.save(self.folder / f"x{index}.npy", array.astype("U") if array.dtype.kind == "O" else array)
            flags += ["--input", self.folder / f"x{index}.npy"]
        self.run("predict", *source, *flags, *(word for path in outputs for word in ("--output", path)))
        return [np.load(path) for path in outputs]

    def reopen(self, path, inputs):
        try:
            return generate.predict(self.keras.saving.load_model(path), inputs)
        except Exception as error:
            raise Mismatch(f"Keras refuses: {path.suffix}: {' '.join(str(error).split())[-250:]}") from None

    def check_file(self, name, source, inputs, wanted):
        try:
            expect_close(self.predict(source, inputs, len(wanted)), wanted, "lamina is wrong")
            for path in (self.folder / "converted.keras", self.folder / "converted.h5"):
                self.run("convert", *source, "--output", path)
                expect_close(self.predict([path], inputs, len(wanted)), wanted, "lamina reopens it wrongly")
                expect_close(self.reopen(path, inputs), wanted, "Keras reopens it wrongly")
            self.counts["agree"] += 1
        except Mismatch as mismatch:
            self.counts[str(mismatch).partition(":")[0]] += 1
            print(f"{name}: {mismatch}", flush=True)

    def check_model(self, name, build, container="keras", inputs=None):
        rng, path = generate.generator(name), self.folder / f"original.{container}"
        try:
            model = build()
            generate.randomize(model, rng)
            inputs = inputs or [generate.draw_input(rng, tensor) for tensor in model.inputs]
            wanted = generate.predict(model, inputs)
            model.save(str(path))
        except Exception:  # this generation or back end cannot run it, so there is nothing to compare
            self.counts["skipped"] += 1
            return
        self.check_file(name, [path], inputs, wanted)


def decode(arrays):
    return [np.array(array["values"], array["dtype"]).reshape(array["shape"]) for array in arrays]


def compare_fixtures(comparison, generations):
    for listing in ("files.jsonl", "keras1.jsonl"):
        for case in map(json.loads, (FIXTURES / listing).read_text().splitlines()):
            source = [FIXTURES / "files" / case["file"]]
            source += ["--weights", FIXTURES / "files" / case["weights"]] if "weights" in case else []
            comparison.check_file(case["file"], source, decode(case["inputs"]), decode(case["outputs"]))
    for keras in generations:
        for build in generate.GRAPHS:
            comparison.check_model(f"{keras.__name__} {build.__name__}", lambda k=keras, b=build: b(k, k.layers))
        for row in generate.ROWS:
            comparison.check_model(f"{keras.__name__} {row[:2]}", lambda k=keras, r=row: generate.layer_model(k, *r))


def main():
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    warnings.simplefilter("ignore")
    import keras
    import tf_keras

    logging.disable(logging.WARNING)
    lamina, family, *seeds = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(lamina, keras, Path(folder))
        if family == "fixtures":
            compare_fixtures(comparison, (keras, tf_keras))
        for seed in range(int(seeds[0]), int(seeds[1]) + 1) if seeds else ():
            composer = Composer((keras, tf_keras)[seed % 2], random.Random(seed))
            container = "keras" if family == "text" else composer.pick(["keras", "h5"])
            inputs = [composer.sentences(3)] if family == "text" else None
            comparison.check_model(f"{family} {seed}", getattr(composer, family), container, inputs)
            composer.keras.backend.clear_session()
        print(dict(comparison.counts))
    return int(bool(comparison.counts.keys() - {"agree", "skipped"}))


if __name__ == "__main__":
    sys.exit(main())
