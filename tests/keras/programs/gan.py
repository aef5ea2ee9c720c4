import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

keras.utils.set_random_seed(0)
images = np.load("images.npy")
generator = keras.Sequential(
    [keras.Input((8,)), layers.Dense(8 * 8 * 8), layers.LeakyReLU(), layers.Reshape((8, 8, 8))]
)
generator.add(layers.Conv2DTranspose(1, 4, strides=2, padding="same", activation="sigmoid"))
hidden = [layers.Conv2D(8, 4, strides=2), layers.LeakyReLU(), layers.Flatten(), layers.Dropout(0.2)]
critic = keras.Sequential([keras.Input((16, 16, 1)), *hidden, layers.Dense(1)])
optimizers = [keras.optimizers.Adam(beta_1=0.5) for _ in range(2)]


def error(pictures, label):
    logits = critic(pictures, training=True)
    return keras.losses.BinaryCrossentropy(from_logits=True)(ops.full_like(logits, label), logits)


@tf.function
def step(real):
    with tf.GradientTape() as tape:
        loss = error(real, 1) + error(generator(tf.random.normal((32, 8))), 0)
    optimizers[0].apply(tape.gradient(loss, critic.trainable_weights), critic.trainable_weights)
    with tf.GradientTape() as tape:
        loss = error(generator(tf.random.normal((32, 8))), 1)
    optimizers[1].apply(tape.gradient(loss, generator.trainable_weights), generator.trainable_weights)


for _ in range(300):
    step(images[np.random.randint(0, 400, 32)])
fakes = generator.predict(np.random.normal(size=(16, 8)))
print("brightness", fakes.mean())
keras.utils.save_img("fakes.png", fakes.reshape(-1, 16, 1) * 255, scale=False)
generator.save("gan.keras")
