"""Compare lamina with real Keras in both directions. It needs what tests/fixtures/generate.py needs.

For each model, lamina must give Keras' numbers from Keras' file, and Keras 3 must give them from the .keras and the .h5
that lamina converts it to. With "train", Keras takes a step before it saves, lamina the second and Keras 3 the third,
and each must end where Keras alone does. The output has a line for each model where something does not.

usage: compare.py LAMINA fixtures
       compare.py LAMINA {images,sequences,text,calls} FIRST_SEED LAST_SEED [train]
"""

import json
import logging
import os
import random
import re
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
from calls import CallComposer
from compositions import Composer

FIXTURES = Path(__file__).parent.parent / "fixtures"
sys.path.append(str(FIXTURES))

import generate  # noqa: E402

# The refusals that docs/files.md and docs/training.md give a reason for.
LAMINA_REFUSES = "the loss depends on no trainable weight|gets a mask inside a nested model"
KERAS_REFUSES = "AddLoss|old_mask_rules|always_training|ignore_mask|clears_input_masks"


class Mismatch(Exception):
    pass


class Documented(Exception):
    pass


def expect_close(got, wanted, what, slack=None):
    if len(got) != len(wanted):
        raise Mismatch(f"{what}: {len(got)} outputs for {len(wanted)}")
    for index, (a, b) in enumerate(zip(got, wanted, strict=True)):
        if a.shape != b.shape:
            raise Mismatch(f"{what}: output {index} has the shape {a.shape}, not {b.shape}")
        if b.dtype.kind in "OU":
            close = generate.encode([a])[0]["values"] == generate.encode([b])[0]["values"]
        else:
            scale = np.abs(b[np.isfinite(b)].astype("float64")).max(initial=0)
            allowed = 2e-4 * scale + 1e-6 if slack is None else 2e-5 * scale + 1e-6 + slack[index]
            close = np.allclose(a.astype("float64"), b, rtol=0, atol=allowed, equal_nan=True)
        if not close:
            raise Mismatch(f"{what}: output {index} differs")


def expect_step(got, before, after, what):
    """To within a small share of how far the step moved each output."""
    expect_close(got, after, what, [2e-3 * np.abs(new - old).max() for old, new in zip(before, after, strict=True)])


def has_time_distributed_list(path):
    import zipfile

    text = zipfile.ZipFile(path).read("config.json") if path.suffix == ".keras" else path.read_bytes()
    return re.search(rb'"name": "time_distributed[_0-9]*", "inbound_nodes": \[\{"args": \[\[', text)


def reloaded(keras, source):
    """It fails where JSON cannot describe the model. It is no oracle, since Keras 2 may misplace the weights."""
    model = keras.models.model_from_json(source[0].read_text())
    model.load_weights(str(source[-1]))
    return model


def take_step(model, inputs, targets):
    """As `train_on_batch`, which would spend most of its time on a tf.data pipeline."""
    import tensorflow as tf

    x, y = ([tf.constant(array) for array in arrays] for arrays in (inputs, targets))
    model.train_step((x if len(x) > 1 else x[0], y if len(y) > 1 else y[0]))
    outputs = generate.predict(model, inputs)
    if not all(np.abs(output).max() < 1e3 for output in outputs):
        raise ValueError("training diverges")
    return outputs


def compile_for_steps(keras, model, pick):
    for layer in model._flatten_layers():
        if type(layer).__name__.startswith("Random"):
            raise ValueError("the two draw different numbers")
        if not hasattr(keras, "ops") and type(layer).__name__ == "MultiHeadAttention":
            raise ValueError("training follows Keras 3, which passes no gradient through a masked score")
        if hasattr(layer, "_query_dense") and not layer.trainable:
            for projection in layer._layers:  # which loading thaws
                projection.trainable = False
        for option in {"rate", "dropout", "_dropout", "recurrent_dropout"} & vars(layer).keys():
            setattr(layer, option, 0.0)
    optimizers = [lambda: keras.optimizers.SGD(0.05, 0.9), lambda: keras.optimizers.SGD(0.05, 0.9, nesterov=True)]
    # TensorFlow squares the gradients of a repeated id one by one. A large epsilon keeps rounding from steering.
    if not any(type(layer).__name__ == "Embedding" and layer.trainable for layer in model._flatten_layers()):
        optimizers = [
            lambda: keras.optimizers.Adam(0.02, epsilon=1e-2),
            lambda: keras.optimizers.RMSprop(0.02, momentum=0.5, epsilon=1e-2),
        ]
    optimizer = pick(optimizers)()
    if hasattr(keras, "ops") and pick([True, False, False, False]):
        optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
    model.compile(optimizer, ["mse"] * len(model.outputs), run_eagerly=True)


class Comparison:
    def __init__(self, lamina, keras, folder):
        self.lamina, self.keras, self.folder, self.counts = lamina, keras, folder, Counter()

    def run(self, *words):
        done = subprocess.run([self.lamina, *map(str, words)], capture_output=True, text=True, check=False)
        if done.returncode:
            kind = Documented if re.search(LAMINA_REFUSES, done.stderr) else Mismatch
            raise kind(f"lamina refuses: {done.stderr.strip()[-300:]}")

    def flags(self, flag, arrays):
        for index, array in enumerate(arrays):
            np.save(self.folder / f"{flag}{index}.npy", array.astype("U") if array.dtype.kind == "O" else array)
        return [word for index in range(len(arrays)) for word in (f"--{flag}", self.folder / f"{flag}{index}.npy")]

    def predict(self, source, inputs, count):
        outputs = [self.folder / f"y{index}.npy" for index in range(count)]
        self.run(
            "predict", *source, *self.flags("input", inputs), *(word for path in outputs for word in ("--output", path))
        )
        return [np.load(path) for path in outputs]

    def reopen(self, path, inputs):
        self.keras.backend.clear_session(free_memory=False)  # so that it numbers its own ops as in a new process
        try:
            model = self.keras.saving.load_model(path)
            return model, generate.predict(model, inputs)
        except Exception as error:
            kind = Documented if re.search(KERAS_REFUSES, str(error)) or has_time_distributed_list(path) else Mismatch
            raise kind(f"Keras refuses: {path.suffix}: {' '.join(str(error).split())[-250:]}") from None

    def check_conversions(self, source, inputs, wanted, endings=("keras", "h5")):
        expect_close(self.predict(source, inputs, len(wanted)), wanted, "lamina is wrong")
        paths = [self.folder / f"converted.{ending}" for ending in endings]
        self.run("convert", *source, *(word for path in paths for word in ("--output", path)))
        for path in paths:
            expect_close(self.predict([path], inputs, len(wanted)), wanted, "lamina reopens it wrongly")
        for path in paths:
            expect_close(self.reopen(path, inputs)[1], wanted, f"Keras reopens it wrongly: {path.suffix}")

    def check_steps(self, source, inputs, targets, path_of_keras):
        """`path_of_keras` has the outputs at the saved step and after each later one."""
        saved, second, *third = path_of_keras
        trained = self.folder / "trained.keras"
        expect_close(self.predict(source, inputs, len(saved)), saved, "lamina is wrong")
        self.run(
            "fit",
            *source,
            *self.flags("input", inputs),
            *self.flags("target", targets),
            "--no-shuffle",
            "--output",
            trained,
        )
        expect_step(self.predict([trained], inputs, len(saved)), saved, second, "lamina trains wrongly")
        model, outputs = self.reopen(trained, inputs)
        expect_step(outputs, saved, second, "Keras reopens it wrongly: after training")
        for last in third:
            expect_step(take_step(model, inputs, targets), second, last, "Keras resumes wrongly")

    def judge(self, name, *checks):
        verdict = "agree"
        for check in checks:
            try:
                check()
            except Documented as refusal:
                verdict = f"{str(refusal).partition(':')[0]}, as documented"
            except Mismatch as mismatch:
                verdict = str(mismatch).partition(":")[0]
                print(f"{name}: {mismatch}", flush=True)
                break
        self.counts[verdict] += 1

    def save(self, model, container):
        if container != "json":
            model.save(str(self.folder / f"original.{container}"))
            return [self.folder / f"original.{container}"]
        weights = self.folder / ("original.weights.h5" if isinstance(model, self.keras.Model) else "weights.h5")
        (self.folder / "original.json").write_text(model.to_json())
        model.save_weights(str(weights))
        return [self.folder / "original.json", "--weights", weights]

    def prepare_steps(self, keras, model, inputs, rng, pick):
        """Gives the check, or nothing if Keras cannot train the model."""
        try:
            compile_for_steps(keras, model, pick)
            targets = [generate.draw(rng, output.shape, -1, 1) for output in generate.predict(model, inputs)]
            path = self.folder / f"start.{'keras' if keras is self.keras else 'h5'}"
            if keras is not self.keras:  # whose optimizer starts afresh
                model.save(str(path))
                for layer in model._flatten_layers():  # the file does not say that a Sequential model is frozen
                    layer._trainable |= isinstance(layer, keras.Sequential)
                outputs = [generate.predict(model, inputs), take_step(model, inputs, targets)]
                return lambda: self.check_steps([path], inputs, targets, outputs)
            take_step(model, inputs, targets)
            model.save(path)
            layers = list(model._flatten_layers())
            # A file loses LoRA's factors, so what follows must start from one. It also loses that attention is frozen.
            has_lora = any(getattr(layer, "lora_enabled", False) for layer in layers)
            thaws = any(hasattr(layer, "_query_dense") and not layer.trainable for layer in layers)
            if has_lora and thaws:
                return None
            model = keras.saving.load_model(path) if has_lora else model
            outputs = [generate.predict(model, inputs)]
            outputs += [take_step(model, inputs, targets) for _ in range(1 if has_lora or thaws else 2)]
            return lambda: self.check_steps([path], inputs, targets, outputs)
        except Exception:
            return None

    def check_model(self, name, build, container="keras", inputs=None, trainer=None):
        rng = generate.generator(name)
        try:
            model = build()
            inputs = inputs or [generate.draw_input(rng, tensor) for tensor in model.inputs]
            if any(
                isinstance(getattr(layer, "activation", None), self.keras.Layer) for layer in model._flatten_layers()
            ):
                generate.predict(model, inputs)  # which builds that layer
            generate.randomize(model, rng)
            source, wanted = self.save(model, container), generate.predict(model, inputs)
            if container == "json":
                model = reloaded(self.keras if isinstance(model, self.keras.Model) else sys.modules["tf_keras"], source)
        except Exception:  # this generation or back end cannot run it, so there is nothing to compare
            self.counts["skipped"] += 1
            return
        steps = self.prepare_steps(trainer.keras, model, inputs, rng, trainer.pick) if trainer else None
        self.counts["of which trained"] += steps is not None
        endings = ("h5",) if steps else ("keras", "h5")  # the steps reopen a .keras
        self.judge(name, lambda: self.check_conversions(source, inputs, wanted, endings), *[steps] * bool(steps))


def decode(arrays):
    return [np.array(array["values"], array["dtype"]).reshape(array["shape"]) for array in arrays]


def compare_fixtures(comparison, generations):
    for listing, folder in {"files.jsonl": "files", "keras1.jsonl": "files", "calls.jsonl": "calls"}.items():
        for case in map(json.loads, (FIXTURES / listing).read_text().splitlines()):
            source = [FIXTURES / folder / case["file"]]
            source += ["--weights", FIXTURES / folder / case["weights"]] if "weights" in case else []
            arguments = source, decode(case["inputs"]), decode(case["outputs"])
            comparison.judge(case["file"], lambda given=arguments: comparison.check_conversions(*given))
    for keras in generations:
        for build in generate.GRAPHS:
            comparison.check_model(f"{keras.__name__} {build.__name__}", lambda k=keras, b=build: b(k, k.layers))
        for row in generate.ROWS:
            comparison.check_model(f"{keras.__name__} {row[:2]}", lambda k=keras, r=row: generate.layer_model(k, *r))


def compare_random(comparison, keras, family, seed, trains):
    composer = (CallComposer if family == "calls" else Composer)(keras, random.Random(seed))
    container = "keras" if family == "text" else composer.pick(["keras", "h5", "json"])
    inputs = [composer.sentences(3)] if family == "text" else None
    inputs = composer.inputs(np.random.default_rng(seed)) if family == "calls" else inputs
    comparison.check_model(
        f"{family} {seed}", getattr(composer, family), container, inputs, composer if trains else None
    )
    keras.backend.clear_session(free_memory=False) if hasattr(keras, "ops") else keras.backend.clear_session()


def main():
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    warnings.simplefilter("ignore")
    import keras
    import tf_keras

    logging.disable(logging.WARNING)
    lamina, family, *rest = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(lamina, keras, Path(folder))
        if family == "fixtures":
            compare_fixtures(comparison, (keras, tf_keras))
        for seed in range(int(rest[0]), int(rest[1]) + 1) if rest else ():
            compare_random(comparison, (keras, keras, tf_keras)[seed % 3], family, seed, rest[2:] == ["train"])
        print(dict(comparison.counts))
    fine = ("agree", "skipped", "of which trained", "as documented")
    return int(any(not verdict.endswith(fine) for verdict in comparison.counts))


if __name__ == "__main__":
    sys.exit(main())
