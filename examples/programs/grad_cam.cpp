// Grad-CAM: shows where a classifier looks.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() {
  const Model model = loadModel("pretrained.keras");
  const Model body(model.input(), model.layer("features").output());
  const Model head(model.layer("features").output(), model.output());

  const Tensor image = loadImage("shapes/square/1.png");
  const Tensor features = body.predict(ops::stack({image}));
  const Tensor slopes = grad([&](const Tensor& x) { return ops::max(head.forward(x)); })(features);
  const Tensor heat = ops::relu(ops::sum(features * ops::mean(slopes, {1, 2}), {-1}, true));
  const Tensor map = ops::squeeze(ops::resize(heat / (ops::max(heat) + 1e-7), {16, 16}), 0);

  saveImage(image / 2 + map * Tensor({3}, {127, 0, 0}), "grad_cam.png");
  std::cout << "hot share " << ops::mean(ops::greater(map, 0.5)).values()[0] << '\n';
}
