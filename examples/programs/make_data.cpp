// Makes up small data for the other programs, in the current folder, in the forms that real data comes in.
#include <lamina/lamina.hpp>

#include <array>
#include <cmath>
#include <fstream>
#include <numbers>

using namespace lamina;

namespace {

constexpr int count = 400;

/// In turns a ring and a square, at random places.
void makeImages() {
  const Tensor labels = ops::mod(ops::arange(count), 2);
  const auto offsets = [](const Shape& line) {
    return ops::abs(ops::reshape(ops::arange(16), line) - ops::randomInteger({count, 1, 1, 1}, 5, 11));
  };
  const Tensor down = offsets({16, 1, 1});
  const Tensor across = offsets({16, 1});
  const Tensor rings = ops::less(ops::abs(ops::sqrt(down * down + across * across) - 4), 0.6);
  const Tensor masks =
      ops::where(ops::reshape(labels, {-1, 1, 1, 1}), ops::less(ops::maximum(down, across), 4), rings) * 1.0;
  const Tensor images = 0.8 * masks + ops::randomUniform(masks.shape(), 0, 0.2F);
  saveNpy(images, "images.npy");
  saveNpy(masks, "masks.npy");
  saveNpy(labels, "labels.npy");

  const Tensor pixels = ops::repeat(images * 255, 3, -1);
  for (int index = 0; const Tensor& image : ops::split(pixels, count)) {
    const std::filesystem::path folder = index % 2 == 0 ? "shapes/ring" : "shapes/square";
    std::filesystem::create_directories(folder);
    saveImage(ops::squeeze(image, 0), folder / (std::to_string(index++) + ".png"));
  }

  Sequential pretrained({16, 16, 3});
  pretrained.add(Rescaling(1.0F / 255)).add(Conv2D(8, 3, {.activation = "relu"}));
  pretrained.add(Conv2D(8, 3, {.activation = "relu", .name = "features"})).add(GlobalAveragePooling2D()).add(Dense(2));
  pretrained.compile(
      {.optimizer = Adam({.learningRate = 0.02}), .loss = losses::SparseCategoricalCrossentropy({.fromLogits = true})});
  pretrained.fit(pixels, labels, {.epochs = 4, .verbose = false});
  saveModel(pretrained, "pretrained.keras");
}

/// Each has one word that tells its class.
void makeReviews() {
  constexpr std::array filler{"the", "film", "was", "a", "plot", "and", "very", "cast"};
  constexpr std::array verdicts{"dull", "fine", "slow", "moving"};
  for (int index = 0; index < count; ++index) {
    const std::filesystem::path folder = index % 2 == 0 ? "reviews/bad" : "reviews/good";
    std::filesystem::create_directories(folder);
    std::ofstream file(folder / (std::to_string(index) + ".txt"));
    for (int place = 0; const int word : ops::randomInteger({9}, 0, filler.size()).toVector<int>()) {
      file << (place++ == index % 9 ? verdicts.at(index % 4) : filler.at(word)) << ' ';
    }
  }
}

void makeWeather() {
  std::ofstream file("weather.csv");
  file << "hour,temperature,pressure\n";
  for (int hour = 0; const float noise : ops::randomNormal({600}, 0, 0.3F).toVector()) {
    const double angle = 2 * std::numbers::pi * hour / 24;
    file << hour++ << ',' << 5 * std::sin(angle) + noise << ',' << 1010 + 3 * std::cos(angle / 7) << '\n';
  }
}

}  // namespace

int main() {
  setRandomSeed(0);
  makeImages();
  makeReviews();
  makeWeather();
}
