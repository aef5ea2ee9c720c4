// The shape and dtype rules that several families of ops share.
#pragma once

#include <lamina/core/ops/elementwise.hpp>

#include "core/promotion.hpp"
#include "ir/apply.hpp"

namespace lamina::detail {

/// NumPy's broadcasting, in which an unknown size is taken to fit.
Shape broadcastShapes(const Shape& left, const Shape& right);

inline Tensor toFloat(const Tensor& x) { return ops::cast(x, DType::Float32); }

inline Tensor applyUnary(const op::Unary& function, const Tensor& x) {
  return apply(function, {toFloat(x)}, {x.shape()});
}

/// Applies an op that works along the last axis, and keeps the shape, along another axis.
Tensor applyAlong(int axis, Op op, const Tensor& x);

/// The window of a convolution or a pool over `input`, whose channels are last, with any `padding` but Explicit.
op::Window makeWindow(const Shape& input, const std::vector<int>& sizes, const std::vector<int>& strides,
                      const std::vector<int>& dilations, Padding padding);

/// The shape that a window over `input` gives, with the channels unchanged.
Shape windowedShape(const Shape& input, const op::Window& window);

/// The order of axes that undoes a transpose.
std::vector<int> inverseOrder(const std::vector<int>& axes);

/// An amount of padding as an int. Throws ShapeError if it is too large for one.
int paddingAmount(std::int64_t amount);

}  // namespace lamina::detail
