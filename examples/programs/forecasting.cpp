// Forecasts the temperature six hours ahead, from a day of a table.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() {
  setRandomSeed(0);
  const Table table = loadCsv("weather.csv");
  const Tensor readings = table.numbers({"temperature", "pressure"});
  const Tensor later = ops::slice(table.numbers({"temperature"}), {{.start = 24 + 5}});
  auto [training, validation] = timeseriesDataset(readings, later, 24, {.batchSize = 32, .shuffle = true}).split(0.2);
  Normalization scaling;
  scaling.adapt(readings);

  Sequential model({24, 2});
  model.add(scaling).add(LSTM(16)).add(Dense(1));
  model.compile({.optimizer = Adam({.learningRate = 0.03}), .loss = "mse", .metrics = {"mae"}});
  const EarlyStopping stop({.patience = 3, .restoreBestWeights = true});
  model.fit(training, {.epochs = 10, .callbacks = {stop}, .validationDataset = &validation});
  std::cout << "error " << model.evaluate(validation).at("mae") << '\n';
  saveModel(model, "forecasting.keras");
}
