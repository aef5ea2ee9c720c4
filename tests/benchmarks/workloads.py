"""The models to time, with random weights that behave like trained ones, and their inputs."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
from keras import layers


def mlp() -> keras.Model:
    hidden = [layers.Dense(64, "relu") for _ in range(2)]
    return keras.Sequential([keras.Input((32,)), *hidden, layers.Dense(10, "softmax")])


def mnist_cnn() -> keras.Model:
    x = image = keras.Input((28, 28, 1))
    for filters in (32, 64):
        x = layers.MaxPooling2D()(layers.Conv2D(filters, 3, activation="relu")(x))
    return keras.Model(image, layers.Dense(10, "softmax")(layers.Flatten()(x)))


def recurrent(layer: keras.Layer) -> keras.Model:
    return keras.Sequential([keras.Input((100, 32)), layer, layers.Dense(10)])


def encoder_block() -> keras.Model:
    def add_and_normalize(skip: keras.KerasTensor, branch: keras.KerasTensor) -> keras.KerasTensor:
        return layers.LayerNormalization()(layers.Add()([skip, branch]))

    tokens = keras.Input((128, 256))
    attended = add_and_normalize(tokens, layers.MultiHeadAttention(num_heads=4, key_dim=64)(tokens, tokens))
    widened = layers.Dense(1024, "relu")(attended)
    return keras.Model(tokens, add_and_normalize(attended, layers.Dense(256)(widened)))


def unet() -> keras.Model:
    def convolve_twice(x: keras.KerasTensor, filters: int) -> keras.KerasTensor:
        for _ in range(2):
            x = layers.Conv2D(filters, 3, padding="same", use_bias=False)(x)
            x = layers.ReLU()(layers.BatchNormalization()(x))
        return x

    x = image = keras.Input((128, 128, 3))
    skips = []
    for filters in (16, 32, 64):
        skips.append(convolve_twice(x, filters))
        x = layers.MaxPooling2D()(skips[-1])
    x = convolve_twice(x, 128)
    for skip in reversed(skips):
        filters = skip.shape[-1]
        x = convolve_twice(layers.Concatenate()([layers.Conv2DTranspose(filters, 2, strides=2)(x), skip]), filters)
    return keras.Model(image, layers.Conv2D(1, 1, activation="sigmoid")(x))


# The other workloads are Keras applications with their default arguments.
BUILDERS = {
    "mlp": mlp,
    "mnist-cnn": mnist_cnn,
    "lstm": lambda: recurrent(layers.LSTM(128)),
    "transformer": encoder_block,
    "gru": lambda: recurrent(layers.Bidirectional(layers.GRU(128))),
    "unet": unet,
    "MobileNetV3Small": lambda: keras.applications.MobileNetV3Small((224, 224, 3), weights=None),
}


def build(name: str) -> keras.Model:
    keras.utils.set_random_seed(0)
    model = BUILDERS[name]() if name in BUILDERS else getattr(keras.applications, name)(weights=None)
    if isinstance(model, keras.Sequential):
        model = keras.Model(model.inputs[0], model.outputs[0])
    calibrate(model, np.random.default_rng(0))
    return model


def calls(model: keras.Model) -> Iterator[Any]:
    """Keras' nodes after the input, in an order in which they can run."""
    for depth in sorted(model._nodes_by_depth, reverse=True):
        yield from (node for node in model._nodes_by_depth[depth] if not node.is_input)


def samples(model: keras.Model, count: int, rng: np.random.Generator) -> np.ndarray:
    """Noise on a level that differs by sample and channel: global pooling would average noise alone away."""
    shape = model.input_shape[1:]
    x = 0.8 * rng.random((count, *shape)) + 0.2 * rng.random((count, *[1] * (len(shape) - 1), shape[-1]))
    takes_bytes = isinstance(model.layers[1], layers.Rescaling)
    return (255 * x if takes_bytes else x).astype("float32")


def calibrate(model: keras.Model, rng: np.random.Generator) -> None:
    """Fits each layer to what reaches it, so that activations stay near 1 at any depth.

    With Keras' initial weights they shrink into denormals, which are slow, and every input gives the same output.
    """
    for weight in model.weights:
        if weight.name == "bias":
            weight.assign(rng.normal(0, 0.1, weight.shape))
        elif weight.name == "beta":  # mostly positive, where activations are nearly linear and do not amplify rounding
            weight.assign(rng.normal(0.4, 0.4, weight.shape))
        elif weight.name == "gamma":
            weight.assign(rng.uniform(0.8, 1.2, weight.shape))

    values = {id(model.inputs[0]): samples(model, 4, rng)}
    for node in calls(model):
        args, kwargs = node.arguments.fill_in(values)
        layer = node.operation
        if isinstance(layer, layers.BatchNormalization | layers.Normalization):
            fit_statistics(layer, np.asarray(args[0]))
        elif isinstance(layer, layers.Dense | layers.Conv2D | layers.DepthwiseConv2D | layers.Conv2DTranspose):
            fit_kernel(layer, args[0])
        values[id(node.outputs[0])] = layer(*args, **kwargs)


def fit_statistics(layer: keras.Layer, x: np.ndarray) -> None:
    x = x.reshape(-1, x.shape[-1])
    # Removing much of the mean makes a deep random network chaotic, so that other inputs blow up.
    mean = x.mean(axis=0) / 10
    variance = np.square(x - mean).mean(axis=0)
    variance = (variance + variance.mean()) / 2  # a channel that is nearly dead must not be blown up
    if isinstance(layer, layers.Normalization):
        layer.set_weights([mean, variance, np.array(len(x))])
    else:
        layer.moving_mean.assign(mean)
        layer.moving_variance.assign(variance)


def fit_kernel(layer: keras.Layer, x: Any) -> None:
    activation, layer.activation = layer.activation, keras.activations.linear
    products = np.asarray(layer(x)) - (layer.bias.numpy() if layer.use_bias else 0)
    layer.activation = activation
    # A steep gate opens further as its input grows, and a chain of them makes some inputs blow up.
    target = 0.25 if activation is keras.activations.sigmoid else 1
    layer.kernel.assign(layer.kernel * (target / np.sqrt(np.square(products).mean())))
