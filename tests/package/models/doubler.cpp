#include <lamina/models.hpp>

#include <iostream>

int main() {
  lamina::Sequential model({2});
  model.add(lamina::Dense(1, {.kernelInitializer = "ones"})).add(lamina::Rescaling(2));
  std::cout << model.predict(lamina::Tensor({1, 2}, {3, 4})).values()[0] << '\n';
}
