#include "engine/statistics.hpp"

#include <lamina/core/ops.hpp>

#include <algorithm>

namespace lamina::detail {

std::vector<int> otherAxes(const Shape& shape, const std::vector<int>& axes) {
  std::vector<int> others;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (std::ranges::none_of(axes, [&](int named) { return shape.resolveAxis(named) == axis; })) others.push_back(axis);
  }
  return others;
}

Shape keepingOnly(const Shape& shape, const std::vector<int>& axes) {
  Shape kept = shape;
  for (const int axis : otherAxes(shape, axes)) kept[axis] = 1;
  return kept;
}

Shape sizesOn(const Shape& shape, const std::vector<int>& axes) {
  Shape sizes;
  for (const int axis : otherAxes(shape, otherAxes(shape, axes))) sizes.append(shape[axis]);
  return sizes;
}

Tensor unitLength(const Tensor& x, const std::vector<int>& axes, float shortest) {
  return x * (1.0F / ops::maximum(ops::sqrt(ops::sum(ops::square(x * 1.0F), axes, true)), shortest));
}

Tensor maskedSoftmax(const Tensor& x, const std::vector<int>& axes, const Mask& mask, bool zeroIfAllMasked) {
  const Tensor logits = mask ? ops::where(ops::broadcastTo(*mask, x.shape()), x, -1e9F) : x;
  Tensor y;
  if (axes.size() == 1) {
    y = ops::softmax(logits, axes[0]);
  } else {
    const Tensor powers = ops::exp(logits - ops::max(logits, axes, true));
    y = powers / ops::sum(powers, axes, true);
  }
  return mask && zeroIfAllMasked ? y * *mask : y;
}

Moments momentsOf(const Tensor& x, const std::vector<int>& axes, const Mask& mask) {
  const auto average = [&](const Tensor& values) {
    if (axes.empty()) return values;
    if (!mask) return ops::mean(values, axes, true);
    const Tensor kept = ops::broadcastTo(ops::expandDims(ops::cast(*mask, DType::Float32), -1), values.shape());
    return ops::sum(values * kept, axes, true) / (ops::sum(kept, axes, true) + 1e-7F);
  };
  const Tensor mean = average(x);
  return {mean, average(ops::square(x - mean))};
}

}  // namespace lamina::detail
