import keras
import tensorflow as tf
from keras import ops

model = keras.saving.load_model("pretrained.keras")
body = keras.Model(model.inputs[0], model.get_layer("features").output)
head = keras.Sequential(model.layers[-2:])

image = keras.utils.img_to_array(keras.utils.load_img("shapes/square/1.png"))
features = body(image[None])
with tf.GradientTape() as tape:
    tape.watch(features)
    best = ops.max(head(features))
slopes = tape.gradient(best, features)
heat = ops.relu(ops.sum(features * ops.mean(slopes, (1, 2)), -1, keepdims=True))
heat = ops.image.resize(heat / (ops.max(heat) + 1e-7), (16, 16))[0].numpy()

keras.utils.save_img("grad_cam.png", image / 2 + heat * [127, 0, 0], scale=False)
print("hot share", (heat > 0.5).mean())
