// Trains a new head on a frozen network, and then tunes the whole.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() {
  setRandomSeed(0);
  auto [training, validation] = imageDatasetFromDirectory("shapes", {.image = {16, 16}, .seed = 1}).split(0.2);
  const Model pretrained = loadModel("pretrained.keras");
  Model base(pretrained.input(), pretrained.layer("features").output());
  base.setTrainable(false);

  const Symbol image = Input({16, 16, 3});
  Symbol x = RandomTranslation(0.1, 0.1)(RandomFlip({.mode = FlipMode::Horizontal})(image));
  x = Dropout(0.2F)(GlobalMaxPooling2D()(base(x, {.training = false})));
  Model model(image, Dense(2, {.activation = "softmax"})(x));

  for (const double rate : {1e-2, 1e-3}) {
    model.compile({Adam({.learningRate = rate}), "sparse_categorical_crossentropy", {}, {"accuracy"}});
    model.fit(training, {.epochs = 6, .validationDataset = &validation});
    base.setTrainable(true);
  }
  std::cout << "accuracy " << model.evaluate(validation).at("accuracy") << '\n';
  saveModel(model, "transfer_learning.keras");
}
