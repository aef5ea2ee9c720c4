"""Times KerasHub's pretrained models, which it downloads, on one core.

usage: hub.py LAMINA CACHE [encoders] [generation]

`encoders` races the backbones of DistilBERT, at 128 tokens, and of ViT-Base, as inference.py does its workloads.
`generation` times a greedy token of GPT-2, beside KerasHub and beside reading as many bytes as the weights have.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import contenders
import inference
import numpy as np
from cases import Case

ENCODERS = {"DistilBERT": "distilbert/distilbert-base-uncased", "ViT-Base": "google/vit-base-patch16-224"}
PEERS = ["openvino", "onnxruntime", "jax", "tensorflow"]
GPT2 = "openai-community/gpt2"
PROMPT = "The lighthouse keeper wrote"
# A token's time is from the difference of two texts, which leaves out loading and the prompt.
SHORT, LONG = 16, 80
ROUNDS = 3


def write_keras(cache: str, name: str) -> None:
    """With one float input, as the race's workloads have."""
    import keras
    import keras_hub

    case, rng = Case(Path(cache), name, 1), np.random.default_rng(1)
    backbone = keras_hub.models.Backbone.from_preset(f"hf://{ENCODERS[name]}", dtype="float32")
    reads_text = isinstance(backbone.input, dict)
    x = (rng.integers(1000, 30000, (1, 128)) if reads_text else rng.uniform(-1, 1, (1, 224, 224, 3))).astype("float32")
    given = keras.Input(x.shape[1:])
    text = {"token_ids": keras.ops.cast(given, "int32"), "padding_mask": keras.ops.cast(given >= 0, "int32")}
    model = keras.Model(given, backbone(text if reads_text else given))
    case.folder.mkdir(parents=True, exist_ok=True)
    model.save(case.keras)
    for layout, values in ("keras", x), ("onnx", x if reads_text else x.transpose(0, 3, 1, 2).copy()):
        np.save(case.input(layout), values)
        np.save(case.expected(layout), np.asarray(model(x)))


def write_onnx(cache: str, name: str) -> None:
    """From the same weights in PyTorch, which cannot share a process with TensorFlow."""
    import torch
    import transformers

    class Twin(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.inner = transformers.AutoModel.from_pretrained(ENCODERS[name], attn_implementation="eager")

        def forward(self, x: Any) -> Any:
            return self.inner(x.long() if x.ndim == 2 else x).last_hidden_state

    case = Case(Path(cache), name, 1)
    torch.onnx.export(
        Twin().eval(), torch.tensor(np.load(case.input("onnx"))), case.onnx, input_names=["input"], dynamo=False
    )


def write_gpt2(folder: str) -> None:
    import keras_hub

    keras_hub.models.CausalLM.from_preset(f"hf://{GPT2}", dtype="float32").save_to_preset(folder)


def seconds_of(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def token_milliseconds(generate: Callable[[int], object]) -> float:
    rounds = [[seconds_of(partial(generate, length)) for length in (SHORT, LONG)] for _ in range(1 + ROUNDS)]
    short, long = np.min(rounds[1:], axis=0)  # the first round compiles, and fills the page cache
    return 1e3 * (long - short) / (LONG - SHORT)


def time_kerashub(folder: str) -> None:
    import keras_hub

    model = keras_hub.models.CausalLM.from_preset(folder)
    model.compile(sampler="greedy")
    print(model.generate(PROMPT, LONG).encode(), token_milliseconds(partial(model.generate, PROMPT)), sep="\n")


def time_reading(count: str) -> None:
    """The faster of a reduction and of BLAS' product with a vector, which reads several rows at once."""
    matrix = np.ones((int(count) // 4096, 1024), "float32")
    readers = matrix.max, partial(np.dot, matrix, matrix[0])
    print(1e3 * min(seconds_of(read) for read in readers for _ in range(20)))


def in_own_process(function: Callable[..., None], *arguments: str | Path, backend: str = "tensorflow") -> list[str]:
    """A process holds one back end, and this one none. Gives the lines that the function prints."""
    command = contenders.python("hub.py", "--call", function.__name__, *arguments)
    environment = os.environ | {"KERAS_BACKEND": backend, "TF_ENABLE_ONEDNN_OPTS": "1", "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, preexec_fn=contenders.pinned(1))
    if result.returncode:
        sys.exit(f"{result.stderr}{function.__name__} ended with status {result.returncode}")
    return result.stdout.splitlines()


def race_encoders(lamina: Path, cache: Path) -> None:
    cases = [Case(cache, name, 1) for name in ENCODERS]
    for case in cases:
        if not case.onnx.exists():
            in_own_process(write_keras, cache, case.name)
            in_own_process(write_onnx, cache, case.name)
    options = argparse.Namespace(lamina=lamina, peers=PEERS, threads=1, rounds=ROUNDS, seconds=1.0)
    inference.compare_peers(cases, options)


def race_generation(lamina: Path, cache: Path) -> None:
    folder = cache / "gpt2"
    if not folder.exists():
        in_own_process(write_gpt2, folder)

    def generate(length: int, precision: str = "float32") -> bytes:
        flags = ["--max-length", str(length), "--sampler", "greedy", "--threads", "1", "--precision", precision]
        command: contenders.Command = [lamina, "generate", folder, "--prompt", PROMPT, *flags]
        return subprocess.check_output(command, preexec_fn=contenders.pinned(1)).removesuffix(b"\n")

    times = {"lamina": token_milliseconds(generate)}
    weights = (folder / "model.weights.h5").stat().st_size
    times["Reading the weights"] = float(in_own_process(time_reading, str(weights))[-1])
    for backend in "jax", "tensorflow":
        *_, text, milliseconds = in_own_process(time_kerashub, folder, backend=backend)
        if text != str(generate(LONG)):
            sys.exit(f"KerasHub on {backend} generates {text}, and lamina {generate(LONG)!r}")
        times[f"KerasHub, {backend}"] = float(milliseconds)
    for precision in "bfloat16", "int8":
        times[f"lamina, {precision}"] = token_milliseconds(partial(generate, precision=precision))
    inference.print_header("GPT-2", "ms for a token", "Over lamina's")
    for name, value in times.items():
        inference.print_row(name, inference.figure(value), f"{value / times['lamina']:.2f}")


if __name__ == "__main__":
    races = {"encoders": race_encoders, "generation": race_generation}
    if sys.argv[1:2] == ["--call"]:
        globals()[sys.argv[2]](*sys.argv[3:])
    elif len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(races):
        sys.exit(__doc__)
    else:
        for race in sys.argv[3:] or races:
            races[race](Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
