import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

keras.utils.set_random_seed(0)
images = np.load("images.npy")
image = keras.Input((16, 16, 1))
x = layers.Conv2D(16, 3, strides=2, padding="same", activation="relu")(image)
x = layers.Dense(32, activation="relu")(layers.Flatten()(x))
encoder = keras.Model(image, [layers.Dense(4)(x), layers.Dense(4)(x)])

decoder = keras.Sequential([keras.Input((4,)), layers.Dense(8 * 8 * 8, activation="relu"), layers.Reshape((8, 8, 8))])
decoder.add(layers.Conv2DTranspose(1, 3, strides=2, padding="same", activation="sigmoid"))
optimizer, weights = keras.optimizers.Adam(0.005), encoder.trainable_weights + decoder.trainable_weights


@tf.function
def step(batch):
    with tf.GradientTape() as tape:
        mean, log_variance = encoder(batch)
        z = mean + ops.exp(log_variance / 2) * tf.random.normal(ops.shape(mean))
        error = ops.sum(keras.losses.binary_crossentropy(batch, decoder(z)), (1, 2))
        divergence = ops.sum(ops.square(mean) + ops.exp(log_variance) - log_variance - 1, 1) / 2
        loss = ops.mean(error + divergence)
    optimizer.apply(tape.gradient(loss, weights), weights)
    return loss


for count in range(301):
    loss = step(images[np.random.randint(0, 400, 32)])
    if count % 100 == 0:
        print("loss", float(loss))
encoder.save("vae_encoder.keras")
decoder.save("vae_decoder.keras")
