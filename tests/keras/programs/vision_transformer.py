import keras
from keras import layers, ops

keras.utils.set_random_seed(0)
options = {"image_size": (16, 16), "seed": 1, "validation_split": 0.2, "subset": "both"}
training, validation = keras.utils.image_dataset_from_directory("shapes", **options)
image = keras.Input((16, 16, 3))
x = layers.RandomFlip()(image / 255)
x = layers.Reshape((16, 48))(ops.image.extract_patches(x, 4))
positions = ops.cumsum(ops.ones_like(x[:, :, 0], "int32"), 1) - 1
x = layers.Dense(32)(x) + layers.Embedding(16, 32)(positions)
for _ in range(2):
    normal = layers.LayerNormalization()(x)
    x = x + layers.MultiHeadAttention(2, 16)(normal, normal)
    x = x + layers.Dense(32)(layers.Dense(64, activation="gelu")(layers.LayerNormalization()(x)))
model = keras.Model(image, layers.Dense(2)(layers.GlobalAveragePooling1D()(layers.LayerNormalization()(x))))

model.compile(keras.optimizers.AdamW(0.002), keras.losses.SparseCategoricalCrossentropy(True), metrics=["acc"])
model.fit(training, epochs=12, validation_data=validation)
print("accuracy", model.evaluate(validation)[1])
model.save("vision_transformer.keras")
