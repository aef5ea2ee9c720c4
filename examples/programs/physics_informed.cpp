// A network that solves u'' = -u with u(0) = 0 and u'(0) = 1, from the equation alone.
#include <lamina/lamina.hpp>

#include <iostream>

using namespace lamina;

int main() {
  setRandomSeed(0);
  Sequential u({1});
  u.add(Dense(16, {.activation = "tanh"})).add(Dense(16, {.activation = "tanh"})).add(Dense(1));

  TrainStep step({u}, Adam({.learningRate = 0.005}), [&](const Tensors&, Context& context) {
    const auto slope = grad([&](const Tensor& t) { return ops::sum(context.call(u, t)); });
    const auto bend = grad([&](const Tensor& t) { return ops::sum(slope(t)); });
    const Tensor times = ops::randomUniform({64, 1}, 0, 3);
    const Tensor start = Tensor::zeros({1, 1});
    const Tensor residual = ops::mean(ops::square(bend(times) + context.call(u, times)));
    return residual + ops::sum(ops::square(context.call(u, start)) + ops::square(slope(start) - 1));
  });
  for (int count = 0; count < 1000; ++count) step({});

  const Tensor times = ops::reshape(ops::arange(30), {30, 1}) / 10;
  std::cout << "error " << ops::max(ops::abs(u.predict(times) - ops::sin(times))).values()[0] << '\n';
  saveModel(u, "physics_informed.keras");
}
