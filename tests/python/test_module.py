"""The Python module, against what Keras gave for the fixtures."""

import json
import subprocess
import sys
import tempfile
import threading
import tracemalloc
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lamina
import numpy as np

ROOT = Path(__file__).parents[2]
FIXTURES = ROOT / "tests/fixtures"


def rows(table):
    return [json.loads(line) for line in (FIXTURES / f"{table}.jsonl").read_text("utf-8").splitlines()]


def row(table, file):
    return next(each for each in rows(table) if each["file"] == file)


def arrays(entries):
    return [np.array(entry["values"], entry["dtype"]).reshape(entry["shape"]) for entry in entries]


def echo(dtype, outputs=None):
    """A model that gives its input back."""
    source = {
        "class_name": "__keras_tensor__",
        "config": {"shape": [None, None], "dtype": dtype, "keras_history": ["x", 0, 0]},
    }
    layers = [
        {
            "class_name": "InputLayer",
            "name": "x",
            "config": {"name": "x", "batch_shape": [None, None], "dtype": dtype},
            "inbound_nodes": [],
        },
        {
            "class_name": "Identity",
            "name": "y",
            "config": {"name": "y"},
            "inbound_nodes": [{"args": [source], "kwargs": {}}],
        },
    ]
    graph = {"name": "echo", "layers": layers, "input_layers": ["x", 0, 0], "output_layers": outputs or ["y", 0, 0]}
    config = {"class_name": "Functional", "config": graph, "keras_version": "3.0.0", "backend": "jax"}
    with tempfile.TemporaryDirectory() as folder:
        no_weights = Path(folder, "none.weights.h5")
        lamina.load_model(FIXTURES / "files/keras3-hashes.keras").save(no_weights)
        return lamina.load_model(json.dumps(config).encode(), weights=no_weights)


class Case(unittest.TestCase):
    def assert_as_keras(self, got, entries):
        results = got.values() if isinstance(got, dict) else got if isinstance(got, list) else [got]
        for ours, theirs in zip(results, arrays(entries), strict=True):
            self.assertEqual(ours.shape, theirs.shape)
            if theirs.dtype.kind == "f":
                np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())
            else:
                np.testing.assert_array_equal(ours, theirs)


class Predicting(Case):
    def test_each_container_gives_keras_numbers(self):
        for each in rows("models"):
            with self.subTest(each["file"]):
                weights = FIXTURES / "models" / each["weights"] if "weights" in each else None
                model = lamina.load_model(FIXTURES / "models" / each["file"], weights=weights)
                self.assert_as_keras(model.predict(arrays(each["inputs"])), each["outputs"])

    def test_text_and_integers_go_in_and_out(self):
        each = row("files", "keras3-lookups.keras")
        model = lamina.load_model((FIXTURES / "files" / each["file"]).read_bytes())
        words, numbers = arrays(each["inputs"])
        for given in (words, words.astype(str), words.tolist(), np.char.encode(words.astype(str))):
            self.assert_as_keras(model.predict([given, numbers], batch_size=2), each["outputs"])

    def test_inputs_and_outputs_by_name(self):
        each = row("models", "keras3-nested.keras")
        model = lamina.load_model(FIXTURES / "models" / each["file"])
        named = {to.name: array for to, array in zip(model.inputs, arrays(each["inputs"]), strict=True)}
        self.assert_as_keras(model.predict(dict(reversed(named.items()))), each["outputs"])
        self.assertRaisesRegex(lamina.ArgumentError, "inputs are", model.predict, named | {"other": 1})
        self.assertRaisesRegex(lamina.ArgumentError, "inputs are", model.predict, arrays(each["inputs"])[0])
        keyed = echo("int32", {"same": ["y", 0, 0]})
        self.assertEqual(keyed.outputs, (lamina.Endpoint("same", (None, None), "int32"),))
        self.assertEqual(keyed.predict([[1, 2]])["same"].tolist(), [[1, 2]])

    def test_any_layout_and_kind_of_number_will_do(self):
        model = echo("float32")
        x = np.arange(12, dtype="float32").reshape(3, 4)
        unaligned = np.frombuffer(b"\0" + x.tobytes(), "float32", offset=1).reshape(3, 4)
        for given in (x.T, x[::-1, ::2], x.astype(">f8"), x.astype("uint8"), x > 4, x.tolist(), unaligned, x[:0]):
            np.testing.assert_array_equal(model.predict(given), np.asarray(given, "float32"), strict=True)
        self.assertEqual(echo("int64").predict([[float(2**40 + 1)]]).item(), 2**40 + 1)

    def test_what_does_not_fit_the_dtype_is_refused(self):
        for dtype, given in [
            ("int32", 2**31),
            ("int32", np.nan),
            ("int64", 2.0**63),
            ("float32", "1"),
            ("float32", 1j),
            ("float32", None),
            ("string", 1),
        ]:
            with self.subTest(dtype=dtype, given=given):
                self.assertRaisesRegex(lamina.ArgumentError, "'x'", echo(dtype).predict, [[given]])

    def test_a_result_is_its_owners_to_change(self):
        model = echo("float32", [["y", 0, 0], ["y", 0, 0], ["x", 0, 0]])
        x = np.ones((2, 3), "float32")
        first, *others = model.predict(x)
        first += 1
        for array in [x, *others, *model.predict(x)]:
            np.testing.assert_array_equal(array, 1)

    def test_numpy_copies_nothing(self):
        model = echo("float32")
        x = np.ones((1, 1 << 20), "float32")
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        self.assertEqual(model.predict(x).shape, x.shape)
        self.assertLess(tracemalloc.get_traced_memory()[1], x.nbytes / 8)

    def test_other_threads_run_meanwhile(self):
        model = lamina.load_model(ROOT / "examples/fashion.keras")
        images = np.zeros((500, 28, 28, 1), "float32")
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)  # so that only a thread that lets go of the GIL loses it
        has_run = threading.Event()
        go = threading.Event()
        other = threading.Thread(target=lambda: (go.wait(), has_run.set()))
        other.start()
        go.set()
        for _ in range(200):
            if not has_run.is_set():
                model.predict(images, threads=1)
        self.assertTrue(has_run.is_set())
        other.join()

    def test_many_threads_share_a_model(self):
        each = row("models", "keras3-wrapped.keras")
        model = lamina.load_model(FIXTURES / "models" / each["file"])
        with ThreadPoolExecutor(4) as pool:
            for got in pool.map(model.predict, [arrays(each["inputs"])] * 40):
                self.assert_as_keras(got, each["outputs"])


class Files(Case):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def test_what_is_saved_opens_again(self):
        each = row("models", "keras2-nested.h5")
        lamina.load_model(str(FIXTURES / "models" / each["file"])).save(self.folder / "模型.keras")
        model = lamina.load_model(self.folder / "模型.keras")
        self.assert_as_keras(model.predict(arrays(each["inputs"])), each["outputs"])
        self.assertIn(f"Total params: {each['params']}", model.summary())

    def test_options_reach_the_loader(self):
        config = (ROOT / "examples/unet.json").read_bytes()
        self.assertRaisesRegex(lamina.Error, "25, 25, 16", lamina.load_model, config, input_shapes=(100, 100, 1))
        path = ROOT / "examples/fashion.keras"
        model = lamina.load_model(path, replacements={"rescaling": "Rescaling(scale=0)"})
        first, second, _ = model.predict(np.load(ROOT / "examples/fashion.npy"))
        np.testing.assert_allclose(first, second, rtol=1e-6)

    def test_errors_are_also_pythons_own(self):
        model = lamina.load_model(ROOT / "examples/fashion.keras")
        for ours, own, message, call in [
            (lamina.IoError, OSError, "absent", lambda: lamina.load_model(self.folder / "absent")),
            (lamina.IoError, OSError, "absent", lambda: model.save(self.folder / "absent/m.keras")),
            (lamina.FormatError, ValueError, "NumPy", lambda: lamina.load_model(ROOT / "examples/fashion.npy")),
            (lamina.ShapeError, ValueError, "28", lambda: model.predict(np.zeros((1, 5, 5, 1)))),
            (lamina.ArgumentError, ValueError, "bfloat16", lambda: model.predict([[0]], precision="half")),
        ]:
            with self.assertRaisesRegex(ours, message) as caught:
                call()
            self.assertIsInstance(caught.exception, own)
            self.assertIsInstance(caught.exception, lamina.Error)

    def test_the_command_converts_a_saved_model(self):
        def run(*words):
            return subprocess.run([sys.executable, "-B", "-m", "lamina", *words], capture_output=True, text=True)

        self.assertEqual(run("--version").stdout, f"lamina {lamina.__version__}\n")
        self.assertEqual(run("convert").returncode, 2)
        saved = FIXTURES / "formats/standard.saved.tar.xz"
        self.assertEqual(run("convert", saved, "--output", self.folder / "m.keras").returncode, 0)
        each = next(each for each in rows("formats") if each["name"] == "standard.saved")
        model = lamina.load_model(self.folder / "m.keras")
        self.assert_as_keras(model.predict(arrays(each["inputs"])), each["outputs"])


class Generating(Case):
    def setUp(self):
        self.model = lamina.load_model(FIXTURES / "hub/gpt2.zip")
        self.wanted = row("hub", "gpt2.zip")["generation"]

    def greedy(self, prompts, **options):
        return self.model.generate(prompts, self.wanted["length"], sampler="greedy", **options)

    def test_texts_are_kerashubs(self):
        self.assertEqual(self.greedy(self.wanted["prompts"]), self.wanted["texts"])
        self.assertEqual(self.greedy(self.wanted["prompts"][0]), self.wanted["texts"][0])

    def test_the_callback_sees_tokens_and_ends_the_text(self):
        tokens = []
        text = self.greedy(self.wanted["prompts"][0], on_token=lambda token: tokens.append(token) or len(tokens) < 3)
        self.assertEqual(len(tokens), 3)
        self.assertTrue(self.wanted["texts"][0].startswith(tokens[-1].text) and text.startswith(tokens[-1].text))
        self.assertRaises(ZeroDivisionError, self.greedy, "raft", on_token=lambda token: token.id / 0)
        self.assertRaisesRegex(TypeError, "seed", self.greedy, "raft", seed=[1])
