#include "ops/rules.hpp"

#include <lamina/core/ops/layout.hpp>

#include "core/fail.hpp"
#include "core/spatial_axes.hpp"

#include <algorithm>

namespace lamina::detail {

Shape broadcastShapes(const Shape& left, const Shape& right) {
  const bool leftIsLonger = left.rank() >= right.rank();
  Shape result = leftIsLonger ? left : right;
  const Shape& shorter = leftIsLonger ? right : left;
  for (int axis = -shorter.rank(); axis < 0; ++axis) {
    const Dim other = shorter[axis];
    if (other == 1) continue;
    if (result[axis] == 1 || !result[axis].isKnown()) {
      result[axis] = other;
    } else if (!result[axis].isCompatibleWith(other)) {
      fail<ShapeError>("the shapes {} and {} do not broadcast together", left, right);
    }
  }
  return result;
}

Tensor applyAlong(int axis, Op op, const Tensor& x) {
  const Tensor rows = ops::moveAxis(x, axis, -1);
  return ops::moveAxis(apply(std::move(op), {rows}, rows.type()), -1, axis);
}

std::vector<int> inverseOrder(const std::vector<int>& axes) {
  std::vector<int> inverted(axes.size());
  for (int axis = 0; axis < std::ssize(axes); ++axis) inverted[axes[axis]] = axis;
  return inverted;
}

int paddingAmount(std::int64_t amount) {
  if (!std::in_range<int>(amount)) fail<ShapeError>("a padding of {} is too large", amount);
  return static_cast<int>(amount);
}

op::Window makeWindow(const Shape& input, const std::vector<int>& sizes, const std::vector<int>& strides,
                      const std::vector<int>& dilations, Padding padding) {
  op::Window window;
  for (int axis = 0; axis < std::ssize(sizes); ++axis) {
    op::WindowAxis along{sizes[axis], strides[axis], dilations[axis]};
    if (padding == Padding::Causal) {
      along.padding.before = paddingAmount(along.extent() - 1);
    } else if (padding == Padding::Full) {
      along.padding.before = along.padding.after = paddingAmount(along.extent() - 1);
    } else if (padding == Padding::TheanoSame) {
      along.padding.before = paddingAmount(theanoConvolutionMargin(along.extent()));
      along.padding.after = paddingAmount(along.extent() - 1 - along.padding.before);
    } else if (padding == Padding::Same) {
      const std::int64_t lastStep = (input[axis + 1].valueOr(1) % along.stride + along.stride - 1) % along.stride + 1;
      const int total = paddingAmount(std::max<std::int64_t>(along.extent() - lastStep, 0));
      along.padding = {total / 2, total - total / 2};
    }
    window.push_back(along);
  }
  return window;
}

Shape windowedShape(const Shape& input, const op::Window& window) {
  Shape output = input;
  for (int axis = 0; axis < std::ssize(window); ++axis) {
    const op::WindowAxis& along = window[axis];
    const Dim padded = input[axis + 1] + along.padding.before + along.padding.after;
    output[axis + 1] = windowCount(padded, along.extent(), along.stride, axis);
  }
  return output;
}

}  // namespace lamina::detail
