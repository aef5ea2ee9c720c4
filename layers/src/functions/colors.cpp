#include "functions/colors.hpp"

#include <lamina/core/ops.hpp>

#include "core/fail.hpp"

namespace lamina::detail {
namespace {

Tensors threeChannelsOf(const Tensor& images) {
  if (images.shape().back() != 3) fail<ShapeError>("expected images with 3 channels, but got {}", images.shape());
  return ops::split(images, 3, -1);
}

}  // namespace

Tensor rgbToGrayscale(const Tensor& images) { return ops::matmul(images, Tensor({3, 1}, {0.2989F, 0.587F, 0.114F})); }

Tensor rgbToHsv(const Tensor& images) {
  const Tensors rgb = threeChannelsOf(images);
  const Tensor value = ops::maximum(ops::maximum(rgb[0], rgb[1]), rgb[2]);
  const Tensor range = value - ops::minimum(ops::minimum(rgb[0], rgb[1]), rgb[2]);
  const auto share = [](const Tensor& part, const Tensor& whole) {
    return ops::where(ops::greater(whole, 0), part / ops::where(ops::greater(whole, 0), whole, 1), 0);
  };
  const Tensor sixths =
      ops::where(ops::equal(rgb[0], value), rgb[1] - rgb[2],
                 ops::where(ops::equal(rgb[1], value), rgb[2] - rgb[0] + 2 * range, rgb[0] - rgb[1] + 4 * range));
  const Tensor hue = share(sixths, 6 * range);
  return ops::concatenate({ops::where(ops::less(hue, 0), hue + 1, hue), share(range, value), value}, -1);
}

Tensor hsvToRgb(const Tensor& images) {
  const Tensors hsv = threeChannelsOf(images);
  const Tensor distances = ops::abs(hsv[0] * 6 - Tensor({3}, {3, 2, 4}));
  const Tensor pure = ops::clip(distances * Tensor({3}, {1, -1, -1}) + Tensor({3}, {-1, 2, 2}), 0, 1);
  return (1 - hsv[1] + hsv[1] * pure) * hsv[2];
}

}  // namespace lamina::detail
