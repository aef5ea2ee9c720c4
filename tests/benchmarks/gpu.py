"""Race ResNet50 on a GPU against PyTorch's replayed CUDA graph and Keras on JAX, all in true float32.

Each contender is timed from an array on the host to one on the host, and keeps its best time of all the rounds. It
fails unless lamina gives Keras' numbers, and is the fastest.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time

os.environ.update(KERAS_BACKEND="jax", XLA_PYTHON_CLIENT_PREALLOCATE="false", JAX_DEFAULT_MATMUL_PRECISION="highest")

import jax
import keras
import numpy as np
import torch


def keras_model():
    model = keras.applications.ResNet50(weights=None, classifier_activation=None)
    random = np.random.default_rng(1)
    for weight in model.weights:
        if len(weight.shape) == 1:
            low = 0.8 if weight.name in ("gamma", "moving_variance") else -0.2
            weight.assign(random.uniform(low, low + 0.4, weight.shape))
    return model


class Block(torch.nn.Module):
    """As in Keras, the stride is in the first convolution. The normalizations are folded into the weights."""

    def __init__(self, inputs, width, stride):
        super().__init__()
        conv = torch.nn.Conv2d
        self.convs = torch.nn.ModuleList(
            [conv(inputs, width, 1, stride), conv(width, width, 3, padding=1), conv(width, 4 * width, 1)]
        )
        self.shortcut = conv(inputs, 4 * width, 1, stride) if inputs != 4 * width else torch.nn.Identity()

    def forward(self, x):
        first, second, third = self.convs
        return third(second(first(x).relu_()).relu_()).add_(self.shortcut(x)).relu_()


def torch_model():
    nn = torch.nn
    layers, inputs = [nn.Conv2d(3, 64, 7, 2, 3), nn.ReLU(inplace=True), nn.MaxPool2d(3, 2, 1)], 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            layers.append(Block(inputs, width, 2 if block == 0 and width > 64 else 1))
            inputs = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, 1000)).requires_grad_(False)


def on_torch(images, device, layout):
    model = torch_model().to(device, memory_format=layout)
    source = torch.from_numpy(images).permute(0, 3, 1, 2).contiguous(memory_format=layout)
    if device == "cpu":
        return lambda: model(source).numpy()
    placed = source.to(device)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        for _ in range(3):  # in which cuDNN's algorithms are chosen
            model(placed)
        torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        scores = model(placed)

    def run(kept=model):
        placed.copy_(source)
        graph.replay()
        return scores.cpu().numpy()

    return run


def on_jax(model, images):
    state = [[weight.value for weight in part] for part in (model.trainable_variables, model.non_trainable_variables)]
    forward = jax.jit(lambda state, x: model.stateless_call(*state, x)[0])
    return lambda: np.asarray(forward(state, images))


def best_ms(run, seconds):
    run()
    times = []
    while sum(times) < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times)


def race(model, folder, batch, options):
    def lamina(command, *flags):
        words = [*options.lamina, command, f"{folder}/model.keras", "--device", options.device, "--batch-size", batch]
        return subprocess.check_output([str(word) for word in (*words, *flags)])

    images = np.random.default_rng(2).uniform(-1, 1, (batch, 224, 224, 3)).astype("float32")
    peers = {
        "Keras on JAX": on_jax(model, images),
        "PyTorch, channels first": on_torch(images, options.device, torch.contiguous_format),
        "PyTorch, channels last": on_torch(images, options.device, torch.channels_last),
    }
    np.save(f"{folder}/x.npy", images)
    lamina("predict", "--input", f"{folder}/x.npy", "--output", f"{folder}/y.npy")
    expected = peers["Keras on JAX"]()
    error = np.abs(np.load(f"{folder}/y.npy") - expected).max() / np.abs(expected).max()

    times = {name: [] for name in ("lamina", *peers)}
    for _ in range(options.rounds):
        times["lamina"].append(json.loads(lamina("bench", "--seconds", options.seconds, "--json"))["min_ms"])
        for name, run in peers.items():
            times[name].append(best_ms(run, options.seconds))
    ratio = min(min(times[name]) for name in peers) / min(times["lamina"])
    print(f"batch {batch}:", "; ".join(f"{name} {min(values):.3f} ms" for name, values in times.items()))
    print(f"  fastest peer / lamina {ratio:.2f}, error {error:.1e}", flush=True)
    return error < 1e-4 and (ratio >= 1 or options.device == "cpu")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lamina", nargs="+", help="the command")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu checks only the numbers")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[1, 64])
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    if options.device == "cuda" and jax.default_backend() != "gpu":
        raise SystemExit("JAX finds no GPU")
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = False

    model = keras_model()
    with tempfile.TemporaryDirectory() as folder:
        model.save(f"{folder}/model.keras")
        outcomes = [race(model, folder, batch, options) for batch in options.batch_sizes]
    raise SystemExit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
