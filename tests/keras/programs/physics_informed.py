import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

keras.utils.set_random_seed(0)
u = keras.Sequential([keras.Input((1,)), layers.Dense(16, "tanh"), layers.Dense(16, "tanh"), layers.Dense(1)])
optimizer = keras.optimizers.Adam(0.005)


@tf.function
def step():
    times, start = tf.random.uniform((64, 1), 0, 3), tf.zeros((1, 1))
    bend = tf.gradients(tf.gradients(u(times), times), times)[0]
    residual = ops.mean(ops.square(bend + u(times)))
    loss = residual + ops.sum(ops.square(u(start)) + ops.square(tf.gradients(u(start), start)[0] - 1))
    optimizer.apply(tf.gradients(loss, [weight.value for weight in u.trainable_weights]), u.trainable_weights)


for _ in range(1000):
    step()

times = np.arange(30).reshape(30, 1) / 10
print("error", np.abs(u.predict(times) - np.sin(times)).max())
u.save("physics_informed.keras")
