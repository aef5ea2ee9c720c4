import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(0)
images = np.load("images.npy")
masks = np.load("masks.npy")


def block(x, filters):
    return layers.ReLU()(layers.BatchNormalization(momentum=0.8)(layers.Conv2D(filters, 3, padding="same")(x)))


x = image = keras.Input((None, None, 1))
skips = []
for filters in (4, 8):
    skips.append(block(x, filters))
    x = layers.MaxPooling2D(2)(skips[-1])
x = block(x, 16)
for filters in (8, 4):
    x = block(layers.Concatenate()([layers.Conv2DTranspose(filters, 2, strides=2)(x), skips.pop()]), filters)
model = keras.Model(image, layers.Conv2D(1, 1, activation="sigmoid")(x))

model.compile(keras.optimizers.Adam(0.01), keras.losses.Dice(), metrics=[keras.metrics.BinaryIoU()])
model.fit(images, masks, epochs=4, validation_split=0.2)
print("IoU", model.evaluate(images, masks)[1])
keras.utils.save_img("mask.png", model.predict(images[:1])[0] * 255, scale=False)
model.save("unet.keras")
