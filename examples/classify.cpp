// Loads a model that Keras saved, and classifies images one at a time.
#include <lamina/lamina.hpp>

#include <algorithm>
#include <array>
#include <iostream>

int main(int count, char** arguments) try {
  if (count != 3) {
    std::cerr << "usage: classify fashion.keras fashion.npy\n";
    return 2;
  }
  constexpr std::array classes{"T-shirt", "trouser", "pullover", "dress", "coat",
                               "sandal",  "shirt",   "sneaker",  "bag",   "ankle boot"};
  lamina::Session session(lamina::loadModel(arguments[1]), {.threads = 1});
  const lamina::Tensor images = lamina::ops::cast(lamina::loadNpy(arguments[2]), lamina::DType::Float32);

  const std::span<float> input = session.input(0);
  for (std::span<const float> rest = images.values(); rest.size() >= input.size(); rest = rest.subspan(input.size())) {
    std::ranges::copy(rest.first(input.size()), input.begin());
    session.run();
    const std::span<const float> probabilities = session.output(0);
    const auto best = std::ranges::max_element(probabilities);
    std::cout << classes.at(best - probabilities.begin()) << ", with probability " << *best << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
