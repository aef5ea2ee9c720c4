// Segments images of any size with a U-Net.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() {
  setRandomSeed(0);
  const Tensor images = loadNpy("images.npy");
  const Tensor masks = loadNpy("masks.npy");
  const auto block = [](const Symbol& x, int filters) {
    return ReLU()(BatchNormalization({.momentum = 0.8F})(Conv2D(filters, 3, {.padding = Padding::Same})(x)));
  };
  const Symbol image = Input({None, None, 1});
  Symbol x = image;
  Symbols skips;
  for (const int filters : {4, 8}) x = MaxPooling2D(2)(skips.emplace_back(block(x, filters)));
  x = block(x, 16);
  for (const int level : {1, 0}) {
    x = block(Concatenate()({Conv2DTranspose(4 << level, 2, {.strides = 2})(x), skips[level]}), 4 << level);
  }
  Model model(image, Conv2D(1, 1, {.activation = "sigmoid"})(x));

  model.compile({.optimizer = Adam({.learningRate = 0.01}), .loss = losses::Dice(), .metrics = {metrics::BinaryIoU()}});
  model.fit(images, masks, {.epochs = 4, .validationSplit = 0.2});
  std::cout << "IoU " << model.evaluate(images, masks).at("binary_io_u") << '\n';
  saveImage(ops::squeeze(model.predict(ops::slice(images, {{0, 1}})), 0) * 255, "mask.png");
  saveModel(model, "unet.keras");
}
