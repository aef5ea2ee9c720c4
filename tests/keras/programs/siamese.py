import keras
import numpy as np
from keras import layers, ops

keras.utils.set_random_seed(0)
images = np.load("images.npy")
labels = np.load("labels.npy")
partners = np.random.randint(0, 400, 400)
pairs = [images, images[partners]]
differ = (labels != labels[partners])[:, None] * 1.0

tower = keras.Sequential([layers.Conv2D(8, 3, activation="relu"), layers.GlobalMaxPooling2D(), layers.Dense(4)])
left = keras.Input((16, 16, 1))
right = keras.Input((16, 16, 1))
gap = tower(left) - tower(right)
model = keras.Model([left, right], ops.sqrt(ops.sum(gap * gap, 1, keepdims=True) + 1e-7))


def contrastive(differs, distance):
    return ops.mean((1 - differs) * ops.square(distance) + differs * ops.square(ops.relu(1 - distance)), 1)


model.compile(keras.optimizers.Adam(0.01), contrastive, metrics=["binary_accuracy"])
model.fit(pairs, differ, epochs=15, validation_split=0.2)
print("accuracy", model.evaluate(pairs, differ)[1])
model.save("siamese.keras")
