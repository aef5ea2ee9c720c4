import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

keras.utils.set_random_seed(0)
q = keras.Sequential([keras.Input((8,)), layers.Dense(32, activation="relu"), layers.Dense(2)])
target = keras.models.clone_model(q)
optimizer = keras.optimizers.Adam(0.01)


@tf.function
def learn(cells, actions, nexts):
    future = ops.max(target(ops.one_hot(nexts, 8)), 1)
    with tf.GradientTape() as tape:
        values = q(ops.one_hot(cells, 8)) * ops.one_hot(actions, 2)
        loss = keras.losses.Huber()(ops.where(nexts == 7, 1.0, 0.9 * future), ops.sum(values, -1))
    optimizer.apply(tape.gradient(loss, q.trainable_weights), q.trainable_weights)


memory, cell = [], 0
for step in range(1000):
    best = np.argmax(q(ops.one_hot([cell], 8)))
    action = np.random.randint(2) if np.random.rand() < 1 - step / 1500 else best
    after = max(cell + 2 * action - 1, 0)
    memory.append((cell, action, after))
    cell = after % 7
    learn(*np.array(memory)[np.random.randint(0, step + 1, 32)].T)
    if step % 20 == 0:
        target.set_weights(q.get_weights())
print("policy", np.argmax(q.predict(np.eye(8)[:7]), 1))
q.save("dqn.keras")
