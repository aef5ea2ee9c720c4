// Builds a small residual network, prints its shapes, and saves a file that Keras opens.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() try {
  const Symbol image = Input({32, 32, 3}, {.name = "image"});
  const Symbol stem = Conv2D(16, 3, {.strides = 2, .activation = "relu"})(ZeroPadding2D({0, 1, 0, 1})(image));
  Symbol branch = Conv2D(28, 3, {.padding = Padding::Same, .activation = "relu"})(stem);
  branch = BatchNormalization()(Conv2D(16, 3, {.padding = Padding::Same})(branch));
  const Symbol features = GlobalAveragePooling2D()(ReLU()(Add()({stem, branch})));
  const Model model(image, Dense(10, {.activation = "softmax"})(features), {.name = "residual"});

  std::cout << model.summary();
  saveModel(model, "residual.keras");
  std::cout << "Four images give " << loadModel("residual.keras").predict(Tensor::zeros({4, 32, 32, 3})).shape()
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
