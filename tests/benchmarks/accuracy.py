"""Measures what bfloat16 and int8 cost two trained models, and fails if that is more than the manual allows.

usage: accuracy.py LAMINA

The example classifier is tested on Fashion-MNIST, from Debian's dataset-fashion-mnist. ResNet-50, with the weights of
timm/resnet50.a1_in1k from Hugging Face, is run on crops of the photographs that come with scikit-image.
"""

import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import huggingface_hub
import keras
import numpy as np
import safetensors.numpy
import skimage
from keras import layers

FASHION = Path("/usr/share/datasets/fashion-mnist")
EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "fashion.keras"
PHOTOGRAPHS = ["astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "motorcycle_left.png", "camera.png"]


def top_classes(lamina: Path, model: Path, samples: np.ndarray, x: np.ndarray) -> dict[str, np.ndarray]:
    """At each precision, after calibrating on the `samples`."""
    np.save("samples.npy", samples)
    np.save("x.npy", x)
    subprocess.run([lamina, "calibrate", model, "--input", "samples.npy", "--output", "m.keras"], check=True)
    classes = {}
    for precision in "float32", "bfloat16", "int8":
        subprocess.run(
            [lamina, "predict", "m.keras", "x.npy", "--precision", precision, "--output", "y.npy"], check=True
        )
        classes[precision] = np.load("y.npy").argmax(-1)
    return classes


def fashion(name: str, header: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress((FASHION / f"{name}-ubyte.gz").read_bytes()), "uint8", offset=header)


def check_fashion(lamina: Path) -> bool:
    train, test = (
        fashion(f"{part}-images-idx3", 16).reshape(-1, 28, 28, 1).astype("float32") for part in ("train", "t10k")
    )
    labels = fashion("t10k-labels-idx1", 8)
    points = {key: 100 * np.mean(y == labels) for key, y in top_classes(lamina, EXAMPLE, train[:500], test).items()}
    print("Fashion-MNIST's test accuracy:", ", ".join(f"{value:.2f}% in {key}" for key, value in points.items()))
    return points["float32"] - points["int8"] < 0.5 and points["float32"] - points["bfloat16"] < 0.1


def resnet50() -> keras.Model:
    weights = safetensors.numpy.load_file(huggingface_hub.hf_hub_download("timm/resnet50.a1_in1k", "model.safetensors"))

    def convolve(x: keras.KerasTensor, conv: str, norm: str, stride: int = 1) -> keras.KerasTensor:
        kernel = weights[f"{conv}.weight"].transpose(2, 3, 1, 0)
        product = layers.Conv2D(kernel.shape[3], kernel.shape[0], stride, use_bias=False, name=conv)
        normalization = layers.BatchNormalization(epsilon=1e-5, name=norm)
        y = normalization(product(layers.ZeroPadding2D(kernel.shape[0] // 2)(x) if kernel.shape[0] > 1 else x))
        product.set_weights([kernel])
        normalization.set_weights(
            [weights[f"{norm}.{key}"] for key in ("weight", "bias", "running_mean", "running_var")]
        )
        return y

    image = keras.Input((224, 224, 3))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(layers.ReLU()(convolve(image, "conv1", "bn1", 2))))
    for stage, blocks in enumerate((3, 4, 6, 3), 1):
        for index in range(blocks):
            block, stride, y = f"layer{stage}.{index}", 2 if stage > 1 and index == 0 else 1, x
            for step in 1, 2, 3:
                y = convolve(y, f"{block}.conv{step}", f"{block}.bn{step}", stride if step == 2 else 1)
                y = layers.ReLU()(y) if step < 3 else y
            skip = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride) if index == 0 else x
            x = layers.ReLU()(layers.Add()([y, skip]))
    head = layers.Dense(1000, "softmax", name="fc")
    model = keras.Model(image, head(layers.GlobalAveragePooling2D()(x)))
    head.set_weights([weights["fc.weight"].T, weights["fc.bias"]])
    return model


def crops(count: int, rng: np.random.Generator) -> np.ndarray:
    """Squares of half a photograph's height or more, normalized as the weights expect."""
    photographs = [skimage.io.imread(Path(skimage.data.data_dir, name)) / 255 for name in PHOTOGRAPHS]
    squares = []
    for index in range(count):
        photograph = np.atleast_3d(photographs[index % len(photographs)])[..., :3]
        side = int(min(photograph.shape[:2]) * rng.uniform(0.5, 1))
        top, left = (rng.integers(size - side + 1) for size in photograph.shape[:2])
        square = skimage.transform.resize(photograph[top : top + side, left : left + side], (224, 224))
        squares.append((square - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    return np.array(squares, "float32")


def check_resnet(lamina: Path) -> bool:
    model, rng = resnet50(), np.random.default_rng(0)
    model.save("resnet.keras")
    samples, x = crops(96, rng), crops(300, rng)
    expected = model.predict(x, verbose=0).argmax(-1)
    kept = {
        key: 100 * np.mean(y == expected) for key, y in top_classes(lamina, Path("resnet.keras"), samples, x).items()
    }
    print(f"ResNet-50 keeps Keras' top class, of {len(set(expected))} in all, on {len(x)} crops:", end=" ")
    print(", ".join(f"{value:.1f}% in {key}" for key, value in kept.items()))
    return min(kept.values()) >= 97


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    executable = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        sys.exit(not all([check_fashion(executable), check_resnet(executable)]))
