"""Random models whose point is how their layers are called, nested, wrapped and frozen.

Every tensor has one shape, and so most weights do, which lets any two of them be swapped unnoticed.
"""

import contextlib

import numpy as np
from compositions import Composer

STEPS, WIDTH = 4, 3


class CallComposer(Composer):
    def __init__(self, keras, rng, depth=0):
        super().__init__(keras, rng)
        self.depth, self.is_old, self.flags = depth, not hasattr(keras, "ops"), None

    def other(self):
        return self.pick(self.pool)

    def constant(self, *shape):
        import tensorflow as tf

        return tf.constant(np.reshape([self.rng.uniform(-1, 1) for _ in range(np.prod(shape))], shape), "float32")

    def mask(self):
        """It keeps the first step, since the back ends disagree on a sequence with none."""
        return self.flags > self.pick([0, 1])

    def scores(self, x):
        """What a nested model can make masks from. They are far from the thresholds, and high at the first step."""
        row = np.array([[2, *self.rng.choices([-1, 2], k=STEPS - 1)]], "float32")
        return x[:, :, 0] * 0 + row

    def maybe_mask(self):
        return self.mask() if self.flags is not None and self.chance(0.6) else None

    def penalty(self):
        """Keras 2 leaves it out of most layers' configs."""
        return (
            dict(activity_regularizer=self.keras.regularizers.L2(0.02)) if self.chance(0.15) and not self.is_old else {}
        )

    def dense(self, x):
        layers, options = self.layers, dict(trainable=self.chance(0.85))
        if not self.is_old and self.chance(0.1):
            return layers.Dense(WIDTH, lora_rank=2, **options)(x)
        activation = layers.PReLU() if not self.is_old and self.chance(0.05) else "tanh"
        layer = layers.Dense(WIDTH, activation=activation, **options)
        return layer(inputs=x) if self.chance(0.2) else layer(x)

    def plain(self, x):
        layers = self.layers
        return self.one_of(
            lambda: layers.LayerNormalization(epsilon=0.1, **self.penalty())(x),
            lambda: layers.BatchNormalization(epsilon=0.1, trainable=self.chance(0.7))(x),
            lambda: layers.Activation(self.pick(["linear", "tanh"]), **self.penalty())(x),
            lambda: layers.Dropout(0.0, **self.penalty())(x),
            lambda: layers.Identity()(x),
            lambda: layers.Conv1D(WIDTH, 1, **({} if self.is_old else dict(lora_rank=self.pick([None, 1]))))(x),
            lambda: layers.Softmax(**self.penalty())(x, self.mask()[..., None]),
        )

    def merge(self, x):
        layers = self.layers
        kind = self.pick([layers.Add, layers.Add, layers.Multiply, layers.Average, layers.Subtract])
        operands = [x, self.constant(1, STEPS, WIDTH) if self.chance(0.2) else self.other()]
        return kind(**self.penalty())(operands[:: self.pick([1, -1])])

    def heads(self, x):
        layers = self.layers
        grouped = not self.is_old and self.chance(0.25)
        layer = layers.GroupQueryAttention(2, 2, 1) if grouped else layers.MultiHeadAttention(1, 2)
        tensors = [("query", x), ("value", self.other()), *([("key", self.other())] * self.chance(0.5))]
        positional = self.rng.randint(0, len(tensors))
        named = tensors[positional:]
        for name in ("query_mask", "value_mask", "key_mask"):
            if not self.is_old and self.flags is not None and self.chance(0.15):
                named.append((name, self.mask()))
        if self.chance(0.2):
            triangle = self.constant(1, 1, 1) * 0 + np.tril(np.ones((1, STEPS, STEPS), "float32")) > 0
            named.append(("attention_mask", self.mask()[:, None] if self.chance(0.5) else triangle))
        self.rng.shuffle(named)
        return layer(*(tensor for _, tensor in tensors[:positional]), **dict(named))

    def single_head(self, x):
        layer = self.pick([self.layers.Attention, self.layers.AdditiveAttention])(use_scale=True)
        masks = dict(mask=[self.maybe_mask(), self.maybe_mask()]) if self.chance(0.5) else {}
        return layer([x, self.other()], **masks)

    def state(self):
        return self.layers.Dense(WIDTH, activation="tanh")(self.other()[:, 0])

    def cell(self):
        layers = self.layers
        return self.pick([layers.LSTMCell, layers.GRUCell, layers.SimpleRNNCell])(WIDTH, trainable=self.chance(0.85))

    def states_of(self, cell):
        if hasattr(cell, "cells"):
            return [states if len(states) > 1 else states[0] for states in map(self.states_of, cell.cells)]
        return [self.state() for _ in range(2 if "LSTM" in type(cell).__name__ else 1)]

    def recurrent(self, x):
        layers, options = self.layers, dict(return_sequences=True, trainable=self.chance(0.85))
        layer = self.one_of(
            lambda: self.pick([layers.LSTM, layers.GRU, layers.SimpleRNN])(WIDTH, **options),
            lambda: layers.RNN(self.cell(), **options),
            lambda: layers.RNN([self.cell(), self.cell()], **options),
        )
        named = dict(initial_state=self.states_of(layer.cell)) if self.chance(0.4) else {}
        if self.chance(0.2):
            named = {name: states + self.states_of(layer.cell) for name, states in named.items()}
            layer = layers.Bidirectional(layer, "sum")
        if self.chance(0.4):
            named["mask"] = self.maybe_mask()
        if self.is_old or self.chance(0.6):
            return layer(x, **named)
        return (
            layer(sequences=x, **named) if self.chance(0.5) else layer(x, named.get("initial_state"), named.get("mask"))
        )

    def one_step(self, x):
        cell = self.layers.StackedRNNCells([self.cell(), self.cell()]) if self.chance(0.2) else self.cell()
        states = self.states_of(cell)
        _, states = cell(x[:, 1], states=states) if self.chance(0.5) else cell(x[:, 1], states)
        last = states[-1][-1] if isinstance(states[-1], list) else states[-1]
        return self.layers.Add()([x, self.layers.RepeatVector(STEPS)(last)])

    def freeze_parts(self, model):
        if self.chance(0.3):
            model.trainable = False
        for layer in model.layers:
            if self.chance(0.25) and not layer.name.startswith("input") and getattr(layer, "lora_rank", None) is None:
                layer.trainable = not layer.trainable
        return model

    def structure(self, count):
        """A function that arranges so many values in lists and dictionaries."""
        order = self.rng.sample("abc", count)
        forms = [list, lambda values: dict(zip(order, values, strict=True))]
        if count > 1:
            forms += [
                lambda values: {"z": list(values[:-1]), "a": values[-1]},
                lambda values: [values[0], list(values[1:])],
            ]
        return self.pick(forms if count > 1 else [lambda values: values[0], lambda values: values[0], *forms])

    def flatten(self, nest):
        import tensorflow as tf

        return tf.nest.flatten(nest)

    def nested(self, x):
        inner, count = CallComposer(self.keras, self.rng, self.depth + 1), self.pick([1, 1, 2, 3])
        starts = [self.keras.Input((STEPS, WIDTH)) for _ in range(count)]
        inner.pool = list(starts)
        inner.flags = self.scores(starts[-1]) if self.chance(0.3) else None
        inner.extend(self.rng.randint(1, 3))
        ends = [inner.pool[-1] if count == 1 else self.layers.Add()([inner.pool[-1], *starts])]
        ends += [inner.dense(inner.other())] * self.chance(0.3)
        pack = self.structure(count)
        model = self.freeze_parts(self.keras.Model(pack(starts), self.structure(len(ends))(ends)))
        for _ in range(self.pick([1, 1, 2])):
            masks = dict(mask=pack([self.maybe_mask() for _ in starts])) if self.chance(0.3) else {}
            x, *rest = self.flatten(model(pack([x, *(self.other() for _ in starts[1:])]), **masks))
            self.pool += rest
        return x

    def chain(self, *shape):
        stack = [self.layers.Dense(WIDTH, activation="tanh") for _ in range(self.rng.randint(2, 3))]
        self.rng.shuffle(stack)
        if self.chance(0.5):
            return self.freeze_parts(self.keras.Sequential([self.keras.Input(shape), *stack]))
        start = end = self.keras.Input(shape)
        for layer in stack:
            end = layer(end)
        return self.freeze_parts(self.keras.Model(start, end))

    def wrapped(self, x):
        if self.chance(0.4):
            return self.chain(STEPS, WIDTH)(x)
        if self.is_old and self.chance(0.3):
            starts = [self.keras.Input((WIDTH,)) for _ in range(2)]
            pair = self.keras.Model(starts, self.layers.Subtract()([self.chain(WIDTH)(start) for start in starts]))
            return self.layers.TimeDistributed(pair)([x, self.other()])
        return self.layers.TimeDistributed(self.chain(WIDTH), trainable=self.chance(0.85))(x)

    def extend(self, count):
        steps = [self.dense, self.dense, self.plain, self.merge, self.merge, self.heads, self.heads, self.single_head]
        steps += [self.recurrent, self.one_step, self.wrapped, self.shared, *[self.nested] * (3 - 2 * self.depth)]
        for _ in range(count):
            with contextlib.suppress(Exception):  # this generation lacks the call
                y = self.pick(steps)(self.pool[-1] if self.chance(0.6) else self.other())
                if tuple(y.shape[1:]) == (STEPS, WIDTH):
                    self.pool.append(y)

    def calls(self):
        self.flags = self.keras.Input((STEPS,), dtype="int32", name="ids")
        numbers = self.keras.Input((STEPS, WIDTH), name="numbers")
        self.pool = [self.layers.Embedding(3, WIDTH, mask_zero=self.chance(0.7))(self.flags) for _ in range(2)]
        self.pool.insert(self.rng.randint(0, 2), self.dense(numbers))
        self.extend(self.rng.randint(2, 5))
        pooled = [self.layers.GlobalAveragePooling1D()(x) for x in self.pool[: self.pick([3, -1])]]
        outputs = [self.pool[-1], self.layers.Dense(WIDTH)(self.layers.Concatenate()(pooled))]
        model = self.keras.Model([self.flags, numbers], outputs)
        if self.is_old and self.chance(0.15):
            import tensorflow as tf

            model.add_loss(0.1 * tf.reduce_mean(tf.square(self.dense(self.other()))))
        return model

    def inputs(self, rng, count=3):
        ids = rng.integers(0, 3, (count, STEPS)).astype("int32")
        ids[:, 0] = 2
        return [ids, rng.uniform(-1, 1, (count, STEPS, WIDTH)).astype("float32")]
