// A vision transformer, on a folder of classes.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() {
  setRandomSeed(0);
  auto [training, validation] = imageDatasetFromDirectory("shapes", {.image = {16, 16}, .seed = 1}).split(0.2);
  const Symbol image = Input({16, 16, 3});
  Symbol x = RandomFlip()(image / 255);
  x = Reshape({16, 48})(Lambda([](const Tensor& pixels) { return ops::extractPatches(pixels, 4); })(x));
  const Lambda positions([](const Tensor& y) { return ops::broadcastTo(ops::arange(16), y.shape().slice(0, 2)); });
  x = Dense(32)(x) + Embedding(16, 32)(positions(x));
  for (int block = 0; block < 2; ++block) {
    const Symbol normal = LayerNormalization()(x);
    x = x + MultiHeadAttention(2, 16)({normal, normal});
    x = x + Dense(32)(Dense(64, {.activation = "gelu"})(LayerNormalization()(x)));
  }
  Model model(image, Dense(2)(GlobalAveragePooling1D()(LayerNormalization()(x))));

  model.compile(
      {AdamW({.learningRate = 0.002}), losses::SparseCategoricalCrossentropy({.fromLogits = true}), {}, {"acc"}});
  model.fit(training, {.epochs = 12, .validationDataset = &validation});
  std::cout << "accuracy " << model.evaluate(validation).at("acc") << '\n';
  saveModel(model, "vision_transformer.keras");
}
