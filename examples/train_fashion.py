"""Train fashion.keras with Keras 3, and write the first three test images to fashion.npy.

The data is Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf of Zalando Research (MIT licence), from
Debian's package dataset-fashion-mnist.
"""

import gzip
from pathlib import Path

import keras
import numpy as np
from keras import layers
from numpy.typing import NDArray

DATA = Path("/usr/share/datasets/fashion-mnist")
HERE = Path(__file__).parent


def read(part: str) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    images = gzip.decompress((DATA / f"{part}-images-idx3-ubyte.gz").read_bytes())
    labels = gzip.decompress((DATA / f"{part}-labels-idx1-ubyte.gz").read_bytes())
    return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 28, 28, 1), np.frombuffer(labels, np.uint8, offset=8)


def main() -> None:
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input((28, 28, 1), name="image"),
            layers.Rescaling(1 / 255),
            layers.ZeroPadding2D(2),
            layers.Conv2D(12, 5, strides=2, activation="relu"),
            layers.Conv2D(24, 3, activation="relu"),
            layers.MaxPooling2D(),
            layers.Flatten(),
            layers.Dense(10, activation="softmax", name="probabilities"),
        ],
        name="fashion",
    )
    model.compile(keras.optimizers.Adam(0.003), "sparse_categorical_crossentropy", metrics=["accuracy"])
    images, labels = read("t10k")
    model.fit(*read("train"), batch_size=128, epochs=4, validation_data=(images, labels), verbose=2)

    uncompiled = keras.models.clone_model(model)  # leaves the optimizer's state out of the file
    uncompiled.set_weights(model.get_weights())
    uncompiled.save(HERE / "fashion.keras")
    np.save(HERE / "fashion.npy", images[:3])


if __name__ == "__main__":
    main()
