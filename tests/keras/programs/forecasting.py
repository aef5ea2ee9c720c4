import keras
import numpy as np
from keras import layers

keras.utils.set_random_seed(0)
table = np.genfromtxt("weather.csv", delimiter=",", names=True)
readings = np.stack([table["temperature"], table["pressure"]], 1)
later = table["temperature"][24 + 5 :]
training = keras.utils.timeseries_dataset_from_array(readings[:500], later, 24, batch_size=32, shuffle=True)
validation = keras.utils.timeseries_dataset_from_array(readings[480:], later[480:], 24)
scaling = layers.Normalization()
scaling.adapt(readings)

model = keras.Sequential([keras.Input((24, 2)), scaling, layers.LSTM(16), layers.Dense(1)])
model.compile(keras.optimizers.Adam(0.03), "mse", metrics=["mae"])
stop = keras.callbacks.EarlyStopping(patience=3, restore_best_weights=True)
model.fit(training, epochs=10, callbacks=[stop], validation_data=validation)
print("error", model.evaluate(validation)[1])
model.save("forecasting.keras")
