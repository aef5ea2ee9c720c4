import keras
from keras import layers

keras.utils.set_random_seed(0)
options = {"image_size": (16, 16), "seed": 1, "validation_split": 0.2, "subset": "both"}
training, validation = keras.utils.image_dataset_from_directory("shapes", **options)
pretrained = keras.saving.load_model("pretrained.keras")
base = keras.Model(pretrained.inputs[0], pretrained.get_layer("features").output)
base.trainable = False

image = keras.Input((16, 16, 3))
x = layers.RandomTranslation(0.1, 0.1)(layers.RandomFlip("horizontal")(image))
x = layers.Dropout(0.2)(layers.GlobalMaxPooling2D()(base(x, training=False)))
model = keras.Model(image, layers.Dense(2, activation="softmax")(x))

for rate in (1e-2, 1e-3):
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", metrics=["accuracy"])
    model.fit(training, epochs=6, validation_data=validation)
    base.trainable = True
print("accuracy", model.evaluate(validation)[1])
model.save("transfer_learning.keras")
