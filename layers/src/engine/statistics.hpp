#pragma once

#include <lamina/layers/context.hpp>

#include <vector>

namespace lamina::detail {

/// The axes of `shape` that are not among `axes`.
std::vector<int> otherAxes(const Shape& shape, const std::vector<int>& axes);

/// `shape` with a size of 1 on every axis but these.
Shape keepingOnly(const Shape& shape, const std::vector<int>& axes);

/// The sizes on these axes, in the order of the shape's.
Shape sizesOn(const Shape& shape, const std::vector<int>& axes);

/// Divides by the length along `axes`, or by `shortest` if that is more.
Tensor unitLength(const Tensor& x, const std::vector<int>& axes, float shortest);

/// Softmax over all of `axes` together. Where everything is masked, it gives zeros or else equal shares.
Tensor maskedSoftmax(const Tensor& x, const std::vector<int>& axes, const Mask& mask, bool zeroIfAllMasked);

struct Moments {
  Tensor mean;
  Tensor variance;
};

/// Over `axes`, which are kept with a size of 1. Masked steps are left out.
Moments momentsOf(const Tensor& x, const std::vector<int>& axes, const Mask& mask = {});

}  // namespace lamina::detail
