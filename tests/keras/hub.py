"""Compares lamina with KerasHub on pretrained models, which it downloads. It needs keras-hub, without tensorflow-text.

usage: hub.py LAMINA FOLDER [tokenizers] [models] [reopen]

`tokenizers` compares the ids of generated strings, `models` the outputs and the greedy texts, and `reopen` has KerasHub
open what lamina saves of the tiny fixtures, also after training. The presets are kept in FOLDER.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import unicodedata
from pathlib import Path

os.environ.setdefault("KERAS_BACKEND", "tensorflow")

import huggingface_hub
import keras
import numpy as np
from keras_hub import models

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
PRESETS = {
    "bert-cased": (models.TextClassifier, "google-bert/bert-base-cased"),
    "distilbert": (models.TextClassifier, "distilbert/distilbert-base-uncased"),
    "gpt2": (models.CausalLM, "openai-community/gpt2"),
    "smollm2": (models.CausalLM, "HuggingFaceTB/SmolLM2-135M-Instruct"),
    "vit": (models.ImageClassifier, "google/vit-base-patch16-224"),
    "resnet18": (models.ImageClassifier, "timm/resnet18.a1_in1k"),
}
SENTENCES = ["A lighthouse keeper's diary, 1893:", "Ça coûte 12,50 € — 高いですね。"]
WORDS = (
    "the Otters' RAFT isn't 2,048 naïve straße İstanbul ΟΔΟΣ привет مرحبا नमस्ते 한국어 <s> [SEP] <|endoftext|>".split()
)
BLOCKS = [0x0, 0x80, 0x100, 0x300, 0x380, 0x400, 0x580, 0x600, 0x900, 0xE00, 0x1100, 0x1E00, 0x2000, 0x2100, 0x3000]
BLOCKS += [0x3080, 0x4E00, 0xAC00, 0xF900, 0xFB00, 0xFE00, 0xFF00, 0x1D400, 0x1F600, 0x20000]


def lamina(*arguments):
    return subprocess.run([EXECUTABLE, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def predicted(model, inputs, *flags):
    words = []
    for index, array in enumerate(inputs):
        np.save(f"x{index}.npy", array)
        words += ["--input", f"x{index}.npy"]
    lamina("predict", model, *words, "--output", "y.npy", *flags)
    return np.load("y.npy")


def outputs_of(model, x):
    if getattr(model, "preprocessor", None) is not None:
        x = model.preprocessor(x=x.tolist() if x.dtype.kind == "U" else x)
    return np.asarray(model(x[0] if isinstance(x, tuple) else x))


def agrees(title, ours, theirs):
    error = np.abs(ours - theirs).max() / np.abs(theirs).max()
    print(f"{title}: off by {error:.1e}", flush=True)
    return error < 2e-4


def generated_strings(count):
    """Words, white space and runs from many scripts, with any character that Python knows here and there."""
    rng = random.Random(0)

    def letter(code):
        return chr(code) if code and unicodedata.category(chr(code)) not in ("Cs", "Cn") else ""

    def piece():
        kind, block = rng.random(), rng.choice(BLOCKS)
        if kind < 0.55:
            return rng.choice(WORDS if kind < 0.25 else [" ", " ", " ", "  ", "\n", "\t", "\r\n", ". "])
        if kind < 0.9:
            return "".join(letter(block + rng.randrange(128)) for _ in range(rng.randint(1, 5)))
        return letter(rng.randrange(0x20000))

    return ["".join(piece() for _ in range(rng.randrange(12))) for _ in range(count)]


def tiny_tasks():
    """Real tokenizers on backbones that cost nothing."""
    sizes = {"num_layers": 1, "hidden_dim": 2, "intermediate_dim": 2}
    bert = sizes | {"num_heads": 1, "max_sequence_length": 160}
    for name in "bert-base-cased", "bert-base-uncased":
        tokenizer = models.BertTokenizer.from_preset(f"hf://google-bert/{name}")
        preprocessor = models.BertTextClassifierPreprocessor(tokenizer, 160)
        yield name, models.BertTextClassifier(models.BertBackbone(tokenizer.vocabulary_size(), **bert), 2, preprocessor)
    files = [huggingface_hub.hf_hub_download("FacebookAI/roberta-base", name) for name in ("vocab.json", "merges.txt")]
    tokenizer = models.RobertaTokenizer(json.loads(Path(files[0]).read_text()), Path(files[1]).read_text().splitlines())
    preprocessor = models.RobertaTextClassifierPreprocessor(tokenizer, 160)
    yield "roberta", models.RobertaTextClassifier(models.RobertaBackbone(50265, **bert), 2, preprocessor)
    preprocessor = models.GPT2CausalLMPreprocessor(models.GPT2Tokenizer.from_preset(f"hf://{PRESETS['gpt2'][1]}"), 160)
    yield "gpt2", models.GPT2CausalLM(models.GPT2Backbone(50257, **bert), preprocessor)
    preprocessor = models.Llama3CausalLMPreprocessor(
        models.Llama3Tokenizer.from_preset(f"hf://{PRESETS['smollm2'][1]}"), 160
    )
    backbone = models.Llama3Backbone(49152, **sizes, num_query_heads=1, num_key_value_heads=1)
    yield "smollm2", models.Llama3CausalLM(backbone, preprocessor)


def check_tokenizers():
    texts = generated_strings(10_000)
    np.save("texts.npy", texts)
    for name, task in tiny_tasks():
        task.save("task.keras")
        prepared = task.preprocessor(texts)
        prepared = prepared[0] if isinstance(prepared, tuple) else prepared
        outputs = [word for key in sorted(prepared) for word in ("--output", f"{key}.npy")]
        lamina("predict", "task.keras", "texts.npy", "--layer", "preprocessor", "--batch-size", len(texts), *outputs)
        differs = np.zeros(len(texts), bool)
        for key, theirs in prepared.items():
            ours = np.load(f"{key}.npy")
            differs |= (ours != np.asarray(theirs)[:, : ours.shape[1]]).any(1)
        differs |= np.asarray(prepared["padding_mask"])[:, ours.shape[1] :].any(1)
        print(
            f"{name}: {differs.sum()} of {len(texts)} differ", [texts[i] for i in differs.nonzero()[0][:3]], flush=True
        )
        yield not differs.any()


def check_models():
    for name, (kind, source) in PRESETS.items():
        options = {"num_classes": 2} if kind is models.TextClassifier else {}
        model = kind.from_preset(f"hf://{source}", dtype="float32", **options)
        if kind is models.CausalLM:
            model.preprocessor.sequence_length = 64
        model.save_to_preset(str(FOLDER / name))
        pixels = np.random.default_rng(0).uniform(0, 255, (1, 250, 331, 3)).astype("float32")
        x = pixels if kind is models.ImageClassifier else np.array(SENTENCES)
        yield agrees(name, predicted(FOLDER / name, [x]), outputs_of(model, x))
        if kind is models.CausalLM:
            model.compile(sampler="greedy")
            prompts = [word for prompt in SENTENCES for word in ("--prompt", prompt)]
            ours = json.loads(lamina("generate", FOLDER / name, *prompts, "--sampler", "greedy", "--json"))["texts"]
            print(f"{name}: {ours}", flush=True)
            yield ours == model.generate(SENTENCES)


def check_reopening():
    for row in map(json.loads, (FIXTURES / "hub.jsonl").read_text().splitlines()):
        source = FIXTURES / "hub" / row["file"]
        inputs = [np.array(x["values"], x["dtype"].replace("object", "U")).reshape(x["shape"]) for x in row["inputs"]]
        inputs = [inputs[0][:, 0]] if inputs[0].dtype.kind == "U" and inputs[0].ndim == 2 else inputs
        lamina("convert", source, "--output", "saved.keras")
        model = keras.saving.load_model("saved.keras")
        if "trained" not in row:
            if inputs[0].dtype.kind == "U" or getattr(model, "preprocessor", None) is not None:
                yield agrees(row["file"], predicted(source, inputs), outputs_of(model, inputs[0]))
            elif model.dtype_policy.name == "float32":
                outputs = keras.tree.flatten(model(keras.tree.pack_sequence_as(model.input, inputs)))
                for ours, theirs in zip(outputs, row["outputs"], strict=True):
                    yield agrees(row["file"], np.ravel(ours), np.array(theirs["values"]))
            continue
        np.save("x.npy", inputs[0])
        np.save("labels.npy", np.arange(len(inputs[0])) % 2)
        samples = ["--input", "x.npy", *(["--target", "labels.npy"] if "targets" in row else [])]
        for lora in [], ["--lora-rank", 2]:
            lamina("fit", source, *samples, *lora, "--epochs", 3, "--learning-rate", 0.01, "--output", "saved.keras")
            model = keras.saving.load_model("saved.keras")
            yield agrees(
                f"{row['file']}, trained {lora}", predicted("saved.keras", inputs), outputs_of(model, inputs[0])
            )


if __name__ == "__main__":
    checks = {"tokenizers": check_tokenizers, "models": check_models, "reopen": check_reopening}
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(checks):
        sys.exit(__doc__)
    EXECUTABLE, FOLDER = (Path(word).resolve() for word in sys.argv[1:3])
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        results = [result for name in sys.argv[3:] or checks for result in checks[name]()]
    print(f"{sum(results)} of {len(results)} agree")
    sys.exit(not all(results))
