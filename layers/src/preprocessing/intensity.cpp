#include "preprocessing/intensity.hpp"

#include <lamina/core/ops.hpp>

namespace lamina::detail {

Tensor convertRange(const Tensor& x, ValueRange from, ValueRange to) {
  return from == to ? ops::cast(x, DType::Float32) : (x - from[0]) / (from[1] - from[0]) * (to[1] - to[0]) + to[0];
}

Tensor stretchContrast(const Tensor& images, ValueRange range) {
  const Tensor low = ops::min(images, {1, 2}, true);
  const Tensor spread = ops::max(images, {1, 2}, true) - low;
  const Tensor isFlat = ops::equal(spread, 0);
  return ops::where(isFlat, images, convertRange((images - low) / ops::where(isFlat, 1, spread), {0, 1}, range));
}

}  // namespace lamina::detail
