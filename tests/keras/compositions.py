"""Models made of random layers with random options."""

import contextlib

import numpy as np

ACTIVATIONS = [None, "relu", "tanh", "sigmoid", "elu", "softmax", "gelu", "softplus", "hard_sigmoid"]


class Composer:
    def __init__(self, keras, rng):
        self.keras, self.layers, self.rng, self.pick, self.pool = keras, keras.layers, rng, rng.choice, []

    def chance(self, share):
        return self.rng.random() < share

    def one_of(self, *makers):
        return self.pick(makers)()

    def pointwise(self, x):
        layers, pick, trainable = self.layers, self.pick, self.chance(0.8)
        return self.one_of(
            lambda: layers.Dense(x.shape[-1], activation=pick(ACTIVATIONS), trainable=trainable),
            lambda: layers.BatchNormalization(axis=pick([-1, -1, 1]), center=self.chance(0.8), trainable=trainable),
            lambda: layers.LayerNormalization(axis=pick([-1, 1])),
            lambda: layers.ReLU(pick([None, 1.0]), pick([0, 0.2]), pick([0, 0.3])),
            lambda: layers.PReLU(),
            lambda: layers.ThresholdedReLU(0.3),
            lambda: layers.Activation(pick(ACTIVATIONS)),
            lambda: layers.Rescaling(0.5, 1.0),
            lambda: layers.Dropout(0.3),
            lambda: layers.Identity(),
        )(x)

    def window(self, x):
        rank, pick = len(x.shape) - 2, self.pick

        def sizes(most):
            return tuple(self.rng.randint(1, most) for _ in range(rank))

        def kind(name):
            return getattr(self.layers, name.format(rank))

        filters, padding, pool = self.rng.randint(1, 9), pick(["valid", "same"]), pick(["Max", "Average"])
        steps = pick([{}, dict(strides=self.rng.randint(1, 3)), dict(dilation_rate=2)])
        options = dict(activation=pick(ACTIVATIONS), use_bias=self.chance(0.7), padding=padding)
        return self.one_of(
            lambda: kind("Conv{}D")(filters, sizes(4), **steps, **options),
            lambda: kind("Conv{}DTranspose")(filters, sizes(4), strides=sizes(2), **options),
            lambda: kind("DepthwiseConv{}D")(sizes(3), depth_multiplier=pick([1, 2]), **steps, **options),
            lambda: kind("SeparableConv{}D")(filters, sizes(3), **steps, **options),
            lambda: kind("LocallyConnected{}D")(filters, sizes(3), strides=sizes(2), activation=pick(ACTIVATIONS)),
            lambda: kind(pool + "Pooling{}D")(sizes(3), strides=sizes(2), padding=padding),
            lambda: kind("Adaptive" + pool + "Pooling{}D")(sizes(4)),
            lambda: kind("Global" + pool + "Pooling{}D")(keepdims=True),
            lambda: kind("ZeroPadding{}D")(pick([0, 1, 2])),
            lambda: kind("Cropping{}D")(pick([0, 1])),
            lambda: kind("UpSampling{}D")(2),
        )(x)

    def framing(self, x):
        layers, size = self.layers, (self.rng.randint(2, 12), self.rng.randint(2, 12))
        interpolation = self.pick(["nearest", "bilinear", "bicubic", "area", "lanczos5"])
        fitting = self.pick([{}, dict(crop_to_aspect_ratio=True), dict(pad_to_aspect_ratio=True), dict(antialias=True)])
        if len(x.shape) != 4:
            return self.window(x)
        return self.one_of(
            lambda: layers.Resizing(*size, interpolation=interpolation, **fitting),
            lambda: layers.CenterCrop(*size),
            lambda: layers.UpSampling2D((2, 3), interpolation=self.pick(["bilinear", "bicubic"])),
            lambda: self.keras.Sequential([layers.RandomFlip(), layers.RandomZoom(0.2)]),
        )(x)

    def merge(self, x):
        layers = self.layers
        alike = [other for other in self.pool if tuple(other.shape) == tuple(x.shape)]
        kinds = [layers.Add, layers.Multiply, layers.Subtract, layers.Maximum, layers.Average, layers.Concatenate]
        merge = layers.Concatenate(axis=1) if self.chance(0.1) else self.pick(kinds)()
        return merge([x, self.pick(alike) if self.chance(0.6) else self.pointwise(x)])

    def nested(self, x):
        start = self.keras.Input(x.shape[1:])
        end = self.pointwise(self.pointwise(start))
        model = self.keras.Model(start, self.layers.Add()([start, end]) if self.chance(0.5) else end)
        if self.chance(0.2):
            model.trainable = False
        return model(model(x)) if self.chance(0.5) else model(x)

    def shared(self, x):
        layer = self.layers.Dense(x.shape[-1], activation="tanh")
        if self.chance(0.3):
            return layer(self.keras.Sequential([self.keras.Input(x.shape[1:]), layer])(x))
        return layer(self.pointwise(layer(x)))

    def recurrent(self, x):
        kind, units = self.pick([self.layers.LSTM, self.layers.GRU, self.layers.SimpleRNN]), self.pick([x.shape[-1], 3])
        if self.chance(0.3):
            return self.layers.Bidirectional(kind(units, return_sequences=True), self.pick(["concat", "sum"]))(x)
        layer = kind(units, return_sequences=True, go_backwards=self.chance(0.2))
        if self.chance(0.3):
            return layer(x, initial_state=kind(units, return_state=True)(self.pick(self.pool))[1:])
        return layer(x)

    def attention(self, x):
        layers, value = self.layers, self.pick(self.pool)
        heads = layers.MultiHeadAttention(2, 3, dropout=self.pick([0.0, 0.1]))
        return self.one_of(
            lambda: heads(x, value, use_causal_mask=self.chance(0.5)),
            lambda: layers.Attention(use_scale=True)([x, self.pointwise(x)]),
            lambda: layers.TimeDistributed(layers.Dense(4, activation=self.pick(ACTIVATIONS)))(x),
            lambda: layers.Masking()(layers.ReLU()(layers.Dense(2)(x))),
            lambda: x * 2 + self.pointwise(x),
        )

    def grow(self, steps):
        for _ in range(self.rng.randint(3, 8)):
            with contextlib.suppress(Exception):  # the layer does not fit, or this generation lacks it
                y = self.pick(steps)(self.pool[-1] if self.chance(0.75) else self.pick(self.pool))
                if 0 < np.prod([size or 1 for size in y.shape[1:]]) < 20000 and 0 not in y.shape:
                    self.pool.append(y)
        return [self.pool[-1], *([self.pick(self.pool[1:-1])] if len(self.pool) > 2 and self.chance(0.4) else [])]

    def images(self):
        self.pool = [self.keras.Input(self.pick([(11, 3), (8, 9, 2), (7, 7, 5), (4, 5, 4, 2)]))]
        steps = [self.window, self.window, self.framing, self.pointwise, self.merge, self.nested, self.shared]
        return self.keras.Model(self.pool[0], self.grow(steps))

    def embedded(self, start, ids, size):
        self.pool = [self.layers.Embedding(size, 4, mask_zero=self.chance(0.75))(ids) for _ in range(2)]
        steps = [self.pointwise, self.nested, self.shared, *[self.merge, self.recurrent, self.attention] * 2]
        outputs = self.grow(steps)
        last = self.pick([self.layers.GRU(2), self.layers.GlobalAveragePooling1D()])
        return self.keras.Model(start, [*outputs, last(self.pool[-1])])

    def sequences(self):
        ids = self.keras.Input((6,), dtype="int32")
        return self.embedded(ids, ids, 3)

    def sentences(self, count):
        pieces = ["the", "The", "cat", "é", "É", "a.b", "!", "1", "日本", " ", " ", " ", " ", "\t", "\u00a0", "'", "-"]
        return np.array(
            [["x " + "".join(self.rng.choices(pieces, k=self.rng.randint(0, 14)))] for _ in range(count)], object
        )

    def text(self):
        pick, mode = self.pick, self.pick(["int", "int", "multi_hot", "count", "tf_idf"])
        vectorizer = self.layers.TextVectorization(
            max_tokens=pick([8, 30]),
            standardize=pick(["lower_and_strip_punctuation", "lower", "strip_punctuation", None]),
            split=pick(["whitespace", "character"]),
            ngrams=pick([None, 2, (1, 3)]),
            output_mode=mode,
            **(
                dict(output_sequence_length=pick([None, 5]))
                if mode == "int"
                else dict(pad_to_max_tokens=self.chance(0.5))
            ),
        )
        vectorizer.adapt(self.sentences(20)[:, 0].tolist())
        text = self.keras.Input((1,), dtype="string")
        if mode == "int":
            return self.embedded(text, vectorizer(text), 30)
        return self.keras.Model(text, self.layers.Dense(2)(vectorizer(text)))
