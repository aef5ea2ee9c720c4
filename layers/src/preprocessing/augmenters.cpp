// What the augmentations share.
#include "preprocessing/augmenters.hpp"

#include "core/fail.hpp"

#include <algorithm>
#include <cmath>

namespace lamina::detail {

Draw::Bounds Draw::bounds(std::string_view key, float least, const ConfigValue& fallback) const {
  const ConfigValue given = fallback.isNull() ? options.at(key) : options.get(key, fallback);
  if (given.isNumber()) return {std::max(-std::abs(given.as<float>()), least), std::abs(given.as<float>())};
  const auto ends = given.as<std::vector<float>>();
  if (ends.size() != 2) fail<ValueError>("{} needs one number or two, but got {}", key, ends.size());
  return std::minmax(ends[0], ends[1]);
}

ValueRange Draw::valueRange() const {
  const auto [low, high] = bounds("value_range", 0, std::vector{0, 255});
  return {low, high};
}

Tensor Draw::between(Bounds bounds, const Shape& shape) const {
  return chance->uniform(shape) * (bounds.second - bounds.first) + bounds.first;
}

Tensor Draw::chosenImages() const {
  const Tensor probability = forEach(bounds("factor", 0, 1));
  return ops::less(forEach(), probability);
}

Draw Draw::with(const Config& changes) const {
  Draw inner = *this;
  for (const auto& [key, value] : changes) inner.options.set(key, value);
  return inner;
}

Tensor clipTo(const Tensor& images, ValueRange range) { return ops::clip(images, range[0], range[1]); }

Tensor blur(const Tensor& images, const Tensor& across, const Tensor& down) {
  const auto filter = [](const Tensor& x, const Tensor& weights, const Shape& window) {
    const Tensor kernel =
        ops::broadcastTo(ops::reshape(weights, window + Shape{1, 1}), window + Shape{x.shape().back(), 1});
    return ops::depthwiseConv(x, kernel, {.padding = Padding::Same});
  };
  return filter(filter(images, across, {1, across.shape()[0]}), down, {down.shape()[0], 1});
}

Tensor gaussianWeights(int size, const Tensor& sigma, const Operand& reach) {
  const Tensor distances = ops::abs(ops::arange(size) - (size - 1) / 2.0);
  const Tensor heights = ops::where(ops::lessEqual(distances, reach), ops::exp(-ops::square(distances / sigma) / 2), 0);
  return heights / ops::sum(heights);
}

}  // namespace lamina::detail
