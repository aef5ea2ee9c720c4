import keras
from keras import layers, ops

keras.utils.set_random_seed(0)
options = {"seed": 1, "validation_split": 0.2, "subset": "both"}
training, validation = keras.utils.text_dataset_from_directory("reviews", **options)
tokens = layers.TextVectorization(max_tokens=1000, output_sequence_length=12)
tokens.adapt(training.map(lambda text, _: text))

text = keras.Input((1,), dtype="string")
ids = tokens(text)
positions = ops.cumsum(ops.ones_like(ids), 1) - 1
x = layers.Embedding(1000, 16)(ids) + layers.Embedding(12, 16)(positions)
x = layers.LayerNormalization()(x + layers.Dropout(0.1)(layers.MultiHeadAttention(2, 8)(x, x)))
x = layers.LayerNormalization()(x + layers.Dense(16)(layers.Dense(32, activation="relu")(x)))
model = keras.Model(text, layers.Dense(2, activation="softmax")(layers.GlobalAveragePooling1D()(x)))

model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy", metrics=["accuracy"])
model.fit(training, epochs=15, validation_data=validation)
print("accuracy", model.evaluate(validation)[1])
model.save("text_transformer.keras")
