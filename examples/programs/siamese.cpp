// Learns whether two images show the same shape, with one shared tower and a contrastive loss.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() {
  setRandomSeed(0);
  const Tensor images = loadNpy("images.npy");
  const Tensor labels = loadNpy("labels.npy");
  const Tensor partners = ops::randomInteger({400}, 0, 400);
  const Tensors pairs{images, ops::take(images, partners)};
  const Tensor differ = ops::expandDims(ops::notEqual(labels, ops::take(labels, partners)), 1) * 1.0;

  Sequential tower({16, 16, 1});
  tower.add(Conv2D(8, 3, {.activation = "relu"})).add(GlobalMaxPooling2D()).add(Dense(4));
  const Symbol left = Input({16, 16, 1});
  const Symbol right = Input({16, 16, 1});
  const Lambda length([](const Tensor& x) { return ops::sqrt(ops::sum(x * x, {1}, true) + 1e-7); });
  Model model({left, right}, length(tower(left) - tower(right)));

  const auto contrastive = [](const Tensor& differs, const Tensor& distance) {
    return ops::mean((1 - differs) * ops::square(distance) + differs * ops::square(ops::relu(1 - distance)), {1});
  };
  model.compile({.optimizer = Adam({.learningRate = 0.01}), .loss = contrastive, .metrics = {"binary_accuracy"}});
  model.fit(pairs, differ, {.epochs = 15, .validationSplit = 0.2});
  std::cout << "accuracy " << model.evaluate(pairs, differ).at("binary_accuracy") << '\n';
  saveModel(model, "siamese.keras");
}
